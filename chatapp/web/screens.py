"""What each part of a page shows. Views and the socket both ask here, so a live page equals a reloaded one."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from chatapp.accounts.models import User
from chatapp.approvals import queue as approvals
from chatapp.conversations import absences
from chatapp.conversations.actions import usual_servers
from chatapp.conversations.models import Absence, Call, Conversation, Response, Turn
from chatapp.engine.opening import DEFAULT_INSTRUCTIONS
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import ChatModel, Provider
from chatapp.servers.models import Controls, Server
from chatapp.web.cards import Card

Context = dict[str, Any]
SIDEBAR_CHATS = 40


def sidebar_chats(user: User) -> Context:
    chats = list(Conversation.objects.visible_to(user).defer("instructions", "head__text")[: SIDEBAR_CHATS + 1])
    since = timezone.now() - timedelta(days=1)
    groups = {
        "Recent": [chat for chat in chats[:SIDEBAR_CHATS] if chat.updated_at >= since],
        "Earlier": [chat for chat in chats[:SIDEBAR_CHATS] if chat.updated_at < since],
    }
    return {"chat_groups": groups, "has_more_chats": len(chats) > SIDEBAR_CHATS}


def waiting_count(user: User) -> Context:
    return {"waiting_count": approvals.waiting_for(user).count()}


@dataclass(frozen=True)
class Offer:
    server: Server
    tools: int
    needs_sign_in: bool


def _offer(server: Server, user: User) -> Offer:
    tools = set(server.enabled_tools).intersection(server.tools_for(user))
    return Offer(server, len(tools), server.lacks_account(user))


def chat_settings(user: User, conversation: Conversation | None) -> Context:
    models = list(ChatModel.objects.offered_to(user))
    servers = list(Server.objects.usable_by(user).prefetch_related("tools"))
    wanted = set(conversation.servers.all() if conversation else usual_servers(user))
    chosen = [server for server in servers if server in wanted]
    model = conversation.model if conversation else next(iter(models), None)
    return {
        "conversation": conversation,
        "models": models,
        "model": model,
        "names_providers": len({each.name for each in models}) < len(models),
        "servers": [_offer(server, user) for server in servers],
        "chosen_servers": chosen,
        "all_stopped": bool(chosen) and Controls.current().all_stopped,
        "stopped": [server for server in chosen if server.is_stopped],
        "tool_count": sum(_offer(server, user).tools for server in chosen),
        "default_instructions": DEFAULT_INSTRUCTIONS,
        "builtin": Provider.objects.filter(kind=BUILTIN).first() if model and model.provider.is_builtin else None,
        "may_connect": user.is_admin or settings.DEMO,
    }


@dataclass(frozen=True)
class Part:
    """One block of an answer: text, a call, or the place where text is streaming in."""

    key: str
    text: str = ""
    card: Card | None = None
    stream: int | None = None


@dataclass(frozen=True)
class ShownTurn:
    turn: Turn
    parts: list[Part]
    is_last: bool

    @property
    def stream(self) -> int | None:
        return self.parts[-1].stream if self.parts else None

    @property
    def sign_ins(self) -> list[Absence]:
        return absences.waiting(self.turn)

    @property
    def is_thinking(self) -> bool:
        busy = any(part.stream or (part.card and part.card.call.state in Call.OPEN) for part in self.parts)
        return self.turn.state == Turn.State.RUNNING and not busy


def thread(user: User, conversation: Conversation, only: set[str] | None = None) -> Context:
    turns = Turn.objects.whole()
    if only is None:
        shown = turns.leading_to(conversation.head)
    else:
        shown = list(turns.filter(conversation=conversation, pk__in=only))
    calls = [call for turn in shown for response in turn.responses.all() for call in response.calls.all()]
    cards = {card.call.item_id: card for card in Card.for_calls(calls, user)}
    return {
        "conversation": conversation,
        "turns": [ShownTurn(turn, _parts(turn, cards), turn.pk == conversation.head_id) for turn in shown],
    }


def _parts(turn: Turn, cards: dict[int | None, Card]) -> list[Part]:
    parts, kept = [], turn.kept_responses
    for response in turn.responses.all():
        # Text keeps its key when it has finished streaming, so the page keeps its blocks and a reader's selection.
        key = f"text-{response.pk}"
        if response.state == Response.State.STREAMING and turn.is_open:
            parts.append(Part(key, response.text, stream=response.pk))
            continue
        texts = [item for item in response.items.all() if item.text and response.state == Response.State.COMPLETE]
        if response.text and not texts and response in kept:
            parts.append(Part(key, response.text))
        for item in response.items.all():
            if card := cards.get(item.pk):
                parts.append(Part(f"call-{card.call.pk}", card=card))
            elif item in texts:
                parts.append(Part(key if item == texts[0] else f"item-{item.pk}", item.text))
    return parts
