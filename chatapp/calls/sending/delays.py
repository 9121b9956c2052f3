"""An approved call that could not be sent keeps its approvals, and the sweep tries it again through the gate."""

from datetime import timedelta
from uuid import UUID

from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import jobs
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.models import Call
from chatapp.calls.models.queries import MAY_HAVE_RUN
from chatapp.calls.runs import caller_of
from chatapp.lib import locks, rows
from chatapp.servers.mcp.results import Outcome

State = Call.State
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(minutes=5)
PATIENCE = timedelta(minutes=1)  # for a call that nobody had to approve, and that the model can simply make again


def postpone(call: Call, outcome: Outcome) -> bool:
    """For a claimed or approved call that provably was not sent. False if it should end with this outcome instead."""
    if not outcome.unsent:
        return False
    took_a_person = call.decisions.exists() or call.questions.exists()
    if call.state == State.UNKNOWN:
        if not took_a_person or not _take_up_again(call):
            return False
    elif not call.run.is_open:
        return False
    now = timezone.now()
    since = call.delayed_at or now
    pause = min(max((now - since) / 4, SHORTEST_PAUSE), LONGEST_PAUSE)
    retry_at = now + max(pause, timedelta(seconds=min(outcome.wait, timedelta(days=31).total_seconds())))
    if not took_a_person and (not outcome.may_pass or retry_at > since + PATIENCE):
        return False
    is_news = call.delay_note != outcome.note
    fields = {"delayed_at": since, "retry_at": retry_at, "delay_note": outcome.note}
    Call.objects.filter(pk=call.pk).update(**fields)
    call.__dict__.update(fields)
    if call.state in (State.RUNNING, State.UNKNOWN):
        states.take_back(call)
    else:
        states.follow(call, call.state)
    if is_news:
        record("call.delayed", call)
    return True


def _take_up_again(call: Call) -> bool:
    """Its sender was frozen until the call was given up as unknown.

    Whoever saw that may have done its work another way, so its votes stand but one person must confirm it.
    """
    states.lock_twins([call])
    made_anew = Call.objects.filter(fingerprint=call.fingerprint, created_at__gt=call.created_at)
    if (
        call.cancel_asked
        or call.questions.exists()
        or made_anew.filter(MAY_HAVE_RUN | Q(state=State.APPROVED)).exists()
    ):
        return False
    if not caller_of(call.run).take_up_again(call):
        return False
    rows.change(call, confirm_after=timezone.now())
    return True


def postpone_or_fail(call: Call, outcome: Outcome) -> None:
    """For an approved call that was not claimed."""
    if not postpone(call, outcome):
        states.move(call, State.FAILED, note=outcome.note, result=outcome.result)


@locks.transaction()
def give_up(call_id: str) -> None:
    """The job that was to send it kept failing. A call that was claimed may have been sent, so it is left alone."""
    states.lock(UUID(call_id))
    calls = Call.objects.filter(pk=call_id)
    if call := calls.ready_to_send().first() or calls.filter(state=State.APPROVED, hosted=True).first():
        postpone_or_fail(call, Outcome(State.FAILED, f"{jobs.FAULT} Nothing was sent.", unsent=True))


def why_unsent(call: Call) -> str:
    """What keeps a call waiting, other than approvals."""
    if call.state not in (*Call.UNSENT, State.NEEDS_INPUT):
        return ""
    if call.state == State.NEEDS_INPUT and (question := call.last_question) and question.is_held:
        return ""  # its server has it already, and goes on as soon as it is answered
    if call.waits_for_settling:
        return _("It is not sent until someone settles another call of this turn, whose outcome is unknown.")
    if call.retry_at:
        return _("%(cause)s It stays approved, and Sayso will try again.") % {"cause": call.delay_note}
    return ""
