"""Whether two of the admins' ask rules can apply to the same call. Conditions can, unless they plainly cannot."""

import operator
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

from chatapp.policy import conditions
from chatapp.policy.editor.built import BuiltCondition
from chatapp.policy.editor.comparisons import Comparison
from chatapp.policy.facts import ORIGINS
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import covers_tool
from chatapp.servers.models import Tool

MOST_COMPARED = 50  # A file can have thousands of rules for one tool, which make millions of pairs.
_TESTS = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


class Reach:
    """The calls that a rule can apply to."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.only_tool = "" if set(rule.tool) & set("*?[") else rule.tool.lower()

    def overlapping(self, others: Iterable["Reach"], tools: list[Tool]) -> Iterator[Rule]:
        """`tools` are those that this rule is known to cover."""
        near = (other for other in others if self._shares_a_tool(other, tools) and self._shares_a_server(other))
        for other in islice(near, MOST_COMPARED):
            is_itself = self.rule.pk is not None and self.rule.pk == other.rule.pk
            if not is_itself and not self._excludes(other):
                yield other.rule

    def _shares_a_tool(self, other: "Reach", tools: list[Tool]) -> bool:
        if self.only_tool and other.only_tool:
            return self.only_tool == other.only_tool
        if covers_tool(self.rule, other.rule.tool) or covers_tool(other.rule, self.rule.tool):
            return True
        return any(covers_tool(other.rule, tool.name) for tool in tools)

    def _shares_a_server(self, other: "Reach") -> bool:
        return self.endpoints is None or other.endpoints is None or not self.endpoints.isdisjoint(other.endpoints)

    def _excludes(self, other: "Reach") -> bool:
        for first, second in ((self.rule, other.rule), (other.rule, self.rule)):
            if first.fallback and second.displaces_fallbacks:
                return True
        if self.comparison and other.comparison and _contradict(self.comparison, other.comparison):
            return True
        return self.origins.isdisjoint(other.origins)

    @cached_property
    def endpoints(self) -> frozenset[str] | None:
        """None for any server."""
        if self.rule.server:
            return frozenset(self.rule.server.governed_endpoints)
        return frozenset(self.rule.removed_server.endpoints) if self.rule.removed_server else None

    @cached_property
    def origins(self) -> set[str]:
        when = self.rule.when
        return {origin for origin in ORIGINS if not when or conditions.answer_given(when, origin=origin) is not False}

    @cached_property
    def comparison(self) -> Comparison | None:
        built = BuiltCondition.read(self.rule.when)
        check = built.check if built else None
        if isinstance(check, Comparison) and check.test in _TESTS and not (check.summed or check.any_case):
            return check
        return None


def _contradict(first: Comparison, second: Comparison) -> bool:
    """If any value passes both tests, then so does one of theirs, or one between or beside those."""
    if first.field != second.field:
        return False
    values: list[Any] = [first.value, second.value]
    kinds = {float if type(value) is int else type(value) for value in values}
    try:
        if kinds == {float}:
            values += [min(values) - 1, sum(values) / 2, max(values) + 1]
        elif len(kinds) == 1 and {first.test, second.test} <= {"==", "!="}:
            values.append(None)
        else:
            return False
    except OverflowError:
        return False
    return not any(all(_TESTS[each.test](value, each.value) for each in (first, second)) for value in values)
