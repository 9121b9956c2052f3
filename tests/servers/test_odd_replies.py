"""A tool's answer is read, however it is written."""

import asyncio
import json
import math
import sys

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mcp.types import jsonrpc_message_adapter
from starlette.responses import Response

from chatapp.lib.masking import Masker
from chatapp.lib.text import storable
from chatapp.servers.mcp import messages, results
from chatapp.servers.models import Server
from tests.fakes.provider import Tool, Use
from tests.fakes.raw_mcp import HANDSHAKE, RawServer
from tests.people import states
from tests.servers.test_awkward_servers import allow


def saying(text):
    return b'"result": {"content": [{"type": "text", "text": "%b"}]}' % text


def nested(depth):
    return b'"result": {"content": [], "structuredContent": {"top": 1, "a": %b}}' % (b"[" * depth + b"]" * depth)


# What follows the id in a reply, the call's state, and a part of what the model is told.
REPLIES = {
    "half_a_pair": (saying(rb"notes \ud83d"), "succeeded", "notes \ufffd"),
    "pairs": (saying(rb"\udc4d \ud83d\udc4d \\ud83d"), "succeeded", "\ufffd 👍 \\ud83d"),
    "not_utf8": (saying(b"caf\xe9"), "succeeded", "caf\ufffd"),
    "nul": (saying(rb"a\u0000b"), "succeeded", "a\ufffdb"),
    "bare_tab": (saying(b"a\tb"), "succeeded", "a\tb"),
    "nan": (b'"result": {"structuredContent": {"mean": NaN, "top": -Infinity}}', "succeeded", "NaN"),
    "long_number": (b'"result": {"structuredContent": {"n": %b}}' % (b"7" * 5000), "succeeded", "7" * 5000),
    "deep": (nested(190), "succeeded", '"top": 1'),
    "deeper": (nested(5000), "succeeded", "nested too deeply"),
    "new_kind": (b'"result": {"content": [{"type": "table", "rows": [["a", 7]]}]}', "succeeded", '[["a", 7]]'),
    "text_as_object": (b'"result": {"content": [{"type": "text", "text": {"n": 7}}]}', "succeeded", '{"n": 7}'),
    "no_content": (b'"result": {"orders": [1042]}', "succeeded", '{"orders": [1042]}'),
    "bare_text": (b'"result": "Done"', "succeeded", "Done"),
    "bare_null": (b'"result": null', "succeeded", ""),
    "null_error": (b'"error": null, ' + saying(b"Done"), "succeeded", "Done"),
    "flag_as_text": (b'"result": {"content": "Done", "isError": "false"}', "succeeded", "Done"),
    "flag_in_snake_case": (b'"result": {"content": "No stock", "is_error": true}', "failed", "No stock"),
    "error_as_text": (b'"error": "Timed out"', "unknown", "Timed out"),
    "error_with_a_word": (b'"error": {"code": "ETIMEDOUT", "message": "Timed out"}', "unknown", "Timed out"),
    "error_with_a_quoted_code": (b'"error": {"code": "-32602", "message": "No stock"}', "failed", "No stock"),
    "error_with_half_a_pair": (rb'"error": {"code": -32603, "message": "No \ud83d"}', "failed", "No \ufffd"),
    "error_and_result": (b'"result": {}, "error": {"code": -32603, "message": "No stock"}', "failed", "No stock"),
}
LISTED = [{"name": name, "description": "notes \ud83d", "outputSchema": {"$ref": "#/gone"}} for name in REPLIES]


class Verbatim(RawServer):
    """Writes its replies byte by byte, which no JSON library would."""

    def __init__(self, is_stream=False, listing=None, handshake=HANDSHAKE):
        super().__init__({None: listing or {"tools": LISTED}})
        self.is_stream, self.handshake = is_stream, handshake

    def reply(self, message):
        params = message.get("params") or {}
        rest = json.dumps(self._answer(message["method"], params))[1:-1].encode()
        if message["method"] == "initialize":
            rest = b'"result": ' + json.dumps(self.handshake).encode()
        elif message["method"] == "tools/call":
            rest = REPLIES[params["name"]][0]
        return b'{"jsonrpc": "2.0", "id": %b, %b}' % (json.dumps(message["id"]).encode(), rest)

    async def respond(self, request):
        if request.method != "POST" or "id" not in await request.json():
            return await super().respond(request)
        reply = self.reply(await request.json())
        if self.is_stream:
            return Response(b"data: %b\n\n" % reply, media_type="text/event-stream")
        return Response(reply, media_type="application/json")


def call(team, *names):
    team.provider.script(Use(*(Tool("odd", name) for name in names)))
    return team.support.ask(servers=["odd"])


@pytest.mark.parametrize("is_stream", [False, True])
def test_an_odd_reply_is_read(direct, settings, is_stream):
    settings.MAX_CALLS_PER_TURN = len(REPLIES)
    unsure = [name for name, (_, state, _) in REPLIES.items() if state == "unknown"]  # These end their turn.
    with Verbatim(is_stream) as server:
        allow(direct, "odd", server)
        chat = call(direct, *(name for name in REPLIES if name not in unsure))
        # Each has a chat of its own, since an unknown call holds back those of its turn that are not yet sent.
        calls = chat["calls"] + [call(direct, name)["calls"][0] for name in unsure]
    wrong = {
        each["tool"]: (each["state"], each["result"][:80])
        for each in calls
        if each["state"] != REPLIES[each["tool"]][1] or REPLIES[each["tool"]][2] not in each["result"]
    }
    assert (wrong, len(server.calls), chat["error"]) == ({}, len(REPLIES), None)
    assert direct.provider.requests[0]["tools"][0]["description"] == "notes \ufffd"
    assert direct.browser("support").get(f"/chats/{chat['id']}/").status_code == 200


LINES = [b"data: {", b"data:  b", b"data:", b"id: 7", b"id:", b"retry: 5", b"event: endpoint", b": ping", b"", b""]


@given(st.lists(st.sampled_from(LINES)), st.sampled_from([b"\n", b"\r\n"]), st.integers(1, 20))
def test_events_with_nothing_to_mend_arrive_as_they_were_sent(lines, ending, size):
    sent, request = ending.join(lines), httpx2.Request("GET", "https://wiki.example/sse")

    async def chunks():
        for start in range(0, len(sent), size):
            yield sent[start : start + size]

    async def events(content):
        response = httpx2.Response(200, headers={"content-type": messages.EVENTS}, content=content, request=request)
        return [event async for event in httpx2.EventSource(response)]

    mended = messages.mend_events(chunks(), request)
    assert asyncio.run(events(mended)) == asyncio.run(events(sent))


def test_the_parser_of_the_sdk_is_left_as_it_is():
    assert "validate_json" not in vars(jsonrpc_message_adapter)


PROGRAM = r"""
import json, sys
answers = {"initialize": %r, "tools/list": {"tools": [{"name": "notes"}]}, "tools/call": {"content": "notes \ud83d"}}
for message in map(json.loads, sys.stdin):
    if message["method"] in answers:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": answers[message["method"]]}), flush=True)
    elif "id" in message:
        print(json.dumps({"id": message["id"], "error": {"code": -32601}}), flush=True)
"""


def test_a_local_server_is_read_in_the_same_way(direct):
    server = {"label": "odd", "command": sys.executable, "args": ["-c", PROGRAM % HANDSHAKE]}
    direct.declare(servers=[server], rules=[{"name": "odd", "server": "odd", "effect": "allow"}])
    assert [each["result"] for each in call(direct, "notes")["calls"]] == ["notes \ufffd"]


def deep_schema(depth):
    return json.loads('{"type": "array", "items": ' * depth + "{}" + "}" * depth)


PLAIN = {"name": "nul"}
ODD = {
    "an empty cursor on the last page": {"listing": {"tools": [PLAIN], "nextCursor": ""}},
    "odd fields": {"listing": {"tools": [PLAIN], "nextCursor": False, "_meta": [], "ttlMs": None}},
    "deep schemas": {
        "listing": {
            "tools": [
                PLAIN,
                *({"name": f"deep_{n}", "inputSchema": {"properties": {"a": deep_schema(n)}}} for n in (90, 180, 300)),
            ]
        }
    },
    "odd names": {
        "listing": {
            "tools": [PLAIN, *({"name": name, "description": ["a"]} for name in ("a\0", "查 找", "a/b", " ", 7))]
        }
    },
    "a bare handshake": {"handshake": {**HANDSHAKE, "serverInfo": {"name": "raw"}, "capabilities": {"tools": True}}},
}


@pytest.mark.parametrize("oddity", ODD)
def test_an_odd_listing_leaves_no_server_out(direct, oddity):
    with Verbatim(**ODD[oddity]) as server:
        allow(direct, "odd", server)
        chat = call(direct, "nul")
    assert (states(chat), chat["notices"]) == (["succeeded"], [])
    assert direct.browser("admin").get(f"/servers/{Server.objects.get(label='odd').pk}/").status_code == 200


NAMES = st.sampled_from(["type", "text", "resource", "uri", "blob", "data", "mimeType", "name", "content", "isError"])
LEAVES = st.sampled_from(
    [None, True, 7, math.nan, "", "text", "image", "resource_link", "text/csv", "QQ", "é\0", "//["]
)
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4))


@given(st.lists(st.dictionaries(NAMES, VALUES, max_size=5), max_size=2) | VALUES, VALUES)
def test_a_result_of_any_shape_is_an_answer(content, structured):
    outcome = results.read({"content": content, "structuredContent": structured}, Masker(["name"]), opens_files=False)
    assert (outcome.state, storable(outcome.result)) == ("succeeded", outcome.result)
