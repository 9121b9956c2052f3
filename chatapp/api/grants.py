from datetime import datetime
from typing import Any
from uuid import UUID

from django.shortcuts import get_object_or_404
from ninja import Query, Router, Schema, Status

from chatapp.api.auth import ApiRequest
from chatapp.api.paging import Page, Window, page
from chatapp.calls.gate import grants
from chatapp.calls.models import Grant

router = Router()


class GrantOut(Schema):
    id: int
    server: str
    tool: str
    conversation: UUID | None
    created_at: datetime


def _grant_out(grant: Grant) -> dict[str, Any]:
    return {
        "id": grant.pk,
        "server": grant.tool.server.label,
        "tool": grant.tool.name,
        "conversation": grant.chat_id,
        "created_at": grant.created_at,
    }


@router.get("grants", response=Page[GrantOut])
def index(request: ApiRequest, window: Query[Window]) -> Any:
    return page(request.auth.grants.select_related("tool__server"), window, _grant_out)


@router.delete("grants/{int:pk}", response={204: None})
def revoke(request: ApiRequest, pk: int) -> Any:
    grants.revoke(get_object_or_404(request.auth.grants, pk=pk))
    return Status(204, None)
