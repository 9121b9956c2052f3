"""Going on without a server, at once or after waiting for a sign-in."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.sending import questions
from chatapp.chats import turns
from chatapp.chats.models import Absence, Call, Turn
from chatapp.lib.errors import Conflict
from chatapp.servers.controls import why_off
from chatapp.servers.models import Server


def leave_out(turn: Turn, server: Server, reason: str) -> None:
    """Not one that an approved call waits for. That call is delayed instead, and keeps its approvals."""
    if Server.objects.filter(pk=server.pk).exists() and not turn.calls.unsent().filter(server=server).exists():
        turn.absences.get_or_create(server=server, defaults={"reason": reason})


def await_sign_in(turn: Turn, server: Server) -> bool:
    """False if the turn cannot wait for that, or has gone on without this server already."""
    if not turn.is_open or not server.may_sign_in(turn.conversation.owner):
        return False
    absence, is_new = turn.absences.get_or_create(server=server, defaults={"is_waiting": True})
    if is_new:
        record("turn.awaits_sign_in", turn, server=server.pk)
        turns.announce(turn)
        turns.follow_calls(turn.pk)
    return absence.is_waiting


def stop_waiting(turn: Turn) -> None:
    turn.absences.filter(is_waiting=True).update(is_waiting=False, reason="You did not sign in.")


def waiting(turn: Turn) -> list[Absence]:
    if not turn.is_open or not turn.awaits_sign_in:
        return []
    return list(turn.absences.filter(is_waiting=True).exclude(server=None).select_related("server"))


@transaction.atomic
def skip(absence: Absence, user: User) -> None:
    if not Absence.objects.filter(pk=absence.pk, is_waiting=True).exists():
        raise Conflict(_("This chat no longer waits for a sign-in."))
    _give_up(absence, "You did not sign in.", user)


@transaction.atomic
def review() -> None:
    """Let turns go on whose sign-in has come, or never will."""
    for absence in Absence.objects.filter(is_waiting=True).select_related("server", "turn__conversation__owner"):
        server, conversation = absence.server, absence.turn.conversation
        if not server or not conversation.servers.usable_by(conversation.owner).contains(server) or why_off(server):
            _go_on(absence)
        elif absence.expires_at <= timezone.now():
            _give_up(absence, "Nobody signed in to it in time.", None)
        elif account := server.account_of(conversation.owner):
            if account.signed_in_at and account.challenge is None:
                _go_on(absence)
        elif not server.per_user:  # its settings have changed
            _go_on(absence)


def _go_on(absence: Absence) -> None:
    turn = absence.turn
    for call in turn.calls.filter(server=absence.server, state__in=Call.OPEN, hosted=False):
        jobs.enqueue("send_call", call.pk)
    absence.delete()
    turns.announce(turn)
    turns.follow_calls(turn.pk)


def _give_up(absence: Absence, reason: str, actor: User | None) -> None:
    turn, note = absence.turn, "Withdrawn: its server needs a sign-in."
    absence.is_waiting, absence.reason = False, reason
    absence.save()
    record("turn.skipped_sign_in", turn, actor, server=absence.server_id)
    for call in turn.calls.filter(server=absence.server):
        if call.state in Call.UNSENT:
            states.move(call, Call.State.CANCELLED, actor, note=note)
        questions.drop(call, Call.State.CANCELLED, note, actor)
    turns.announce(turn)
    turns.follow_calls(turn.pk)
