"""Audit rows, as a page shows them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from chatapp.accounts.models import User
from chatapp.audit.models import Entry

_STEPS = {
    "call.proposed": "The model asked for it",
    "call.pending": "Held for approval",
    "call.reviewed": "Its rules changed",
    "call.edited": "Arguments edited",
    "call.approved": "Cleared to be sent",
    "call.running": "Sending began",
    "call.needs_input": "The server asked a question",
    "call.answered": "The question was answered",
    "call.cancel_asked": "Asked to stop",
    "call.repeated": "Sent again",
    "call.succeeded": "Ran",
    "call.unknown": "No answer came",
    "call.answered_late": "The server answered after all, and contradicted the settlement",
    "call.cancelled": "Withdrawn",
}


@dataclass(frozen=True)
class Row:
    entry: Entry
    actor: str

    @classmethod
    def for_entries(cls, entries: Iterable[Entry]) -> list["Row"]:
        entries = list(entries)
        ids = {entry.actor_id for entry in entries if isinstance(entry.actor_id, int)}
        names: dict[int | None, str] = {None: "", **dict(User.objects.filter(pk__in=ids).values_list("pk", "username"))}
        return [cls(entry, names.get(entry.actor_id, f"deleted user {entry.actor_id}")) for entry in entries]

    @property
    def call_id(self) -> UUID | None:
        with suppress(ValueError):
            return UUID(str(self.entry.subject_id)) if self.entry.action[:5] == "call." else None
        return None

    @property
    def token_id(self) -> object:
        return self.entry.facts.get("api_token") if isinstance(self.entry.facts, dict) else None

    @property
    def words(self) -> str:
        action, facts = str(self.entry.action), self.entry.facts
        if action == "call.vote":
            return "Approval given" if isinstance(facts, dict) and facts.get("approve") else "Denial given"
        if action == "call.proposed" and isinstance(facts, dict) and facts.get("by_hand"):
            return "Asked for by hand"
        return _STEPS.get(action) or action.removeprefix("call.").capitalize()
