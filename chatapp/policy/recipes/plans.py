"""A recipe's rules and previews for one server, set against those that are stored, and saving them."""

import re
from copy import copy
from dataclasses import dataclass
from itertools import count

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from chatapp.accounts.models import User
from chatapp.lib import locks
from chatapp.lib.digest import digest, fingerprint
from chatapp.lib.errors import Conflict, Forbidden, Refused
from chatapp.policy import actions
from chatapp.policy.models import Rule, Stage
from chatapp.policy.previews import save_preview
from chatapp.policy.recipes import RECIPES, may_use
from chatapp.policy.recipes.base import Draft, Effect, Recipe
from chatapp.policy.recipes.preview_steps import PreviewStep, plan_previews
from chatapp.servers.models import Server

LONGEST_NAME = 100
MOST_RULES = 200
# What a recipe decides. An admin's other changes to its rules, such as its stages, outlast the next run.
_DECIDED = (
    *("name", "tool", "when", "effect"),
    *("require_note", "fallback", "message", "enabled"),
)


@dataclass(frozen=True)
class Step:
    rule: Rule
    stored: Rule | None  # the rule that it replaces

    @property
    def change(self) -> str:
        if not self.stored:
            return "added"
        return "unchanged" if _decided(self.rule) == _decided(self.stored) else "updated"


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    setting: str
    reviewers: Group | None
    before: list[Stage] | None  # who is asked before the reviewers; None leaves a rule's stages as they are
    steps: list[Step]
    removed: list[Rule]  # An earlier run made these, and this one does not.
    previews: list[PreviewStep]

    @property
    def rules(self) -> list[Rule]:
        return [step.rule for step in self.steps]

    @property
    def to_store(self) -> list[Rule]:
        return [step.rule for step in self.steps if step.change != "unchanged"]

    @property
    def previews_to_store(self) -> list[PreviewStep]:
        return [step for step in self.previews if step.is_to_store]

    @property
    def changes_anything(self) -> bool:
        return bool(self.to_store or self.removed or self.previews_to_store)

    @property
    def hash(self) -> str:
        """Differs if saving would store or remove anything else."""
        rules = [[rule.key, *_decided(rule)] for rule in self.rules]
        previews = [[step.tool, step.declared.as_stored()] for step in self.previews]
        return digest(self.recipe.server.pk, rules, [rule.key for rule in self.removed], previews)


def check_user(user: User, server: Server) -> None:
    if not may_use(user, server):
        raise Forbidden(_("Recipes are for admins, on shared servers. They need reviewers and a fallback."))


def why_unfit(server: Server, key: str = "") -> str:
    """Why this recipe does not fit, or why none does."""
    if not server.listed_at:
        return _("This server's tools have not been listed yet. Test the server first.")
    if key in RECIPES:
        return _("The %(recipe)s recipe does not fit this server's tools.") % {"recipe": RECIPES[key].name}
    return _("There are recipes for SQL, filesystem and git servers. None of them fits this server's tools.")


def recipe_of(rule: Rule) -> type[Recipe] | None:
    """The recipe that made this rule. A rule that an admin has renamed is theirs."""
    if rule.owner_id or not rule.server_id:
        return None
    for recipe in RECIPES.values():
        if re.fullmatch(rf"(?:[\w-]+ )?{recipe.name} recipe(?: \d+)?: .+", rule.name, re.IGNORECASE):
            return recipe
    return None


def stored_rules(recipe: Recipe) -> list[tuple[str, Rule]]:
    """Those of an earlier run, each with its title."""
    rules = recipe.server.rules.with_details()
    return [(rule.name.partition(": ")[2], rule) for rule in rules if recipe_of(rule) is type(recipe)]


def first_choices(recipe: Recipe) -> tuple[str, Group | None]:
    """The setting and the reviewers to offer: those of an earlier run, if there was one."""
    rules = [rule for _title, rule in stored_rules(recipe)]
    groups = [rule.reviewers for rule in rules] + [rule.stages[-1].reviewers for rule in rules if rule.stages]
    return _setting_of(recipe, rules) or recipe.suggest(), next(filter(None, groups), None)


def stored_first_stage(recipe: Recipe) -> Stage | None:
    """The first of two stages, if all of an earlier run's ask rules have the same two."""
    paths = [rule.stages for _title, rule in stored_rules(recipe) if rule.effect == Effect.ASK]
    if not paths or len(paths[0]) != 2 or not paths[0][1].reviewers:
        return None
    if any(_whom(path) != _whom(paths[0]) for path in paths):
        return None
    return paths[0][0]


def _setting_of(recipe: Recipe, rules: list[Rule]) -> str:
    return next(filter(None, (recipe.setting_in(rule.when) for rule in rules)), "")


def make_plan(recipe: Recipe, typed_setting: str, reviewers: Group | None, before: list[Stage] | None = None) -> Plan:
    """Raises Refused. Nothing is stored."""
    if not recipe.fits():
        raise Refused(why_unfit(recipe.server, recipe.key))
    plan = _draw_up(recipe, recipe.clean(typed_setting), reviewers, before)
    if len(plan.steps) > MOST_RULES:
        words = _("This server would need %(count)s rules, and a recipe makes at most %(most)s.")
        raise Refused(words % {"count": len(plan.steps), "most": MOST_RULES})
    for rule in plan.rules:
        try:
            rule.check_alone()
        except ValidationError as error:
            words = _("The rule “%(name)s” cannot be made. %(why)s")
            raise Refused(words % {"name": rule.name, "why": " ".join(error.messages)}) from None
    return plan


def save_plan(plan: Plan, seen_hash: str, actor: User) -> None:
    """All of it or nothing, and only if it is the plan that the actor was shown."""
    check_user(actor, plan.recipe.server)
    with locks.policy():
        server = Server.objects.filter(pk=plan.recipe.server.pk).first()
        now = server and _draw_up(type(plan.recipe)(server), plan.setting, plan.reviewers, plan.before)
        if not now or now.hash != plan.hash or plan.hash != seen_hash:
            raise Conflict(
                _("Your choices, or the server's tools, rules or previews, changed meanwhile, so nothing was saved.")
            )
        for rule in plan.removed:
            actions.delete_rule(copy(rule), actor)
        to_store = plan.to_store
        for rule in to_store:
            actions.check_rule(rule, actor)
        actions.store_rules(to_store, actor)
        for step in now.previews_to_store:
            save_preview(now.recipe.server, step.tool, step.declared, actor)


def _draw_up(recipe: Recipe, setting: str, reviewers: Group | None, before: list[Stage] | None) -> Plan:
    earlier = stored_rules(recipe)
    drafts = recipe.drafts(setting)
    by_title = {title.lower(): rule for title, rule in earlier}
    steps = []
    for draft, name in zip(drafts, _choose_names(recipe, drafts, [rule for _title, rule in earlier]), strict=True):
        stored = by_title.get(name.partition(": ")[2].lower())
        rule = copy(stored) if stored else Rule(server=recipe.server)
        if before is not None:
            _ask_in_order(rule, before, reviewers)
        _fill(rule, draft, name, reviewers)
        steps.append(Step(rule, stored))
    kept = [step.stored for step in steps]
    removed = [rule for _title, rule in earlier if rule not in kept]
    previews = plan_previews(recipe, setting, _setting_of(recipe, [rule for _title, rule in earlier]))
    return Plan(recipe, setting, reviewers, before, steps, removed, previews)


def _choose_names(recipe: Recipe, drafts: list[Draft], own: list[Rule]) -> list[str]:
    """Another server's rules can have the usual names, if that server had this one's label before."""
    others = Rule.objects.filter(owner=None, name__icontains=" recipe").exclude(pk__in=[rule.pk for rule in own])
    taken = {name.lower() for name in others.values_list("name", flat=True)}
    start = f"{recipe.name} recipe"
    if recipe.server.label.lower() != recipe.name.lower():
        start = f"{recipe.server.label} {start}"
    numbers = count(2)
    names = _names(start, drafts)
    while any(name.lower() in taken for name in names):
        names = _names(f"{start} {next(numbers)}", drafts)
    return names


def _names(start: str, drafts: list[Draft]) -> list[str]:
    """Tools' names can be long, hold anything, or differ only in letter case, which rules' names must not."""
    names: list[str] = []
    for draft in drafts:
        name = " ".join(f"{start}: {draft.title}".split())
        if len(name) > LONGEST_NAME or name.lower() in map(str.lower, names):
            mark = f"… {fingerprint(draft.title)[:6]}"
            name = name[: LONGEST_NAME - len(mark)] + mark
        names.append(name)
    return names


def _fill(rule: Rule, draft: Draft, name: str, reviewers: Group | None) -> None:
    rule.name, rule.tool, rule.when, rule.effect = name, draft.pattern, draft.when, draft.effect
    rule.message, rule.require_note, rule.fallback = draft.message, draft.require_note, draft.fallback
    rule.enabled = True
    if draft.effect != Effect.ASK:
        rule.stages = []
    elif not rule.has_stages:
        rule.reviewers = reviewers
    if not rule.reviewers:
        rule.approvals = 1


def _ask_in_order(rule: Rule, before: list[Stage], reviewers: Group | None) -> None:
    """What an admin has added is kept where it can be: more approvals, and escalation among the same people."""
    stages = [copy(stage) for stage in before]
    if reviewers:
        stages.append(Stage(reviewers=reviewers, approvals=rule.stages[-1].approvals if rule.stages else 1))
    if _whom(rule.stages) != _whom(stages):
        rule.stages = stages
    elif before and before[0].escalate_to:
        first, *later = map(copy, rule.stages)
        first.escalate_to = before[0].escalate_to
        rule.stages = [first, *later]


def _whom(stages: list[Stage]) -> list[int | None]:
    """Each stage's group, or None for the requester's manager."""
    return [stage.reviewers_id for stage in stages]


def _decided(rule: Rule) -> list[object]:
    escalations = [stage.escalate_to_id for stage in rule.stages]
    return [*(getattr(rule, field) for field in _DECIDED), _whom(rule.stages), escalations]
