"""Listing and calling a server's tools."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from mcp import Client
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import MCPError
from mcp.types import METHOD_NOT_FOUND

from chatapp.lib.data import as_object
from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.servers import inquiries, results
from chatapp.servers.access import Access
from chatapp.servers.failures import ServerError, SignInNeeded
from chatapp.servers.inquiries import Inquiry
from chatapp.servers.models import Server
from chatapp.servers.results import Outcome
from chatapp.servers.sessions import Session

LIST_TIMEOUT = 20
MOST_TOOLS = 500
MOST_PAGES = 100
MOST_ROUNDS = 10

Data = dict[str, Any]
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
            trace = session.trace
            try:
                tools = await tools_on(session)
            except ServerError as error:
                problems.append(error)
                if trace.status in (400, 404, 405):
                    continue
                break
        is_http = transport == Transport.HTTP
        is_public = not trace.private and not server.is_local
        return Listing(
            tools, transport, trace.url if is_http else server.url, is_public, trace.has_session or not is_http
        )
    raise problems[-1] if isinstance(problems[-1], SignInNeeded) else problems[0]


async def tools_on(session: Session) -> list[Data]:
    was_open = session.is_open
    try:
        tools = await session.do(_all_pages, LIST_TIMEOUT)
    except ServerError:
        if not was_open:
            raise
        tools = await session.do(_all_pages, LIST_TIMEOUT)  # the server may only have forgotten the session
    return list(
        {tool["name"]: tool for tool in Scrubber(session.secrets).data(tools)}.values()
    )  # names may now be equal


async def _all_pages(client: Client) -> list[Data]:
    tools: dict[str, Data] = {}
    cursors: list[str | None] = [None]
    while len(cursors) <= MOST_PAGES and len(tools) <= MOST_TOOLS:
        try:
            page = await client.list_tools(cursor=cursors[-1])
        except MCPError as error:
            if error.code == METHOD_NOT_FOUND and not client.server_capabilities.tools:
                return []  # it offers only prompts or resources
            raise
        tools |= {tool.name: tool.model_dump(by_alias=True, mode="json", exclude_none=True) for tool in page.tools}
        # None ends the list, and so does a cursor that came before. An empty string is a cursor like any other.
        if page.next_cursor in cursors and len(tools) <= MOST_TOOLS:
            return list(tools.values())
        cursors.append(page.next_cursor)
    raise ServerError(f"The server lists more than {MOST_TOOLS} tools or {MOST_PAGES} pages, which is the limit.")


async def call_tool(
    session: Session,
    name: str,
    arguments: Data,
    *,
    seconds: float,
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
    """
    masker = Masker(masks)

    def scrubber() -> Scrubber:
        return Scrubber([*session.secrets, *secrets])

    async def send(client: Client) -> Inquiry | None:
        inquiry = Inquiry(inquiries.Kind.PARKED, {}, state)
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
            answer, session.answer = as_object(session.answer), None
            if answer.get("resultType") != "input_required":
                session.answer = answer
                return None
            if (inquiry := inquiries.parked(answer, scrubber())).requests:
                return inquiry
            await asyncio.sleep(0.05 * round_)  # it has no question, but wants to be called again with its state
        raise ServerError(f"The server was still not ready after {MOST_ROUNDS} rounds.", did_not_run=True)

    try:
        if inquiry := await session.do(send, seconds):
            return inquiry
    except ServerError as problem:
        if session.answer is None:
            return _unanswered(session, problem, scrubber(), masker)
    return await asyncio.to_thread(lambda: results.read(as_object(session.answer), masker, scrubber()))


def _unanswered(session: Session, problem: ServerError, scrubber: Scrubber, masker: Masker) -> Outcome | Inquiry:
    if isinstance(problem, SignInNeeded) and (problem.did_not_run or not session.sent):
        raise problem
    detail = masker.data(scrubber.text(problem.detail))
    if not session.sent:
        return Outcome("failed", f"{problem.message} Nothing was sent.", detail, may_pass=True)
    if problem.code == inquiries.URL_REQUIRED:
        with suppress(ServerError):
            if (inquiry := inquiries.before(problem.data, scrubber)).requests:
                return inquiry
    state = "failed" if problem.did_not_run else "unknown"
    return Outcome(state, problem.message, detail, may_pass=state == "unknown" or session.trace.status == 429)
