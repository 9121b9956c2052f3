"""A chat as someone sees it with whom it is shared. Its templates hold no control, whatever else that person may do."""

from typing import Any

from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects

from chatapp.accounts.models import User
from chatapp.chats import branches
from chatapp.chats.history.transcripts import of_hidden_writes
from chatapp.chats.models import Conversation, Turn
from chatapp.web.presenters import parts
from chatapp.web.presenters.cards import Card

TURNS_ON_A_PAGE = 50


def page_with(turn: Turn) -> int:
    return turn.depth // TURNS_ON_A_PAGE + 1


def thread(reader: User, chat: Conversation, page: int | str | None) -> dict[str, Any]:
    turns = Paginator(branches.in_view(chat).reverse(), TURNS_ON_A_PAGE).get_page(page)
    calls = [call for turn in turns for response in turn.responses.all() for call in response.calls]
    prefetch_related_objects(calls, "requirements", "decisions")
    cards = {call.proposal.item_id: Card(call, reader, is_mine_to_act_on=False) for call in calls}
    copies = parts.produced_in(chat)
    return {
        "shared": chat,
        "page": turns,
        "hidden_writes": of_hidden_writes(branches.hidden_writes(chat.pk).count()),
        "turns": [(turn, parts.of_turn(turn, cards, copies)) for turn in turns],
    }
