import logging
import time

from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from chatapp.lib import internals

logger = logging.getLogger("chatapp.access")


class AccessLogMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> None:
        request.META["sayso.arrived"] = time.monotonic()

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        # Only a user who is already loaded: the database may be what failed.
        user = getattr(request, "auth", None) or internals.loaded_user(request)
        # The pattern, never the path or the query, which can hold a secret or a search.
        route = f"/{request.resolver_match.route}" if request.resolver_match else "-"
        facts = {
            "method": (request.method or "")[:10],
            "route": route,
            "status": response.status_code,
            "seconds": round(time.monotonic() - request.META["sayso.arrived"], 3),
            "user": getattr(user, "pk", None),
        }
        logger.info("%(method)s %(route)s %(status)s %(seconds)ss user=%(user)s", facts, extra=facts)
        return response
