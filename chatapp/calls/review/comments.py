"""The conversation on a waiting call, between those whom it asks and its requester's side."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from chatapp.accounts.models import Scope, Token, User
from chatapp.accounts.owners import acts_for
from chatapp.accounts.tokens import check_scope
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.gate.votes import may_vote
from chatapp.calls.models import Call, Comment
from chatapp.calls.runs import caller_of
from chatapp.lib import locks, rows
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Forbidden
from chatapp.lib.related import prefetch
from chatapp.lib.text import tidy

LONGEST = 2_000
MOST_FROM_A_SIDE = 50  # so that neither side can use up the other's room


def takes_part(call: Call, user: User) -> bool:
    return user.pk == call.requester_id or bool(may_vote(call, user)) or acts_for(user, call.requester)


def shown_to(call: Call, viewer: User) -> list[Comment]:
    """Pages and the API both ask here. Others can see a call too, such as the reviewers of a later one in its turn."""
    return call.stored_comments if call.has_comments and takes_part(call, viewer) else []


def read_ahead(calls: Iterable[Call]) -> None:
    prefetch([call for call in calls if call.has_comments], "comments")


def has_two_sides(call: Call) -> bool:
    """A person who alone decides on a call in their own chat has nobody to write to."""
    return any(need.group_name for need in call.stored_requirements) or call.is_unattended


def writes_as_reviewer(call: Call, user: User) -> bool:
    """Whoever decides on their own program's call questions it, unless the last question is someone else's."""
    if not may_vote(call, user):
        return False
    if not acts_for(user, call.requester):
        return True
    askers = [each.user_id for each in call.stored_comments if each.is_question]
    return call.is_unattended and (not askers or askers[-1] == user.pk)


def has_room(call: Call, *, is_question: bool) -> bool:
    return sum(each.is_question == is_question for each in call.stored_comments) < MOST_FROM_A_SIDE


@locks.transaction()
def write(call: Call, user: User, text: str) -> None:
    text = tidy(text, _("The comment"), LONGEST, required=True)
    check_scope(user, Scope.CHAT, Scope.DECIDE)
    states.refresh(call)
    if not takes_part(call, user):
        raise Forbidden(_("Only its requester and those who decide on this call can comment on it."))
    if call.state != Call.State.PENDING:
        raise Conflict(_("This call is no longer waiting, so your comment was not added."))
    comment = Comment(call=call, user=user, username=user.username, text=text)
    comment.is_question = writes_as_reviewer(call, user)
    if not comment.is_question:
        call.comments.filter(is_question=True).update(is_answered=True)
    _add(comment)


def write_as_agent(call: Call, agent: Token, text: str, question_to_answer: int) -> None:
    """Call this under the lock of a pending call. It answers no question that the agent has yet to read."""
    call.comments.filter(is_question=True, pk__lte=question_to_answer).update(is_answered=True)
    owner = agent.user
    comment = Comment(call=call, user=owner, username=owner.username, by_agent=True, text=text, is_question=False)
    _add(comment, api_token=agent.pk, by_agent=True)


def _add(comment: Comment, **facts: object) -> None:
    call = comment.call
    if not has_room(call, is_question=comment.is_question):
        words = _("A call takes at most %(most)s comments from each side, so this one was not added.")
        raise Conflict(words % {"most": MOST_FROM_A_SIDE})
    rows.insert(comment)
    rows.change(call, has_comments=True)
    record("call.commented", call, comment.user, comment=comment.pk, text=digest(comment.text), **facts)
    states.announce(call)
    if comment.is_question:
        caller_of(call.run).pass_on_question()
