"""Making restored data safe to serve. Whatever was under way in the backup may have gone on after it was taken."""

import asyncio
from copy import copy
from datetime import datetime, timedelta

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from chatapp.audit.actions import record
from chatapp.audit.keys import stamp
from chatapp.calls import gate, notices, states
from chatapp.calls.gate.rulings import rule_on
from chatapp.calls.models import Call
from chatapp.chats import retention, turns
from chatapp.chats.actions import withdraw_calls
from chatapp.chats.models import Proposal, RemoteCopy, Response, Turn
from chatapp.notifications.actions import finish
from chatapp.notifications.models import Notice
from chatapp.servers.models import Controls

SPARED_AT_PROVIDERS = timedelta(days=7)


def reopen(taken_at: datetime) -> str:
    """Returns lines for the operator."""
    with transaction.atomic():
        record("backup.restored", Controls(pk=1), taken_at=stamp(taken_at))
        _end_responses()
        _mark_turns()
        _give_up_on_answers()
        for pk in list(Call.objects.filter(state__in=Call.OPEN).values_list("pk", flat=True)):
            _reopen_call(Call.objects.get(pk=pk))
        for pk in list(Turn.objects.filter(state__in=Turn.OPEN).values_list("pk", flat=True)):
            _halt(Turn.objects.get(pk=pk))
        Session.objects.all().delete()  # one that was ended since would be valid again, and nobody could tell
        # In a rehearsal, a chat that looks idle here may be in use in the real Sayso.
        RemoteCopy.objects.update(due_at=timezone.now() + SPARED_AT_PROVIDERS)
    _drop_notices()
    waiting = Call.objects.filter(state__in=[Call.State.PENDING, Call.State.UNKNOWN])
    lines = [f"Calls that may have run and wait for a person: {waiting.count():,}."]
    if expired := retention.expired().count():
        lines.append(
            f"warning: Chats that SAYSO_RETENTION_DAYS deletes as soon as Sayso starts: {expired:,}. "
            "To keep them, start without it."
        )
    return "\n".join(lines)


def _end_responses() -> None:
    streaming = Response.objects.filter(state=Response.State.STREAMING)
    # Without the request that carried its approval, a hosted call can be approved and sent anew.
    carried = Proposal.objects.filter(call__state=Call.State.RUNNING).values("sent_in")
    streaming.filter(pk__in=carried, turn__state__in=Turn.OPEN).delete()
    streaming.update(state=Response.State.BROKEN, finished_at=timezone.now())


def _mark_turns() -> None:
    """The gate puts their later calls to a person. A failed turn can still hold an open call."""
    has_open_call = Q(pk__in=Call.objects.filter(state__in=Call.OPEN).values("run"))
    for turn in list(Turn.objects.filter(Q(state__in=Turn.OPEN) | has_open_call).only("pk")):
        record("turn.restored", turn)
        turn.run.unavailable.filter(is_waiting=True).delete()


def _give_up_on_answers() -> None:
    """For running calls that no approval could send again. Nothing more is sent in a turn with an unknown call."""
    note = "Sayso was restored from a backup taken before an answer came."
    running = Call.objects.filter(state=Call.State.RUNNING)
    for call in running.all():
        if not _could_be_approved(call):
            states.move(call, Call.State.UNKNOWN, note=note)
    for call in running.filter(run__in=Call.objects.filter(state=Call.State.UNKNOWN).values("run")):
        states.move(call, Call.State.UNKNOWN, note=note)


def _reopen_call(call: Call) -> None:
    call.questions.all().delete()
    call.requirements.all().delete()
    call.state, call.restored_at, call.progress = Call.State.PENDING, timezone.now(), {}
    call.revision += 1  # votes are for one revision, and so is a page that is still open somewhere
    call.approved_at = call.started_at = call.deadline = None
    call.delayed_at = call.retry_at = None
    call.attempts, call.delay_note = 0, ""
    call.save()
    record("call.restored", call, revision=call.revision, call=call.fingerprint)
    gate.review(call)


def _could_be_approved(call: Call) -> bool:
    """If not, the gate would end it as one that was never sent."""
    restored = copy(call)
    restored.restored_at = timezone.now()  # its time to be decided would begin again
    return call.run.is_open and rule_on(restored).state in Call.UNSENT


def _halt(turn: Turn) -> None:
    """No model is asked until a person acts: a request can run the provider's own tools."""
    states = turns.call_states(turn.pk)
    if Call.State.UNKNOWN in states or Call.State.PENDING not in states:
        turns.interrupt(turn)
        withdraw_calls(turn, "Withdrawn: the outcome of another call in this turn is unknown.")
    elif turn.state != Turn.State.WAITING:
        turns.move(turn, Turn.State.WAITING)


def _drop_notices() -> None:
    """Also those that the first start would compose. A restore may be a rehearsal, beside the real Sayso."""
    notices.look_again()
    asyncio.run(notices.compose_notices())
    for notice in Notice.objects.filter(state=Notice.State.QUEUED).only("pk"):
        finish(notice, Notice.State.DROPPED)
