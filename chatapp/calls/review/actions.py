from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from chatapp import live
from chatapp.accounts import two_factor
from chatapp.accounts.models import Scope, User
from chatapp.accounts.owners import acts_for, speaks_for
from chatapp.accounts.tokens import check_scope
from chatapp.audit.actions import record
from chatapp.calls import gate, rechecks, states
from chatapp.calls.by_hand import check_typed_arguments
from chatapp.calls.gate import grants, previews, reading_ahead, votes
from chatapp.calls.gate.rulings import rule_on, was_denied
from chatapp.calls.gate.votes import may_vote
from chatapp.calls.models import Call, Decision
from chatapp.calls.review import queue
from chatapp.calls.runs import caller_of
from chatapp.calls.sending import delays, questions
from chatapp.lib import locks, rows
from chatapp.lib.data import Data
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.lib.text import tidy
from chatapp.live import topics
from chatapp.servers.schemas.arguments import accept

State = Call.State
LONGEST_REASON = 2_000


class PreviewLoading(Conflict):
    pass


@dataclass(frozen=True)
class Shortcut:
    """A way of deciding that shows less than the call's card, and so is not good for every call."""

    check: Callable[[Call], None]  # Raises Refused. It gets the call as it is voted on, in the vote's transaction.
    via: str = ""  # for `Decision.via`


@dataclass(frozen=True)
class _Ballot:
    approve: bool
    reason: str
    revision: int | None
    shortcut: Shortcut | None


def decide(
    call: Call,
    user: User,
    *,
    approve: bool,
    reason: str = "",
    revision: int | None = None,
    arguments: dict[str, Any] | None = None,
    grant: str = "",
    shortcut: Shortcut | None = None,
) -> None:
    """Record one vote. `revision` is the one that the voter saw. A denial ends the call; the model is told why.

    An approval can come with edited `arguments`, or with a `grant` for later calls.
    """
    reason = tidy(reason, _("The reason"), LONGEST_REASON)
    reading_ahead.of_calls(call)
    if arguments is not None:
        with suppress(Refused):  # Whether the call still waits is told first.
            reading_ahead.of_arguments(call.server_id, call.tool, accept(arguments))
    try:
        _decide(call, user, _Ballot(approve, reason, revision, shortcut), arguments, grant)
    except Refused:
        # The hour or a total may have passed the call to other people. That must stand, though the vote does not.
        rechecks.review_one(call.pk)
        call.__dict__ = Call.objects.get(pk=call.pk).__dict__  # A refused edit was rolled back only in the database.
        raise


def _decide(call: Call, user: User, ballot: _Ballot, arguments: Data | None, grant: str) -> None:
    approve = ballot.approve
    with locks.transaction():
        call.__dict__ = gate.load(call.pk).__dict__  # as refresh_from_db, with the rows around it
        was_asked = bool(may_vote(call, user))
        gate.review(call)  # the vote is for the call as today's rules have it
        if call.state == State.PENDING:
            if was_asked and not may_vote(call, user):
                raise Forbidden(_("The rules now put this call to someone else, as the time or a total has changed."))
            # `accept` also refuses what no call's arguments may be.
            is_edit = arguments is not None and call.fingerprint_of(accept(arguments)) != call.fingerprint
            _check_voter(call, user, ballot.revision)
            if not is_edit:
                _check_is_still_asked(call, user, approve)
            if approve and call.preview and call.preview.is_loading:
                raise PreviewLoading(_("The preview of this call has not arrived yet. Try again in a moment."))
            if (is_edit or grant) and not approve:
                raise Refused(_("An edit or a grant goes with an approval, not with a denial."))
            if arguments is not None and is_edit:
                states.announce_twins(call)
                _revise(call, user, arguments)
                states.announce_twins(call)
            if grant:
                grants.give(call, user, grant)
            _vote(call, user, ballot, is_edit)
            return
        if not approve and is_held_up(call):
            _check_voter(call, user, ballot.revision)
            _vote(call, user, ballot, is_edit=False)
            return
    if not approve and (call.state == State.APPROVED or call.started_at):
        raise Conflict(_("Your denial came too late, and did not stop the call. %(why)s") % {"why": _too_late(call)})
    raise Conflict(_too_late(call))


def is_held_up(call: Call) -> bool:
    """Approved, and yet not on its way. Its reviewers can still deny it."""
    if call.state != State.APPROVED:
        return False
    return caller_of(call.run).is_at_rest() or bool(delays.why_unsent(call))


def _check_voter(call: Call, user: User, revision: int | None) -> None:
    if user.is_service:
        raise Forbidden(_("A service account cannot approve or deny a call."))
    if not (mine := may_vote(call, user)):
        raise Forbidden(_("This call is not yours to decide."))
    _check_proof(user, as_reviewer=any(need.group_name for need in mine))
    if revision != call.revision and previews.has_changed(call):
        raise Conflict(_("This call's preview has changed. Look at it again, and give the revision that you saw."))
    if call.is_edited if revision is None else revision != call.revision:
        raise Conflict(_("The arguments are not the revision that you saw. Look at them again."))


def _check_is_still_asked(call: Call, user: User, approve: bool) -> None:
    """Someone whose stage others have met can still stop the call."""
    if votes.may_add(call, user):
        return
    if votes.has_approved(call, user):
        raise Conflict(_("You have already approved this call. It waits for someone else."))
    if approve:
        raise Conflict(_("Your stage has its approvals already. The call waits for someone else."))


def _check_proof(user: User, *, as_reviewer: bool) -> None:
    """Here and not at the routes, so that it holds for every way of deciding."""
    check_scope(user, Scope.DECIDE)
    if as_reviewer and (reason := two_factor.why_not_review(user)):
        raise Forbidden(reason)


def _revise(call: Call, user: User, edited: dict[str, Any]) -> None:
    """Make a new revision, which no earlier vote counts for."""
    if call.hosted:
        raise Refused(
            _(
                "The provider sends this call, so its arguments cannot be edited. "
                "Deny it, and say in the reason what to change."
            )
        )
    if call.was_restored:
        raise Refused(_("This call may have run as it is, so its arguments cannot be edited. Approve or deny it."))
    assert call.server
    check_typed_arguments(edited, call.server.tools.get(name=call.tool), call.server, call.requester)

    call.proposed_json = call.proposed_json or call.arguments_json
    call.set_arguments(edited)
    call.revision += 1
    if was_denied(call):
        raise Refused(_("The edit was not saved. The same call was already denied in this turn."))
    if (ruling := rule_on(call)).state not in Call.UNSENT:
        raise Refused(_("The edit was not saved. %(note)s") % {"note": ruling.note})
    call.save(update_fields=["proposed_json", "arguments_json", "fingerprint", "revision"])
    record("call.edited", call, user, revision=call.revision, arguments=digest(edited))
    gate.review(call, user)


def _vote(call: Call, user: User, ballot: _Ballot, is_edit: bool) -> None:
    if ballot.shortcut:
        ballot.shortcut.check(call)
    mine, approve, reason = may_vote(call, user), ballot.approve, ballot.reason
    if approve and not reason and (strict := next((need for need in mine if need.require_note), None)):
        raise Refused(_("The rule “%(rule_name)s” needs a note with each approval.") % {"rule_name": strict.rule_name})
    group_ids = sorted({pk for need in mine for pk in need.group_ids}.intersection(user.memberships.values()))
    as_requester = speaks_for(user, call.requester)
    as_owner_in = [call.owners_id] if as_requester and call.owners_id else []
    vote = Decision(
        call=call,
        user=user,
        username=user.username,
        revision=call.revision,
        approve=approve,
        reason=reason,
        group_ids=group_ids,
        membership_ids=votes.memberships_of(user, group_ids + as_owner_in),
        as_requester=as_requester,
        as_manager=any(need.manager_id == user.pk for need in mine),
        arguments_json=call.arguments_json,
        is_edit=is_edit,
        token_id=user.api_token.pk if user.api_token else None,
        token_name=user.api_token.name if user.api_token else "",
        via=ballot.shortcut.via if ballot.shortcut else "",
    )
    rows.insert(vote)
    record("call.vote", call, user, decision=vote.pk, approve=approve, revision=call.revision, reason=digest(reason))
    if approve:
        states.announce(call)
        gate.review(call, user)
    else:
        states.move(call, State.DENIED, user, note=f"Denied by {user.username}.", reason=reason)


def _too_late(call: Call) -> str:
    last = call.decisions.last()
    if last and call.state not in (State.BLOCKED, State.EXPIRED, State.CANCELLED):
        return _("This call is already decided: %(decision)s it.") % {"decision": last}
    return _("This call is no longer waiting. %(note)s") % {"note": call.note}


@locks.transaction()
def withdraw(call: Call, user: User) -> None:
    states.refresh(call)
    if not acts_for(user, call.requester):
        raise Forbidden(_("Only the person who asked can withdraw a call."))
    note = f"Withdrawn by {user.username}."
    if call.state == State.NEEDS_INPUT:
        questions.drop(call, State.CANCELLED, note, user)
    elif call.started_at and call.state != State.CANCELLED:
        raise Conflict(_("It is too late to withdraw this call: it was already sent."))
    elif not states.move(call, State.CANCELLED, user, note=note):
        raise Conflict(_too_late(call))


@locks.transaction()
def settle(call: Call, user: User, *, ran: bool, reason: str = "") -> None:
    """Record what a person found out about a call whose outcome was unknown. Nothing is sent."""
    reason = tidy(reason, _("The reason"), LONGEST_REASON)
    states.refresh(call)
    if call.state != State.UNKNOWN:
        raise Conflict(f"The outcome of this call is not in doubt. {call.note if call.settled else ''}".strip())
    if not queue.to_settle(user).filter(pk=call.pk).exists():
        raise Forbidden(_("This call is not yours to settle."))
    _check_proof(user, as_reviewer=call.requirements.exclude(group_name="").exists())
    note = f"Settled by {user.username}: it {'ran' if ran else 'did not run'}."
    record("call.settled", call, user, ran=ran, reason=digest(reason))
    states.move(call, State.SUCCEEDED if ran else State.FAILED, user, note=note, reason=reason, settled=True)
    # An admin who stands in for its reviewers follows none of the call's topics.
    live.publish(topics.user(user.pk), "calls")
