"""Who sees a preview. Pages and the API both ask here."""

from chatapp.accounts.models import User
from chatapp.calls.gate.votes import may_vote
from chatapp.calls.models import Call, Preview


def shown_to(call: Call, viewer: User) -> Preview | None:
    """Only those whom the call asks. A requester must not get by a preview what they would need reviewers to read."""
    if not (preview := call.preview):
        return None
    if any(need.group_name or not preview.is_for_reviewers for need in may_vote(call, viewer)):
        return preview
    return None


def in_words(preview: Preview) -> str:
    return "\n".join(filter(None, [preview.note, preview.text]))
