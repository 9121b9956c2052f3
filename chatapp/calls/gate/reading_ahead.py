"""Parsing a call's SQL before the transaction that judges it, so that nobody waits for the parser.

`policy.sql` remembers what it has read. Only a rule that is saved in between, or that reads SQL from `recent`, can
still parse under the lock.
"""

from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from chatapp.calls.models import Call
from chatapp.lib.prepared import Prepared
from chatapp.policy.conditions import parse_sql_ahead
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import covers_tool

_WITH_SQL = Q(when__contains="sql", enabled=True)


def of_arguments(server_id: int | None, tool: str, arguments: dict[str, Any]) -> None:
    for condition in _conditions(server_id, tool):
        parse_sql_ahead(condition, tool, arguments)


def of_calls(*calls: Call) -> None:
    for call in calls:
        for condition in _conditions(call.server_id, call.tool):
            parse_sql_ahead(condition, call.tool, call.arguments)
            if call.is_edited:
                parse_sql_ahead(condition, call.tool, call.proposed)


def of_stored(pk: UUID) -> None:
    if _any_with_sql() and (call := Call.objects.defer("result", "parts").filter(pk=pk).first()):
        of_calls(call)


def _conditions(server_id: int | None, tool: str) -> list[str]:
    return [rule.when for rule in _with_sql(server_id or 0) if covers_tool(rule, tool)]


@Prepared
def _with_sql(server_id: int) -> QuerySet[Rule]:
    return Rule.objects.filter(_WITH_SQL, Q(owner=None) | Q(server=server_id)).order_by()


@Prepared
def _any_with_sql() -> QuerySet[Rule, int]:
    return Rule.objects.filter(_WITH_SQL).order_by().values_list("pk", flat=True)[:1]
