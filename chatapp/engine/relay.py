"""Passing streamed text on: to open pages in frames, and to the database in batches."""

import asyncio
import logging

from django.db import DatabaseError, transaction

from chatapp import live
from chatapp.conversations.models import Response
from chatapp.lib.markdown_stream import Frame, MarkdownStream
from chatapp.lib.scrub import MASK, SHORTEST, Scrubber
from chatapp.lib.threads import in_thread
from chatapp.live import topics

FRAME_SECONDS = 0.05
CHECKPOINT_SECONDS = 1.0

logger = logging.getLogger(__name__)
_unsaved: dict[int, "Relay"] = {}
_writers: set[asyncio.Task[None]] = set()


class Relay:
    def __init__(self, response: Response, scrubber: Scrubber) -> None:
        self._response_id = response.pk
        self._topic = topics.conversation(response.turn.conversation_id)
        self._scrubber = scrubber
        self._markdown = MarkdownStream()
        self._shown: list[str] = []
        self._pending = ""
        self._window: asyncio.TimerHandle | None = None
        self._steps = 0
        self.length = 0

    @property
    def text(self) -> str:
        return "".join(self._shown)

    def add(self, text: str) -> None:
        """The first text goes out at once. What follows within a frame's time goes out together."""
        self._pending += text
        self.length += len(text)
        if not self._window:
            self._flush()

    def begin_block(self) -> int:
        """A step comes here, and later text goes below it. Returns the length of the text above."""
        self._end_text()
        self._steps += 1
        self._markdown = MarkdownStream()
        return len(self.text)

    def resend(self) -> None:
        self._send(self._markdown.whole())

    def close(self) -> None:
        self._end_text()
        if self._window:
            self._window.cancel()

    def _end_text(self) -> None:
        self._flush()
        if self._pending:
            # It began like a secret, and nothing more will come to tell.
            self._show(self._pending if len(self._pending) < SHORTEST else MASK)
            self._pending = ""

    def _flush(self) -> None:
        if self._window:
            self._window.cancel()
        self._window = None
        text, self._pending = self._scrubber.split(self._pending)
        if text:
            self._show(text)
            self._window = asyncio.get_running_loop().call_later(FRAME_SECONDS, self._flush)

    def _show(self, text: str) -> None:
        self._shown.append(text)
        self._send(self._markdown.feed(text))
        _checkpoint_soon(self._response_id, self)

    def _send(self, frame: Frame) -> None:
        block = Response.block(self._response_id, self._steps)
        live.send(self._topic, {"kind": "frame", "response": block, **vars(frame)})


def _checkpoint_soon(response_id: int, relay: Relay) -> None:
    if not _unsaved:
        writer = asyncio.create_task(checkpoint(after=CHECKPOINT_SECONDS))
        _writers.add(writer)
        writer.add_done_callback(_writers.discard)
    _unsaved[response_id] = relay


async def checkpoint(after: float = 0) -> None:
    """Save the text of all streams in one transaction."""
    await asyncio.sleep(after)
    texts = {pk: relay.text for pk, relay in _unsaved.items()}
    _unsaved.clear()
    try:
        await in_thread(_save, texts)
    except DatabaseError:
        logger.exception("Could not checkpoint %d streams", len(texts))


@transaction.atomic
def _save(texts: dict[int, str]) -> None:
    for pk, text in texts.items():
        Response.objects.filter(pk=pk, state=Response.State.STREAMING).update(text=text)
