"""A server's answer as the agent gets it: the same blocks and structured content, after masking.

It is stored in MCP's own shape, except that a block with a file has the id of a `ResultFile` in place of its bytes.
"""

import base64
import json
import re
from typing import Any
from uuid import UUID

from chatapp.calls.models import ResultFile
from chatapp.lib.data import Data, as_object
from chatapp.servers.mcp.content import Part
from chatapp.servers.mcp.results import Answer

_MEDIA_TYPE = re.compile(r"[\w.+-]{1,20}/[\w.+-]{1,100}(; ?charset=[\w-]{1,20})?", re.ASCII)


def text_block(text: str) -> Data:
    return {"type": "text", "text": text}


def of_text(text: str) -> Data:
    return {"content": [text_block(text)]}


def to_store(answer: Answer, files: dict[int, str]) -> Data:
    blocks = []
    for given, part in answer.blocks:
        block = _block(as_object(given), part, files.get(id(part.file), ""))
        blocks.append(block | _annotations(as_object(given)))
    if answer.structured is None:
        return {"content": blocks}
    # Some clients read only the blocks.
    blocks = blocks or [text_block(json.dumps(answer.structured, ensure_ascii=False))]
    return {"content": blocks, "structuredContent": answer.structured}


def _block(given: Data, part: Part, file_id: str) -> Data:
    """Its words come from `part`. Of `given`, which is not masked, only the kind and the media type are used."""
    inner = as_object(given.get("resource")) or given
    claimed = inner.get("mimeType")
    typed = {"mimeType": claimed} if isinstance(claimed, str) and _MEDIA_TYPE.fullmatch(claimed) else {}
    if part.uri:
        described = {"description": part.text} if part.text else {}
        return {"type": "resource_link", "uri": part.uri, "name": part.name, **described, **typed}
    if not (file := part.file):
        return text_block(part.text)
    if given.get("type") in ("image", "audio"):
        return {"type": given["type"], "mimeType": file.media_type, **typed, "file": file_id}
    resource = {"uri": file.source or f"file:///{file.name}", "mimeType": file.media_type}
    if isinstance(inner.get("text"), str):
        return {"type": "resource", "resource": {**resource, **typed, "text": part.text}}
    # A masked document has become a text file, so its bytes say what it is now.
    return {"type": "resource", "resource": resource if file.is_text else resource | typed, "file": file_id}


def _annotations(given: Data) -> Data:
    stated, kept = as_object(given.get("annotations")), dict[str, Any]()
    if isinstance(audience := stated.get("audience"), list):
        kept["audience"] = [role for role in audience if role in ("user", "assistant")]
    if type(priority := stated.get("priority")) in (int, float) and 0 <= (priority or 0) <= 1:
        kept["priority"] = priority
    return {"annotations": kept} if kept else {}


def to_send(stored: Data) -> Data:
    return {**stored, "content": [_with_file(block) if "file" in block else block for block in stored["content"]]}


def _with_file(stored: Data) -> Data:
    block = {key: value for key, value in stored.items() if key != "file"}
    try:
        data = base64.b64encode(ResultFile.objects.get(pk=stored["file"] or UUID(int=0)).read()).decode()
    except (ResultFile.DoesNotExist, OSError):
        return text_block(f"[{block['type']} left out: Sayso could not keep the file]")
    if block["type"] == "resource":
        return {**block, "resource": {**block["resource"], "blob": data}}
    return {**block, "data": data}
