"""Mending a server's JSON-RPC messages. The SDK's parser gives up on a reply for one odd character or field."""

import json
import re
from collections.abc import AsyncIterator
from typing import Any

import httpx2
from mcp.types import REQUEST_TIMEOUT
from pydantic_core import from_json

from chatapp.lib.data import Data
from chatapp.lib.text import storable
from chatapp.servers.mcp.wire import LARGEST_REPLY

EVENTS = "text/event-stream"
DEEPEST = 150  # Pydantic reads 200 levels.
LONGEST_DEEP_REPLY = 1_000_000  # Cutting levels off is slow, so a longer reply is left as it is.
LONGEST_INTEGER = 4_000  # Python reads 4,300 digits.
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)


def mend(raw: bytes) -> bytes:
    """What cannot be mended comes back as it was, for the SDK to report."""
    try:
        message = _mend_envelope(_parse(raw))
        return json.dumps(message, ensure_ascii=False, separators=(",", ":")).encode()
    except (ValueError, RecursionError):
        return raw


async def mend_body(chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """For a body that is one message."""
    yield mend(b"".join([chunk async for chunk in chunks]))


async def mend_events(chunks: AsyncIterator[bytes], request: httpx2.Request) -> AsyncIterator[bytes]:
    """Each event is passed on as soon as it is whole."""
    source = httpx2.Response(200, headers={"content-type": EVENTS}, content=chunks, request=request)
    async for event in httpx2.EventSource(source, max_event_size=LARGEST_REPLY):
        data = event.data.encode()
        if event.event == "message":
            data = mend(data)
        fields = f"event: {event.event}\nid: {event.id}\n"
        if event.retry is not None:
            fields += f"retry: {event.retry}\n"
        yield b"%bdata: %b\n\n" % (fields.encode(), data.replace(b"\n", b"\ndata: "))


def _parse(raw: bytes) -> Any:
    try:
        return from_json(raw)
    except ValueError:
        text = raw.decode("utf-8-sig", errors="replace")
    if len(text) <= LONGEST_DEEP_REPLY:
        text = _cut_deep_levels(text)
    # JavaScript leaves half of a pair where it cuts text in the middle of an emoji. That becomes U+FFFD.
    value = json.loads(text, strict=False, parse_int=_read_integer)
    return from_json(storable(json.dumps(value, ensure_ascii=False)))


def _read_integer(digits: str) -> int | str:
    if len(digits) > LONGEST_INTEGER:
        return digits
    return int(digits)


def _cut_deep_levels(text: str) -> str:
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(text):
        if token[0] in ("[", "{"):
            depth += 1
            if depth == DEEPEST:
                kept += [text[start : token.start()], '"[left out: it is nested too deeply]"']
        elif token[0] in ("]", "}"):
            if depth == DEEPEST:
                start = token.end()
            depth -= 1
    return "".join([*kept, text[start:]])


def _mend_envelope(message: Any) -> Any:
    if not isinstance(message, dict) or "id" not in message or message.get("method"):
        return message
    envelope, error = {"jsonrpc": "2.0", "id": message["id"]}, message.get("error")
    # Go writes an error that was never set with a code of 0 and an empty message.
    if error and (not isinstance(error, dict) or any(error.values())):
        return envelope | {"error": _mend_error(error)}
    if "result" not in message:
        return message
    if isinstance(message["result"], dict):
        return envelope | {"result": message["result"]}
    return envelope | {"result": {"content": message["result"]}}


def _mend_error(error: Any) -> Data:
    if not isinstance(error, dict):
        error = {"message": error}
    mended = dict(error)
    if not re.fullmatch(r"-?[0-9]{1,18}(\.0)?", str(error.get("code"))):
        # It may be a bridge's, such as ETIMEDOUT, so it gets a code that leaves open whether the call ran.
        mended["code"] = REQUEST_TIMEOUT
    if not isinstance(error.get("message"), str):
        mended["message"] = json.dumps(error, ensure_ascii=False)
    return mended
