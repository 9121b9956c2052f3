"""Which buttons a call gets. The same questions are asked when a message is drawn and, under the lock, at a click."""

from dataclasses import dataclass
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts import two_factor
from chatapp.accounts.models import User
from chatapp.calls.gate import votes
from chatapp.calls.models import Call
from chatapp.calls.notices import wording
from chatapp.calls.review import cautions

APPROVE, DENY, OPEN = "approve", "deny", "open"  # the buttons' `action_id`


@dataclass(frozen=True)
class Ticket:
    """A button's value: what was shown, and to whom."""

    call_id: UUID
    revision: int
    user_id: int
    fingerprint: str  # After a restore, the same revision can come again with other arguments.

    @classmethod
    def of(cls, call: Call, user: User) -> "Ticket":
        return cls(call.pk, call.revision, user.pk, call.fingerprint)

    @classmethod
    def read(cls, value: str) -> "Ticket":
        """Raises ValueError."""
        call_id, revision, user_id, fingerprint = value.split(" ")
        return cls(UUID(call_id), int(revision), int(user_id), fingerprint)

    def __str__(self) -> str:
        return f"{self.call_id} {self.revision} {self.user_id} {self.fingerprint}"


def is_asked(call: Call, user: User) -> bool:
    is_in_time = call.expires_at is not None and call.expires_at > timezone.now()
    return call.state == Call.State.PENDING and is_in_time and bool(votes.may_add(call, user))


def is_allowed_in_slack(call: Call) -> bool:
    return all(need.in_slack for need in call.stored_requirements)


def why_no_buttons(call: Call) -> str:
    if not is_allowed_in_slack(call):
        return _("A rule keeps this call out of Slack. Decide it in Sayso.")
    if two_factor.is_required():
        return _("Reviewers must use two-factor sign-in, which a click in Slack lacks. Decide it in Sayso.")
    return ""


def why_no_approve(call: Call, user: User) -> str:
    if reason := why_no_buttons(call):
        return reason
    if call.has_previews:
        reason = _("It has a preview.")
    elif warnings := cautions.of(call):
        reason = str(cautions.WORDS[warnings[0]])
    elif call.rule_messages:
        reason = _("A rule has a message about it.")
    elif votes.totals_shown_to(call, user):
        reason = _("Its card shows a total.")
    elif call.server and call.server.owner_id:
        reason = _("Its server is the requester's own.")
    elif not wording.shows_all(call):
        reason = _("This message does not show all of it exactly.")
    elif any(need.require_note for need in votes.may_vote(call, user)):
        reason = _("An approval needs a note.")
    else:
        return ""
    return _("%(reason)s To approve it, open it in Sayso.") % {"reason": reason}
