"""Reading a server's JSON-RPC messages. The SDK's parser gives up on a reply for one odd character or field.

Reach it through `sdk`, since it loads the SDK's types.
"""

import json
import re
from typing import Any

from mcp.types import INTERNAL_ERROR, jsonrpc_message_adapter
from pydantic import TypeAdapter
from pydantic_core import from_json

from chatapp.lib.data import Data
from chatapp.lib.text import storable

DEEPEST = 150  # Pydantic reads 200 levels.
LONGEST_DEEP_REPLY = 1_000_000  # Cutting levels off is slow, so a longer reply is left as it is.
LONGEST_INTEGER = 4_000  # Python reads 4,300 digits.
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"?|[\[\]{}]', re.DOTALL)


def install() -> None:
    """All of the SDK's transports parse with this one object, and none has a setting for another parser."""
    jsonrpc_message_adapter.validate_json = _read  # type: ignore[method-assign,assignment]


def _read(raw: str | bytes, **options: Any) -> Any:
    try:
        return jsonrpc_message_adapter.validate_python(_mend_envelope(_parse(raw)), **options)
    except (ValueError, RecursionError):
        pass
    # This raises the kind of error that the SDK expects.
    return TypeAdapter.validate_json(jsonrpc_message_adapter, raw, **options)


def _parse(raw: str | bytes) -> Any:
    try:
        return from_json(raw)
    except ValueError:
        text = raw if isinstance(raw, str) else raw.decode("utf-8-sig", errors="replace")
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
        mended["code"] = INTERNAL_ERROR
    if not isinstance(error.get("message"), str):
        mended["message"] = json.dumps(error, ensure_ascii=False)
    return mended
