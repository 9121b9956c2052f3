"""Kept calls, away from their own cards: at the end of their chat, and with the message that told the model."""

from dataclasses import dataclass

from django.utils.text import Truncator

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.calls.unavailable_servers import awaits_sign_in
from chatapp.chats import kept_calls
from chatapp.chats.models import Conversation, ToldOutcome, Turn
from chatapp.web.presenters.cards import Card

LONGEST_RESULT = 300


@dataclass(frozen=True)
class KeptCall:
    card: Card

    @property
    def has_ended(self) -> bool:
        return self.card.call.state not in Call.OPEN

    @property
    def needs_sign_in(self) -> bool:
        call = self.card.call
        return awaits_sign_in(call.run_id) and Call.objects.filter(pk=call.pk).awaiting_sign_in().exists()

    @property
    def result(self) -> str:
        """Its start. The call's own page has the whole of it."""
        call = self.card.call
        if not call.has_result or call.state == Call.State.UNKNOWN:
            return ""
        return Truncator(call.result[: LONGEST_RESULT + 1]).chars(LONGEST_RESULT)


def untold(user: User, conversation: Conversation, last: Turn) -> list[KeptCall]:
    return _shown(user, kept_calls.untold(conversation, last))


def told(user: User, outcomes: list[ToldOutcome]) -> list[KeptCall]:
    return _shown(user, [outcome.call_as_told for outcome in outcomes])


def _shown(user: User, calls: list[Call]) -> list[KeptCall]:
    return [KeptCall(card) for card in Card.for_calls(calls, user)] if calls else []
