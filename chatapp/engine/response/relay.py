"""Passing a response's text and steps on while it streams: to open pages in frames, and to the database in batches."""

import asyncio
import logging
import math
import time

from django.db import DatabaseError
from django.db.models import QuerySet

from chatapp import live
from chatapp.calls import states
from chatapp.chats import steps, turns
from chatapp.chats.models import Response
from chatapp.engine.response.generated_files import without_images
from chatapp.lib import locks, rows
from chatapp.lib.data import Data, as_object
from chatapp.lib.markdown.stream import Frame, MarkdownStream, block_name, draw
from chatapp.lib.prepared import Prepared
from chatapp.lib.scrub import MASK, SHORTEST, Scrubber
from chatapp.lib.threads import in_thread
from chatapp.live import topics

CHECKPOINT_SECONDS = 1.0
# A frame costs more than the tokens in it, so frames get longer as more answers stream: 0.1 seconds with 20 of them.
# They end on multiples of the shortest, so that one waking of the process serves several.
SHORTEST_FRAME, LONGEST_FRAME, SECONDS_PER_ROOT = 0.05, 0.3, 0.0225
FEW_STREAMS = 4  # These are read as they come, so that an answer does not end a frame late.
DELTA_SECONDS = 0.5
MOST_STEPS = 300  # any more show when the response is complete
_DELTAS = (
    "response.reasoning_summary_text.delta",
    "response.reasoning_text.delta",
    "response.code_interpreter_call_code.delta",
)

logger = logging.getLogger(__name__)
_unsaved: dict[int, "Relay"] = {}
_streaming: set["Relay"] = set()
_writers: set[asyncio.Task[None]] = set()


class Relay:
    def __init__(self, response: Response, number: int, scrubber: Scrubber) -> None:
        """`number` counts the responses of its turn that came before it."""
        self.response, self._number = response, number
        self._topic = topics.conversation(response.turn.conversation_id)
        self.scrubber = scrubber
        self._markdown = MarkdownStream()
        self._redrawing: asyncio.Task[None] | None = None
        self._timer: asyncio.Handle | None = None
        self._frame_ended = asyncio.Event()
        self._frame_ended.set()
        self._shown: list[str] = []
        self._pending = ""
        self._steps = 0
        self._told = 0
        self.length = 0
        self.is_stored = False  # Its response is, so no checkpoint need save its text.

    @property
    def text(self) -> str:
        return "".join(self._shown)

    def add(self, text: str) -> None:
        self._pending += text
        self.length += len(text)
        if not self._timer:
            self._timer = asyncio.get_running_loop().call_soon(self._next_frame)  # with whatever came in the same read

    async def rest(self) -> None:
        """Send what was added, and wait for the end of that frame. Reading meanwhile would show nobody anything."""
        if self._timer and self._frame_ended.is_set():
            self._next_frame()
        if len(_streaming) > FEW_STREAMS:
            await self._frame_ended.wait()

    def _next_frame(self) -> None:
        """Text that follows a pause is sent at once. What comes during the frame then waits for its end."""
        self._end_frame()
        if self._flush():
            loop = asyncio.get_running_loop()
            _streaming.add(self)
            seconds = min(max(SECONDS_PER_ROOT * math.sqrt(len(_streaming)), SHORTEST_FRAME), LONGEST_FRAME)
            self._timer = loop.call_at(
                round((loop.time() + seconds) / SHORTEST_FRAME) * SHORTEST_FRAME, self._next_frame
            )
            self._frame_ended.clear()

    def _end_frame(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = None
        self._frame_ended.set()

    def _flush(self) -> bool:
        """Send what was added, as one frame. False if there was nothing to send."""
        text, self._pending = self.scrubber.split(self._pending) if self._pending else ("", "")
        if text:
            self._show(text)
        return bool(text)

    def begin_block(self) -> int:
        """A step comes here, and later text goes below it. Returns the length of the text above."""
        self.end_text()
        self._steps += 1
        self._markdown = MarkdownStream()
        return len(self.text)

    def resend(self) -> None:
        self._send(self._markdown.whole())

    def tell_saved(self, text: str) -> None:
        """API event streams follow the text as it is saved, without reading it back."""
        event = {"kind": "text", "response": self.response.pk, "start": self._told, "text": text[self._told :]}
        live.send(topics.text(self.response.turn_id), event)
        self._told = len(text)

    def end_text(self) -> None:
        self._end_frame()
        _streaming.discard(self)
        self._flush()
        if self._pending:
            # It began like a secret, and nothing more will come to tell.
            self._show(self._pending if len(self._pending) < SHORTEST else MASK)
            self._pending = ""
        if self._redrawing:
            self._redrawing.cancel()
        self._redrawing = None

    def _show(self, text: str) -> None:
        self._shown.append(text)
        self._send(self._markdown.feed(text))
        if self._markdown.is_due and not self._redrawing:
            self._redrawing = asyncio.create_task(self._redraw())
        if not _unsaved:  # Otherwise a checkpoint is on its way already.
            writer = asyncio.create_task(checkpoint(after=CHECKPOINT_SECONDS))
            _writers.add(writer)
            writer.add_done_callback(_writers.discard)
        _unsaved[self.response.pk] = self

    async def _redraw(self) -> None:
        while self._markdown.is_due:
            self._send(self._markdown.take(await asyncio.to_thread(draw, self._markdown.open, self._markdown.budget)))
        self._redrawing = None

    def _send(self, frame: Frame) -> None:
        live.send(self._topic, frame.event(block_name(self.response.turn_id, self._number, self._steps)))


async def checkpoint(after: float = 0) -> None:
    """Save the text of all streams in one transaction."""
    await asyncio.sleep(after)
    relays = {pk: relay for pk, relay in _unsaved.items() if not relay.is_stored}
    texts = {pk: relay.text for pk, relay in relays.items()}
    _unsaved.clear()
    if not relays:
        return
    try:
        await in_thread(_save_texts, texts)
    except DatabaseError:
        logger.exception("Could not checkpoint %d streams", len(texts))
        return
    for pk, relay in relays.items():
        relay.tell_saved(texts[pk])


@locks.transaction()
def _save_texts(texts: dict[int, str]) -> None:
    # These are many people's, so it waits for none. Whoever holds a response's row is storing its text too.
    rows.update_each(Response, "text", {pk: texts[pk] for pk in _lock_streaming(list(texts))})


@Prepared
def _lock_streaming(pks: list[int]) -> QuerySet[Response, int]:
    streaming = Response.objects.filter(pk__in=pks, state=Response.State.STREAMING)
    return streaming.select_for_update(skip_locked=True, no_key=True).order_by().values_list("pk", flat=True)


class Progress:
    """The steps of one attempt. They reach pages through the database, beside the frames of text."""

    def __init__(self, relay: Relay) -> None:
        self._relay = relay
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
        text, _ = self._relay.scrubber.split(self._written)
        written = {"summary": [{"text": text}]} if self._open.get("type") == "reasoning" else {"code": text}
        self._show(index, self._open | written)

    def _show(self, index: str, item: Data) -> None:
        if not steps.step_of(item) or (index not in self._entries and len(self._entries) >= MOST_STEPS):
            return
        after = self._entries[index]["after"] if index in self._entries else self._relay.begin_block()
        light = {key: value for key, value in without_images(item).items() if key != "encrypted_content"}
        self._entries[index] = {"after": after, "item": self._relay.scrubber.data(light)}
        self._is_stale = True
        if not self._writer or self._writer.done():
            self._writer = asyncio.create_task(self._write())

    async def _write(self) -> None:
        while self._is_stale:
            self._is_stale = False
            try:
                await in_thread(_save_steps, self._relay.response, list(self._entries.values()), self._relay.text)
            except DatabaseError:
                logger.exception("response=%s could not save its progress", self._relay.response.pk)


@locks.transaction()
def _save_steps(response: Response, entries: list[Data], text: str) -> None:
    states.lock_run(response.turn_id)
    tools = sorted(steps.tools_in([entry["item"] for entry in entries]))
    streaming = Response.objects.filter(pk=response.pk, state=Response.State.STREAMING)
    if streaming.update(progress=entries, text=text, hosted_tools=tools):
        turns.announce(response.turn)
