"""A connection to a server, through the official SDK."""

import asyncio
import random
import uuid
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from importlib.metadata import version
from typing import Any, TypeVar

import mcp
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from chatapp.lib import internals
from chatapp.lib.data import Data
from chatapp.lib.masking import Masker
from chatapp.lib.patience import Delays, Patience
from chatapp.lib.scrub import Scrubber
from chatapp.servers.auth import oauth
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import definitions, failures, network, stdio
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.results import error_code_is_final
from chatapp.servers.mcp.wire import LARGEST_REPLY, Ticket, Wire
from chatapp.servers.models import Server

CLOSING_SECONDS = 5
PARTING_SECONDS = 0.25  # for the notice that a request is cancelled to get out before the connection closes
_ASSUMED = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}  # of a result that does not say
_VERSION = version("sayso")

T = TypeVar("T")
Work = Callable[[mcp.Client], Awaitable[T]]


class Session(AbstractAsyncContextManager["Session"]):
    """It connects on first use, and again after a failure. One piece of work runs at a time.

    The SDK's client must be opened and closed in one task, so the session has a task of its own.
    """

    def __init__(self, access: Access, *, trying: str = "") -> None:
        """`trying` names a transport, to find out whether the server speaks it and where it redirects."""
        self.access, self._trying = access, trying
        self.wire = Wire()
        self.masker = Masker(access.server.masked_fields)  # For errors. A caller that knows more masks sets it.
        self.ticket: Ticket | None = None  # of its latest session, if the server keeps one
        self.sent = False  # a tool call was handed to the transport
        self.answer: Data | None = None
        # The tools in its last listing that was compared with their pins, and the monotonic time when that began.
        self.listed: set[str] = set()
        self.listed_at = 0.0
        self.ask: Callable[[Data], Awaitable[Data]] | None = None  # for a question that comes mid-call
        self._holder: asyncio.Task[None] | None = None
        self._ready, self._leave = asyncio.Event(), asyncio.Event()
        self._delays = Delays()
        self._patience: Patience | None = None
        self._probe_refusal: tuple[int, dict[str, str]] | None = None

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    @property
    def is_open(self) -> bool:
        return self._holder is not None and not self._holder.done()

    @property
    def can_resume(self) -> bool:
        """Whether its next connection goes on with the same session."""
        return self.wire.keeps_session and self.ticket is not None and bool(self.ticket.version)

    @property
    def secrets(self) -> list[str]:
        return [*self.access.secrets, *self.wire.tokens, self.wire.session_id]

    async def do(self, work: Work[T], seconds: float) -> T:
        """Raises ServerError."""
        if not self.is_open:
            await self.close()  # It may have broken while it was idle.
        self.wire.begin()
        self.sent, self.answer = False, None
        if not self._holder:
            self.wire.url, self._probe_refusal, self._delays = "", None, Delays.current()
            self._ready, self._leave = asyncio.Event(), asyncio.Event()
            self._holder = self._delays.start(self._hold())
        holder, task = self._holder, self._delays.start(self._when_ready(work))
        try:
            async with Patience(seconds, self._delays) as self._patience:
                await asyncio.wait([task, holder], return_when=asyncio.FIRST_COMPLETED)
            if not task.done():
                holder.result()  # it ends early only by an error
            return task.result()
        except BaseException as error:
            if self._is_refused_call(error):
                raise self._explain(error) from None
            cause = await self._break_off(task) or error
            if isinstance(error, Exception):
                raise self._explain(cause) from None
            raise

    def allow(self, seconds: float | None) -> None:
        """Give the work that is under way this long from now. None stops the clock."""
        if self._patience:
            self._patience.allow(seconds)

    async def close(self) -> BaseException | None:
        """Returns what broke the connection, if anything did."""
        holder, self._holder = self._holder, None
        if not holder:
            return None
        self._leave.set()
        await asyncio.wait([holder], timeout=CLOSING_SECONDS if self._ready.is_set() else 0)
        holder.cancel()
        await asyncio.wait([holder])
        return None if holder.cancelled() else holder.exception()

    async def switch_to(self, ticket: Ticket | None, access: Access) -> None:
        """Go on in that session, or else in a new one, and keep it when the connection closes."""
        if not ticket or ticket != self.ticket:
            await self.end()  # This comes first, so that an id goes only to the server that gave it.
        self.access, self.ticket, self.wire.keeps_session = access, ticket, True

    async def end(self) -> None:
        """Close it, and tell the server that a kept session is over."""
        if self.can_resume and not self.is_open:
            with suppress(ServerError):
                await self.do(lambda _: asyncio.sleep(0), CLOSING_SECONDS)
        self.wire.keeps_session = False
        await self.close()
        self.ticket = None

    def _is_refused_call(self, error: BaseException) -> bool:
        """The server said no to one call. Closing the connection for that would cost a local program its state."""
        is_answer = type(error) is mcp.MCPError and error_code_is_final(error.code)
        return is_answer and self.sent and self.wire.status < 300

    async def _when_ready(self, work: Work[T]) -> T:
        await self._ready.wait()
        return await work(self._client)

    async def _break_off(self, task: asyncio.Task[Any]) -> BaseException | None:
        is_at_work = self.sent and self.is_open and not task.done()
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        if is_at_work:
            await asyncio.sleep(PARTING_SECONDS)
        return await self.close()

    def _explain(self, error: BaseException) -> ServerError:
        access, challenge = self.access, self.wire.challenge
        if challenge is not None and not access.uses_oauth and access.server.takes_sign_in(challenge):
            return SignInNeeded(challenge=challenge, did_not_run=True)
        return failures.explain(error, self.wire, access.allow_private, Scrubber(self.secrets), self.masker)

    async def _hold(self) -> None:
        server = self.access.server
        transport = self._trying or server.transport
        resumes = self.ticket if self.can_resume else None
        self.wire.session_id = resumes.session_id if resumes else ""
        async with AsyncExitStack() as stack:
            if server.is_local:
                connection = stdio.connect(server, self.wire)
            else:
                connection = await self._dial(stack, transport, resumes)
            self._client = await stack.enter_async_context(
                mcp.Client(
                    connection,
                    mode="legacy" if resumes or transport == Server.Transport.SSE else "auto",
                    client_info=mcp.Implementation(name="sayso", version=_VERSION),
                    middleware=[self._intercept],
                    elicitation_callback=self._elicit,
                    validate_tool_results=False,
                    cache=None,
                )
            )
            # A parked call goes on in another session, and must not have the id that it had. The SDK would count from
            # 1 again, and has no public way to choose an id.
            internals.skip_request_ids(self._client, random.randrange(2**30))
            self.ticket = self._new_ticket(transport)
            self._ready.set()
            await self._leave.wait()

    def _new_ticket(self, transport: str) -> Ticket | None:
        if transport in (Server.Transport.STDIO, Server.Transport.SSE):
            return Ticket(uuid.uuid4().hex)
        if self.wire.session_id:
            return Ticket(self.wire.session_id, self._client.protocol_version)
        return None

    async def _dial(self, stack: AsyncExitStack, transport: str, resumes: Ticket | None) -> Any:
        access, server = self.access, self.access.server
        bearer = {"Authorization": f"Bearer {access.token}"} if access.token else {}
        # OAuth tokens belong to the address as it was entered, so the SDK is never shown the one it redirects to.
        moved = (server.url, server.final_url) if server.listed_at and not self._trying else None
        is_sse = transport == Server.Transport.SSE
        route = network.Route(redirects=bool(self._trying), is_sse=is_sse, moved=moved, resumes=resumes)
        http = network.http_client(server.headers | bearer, self.wire, route, allow_private=access.allow_private)
        if access.uses_oauth:
            http.auth = oauth.auth(access, Wire())
        if not is_sse:
            await stack.enter_async_context(http)
            return streamable_http_client(server.url, http_client=http, max_sse_event_size=LARGEST_REPLY)
        # This transport only logs a message that it could not deliver, and would wait out the timeout.
        self.wire.on_lost_message = self._stop_waiting
        return sse_client(server.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=LARGEST_REPLY)

    def _stop_waiting(self) -> None:
        if not self.access.uses_oauth or self.wire.challenge is None:  # OAuth may yet renew the token
            self.allow(0)

    async def _intercept(self, message: Any, call_next: Any) -> Data:
        """See replies before the SDK's strict parser, where one odd field would lose a whole list or result."""
        if message.method == "tools/call":
            self.sent = True
            self.answer = await call_next(message)
            return {"resultType": "complete", "content": []}
        try:
            reply: Data = await call_next(message)
        except mcp.MCPError:
            self._keep_challenge(message.method)
            raise
        reply = definitions.usable(message.method, reply)
        return _ASSUMED | reply if message.method.startswith(("tools/", "prompts/", "resources/")) else reply

    def _keep_challenge(self, refused_method: str) -> None:
        """When its probe is turned away the SDK tries the 2025 handshake, and a newer server's no would hide why."""
        wire = self.wire
        if refused_method == "server/discover" and wire.challenge is not None:
            self._probe_refusal = (wire.status, wire.challenge)
        elif refused_method == "initialize" and wire.challenge is None and self._probe_refusal:
            wire.status, wire.challenge = self._probe_refusal

    async def _elicit(self, context: Any, params: Any) -> mcp.types.ElicitResult:
        asked = params.model_dump(by_alias=True, mode="json", exclude_none=True)
        return mcp.types.ElicitResult.model_validate(await self.ask(asked) if self.ask else {"action": "cancel"})
