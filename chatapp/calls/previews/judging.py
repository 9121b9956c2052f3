"""Whether a preview's read may be sent. It needs nobody's click, but is judged as its requester's call."""

from dataclasses import dataclass, replace

from chatapp.calls.gate.facts import facts_of, versions_of
from chatapp.calls.gate.rulings import rules_on
from chatapp.calls.models import Call
from chatapp.calls.previews.requests import Request, reading_tool
from chatapp.calls.runs import caller_of
from chatapp.calls.sending import lost_sessions
from chatapp.lib import locks
from chatapp.lib.errors import Refused
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import judge
from chatapp.servers import kept_sessions
from chatapp.servers.auth.access import Access
from chatapp.servers.controls import why_off


@dataclass(frozen=True)
class Permit:
    """All that sending the read needs from the database."""

    call: Call
    request: Request
    access: Access
    secrets: list[str]
    is_for_reviewers: bool
    session_is_used: bool  # Calls have left state in it, which would be lost if the read were broken off.


def permit(call: Call, request: Request) -> Permit:
    """For a call that the gate has just judged, in the same transaction. Raises Refused.

    A refusal can reach the model, so it names no rule. A chat's assistant plays no part: it limits what a model may
    propose, and a requester must not be able to choose one that keeps reviewers in the dark.
    """
    server, name = call.server, request.declared.tool
    assert server
    if reason := why_off(server):
        raise Refused(reason)
    tool = reading_tool(call, request.declared)
    if not server.allows(name):
        raise Refused(f"The tool “{name}” is switched off.")
    if tool.is_held:
        raise Refused(f"The server has changed the tool “{name}”, which is held until an admin accepts the change.")

    read = _as_a_call(call, request)
    locks.expect_totals()
    verdict = judge(rules_on(server), *versions_of(read, replace(facts_of(read), is_sending=True), tool))
    if verdict.effect == Rule.Effect.DENY:
        raise Refused(f"A rule denies this use of “{name}”.")
    matched = {rule["id"] for rule in call.basis.get("rules", [])}
    if any(rule.asks_reviewers and rule.pk not in matched for rule in verdict.rules):
        raise Refused(f"A rule puts this use of “{name}” to reviewers, and does not match the call itself.")
    return Permit(
        call,
        request,
        Access.of(server, call.requester),
        caller_of(call.run).secrets(),
        is_for_reviewers=any(rule.asks_reviewers for rule in verdict.rules),
        session_is_used=server.keeps_session and kept_sessions.is_used(lost_sessions.place_of(call)),
    )


def _as_a_call(call: Call, request: Request) -> Call:
    """Never stored, so it counts in no total and is no part of `recent`."""
    same = (
        "run",
        "requester",
        "requester_name",
        "server",
        "server_name",
        "endpoint",
        "by_hand",
        "agent_id",
        "agent_name",
    )
    read = Call(tool=request.declared.tool, **{name: getattr(call, name) for name in same})
    read.set_arguments(request.arguments)
    return read
