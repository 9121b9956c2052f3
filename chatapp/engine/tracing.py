"""Keeping what each request was, what it used and where its time went. Its secrets and files are never stored."""

import re
from typing import Any
from urllib.parse import urlsplit

from django.db.models import QuerySet
from django.utils import timezone

from chatapp.calls.models import Call
from chatapp.chats.models import Response, Turn
from chatapp.chats.traces import requests
from chatapp.chats.traces.models import Exchange
from chatapp.engine.response import hosted
from chatapp.engine.toolset import Toolset
from chatapp.lib import rows
from chatapp.lib.data import Data
from chatapp.lib.prepared import Prepared
from chatapp.lib.scrub import MASK
from chatapp.providers import client
from chatapp.providers.reading import Reading
from chatapp.providers.sizes import tokens_in
from chatapp.servers.models import url_keys
from chatapp.usage import actions as usage

_FILE_FIELDS = {"input_image": "image_url", "input_file": "file_data", "image_generation_call": "result"}
# As `engine.request.inputs` quotes a text file. A trim may have cut off the closing tag.
_QUOTED_FILE = re.compile(r"(<(quoted-[0-9a-f]{12})>\n).*?(\n</\2>|\Z)", re.DOTALL)
_USUAL_PATH = re.compile(r"(/(api|mcp|sse|v\d))*/?")


def opened(exchange: Exchange, response: Response, toolset: Toolset, body: Data, sending: list[Call]) -> None:
    chat, model, scrubber = response.turn.conversation, toolset.model, toolset.scrubber
    own = {label for label, server in toolset.hosted.items() if chat.owner.is_admin or server.owner_id == chat.owner_id}
    exchange.response, exchange.model, exchange.approvals = response, str(model), len(sending)
    exchange.charge = usage.open_charge(response.pk, chat.owner, model, exchange.history_size + exchange.fixed_size)
    exchange.url = scrubber.text(_masked_url(f"{model.provider.url}/responses"))
    headers = client.stream_headers(model.provider).items()
    exchange.headers = [(name, f"Bearer {MASK}" if name == "Authorization" else value) for name, value in headers]
    masked = body | {"input": _without_files(body["input"])}
    if "tools" in body:
        masked["tools"] = [_masked_tool(tool, own) for tool in body["tools"]]
    exchange.body = requests.store(chat.pk, scrubber.data(masked))
    exchange.started_at = timezone.now()
    rows.insert(exchange)


@Prepared
def _unfinished(response_id: int) -> QuerySet[Exchange]:
    return Exchange.objects.filter(response=response_id, finished_at=None)


def closed(response_id: int, reading: Reading, streamed: str) -> usage.Spend | None:
    """Also for a response whose chat was deleted while it streamed: that was paid for all the same."""
    error = reading.error
    if exchange := _unfinished.first(response_id):
        began = exchange.started_at
        exchange.phases = [(kind, round((at - began).total_seconds(), 3)) for kind, at in reading.phases]
        exchange.finished_at, exchange.error = timezone.now(), error.cause if error else ""
        if error and not error.refused and exchange.turn.state == Turn.State.STOPPED:
            exchange.error = Exchange.STOPPED  # we hung up, so the provider is not to blame
        exchange.too_long = bool(error and error.too_long)
        if exchange.too_long and exchange.approvals and (results := list(filter(hosted.is_report, reading.items))):
            # The request may have fitted until these came. The next one carries them, and can shorten them.
            exchange.history_size, exchange.is_least = exchange.history_size + tokens_in(results), False
        rows.store(exchange, "phases", "finished_at", "error", "too_long", "history_size", "is_least")
    if reading.is_free:
        usage.drop_charge(response_id)
        return None
    return usage.close_charge(response_id, reading.usage, max(tokens_in(streamed), tokens_in(reading.items)))


def _masked_url(url: str) -> str:
    return url_keys.hide(url, {}).replace("•••", MASK)


def _masked_tool(tool: Data, own_labels: set[str]) -> Data:
    """By place as well as by value: the scrubber knows neither short secrets nor headers with harmless names.

    `own_labels` are the servers whose address the chat's owner can see elsewhere.
    """
    if tool["type"] != "mcp":
        return tool
    url = tool["server_url"]
    masked: Data = {"server_url": _masked_url(url) if tool["server_label"] in own_labels else _bare(url)}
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
        return _QUOTED_FILE.sub(rf"\1{requests.FILE}\3", value)
    if isinstance(value, list):
        return [_without_files(entry) for entry in value]
    if isinstance(value, dict):
        field = _FILE_FIELDS.get(str(value.get("type")))
        return {key: requests.FILE if key == field else _without_files(entry) for key, entry in value.items()}
    return value
