"""A request without its secrets and without the contents of its files. Only this form is ever stored."""

import re
from collections.abc import Container
from typing import Any
from urllib.parse import urlsplit

from chatapp.lib.scrub import MASK, Scrubber
from chatapp.servers.address_warnings import without_secrets

FILE = "[file contents]"
_FILE_FIELDS = {"input_image": "image_url", "input_file": "file_data", "image_generation_call": "result"}
# As `engine.request.inputs` quotes a text file. A trim may have cut off the closing tag.
_QUOTED_FILE = re.compile(r"(<(quoted-[0-9a-f]{12})>\n).*?(\n</\2>|\Z)", re.DOTALL)
_USUAL_PATH = re.compile(r"(/(api|mcp|sse|v\d))*/?")


def masked_body(body: dict[str, Any], scrubber: Scrubber, own_labels: Container[str]) -> dict[str, Any]:
    """`own_labels` are the servers whose address the chat's owner can see elsewhere."""
    tools = {"tools": [_tool(tool, own_labels) for tool in body["tools"]]} if "tools" in body else {}
    return dict(scrubber.data({**body, "input": _without_files(body["input"]), **tools}))


def masked_url(url: str) -> str:
    return without_secrets(url).replace("•••", MASK)


def _tool(tool: dict[str, Any], own_labels: Container[str]) -> dict[str, Any]:
    """By place as well as by value: the scrubber knows neither short secrets nor headers with harmless names."""
    if tool["type"] != "mcp":
        return tool
    url = tool["server_url"]
    masked: dict[str, Any] = {"server_url": masked_url(url) if tool["server_label"] in own_labels else _bare(url)}
    if "authorization" in tool:
        masked["authorization"] = MASK
    if "headers" in tool:
        masked["headers"] = dict.fromkeys(tool["headers"], MASK)
    return tool | masked


def _bare(url: str) -> str:
    """Someone else's address, in which a key need not look like one."""
    parts = urlsplit(url)
    path = parts.path if _USUAL_PATH.fullmatch(parts.path) else f"/{MASK}"
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}{parts.query and f'?{MASK}'}"


def _without_files(value: Any) -> Any:
    if isinstance(value, str):
        return _QUOTED_FILE.sub(rf"\1{FILE}\3", value)
    if isinstance(value, list):
        return [_without_files(entry) for entry in value]
    if isinstance(value, dict):
        field = _FILE_FIELDS.get(str(value.get("type")))
        return {key: FILE if key == field else _without_files(entry) for key, entry in value.items()}
    return value
