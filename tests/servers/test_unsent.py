"""A call is not sent late, and its outcome says when it provably did not reach the tool."""

import asyncio
import sys
from datetime import timedelta

import pytest
from django.utils import timezone
from starlette.responses import JSONResponse

from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client, network
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server
from tests.fakes import local_server
from tests.fakes.ledger import Ledger
from tests.fakes.oauth import GuardedLedger
from tests.fakes.raw_mcp import RawServer
from tests.servers.test_client import call
from tests.servers.test_connections import Closing, Forgetful, echo, on_session
from tests.servers.test_sign_in import sign_in

MINUTE = timedelta(minutes=1)


async def in_a_minute(session, **options):
    send_by = timezone.now() + MINUTE
    return await client.call_tool(session, "echo", {"text": "hi"}, seconds=20, send_by=send_by, **options)


def on(access, work):
    async def run():
        async with Session(access) as session:
            return await work(session)

    return asyncio.run(run())


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_call_is_not_sent_once_its_time_has_passed_during_the_handshake(transport, clock):
    class Slow(Ledger):
        delay = 2 * MINUTE

        def _screen(self, request, body):
            clock.shift(self.delay)
            return super()._screen(request, body)

    with Slow(transport=transport) as server:
        late = on_session(server.url, in_a_minute, transport)
        assert (late.state, late.unsent, "held up" in late.note, server.calls) == ("failed", True, True, [])
        server.delay = timedelta()
        assert (on_session(server.url, in_a_minute, transport).result, server.count("echo")) == ("hi", 1)


def test_the_clock_is_read_after_the_calls_own_connection_is_made(clock, monkeypatch):
    connect = network._GuardedBackend.connect_tcp

    async def slowly(*args, **kwargs):
        clock.shift(2 * MINUTE)
        return await connect(*args, **kwargs)

    async def after_a_listing(session):
        await client.tools_on(session)
        monkeypatch.setattr(network._GuardedBackend, "connect_tcp", slowly)
        return await in_a_minute(session)

    with Closing() as server:
        assert (on_session(server.url, after_a_listing).unsent, server.calls) == (True, [])


def test_a_call_is_not_sent_again_late_after_its_token_was_renewed(make_team, settings, clock):
    class Slow(GuardedLedger):
        def _token(self, form):
            clock.shift(2 * MINUTE)
            return super()._token(form)

    async def with_an_expired_token(session):
        await client.tools_on(session)
        server.expire()
        return await in_a_minute(session)

    settings.PUBLIC_URL = "http://127.0.0.1:8000"
    with Slow() as server:
        team = make_team()
        team.declare(servers=[{"label": "store", "url": server.url, "mode": "direct", "token": ""}])
        sign_in(team)
        outcome = on(Access.of(Server.objects.get(label="store"), None), with_an_expired_token)
        assert (outcome.unsent, "held up" in outcome.note, server.calls) == (True, True, [])


def test_a_local_server_is_not_sent_a_late_call(tmp_path):
    async def late_and_then_in_time(session):
        late = await client.call_tool(session, "late", {}, seconds=20, send_by=timezone.now())
        return late, await in_a_minute(session)

    server = Server(command=sys.executable, args=[local_server.__file__, str(tmp_path / "calls")])
    late, in_time = on(Access(server, allow_private=True), late_and_then_in_time)
    assert (late.state, late.unsent, "held up" in late.note) == ("failed", True, True)
    assert (in_time.state, (tmp_path / "calls").read_text()) == ("succeeded", "echo\n")


class TwoRounds(RawServer):
    def __init__(self, between=lambda: None, refuses_second=False):
        super().__init__()
        self.between, self.refuses_second = between, refuses_second

    async def respond(self, request):
        if b"requestState" in await request.body() and self.refuses_second:
            return JSONResponse({}, 429)
        return await super().respond(request)

    def _answer(self, method, params):
        if method == "tools/call" and "requestState" not in params:
            self.between()
            return {"result": {"resultType": "input_required", "requestState": "begun"}}
        return super()._answer(method, params)


def test_a_later_round_of_a_call_may_be_late(clock):
    with TwoRounds(lambda: clock.shift(2 * MINUTE)) as server:
        assert (on_session(server.url, in_a_minute).state, len(server.calls)) == ("succeeded", 1)


@pytest.mark.parametrize("going_on", [{}, {"state": "begun"}])
def test_a_call_is_not_unsent_once_a_round_of_it_has_arrived(going_on):
    with TwoRounds(refuses_second=True) as server:
        outcome = on_session(server.url, lambda session: in_a_minute(session, **going_on))
    assert (outcome.state, outcome.unsent, "429" in outcome.note) == ("failed", False, True)


@pytest.mark.parametrize("transport", ["http", "sse"])
@pytest.mark.parametrize(("status", "unsent"), [(429, True), (400, False), (403, False), (503, False)])
def test_only_a_refusal_that_passes_is_unsent(transport, status, unsent):
    with Ledger(transport=transport) as server:
        server.refuse_next(status)
        assert (on_session(server.url, echo, transport).unsent, server.calls) == (unsent, [])


def test_a_forgotten_session_leaves_a_call_unsent():
    with Forgetful() as server:
        assert call(server.url).unsent
    with Ledger(transport="sse") as server:
        server.refuse_next(404)
        assert on_session(server.url, echo, "sse").unsent


def test_a_server_that_is_down_leaves_a_call_unsent():
    async def after_a_listing(session):
        await client.tools_on(session)
        await asyncio.to_thread(server.stop)
        return await echo(session)

    with Closing() as server:
        assert (on_session(server.url, after_a_listing).unsent, call(server.url).unsent) == (True, True)


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_a_call_that_ran_is_never_unsent(transport):
    with Ledger(transport=transport) as server:
        server.drop_next()
        outcome = on_session(server.url, echo, transport)
        assert (outcome.state, outcome.unsent, server.count("echo")) == ("unknown", False, 1)
