"""Changing a call's arguments before approving it."""

import json
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.calls import gate
from chatapp.calls.gate.rulings import rule_on, was_denied
from chatapp.calls.models import Call
from chatapp.lib.digest import digest
from chatapp.lib.errors import Refused
from chatapp.lib.scrub import Scrubber
from chatapp.servers.auth.access import Access
from chatapp.servers.schemas import arguments

HOSTED = gettext_lazy(
    "The provider sends this call, so its arguments cannot be edited. Deny it, and say in the reason what to change."
)
RESTORED = gettext_lazy("This call may have run as it is, so its arguments cannot be edited. Approve or deny it.")


def differs(call: Call, edited: dict[str, Any]) -> bool:
    """Also refuses what no call's arguments may be."""
    return call.fingerprint_of(arguments.accept(edited)) != call.fingerprint


def revise(call: Call, user: User, edited: dict[str, Any]) -> None:
    """Make a new revision, which no earlier vote counts for. Runs inside the transaction of the editor's vote."""
    if call.hosted:
        raise Refused(HOSTED)
    if call.was_restored:
        raise Refused(RESTORED)
    assert call.server
    text = json.dumps(edited, ensure_ascii=False)
    arguments.check_call(edited, call.server.tools.get(name=call.tool).input_schema)
    if Scrubber(Access.of(call.server, call.requester).secrets).finds(text):
        raise Refused(_("The arguments hold one of the server's credentials."))

    call.proposed_json = call.proposed_json or call.arguments_json
    call.set_arguments(edited)
    call.revision += 1
    if was_denied(call):
        raise Refused(_("The edit was not saved. The same call was already denied in this turn."))
    if (ruling := rule_on(call)).state not in Call.UNSENT:
        raise Refused(_("The edit was not saved. %(note)s") % {"note": ruling.note})
    call.save(update_fields=["proposed_json", "arguments_json", "fingerprint", "revision"])
    record("call.edited", call, user, revision=call.revision, arguments=digest(edited))
    gate.review(call, user)
