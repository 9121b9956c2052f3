"""Bounding what clients send. Twisted and Daphne take all of it before any of our code knows who is asking."""

import asyncio
import io
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from daphne.http_protocol import WebRequest
from daphne.ws_protocol import WebSocketProtocol
from django.conf import settings
from django.core.handlers.asgi import ASGIRequest
from django.utils.translation import gettext as _

from chatapp.lib import disk, error_pages, internals

LARGEST_UPLOAD = 30_000_000  # above the largest file, so that one a little too large is refused by its name
UPLOAD_PATHS = ("/attachments/", "/api/v1/attachments")
MOST_PIECES = 500_000  # of one body. A chunk of one byte costs as much time as a large one.
MOST_HELD = 1_000_000_000  # bytes of all bodies in this process. Past this, only small ones are taken.
SMALL = 100_000  # Twisted keeps such a body in memory, and a larger one in a temporary file
LINGER_SECONDS = 30
MOST_FROM_A_PAGE = 250_000  # bytes in a websocket's life, which is a day of answers to pings


class Request(WebRequest):
    held = 0  # by all requests

    content: Any
    body: Any = None

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        # Twisted would parse a form on the event loop, and nothing reads the result.
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)
        self._size = self._pieces = 0
        self._is_lost = self._is_refused = False

    def gotLength(self, length: int | None) -> None:
        self._route = unquote(internals.path_before_body(self).partition(b"?")[0].decode("latin1"))
        self._largest = int(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
        if self._route in UPLOAD_PATHS:
            self._largest = LARGEST_UPLOAD
        if length and length > self._largest:
            self._refuse_as_too_large()
            return
        try:
            super().gotLength(length)
        except OSError:  # with no room, Python finds no folder for temporary files
            self._lose_body()

    def handleContentChunk(self, data: bytes) -> None:
        if self._is_refused:
            return
        Request.held += len(data)
        self._size += len(data)
        self._pieces += 1
        if self._size > self._largest or self._pieces > MOST_PIECES:
            self._refuse_as_too_large()
        elif self._size > SMALL and Request.held > MOST_HELD:
            message = _("Sayso is receiving too many large requests at once. Try again in a moment.")
            self._refuse(503, _("Sayso is busy"), message)
        elif not self._is_lost:
            try:
                self.content.write(data)
            except OSError:
                self._lose_body()

    def requestReceived(self, *args: Any) -> None:
        if self._is_refused:
            return
        try:
            self.content.flush()
        except OSError:
            self._lose_body()
        if self._size:  # Django reads no form without this, which a chunked request lacks
            self.requestHeaders.setRawHeaders(b"content-length", [b"%d" % self._size])
        # Daphne would copy the body into memory and Django into another file, both on the event loop.
        self.body, self.content = self.content, io.BytesIO()
        self.body.seek(0)
        super().requestReceived(*args)
        if self.transport is None:  # it has become a websocket, and will neither finish nor be lost
            self._let_go()

    def finish(self) -> None:
        self._let_go()
        super().finish()

    def connectionLost(self, reason: Any) -> None:
        self._let_go()
        self._drop_content()
        super().connectionLost(reason)

    def _let_go(self) -> None:
        Request.held -= self._size
        self._size, self.body = 0, None

    def _drop_content(self) -> None:
        if content := getattr(self, "content", None):
            with suppress(OSError):
                content.close()
        self.content = io.BytesIO()

    def _lose_body(self) -> None:
        """If the temporary file fails, Twisted would hang up without a word."""
        self._is_lost = True
        self._drop_content()
        self.requestHeaders.setRawHeaders(disk.BODY_LOST, [b"1"])

    def _refuse_as_too_large(self) -> None:
        message = _("The request is larger than %(largest)s MB.") % {"largest": f"{self._largest // 500_000 / 2:g}"}
        self._refuse(413, _("This is too large"), message)

    def _refuse(self, status: int, title: str, message: str) -> None:
        """Answer now, and throw away whatever else the client sends."""
        # This is enough of the request to choose between a page, a toast and JSON.
        headers = [(b"hx-request", b"true")] if self.requestHeaders.hasHeader(b"hx-request") else []
        so_far = ASGIRequest({"path": self._route, "method": "POST", "headers": headers}, io.BytesIO())
        response = error_pages.show(so_far, status, title, message)
        self._is_refused = True
        self._let_go()
        self._drop_content()
        self.requestHeaders.removeHeader(b"expect")  # or Twisted would ask for the body
        self.channel.dataReceived = lambda data: None
        response["Content-Length"], response["Connection"] = len(response.content), "close"
        response["X-Content-Type-Options"] = "nosniff"
        self.transport.write(f"HTTP/1.1 {status} {response.reason_phrase}\r\n".encode() + response.serialize())
        # Closing at once would reset the connection, and a client that is still sending would never see the answer.
        self.transport.loseWriteConnection()
        asyncio.get_running_loop().call_later(LINGER_SECONDS, self.transport.abortConnection)


class Socket(WebSocketProtocol):
    """Pages only listen. Daphne would queue their messages, and its answers to their pings, without a limit."""

    _size = 0

    def dataReceived(self, data: bytes) -> None:
        self._size += len(data)
        if self._size > MOST_FROM_A_PAGE:
            self.transport.abortConnection()
        else:
            super().dataReceived(data)

    def onMessage(self, payload: bytes, isBinary: bool) -> None:
        pass
