"""Gathering what the rules can know about a call."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache, partial

from django.db.models import Q
from django.utils import timezone

from chatapp.conversations.models import Call, Response
from chatapp.policy.facts import Earlier, Facts

State = Call.State
WINDOW = timedelta(hours=24)


def versions_of(call: Call, at: datetime | None = None) -> list[Facts]:
    """The call as it stands and, if it was edited, as the model proposed it. `at` looks back to an earlier moment."""
    facts = Facts(
        server_id=call.server_id,
        endpoints=frozenset({call.endpoint, *(call.server.endpoints if call.server else ())}),
        tool=call.tool,
        server=call.server_name,
        arguments=call.arguments,
        requester=call.requester_name,
        groups=cache(lambda: [group.name for group in call.requester.groups.all()] if call.requester else []),
        used=cache(partial(_used, call)),
        hosted_tools=cache(partial(_hosted_tools, call)),
        recent=cache(partial(_recent, call, at)),
    )
    return [facts, replace(facts, arguments=call.proposed)] if call.is_edited else [facts]


def _used(call: Call) -> list[tuple[str, str]]:
    """Only what was sent before the model proposed this call can have shaped it."""
    sent = Call.objects.filter(chat_id=call.chat_id, started_at__lte=call.created_at).exclude(pk=call.pk)
    return list(sent.order_by().values_list("server_name", "tool").distinct())


def _hosted_tools(call: Call) -> list[str]:
    """The response that proposed the call counts too."""
    earlier = Response.objects.filter(turn__conversation=call.chat_id, started_at__lte=call.created_at)
    return [tool for tools in earlier.values_list("hosted_tools", flat=True) for tool in tools]


def _recent(call: Call, at: datetime | None) -> list[Earlier]:
    """Calls are approved one at a time, and each counts those approved before it.

    So of two refunds that pass a limit together, the second is held, and approving it does not hold up the first.
    """
    through = Call.objects.filter(
        Q(started_at=None) | Q(started_at__gte=(at or timezone.now()) - WINDOW),
        requester=call.requester_id,
        state__in=[State.APPROVED, State.RUNNING, State.NEEDS_INPUT, State.UNKNOWN, State.SUCCEEDED],
    ).exclude(pk=call.pk)
    if until := at or call.approved_at:
        through = through.filter(approved_at__lte=until)
    rows = through.values_list("endpoint", "server_name", "tool", "arguments_json", "state")
    return [Earlier(endpoint, name, tool, json.loads(text), state) for endpoint, name, tool, text, state in rows]
