"""`/mcp` and `/mcp/LABEL`. They stand beside Django's views, which would keep a thread for each request that waits."""

import asyncio
import io
import time
from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.core.handlers.asgi import ASGIRequest
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from chatapp import jobs
from chatapp.accounts.limits import TooOften
from chatapp.accounts.models import Token
from chatapp.gateway import catalog, credentials, handlers, limits
from chatapp.gateway.exchanges import IN_SCOPE, Exchange
from chatapp.lib import disk, error_pages, logs
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.origin import is_own_origin, origin_of
from chatapp.lib.threads import in_thread

Message = Any
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Any, Receive, Send], Awaitable[None]]

LONG_REPLY = 64_000  # bytes. Sending a longer one waits for the client to read it.
HELD_BACK = 16
NOTICING_SECONDS = 0.01  # for a disconnection that has ended such a wait to be heard of


class _TurnedAway(Refused):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def with_gateway(django: Application) -> Application:
    async def application(scope: Any, receive: Receive, send: Send) -> None:
        if found := error_pages.GATEWAY_PATH.fullmatch(scope["path"]):
            await _serve(scope, receive, send, found["label"] or "")
        else:
            await django(scope, receive, send)

    return application


async def _serve(scope: Any, receive: Receive, send: Send, label: str) -> None:
    # Django raises an error for some content types and queries, which are the SDK's to read.
    headers = [header for header in scope["headers"] if header[0] != b"content-type"]
    request = ASGIRequest({**scope, "headers": headers, "query_string": b""}, io.BytesIO())
    agent, began = None, time.monotonic()
    try:
        body = await _take_body(scope, receive)
        agent = await _admit(request, label, body)
        limits.count_request(agent)
    except Refused as refusal:
        status = await _turn_away(request, refusal, send)
    else:
        if b"cancelled" in body:
            handlers.pass_on_cancel(agent.pk, body)
        status = await _run(Exchange(agent, origin_of(request), label, body), scope, receive, send)
    if settings.ACCESS_LOG:
        route = "/mcp/<label>" if label else "/mcp"
        logs.note_request(request.method, route, status, began, agent.user_id if agent else None)


async def _take_body(scope: Any, receive: Receive) -> bytes:
    """The server has refused one that is too large."""
    pieces = [await receive()]
    while pieces[-1].get("more_body"):
        pieces.append(await receive())
    if disk.BODY_LOST in dict(scope["headers"]):
        raise _TurnedAway(507, "Sayso's disk is full, so it could not take the request.")
    if stored := scope.get(disk.BODY_IN_SCOPE):
        try:
            return bytes(stored.read())
        except ValueError:  # It is closed when the client disconnects.
            raise _TurnedAway(400, "The request was cut off.") from None
    return b"".join(piece.get("body", b"") for piece in pieces)


async def _admit(request: ASGIRequest, label: str, body: bytes) -> Token:
    try:
        host = request.get_host()
    except DisallowedHost:
        raise _TurnedAway(421, "Sayso does not answer to this host name. Its operator sets SAYSO_URL.") from None
    if "Origin" in request.headers and not is_own_origin(request.headers["Origin"], host):
        raise Forbidden("The gateway takes no requests from other sites' pages.")
    scheme, _, secret = request.headers.get("Authorization", "").strip().partition(" ")
    if scheme.lower() != "bearer" or not (secret := secret.strip()):
        raise _TurnedAway(401, "Sign in, or send an agent's token as “Authorization: Bearer TOKEN”.")
    try:
        agent = await in_thread(_find_agent, secret, origin_of(request), request.path, label)
    except Exception as error:
        if not jobs.will_pass(error):
            raise
        raise _TurnedAway(503, "Sayso cannot reach its database. Try again in a moment.") from None
    if secret.encode() in body:
        raise _TurnedAway(400, "The request holds the agent's own token, which reviewers and the server would see.")
    return agent


def _find_agent(secret: str, origin: str, path: str, label: str) -> Token:
    if not (agent := credentials.agent_for(secret, origin, path)):
        raise _TurnedAway(401, "This token is wrong, expired or revoked, or is for another address.")
    if label and not catalog.servers_for(agent.user, label):
        raise _TurnedAway(404, f"No server “{label[:40]}” is offered to this agent.")
    return agent


async def _turn_away(request: ASGIRequest, refusal: Refused, send: Send) -> int:
    response = error_pages.show(request, refusal.status, "", str(refusal))
    response["Content-Length"], response["X-Content-Type-Options"] = len(response.content), "nosniff"
    if refusal.status == 401:
        response["WWW-Authenticate"] = credentials.challenge(origin_of(request), request.path)
    if isinstance(refusal, TooOften):
        response["Retry-After"] = refusal.retry_after
    headers = [(name.encode(), value.encode("latin-1")) for name, value in response.items()]
    await send({"type": "http.response.start", "status": refusal.status, "headers": headers})
    await send({"type": "http.response.body", "body": response.content})
    return refusal.status


async def _run(exchange: Exchange, scope: Any, receive: Receive, send: Send) -> int:
    """Let the SDK answer, and tell the exchange what reached the agent. Returns the status."""
    unread, status, is_finished = [{"type": "http.request", "body": exchange.body}], 499, False

    async def until_closed() -> Message:
        message = await receive()  # Only a disconnection is left to come. The end of the response brings one too.
        exchange.has_left |= not is_finished
        return message

    async def receive_again() -> Message:
        return unread.pop() if unread else await asyncio.shield(closing)

    async def send_and_note(message: Message) -> None:
        nonlocal status, is_finished
        status = message.get("status", status)
        body = message.get("body", b"")
        is_reply = exchange.is_reply(body)
        if is_reply and len(body) > LONG_REPLY:
            # The end is held back, so that a client which leaves meanwhile cannot have had the whole of it.
            await send({**message, "body": body[:-HELD_BACK], "more_body": True})
            await asyncio.sleep(NOTICING_SECONDS)
            message = {**message, "body": body[-HELD_BACK:]}
        is_finished = message["type"] == "http.response.body" and not message.get("more_body")
        if is_reply and not exchange.has_left:
            exchange.note_reply_sent()
        await send(message)

    closing = asyncio.ensure_future(until_closed())
    # Daphne has no lifespan in which one manager could run. A stateless one keeps nothing between requests.
    manager = StreamableHTTPSessionManager(handlers.server, stateless=True)
    try:
        async with manager.run():
            await manager.handle_request({**scope, IN_SCOPE: exchange}, receive_again, send_and_note)
    finally:
        closing.cancel()
        await exchange.close()
    return status
