"""What the SDK's transports leave to us: redirects, limits, whether a call went out, and words for failures."""

import asyncio
from pathlib import Path

import pytest
from django.utils import timezone
from mcp.client import oauth
from starlette.responses import JSONResponse, RedirectResponse

from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.servers import offers
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client, failures, network
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.mcp.wire import Wire
from chatapp.servers.models import Server
from tests.fakes.ledger import Ledger
from tests.fakes.raw_mcp import RawServer
from tests.servers.test_client import Lax, call, listing


def on_session(url, work, transport="http", final_url=None):
    server = Server(url=url, final_url=final_url or url, transport=transport, listed_at=timezone.now())

    async def run():
        async with Session(Access(server, allow_private=True)) as session:
            return await work(session)

    return asyncio.run(run())


async def echo(session, text="hi"):
    return await client.call_tool(session, "echo", {"text": text}, seconds=20)


class Mounted(Ledger):
    """Redirects messages as Starlette does when their path is mounted without its last slash."""

    def __init__(self, redirects=lambda request, body: b"moved" not in request.scope["query_string"]):
        super().__init__(transport="sse")
        self._redirects = redirects

    def _screen(self, request, body):
        if request.method == "POST" and self._redirects(request, body):
            return RedirectResponse(f"{request.url}&moved=1")
        return super()._screen(request, body)


def test_an_sse_server_that_redirects_its_messages_can_be_called():
    with Mounted() as server:
        assert (on_session(server.url, echo, "sse").result, server.count("echo")) == ("hi", 1)


def test_a_call_over_sse_follows_no_redirect_of_its_own():
    with Mounted(lambda request, body: b"tools/call" in body and "moved" not in request.url.query) as server:
        assert (on_session(server.url, echo, "sse").state, server.calls) == ("failed", [])


def test_an_sse_stream_is_opened_where_its_listing_found_it():
    with Ledger(transport="sse") as server:
        moved = f"{server.url}/moved"
        assert listing(moved).final_url == server.url
        assert on_session(moved, echo, "sse", server.url).result == "hi"
        assert on_session(moved, echo, "sse").state == "failed"


def test_the_limit_on_a_reply_starts_afresh_for_each_call_on_one_stream(monkeypatch):
    async def thrice(session):
        return [(await echo(session, "word " * 600)).state for _ in range(3)]

    monkeypatch.setattr(network, "LARGEST_REPLY", 10_000)
    with Ledger(transport="sse") as server:
        assert on_session(server.url, thrice, "sse") == ["succeeded"] * 3


class Closing(RawServer):
    async def respond(self, request):
        response = await super().respond(request)
        response.headers["connection"] = "close"
        return response


def test_a_call_that_found_no_connection_is_not_in_doubt():
    async def after_a_listing(session):
        await client.tools_on(session)
        await asyncio.to_thread(server.stop)
        return await echo(session)

    with Closing() as server:
        outcome = on_session(server.url, after_a_listing)
    assert (outcome.state, outcome.may_pass, "cannot be reached" in outcome.note) == ("failed", True, True)


class Forgetful(RawServer):
    async def respond(self, request):
        if b"tools/call" in await request.body():
            return JSONResponse({}, 404)
        response = await super().respond(request)
        response.headers["mcp-session-id"] = "1"
        return response


def test_a_lost_session_is_not_blamed_on_the_address():
    with Forgetful() as server:
        outcome = call(server.url)
    assert (outcome.state, outcome.may_pass, "forgotten" in outcome.note) == ("failed", True, True)


class Terse(RawServer):
    """Speaks the 2026 revision, and leaves out the fields that it added to results."""

    prompts = ({"name": "greet"},)

    def _answer(self, method, params):
        results = {
            "server/discover": {
                "supportedVersions": ["2026-07-28"],
                "capabilities": {"prompts": {}},
                "resultType": "complete",
                "ttlMs": 0,
                "cacheScope": "private",
            },
            "prompts/list": {"prompts": self.prompts},
        }
        return {"result": results[method]}


def test_a_result_that_does_not_name_its_kind_is_complete():
    with Terse() as server:
        found = on_session(server.url, lambda session: offers.list_offers(session, offers.Kind.PROMPTS))
    assert [offer.name for offer in found] == ["greet"]


@pytest.mark.parametrize("bad", [None, {"title": "No name"}, {"name": 7}, {"name": "sum", "arguments": [{}]}])
def test_a_malformed_prompt_spoils_no_other(bad):
    with Terse() as server:
        server.prompts = (bad, *server.prompts)
        found = on_session(server.url, lambda session: offers.list_offers(session, offers.Kind.PROMPTS))
    assert [offer.name for offer in found] == ["greet"]


@pytest.mark.parametrize("odd", [{"default": float("nan")}, {"examples": [1, float("inf")]}])
def test_no_number_that_json_lacks_is_left_in_a_schema(odd):
    with Lax({None: {"tools": [{"name": "pay", "inputSchema": {"properties": {"amount": odd}}}]}}) as server:
        [tool] = listing(server.url).tools
    assert tool["inputSchema"]["properties"]["amount"] in ({}, {"examples": [1]})


def test_each_oauth_failure_that_has_words_is_one_that_the_sdk_raises():
    source = "".join(path.read_text() for path in Path(oauth.__file__).parent.glob("*.py"))
    assert [reason for reason in failures._BY_REASON if f'"{reason}"' not in source] == []


def test_a_sign_in_that_ran_out_of_time_is_to_be_started_again():
    error = oauth.AuthorizationFailedError(reason="expired")
    assert "Start it again" in failures.explain(error, Wire(), True, Scrubber([]), Masker([])).message
