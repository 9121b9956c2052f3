"""The conversation on a call, and its story, as one person sees them."""

from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.calls.models import Call, Comment, Run
from chatapp.calls.review import comments, story
from chatapp.calls.runs import StoryTurn


@dataclass
class Discussion:
    call: Call
    viewer: User

    @cached_property
    def comments(self) -> list[Comment]:
        return comments.shown_to(self.call, self.viewer)

    @cached_property
    def can_write(self) -> bool:
        if self.call.state != Call.State.PENDING or not (comments.has_two_sides(self.call) or self.comments):
            return False
        return comments.takes_part(self.call, self.viewer)

    @cached_property
    def as_reviewer(self) -> bool:
        return comments.writes_as_reviewer(self.call, self.viewer)

    @property
    def has_open_question(self) -> bool:
        return any(each.is_open for each in self.comments)

    @property
    def status(self) -> str:
        if self.call.state != Call.State.PENDING or not self.comments:
            return ""
        if self.has_open_question:
            return _("Question open")
        return _("Answered") if any(each.is_answered for each in self.comments) else _("Has a comment")

    @property
    def invitation(self) -> str:
        if self.as_reviewer:
            return _("Ask the agent") if self.call.agent_id else _("Ask a question")
        return _("Answer") if self.has_open_question else _("Add a comment")

    @property
    def who_reads(self) -> str:
        if self.call.agent_id and self.as_reviewer:
            return _("The agent is given your question. The call goes on waiting.")
        if self.call.origin == Run.Kind.CHAT:
            return _("The requester and the reviewers see it, and the model does not.")
        return _("The requester and the reviewers see it.")

    @property
    def longest(self) -> int:
        return comments.LONGEST

    @cached_property
    def story(self) -> list[StoryTurn]:
        return story.shown_to(self.call, self.viewer)

    @property
    def can_show_story(self) -> bool:
        return story.is_own_chat(self.call, self.viewer) and self.can_write

    @property
    def can_take_story_back(self) -> bool:
        return story.is_own_chat(self.call, self.viewer) and bool(self.call.story_turns)

    @property
    def is_empty(self) -> bool:
        return not (self.comments or self.can_write or self.can_take_story_back)
