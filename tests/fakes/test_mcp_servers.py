import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import httpx2
import pytest
from mcp import Client
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError

from tests.fakes.ledger import Ledger
from tests.fakes.raw_mcp import RawServer, StaticServer

REFUND = ("refund_order", {"order_id": 7, "amount": 40})
NO_ANSWER = (MCPError, httpx2.TransportError)


def use(server, action, mode="auto", headers=None):
    async def run():
        async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
            if server.url.endswith("/sse"):
                transport = sse_client(server.url, headers=headers)
            else:
                transport = streamable_http_client(server.url, http_client=http)
            async with Client(transport, mode=mode, validate_tool_results=False) as client:
                return await action(client)

    # A thread of its own, because a browser test may have left an event loop running in this one.
    with ThreadPoolExecutor() as pool:
        error = (outcome := pool.submit(asyncio.run, run())).exception()
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if error:
        raise error
    return outcome.result()


def call(server, name, arguments, **options):
    return use(server, lambda client: client.call_tool(name, arguments), **options)


def names(server, cursor=None):
    return [tool.name for tool in use(server, lambda client: client.list_tools(cursor=cursor)).tools]


@pytest.fixture(params=["http", "sse"])
def ledger(request):
    with Ledger(transport=request.param) as ledger:
        yield ledger


@pytest.fixture(params=["auto", "legacy"])
def mode(request):
    return request.param


def test_a_call_is_recorded_with_the_arguments_that_were_sent(ledger, mode):
    assert call(ledger, *REFUND, mode=mode).content[0].text == "Refunded 40.00 on order 7"
    assert ledger.calls == [REFUND]
    assert (ledger.count("refund_order"), ledger.count("echo")) == (1, 0)


def test_a_call_that_the_tool_rejects_is_not_recorded(ledger):
    result = call(ledger, "refund_order", {"order_id": 7, "amount": 10001})
    assert result.is_error
    assert "Too much" in result.content[0].text
    assert ledger.calls == []


def test_tools_come_and_go_while_it_runs(ledger):
    ledger.add_tool(lambda: "pong", name="ping")
    ledger.remove_tool("echo")
    assert names(ledger) == ["get_order", "refund_order", "whoami", "ping"]
    assert ledger.listings == 1


def test_only_the_right_token_gets_in(ledger):
    ledger.token = "secret"
    assert httpx.post(ledger.url, headers={"Authorization": "Bearer other"}).status_code == 401
    assert call(ledger, "whoami", {}, headers={"Authorization": "Bearer secret"}).content[0].text == "Bearer secret"
    assert ledger.headers["authorization"] == "Bearer secret"


def test_a_dropped_call_commits_and_gets_no_answer(ledger, mode):
    ledger.drop_next()
    with pytest.raises(NO_ANSWER):
        call(ledger, *REFUND, mode=mode)
    assert ledger.calls == [REFUND]
    assert not call(ledger, *REFUND, mode=mode).is_error


def test_a_refused_call_does_not_run(ledger, mode):
    ledger.refuse_next(503)
    with pytest.raises(MCPError):
        # Over SSE the SDK only logs a refusal, and waits for an answer until its timeout.
        use(ledger, lambda client: client.call_tool(*REFUND, read_timeout_seconds=0.5), mode)
    assert ledger.calls == []


def test_a_held_call_commits_and_answers_when_released(ledger):
    gate = ledger.hold_next()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(call, ledger, *REFUND)
        assert gate.reached.wait(10)
        assert (ledger.calls, answer.done()) == ([REFUND], False)
        gate.release()
        assert not answer.result().is_error


def test_it_stops_promptly_and_quietly_with_a_call_held(ledger, mode, caplog):
    gate = ledger.hold_next()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(call, ledger, *REFUND, mode=mode)
        assert gate.reached.wait(10)
        started = time.monotonic()
        ledger.stop()
        assert time.monotonic() - started < 3
        assert isinstance(answer.exception(), NO_ANSWER)
    gate.release()
    assert [record for record in caplog.records if record.name.startswith(("uvicorn", "asyncio"))] == []


def test_the_raw_server_gives_its_pages_and_its_result():
    pages = {
        None: {"tools": [{"name": "first", "inputSchema": {"type": "object"}}], "nextCursor": "2"},
        "2": {"tools": [{"name": "second", "inputSchema": {"type": "object"}}]},
    }
    with RawServer(pages=pages, result={"content": [], "structuredContent": {"a": 1}}) as server:
        assert (names(server), names(server, "2")) == (["first"], ["second"])
        assert call(server, "first", {"b": 2}).structured_content == {"a": 1}
        assert server.calls == [("first", {"b": 2})]


def test_the_raw_server_gives_its_error():
    with RawServer(error={"code": -32001, "message": "Out of ink"}) as server, pytest.raises(MCPError, match="ink"):
        call(server, "echo", {})


def test_the_static_server_answers_every_request_alike():
    with StaticServer(503, "<h1>Down</h1>", {"Retry-After": "3"}) as server:
        for reply in (httpx.get(server.url), httpx.post(f"{server.url}/more", content=b"x")):
            assert (reply.status_code, reply.text, reply.headers["retry-after"]) == (503, "<h1>Down</h1>", "3")
            assert reply.headers["content-type"].startswith("text/html")
    assert [(each.method, each.body) for each in server.requests] == [("GET", b""), ("POST", b"x")]
