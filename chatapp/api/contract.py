"""What the OpenAPI document says beyond the views' signatures: scopes, errors and other media."""

import re
from typing import Any

from ninja import NinjaAPI

from chatapp.accounts.keyed_requests import LIFE, LONGEST_KEY
from chatapp.api.auth import scopes_for

Json = dict[str, Any]

DESCRIPTION = (
    "Send a token from your account page as “Authorization: Bearer TOKEN”. It acts with your rights, within its scopes."
    f" Every write takes an “Idempotency-Key” header. For at least {LIFE.days} days, a repeat with the same key, path"
    " and body changes nothing, and answers with things as they now are. The same key with another body gets 409."
)
ERRORS = {
    400: "The body is not JSON",
    401: "No valid token",
    402: "A budget is used up",
    403: "It is not yours to do, or the token lacks the scope",
    404: "It does not exist, or you cannot see it",
    409: "It is too late or too early for this, or its Idempotency-Key was used for another request",
    413: "The request is too large",
    422: "Bad input, an unknown key included",
    429: "Over a rate limit. Retry-After has the seconds to wait",
}
_ERROR = {
    "type": "object",
    "required": ["detail"],
    "properties": {
        "detail": {
            "description": "A sentence, or for input of the wrong shape each problem with its “loc” and “msg”.",
            "anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "object"}}],
        },
        "layer": {"const": "policy", "description": "When a budget or a rate limit refused it."},
    },
}
_MEDIA = {
    "GET turns/{id}/events": ["text/event-stream"],
    "GET conversations/{id}/export": ["application/json", "text/markdown"],
    "GET shared/{id}": ["application/json"],
    "GET attachments/{id}": ["*/*"],
    "GET activity/export": ["application/jsonl", "text/csv"],
    "GET usage/export": ["text/csv"],
    "GET activity/key": ["application/x-pem-file"],
    "GET calls/{id}/receipt": ["application/json"],
}
_FILE = {
    "type": "object",
    "required": ["file"],
    "properties": {
        "file": {"type": "string", "format": "binary"},
        "encoding": {"type": "string", "description": "Of a text file. Without it, Sayso detects one."},
    },
}
_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "required": False,
    "schema": {"type": "string", "maxLength": LONGEST_KEY, "description": "Makes it safe to send again."},
}


class DescribedAPI(NinjaAPI):
    def get_openapi_schema(self, **options: Any) -> Any:
        schema = super().get_openapi_schema(**options)
        schema["info"]["description"] = DESCRIPTION
        schema["components"]["schemas"]["Error"] = _ERROR
        schema["paths"] = {path.replace("{pk}", "{id}"): operations for path, operations in schema["paths"].items()}
        for path, operations in schema["paths"].items():
            for method, operation in operations.items():
                _describe(method.upper(), path.removeprefix("/api/v1/"), operation)
        return schema


def _describe(method: str, path: str, operation: Json) -> None:
    name, scopes = f"{method} {path}", scopes_for(method, re.sub(r"{\w+}", "<>", path))
    operation["security"] = [{"TokenAuth": [scope.value]} for scope in scopes]
    operation["operationId"] = operation["operationId"].removeprefix("chatapp_api_")
    for parameter in operation["parameters"]:
        if parameter["name"] == "pk":  # Django's word, which no answer uses
            parameter["name"], parameter["schema"]["title"] = "id", "Id"
    if name in _MEDIA:
        operation["responses"][200].setdefault("content", {media: {} for media in _MEDIA[name]})
    if method != "GET":
        operation["parameters"] = [*operation["parameters"], _KEY]
    if name == "POST attachments":
        operation["requestBody"] = {"required": True, "content": {"multipart/form-data": {"schema": _FILE}}}
    statuses = {401, 403, 422} | ({404, 409} if "{" in path else set())
    statuses |= {400, 413} if "requestBody" in operation else set()
    statuses |= {402, 404, 409, 429} if method == "POST" else set()
    statuses |= {429} if name == "GET turns/{id}/events" else set()
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    operation["responses"] |= {each: {"description": ERRORS[each], "content": content} for each in sorted(statuses)}
