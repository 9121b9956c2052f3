"""Keyed hashes of the parts of a call. Its audit rows hold them, and `calls.evidence.integrity` compares them.

They leave out the foreign keys, which are cleared when a chat, server or person is deleted.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from chatapp.audit.keys import keyed
from chatapp.lib.related import related

if TYPE_CHECKING:
    from chatapp.calls.models.calls import Call

_DESTINATION = ("requester_name", "server_label", "endpoint", "destination", "definition")
_VOTE = (
    "id",
    "username",
    "revision",
    "approve",
    "reason",
    "arguments_json",
    "is_edit",
    "created_at",
    "group_ids",
    "as_requester",
    "token_id",
    "token_name",
)
_OUTCOME = ("state", "attempts", "settled", "reason", "finished_at")
TERMS = ("rule_name", "group_name", "approvals", "self_approval", "require_note")
PATH = ("stage", "asks_manager", "manager_name", "added_name", "reached_at", "escalated_at", "approvers")


def of(call: "Call") -> dict[str, Any]:
    """Rows of release 0.1.0 have no "discounts" and no "hosted"."""
    votes = related(call, "decisions")
    return {
        "request": request(call),
        "arguments": arguments(call, call.revision, call.arguments_json),
        "decisions": decisions(call, votes),
        "rules": rules(call),
        "outcome": outcome(call),
        # Plain ids, because a voter may be deleted later.
        "counted": sorted(set().union(*call.counted_voters.values())),
        "discounts": discounts(votes),
        "hosted": call.hosted,
    }


def request(call: "Call") -> str:
    """As it was proposed."""
    values = [*_values(call, _DESTINATION), call.hosted or call.was_hosted, call.tool, call.created_at]
    if call.agent_id is not None or call.agent_name:  # The seals of other calls stay as they were stored.
        values += [call.agent_id, call.agent_name]
    return _seal(call, "request", values, call.by_hand)


def discounts(votes: Iterable[Any]) -> dict[str, str]:
    return {str(vote.pk): vote.discount for vote in votes if vote.discount}


def arguments(call: "Call", revision: int, text: str) -> str:
    return _seal(call, "arguments", revision, text, bool(call.fingerprint))


def decisions(call: "Call", votes: Iterable[Any]) -> str:
    return _seal(call, "decisions", list(map(_vote, votes)))


def _vote(vote: Any) -> list[object]:
    """The seals of other votes stay as they were stored."""
    return _values(vote, (*_VOTE, "as_manager", "via") if vote.as_manager or vote.via else _VOTE)


def rules(call: "Call") -> str:
    """What let it go or stopped it, and when."""
    terms = [_values(need, TERMS + PATH if need.stage else TERMS) for need in related(call, "requirements")]
    return _seal(call, "rules", call.basis, terms, call.approved_at, call.started_at)


def outcome(call: "Call") -> str:
    # The gate rewords the note of an unsent call without an audit row.
    return _seal(call, "outcome", _values(call, _OUTCOME), "" if call.state in call.UNSENT else call.note)


def _values(row: object, names: tuple[str, ...]) -> list[object]:
    return [getattr(row, name) for name in names]


def _seal(call: "Call", part: str, *values: object) -> str:
    return keyed(part, str(call.pk), *values)[:32]
