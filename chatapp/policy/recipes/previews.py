"""What a plan would do, for the admin to read before it is saved."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.lib import schemas
from chatapp.policy.facts import Facts
from chatapp.policy.models import Rule
from chatapp.policy.recipes.base import Effect, Example
from chatapp.policy.recipes.plans import Plan, Step
from chatapp.policy.verdicts import Verdict, covers, groups_asked, judge
from chatapp.policy.warnings.argument_flaws import facts_of
from chatapp.policy.warnings.flaws import Surroundings, flaws_in, warn_if_all_must_approve
from chatapp.servers.models import Tool

_SAMPLES: dict[str, Any] = {"integer": 1, "number": 1, "boolean": False, "array": ["name"], "object": {}}


@dataclass(frozen=True)
class Outcome:
    label: str
    verdict: Verdict

    @property
    def effect(self) -> str:
        return str(self.verdict.effect)

    @property
    def reviewers(self) -> list[str]:
        return groups_asked(self.verdict.rules)

    @property
    def require_note(self) -> bool:
        return any(rule.require_note for rule in self.verdict.rules)


@dataclass(frozen=True)
class ToolPreview:
    tool: Tool
    is_on: bool
    outcomes: list[Outcome]


@dataclass(frozen=True)
class Preview:
    plan: Plan
    steps: list[tuple[Step, list[str]]]  # each with its rule's flaws
    tools: list[ToolPreview]
    others: list[Rule]  # They are no part of the recipe, and cover some of the same tools.
    warnings: list[str]

    @property
    def flaws(self) -> list[str]:
        """Those of all its rules, each once, so that they are read before the long list."""
        return list(dict.fromkeys(flaw for _step, flaws in self.steps for flaw in flaws))

    @property
    def summary(self) -> str:
        count = len(self.plan.previews_to_store)
        if not count:
            return self._summary_of_rules()
        words = ngettext(
            "%(rules)s It also saves the preview of %(count)s tool.",
            "%(rules)s It also saves the previews of %(count)s tools.",
            count,
        )
        return words % {"rules": self._summary_of_rules(), "count": count}

    def _summary_of_rules(self) -> str:
        plan = self.plan
        changes = [step.change for step in plan.steps]
        if not plan.changes_anything:
            return _("These rules are saved already, so there is nothing to change.")
        if not plan.removed and set(changes) == {"added"}:
            words = ngettext(
                "Nothing is saved yet. Saving adds %(count)s rule.",
                "Nothing is saved yet. Saving adds %(count)s rules.",
                len(changes),
            )
            return words % {"count": len(changes)}
        words = _(
            "This recipe was used here before, so saving updates its rules: %(added)s added, %(updated)s updated, "
            "%(removed)s removed and %(unchanged)s unchanged."
        )
        return words % Counter(changes + ["removed"] * len(plan.removed))


def preview(plan: Plan) -> Preview:
    server = plan.recipe.server
    replaced = [*plan.removed, *(step.stored for step in plan.steps if step.stored)]
    calls = [facts_of(tool) for tool in server.listed_tools]
    stored = Rule.objects.bearing_on(server).with_details().exclude(pk__in=[rule.pk for rule in replaced])
    others = [rule for rule in stored if any(covers(rule, facts) for facts in calls)]

    around = Surroundings(plan.rules, others)
    steps = [(step, flaws_in(around, step.rule)) for step in plan.steps]
    warnings = [warning for rule in plan.rules for warning in warn_if_all_must_approve(rule)]

    tools = []
    for tool in server.listed_tools:
        outcomes = []
        for example in plan.recipe.examples(tool, plan.setting) or [Example(_("A call"), {})]:
            facts = _facts(tool, example.arguments)
            verdict = judge([*plan.rules, *others], facts)
            outcomes.append(Outcome(example.label, verdict))
            warnings += _warn_if_loosened(judge(plan.rules, facts), verdict)
        tools.append(ToolPreview(tool, server.allows(tool.name) and not tool.is_held, outcomes))
    return Preview(plan, steps, tools, others, list(dict.fromkeys(warnings)))


def _facts(tool: Tool, arguments: dict[str, Any]) -> Facts:
    required = schemas.required(tool.input_schema)
    kinds = schemas.kinds(tool.input_schema)
    filler = {name: _SAMPLES.get(kind, "name") for name, kind in kinds.items() if name in required}
    return facts_of(tool, filler | arguments)


def _warn_if_loosened(alone: Verdict, together: Verdict) -> list[str]:
    """Other rules can only add to a recipe's, except where they displace its fallback."""
    if alone.effect == Effect.ALLOW or together.effect == Effect.DENY:
        return []
    if all(rule in together.rules for rule in alone.rules):
        return []
    words = _("“%(name)s” takes the place of the recipe's fallback for some tools, and may let more through.")
    return [words % {"name": rule.name} for rule in together.rules]
