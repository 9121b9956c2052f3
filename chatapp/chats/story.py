"""The words of a chat that led to a call, as its reviewers may be shown them: without files or tools' results."""

from collections.abc import Container
from uuid import UUID

from chatapp.calls.models import Call
from chatapp.calls.runs import StoryTurn
from chatapp.chats.models import Proposal, Turn
from chatapp.chats.models.turns import branch_to
from chatapp.lib.related import prefetch
from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import clip
from chatapp.servers.models import Controls

MOST_TURNS = 20  # before the call's own
LONGEST_TEXT = 5_000  # of a message, and of its answer


def leading_to(call: Call, own: Turn, secrets: list[str], only: Container[UUID] | None) -> list[StoryTurn]:
    """Oldest first. The call's own turn is there if the assistant wrote something in it before the call."""
    if not (proposal := Proposal.objects.filter(call=call).first()):
        return []
    near = Turn.objects.filter(conversation=own.conversation_id, depth__range=(own.depth - MOST_TURNS, own.depth))
    turns = [turn for turn in branch_to(own.pk, near) if only is None or turn.pk in only]
    prefetch(turns, "responses", "attachments")
    scrubber, masker = Scrubber(secrets), Controls.current().masker

    story = []
    for turn in turns:
        said = [each.text.strip() for each in turn.kept_responses if each.pk <= proposal.response_id]
        texts = [clip(scrubber.text(text), LONGEST_TEXT) for text in (turn.text, "\n\n".join(filter(None, said)))]
        message, answer = masker.together(texts)
        if turn != own:
            story.append(StoryTurn(turn.pk, message, answer, [file.name for file in turn.attachments.all()]))
        elif answer:
            story.append(StoryTurn(turn.pk, "", answer, [], is_own=True))
    return story
