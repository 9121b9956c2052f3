"""A turn as a series of events. Each comes from comparing the database with what the client has been told."""

import asyncio
from collections.abc import AsyncGenerator
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django.db import InterfaceError, OperationalError

from chatapp import live
from chatapp.accounts.actions import bearer_of
from chatapp.api.schemas import CallOut, call_out, error_out
from chatapp.api.sse import KEEP_ALIVE_SECONDS
from chatapp.conversations.models import Call, Response, Turn
from chatapp.lib.threads import in_thread
from chatapp.live import topics

Event = tuple[str, dict[str, Any]]
TEXT_SECONDS = 0.25  # frames are HTML for pages, so text is read from its checkpoints


@dataclass
class Telling:
    """What one client knows of a turn."""

    turn_id: UUID
    secret: str = field(repr=False)
    may_write: bool = False
    is_over: bool = False
    _texts: dict[int, str] = field(default_factory=dict)
    _calls: dict[UUID, dict[str, Any]] = field(default_factory=dict)
    _status: dict[str, Any] = field(default_factory=dict)

    def news(self) -> list[Event]:
        """The token and the right to the turn are checked again each time."""
        if not (user := bearer_of(self.secret)):
            return self._refuse(401, "The token no longer works.")
        # The turn's state is read before its contents, so that the end never comes with half an answer.
        if not (turn := Turn.objects.visible_to(user).filter(pk=self.turn_id).first()):
            return self._refuse(404, "The conversation was deleted.")
        responses, calls = turn.kept_responses, list(turn.calls.all())
        # After Stop, the last text and the outcome of a call that was sent are still to come.
        is_streaming = any(each.state == Response.State.STREAMING for each in responses)
        self.may_write = is_streaming or turn.state == Turn.State.RUNNING
        self.is_over = not (turn.is_open or is_streaming or any(c.state == Call.State.RUNNING for c in calls))
        events = [*self._text_news({each.pk: each.text for each in responses if each.text}), *self._call_news(calls)]
        status = {"id": str(turn.pk), "state": turn.state, "error": error_out(turn), "notices": turn.notices}
        if self.is_over or status != self._status:
            events.append(("end" if self.is_over else "turn", status))
        self._status = status
        return events

    def _text_news(self, texts: dict[int, str]) -> list[Event]:
        events: list[Event] = []
        for pk in sorted(texts.keys() | self._texts.keys()):
            known, text = self._texts.get(pk), texts.get(pk, "")
            if known is None or not text.startswith(known):
                events.append(("message", {"id": pk, "text": text}))
            elif text != known:
                events.append(("text", {"id": pk, "text": text[len(known) :]}))
        self._texts = texts
        return events

    def _call_news(self, calls: list[Call]) -> list[Event]:
        known = self._calls
        self._calls = {call.pk: CallOut.model_validate(call_out(call)).model_dump() for call in calls}
        return [("call", call) for pk, call in self._calls.items() if call != known.get(pk)]

    def _refuse(self, status: int, detail: str) -> list[Event]:
        self.is_over = True
        return [("error", {"status": status, "detail": detail})]


async def follow(turn: Turn, secret: str) -> AsyncGenerator[list[Event], None]:
    """Yields often enough for keep-alives, if need be nothing. Changes do not queue up for a reader who is slow."""
    telling, stale = Telling(turn.pk, secret), asyncio.Event()

    def hear(event: live.Event) -> None:
        if event["kind"] in ("account", "missed", "shared") or event.get("turn") == str(turn.pk):
            stale.set()

    subscription = live.Subscription(hear)
    subscription.follow(
        {topics.EVERYONE, topics.user(turn.conversation.owner_id), topics.conversation(turn.conversation_id)}
    )
    try:
        while True:
            stale.clear()
            yield await in_thread(telling.news)
            if telling.is_over:
                return
            timer = asyncio.get_running_loop().call_later(
                TEXT_SECONDS if telling.may_write else KEEP_ALIVE_SECONDS, stale.set
            )
            await stale.wait()
            timer.cancel()
    except (OperationalError, InterfaceError):
        yield [("error", {"status": 503, "detail": "The database cannot be reached. Connect again."})]
    finally:
        subscription.close()
