"""What each part of a page shows. Views and the socket both ask here, so a live page equals a reloaded one."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.paginator import Paginator
from django.db.models import prefetch_related_objects

from chatapp.accounts.models import User
from chatapp.calls import unavailable_servers
from chatapp.calls.models import Call, UnavailableServer
from chatapp.calls.review import queue as approvals
from chatapp.chats import branches, kept_calls
from chatapp.chats.actions import usual_servers
from chatapp.chats.history.transcripts import of_hidden_writes
from chatapp.chats.models import Conversation, Turn
from chatapp.chats.options import DEFAULT_INSTRUCTIONS, Options
from chatapp.chats.turns import sign_in_waits
from chatapp.lib.related import prefetch
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import Provider, models_offered_to
from chatapp.servers.models import Controls, Server
from chatapp.servers.models.servers import servers_usable_by
from chatapp.web.forms.options import shown_form
from chatapp.web.presenters import kept, parts
from chatapp.web.presenters.cards import Card, KnownServers
from chatapp.web.presenters.parts import Part

Context = dict[str, Any]
TURNS_AT_ONCE = branches.NEWEST
MANY_TURNS = 100  # for a page that is on its way to one far back
TURNS_ON_A_SHARED_PAGE = 50


def waiting_count(user: User) -> Context:
    return {"waiting_count": len(set(approvals.some_waiting(user)))}


@dataclass(frozen=True)
class ServerChoice:
    server: Server
    tools: int
    needs_sign_in: bool


def chat_settings(user: User, conversation: Conversation | None) -> Context:
    models = models_offered_to(user)
    servers = servers_usable_by(user)
    prefetch(servers, "tools")
    wanted = conversation.server_ids if conversation else {server.pk for server in usual_servers(user)}
    choices = []
    for server in servers:
        tools = set(server.enabled_tools).intersection(server.tools_for(user))
        allowed = [tool for tool in tools if not conversation or conversation.allows(server, tool.name)]
        choices.append(ServerChoice(server, len(allowed), server.lacks_account(user)))
    chosen = [server for server in servers if server.pk in wanted]
    model = conversation.model if conversation else next(iter(models), None)
    options = shown_form(conversation.options if conversation else Options())
    hosted_tools = options.options.hosted_tools
    return {
        "conversation": conversation,
        "models": models,
        "model": model,
        "names_providers": len({each.name for each in models}) < len(models),
        "servers": choices,
        "chosen_servers": chosen,
        "all_stopped": bool(chosen or hosted_tools) and Controls.current().all_stopped,
        "stopped": [server for server in chosen if server.is_stopped],
        "tool_count": sum(choice.tools for choice in choices if choice.server.pk in wanted) + len(hosted_tools),
        "options_form": options,
        "default_instructions": DEFAULT_INSTRUCTIONS,
        "builtin": Provider.objects.filter(kind=BUILTIN).first() if model and model.provider.is_builtin else None,
        "may_connect": user.is_admin or settings.DEMO,
    }


@dataclass(frozen=True)
class Fork:
    """Where a turn stands among its versions, and what the others did."""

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


@dataclass(frozen=True)
class ShownTurn:
    turn: Turn
    parts: list[Part]
    is_last: bool
    fork: Fork
    told: list[kept.KeptCall]  # the outcomes that went to the model with its message
    untold: list[kept.KeptCall]  # only the last turn shows these

    @property
    def answer(self) -> str:
        return "\n\n".join(part.text.strip() for part in self.parts if part.text)

    @property
    def stream(self) -> str | None:
        return self.parts[-1].stream if self.parts else None

    @property
    def sign_ins(self) -> list[UnavailableServer]:
        if any(part.card and part.card.call.proposal.is_kept for part in self.parts):
            return unavailable_servers.sign_in_waits(self.turn.pk)
        return sign_in_waits(self.turn)

    @property
    def looks_last(self) -> bool:
        """It has a button, or kept calls, that only the last turn has."""
        return self.is_last and (self.turn.is_cut_off or self.turn.can_retry or bool(self.untold))


def thread(user: User, conversation: Conversation) -> Context:
    """The newest turns of the branch in view."""
    return turns_shown(user, conversation, branches.some_in_view(conversation))


def turns_up_to(user: User, last: Turn, count: int) -> Context:
    earlier = branches.in_view(last.conversation).filter(depth__lte=last.depth)
    return turns_shown(user, last.conversation, earlier[:count])


def turns_shown(user: User, conversation: Conversation, newest_first: Iterable[Turn]) -> Context:
    turns = list(newest_first)[::-1]
    responses = [response for turn in turns for response in turn.responses.all()]
    calls = [call for response in responses for call in response.calls]
    prefetch([call for call in calls if call.has_previews and call.state in Call.UNSENT], "previews")
    cards = {card.call.proposal.item_id: card for card in Card.for_calls(calls, user)}
    has_content = any(response.text or response.items.all() for response in responses)
    copies = parts.produced_in(conversation) if has_content else []
    versions = branches.versions(turns)
    has_forks = any(len(versions[turn.parent_id]) > 1 for turn in turns)
    hidden_writes = branches.hidden_writes_by_fork(conversation.pk) if has_forks else {}
    outcomes = kept_calls.told_by_turn(conversation)
    shown = []
    for turn in turns:
        siblings = versions[turn.parent_id]
        writes = Card.for_calls(hidden_writes.get(turn.parent_id, []), user)
        fork = Fork(siblings, siblings.index(turn.pk) + 1, writes)
        is_last = turn.pk == conversation.head_id
        told = kept.told(user, outcomes[turn.pk])
        untold = kept.untold(user, conversation, turn) if is_last else []
        shown.append(ShownTurn(turn, parts.of_turn(turn, cards, copies), is_last, fork, told, untold))
    parts.draw(conversation, (part for each in shown for part in each.parts))
    return {"conversation": conversation, "turns": shown}


def shared_page_with(turn: Turn) -> int:
    return turn.depth // TURNS_ON_A_SHARED_PAGE + 1


def shared_thread(reader: User, chat: Conversation, page: int | str | None) -> Context:
    """A chat as someone sees it with whom it is shared. Its templates hold no control, whatever else they may do."""
    turns = Paginator(branches.in_view(chat).reverse(), TURNS_ON_A_SHARED_PAGE).get_page(page)
    calls = [call for turn in turns for response in turn.responses.all() for call in response.calls]
    prefetch_related_objects(calls, "requirements", "decisions")
    servers = KnownServers(reader)
    cards = {call.proposal.item_id: Card(call, reader, is_mine_to_act_on=False, servers=servers) for call in calls}
    copies = parts.produced_in(chat)
    shown = [(turn, parts.of_turn(turn, cards, copies)) for turn in turns]
    parts.draw(chat, (part for _, of_turn in shown for part in of_turn))
    return {
        "shared": chat,
        "page": turns,
        "hidden_writes": of_hidden_writes(branches.hidden_writes(chat.pk).count()),
        "turns": shown,
    }
