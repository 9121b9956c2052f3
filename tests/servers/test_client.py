import asyncio
import json

import pytest
from starlette.responses import RedirectResponse, Response

from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client, failures, network, results
from chatapp.servers.mcp.errors import ServerError
from chatapp.servers.mcp.sessions import Session
from chatapp.servers.models import Server
from tests.fakes.ledger import Ledger
from tests.fakes.raw_mcp import HANDSHAKE, RawServer, StaticServer

TOKEN = "store-token-4f9a1c"


def listing(url, allow_private=True, **fields):
    return asyncio.run(client.list_tools(Access(Server(url=url, **fields), allow_private)))


def problem(url, **options):
    with pytest.raises(ServerError) as caught:
        listing(url, **options)
    return caught.value


def call(url, name="echo", arguments=None, transport="http", allow_private=True, seconds=20, **fields):
    server = Server(url=url, final_url=url, transport=transport, **fields)

    async def send():
        async with Session(Access(server, allow_private)) as session:
            return await client.call_tool(session, name, arguments or {}, seconds=seconds)

    return asyncio.run(send())


def page(*names, **more):
    return {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in names], **more}


def names(found):
    return [tool["name"] for tool in found.tools]


@pytest.fixture(params=["http", "sse"])
def either(request):
    with Ledger(TOKEN, request.param) as ledger:
        yield ledger


def use(ledger, name="echo", arguments=None, **options):
    return call(ledger.url, name, arguments or {"text": "hi"}, ledger.transport, token=TOKEN, **options)


def test_the_transport_is_detected_and_a_call_carries_the_credentials(either):
    found = listing(either.url, token=TOKEN)
    assert (found.transport, found.final_url, found.is_public) == (either.transport, either.url, False)
    assert names(found) == ["get_order", "refund_order", "echo", "whoami"]
    assert use(either, headers={"X-Region": "eu"}) == results.Outcome("succeeded", "", "hi")
    assert (either.calls, either.headers["x-region"]) == ([("echo", {"text": "hi"})], "eu")
    assert use(either, "whoami").result == "Bearer [secret]"


def test_a_tools_own_error_is_a_failure_with_its_words_as_the_detail(either):
    outcome = use(either, "refund_order", {"order_id": 1, "amount": 20_000})
    assert (outcome.state, outcome.note, "Too much" in outcome.result) == ("failed", results.TOOL_ERROR, True)


def test_a_connection_that_drops_after_the_call_leaves_it_unknown(either):
    either.drop_next()
    outcome = use(either)
    assert (outcome.state, "dropped" in outcome.note, either.count("echo")) == ("unknown", True, 1)


@pytest.mark.parametrize(("status", "state"), [(401, "failed"), (429, "failed"), (502, "unknown")])
def test_a_status_ends_a_call_only_if_it_shows_that_it_did_not_run(either, status, state):
    either.refuse_next(status)
    outcome = use(either)
    assert (outcome.state, str(status) in outcome.note, either.calls) == (state, True, [])


def test_a_wrong_token_is_named(either):
    assert "credentials (401)" in problem(either.url, token="wrong-token").message


def test_a_server_that_is_down_was_provably_sent_nothing(either):
    either.stop()
    assert "cannot be reached" in problem(either.url).message
    assert (use(either).state, use(either).note.endswith("Nothing was sent.")) == ("failed", True)


class Silent(StaticServer):
    async def respond(self, request):
        await asyncio.Event().wait()


def test_a_server_that_never_answers_runs_out_of_time(monkeypatch):
    monkeypatch.setattr(client, "LIST_TIMEOUT", 0.2)
    with Silent() as server:
        assert "in time" in problem(server.url).message


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "127.1"])
def test_a_private_address_is_refused_before_any_byte_is_sent(host):
    with StaticServer() as server:
        url = f"http://{host}:{server.port}/mcp"
        assert problem(url, allow_private=False).message == failures.PRIVATE
        assert call(url, allow_private=False).note == f"{failures.PRIVATE} Nothing was sent."
        assert server.requests == []


@pytest.mark.parametrize(
    ("status", "body", "words"),
    [
        (200, "<html>Welcome</html>", "a web page"),
        (200, {"hello": TOKEN}, "not valid MCP"),
        (200, TOKEN, "not valid MCP"),
        (404, TOKEN, "often ends in /mcp"),
        (403, TOKEN, "credentials (403)"),
        (500, {"jsonrpc": "2.0", "id": 1, "error": {"code": 1, "message": TOKEN}}, "error (500)"),
    ],
)
def test_what_is_no_mcp_server_is_explained_without_secrets(status, body, words):
    with StaticServer(status, body) as server:
        error = problem(server.url, token=TOKEN)
    assert words in error.message, error
    assert TOKEN not in error.message + error.detail


def test_a_server_that_shares_no_version_with_us_says_so(monkeypatch):
    refusal = {"code": -32022, "message": "No", "data": {"supported": ["2099-01-01"], "requested": "2026-07-28"}}
    monkeypatch.setitem(HANDSHAKE, "protocolVersion", "2023-01-01")
    with StaticServer(400, {"jsonrpc": "2.0", "id": 1, "error": refusal}) as newer, RawServer() as older:
        assert ["a version of MCP" in problem(server.url).message for server in (newer, older)] == [True, True]


def test_credentials_never_follow_a_redirect_to_another_origin():
    with StaticServer() as other, StaticServer(307, headers={"Location": other.url}) as server:
        assert "redirects" in problem(server.url, token=TOKEN).message
        assert other.requests == []


class Moved(RawServer):
    async def respond(self, request):
        return await super().respond(request) if request.url.path == "/mcp/" else RedirectResponse("/mcp/")


def test_a_listing_follows_a_trailing_slash_and_a_call_does_not():
    with Moved() as server:
        assert listing(server.url).final_url == f"{server.url}/"
        assert (call(server.url).state, server.calls) == ("failed", [])


def test_pages_are_followed_until_a_cursor_repeats():
    pages = {None: page("a", nextCursor=""), "": page("b", "a", nextCursor="2"), "2": page("c", nextCursor="2")}
    with RawServer(pages) as server:
        assert names(listing(server.url)) == ["a", "b", "c"]


def test_too_many_tools_or_pages_name_the_limit(monkeypatch):
    with RawServer({None: page(*map(str, range(500)))}) as server:
        assert len(listing(server.url).tools) == 500
        server.pages = {None: page(*map(str, range(501)))}
        assert "more than 500 tools" in problem(server.url).message
        monkeypatch.setattr(client, "MOST_PAGES", 1)
        server.pages = {None: page(nextCursor="1"), "1": page()}
        assert "1 pages" in problem(server.url).message


def test_an_odd_tool_is_mended_or_dropped_and_spares_the_others():
    tools = [
        None,
        {"name": 5},
        {"name": "x" * 129},
        {"name": "huge", "description": "x" * 100_000},
        {"name": "bare"},
        {"name": "odd", "description": None, "inputSchema": [], "annotations": {"readOnlyHint": "yes"}, "icons": 1},
        {"name": "loose", "inputSchema": {"properties": {"a": True, "b": "string"}, "required": True, "$schema": 4}},
        {"name": f"a{TOKEN}", "description": TOKEN},
        {"name": "a[secret]"},
    ]
    with RawServer({None: {"tools": tools}}) as server:
        found = listing(server.url, token=TOKEN)
    assert names(found) == ["bare", "odd", "loose", "a[secret]"]
    assert (found.tools[1]["inputSchema"], found.tools[1]["annotations"]) == ({"type": "object", "properties": {}}, {})
    assert TOKEN not in json.dumps(found.tools)


class Lax(RawServer):
    """Writes JSON as Python does by default."""

    async def respond(self, request):
        message = await request.json() if request.method == "POST" else {}
        if not message.get("method", "").startswith("tools/"):
            return await super().respond(request)
        answer = self._answer(message["method"], message.get("params") or {})
        return Response(json.dumps({"jsonrpc": "2.0", "id": message["id"], **answer}), media_type="application/json")


def test_a_schema_with_an_infinite_bound_can_still_be_stored():
    schema = {"properties": {"amount": {"type": "number", "maximum": float("inf")}}}
    with Lax({None: {"tools": [{"name": "pay", "inputSchema": schema}]}}) as server:
        [tool] = listing(server.url).tools
    assert json.loads(json.dumps(tool, allow_nan=False))["inputSchema"]["properties"]["amount"] == {"type": "number"}


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("result", "shown"),
    [
        ({}, ""),
        ({"content": "plain"}, "plain"),
        ({"content": [], "structuredContent": {"a": "é"}}, '{"a": "é"}'),
        ({"content": [text('{"a":1}')], "structuredContent": {"a": 1}}, '{"a":1}'),
        ({"content": [text("One")], "structuredContent": {"a": 1}}, 'One\n{"a": 1}'),
        (
            {"content": [{"type": "image", "mimeType": "image/png", "data": "AAAA"}]},
            "[file: image.bin, application/octet-stream, 3 bytes]",
        ),
        (
            {"content": [{"type": "image", "data": "A" * 400}], "structuredContent": {"png": "A" * 400, "width": 8}},
            '[file: image.bin, application/octet-stream, 300 bytes]\n{"png": "[binary]", "width": 8}',
        ),
        ({"content": [{"type": "resource", "resource": {"text": "a\x00b"}}, {"type": "new"}]}, "a\ufffdb\n[new]"),
        ({"content": [text("x" * 100_005)]}, "x" * 100_000 + "\n[5 more characters were left out]"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_odd_result_is_read_for_what_it_says(result, shown):
    with RawServer(result=result) as server:
        assert call(server.url) == results.Outcome("succeeded", "", shown)


def test_a_kind_of_result_that_we_do_not_know_is_not_taken_for_success():
    with RawServer(result={"resultType": "task", "taskId": "7", "status": "working"}) as server:
        assert (call(server.url).state, len(server.calls)) == ("unknown", 1)


@pytest.mark.parametrize(("code", "state"), [(-32602, "failed"), (-32001, "unknown")])
def test_a_protocol_error_is_final_unless_it_stands_for_no_answer(code, state):
    with RawServer(error={"code": code, "message": f"No, {TOKEN}"}) as server:
        outcome = call(server.url, token=TOKEN)
        assert (outcome.state, outcome.note, len(server.calls)) == (state, "The server reported an error.", 1)
    assert outcome.result.endswith("No, [secret]")


def test_a_reply_over_the_limit_leaves_the_call_unknown(monkeypatch):
    monkeypatch.setattr(network, "LARGEST_REPLY", 10_000)
    with RawServer(result={"content": [text("x" * 20_000)]}) as server:
        outcome = call(server.url)
    assert (outcome.state, "limit" in outcome.note) == ("unknown", True)


def test_a_parser_that_quotes_the_ends_of_a_reply_shows_no_part_of_a_secret():
    secret = "hidden-" * 20
    with StaticServer(200, {"token": secret}) as server:
        assert "hidden" not in problem(server.url, token=secret).detail
