"""A provider's events and a server's replies read the same however they are cut, and break nothing of ours."""

import asyncio
import json
from contextlib import contextmanager
from unittest.mock import patch

import httpx2
from django.test import override_settings
from mcp.types import jsonrpc_message_adapter

from chatapp.chats import steps
from chatapp.lib.masking import Masker
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider
from chatapp.providers.reading import Reading, text_of
from chatapp.servers.mcp import messages, results
from tests.fakes.provider import Raw
from tests.fuzz.inputs import Choices, as_bytes, cut, noise
from tests.fuzz.running import raising_what_is_logged, running_team
from tests.people import REFUND
from tests.servers.test_odd_replies import REPLIES

EVENTS, TURN, REPLY, RESULT = b"\1", b"\2", b"\3", b"\4"  # An input that begins with none of these is a stream.
CITATION = {"type": "url_citation", "url": "https://a.example", "title": "A", "start_index": 0, "end_index": 2}
TEXT = {"type": "output_text", "text": "Looking.", "annotations": [CITATION]}
CALL = {"id": "fc_1", "name": "refund_order", "server_label": "store", "arguments": json.dumps(REFUND)}
ITEMS = [
    {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [TEXT]},
    {"type": "function_call", "call_id": "call_1", **CALL, "name": "store__refund_order"},
    {"type": "mcp_approval_request", **CALL},
    {"type": "mcp_list_tools", "id": "ls_1", "server_label": "store", "tools": [{"name": "a"}], "error": None},
    {"type": "mcp_call", **CALL, "approval_request_id": None, "output": "Done", "error": {"type": "a", "message": "b"}},
    {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "So"}], "encrypted_content": "a"},
    {"type": "web_search_call", "id": "ws_1", "action": {"type": "search", "query": "a", "sources": [CITATION]}},
    {"type": "code_interpreter_call", "id": "ci_1", "code": "1", "container_id": "c", "outputs": [{"type": "logs"}]},
    {"type": "image_generation_call", "id": "ig_1", "result": "AAAA", "output_format": "png", "status": "completed"},
]
USAGE = {"input_tokens": 9, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 1}}
ERROR = {"code": "server_error", "message": "Try again in 1s", "param": "tools", "metadata": {"raw": "{}"}}
BLOCKS = [
    {"type": "text", "text": '{"card": 4111}'},
    {"type": "image", "data": "AAAA", "mimeType": "image/png"},
    {"type": "resource", "resource": {"uri": "file:///a.txt", "mimeType": "text/plain", "blob": "AAAA"}},
    {"type": "resource_link", "uri": "https://a.example", "name": "a", "size": 1},
]
NAMES = """type id item delta arguments output error status content text url name code message result function_call
    response.completed response.failed response.incomplete response.output_text.delta error incomplete failed
    container_file_citation file_id filename refusal isError structuredContent data blob uri mimeType method"""
WORDS = [
    *NAMES.split(),
    *["\n\n", "\r", "\r\n", "data: ", "event: ", "id: ", "retry: ", "[DONE]", "\ufeff", "\u2028", "\\ud83d", "\\u0000"],
    *["null", "NaN", "1e999", "[]", "{}", "[", '{"a":', '"', "1", "é", ",", "http://[", "data: {}\n\n"],
]


def events_of(items, ending="completed"):
    events = [{"type": "response.created", "response": {"id": "resp_1", "previous_response_id": None}}]
    for index, item in enumerate(items):
        kind = {"message": "output_text", "reasoning": "reasoning_summary_text"}.get(item["type"])
        delta = {"type": f"response.{kind or 'function_call_arguments'}.delta", "item_id": item["id"], "delta": "{"}
        added, done = ({"type": f"response.output_item.{stage}", "item": item} for stage in ("added", "done"))
        events += [{**event, "output_index": index} for event in (added, delta, done)]
    response = {"id": "resp_1", "output": items, "usage": USAGE, "error": ERROR, "incomplete_details": {"reason": "a"}}
    if ending == "error":
        return [*events[:-1], {"type": "error", "error": ERROR}]
    return [*events, {"type": f"response.{ending}", "response": response}]


def as_stream(events):
    return "".join(f"data: {json.dumps(event)}\n\n" for event in events)


SEEDS = [
    *(as_stream(events_of([item])) for item in ITEMS[:3]),
    as_stream(events_of([], "error")) + "data: [DONE]\n\n",
    *(f'\3{{"id": 1, {rest.decode(errors="ignore")}}}' for rest, *_ in REPLIES.values() if len(rest) < 500),
    *noise(20, 30, EVENTS),
    *noise(20, 30, RESULT),
    *noise(3, 30, TURN),
]


@contextmanager
def prepared():
    global team, runner
    with running_team(store=False) as team, asyncio.Runner() as runner, override_settings(MESSAGES_PER_MINUTE=10**6):
        yield


def check(data):
    kind, choices = data[:1], Choices(data[1:])
    if kind == EVENTS:
        check_stream(as_stream(damaged_events(choices)).encode())
    elif kind == TURN:
        check_turn(damaged_events(choices))
    elif kind == REPLY:
        check_reply(data[1:])
    elif kind == RESULT:
        result = {"content": choices.some(lambda: choices.one_of(BLOCKS), 2), "structuredContent": {"a": 1}}
        check_reply(json.dumps({"id": 1, "result": choices.damaged(choices.damaged(result, WORDS), WORDS)}).encode())
    else:
        check_stream(data)


def read(text):
    if as_bytes(text).startswith(REPLY):
        messages.mend(as_bytes(text[1:]))
    else:
        runner.run(read_stream([as_bytes(text)]))


def damaged_events(choices):
    items = [choices.one_of(ITEMS), *choices.some(lambda: choices.one_of(ITEMS), 2)]
    # An item is in several events, and a provider would have it wrong in each.
    damaged = choices.damaged(choices.damaged(items[0], WORDS), WORDS)
    events = events_of(items, choices.one_of(["completed", "completed", "incomplete", "failed", "error"]))
    if choices.below(4):
        events = json.loads(json.dumps(events).replace(json.dumps(items[0]), json.dumps(damaged)))
    for _ in range(choices.below(3)):
        events = choices.damaged(events, WORDS)
    return events if isinstance(events, list) else [events]


async def arriving(chunks):
    for chunk in chunks:
        yield chunk


async def read_stream(chunks):
    reply = httpx2.Response(200, headers={"content-type": messages.EVENTS}, content=arriving(chunks))
    reading, text = Reading(), ""
    async with httpx2.AsyncClient(transport=httpx2.MockTransport(lambda _: reply), trust_env=False) as http:
        with patch.object(client, "_client", lambda: http):
            try:
                async for event in client.stream(Provider(name="main", base_url=team.provider.base_url), {}):
                    text += reading.take(event)
            except ModelError as error:
                reading.error = error
    reading.end()
    reading.check_length(100, 1000)
    return reading, text


def check_stream(stream):
    (one, text), (other, other_text) = (runner.run(read_stream(chunks)) for chunks in ([stream], cut(stream)))
    assert one.finished or one.error, "a stream ends with no outcome"
    for field in ("id", "items", "usage", "error", "cut_short", "finished"):
        assert getattr(one, field) == getattr(other, field), f"the cutting changes the reading: {field}"
    assert text == other_text, "the cutting changes the text"
    assert not (one.error and one.error.refused and one.calls_begun), "a request that ran a call counts as refused"
    for item in one.items:
        text_of(item)
        steps.step_of(item)


def check_turn(events):
    """What is stored of a stream must also show, and go back to the model with the next message."""
    team.provider.steps.clear()
    team.provider.script(Raw(as_stream(events).encode()))
    with raising_what_is_logged():
        chat = team.support.ask()
        assert chat["state"] != "running", "a turn is stuck"
        assert team.browser("support").get(f"/chats/{chat['id']}/", follow=True).status_code == 200, (
            "the chat has no page"
        )
        if chat["state"] == "waiting":
            team.support.post(f"conversations/{chat['id']}/stop")
            team.settle()
        team.support.say(chat, "Go on")
    assert not [call for call in team.ledger.calls if "refund" in str(call)], "a refund ran unasked"


async def read_events(chunks):
    request = httpx2.Request("POST", team.ledger.url)
    return b"".join([piece async for piece in messages.mend_events(arriving(chunks), request)])


def check_reply(raw):
    mended = messages.mend(raw)
    assert messages.mend(mended) == mended, "a mended reply is changed again"
    stream = b"data: " + raw + b"\n\n"
    assert runner.run(read_events([stream])) == runner.run(read_events(cut(stream))), "the cutting changes a reply"
    try:
        message = jsonrpc_message_adapter.validate_json(mended)
    except ValueError:
        with_id = raw.startswith(b'{"id": 1, "result": ') and raw.count(b'"id"') == 1 and b"method" not in raw
        assert not (with_id and is_json(raw)), "a result is lost"
        return
    for masks in ([], ["card*"]) if hasattr(message, "result") else ():
        outcome = results.read(message.result, Masker(masks), opens_files=False)
        assert outcome.state in ("succeeded", "failed", "unknown")
        outcome.result.encode()


def is_json(raw):
    try:
        json.loads(raw)
    except (ValueError, RecursionError):
        return False
    return True
