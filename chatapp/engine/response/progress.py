"""Showing a response's steps while it streams. They reach pages through the database, beside the frames of text."""

import asyncio
import logging
import time

from django.db import DatabaseError

from chatapp.calls import states
from chatapp.chats import steps, turns
from chatapp.chats.models import Response
from chatapp.engine.response.generated_files import without_images
from chatapp.engine.response.relay import Relay
from chatapp.lib import locks
from chatapp.lib.data import Data, as_object
from chatapp.lib.scrub import Scrubber
from chatapp.lib.threads import in_thread

DELTA_SECONDS = 0.5
MOST_STEPS = 300  # any more show when the response is complete
_DELTAS = (
    "response.reasoning_summary_text.delta",
    "response.reasoning_text.delta",
    "response.code_interpreter_call_code.delta",
)

logger = logging.getLogger(__name__)


class Progress:
    def __init__(self, response: Response, relay: Relay, scrubber: Scrubber) -> None:
        self._response, self._relay, self._scrubber = response, relay, scrubber
        self._entries: dict[str, Data] = {}  # by output index: the item so far, and how much text came before it
        self._open: Data = {}  # the item that deltas add to
        self._written = ""
        self._next_delta = 0.0
        self._is_stale = False
        self._writer: asyncio.Task[None] | None = None

    def take(self, event: Data) -> None:
        kind, index, item = event.get("type"), str(event.get("output_index")), as_object(event.get("item"))
        if kind == "response.output_item.added":
            self._open, self._written, self._next_delta = {**item, "status": "in_progress"}, "", 0
            self._show(index, self._open)
        elif kind == "response.output_item.done":
            self._show(index, item)
        elif kind == "response.reasoning_summary_part.added" and self._written:
            self._written += "\n\n"
        elif kind in _DELTAS and len(self._written) < steps.LONGEST_TEXT:
            self._written += str(event.get("delta") or "")
            if time.monotonic() >= self._next_delta:
                self._show_written(index)
        elif f"{str(kind).removesuffix('.done')}.delta" in _DELTAS:
            self._show_written(index)

    async def close(self) -> None:
        if self._writer:
            await self._writer

    def _show_written(self, index: str) -> None:
        self._next_delta = time.monotonic() + DELTA_SECONDS
        text, _ = self._scrubber.split(self._written)
        written = {"summary": [{"text": text}]} if self._open.get("type") == "reasoning" else {"code": text}
        self._show(index, self._open | written)

    def _show(self, index: str, item: Data) -> None:
        if not steps.step_of(item) or (index not in self._entries and len(self._entries) >= MOST_STEPS):
            return
        after = self._entries[index]["after"] if index in self._entries else self._relay.begin_block()
        light = {key: value for key, value in without_images(item).items() if key != "encrypted_content"}
        self._entries[index] = {"after": after, "item": self._scrubber.data(light)}
        self._is_stale = True
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._write())

    async def _write(self) -> None:
        while self._is_stale:
            self._is_stale = False
            try:
                await in_thread(_save, self._response, list(self._entries.values()), self._relay.text)
            except DatabaseError:
                logger.exception("response=%s could not save its progress", self._response.pk)


@locks.transaction()
def _save(response: Response, entries: list[Data], text: str) -> None:
    states.lock_run(response.turn_id)
    tools = sorted(steps.tools_in([entry["item"] for entry in entries]))
    streaming = Response.objects.filter(pk=response.pk, state=Response.State.STREAMING)
    if streaming.update(progress=entries, text=text, hosted_tools=tools):
        turns.announce(response.turn)
