from collections.abc import Iterable
from typing import Any, Literal

from ninja import Query, Router

from chatapp.accounts.models import User
from chatapp.api.declared_previews import DeclaredPreviewOut
from chatapp.api.requests import ApiRequest, Body, Extended, Name, Page, Schema, TextOrNull, Window, page
from chatapp.api.rules import RuleOut, StageOut, rules_out
from chatapp.api.servers import known
from chatapp.lib.errors import Refused
from chatapp.policy import recipes
from chatapp.policy.actions import reviewer_group
from chatapp.policy.models import Rule
from chatapp.policy.recipes.base import Recipe
from chatapp.policy.recipes.plans import Plan, check_user, first_choices, make_plan, save_plan, why_unfit
from chatapp.policy.recipes.previews import preview
from chatapp.policy.sentences import sentence

router = Router()


class RecipeChoices(Body):
    recipe: Literal["sql", "filesystem", "git"]
    dialect: str = ""
    folder: str = ""
    repository: str = ""
    reviewers: str | None  # It has no default, so that a second run cannot drop the reviewers by oversight.


class SeenRecipe(RecipeChoices):
    hash: str


class RecipeOut(Schema):
    recipe: str
    summary: Name
    caution: Name
    setting: Literal["dialect", "folder", "repository"]
    suggested: TextOrNull
    reviewers: Name | None


class PlannedRuleOut(Schema):
    id: int | None
    change: Literal["added", "updated", "unchanged", "removed"]
    name: str
    tool: str
    when: TextOrNull
    effect: str
    reviewers: Name | None
    approvals: int
    stages: list[StageOut]
    require_note: bool
    fallback: bool
    message: TextOrNull
    sentence: str
    warnings: list[str]


class ExampleCallOut(Schema):
    label: str
    effect: str
    reviewers: list[str]
    require_note: bool


class PlannedToolOut(Schema):
    tool: Name
    is_on: bool
    outcomes: list[ExampleCallOut]


class PlannedPreviewOut(Schema):
    tool: str
    change: Literal["added", "updated", "unchanged", "kept"]
    preview: DeclaredPreviewOut
    sentence: str
    warnings: list[str]


class RecipePreviewOut(Schema):
    hash: str
    summary: str
    rules: list[PlannedRuleOut]
    previews: list[PlannedPreviewOut]
    tools: list[PlannedToolOut]
    other_rules: list[Name]
    warnings: list[str]


class SavedRecipeOut(Schema):
    rules: list[RuleOut]


def _recipe_out(recipe: Recipe) -> Extended:
    suggested, reviewers = first_choices(recipe)
    return Extended(recipe, recipe=recipe.key, suggested=suggested, reviewers=reviewers)


def _planned_out(rule: Rule, change: str, warnings: list[str]) -> Extended:
    return Extended(rule, change=change, sentence=sentence(rule), warnings=warnings)


def saved_out(rules: Iterable[Rule], user: User) -> dict[str, Any]:
    return {"rules": rules_out(sorted(rules, key=str), user)}


def _plan(request: ApiRequest, pk: int, body: RecipeChoices) -> Plan:
    server = known(request, pk)
    check_user(request.auth, server)
    recipe = recipes.RECIPES[body.recipe](server)
    for other in recipes.RECIPES.values():
        if other.setting != recipe.setting and getattr(body, other.setting):
            raise Refused(f"The {recipe.name} recipe takes a {recipe.setting}, and no {other.setting}.")
    name = (body.reviewers or "").strip()
    return make_plan(recipe, getattr(body, recipe.setting), reviewer_group(name, request.auth) if name else None)


@router.get("servers/{int:pk}/recipes", response=Page[RecipeOut], summary="List the recipes that fit a server (admins)")
def index(request: ApiRequest, pk: int, window: Query[Window]) -> Any:
    server = known(request, pk)
    check_user(request.auth, server)
    if not server.listed_at:
        raise Refused(why_unfit(server))
    return page(recipes.fitting(server), window, _recipe_out)


@router.post("servers/{int:pk}/recipes/preview", response=RecipePreviewOut, summary="Preview a recipe's rules (admins)")
def show_preview(request: ApiRequest, pk: int, body: RecipeChoices) -> Any:
    plan = _plan(request, pk, body)
    found = preview(plan)
    rules = [_planned_out(step.rule, step.change, flaws) for step, flaws in found.steps]
    rules += [_planned_out(rule, "removed", []) for rule in plan.removed]
    previews = [Extended(step, preview=step.declared) for step in plan.previews]
    return Extended(found, hash=plan.hash, rules=rules, previews=previews, other_rules=found.others)


@router.post("servers/{int:pk}/recipes", response=SavedRecipeOut, summary="Save the rules of a preview (admins)")
def save(request: ApiRequest, pk: int, body: SeenRecipe) -> Any:
    plan = _plan(request, pk, body)
    save_plan(plan, body.hash, request.auth)
    return saved_out(plan.rules, request.auth)
