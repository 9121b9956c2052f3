"""A turn, as the gate knows it."""

from collections.abc import Container
from datetime import datetime
from functools import cached_property
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from chatapp import live
from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.runs import Caller, Origin, StoryTurn
from chatapp.calls.unavailable_servers import awaits_sign_in
from chatapp.chats import branches, kept_calls, story, turns
from chatapp.chats.models import Conversation, Response, Turn
from chatapp.chats.traces.models import Listing
from chatapp.lib import rows
from chatapp.lib.prepared import Remembered
from chatapp.lib.related import related
from chatapp.live import topics
from chatapp.servers.auth.access import Access
from chatapp.servers.models import Server
from chatapp.servers.modes import is_hosted


class TurnCaller(Caller):
    kept = Q(proposal__is_kept=True)

    @cached_property
    def turn(self) -> Turn | None:
        """None once the chat is deleted."""
        return turns.find(self.run.pk)

    def why_withdrawn(self) -> str:
        if not self.turn or not (self.turn.model or self.turn.by_hand):
            return "its chat or model was removed"
        if self.turn.hidden_at:
            return "the chat moved to another version"
        return ""

    def offers(self, server: Server) -> bool:
        return self.turn is not None and server in servers_of(self.turn)

    def hosts(self, server: Server) -> bool:
        return bool(self.turn and self.turn.model and is_hosted(server, self.turn.model.provider))

    def why_blocked(self, call: Call) -> str:
        if self.turn and call.server and not self.turn.conversation.allows(call.server, call.tool):
            return "This chat's assistant does not use this tool."
        return ""

    def why_asked(self, call: Call) -> str:
        """A call may do again what its model cannot see was done."""
        if reason := self._why_hidden_turns_ask(call):
            return reason
        if self.turn and kept_calls.of_same_tool(call, self.turn):
            return _("The model asked for this without knowing the outcome of an earlier call of the same tool.")
        return ""

    def _why_hidden_turns_ask(self, call: Call) -> str:
        if not self.turn or not branches.has_hidden_turns(self.run.chat_id):
            return ""
        hidden = branches.hidden_writes(self.run.chat_id).filter(endpoint=call.endpoint, tool=call.tool)
        if hidden.filter(fingerprint=call.fingerprint).exists():
            return _("An identical call already ran in another version of this chat. This would do it again.")
        # Asked the same thing twice, a model seldom words its arguments the same.
        if hidden.filter(run__turn__parent=self.turn.parent_id, run__turn__text=self.turn.text).exists():
            return _("This tool ran, or may have, in another answer to this message, with other arguments.")
        return ""

    def provider_tools_before(self, call: Call) -> list[str]:
        """The response that proposed the call counts too."""
        earlier = Response.objects.filter(turn__conversation=self.run.chat_id, started_at__lte=call.created_at)
        return [tool for tools in earlier.values_list("hosted_tools", flat=True) for tool in tools]

    def secrets(self) -> list[str]:
        if not self.turn:
            return []
        return secrets_of(
            self.turn, [Access.of(server, self.turn.conversation.owner) for server in servers_of(self.turn)]
        )

    def origin(self) -> Origin | None:
        if not self.turn:
            return None
        names = [file.name for file in related(self.turn, "attachments")]
        return Origin(self.turn.text, names, reverse("chat", args=[self.run.chat_id]))

    def story_of(self, call: Call, only: Container[UUID] | None = None) -> list[StoryTurn]:
        return story.leading_to(call, self.turn, self.secrets(), only) if self.turn else []

    def is_at_rest(self) -> bool:
        """A turn rests for a sign-in, for a hosted call's siblings, or after its provider refused a request."""
        if self.turn and self.turn.state == Turn.State.DONE and self.turn.run.is_open:
            return awaits_sign_in(self.run.pk)  # A kept call needs nothing else of its turn.
        return self.turn is not None and self.turn.state != Turn.State.RUNNING

    def was_left_by_requester(self, call: Call) -> bool:
        if not self.turn or self.turn.state == Turn.State.STOPPED:
            return True
        return call.server is not None and not self.turn.conversation.servers.contains(call.server)

    def follow_calls(self) -> None:
        if self.turn and self.turn.state == Turn.State.DONE and self.turn.conversation.has_kept_calls:
            kept_calls.follow(self.turn)
        else:
            turns.follow_calls(self.run.pk)

    def take_up_again(self, call: Call) -> bool:
        """All that the model has said since is that the outcome is unknown, which is no longer true."""
        turn = self.turn
        if not turn or turn.state in (Turn.State.DONE, Turn.State.STOPPED):
            return False
        later = turn.responses.filter(pk__gt=call.proposal.response_id)
        if turn.conversation.head_id != turn.pk or later.filter(proposals__isnull=False).exists():
            return False
        later.delete()
        if not turn.is_open:
            turns.move(turn, Turn.State.WAITING)
        return True

    def redraw(self) -> None:
        live.publish(topics.conversation(self.run.chat_id), "turn", turn=str(self.run.pk))

    def add_notice(self, notice: str) -> None:
        if self.turn:
            turns.add_notice(self.turn, notice)
            if kept_calls.in_view(self.turn.conversation).filter(run=self.run.pk).exists():
                kept_calls.mark_unseen(self.turn)

    def note_listing(self, label: str, began: datetime, ended: datetime) -> None:
        if self.turn:
            rows.insert(Listing(turn=self.turn, server_label=label, started_at=began, finished_at=ended))


def servers_of(turn: Turn) -> list[Server]:
    return _servers(turn.conversation_id, turn.conversation.owner)


def secrets_of(turn: Turn, accesses: list[Access]) -> list[str]:
    secrets = [secret for access in accesses for secret in access.secrets]
    return [*turn.model.provider.secrets, *secrets] if turn.model else secrets


@Remembered
def _servers(chat_id: UUID, user: User) -> QuerySet[Server]:
    """Shared ones first: an admin's server keeps its label if a personal one has the same."""
    chosen = Conversation.servers.through.objects.filter(conversation=chat_id).values("server")
    usable = Server.objects.usable_by(user).filter(pk__in=chosen)
    return usable.select_related("owner").order_by(F("owner").asc(nulls_first=True), "id")
