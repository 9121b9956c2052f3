"""Trying a made-up call against the rules."""

from datetime import datetime
from functools import cache
from typing import Any, Literal

from django.utils import timezone
from ninja import Router
from pydantic import AwareDatetime, Field

from chatapp.accounts.models import User
from chatapp.accounts.names import person_named
from chatapp.api.requests import ApiRequest, Body, Schema, with_example
from chatapp.api.servers import labelled
from chatapp.lib.errors import Refused
from chatapp.lib.text import storable
from chatapp.policy.own_trials import MOST_EARLIER, check_requester, tools_to_try, try_for
from chatapp.policy.trials import MadeUpCall
from chatapp.servers.models import Server, Tool
from chatapp.servers.schemas import arguments

router = Router()
EXAMPLE = {
    "user": "support",
    "server": "store",
    "tool": "refund_order",
    "arguments": {"order_id": 7, "amount": 300},
    "at": "2027-01-04T09:30:00+01:00",
    "earlier": [{"user": "finance-1", "arguments": {"order_id": 7, "amount": 800}}],
}


class EarlierCall(Body):
    """It has the user, server, tool and time of the call that is tried, unless it gives its own."""

    user: str | None = None
    server: str | None = None
    tool: str | None = None
    arguments: dict[str, Any] = {}
    at: AwareDatetime | None = None


class CallToTry(Body):
    user: str | None = Field(
        None, description="The requester's username. It is you by default, and only an admin can name someone else."
    )
    server: str = Field(description="The server's label.")
    tool: str
    arguments: dict[str, Any] = {}
    origin: Literal["chat", "hand", "agent"] = "chat"
    agent: str | None = Field(None, max_length=60, description="The agent's name, if the origin is `agent`.")
    at: AwareDatetime | None = Field(None, description="When the call is made. It is now by default.")
    earlier: list[EarlierCall] = Field(
        [],
        max_length=MOST_EARLIER,
        description="Made-up calls that count towards `total`, `count` and `recent`. The user's own are taken to be "
        "in the same chat.",
    )


class ReasonOut(Schema):
    id: int = Field(validation_alias="rule.pk")
    name: str = Field(validation_alias="rule.name")
    effect: str = Field(validation_alias="rule.effect")
    applies: bool = Field(description="Whether the rule applies to this call.")
    decides: bool = Field(description="Whether it is among the rules that decide the effect.")
    why: str = Field(description="The reason, in words.")


class OutcomeOut(Schema):
    effect: str = Field(description="It is `allow`, `ask` or `deny`.")
    summary: str = Field(description="The outcome, in words.")
    reviewers: list[str] = Field(description="The groups that would be asked.")
    messages: list[str] = Field(description="The messages of the rules that decide.")
    rules: list[ReasonOut] = Field(
        validation_alias="reasons", description="The rules that cover the tool and that you can see."
    )


@router.post(
    "rules/try-call",
    response=OutcomeOut,
    summary="Try a made-up call against the rules",
    openapi_extra=with_example(EXAMPLE),
)
def try_a_call(request: ApiRequest, body: CallToTry) -> Any:
    """This says what the rules would make of a call, and neither sends nor stores it. Grants and the kill switch play
    no part.

    Real calls do not count towards `total`, `count` or `recent`. Give `earlier` calls instead.
    """
    actor = request.auth
    if body.agent and body.origin != "agent":
        raise Refused("agent: Only a call with the origin “agent” has the name of an agent.")
    servers = list(Server.objects.known_to(actor))
    tools_of = cache(lambda server: tools_to_try(actor, server))

    def find_tool(label: str, name: str) -> Tool:
        [server] = labelled(servers, [storable(label)])
        for tool in tools_of(server):
            if tool.name == name.strip():
                return tool
        raise Refused(f"The server “{server.label}” has no tool “{storable(name)[:200]}”.")

    requester, tool = _find_person(actor, body.user, actor), find_tool(body.server, body.tool)
    at: datetime = body.at or timezone.now()
    earlier = [
        MadeUpCall(
            _find_person(actor, each.user, requester),
            find_tool(each.server or body.server, each.tool or body.tool),
            arguments.accept(each.arguments),
            at=each.at or at,
        )
        for each in body.earlier
    ]
    agent = storable(body.agent or "").strip()
    return try_for(
        actor, MadeUpCall(requester, tool, arguments.accept(body.arguments), body.origin, agent, at, earlier)
    )


def _find_person(actor: User, name: str | None, default: User) -> User:
    if not name:
        return default
    check_requester(actor, name)
    return person_named(name)
