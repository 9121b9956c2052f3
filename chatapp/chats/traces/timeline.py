"""Where a turn's time went, from its exchanges and from the audit rows of its calls."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import zip_longest

from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.audit.models import Entry
from chatapp.calls.models import Call
from chatapp.chats.models import Turn
from chatapp.chats.traces.models import Exchange
from chatapp.usage.models import Charge
from chatapp.usage.totals import Totals, total

TITLES = {
    "model": gettext_lazy("Waiting for the model"),
    "listing": gettext_lazy("Listing tools"),
    "reasoning": gettext_lazy("Reasoning"),
    "proposing": gettext_lazy("Writing a call"),
    "streaming": gettext_lazy("Streaming"),
    "searching": gettext_lazy("Searching the web"),
    "coding": gettext_lazy("Running code"),
    "drawing": gettext_lazy("Making an image"),
    "person": gettext_lazy("Waiting for a person"),
    "call": gettext_lazy("Call"),
}
BILLED_APART = {"searching", "coding", "drawing"}
SHORTEST_PAUSE = timedelta(milliseconds=100)  # between two items of a response; less is only the wire
_ENDINGS = {
    "call.approved": gettext_lazy("approved"),
    "call.running": gettext_lazy("answered"),
    "call.succeeded": gettext_lazy("ran"),
    "call.unknown": gettext_lazy("outcome unknown"),
    "call.cancelled": gettext_lazy("withdrawn"),
    "call.needs_input": gettext_lazy("asked a question"),
    "call.failed": gettext_lazy("failed"),
    "call.denied": gettext_lazy("denied"),
    "call.blocked": gettext_lazy("blocked"),
    "call.expired": gettext_lazy("expired"),
}
_BAD_ENDINGS = {"call.failed", "call.unknown", "call.denied", "call.blocked", "call.expired"}


@dataclass(frozen=True)
class Step:
    kind: str
    started_at: datetime
    finished_at: datetime | None  # None while it lasts
    subject: str = ""  # the model, server or call
    outcome: str = ""
    failed: bool = False

    @property
    def title(self) -> str:
        return str(TITLES[self.kind])


@dataclass(frozen=True)
class Timeline:
    turn: Turn
    steps: list[Step]
    exchanges: list[Exchange]
    totals: Totals
    end: datetime

    @property
    def length(self) -> timedelta:
        return self.end - self.turn.created_at

    def length_of(self, step: Step) -> timedelta:
        return (step.finished_at or self.end) - step.started_at

    @property
    def unknowns(self) -> list[str]:
        reasons = (exchange.charge.why_unknown for exchange in self.exchanges if exchange.charge)
        return list(dict.fromkeys(filter(None, reasons)))

    @property
    def has_fees(self) -> bool:
        return any(step.kind in BILLED_APART for step in self.steps)


def timeline(turn: Turn) -> Timeline:
    exchanges, calls = list(turn.exchanges.select_related("charge")), list(turn.calls.defer("result"))
    states = [*(f"call.{state}" for state in Call.State), *(f"turn.{state}" for state in Turn.State)]
    changes: dict[str, list[Entry]] = defaultdict(list)
    for entry in Entry.objects.filter(subject_id__in=[str(each.pk) for each in (turn, *calls)], action__in=states):
        changes[entry.subject_id].append(entry)
    steps = [
        *(Step("listing", each.started_at, each.finished_at, each.server_label) for each in turn.listings.all()),
        *(step for exchange in exchanges for step in _of_exchange(exchange)),
        *(step for call in calls for step in _of_call(call, changes[str(call.pk)])),
    ]
    steps = sorted([*steps, *_sign_ins(changes[str(turn.pk)], steps)], key=lambda step: step.started_at)
    now = timezone.now()
    end = now if turn.is_open else max((step.finished_at or now for step in steps), default=turn.created_at)
    return Timeline(turn, steps, exchanges, total(Charge.objects.filter(exchange__turn=turn)), end)


def _of_exchange(exchange: Exchange) -> Iterator[Step]:
    phases = [("model", 0), *exchange.phases]
    starts = [exchange.started_at + timedelta(seconds=seconds) for _, seconds in phases]
    for position, (start, end) in enumerate(zip(starts, [*starts[1:], exchange.finished_at], strict=True)):
        kind, broke = phases[position][0], bool(exchange.error) and position == len(phases) - 1
        is_pause = kind == "model" and position and end and end - start < SHORTEST_PAUSE
        # A hosted call has a step of its own.
        if kind != "call" and (broke or not is_pause):
            outcome = _how_it_broke(exchange) if broke else ""
            failed = broke and exchange.error != Exchange.STOPPED
            yield Step(kind, start, end, "" if position else exchange.model, outcome, failed)


def _how_it_broke(exchange: Exchange) -> str:
    if exchange.too_long:
        return _("too long")
    if exchange.error == Exchange.STOPPED:
        return _("stopped")
    return _("broke off") if exchange.response_id else _("refused")


def _of_call(call: Call, changes: list[Entry]) -> Iterator[Step]:
    if changes and changes[0].action.removeprefix("call.") not in Call.OPEN:
        yield _ended("call", call, changes[0], changes[0])  # it ended as it was proposed
    for change, following in zip_longest(changes, changes[1:]):
        if change.action in ("call.pending", "call.needs_input"):
            yield _ended("person", call, change, following)
        elif change.action == "call.running":
            yield _ended("call", call, change, following)
        elif (
            change.action == "call.approved" and following and following.action not in ("call.running", "call.pending")
        ):
            yield _ended("call", call, following, following)


def _ended(kind: str, call: Call, begun: Entry, ending: Entry | None) -> Step:
    if not ending:
        return Step(kind, begun.at, None, str(call))
    outcome = str(_ENDINGS.get(ending.action, ending.action.removeprefix("call.")))
    if kind == "call" and ending.action == "call.approved":
        outcome = _("not sent")
    return Step(kind, begun.at, ending.at, str(call), outcome, ending.action in _BAD_ENDINGS)


def _sign_ins(changes: list[Entry], steps: list[Step]) -> Iterator[Step]:
    """A turn that waits, and not for one of its calls, waits for a sign-in."""
    waits = [(step.started_at, step.finished_at) for step in steps if step.kind == "person"]
    for change, following in zip_longest(changes, changes[1:]):
        is_for_a_call = any(start <= change.at and (not end or change.at <= end) for start, end in waits)
        if change.action == "turn.waiting" and not is_for_a_call:
            yield Step("person", change.at, following.at if following else None, _("a sign-in"))
