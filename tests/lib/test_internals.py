"""Each private name of another library still does what `lib.internals` takes it for, and no other module has one."""

import ast
import asyncio
import importlib
import sys
from pathlib import Path
from xml.etree.ElementTree import tostring

import anyio
import httpcore2
import httpx2
import mcp
import pytest
import requests
import sqlglot
from django.contrib.auth.middleware import AuthenticationMiddleware
from mcp.server import MCPServer
from twisted.internet.testing import StringTransport
from twisted.web import http

import chatapp
from chatapp.lib import internals


class Reached(Exception):
    pass


def reach(*_, **__):
    raise Reached


def test_django_keeps_a_user_once_it_is_loaded(rf):
    request = rf.get("/")
    request.session = {}
    AuthenticationMiddleware(reach).process_request(request)
    assert internals.loaded_user(request) is None
    assert request.user.is_anonymous
    assert internals.loaded_user(request).is_anonymous


def test_twisted_knows_the_path_before_the_body():
    paths = []

    class Request(http.Request):
        def gotLength(self, length):
            paths.append(internals.path_before_body(self))

    channel = http.HTTPChannel()
    channel.requestFactory = Request
    channel.makeConnection(StringTransport())
    channel.dataReceived(b"POST /files?a=1 HTTP/1.1\r\nContent-Length: 5\r\n\r\n")
    assert paths == [b"/files?a=1"]


def test_smtplib_asks_us_for_its_socket():
    class Smtp(internals.SmtpWithOwnSocket):
        open_socket = reach

    with pytest.raises(Reached):
        Smtp("127.0.0.1", 1)


def test_latex2mathml_shows_us_nested_nodes():
    seen = []

    def visit(node):
        seen.append(node.token)
        return node

    assert b"mfrac" in tostring(internals.visiting_converter(visit).convert_to_element(r"\frac{a}{\sqrt{b}}"))
    assert {"a", "b"} <= set(seen)


def test_requests_makes_its_sessions_from_the_class_that_we_set():
    class Session(requests.Session):
        request = reach

    before = requests.Session
    internals.replace_session_class(Session)
    try:
        with pytest.raises(Reached):
            requests.post("http://127.0.0.1:1")
    finally:
        internals.replace_session_class(before)


def test_httpx_sends_through_the_pool_that_we_set():
    class Pool(httpcore2.AsyncConnectionPool):
        handle_async_request = reach

    transport = httpx2.AsyncHTTPTransport()
    internals.set_connection_pool(transport, Pool())
    with pytest.raises(Reached):
        asyncio.run(transport.handle_async_request(httpx2.Request("GET", "http://127.0.0.1:1")))


def test_the_sdk_numbers_requests_from_where_we_set_it():
    server = MCPServer("ids")

    @server.tool()
    def own_id(context: mcp.server.mcpserver.Context) -> str:
        return str(context.request_id)

    async def ask():
        async with mcp.Client(server, mode="legacy") as client:
            internals.skip_request_ids(client, 5000)
            return await client.call_tool("own_id", {})

    assert int(asyncio.run(ask()).content[0].text) > 5000


def test_the_sdk_parses_a_line_and_gives_back_an_error_for_a_bad_one():
    assert internals.parse_mcp_line('{"jsonrpc": "2.0", "id": 3, "result": {}}').message.id == 3
    assert isinstance(internals.parse_mcp_line("{"), Exception)


@pytest.mark.parametrize("gently", [True, False])
def test_the_sdk_ends_a_program(gently):
    async def end():
        process = await anyio.open_process([sys.executable, "-c", "open(0).read()"], start_new_session=True)
        if gently:
            await internals.stop_mcp_program(process)
        else:
            internals.close_mcp_program(process)
        with anyio.fail_after(30):
            return await process.wait()

    assert asyncio.run(end()) is not None


def test_sqlglot_has_each_step_that_is_watched():
    watched = internals.watched_sql_parser(Reached)
    steps = [name for name in vars(watched) if name.startswith("_") and not name.endswith("__")]
    assert (len(steps), [name for name in steps if not hasattr(sqlglot.Parser, name)]) == (7, [])


def test_no_other_module_overrides_a_private_method_of_a_library():
    """Ruff sees a private name only where it is read or imported."""
    root, found = Path(chatapp.__file__).parent, []
    for path in root.rglob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if not isinstance(node, ast.ClassDef) or not node.bases:
                continue
            methods = [each.name for each in node.body if isinstance(each, ast.FunctionDef | ast.AsyncFunctionDef)]
            private = {name for name in methods if name.startswith("_") and not name.endswith("__")}
            if private and path.name != "internals.py" and "daphne" not in path.read_text():  # It installs a reactor.
                module = ".".join(path.relative_to(root.parent).with_suffix("").parts).removesuffix(".__init__")
                bases = getattr(importlib.import_module(module), node.name).__mro__
                theirs = {name for base in bases if not base.__module__.startswith("chatapp") for name in vars(base)}
                found += [f"{module}.{node.name}.{name}" for name in private & theirs]
    assert found == []
