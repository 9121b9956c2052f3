from django.core.exceptions import RequestDataTooBig, ValidationError
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI

from chatapp.accounts.limits import TooOften
from chatapp.api import (
    activity,
    assistants,
    attachments,
    calls,
    chat_models,
    conversations,
    grants,
    history,
    imports,
    offers,
    questions,
    rules,
    servers,
    sign_in,
    tokens,
    turns,
    usage,
)
from chatapp.api.auth import TokenAuth
from chatapp.lib.errors import OverLimit, Refused, in_words

api = NinjaAPI(title="Sayso", version="1", urls_namespace="api", auth=TokenAuth(), docs_url=None, openapi_url=None)
api.add_router("assistants", assistants.router)
api.add_router("conversations", conversations.router)
api.add_router("grants", grants.router)
api.add_router("rules", rules.router)
api.add_router("tokens", tokens.router)
api.add_router("", activity.router)
api.add_router("", attachments.router)
api.add_router("", calls.router)
api.add_router("", chat_models.router)
api.add_router("", history.router)
api.add_router("", imports.router)
api.add_router("", questions.router)
api.add_router("", offers.router)
api.add_router("", servers.router)
api.add_router("", turns.router)
api.add_router("", usage.router)
api.add_router("", sign_in.router)


@api.exception_handler(Refused)
def refused(request: HttpRequest, error: Refused) -> HttpResponse:
    layer = {"layer": "policy"} if isinstance(error, OverLimit) else {}
    return api.create_response(request, {"detail": str(error), **layer}, status=error.status)


@api.exception_handler(TooOften)
def too_often(request: HttpRequest, error: TooOften) -> HttpResponse:
    response = refused(request, error)
    response["Retry-After"] = error.retry_after
    return response


@api.exception_handler(ValidationError)
def invalid(request: HttpRequest, error: ValidationError) -> HttpResponse:
    return refused(request, Refused(in_words(error)))


@api.exception_handler(RequestDataTooBig)
def too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return api.create_response(request, {"detail": "The request is larger than 2.5 MB."}, status=413)
