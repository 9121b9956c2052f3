"""What an agent changes: it makes a call or finds the one that it is retrying, and it can withdraw a call."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any
from uuid import UUID

from django.db.models import F, Q, QuerySet
from django.utils import timezone

from chatapp.accounts.models import Token
from chatapp.calls import gate, states
from chatapp.calls.by_hand import check_no_credentials
from chatapp.calls.gate import reading_ahead
from chatapp.calls.models import Call, Run
from chatapp.calls.models.calls import fingerprint
from chatapp.calls.sending import questions
from chatapp.gateway import limits
from chatapp.gateway.models import AgentCall
from chatapp.gateway.runs import live_agent
from chatapp.lib import locks, rows
from chatapp.lib.digest import digest
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.lib.prepared import Prepared
from chatapp.servers.models import Tool
from chatapp.servers.schemas.arguments import check_call

State = Call.State
OWED_FOR = timedelta(minutes=10)
WITHDRAWN = "Withdrawn by its agent."
ABANDONED = "Withdrawn: its agent cancelled it or disconnected."


class Repeat(StrEnum):
    """Why a request made no new call."""

    KEY = "key"
    JOINED = "joined"  # an identical call was open
    REPLAYED = "replayed"  # an identical write had ended, and the agent had not been sent its outcome


@dataclass(frozen=True)
class Submitted:
    call: Call
    repeat: Repeat | None = None


def submit(agent: Token, tool: Tool, arguments: dict[str, Any], key: str = "") -> Submitted:
    """The request then holds the call, until it has given the agent the id or has called `abandon`."""
    proposed = fingerprint(tool.server.endpoint, tool.name, arguments)
    key = key and digest("agent", agent.sha256, key)
    reading_ahead.of_arguments(tool.server_id, tool.name, arguments)
    with locks.transaction():
        locks.requester(agent.user_id)
        earlier = _find_by_key(key, tool, proposed) if key else _find_retried(agent, tool, proposed)
        if not earlier:
            return Submitted(_create(agent, tool, arguments, key))
        if earlier.call.state in Call.OPEN:
            AgentCall.objects.filter(pk=earlier.call.pk).update(holders=F("holders") + 1)
        return earlier


def _find_by_key(key: str, tool: Tool, proposed: str) -> Submitted | None:
    if not (earlier := _with_key.first(key)):
        return None
    if earlier.call.server_id != tool.server_id or proposed not in (earlier.proposed, earlier.call.fingerprint):
        raise Conflict("Another call was already made with this idempotency key.")
    return Submitted(earlier.call, Repeat.KEY)


@Prepared
def _with_key(key: str) -> QuerySet[AgentCall]:
    return AgentCall.objects.filter(key=key).select_related("call")


def _find_retried(agent: Token, tool: Tool, proposed: str) -> Submitted | None:
    """The server is compared too, since two can have one address, with different accounts."""
    if call := _open_twin.first(agent.pk, tool.server_id, proposed):
        return Submitted(call, Repeat.JOINED)
    if owed := _owed_twin.first(agent.pk, tool.server_id, proposed, timezone.now() - OWED_FOR):
        return Submitted(owed.call, Repeat.REPLAYED)
    return None


@Prepared
def _open_twin(agent_id: int, server_id: int, proposed: str) -> QuerySet[Call]:
    is_identical = Q(fingerprint=proposed) | Q(of_agent__proposed=proposed)
    return Call.objects.filter(is_identical, agent_id=agent_id, server=server_id, state__in=Call.OPEN).order_by()[:1]


@Prepared
def _owed_twin(agent_id: int, server_id: int, proposed: str, since: datetime) -> QuerySet[AgentCall]:
    owed = AgentCall.objects.filter(Q(proposed=proposed) | Q(call__fingerprint=proposed), owed_to=agent_id)
    return owed.filter(call__server=server_id, call__finished_at__gte=since).select_related("call")[:1]


def _create(agent: Token, tool: Tool, arguments: dict[str, Any], key: str) -> Call:
    limits.spend_call(agent)
    if not live_agent(agent.pk):
        raise Forbidden("This agent was revoked.")
    check_no_credentials(arguments, tool.server, agent.user)
    run = rows.insert(Run(kind=Run.Kind.AGENT, requester=agent.user, agent=agent))
    call = states.draft(run, tool)
    call.pk = run.pk  # so that `AgentCaller` can name the call in its events
    call.set_arguments(arguments)
    row = AgentCall(call=call, proposed=call.fingerprint)
    try:
        check_call(arguments, tool.input_schema)
    except Refused as problem:  # The agent can correct its arguments, and use the same key.
        call.state, call.note = State.FAILED, str(problem)
        states.create(call)
    else:
        gate.admit(call)
        row.key = key or None
        if call.state in Call.OPEN and not tool.claims_read_only:
            row.owed_to = agent.pk
    rows.insert(row)
    return call


def owe(call_id: UUID, agent_id: int | None) -> None:
    """Say to which agent the outcome is owed. When it is owed to none, the next identical call is a new one."""
    rows.update(AgentCall, {"pk": call_id}, owed_to=agent_id)


@locks.transaction()
def abandon(call_id: UUID) -> None:
    """A request has ended without giving the agent the id. Nobody should approve a call that no agent knows of."""
    call = gate.load(call_id)
    row = AgentCall.objects.get(pk=call_id)
    rows.change(row, holders=max(row.holders - 1, 0))
    if not row.holders and call.state in Call.UNSENT and not call.was_restored:
        states.move(call, State.CANCELLED, call.requester, note=ABANDONED)
        rows.change(row, key=None, owed_to=None)  # It was not sent, so a retry is a new call.


@locks.transaction()
def withdraw(call_id: UUID) -> None:
    """It does nothing to a call that is running or has ended."""
    call = gate.load(call_id)
    if call.state in Call.UNSENT:
        states.move(call, State.CANCELLED, call.requester, note=WITHDRAWN)
        owe(call_id, None)
    elif call.state == State.NEEDS_INPUT:
        questions.drop(call, State.CANCELLED, WITHDRAWN, call.requester)
