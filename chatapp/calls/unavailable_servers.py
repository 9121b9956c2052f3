"""A run goes on without a server, at once or after waiting for a sign-in."""

from uuid import UUID

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.models import Call, Run, UnavailableServer
from chatapp.calls.runs import caller_of
from chatapp.calls.sending import questions
from chatapp.lib import locks
from chatapp.lib.errors import Conflict
from chatapp.lib.prepared import Remembered
from chatapp.servers.controls import why_off
from chatapp.servers.models import Server


def leave_out(run: Run, server: Server, reason: str) -> None:
    """Not one that an approved call waits for. That call is delayed instead, and keeps its approvals."""
    if Server.objects.filter(pk=server.pk).exists() and not run.calls.unsent().filter(server=server).exists():
        run.unavailable.get_or_create(server=server, defaults={"reason": reason})


def await_sign_in(run: Run, server: Server) -> bool:
    """False if the run cannot wait for that, or has gone on without this server already."""
    if not run.is_open or not run.requester or not server.may_sign_in(run.requester):
        return False
    wait, is_new = run.unavailable.get_or_create(server=server, defaults={"is_waiting": True})
    if is_new:
        record("turn.awaits_sign_in", run, server=server.pk)
        for call in run.calls.filter(server=server, state__in=Call.OPEN):
            states.announce(call, needs_sign_in=True)
        _tell(run)
    return wait.is_waiting


@Remembered
def _waits(run_id: UUID) -> QuerySet[UnavailableServer]:
    return UnavailableServer.objects.filter(run=run_id, is_waiting=True).select_related("server")


def awaits_sign_in(run_id: UUID) -> bool:
    return bool(_waits(run_id))


def sign_in_waits(run_id: UUID) -> list[UnavailableServer]:
    return [wait for wait in _waits(run_id) if wait.server]


def stop_waiting(run_id: UUID) -> None:
    UnavailableServer.objects.filter(run=run_id, is_waiting=True).update(
        is_waiting=False, reason="You did not sign in."
    )


@locks.transaction()
def skip(wait: UnavailableServer, user: User) -> None:
    states.lock_run(wait.run_id)
    if not UnavailableServer.objects.filter(pk=wait.pk, is_waiting=True).exists():
        raise Conflict(_("This chat no longer waits for a sign-in."))
    _give_up(wait, "You did not sign in.", user)


def review(requester_id: int | None = None) -> None:
    """Let runs go on whose sign-in has come, or never will: one person's runs, or everybody's."""
    waits = UnavailableServer.objects.filter(is_waiting=True)
    if requester_id:
        waits = waits.filter(run__requester=requester_id)
    for run_id in set(waits.values_list("run", flat=True)):
        _review_run(run_id)


@locks.transaction()
def _review_run(run_id: UUID) -> None:
    states.lock_run(run_id)
    for wait in _waits(run_id):
        server, requester = wait.server, wait.run.requester
        if not server or not requester or not caller_of(wait.run).offers(server) or why_off(server):
            _go_on(wait)
        elif wait.expires_at <= timezone.now():
            _give_up(wait, "Nobody signed in to it in time.", None)
        elif account := server.account_of(requester):
            if account.signed_in_at and account.challenge is None:
                _go_on(wait)
        elif not server.per_user:  # its settings have changed
            _go_on(wait)


def _go_on(wait: UnavailableServer) -> None:
    wait.delete()
    for call in wait.run.calls.filter(server=wait.server, state__in=Call.OPEN):
        states.follow(call, call.state)
    _tell(wait.run)


def _give_up(wait: UnavailableServer, reason: str, actor: User | None) -> None:
    note = "Withdrawn: its server needs a sign-in."
    wait.is_waiting, wait.reason = False, reason
    wait.save()
    record("turn.skipped_sign_in", wait.run, actor, server=wait.server_id)
    for call in wait.run.calls.filter(server=wait.server):
        if call.state in Call.UNSENT:
            states.move(call, Call.State.CANCELLED, actor, note=note)
        questions.drop(call, Call.State.CANCELLED, note, actor)
    _tell(wait.run)


def _tell(run: Run) -> None:
    caller = caller_of(run)
    caller.redraw()
    caller.follow_calls()
