"""A call that a person makes without a model. It has a chat of its own, and passes the gate like any other."""

import json
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from chatapp.accounts import limits
from chatapp.accounts.keyed_requests import tidy_key
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import gate, states
from chatapp.chats.actions import create_conversation
from chatapp.chats.models import Call, Item, Response, Turn
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.lib.scrub import Scrubber
from chatapp.lib.text import reveal
from chatapp.policy.overview import tools_shown_to
from chatapp.providers.models import ChatModel
from chatapp.servers.auth.access import Access
from chatapp.servers.models import Server, Tool
from chatapp.servers.schemas.arguments import accept, canonical, check_call


@transaction.atomic
def run_by_hand(user: User, server: Server, tool: str, arguments: dict[str, Any], key: str = "") -> Call:
    """Arguments that the tool cannot take are refused, and leave no chat and no call.

    A repeat with the same idempotency key gives the call that the first made, whatever has become of it.
    """
    parsed, pk = accept(arguments), _id_for(user, tidy_key(key))
    if earlier := Call.objects.filter(pk=pk).first():
        asked = (server.pk, tool, digest(canonical(parsed)))
        if asked != (earlier.server_id, earlier.tool, digest(canonical(earlier.proposed))):
            raise Conflict(_("Another call was already made with this idempotency key."))
        return earlier
    if not Server.objects.usable_by(user).contains(server):
        raise Forbidden(_("This server is not offered to you."))
    found = next((each for each in tools_shown_to(user, server) if each.name == tool), None)
    if not found:
        raise Refused(
            _("“%(label)s” has no tool “%(tool)s” that you can use.") % {"label": server.label, "tool": tool[:128]}
        )
    check_call(parsed, found.input_schema)
    if Scrubber(Access.of(server, user).secrets).finds(json.dumps(parsed, ensure_ascii=False)):
        raise Refused(_("The arguments hold one of the server's credentials."))

    limits.spend(limits.messages(user))
    turn = _open_turn(user, found)
    # It stands where a model's response would, so the chat shows the call and later requests carry it.
    now = timezone.now()
    response = Response.objects.create(
        turn=turn, state=Response.State.COMPLETE, reuse=Response.Reuse.PLAIN, deadline=now, finished_at=now
    )
    call = states.draft(turn, Item.objects.create(response=response, data={"type": "by_hand"}), found)
    call.pk, call.by_hand = pk, True
    call.set_arguments(parsed)
    gate.admit(call)
    return call


def _id_for(user: User, key: str) -> UUID:
    """A call outlives its chat, so with the key in its id, no repeat can ever make a second one."""
    if not key:
        return uuid4()
    return UUID(digest("by hand", user.pk, key)[:32], version=4)


def _open_turn(user: User, tool: Tool) -> Turn:
    """The chat's model, if there is one yet, is only for what its owner goes on to say."""
    conversation = create_conversation(user, ChatModel.objects.offered_to(user).first(), [tool.server])
    title = reveal(tool.title)[:128]
    turn = Turn.objects.create(conversation=conversation, text=f"Run “{title}” by hand", by_hand=True)
    conversation.head, conversation.title = turn, title
    conversation.save(update_fields=["head", "title"])
    record("turn.started", turn, user, conversation=str(conversation.pk), text=digest(turn.text), by_hand=True)
    return turn
