"""Whether a stored call and its decisions are what the audit log recorded.

Every row about the call is compared, not only the last: that one would seal whatever was altered before it.
"""

from dataclasses import dataclass
from itertools import pairwise
from uuid import UUID

from django.db import DataError
from django.utils.translation import gettext as _

from chatapp.audit import chain
from chatapp.audit.models import Entry
from chatapp.calls import states
from chatapp.calls.models import Call, seals
from chatapp.calls.states import MOVES
from chatapp.lib import locks
from chatapp.lib.errors import Conflict

_STATES = {f"call.{state}": state for state in Call.State.values} | {"call.restored": Call.State.PENDING}
_RULINGS = ("call.reviewed", "call.advanced", "call.escalated", "call.rerouted")


class Altered(Conflict):
    def __init__(self, part: str, entry: Entry) -> None:
        super().__init__(f"The database disagrees with audit row {entry.id} about this call's {part}.")


@dataclass(frozen=True)
class History:
    call: Call
    entries: list[Entry]


@locks.transaction()
def history_of(pk: UUID) -> History:
    """Read at one moment, so that a vote that lands meanwhile does not look like an alteration."""
    states.lock(pk)
    try:
        call = Call.objects.defer("result", "parts").prefetch_related("decisions", "requirements").get(pk=pk)
    except (ValueError, DataError):
        raise Conflict(_("This call was altered in the database, and cannot be read.")) from None
    return History(call, list(chain.read(Entry.objects.filter(subject_id=str(pk)))))


def check(history: History) -> None:
    """Raises a Conflict that names what differs."""
    call, entries = history.call, history.entries
    for step, entry in enumerate(entries, 1):
        chain.check(entry)
        if entry.facts.get("step") != step:
            raise Conflict(_("An audit row about this call is missing before row %(id)s.") % {"id": entry.id})
    if not any(entry.action in _STATES for entry in entries):
        raise Conflict(_("The audit log has no record of this call."))
    if call.requester_id not in (None, entries[0].actor_id):
        raise Altered("requester", entries[0])
    _compare(entries, "request", seals.request(call))
    _check_mode(call, entries)
    _check_decisions(call, entries)
    _check_arguments(call, entries)
    _check_outcome(call, entries)
    _check_count(call, entries)
    if call.was_restored != any(entry.action in ("call.restored", "call.doubted") for entry in entries):
        raise Altered("restore", entries[-1])


def check_nothing_is_missing(history: History) -> None:
    """A call may have been wound back, with some of its rows removed. That leaves a gap among the rows around them."""
    first, last = history.entries[0], history.entries[-1]
    chain.verify(after=chain.Head(first.id, first.hash), until=None if history.call.state in MOVES else last.id)


def _compare(entries: list[Entry], part: str, seal: str) -> None:
    for entry in entries:
        if entry.facts["seals"][part] != seal:
            raise Altered(part, entry)


def _check_mode(call: Call, entries: list[Entry]) -> None:
    """An upgrade made some unsent hosted calls direct, so only their rows from before it may be silent on the mode."""
    if call.was_hosted and (call.hosted or (call.started_at and "hosted" not in entries[-1].facts["seals"])):
        raise Altered("mode", entries[-1])
    for entry in entries:
        if entry.facts["seals"].get("hosted", call.hosted) != call.hosted:
            raise Altered("mode", entry)


def _check_count(call: Call, entries: list[Entry]) -> None:
    """The approvals that are shown as counted must be those that the gate went by."""
    votes = list(call.decisions.all())
    discounts = seals.discounts(votes)
    recounted = max((entry.id for entry in entries if entry.action == "call.recounted"), default=0)
    for entry in entries:
        if entry.id >= recounted and entry.facts["seals"].get("discounts", discounts) != discounts:
            raise Altered("decisions", entry)
    if not call.started_at:
        return
    approved = max((entry.id for entry in entries if entry.action == "call.approved"), default=0)
    sent = next((entry for entry in entries if entry.id > approved and entry.action == "call.running"), None)
    voters = [entry.actor_id for entry in entries if entry.action == "call.vote"]
    counted = {voter for voter, vote in zip(voters, votes, strict=True) if not vote.why_not_counted}
    if sent and counted != set(sent.facts["seals"]["counted"]):
        raise Altered("decisions", sent)


def _check_decisions(call: Call, entries: list[Entry]) -> None:
    votes, cast = list(call.decisions.all()), 0
    seal, voters = seals.decisions(call, []), set()
    for entry in entries:
        if entry.action == "call.vote":
            cast += 1
            seal = seals.decisions(call, votes[:cast])
            if cast > len(votes) or votes[cast - 1].user_id not in (None, entry.actor_id):
                raise Altered("decisions", entry)
            voters.add(entry.actor_id)
        _compare([entry], "decisions", seal)
        if not voters.issuperset(entry.facts["seals"]["counted"]):
            raise Altered("decisions", entry)
    if cast < len(votes):
        raise Altered("decisions", entries[-1])


def _check_arguments(call: Call, entries: list[Entry]) -> None:
    edits = {vote.revision: vote.arguments_json for vote in call.decisions.all() if vote.is_edit}
    text = call.proposed_json or call.arguments_json
    seal = seals.arguments(call, 1, text)
    for entry in entries:
        if entry.action == "call.edited":
            text = edits.get(entry.facts["revision"], "")
        if entry.action in ("call.edited", "call.restored", "call.preview_changed"):
            seal = seals.arguments(call, entry.facts["revision"], text)
        _compare([entry], "arguments", seal)
    _compare(entries[-1:], "arguments", seals.arguments(call, call.revision, call.arguments_json))
    if call.is_edited != bool(edits):
        raise Altered("arguments", entries[-1])


def _check_outcome(call: Call, entries: list[Entry]) -> None:
    moves = [entry for entry in entries if entry.action in _STATES]
    for before, entry in pairwise(moves):
        was, became = _STATES[before.action], _STATES[entry.action]
        if not (was in Call.OPEN if entry.action == "call.restored" else states.may_move(call, was, became)):
            raise Conflict(
                _("Audit row %(id)s shows that this call's state was altered after row %(other_id)s.")
                % {"id": entry.id, "other_id": before.id}
            )

    def since(*actions: str) -> list[Entry]:
        start = max((entry.id for entry in entries if entry.action in actions), default=moves[-1].id)
        return [entry for entry in entries if entry.id >= start]

    _compare(since(*_STATES, "call.repeated"), "outcome", seals.outcome(call))
    _compare(since("call.running") if call.started_at else since(*_STATES, *_RULINGS), "rules", seals.rules(call))
