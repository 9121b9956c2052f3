"""A server's answer as the agent gets it: the same blocks and structured content, after masking.

It is stored in MCP's own shape, except that a block with a file has the id of a `ResultFile`, and not its bytes.
"""

import base64
import json
from uuid import UUID

from mcp_types.methods import validate_server_result
from mcp_types.version import LATEST_HANDSHAKE_VERSION, MODERN_PROTOCOL_VERSIONS
from pydantic import ValidationError

from chatapp.calls.models import ResultFile
from chatapp.lib.data import Data, as_object
from chatapp.lib.files import AUDIO, IMAGES, UNKNOWN, File
from chatapp.servers.mcp.content import Part
from chatapp.servers.mcp.results import Answer


def text_block(text: str) -> Data:
    return {"type": "text", "text": text}


def of_text(text: str) -> Data:
    return {"content": [text_block(text)]}


def to_store(answer: Answer, files: dict[int, str]) -> Data:
    blocks = [_stored(as_object(given), part, files.get(id(part.file), "")) for given, part in answer.blocks]
    if answer.structured is None:
        return {"content": blocks}
    # Some clients read only the blocks.
    blocks = blocks or [text_block(json.dumps(answer.structured, ensure_ascii=False))]
    return {"content": blocks, "structuredContent": answer.structured}


def _stored(given: Data, part: Part, file_id: str) -> Data:
    """A block that a strict client would refuse, and the whole result with it, is mended or else described."""
    if given.get("type") == "text" and not part.labels:
        return text_block(part.text)
    essential: Data = {name: part.labels[name] for name in ("uri", "name") if name in part.labels}
    for labels in (part.labels, essential):
        block = _block(given, part, labels)
        if block and _is_valid(block):
            has_bytes = part.file and "text" not in block.get("resource", block)
            return {**block, "file": file_id} if has_bytes else block
    return text_block(part.said)


def _block(given: Data, part: Part, labels: Data) -> Data | None:
    """Without its bytes. `given` is not masked, so only its kind and shape are used."""
    kind, resource = given.get("type"), as_object(given.get("resource"))
    if part.is_altered and not part.file:
        return None
    if kind == "text":
        return {**labels, "type": kind, "text": part.text}
    if kind == "resource_link":
        return {"name": part.name, **labels, "type": kind}
    if part.file and part.is_altered and part.file.name.endswith(".txt"):  # A masked document has become text.
        labels = {**labels, "mimeType": "text/plain"}
    if kind in ("image", "audio") and part.file:
        return {"mimeType": _sniffed(part.file), **labels, "type": kind, "data": ""}
    if kind != "resource" or not (part.file or resource.get("blob") == ""):
        return None
    inner: Data = {name: labels[name] for name in ("uri", "mimeType", "_meta") if name in labels}
    inner |= {"text": part.text} if isinstance(resource.get("text"), str) else {"blob": ""}
    block = {"type": kind, "resource": inner}
    if "annotations" in labels:
        block["annotations"] = labels["annotations"]
    return block


def _sniffed(file: File) -> str:
    """Any other type is the server's claim, which is not masked."""
    return file.media_type if file.media_type in IMAGES | AUDIO else UNKNOWN


def _is_valid(block: Data) -> bool:
    try:
        for revision in (LATEST_HANDSHAKE_VERSION, *MODERN_PROTOCOL_VERSIONS):
            validate_server_result("tools/call", revision, {"resultType": "complete", "content": [block]})
    except ValidationError:
        return False
    return True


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
