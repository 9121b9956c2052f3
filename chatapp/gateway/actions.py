from typing import Any

from chatapp.accounts.models import Token
from chatapp.calls import gate, states
from chatapp.calls.models import Call, Run
from chatapp.gateway.models import AgentCall
from chatapp.lib import locks, rows
from chatapp.servers.models import Tool


@locks.any_transaction()
def create(agent: Token, tool: Tool, arguments: dict[str, Any]) -> Call:
    locks.requester(agent.user_id)
    call = states.draft(rows.insert(Run(kind=Run.Kind.AGENT, requester=agent.user, agent=agent)), tool)
    call.set_arguments(arguments)
    gate.admit(call)
    rows.insert(AgentCall(call=call, proposed=call.fingerprint))
    return call
