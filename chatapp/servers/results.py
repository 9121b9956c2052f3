"""Reading what servers say, as leniently as real servers need."""

import json
import math
from dataclasses import dataclass
from typing import Any

from chatapp.lib.data import as_object, as_objects
from chatapp.lib.masking import Masker
from chatapp.lib.text import clip

LONGEST_RESULT = 100_000
LONGEST_DEFINITION = 100_000
TOOL_ERROR = "The tool reported an error."

# Connection closed, timeout, parse error and invalid request: SDKs and bridges make these up when no answer came.
_STAND_IN_CODES = {32000, 32001, 32700, 32600}


@dataclass(frozen=True)
class Outcome:
    state: str  # succeeded, failed or unknown
    note: str = ""  # our words
    result: str = ""  # the server's words
    may_pass: bool = False  # the trouble may be over in a moment


def status_is_final(status: object) -> bool:
    """Whether an HTTP status shows that the call was turned away. A 5xx can come from a proxy after it ran."""
    return isinstance(status, int) and 300 <= status < 500 and status not in (408, 424, 499)


def error_code_is_final(code: object) -> bool:
    return isinstance(code, int) and abs(code) not in _STAND_IN_CODES


def usable_tools(tools: Any) -> list[dict[str, Any]]:
    """Mend what can be mended and drop the rest, so that one bad tool does not take the others with it."""
    usable = []
    for tool in tools if isinstance(tools, list) else []:
        name = tool.get("name") if isinstance(tool, dict) else None
        if not isinstance(name, str) or not 0 < len(name) <= 128 or len(json.dumps(tool)) > LONGEST_DEFINITION:
            continue
        hints = as_object(tool.get("annotations"))
        usable.append(
            {
                "name": name,
                "description": str(tool.get("description") or ""),
                "inputSchema": _mended(_finite(as_object(tool.get("inputSchema")))),
                "annotations": {
                    key: hint
                    for key, hint in hints.items()
                    if (key.endswith("Hint") and type(hint) is bool) or (key == "title" and type(hint) is str)
                },
            }
        )
    return usable


def _mended(schema: dict[str, Any]) -> dict[str, Any]:
    """The SDK and providers refuse a whole list for one schema whose top level has the wrong shape."""
    properties = {name: as_object(entry) for name, entry in as_object(schema.get("properties")).items()}
    mended = {**schema, "type": "object", "properties": properties}
    if not isinstance(schema.get("$schema"), str):
        mended.pop("$schema", None)
    if isinstance(required := mended.pop("required", None), list):
        mended["required"] = [name for name in required if isinstance(name, str)]
    return mended


def _finite(value: Any) -> Any:
    """Python servers write an open bound as Infinity, which is not JSON."""
    if isinstance(value, dict):
        return {key: _finite(entry) for key, entry in value.items() if entry not in (math.inf, -math.inf)}
    return [_finite(entry) for entry in value] if isinstance(value, list) else value


def read(answer: dict[str, Any], masker: Masker) -> Outcome:
    if answer.get("resultType") == "input_required":
        return Outcome("failed", "The server asked a follow-up question, which Sayso cannot answer.")
    blocks, structured = masker.data([_blocks(answer.get("content")), answer.get("structuredContent")])
    text = "\n".join(blocks)
    if structured is not None and not _repeats(structured, text):
        text = "\n".join(filter(None, [text, _without_binary(structured, answer.get("content"))]))
    text = clip(text, LONGEST_RESULT)
    return Outcome("failed", TOOL_ERROR, text) if answer.get("isError") else Outcome("succeeded", "", text)


def content_text(content: Any) -> str:
    return "\n".join(_blocks(content))


def _blocks(content: Any) -> list[str]:
    if not isinstance(content, list):
        return [] if content is None else [content if isinstance(content, str) else json.dumps(content)]
    return [_block_text(block) if isinstance(block, dict) else str(block) for block in content]


def _block_text(block: dict[str, Any]) -> str:
    inner = as_object(block.get("resource")) or block
    if isinstance(inner.get("text"), str):
        return str(inner["text"])
    # Base64 would flood the model's context, so binary content is only named.
    return f"[{' '.join(str(part) for part in (block.get('type'), inner.get('mimeType'), inner.get('uri')) if part)}]"


def _without_binary(structured: Any, content: Any) -> str:
    """As JSON. Some servers copy an image into their structured content as well."""
    text = json.dumps(structured, ensure_ascii=False)
    for block in as_objects(content):
        encoded = block.get("data") or as_object(block.get("resource")).get("blob")
        if isinstance(encoded, str) and len(encoded) > 100:
            text = text.replace(encoded, "[binary]")
    return text


def _repeats(structured: Any, text: str) -> bool:
    """Servers usually send one value twice: as text, and as structured content, perhaps wrapped in one key."""
    copies = [structured, *(structured.values() if isinstance(structured, dict) and len(structured) == 1 else [])]
    try:
        return text in copies or json.loads(text) in copies
    except (ValueError, RecursionError):
        return False
