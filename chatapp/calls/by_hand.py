"""A call that a person makes without a model. It has a run of its own, and passes the gate like any other."""

import json
from typing import Any
from uuid import UUID, uuid4

from django.utils.translation import gettext as _

from chatapp.accounts import limits
from chatapp.accounts.keyed_requests import tidy_key
from chatapp.accounts.models import User
from chatapp.calls import gate, states
from chatapp.calls.gate import reading_ahead
from chatapp.calls.models import Call, Run
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.lib.scrub import Scrubber
from chatapp.policy.overview import tools_shown_to
from chatapp.servers.auth.access import Access
from chatapp.servers.models import Server, Tool
from chatapp.servers.schemas.arguments import accept, canonical, check_call

MOST_LISTED = 10


def run_by_hand(user: User, server: Server, tool: str, arguments: dict[str, Any], key: str = "") -> Call:
    """Arguments that the tool cannot take are refused, and leave no call.

    A repeat with the same idempotency key gives the call that the first made, whatever has become of it.
    """
    parsed, pk = accept(arguments), _id_for(user, tidy_key(key))
    reading_ahead.of_arguments(server.pk, tool, parsed)
    return _store(user, server, tool, parsed, pk)


@locks.transaction()
def _store(user: User, server: Server, tool: str, parsed: dict[str, Any], pk: UUID) -> Call:
    locks.requester(user.pk)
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
    check_typed_arguments(parsed, found, server, user)

    limits.spend(limits.messages(user))
    call = states.draft(Run.objects.create(kind=Run.Kind.HAND, requester=user), found)
    call.pk, call.by_hand = pk, True
    call.set_arguments(parsed)
    gate.admit(call)
    return call


def check_typed_arguments(arguments: dict[str, Any], tool: Tool, server: Server, requester: User | None) -> None:
    check_call(arguments, tool.input_schema)
    check_no_credentials(arguments, server, requester)


def check_no_credentials(arguments: dict[str, Any], server: Server, requester: User | None) -> None:
    if Scrubber(Access.of(server, requester).secrets).finds(json.dumps(arguments, ensure_ascii=False)):
        raise Refused(_("The arguments hold one of the server's credentials."))


def latest_by_hand(user: User, server: Server) -> list[Call]:
    calls = Call.objects.filter(requester=user, server=server, by_hand=True).defer("result", "parts")
    return list(calls.order_by("-created_at")[:MOST_LISTED])


def _id_for(user: User, key: str) -> UUID:
    """A call is kept for ever, so with the key in its id, no repeat can ever make a second one."""
    if not key:
        return uuid4()
    return UUID(digest("by hand", user.pk, key)[:32], version=4)
