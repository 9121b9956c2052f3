"""Parsing a call's SQL before the transaction that judges it, so that nobody waits for the parser.

`policy.sql` remembers what it has read. A rule that is saved in between is parsed for under the lock, once.
"""

from typing import Any
from uuid import UUID

from django.db.models import QuerySet

from chatapp.calls.models import Call
from chatapp.lib.prepared import Prepared
from chatapp.policy.conditions import answer_given
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import covers_tool


def of_arguments(server_id: int | None, tool: str, *versions: dict[str, Any]) -> None:
    for rule in _with_sql():
        if covers_tool(rule, tool) and (not rule.owner_id or rule.server_id == server_id):
            for arguments in versions:
                # With the other variables unknown, && and || evaluate both of their sides.
                answer_given(rule.when, args=arguments, tool=tool)


def of_call(call: Call) -> None:
    of_arguments(call.server_id, call.tool, call.arguments, call.proposed)


def of_stored(pk: UUID) -> None:
    if _with_sql() and (call := Call.objects.defer("result", "parts").filter(pk=pk).first()):
        of_call(call)


@Prepared
def _with_sql() -> QuerySet[Rule]:
    return Rule.objects.filter(when__contains="sql", enabled=True).order_by()
