"""A call's story: the turns of its chat that its requester has chosen to show its reviewers."""

from collections.abc import Iterable
from uuid import UUID

from django.utils.translation import gettext as _

from chatapp.accounts.models import Scope, User
from chatapp.accounts.tokens import check_scope
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.gate.votes import may_vote
from chatapp.calls.models import Call, Run
from chatapp.calls.runs import StoryTurn, caller_of
from chatapp.lib import locks, rows
from chatapp.lib.errors import Conflict, Forbidden, Refused


def shown_to(call: Call, viewer: User) -> list[StoryTurn]:
    """Pages and the API both ask here."""
    if not is_shown_to(call, viewer):
        return []
    return caller_of(call.run).story_of(call, only=set(map(UUID, call.story_turns)))


def is_shown_to(call: Call, viewer: User) -> bool:
    return bool(call.story_turns) and (viewer.pk == call.requester_id or bool(may_vote(call, viewer)))


def choices_for(call: Call, user: User) -> list[StoryTurn]:
    """Each is exactly as the reviewers would see it."""
    _check_owner(call, user)
    return caller_of(call.run).story_of(call)


def is_own_chat(call: Call, user: User) -> bool:
    """In person: the owners of a service account cannot read its chats."""
    return user.pk == call.requester_id and call.origin == Run.Kind.CHAT


def _check_owner(call: Call, user: User) -> None:
    if is_own_chat(call, user):
        return
    if user.pk != call.requester_id:
        raise Forbidden(_("Only the person who asked can show the chat."))
    raise Conflict(_("This call was not made in a chat, so it has no earlier turns."))


@locks.transaction()
def show(call: Call, user: User, turn_ids: Iterable[UUID]) -> None:
    """Show these turns in place of those shown so far. Taking some back is possible after the call has ended, too."""
    check_scope(user, Scope.CHAT)
    states.refresh(call)
    _check_owner(call, user)
    chosen, before = set(map(str, turn_ids)), set(call.story_turns)
    if chosen == before:
        return
    if added := chosen - before:
        if call.state != Call.State.PENDING:
            raise Conflict(_("This call is no longer waiting, so no more of the chat was shown."))
        if unknown := added - {str(turn.id) for turn in caller_of(call.run).story_of(call)}:
            words = _("The turn %(id)s cannot be shown. Only the last turns that led to this call can.")
            raise Refused(words % {"id": min(unknown)})
    rows.change(call, story_turns=sorted(chosen))
    record("call.story_shown" if added else "call.story_withdrawn", call, user, turns=call.story_turns)
    states.announce(call)
