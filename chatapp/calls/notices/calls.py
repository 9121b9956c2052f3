"""Notices of calls. They follow from the call's rows and from what has been said, so composing twice is harmless."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from itertools import takewhile
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.accounts.owners import speakers_of
from chatapp.calls.gate.votes import may_vote, open_to, voters_by_rule
from chatapp.calls.models import Call, Requirement
from chatapp.calls.notices import wording
from chatapp.calls.review.comments import takes_part
from chatapp.calls.runs import caller_of, kept
from chatapp.notifications import actions
from chatapp.notifications.models import Channel, Notice, NoticeEvent

State, Event = Call.State, Notice.Event
EARLIEST_REMINDER = timedelta(hours=1)  # before expiry; a short wait is reminded of in its last quarter
SEEN = "seen"  # it is no longer newly proposed
MANAGERS = 0  # stands among the ids of groups, so that a channel for all reviewers hears of a manager's stage
COMMENT = "comment"
STORY = "story"  # its requester has shown turns of the chat


def compose(event: NoticeEvent) -> None:
    call = Call.objects.filter(pk=event.subject_id).select_related("requester").first()
    if not call:
        actions.mark_told(event, [], is_over=True)
    elif call.state == State.PENDING:
        _waiting(call, event)
    elif call.state == State.UNKNOWN:
        _in_doubt(call, event)
    elif call.state in Call.OPEN:
        _under_way(call, event)
    else:
        _finished(call, event)


def _waiting(call: Call, event: NoticeEvent) -> None:
    assert call.expires_at
    people, groups = _deciders(call), _groups(_unmet(call))
    facts = _Facts(event, f"waiting.{call.revision}")
    new_people, new_groups = facts.new_people(people), facts.new_groups(groups)
    if SEEN not in event.told and call.revision == 1 and not _is_out_of_sight(call):
        new_people = [user for user in new_people if user.pk != call.requester_id]  # the card is in front of them

    remind_at = call.expires_at - min(EARLIEST_REMINDER, (call.expires_at - call.created_at) / 4)
    is_late = remind_at <= timezone.now()
    if is_late and facts.is_new(f"reminded.{call.expires_at.isoformat()}"):
        actions.tell(wording.waiting(call, Event.EXPIRING), people, _channels(groups))
    elif new_people or new_groups:
        actions.tell(wording.waiting(call, Event.WAITING), new_people, _channels(new_groups))
    if _is_stuck(call):
        actions.tell(
            wording.stuck(call), [admin for admin in User.objects.admins() if facts.is_new(f"stuck.{admin.pk}")]
        )
    talk = {*_told_of_talk(event), *_commented(call, event), *_story_shown(call, event)}
    told = [SEEN, *facts.true, *sorted(talk)]
    actions.mark_told(event, told, until=None if is_late else remind_at)


def _told_of_talk(event: NoticeEvent) -> list[str]:
    """A comment or a story is news once, however often the call waits anew and whoever has yet to vote."""
    return [fact for fact in event.told if fact.partition(".")[0] in (COMMENT, STORY)]


def _commented(call: Call, event: NoticeEvent) -> list[str]:
    """Tell the other side, once for all that one side writes in a row. Gives the facts that are now told."""
    if not (said := call.stored_comments):
        return []
    in_a_row = list(takewhile(lambda each: each.is_question == said[-1].is_question, reversed(said)))
    first, authors = in_a_row[-1], {each.user_id for each in in_a_row if not each.by_agent}
    facts = _Facts(event, f"{COMMENT}.{first.pk}")
    if first.is_question:
        people, groups = _speakers(call), set()
    else:
        people, groups = _askers(call) or _deciders(call), _groups(_unmet(call))
    people = facts.new_people([user for user in people if user.pk not in authors])
    actions.tell(wording.commented(call, first), people, _channels(facts.new_groups(groups)))
    return facts.true


def _story_shown(call: Call, event: NoticeEvent) -> list[str]:
    """Showing the chat can be all the answer that a question gets. That is told once, whatever is shown later."""
    if STORY in event.told or not call.story_turns:
        return []
    if any(each.is_open for each in call.stored_comments):
        actions.tell(wording.story_shown(call), _askers(call))
    return [STORY]


def _under_way(call: Call, event: NoticeEvent) -> None:
    """What was told of its wait is forgotten, so should it wait again, its reviewers hear again."""
    told = [SEEN, *_told_of_talk(event)]
    if request := _request_of(call):
        kind, key = request
        facts = _Facts(event, f"{kind}.{key}")
        actions.tell(wording.asking(call, kind), facts.new_people(_speakers(call)))
        told += facts.true
    # No event is raised at the end of a call that needed no approval.
    actions.mark_told(event, told, is_over=not call.stored_requirements)


def _request_of(call: Call) -> tuple[str, int] | None:
    """What the server of a call out of sight wants of a person, and the id of that question or wait."""
    if call.state not in Call.OPEN or not _is_out_of_sight(call):
        return None
    if call.state == State.NEEDS_INPUT and (question := call.last_question) and question.answers is None:
        return Event.QUESTION, question.pk
    if wait := call.run.unavailable.filter(server=call.server_id, is_waiting=True).first():
        return Event.SIGN_IN, wait.pk
    return None


def _is_out_of_sight(call: Call) -> bool:
    return call.is_unattended or Call.objects.filter(kept(), pk=call.pk).exists()


def _in_doubt(call: Call, event: NoticeEvent) -> None:
    facts, groups = _Facts(event, "unknown"), _groups(call.requirements.all())
    people = facts.new_people(_concerned_by_doubt(call))
    actions.tell(wording.in_doubt(call), people, _channels(facts.new_groups(groups)))
    actions.mark_told(event, [*facts.true, *_told_of_talk(event)])


def _finished(call: Call, event: NoticeEvent) -> None:
    facts, groups = _Facts(event, "finished"), _groups(call.requirements.all())
    if facts.is_new(call.state) and (groups or call.settled):
        people = [] if _is_requesters_doing(call) else _speakers(call)
        actions.tell(wording.finished(call), people, _channels(groups))
    actions.mark_told(event, facts.true, is_over=True)


def maybe_untold() -> set[UUID]:
    """Pending calls, but for those whose groups have all been told. Composing for thousands would take minutes."""
    members, admins = defaultdict(list), list(User.objects.admins())
    for group, user in User.objects.deciders().exclude(groups=None).values_list("groups", "pk"):
        members[group].append(user)
    expected: dict[UUID, set[str]] = defaultdict(lambda: {SEEN})
    unmet = Requirement.objects.filter(is_open=True, call__state=State.PENDING, received__lt=F("approvals")).order_by()
    unmet = unmet.defer("when", "totals")
    for need in unmet.annotate(
        call_revision=F("call__revision"), requester=F("call__requester"), owners=F("call__requester__owners")
    ).iterator():
        groups = _groups([need])
        if need.group_name:
            people = [user for group in groups for user in members[group]]
            people += filter(None, [need.manager_id])
        else:
            people = members[need.owners] if need.owners else [need.requester]
        facts = [f"user.{user}" for user in people] + [f"group.{group}" for group in groups]
        facts += [f"stuck.{admin.pk}" for admin in admins if need.is_stuck]
        expected[need.call_id].update(f"waiting.{need.call_revision}.{fact}" for fact in facts)
    reminders = NoticeEvent.objects.filter(about=NoticeEvent.About.CALL, due_at__gt=timezone.now())
    told = dict(reminders.values_list("subject_id", "told"))
    return {pk for pk, facts in expected.items() if facts != set(told.get(str(pk), ()))}


def is_current(notice: Notice) -> bool:
    call = Call.objects.filter(pk=notice.data["call"]).first()
    if not call:
        return False
    if notice.event in (Event.QUESTION, Event.SIGN_IN):
        request = _request_of(call)
        return bool(request and request[0] == notice.event) and notice.user in _speakers(call)
    if notice.event == Event.COMMENT:
        if call.state != State.PENDING:
            return False
        if notice.user:
            return takes_part(call, notice.user)
        return notice.channel in _channels(_groups(_unmet(call)))
    if notice.event == Event.STUCK:
        return _is_stuck(call) and notice.user in User.objects.admins()
    is_in_time = call.expires_at is not None and call.expires_at > timezone.now()
    still_waits = call.state == State.PENDING and call.revision == notice.data["revision"] and is_in_time
    if notice.event == Event.FINISHED:
        people, needs = _speakers(call), list(call.requirements.all())
    elif notice.event == Event.UNKNOWN and call.state == State.UNKNOWN:
        people, needs = _concerned_by_doubt(call), list(call.requirements.all())
    elif notice.event != Event.UNKNOWN and still_waits:
        people, needs = _deciders(call), _unmet(call)
    else:
        return False
    return notice.channel in _channels(_groups(needs)) if notice.channel else notice.user in people


class _Facts:
    """What is true of an event now, and which of that has not been said."""

    def __init__(self, event: NoticeEvent, stage: str) -> None:
        self._told, self._stage = set(event.told), stage
        self.true: list[str] = []

    def is_new(self, fact: str) -> bool:
        self.true.append(f"{self._stage}.{fact}")
        return self.true[-1] not in self._told

    def new_people(self, people: list[User]) -> list[User]:
        return [user for user in people if self.is_new(f"user.{user.pk}")]

    def new_groups(self, groups: set[int]) -> set[int]:
        return {pk for pk in groups if self.is_new(f"group.{pk}")}


def _unmet(call: Call) -> list[Requirement]:
    return [need for need in call.stored_requirements if not need.is_met]


def _is_stuck(call: Call) -> bool:
    return call.state == State.PENDING and any(need.is_stuck for need in call.stored_requirements)


def _groups(needs: Iterable[Requirement]) -> set[int]:
    groups = set()
    for need in needs:
        groups.update(need.group_ids)
        if need.asks_manager and need.is_reached:
            groups.add(MANAGERS)
    return groups


def _channels(groups: set[int]) -> QuerySet[Channel]:
    """A call that asks only its requester is nobody else's business."""
    return Channel.objects.filter(Q(reviewers__in=groups) | Q(reviewers=None)) if groups else Channel.objects.none()


def _speakers(call: Call) -> list[User]:
    return list(speakers_of(call.requester_id or 0))


def _candidates(call: Call, needs: list[Requirement]) -> QuerySet[User]:
    is_concerned = Q(groups__in=_groups(needs)) | Q(pk__in=speakers_of(call.requester_id or 0))
    is_concerned |= Q(pk__in=[need.manager_id for need in needs if need.manager_id])
    found = User.objects.deciders().filter(is_concerned)
    return found.distinct().prefetch_related("groups")


def _deciders(call: Call) -> list[User]:
    """Those in whose `queue.to_decide` it stands."""
    needs, counted = _unmet(call), voters_by_rule(call)

    def may_add(user: User) -> bool:
        groups = {group.pk for group in user.groups.all()}
        return bool(open_to(user, [need for need in needs if need.admits(user, groups, call.requester)], counted))

    return list(filter(may_add, _candidates(call, needs)))


def _askers(call: Call) -> list[User]:
    """The reviewers who have put a question, and still review it."""
    askers = User.objects.filter(pk__in=[each.user_id for each in call.stored_comments if each.is_question])
    return [user for user in askers if may_vote(call, user)]


def _concerned_by_doubt(call: Call) -> list[User]:
    """Those in whose `queue.to_settle` it stands, and whoever speaks for its requester."""
    people = list(_candidates(call, list(call.requirements.all())))
    if Call.objects.stranded().filter(pk=call.pk).exists():
        people += [admin for admin in User.objects.admins() if admin not in people]
    return people


def _is_requesters_doing(call: Call) -> bool:
    if call.moved_by_requester:
        return True
    if call.state == State.CANCELLED:
        return caller_of(call.run).was_left_by_requester(call)
    last_vote = call.decisions.last()
    return bool(call.started_at and not call.settled and last_vote and last_vote.as_requester)
