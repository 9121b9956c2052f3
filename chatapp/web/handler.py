"""Django's ASGI handler, with all the middleware and the view in one trip to the request's thread, not thirty."""

from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIHandler
from servestatic.middleware import ServeStaticMiddleware


class Handler(ASGIHandler):
    def __init__(self) -> None:
        self.load_middleware(is_async=False)
        self._files_first = ServeStaticMiddleware(sync_to_async(self.get_response))  # it works only on the event loop

    async def get_response_async(self, request: Any) -> Any:
        response = await self._files_first(request)
        response.headers.setdefault("X-Content-Type-Options", "nosniff")
        return response
