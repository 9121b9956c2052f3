"""Looking after a direct call while it runs: its progress, its server's questions, and Cancel."""

import asyncio
import math
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from django.utils import timezone

from chatapp import live
from chatapp.calls import states
from chatapp.calls.models import Call, Question
from chatapp.calls.sending import questions
from chatapp.lib.data import Data
from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.servers.mcp import elicitation
from chatapp.servers.mcp.elicitation import Inquiry
from chatapp.servers.mcp.errors import ServerError
from chatapp.servers.mcp.results import Outcome
from chatapp.servers.mcp.sessions import Session

PROGRESS_SECONDS = 0.5
MOST_PASSED_ON = 10  # reports that go to an agent in that time


class CallMonitor(live.Subscription):
    """It listens from before the call is claimed, so that no Cancel is missed."""

    def __init__(self, call: Call) -> None:
        super().__init__(self._hear)
        self._call = call
        self._answered, self._one_at_a_time = asyncio.Event(), asyncio.Lock()
        self._sending: asyncio.Task[Outcome | Inquiry] | None = None
        self._progress: tuple[float, float | None, str] | None = None
        self._reporter: asyncio.Task[None] | None = None
        self._passed_on = 0
        self._question: Question | None = None
        self.is_cancelled = False
        self.follow({topics.call(call.pk)})

    async def attend(
        self, session: Session, sending: Coroutine[Any, Any, Outcome | Inquiry], secrets: list[str], masks: list[str]
    ) -> Outcome | Inquiry:
        self._session, self._secrets, self._masker = session, secrets, Masker(masks)
        session.ask, session.sent = self._ask, False
        self._sending = asyncio.create_task(sending)
        if self.is_cancelled:
            self._sending.cancel()
        try:
            return await self._sending
        except asyncio.CancelledError:
            if not self.is_cancelled or ((task := asyncio.current_task()) and task.cancelling()):
                raise
            if session.sent:
                return Outcome("unknown", "It was cancelled while it ran, and the server may have finished it anyway.")
            return Outcome("failed", "It was cancelled. Nothing was sent.")
        finally:
            session.ask = None
            if self._reporter:
                self._reporter.cancel()

    async def note_progress(self, progress: float, total: float | None, message: str | None) -> None:
        self._progress = (progress, total, message or "")
        if not self._reporter or self._reporter.done():
            self._reporter = asyncio.create_task(self._report())
        if self._call.agent_id and self._passed_on < MOST_PASSED_ON:
            self._passed_on += 1
            report = {"call": str(self._call.pk), "done": progress, "total": total, "words": self._clean(message or "")}
            live.send(topics.agent(self._call.agent_id), {"kind": "progress", **report})

    async def _report(self) -> None:
        """However often the server reports, the latest is stored a few times a second."""
        while self._progress:
            (done, total, message), self._progress = self._progress, None
            share = done / total if total else math.nan
            percent = round(100 * min(max(share, 0), 1)) if math.isfinite(share) else None
            await in_thread(states.show_progress, self._call, {"percent": percent, "message": self._clean(message)})
            await asyncio.sleep(PROGRESS_SECONDS)
            self._passed_on = 0

    def _clean(self, message: str) -> str:
        return str(self._masker.data(self._scrubber.text(message[:20_000]))[:200])

    @property
    def _scrubber(self) -> Scrubber:
        return Scrubber([*self._session.secrets, *self._secrets])

    async def _ask(self, params: Data) -> Data:
        """The one place where a connection waits for a person: a 2025-era server has no other way to ask."""
        async with self._one_at_a_time:
            self._answered.clear()
            self._question = None
            call, question = await in_thread(Call.objects.get, pk=self._call.pk), None
            with suppress(ServerError):
                question = await in_thread(questions.ask, call, elicitation.held(params, self._scrubber))
            if not question:
                return {"action": "cancel"}
            self._question = question
            self._session.allow(None)
            try:
                with suppress(TimeoutError):
                    async with asyncio.timeout((question.expires_at - timezone.now()).total_seconds()):
                        await self._answered.wait()
            finally:
                self._session.allow(self._session.access.server.seconds_per_call)
                # Also when the server gives up first.
                await asyncio.shield(in_thread(questions.drop, call, Call.State.EXPIRED, questions.UNANSWERED))
            await in_thread(question.refresh_from_db)
            return dict((question.answers or {}).get("question", {"action": "cancel"}))

    async def _catch_up(self) -> None:
        if await in_thread(Call.objects.filter(pk=self._call.pk, cancel_asked=True).exists):
            self._hear({"kind": "cancel"})
        if not (question := self._question):
            return
        is_answered = await in_thread(Question.objects.filter(pk=question.pk, answers__isnull=False).exists)
        if is_answered and question is self._question:
            self._answered.set()

    def _hear(self, event: live.Event) -> None:
        if event["kind"] == "answered":
            self._answered.set()
        elif event["kind"] == "missed":
            self._check = asyncio.create_task(self._catch_up())
        elif event["kind"] == "cancel" and not self.is_cancelled:
            self.is_cancelled = True
            if self._sending and self._session.answer is None:
                self._sending.cancel()
