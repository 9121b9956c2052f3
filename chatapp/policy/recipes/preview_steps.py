"""The previews that a recipe declares for a server's tools, set against those that are stored."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from chatapp.policy import preview_checks
from chatapp.policy.recipes.base import PreviewDraft, Recipe
from chatapp.servers.models import DeclaredPreview


@dataclass(frozen=True)
class PreviewStep:
    draft: PreviewDraft
    change: str  # added, updated or unchanged; or kept, where the stored one is an admin's
    declared: DeclaredPreview  # what the tool has once the plan is saved

    @property
    def tool(self) -> str:
        return self.draft.tool.name

    @property
    def is_to_store(self) -> bool:
        return self.change in ("added", "updated")

    @property
    def sentence(self) -> str:
        if self.change == "kept":
            words = _(
                "It has a preview that is not the recipe's, which reads with %(tool)s and stays. To get the recipe's, "
                "remove that one on the server's page."
            )
            return words % {"tool": self.declared.tool}
        return _("%(shows)s It reads with %(tool)s.") % {"shows": self.draft.shows, "tool": self.declared.tool}

    @property
    def sources(self) -> list[tuple[str, str]]:
        sources = list(self.declared.arguments.items())
        if self.declared.diff:
            sources.append((_("Compared with"), self.declared.diff))
        return sources

    @property
    def warnings(self) -> list[str]:
        for tool in self.draft.tool.server.listed_tools:
            if tool.name == self.declared.tool:
                return preview_checks.cautions_if_off(tool)
        return []


def plan_previews(recipe: Recipe, setting: str, earlier_setting: str) -> list[PreviewStep]:
    """A stored preview is the recipe's own only if it is exactly what the earlier run's setting gives."""
    own = {draft.tool.name: draft.declared for draft in recipe.previews(earlier_setting or setting)}
    steps = []
    for draft in recipe.previews(setting):
        name, declared = draft.tool.name, draft.declared
        if preview_checks.mistakes(name, declared) or preview_checks.misfits(name, declared, recipe.tools):
            continue  # A tool with a name or a schema that no preview can have still gets its rules.
        stored = recipe.server.preview_of(name)
        if not stored:
            steps.append(PreviewStep(draft, "added", declared))
        elif stored == declared:
            steps.append(PreviewStep(draft, "unchanged", declared))
        elif stored == own.get(name):
            steps.append(PreviewStep(draft, "updated", declared))
        else:
            steps.append(PreviewStep(draft, "kept", stored))
    return steps
