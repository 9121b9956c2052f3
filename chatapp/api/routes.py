from django.core.exceptions import RequestDataTooBig, ValidationError
from django.http import HttpRequest, HttpResponse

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
    hold,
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
from chatapp.api.contract import DescribedAPI
from chatapp.api.idempotency import honour_keys
from chatapp.api.parsing import read_exactly
from chatapp.lib.errors import OverLimit, Refused, in_words

api = DescribedAPI(title="Sayso", version="1", urls_namespace="api", auth=TokenAuth(), docs_url=None)
read_exactly(api)
for module in (
    *(activity, assistants, attachments, calls, chat_models, conversations, grants, history, hold, imports),
    *(offers, questions, rules, servers, sign_in, tokens, turns, usage),
):
    honour_keys(module.router)
    api.add_router("", module.router)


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
