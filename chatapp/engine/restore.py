"""Putting a restored installation on hold. What was under way in its data may have gone on after the copy was made.

Open calls go back to people here. Then the gate asks `Hold.covers` about each write, until an admin ends the hold.
"""

import asyncio
import logging
from copy import copy
from datetime import datetime, timedelta
from uuid import UUID

from django.contrib.sessions.models import Session
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.audit.keys import stamp
from chatapp.audit.models import Entry
from chatapp.calls import gate, notices, states
from chatapp.calls.gate.rulings import rule_on
from chatapp.calls.models import Call, UnavailableServer
from chatapp.chats import retention, turns
from chatapp.chats.actions import withdraw_calls
from chatapp.chats.models import Proposal, RemoteCopy, Response, Turn
from chatapp.hold import notes
from chatapp.hold.models import HeldChat, Hold
from chatapp.lib import locks
from chatapp.lib.errors import Conflict
from chatapp.live import topics
from chatapp.notifications.actions import finish
from chatapp.notifications.models import Notice
from chatapp.servers import kept_sessions

State = Call.State
SPARED_AT_PROVIDERS = timedelta(days=7)
LONGEST_ABSENCE = timedelta(minutes=5)

logger = logging.getLogger("chatapp.hold")


def hold_if_restored() -> None:
    """At each start and each sweep, and when a sender finds the database behind its note."""
    if notes.sign_of_a_restore() and begin_hold(Hold.Cause.DETECTED):
        logger.warning("The database lacks a call that was sent. %s", " ".join(report().splitlines()))


def begin_hold(cause: Hold.Cause, data_from: datetime | None = None) -> bool:
    """False if another process has just answered the same sign of a restore."""
    sign = notes.sign_of_a_restore()
    with locks.policy():
        if cause == Hold.Cause.DETECTED and not (sign and sign.shows_a_restore()):
            return False
        _store_hold(cause, data_from, sign)
        _hold_unfinished_chats()
        _end_responses()
        _give_up_on_answers()
        for pk in list(Call.objects.filter(state__in=Call.OPEN).values_list("pk", flat=True)):
            _reopen_call(gate.load(pk))
        for pk in list(Turn.objects.filter(state__in=Turn.OPEN).values_list("pk", flat=True)):
            _halt(Turn.objects.get(pk=pk))
        Session.objects.all().delete()  # One that was ended since would be valid again, and nobody could tell.
        kept_sessions.disown(kept_sessions.open_sessions())  # They have gone on since, or the original still uses them.
        # In a rehearsal, a chat that looks idle here may be in use in the real Sayso.
        RemoteCopy.objects.update(due_at=timezone.now() + SPARED_AT_PROVIDERS)
        live.publish(topics.EVERYONE, "account")
    _drop_notices()
    return True


@locks.policy()
def end_hold(pk: UUID, actor: User | None) -> None:
    """Rules and grants approve writes again. A call that already waits for a person goes on waiting."""
    hold = Hold.current()
    if not hold:
        raise Conflict(_("Sayso is not on hold."))
    if hold.pk != pk:
        raise Conflict(_("Sayso was restored again since you looked. Check what has run, then end the new hold."))
    hold.ended_at = timezone.now()
    hold.save()
    HeldChat.objects.all().delete()
    record("hold.ended", hold, actor)
    live.publish(topics.EVERYONE, "calls")


def report() -> str:
    """Lines for the operator, about the hold that has just begun."""
    lines = [
        Hold.objects.get().summary,
        Hold.REMEDY,
        f"Calls that may have run and wait for a person: {Call.objects.to_check().count():,}.",
    ]
    if expired := retention.expired().count():
        lines.append(
            f"warning: Chats that SAYSO_RETENTION_DAYS deletes when the hold ends: {expired:,}. "
            "To keep them, start without it."
        )
    return "\n".join(lines)


def confirm_after_absence() -> None:
    """A snapshot of the whole machine puts the note back too. All that shows of it is the time since it was taken."""
    now, seen_at = timezone.now(), notes.last_presence()
    if seen_at and seen_at >= now - LONGEST_ABSENCE:
        return
    for call in Call.objects.filter(state=State.APPROVED):
        call.restored_at = call.confirm_after = now
        call.save(update_fields=["restored_at", "confirm_after"])
        record("call.doubted", call)
        gate.review(gate.load(call.pk))


def _store_hold(cause: Hold.Cause, data_from: datetime | None, sign: notes.Note | None) -> None:
    now = timezone.now()
    noted_at = sign.at if sign else now
    if sign and not data_from:
        # A row that is newer than the note was written after the database was put back.
        data_from = Entry.objects.filter(at__lte=sign.at).values_list("at", flat=True).last()
    if data_from and (earlier := Hold.current()):
        data_from = earlier.data_from and min(data_from, earlier.data_from)
    Hold.objects.all().delete()
    hold = Hold.objects.create(cause=cause, data_from=data_from, began_at=max(now, noted_at))
    record("backup.restored", hold, taken_at=data_from and stamp(data_from), cause=cause)


def _hold_unfinished_chats() -> None:
    unanswered = Call.objects.filter(state__in=[*Call.OPEN, State.UNKNOWN]).values("run")
    cut_off = Response.objects.filter(cut_short=True).values("turn")
    unfinished = Turn.objects.filter(~Q(state=Turn.State.DONE) | Q(run__in=unanswered) | Q(pk__in=cut_off))
    chats = unfinished.values_list("conversation", flat=True).distinct()
    HeldChat.objects.bulk_create([HeldChat(pk=pk) for pk in chats], batch_size=500, ignore_conflicts=True)
    UnavailableServer.objects.filter(is_waiting=True).delete()  # The end of such a wait would set its turn going.


def _end_responses() -> None:
    streaming = Response.objects.filter(state=Response.State.STREAMING)
    # Without the request that carried its approval, a hosted call can be approved and sent anew.
    carried = Proposal.objects.filter(call__state=State.RUNNING).values("sent_in")
    streaming.filter(pk__in=carried, turn__state__in=Turn.OPEN).delete()
    streaming.update(state=Response.State.BROKEN, finished_at=timezone.now())


def _give_up_on_answers() -> None:
    """For running calls that no approval could send again. Nothing more is sent in a turn with an unknown call."""
    # A sender that has not sent its claim no longer proves that the call did not run, so no claim stands.
    Call.objects.filter(state__in=[State.RUNNING, State.UNKNOWN]).update(deadline=None)
    note = "Sayso was restored from a backup taken before an answer came."
    running = Call.objects.filter(state=State.RUNNING)
    for call in running.all():
        if not _could_be_approved(call):
            states.move(call, State.UNKNOWN, note=note)
    for call in running.filter(run__in=Call.objects.filter(state=State.UNKNOWN).values("run")):
        states.move(call, State.UNKNOWN, note=note)


def _reopen_call(call: Call) -> None:
    call.questions.all().delete()
    call.requirements.all().delete()
    call.state, call.restored_at, call.progress = State.PENDING, timezone.now(), {}
    call.revision += 1  # votes are for one revision, and so is a page that is still open somewhere
    call.approved_at = call.started_at = call.deadline = None
    call.delayed_at = call.retry_at = call.confirm_after = None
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
    call_states = states.of_run(turn.pk)
    if State.UNKNOWN in call_states or State.PENDING not in call_states:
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
