"""Where a turn stands among its versions, and what the others did."""

from dataclasses import dataclass
from uuid import UUID

from chatapp.accounts.models import User
from chatapp.calls.models import Call
from chatapp.chats import branches
from chatapp.chats.models import Turn
from chatapp.web.presenters.cards import Card


@dataclass(frozen=True)
class Fork:
    versions: list[UUID]
    number: int  # of this version, from 1
    hidden_writes: list[Card]

    @property
    def is_certain(self) -> bool:
        return any(card.call.state == Call.State.SUCCEEDED for card in self.hidden_writes)

    @property
    def previous(self) -> UUID | None:
        return self.versions[self.number - 2] if self.number > 1 else None

    @property
    def next(self) -> UUID | None:
        return self.versions[self.number] if self.number < len(self.versions) else None


def of_turns(turns: list[Turn], user: User) -> dict[UUID, Fork]:
    """For turns of one chat that are in view."""
    versions = branches.versions(turns)
    has_forks = any(len(versions[turn.parent_id]) > 1 for turn in turns)
    writes = branches.hidden_writes_by_fork(turns[0].conversation_id) if has_forks else {}
    return {
        turn.pk: Fork(
            versions[turn.parent_id],
            versions[turn.parent_id].index(turn.pk) + 1,
            Card.for_calls(writes[turn.parent_id], user) if turn.parent_id in writes else [],
        )
        for turn in turns
    }
