"""The states of a call. Every change of state goes through `move`, and `follow` says what comes of it."""

import logging
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from chatapp import jobs, live
from chatapp.accounts.models import User
from chatapp.accounts.owners import acts_for
from chatapp.audit.actions import record
from chatapp.calls import limits, meters, rivals
from chatapp.calls.models import Call, Requirement, Run
from chatapp.calls.runs import caller_of
from chatapp.lib import locks, rows
from chatapp.lib.prepared import Prepared, Remembered
from chatapp.live import topics
from chatapp.notifications.actions import raise_events
from chatapp.notifications.models import NoticeEvent
from chatapp.servers.models import Tool

State = Call.State
logger = logging.getLogger("chatapp.calls")
MOST_TWINS_TOLD = 50  # among more identical calls than this, each card has its warning already

_NOT_RUN = (State.FAILED, State.DENIED, State.BLOCKED, State.EXPIRED, State.CANCELLED)

MOVES: dict[str, set[str]] = {
    State.PENDING: {State.APPROVED, State.DENIED, State.BLOCKED, State.EXPIRED, State.CANCELLED},
    State.APPROVED: {
        *(State.RUNNING, State.PENDING),
        *(State.FAILED, State.DENIED, State.BLOCKED, State.EXPIRED, State.CANCELLED),
    },
    # From running or unknown, it goes back to approved only when it provably was not sent.
    State.RUNNING: {State.SUCCEEDED, State.FAILED, State.UNKNOWN, State.NEEDS_INPUT, State.APPROVED},
    State.NEEDS_INPUT: {State.RUNNING, State.CANCELLED, State.EXPIRED},
    State.UNKNOWN: {State.SUCCEEDED, State.FAILED, State.APPROVED},
}


def may_move(call: Call, was: str, state: str) -> bool:
    """A hold makes a running call wait again, and its answer can still come."""
    if call.was_restored and was in Call.UNSENT and state == State.SUCCEEDED:
        return True
    return state in MOVES.get(was, ())


def lock(pk: UUID) -> None:
    """Take the lock of a call's requester, which whatever judges or changes the call must hold before it reads it.

    The requester is read afresh, because an account can be deleted while a job runs.
    """
    locks.requester(_requester_of.first(pk))


@Prepared
def _requester_of(pk: UUID) -> QuerySet[Call, int | None]:
    return Call.objects.filter(pk=pk).values_list("requester", flat=True)


def lock_run(pk: UUID | str) -> None:
    locks.requester(_requester_of_run.first(UUID(str(pk))))


@Prepared
def _requester_of_run(pk: UUID) -> QuerySet[Run, int | None]:
    return Run.objects.filter(pk=pk).values_list("requester", flat=True)


def refresh(call: Call) -> None:
    lock(call.pk)
    call.refresh_from_db()


def lock_twins(calls: list[Call]) -> None:
    """While one of these is claimed, no identical call comes into doubt, whoever asked for it.

    Nor is a call claimed whose preview makes the same read.
    """
    reads = [call.preview.read for call in calls if call.preview and call.preview.read]
    locks.counters("call", *(call.fingerprint for call in calls), *reads)


@Remembered
def of_run(pk: UUID) -> QuerySet[Call, str]:
    """The state of each of its calls."""
    return Call.objects.filter(run=pk).order_by().values_list("state", flat=True)


def draft(run: Run, tool: Tool | None) -> Call:
    """Not stored yet, and without its arguments. A model can ask for a tool that does not exist."""
    assert run.requester
    call = Call(run=run, position=len(of_run(run.pk)), requester=run.requester, requester_name=run.requester.username)
    if run.agent:
        call.agent_id, call.agent_name = run.agent.pk, run.agent.name
    if tool:
        server = call.server = tool.server
        call.server_label, call.server_name, call.tool = server.label, server.name_in_rules, tool.name
        call.endpoint, call.destination, call.definition = server.endpoint, server.destination, tool.pin
        call.tool_title = tool.accepted_title
    return call


def create(call: Call) -> None:
    if call.state not in Call.OPEN:
        call.finished_at = timezone.now()
    if call.state == State.APPROVED or call.started_at:
        call.approved_at = timezone.now()
    rows.insert(call)
    facts = {"turn": str(call.run_id), "server": call.server_id, "call": call.fingerprint, "by_hand": call.by_hand}
    record("call.proposed", call, call.requester, **facts)
    _record_state(call, None)
    follow(call, was="")


def move(call: Call, state: str, actor: User | None = None, **fields: Any) -> bool:
    """Change the state, if the row is still as `call` shows it. Of several who race, one gets True."""
    locks.check_requester(call.requester_id)
    if not may_move(call, call.state, state):
        return False
    if state == State.UNKNOWN:
        lock_twins([call])
    fields = {"state": state, "finished_at": None if state in Call.OPEN else timezone.now(), **fields}
    fields["moved_by_requester"] = actor is not None and acts_for(actor, call.requester)
    if state in Call.UNSENT and call.state in Call.UNSENT:
        fields["approved_at"] = timezone.now() if state == State.APPROVED else None
    if call.state != State.RUNNING:  # a claim that is taken back may have just been postponed
        fields["retry_at"] = None
    if state == State.PENDING:
        fields |= {"delayed_at": None, "delay_note": ""}
    if not rows.update(Call, {"pk": call.pk, "state": call.state, "revision": call.revision}, **fields):
        return False
    was = call.state
    for name, value in fields.items():
        setattr(call, name, value)
    _record_state(call, actor)
    follow(call, was)
    return True


def follow(call: Call, was: str) -> None:
    """All that follows from a change: tell people, send what may be sent, and tell the run.

    `was` is the call's state before. It is the present one if only a wait has begun or ended.
    """
    if call.state not in Call.OPEN and call.stored_requirements:
        if any(need.is_stuck for need in call.stored_requirements):
            announce(call)  # to the admins, whose alert ends
        rows.update(Requirement, {"call": call.pk}, is_open=False, escalates_at=None, is_stuck=False)
    elif was == State.UNKNOWN:
        rows.update(Requirement, {"call": call.pk}, is_open=True)
    changed = [call]
    if State.UNKNOWN in (was, call.state):
        changed += call.run.calls.filter(state__in=Call.OPEN)  # They wait while its outcome is unknown.
    for each in changed:
        announce(each)
        if each.state in (State.APPROVED, State.NEEDS_INPUT) and not each.hosted:
            jobs.enqueue("send_call", each.pk)  # The job looks whether the call still waits for anything.
    if call.state != was:
        announce_twins(call)
        if meters.is_counted_for_good(call):
            limits.count_ended(call)
        if call.state == State.APPROVED or (was in meters.UNDER_WAY and call.state in _NOT_RUN):
            _review_what_it_counts_towards(call)
        if was in (State.APPROVED, State.RUNNING) and call.state != State.RUNNING:
            _send_next_rival(call)
    caller_of(call.run).follow_calls()


def _send_next_rival(call: Call) -> None:
    if (call.has_previews or State.APPROVED in of_run(call.run_id)) and (pk := rivals.next_after(call)):
        jobs.enqueue("send_call", pk)


def _review_what_it_counts_towards(call: Call) -> None:
    for total in limits.shared_totals(call):
        jobs.enqueue("review_shared_total", total)
    if call.requester_id and _has_pending(call.requester_id):
        jobs.enqueue("review_open_calls", call.requester_id)


@Prepared
def _has_pending(requester_id: int) -> QuerySet[Call, UUID]:
    return Call.objects.filter(requester=requester_id, state=State.PENDING).order_by().values_list("pk", flat=True)[:1]


def take_back(call: Call) -> bool:
    """Undo the claim of a call that provably was not sent. Its approvals, and any answers, stand."""
    if call.questions.exists():
        return move(call, State.NEEDS_INPUT, deadline=None)
    return move(call, State.APPROVED, started_at=None, deadline=None, attempts=0)


def answer(call: Call, state: str, note: str, result: str) -> None:
    """Store what came back, also if a person has settled the call meanwhile. If they were wrong, say so."""
    ran_before_hold = call.was_restored and not call.started_at and state == State.SUCCEEDED
    if call.state in Call.UNSENT:
        if ran_before_hold:  # Otherwise its claim was taken back, so this is not its answer.
            move(call, state, note="It was approved and sent before the hold began.", result=result)
        return
    if move(call, state, note=note, result=result) or call.late_answer or state == State.UNKNOWN:
        return
    if not call.settled and not (ran_before_hold and call.state != state):
        return
    was_counted = meters.is_counted_for_good(call)
    call.late_answer, call.result = state, result
    call.save(update_fields=["late_answer", "result"])
    if meters.is_counted_for_good(call) and not was_counted:
        limits.count_ended(call)
    if state != call.state:
        record("call.answered_late", call, state=state)
        logger.warning("call=%s turn=%s settled=%s answered=%s", call.pk, call.run_id, call.state, state)
        outcome = "ran" if state == State.SUCCEEDED else "failed"
        caller_of(call.run).add_notice(f"After “{call.title}” was settled, the server answered that it {outcome}.")
    announce(call)
    announce_twins(call)


def repeat(call: Call, deadline: datetime) -> bool:
    """Claim one more attempt at a running call."""
    running = Call.objects.filter(pk=call.pk, state=State.RUNNING, attempts=call.attempts)
    if not running.update(attempts=call.attempts + 1, deadline=deadline):
        return False
    record("call.repeated", call, attempt=call.attempts + 1)
    announce(call)
    return True


def show_progress(call: Call, progress: dict[str, Any]) -> None:
    if Call.objects.filter(pk=call.pk, state=State.RUNNING).update(progress=progress):
        if call.owners_id:
            live.publish(topics.group(call.owners_id), "calls")
        caller_of(call.run).redraw()


def _record_state(call: Call, actor: User | None) -> None:
    record(f"call.{call.state}", call, actor, revision=call.revision, call=call.fingerprint)
    line = (
        f"call={call.pk} turn={call.run_id} tool={str(call)!a} state={call.state} "
        f"by={actor.pk if actor else '-'} failure={call.failure_layer or '-'}"
    )
    transaction.on_commit(lambda: logger.info(line))


@Prepared
def _unsent_twins(pk: UUID, fingerprint: str) -> QuerySet[Call, Any]:
    twins = Call.objects.filter(fingerprint=fingerprint, state__in=Call.UNSENT).exclude(pk=pk).order_by()
    people, groups = ("requester", "requirements__manager"), ("requirements__group", "requirements__added_group")
    return twins.values_list("run", *people, *groups, "requester__owners")[:MOST_TWINS_TOLD]


def announce_twins(call: Call) -> None:
    """The cards of identical calls warn of this one."""
    twins = _unsent_twins(call.pk, call.fingerprint)
    if not twins:
        return
    runs, requesters, managers, groups, added, owners = (set(column) - {None} for column in zip(*twins, strict=True))
    for topic in [*map(topics.user, requesters | managers), *map(topics.group, groups | added | owners)]:
        live.publish(topic, "calls")
    for run in Run.objects.filter(pk__in=runs):
        caller_of(run).redraw()


def audience(needs: list[Requirement]) -> set[str]:
    """The topics of the reviewers who are asked, and of the admins if they are too few."""
    people = {need.manager_id for need in needs if need.manager_id}
    if any(need.is_stuck for need in needs):
        people.update(User.objects.admins().values_list("pk", flat=True))
    return {*map(topics.user, people), *(topics.group(pk) for need in needs for pk in need.group_ids)}


def announce(call: Call, *, needs_sign_in: bool = False) -> None:
    """Tell the pages of its requester, owners and reviewers. If it ever needed a person, there may be notices."""
    needs = call.stored_requirements
    owners = [topics.group(call.owners_id)] if call.owners_id else []
    sent_back: list[str] = []
    if not all(need.is_reached for need in needs):  # A later stage's voters follow a call that went back.
        sent_back = [topics.user(pk) for pk in call.decisions.exclude(user=None).values_list("user", flat=True)]
    for topic in {topics.user(call.requester_id), *owners, *audience(needs), *sent_back}:
        live.publish(topic, "calls")
    is_asking = (needs_sign_in or call.state == State.NEEDS_INPUT) and call.is_unattended
    if (needs or is_asking or call.state == State.UNKNOWN or call.settled) and locks.is_first("news", call.pk):
        raise_events(NoticeEvent.About.CALL, [call.pk])
    caller_of(call.run).redraw()
