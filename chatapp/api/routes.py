from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI

from chatapp.api import calls, conversations
from chatapp.api.auth import TokenAuth
from chatapp.lib.errors import Refused

api = NinjaAPI(title="Sayso", version="1", urls_namespace="api", auth=TokenAuth(), docs_url=None, openapi_url=None)
api.add_router("conversations", conversations.router)
api.add_router("", calls.router)


@api.exception_handler(Refused)
def refused(request: HttpRequest, error: Refused) -> HttpResponse:
    return api.create_response(request, {"detail": str(error)}, status=error.status)


@api.exception_handler(RequestDataTooBig)
def too_big(request: HttpRequest, error: RequestDataTooBig) -> HttpResponse:
    return api.create_response(request, {"detail": "The request is larger than 2.5 MB."}, status=413)
