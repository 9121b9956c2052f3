"""A server's tools, as its page shows them."""

import difflib
import json
from dataclasses import dataclass
from typing import Any

from chatapp.lib.text import reveal
from chatapp.policy.flaws import facts_of
from chatapp.policy.models import Rule
from chatapp.policy.verdicts import Verdict, covers, judge
from chatapp.servers.models import Tool

LONGEST_DIFF = 2_000  # lines; comparing more could take minutes, so the whole of both is shown


@dataclass(frozen=True)
class ToolRow:
    tool: Tool
    verdict: Verdict  # when no condition holds
    conditional: list[Rule]

    @classmethod
    def of(cls, tool: Tool, rules: list[Rule]) -> "ToolRow":
        facts = facts_of(tool)
        conditional = [rule for rule in rules if rule.when and covers(rule, facts)]
        return cls(tool, judge([rule for rule in rules if not rule.when], facts), conditional)

    @property
    def is_on(self) -> bool:
        return self.tool.server.allows(self.tool.name)


def changes(tool: Tool) -> list[tuple[str, str]]:
    """Every line of the definition that is offered and of the one that was accepted, marked +, - or with a space."""
    before, after = [] if tool.is_new else _lines(tool.definition), _lines(tool.offered)
    if len(before) + len(after) > LONGEST_DIFF:
        return [*(("-", line) for line in before), *(("+", line) for line in after)]
    diff = list(difflib.unified_diff(before, after, n=LONGEST_DIFF, lineterm=""))
    return [(line[0], line[1:]) for line in diff[3:]]


def _lines(definition: Any) -> list[str]:
    lines = ["Description", *(f"  {line}" for line in definition["description"].split("\n"))]
    for title, key in (("Arguments", "inputSchema"), ("Annotations", "annotations")):
        text = json.dumps(definition[key], indent=2, sort_keys=True, ensure_ascii=False)
        lines += [title, *(f"  {line}" for line in text.split("\n"))]
    return [reveal(line) for line in lines]
