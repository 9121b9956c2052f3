"""Who sees a preview. Pages and the API both ask here."""

from chatapp.accounts.models import User
from chatapp.calls.gate.votes import may_vote
from chatapp.calls.models import Call, Preview


def shown_to(call: Call, viewer: User) -> Preview | None:
    """Only those whom the call asks. The read needed nobody's click, so not even its requester sees it otherwise."""
    preview = call.preview
    return preview if preview and may_vote(call, viewer) else None


def in_words(preview: Preview) -> str:
    return "\n".join(filter(None, [preview.note, preview.text]))
