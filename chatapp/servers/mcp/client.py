"""Listing and calling a server's tools."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import mcp
from mcp.shared.dispatcher import ProgressFnT

from chatapp.lib.data import Data, as_object
from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import content, elicitation, results
from chatapp.servers.mcp.elicitation import Inquiry
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.mcp.results import Outcome
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server

LIST_TIMEOUT = 20
MOST_TOOLS = 500
MOST_PAGES = 100
MOST_ROUNDS = 10
SHORT_REPLY = 2000  # bytes that take less time to read than to hand to a thread
_NOT_ABOUT_THE_SESSION = (0, 401, 502, 503, 504)  # no answer, no sign-in, or a gateway without its server

Transport = Server.Transport


@dataclass(frozen=True)
class Listing:
    tools: list[Data]
    transport: str
    final_url: str
    is_public: bool
    keeps_session: bool


async def list_tools(access: Access) -> Listing:
    """Also finds out which transport the server speaks. Raises ServerError."""
    server, problems = access.server, []
    for transport in [Transport.STDIO] if server.is_local else [Transport.HTTP, Transport.SSE]:
        async with Session(access, trying=transport) as session:
            wire = session.wire
            try:
                tools = await tools_on(session)
            except ServerError as error:
                problems.append(error)
                if wire.status in (400, 404, 405):
                    continue
                break
        is_public = not wire.private and not server.is_local
        return Listing(tools, transport, wire.url, is_public, bool(wire.session_id) or transport != Transport.HTTP)
    raise problems[-1] if isinstance(problems[-1], SignInNeeded) else problems[0]


async def tools_on(session: Session) -> list[Data]:
    """A kept session may be gone. This then tries a new connection to it, and at last a new session."""
    was_open, could_resume = session.is_open, session.can_resume
    try:
        tools = await session.do(_tools, LIST_TIMEOUT)
    except ServerError:
        status = session.wire.status
        if status == 429:
            raise
        if was_open:
            return await tools_on(session)
        # For a session that they do not know, servers answer with 400 or 500 as well as the 404 that MCP asks for.
        if not could_resume or status in _NOT_ABOUT_THE_SESSION:
            raise
        session.ticket = None
        return await tools_on(session)
    return _distinct(Scrubber(session.secrets).data(tools))  # scrubbing can make two names equal


async def _tools(client: mcp.Client) -> list[Data]:
    try:
        listed, is_whole = await pages(client.list_tools, "tools", MOST_TOOLS)
    except mcp.MCPError as error:
        if error.code == mcp.types.METHOD_NOT_FOUND and not client.server_capabilities.tools:
            return []  # it offers only prompts or resources
        raise
    if not is_whole or len(_distinct(listed)) > MOST_TOOLS:
        raise ServerError(f"The server lists more than {MOST_TOOLS} tools or {MOST_PAGES} pages, which is the limit.")
    return listed


def _distinct(tools: list[Data]) -> list[Data]:
    return list({tool["name"]: tool for tool in tools}.values())


async def pages(fetch: Callable[..., Awaitable[Any]], key: str, most: int) -> tuple[list[Data], bool]:
    """The entries of a paged list, and whether that is all. It stops after the page that takes it past `most`."""
    entries: list[Data] = []
    cursors: list[str | None] = [None]
    while len(cursors) <= MOST_PAGES and len(entries) <= most:
        try:
            page = plain(await fetch(cursor=cursors[-1]))
        except mcp.MCPError as error:
            # Go writes an empty cursor where there is none, and its server may not take that back.
            if cursors[-1] == "" and error.code == mcp.types.INVALID_PARAMS:
                return entries, True
            raise
        entries += page[key]
        # None ends the list, and so does a cursor that came before. An empty string is a cursor like any other.
        if page.get("nextCursor") in cursors:
            return entries, True
        cursors.append(page["nextCursor"])
    return entries, False


def plain(result: Any) -> Data:
    return dict(result.model_dump(by_alias=True, mode="json", exclude_none=True))


async def call_tool(
    session: Session,
    name: str,
    arguments: Data,
    *,
    seconds: float,
    send_by: datetime | None = None,
    secrets: Iterable[str] = (),
    masks: Iterable[str] = (),
    answers: Data | None = None,
    state: str | None = None,
    on_progress: ProgressFnT | None = None,
) -> Outcome | Inquiry:
    """Send one call, once. `Client.call_tool` would repeat it on some replies, and so would a redirect.

    List the tools on the session first: the SDK mirrors arguments into headers only for tools that it has listed.
    `secrets` are scrubbed from the outcome, as are the server's own, and fields named in `masks` are masked.
    `answers` and `state` go on from a parked inquiry. Raises SignInNeeded if the call was turned away for that.
    After `send_by` nothing is sent, unless the server has answered a round that was sent in time.
    """
    masker = session.masker = Masker(masks)
    is_first_round = answers is None and state is None

    def scrubber() -> Scrubber:
        return Scrubber([*session.secrets, *secrets])

    async def send(client: mcp.Client) -> Inquiry | None:
        nonlocal is_first_round
        session.wire.send_by = send_by
        inquiry = Inquiry(elicitation.Kind.PARKED, {}, state)
        for round_ in range(MOST_ROUNDS):
            session.answer = None
            await client.session.call_tool(
                name,
                arguments,
                progress_callback=on_progress,
                input_responses=None if round_ else answers,
                request_state=inquiry.state,
                allow_input_required=True,
            )
            session.wire.send_by, is_first_round = None, False
            answer, session.answer = as_object(session.answer), None
            if answer.get("resultType") != "input_required":
                session.answer = answer
                return None
            if (inquiry := elicitation.parked(answer, scrubber())).requests:
                return inquiry
            await asyncio.sleep(0.05 * round_)  # it has no question, but wants to be called again with its state
        raise ServerError(f"The server was still not ready after {MOST_ROUNDS} rounds.")

    try:
        if inquiry := await session.do(send, seconds):
            return inquiry
    except ServerError as problem:
        if session.answer is None:
            return _unanswered(session, problem, scrubber(), masker, is_first_round)
    answer = as_object(session.answer)
    is_short = 0 < session.wire.received <= SHORT_REPLY
    if is_short and not masker.has_names and not content.has_files(answer.get("content")):
        return results.read(answer, masker, scrubber())
    return await content.off_the_loop(answer.get("content"), lambda: results.read(answer, masker, scrubber()))


def _unanswered(
    session: Session, problem: ServerError, scrubber: Scrubber, masker: Masker, is_first_round: bool
) -> Outcome | Inquiry:
    has_left = session.wire.call_left
    if isinstance(problem, SignInNeeded) and (problem.did_not_run or not has_left):
        raise problem
    detail = masker.data(scrubber.text(problem.detail))
    if not has_left:
        note = f"{problem.message} Nothing was sent."
        return Outcome("failed", note, detail, may_pass=True, wait=problem.wait, unsent=is_first_round)
    if problem.code == mcp.types.URL_ELICITATION_REQUIRED:
        with suppress(ServerError):
            if (inquiry := elicitation.before(problem.data, scrubber)).requests:
                return inquiry
    state = "failed" if problem.did_not_run else "unknown"
    unsent = is_first_round and problem.did_not_run and problem.may_pass
    return Outcome(state, problem.message, detail, state == "unknown" or problem.may_pass, problem.wait, unsent)
