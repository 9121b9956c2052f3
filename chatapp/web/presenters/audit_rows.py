"""Audit rows, as a page shows them."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.audit.models import Entry
from chatapp.lib.data import as_object

_STEPS = {
    "call.proposed": gettext_lazy("The model asked for it"),
    "call.pending": gettext_lazy("Held for approval"),
    "call.reviewed": gettext_lazy("Its rules changed"),
    "call.recounted": gettext_lazy("Which approvals count changed"),
    "call.delayed": gettext_lazy("It could not be sent, and waited to be tried again"),
    "call.restored": gettext_lazy("Restored from a backup, without its approvals. It may have run"),
    "call.doubted": gettext_lazy("Sayso was away, and may have come back from a snapshot. It may have run"),
    "call.edited": gettext_lazy("Arguments edited"),
    "call.approved": gettext_lazy("Cleared to be sent"),
    "call.running": gettext_lazy("Sending began"),
    "call.needs_input": gettext_lazy("The server asked a question"),
    "call.answered": gettext_lazy("The question was answered"),
    "call.cancel_asked": gettext_lazy("Asked to stop"),
    "call.repeated": gettext_lazy("Sent again"),
    "call.succeeded": gettext_lazy("Ran"),
    "call.unknown": gettext_lazy("No answer came"),
    "call.answered_late": gettext_lazy("The server answered after all, and contradicted the settlement"),
    "call.cancelled": gettext_lazy("Withdrawn"),
    "call.failed": gettext_lazy("Failed"),
    "call.denied": gettext_lazy("Denied"),
    "call.blocked": gettext_lazy("Blocked"),
    "call.expired": gettext_lazy("Expired"),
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
        return [
            cls(entry, names.get(entry.actor_id, _("deleted user %(actor_id)s") % {"actor_id": entry.actor_id}))
            for entry in entries
        ]

    @property
    def call_id(self) -> UUID | None:
        with suppress(ValueError):
            return UUID(str(self.entry.subject_id)) if self.entry.action[:5] == "call." else None
        return None

    @property
    def token_id(self) -> object:
        return as_object(self.entry.facts).get("api_token")

    @property
    def words(self) -> str:
        action, facts = str(self.entry.action), as_object(self.entry.facts)
        if action == "call.vote":
            return _("Approval given") if facts.get("approve") else _("Denial given")
        if action == "call.proposed" and facts.get("by_hand"):
            return _("Asked for by hand")
        return str(_STEPS.get(action) or action.removeprefix("call.").capitalize())
