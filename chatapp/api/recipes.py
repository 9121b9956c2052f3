from collections.abc import Iterable
from typing import Any, Literal

from ninja import Query, Router
from pydantic import Field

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
    dialect: str = Field("", description="The setting of the `sql` recipe.")
    folder: str = Field("", description="The setting of the `filesystem` recipe.")
    repository: str = Field("", description="The setting of the `git` recipe.")
    # It has no default, so that a second run cannot drop the reviewers by oversight.
    reviewers: str | None = Field(description="The group that decides. With null, the rules ask the requester.")


class SeenRecipe(RecipeChoices):
    hash: str = Field(description="The `hash` from the preview.")


class RecipeOut(Schema):
    recipe: str
    summary: Name
    caution: Name
    setting: Literal["dialect", "folder", "repository"] = Field(
        description="The name of the field that this recipe takes."
    )
    suggested: TextOrNull = Field(description="A suggested value for that field.")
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
    hash: str = Field(description="Send this to `POST servers/{id}/recipes` to save what you saw.")
    summary: str
    rules: list[PlannedRuleOut] = Field(
        description="The recipe's rules, each with the `change` that saving would make."
    )
    previews: list[PlannedPreviewOut] = Field(description="The recipe's previews, each with its `change`.")
    tools: list[PlannedToolOut] = Field(description="What would become of calls of each tool.")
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
    """Recipes are for shared servers."""
    server = known(request, pk)
    check_user(request.auth, server)
    if not server.listed_at:
        raise Refused(why_unfit(server))
    return page(recipes.fitting(server), window, _recipe_out)


@router.post("servers/{int:pk}/recipes/preview", response=RecipePreviewOut, summary="Preview a recipe's rules (admins)")
def show_preview(request: ApiRequest, pk: int, body: RecipeChoices) -> Any:
    """Nothing is saved. Give the recipe's own setting: one of `dialect`, `folder` and `repository`."""
    plan = _plan(request, pk, body)
    found = preview(plan)
    rules = [_planned_out(step.rule, step.change, flaws) for step, flaws in found.steps]
    rules += [_planned_out(rule, "removed", []) for rule in plan.removed]
    previews = [Extended(step, preview=step.declared) for step in plan.previews]
    return Extended(found, hash=plan.hash, rules=rules, previews=previews, other_rules=found.others)


@router.post("servers/{int:pk}/recipes", response=SavedRecipeOut, summary="Save the rules of a preview (admins)")
def save(request: ApiRequest, pk: int, body: SeenRecipe) -> Any:
    """This saves all of the rules or none. If they are no longer those of the preview, you get 409."""
    plan = _plan(request, pk, body)
    save_plan(plan, body.hash, request.auth)
    return saved_out(plan.rules, request.auth)
