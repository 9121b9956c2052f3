"""Gathering what the rules can know about a call."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

from django.db.models import Q
from django.utils import timezone

from chatapp.calls.gate.history import StoredHistory
from chatapp.calls.models import Call
from chatapp.calls.runs import caller_of
from chatapp.policy.facts import Facts
from chatapp.servers.models import Tool
from chatapp.servers.schemas import undeclared


def facts_of(call: Call) -> Facts:
    """As it stands now."""
    now = timezone.now()
    return Facts(
        server_id=call.server_id,
        endpoints=frozenset({call.endpoint, *(call.server.endpoints if call.server else ())}),
        tool=call.tool,
        server=call.server_name,
        arguments=call.arguments,
        requester=call.requester_name,
        groups=cache(lambda: [group.name for group in call.requester.groups.all()] if call.requester else []),
        used=cache(partial(_used, call)),
        hosted_tools=cache(lambda: caller_of(call.run).provider_tools_before(call)),
        history=StoredHistory(call, now),
        origin=call.origin,
        agent=call.agent_name,
        now=call.created_at,
        later=None if call._state.adding else now,
    )


def versions_of(call: Call, facts: Facts, tool: Tool | None) -> list[Facts]:
    """The call as it stands and, if it was edited, as the model proposed it.

    A tool may or may not read a name that it does not declare, so each is judged with such names and without them.
    """
    given = [facts, replace(facts, arguments=call.proposed)] if call.is_edited else [facts]
    declared = [
        replace(
            each,
            arguments=undeclared.without(each.arguments, find_undeclared(each.arguments, tool)),
            only_declared=True,
        )
        for each in given
    ]
    return [*given, *declared]


def find_undeclared(arguments: dict[str, Any], tool: Tool | None) -> undeclared.Marks:
    return undeclared.find(arguments, tool.input_schema).marks if tool else {}


def _used(call: Call) -> list[tuple[str, str]]:
    """Only what was sent before the model proposed this call can have shaped it."""
    if not call.run.chat_id:
        return []
    # A hold forgets when a running call was sent, though its answer can still come.
    was_answered = Q(state=Call.State.SUCCEEDED) | Q(late_answer=Call.State.SUCCEEDED)
    was_sent = Q(started_at__lte=call.created_at) | Q(was_answered, started_at=None, restored_at__lte=call.created_at)
    sent = Call.objects.filter(was_sent, run__chat_id=call.run.chat_id).exclude(pk=call.pk)
    return list(sent.order_by().values_list("server_name", "tool").distinct())
