"""Trying a preview before it is saved, on a call that nobody makes. Its read is real, and is the admin's own."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from chatapp.accounts import limits
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import states
from chatapp.calls.by_hand import check_typed_arguments
from chatapp.calls.gate import reading_ahead
from chatapp.calls.gate.rulings import rule_on
from chatapp.calls.models import Call, Preview, Run
from chatapp.calls.previews import judging, reading, requests
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Forbidden, Refused
from chatapp.lib.threads import in_thread
from chatapp.servers.models import DeclaredPreview, Server
from chatapp.servers.schemas.arguments import accept

PAUSE = 1.1  # seconds between its two runs, so that an answer with the time in it shows as one that differs


@dataclass(frozen=True)
class Trial:
    preview: Preview  # not stored
    differs: bool  # A second run gave another answer, as every recheck would.


async def try_preview(
    server: Server, admin: User, tool: str, declared: DeclaredPreview, arguments: dict[str, Any]
) -> Trial:
    """`arguments` are those of a call of `tool`. Raises Refused."""
    call = await in_thread(_make_up, server, admin, tool, declared, arguments)
    get_permit = partial(_permit, call, declared)
    first = await reading.read(get_permit)
    first.tool = declared.tool
    if not first.is_ready:
        return Trial(first, differs=False)
    await asyncio.sleep(PAUSE)
    second = await reading.read(get_permit)
    second.tool = declared.tool
    return Trial(first, second.hash != first.hash) if second.is_ready else Trial(second, differs=False)


@locks.transaction()
def _make_up(server: Server, admin: User, name: str, declared: DeclaredPreview, arguments: dict[str, Any]) -> Call:
    locks.requester(admin.pk)
    if not admin.is_admin or server.owner_id:
        raise Forbidden(_("Only an admin can try a preview, and only on a shared server."))
    tool = next((each for each in server.tools_for(admin) if each.name == name), None)
    if not tool:
        raise Refused(
            _("“%(label)s” has no tool “%(tool)s” that you can use.") % {"label": server.label, "tool": name[:128]}
        )
    parsed = accept(arguments)
    check_typed_arguments(parsed, tool, server, admin)
    limits.spend(limits.messages(admin))
    call = states.draft(Run(kind=Run.Kind.HAND, requester=admin), tool)
    call.by_hand = True
    call.set_arguments(parsed)
    record("server.preview_tried", server, admin, call=call.fingerprint, preview=digest(declared.as_stored()))
    return call


def _permit(call: Call, declared: DeclaredPreview) -> judging.Permit:
    call.server = Server.objects.filter(pk=call.server_id or 0).first()  # It may have been changed since.
    if not call.server:
        raise Refused("The server was removed.")
    request = requests.request_for(call, declared)
    reading_ahead.of_calls(call)
    reading_ahead.of_arguments(call.server_id, declared.tool, request.arguments)
    with locks.transaction():
        locks.requester(call.requester_id)
        ruling = rule_on(call)
        if ruling.state not in Call.UNSENT:
            raise Refused(f"This call of yours would not wait for anyone. {ruling.note}")
        call.basis = ruling.basis
        return judging.permit(call, request)
