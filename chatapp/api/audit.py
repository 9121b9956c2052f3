from typing import Literal

from django.http import StreamingHttpResponse
from ninja import Router

from chatapp.api.requests import ApiRequest
from chatapp.audit import chain
from chatapp.lib import exports
from chatapp.lib.errors import Forbidden

router = Router()


@router.get("audit/export", summary="Export the audit log (admins and auditors)")
def export(request: ApiRequest, format: Literal["jsonl", "csv"] = "jsonl") -> StreamingHttpResponse:
    if not request.auth.oversees:
        raise Forbidden("Only an admin or an auditor can read the audit log.")
    return exports.download("audit", format, chain.COLUMNS, map(chain.exported, chain.entries()))
