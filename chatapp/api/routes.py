"""The API: its routers, how it reads a body, and how it answers a refusal."""

import json
from importlib import import_module
from typing import Any

from django.core.exceptions import RequestDataTooBig, ValidationError
from django.http import HttpRequest, HttpResponse
from ninja.errors import HttpError
from ninja.parser import Parser

from chatapp.accounts.limits import TooOften
from chatapp.api.auth import TokenAuth
from chatapp.api.contract import DescribedAPI
from chatapp.api.idempotency import honour_keys
from chatapp.lib.errors import OverLimit, Refused, in_words
from chatapp.lib.exact_json import read_float

# The sections of the reference, in order, and the modules of this package that hold their routes.
SECTIONS = {
    "Conversations": ["conversations", "turns", "chat_models"],
    "Calls": ["calls", "decisions", "comments", "questions", "grants"],
    "Servers": ["servers", "declared_previews", "imports", "offers", "sign_in"],
    "Rules": ["rules", "rule_trials", "recipes"],
    "Activity": ["activity", "audit", "hold"],
    "Files": ["attachments"],
    "Sharing": ["history"],
    "Assistants": ["assistants"],
    "Usage": ["usage"],
    "Tokens": ["tokens"],
}


class ExactParser(Parser):
    """Reads JSON so that nothing in it changes unnoticed."""

    def parse_body(self, request: HttpRequest) -> Any:
        """A rounded number is only marked: it does no harm as a temperature, and is refused as an argument."""
        return json.loads(request.body, parse_float=read_float, object_pairs_hook=_unique)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value: dict[str, Any] = {}
    for name, entry in pairs:
        if name in value:
            raise Refused(f"The body gives the name {json.dumps(name[:100])} twice.")
        value[name] = entry
    return value


api = DescribedAPI(
    title="Sayso", version="1", urls_namespace="api", auth=TokenAuth(), parser=ExactParser(), docs_url=None
)
api.openapi_extra["tags"] = [{"name": tag} for tag in SECTIONS]
for tag, modules in SECTIONS.items():
    for module in modules:
        router = import_module(f"chatapp.api.{module}").router
        honour_keys(router)
        api.add_router("", router, tags=[tag])


@api.exception_handler(Refused)
def refused(request: HttpRequest, error: Refused) -> HttpResponse:
    layer = {"layer": "policy"} if isinstance(error, OverLimit) else {}
    response = api.create_response(request, {"detail": str(error), **layer}, status=error.status)
    if isinstance(error, TooOften):
        response["Retry-After"] = error.retry_after
    return response


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return refused(request, Refused(in_words(error)))


@api.exception_handler(HttpError)
def with_its_cause(request: HttpRequest, error: HttpError) -> HttpResponse:
    # Ninja wraps whatever a parser raises in an error that names no cause.
    if isinstance(error.__cause__, Refused):
        return refused(request, error.__cause__)
    return api.create_response(request, {"detail": str(error)}, status=error.status_code)


@api.exception_handler(RequestDataTooBig)
def too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return api.create_response(request, {"detail": "The request is larger than 2.5 MB."}, status=413)
