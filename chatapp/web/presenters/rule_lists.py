"""The Rules page's lists. A recipe makes dozens of rules, so they fold to one row."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from chatapp.policy import recipes
from chatapp.policy.models import Rule
from chatapp.policy.recipes.base import Recipe
from chatapp.policy.recipes.plans import recipe_of
from chatapp.servers.models import Server

MOST_SERVERS_TRIED = 20  # for a recipe to offer, since each one's tools have to be read


class RuleRow(NamedTuple):
    rule: Rule
    is_overseen: bool
    flaws: list[str]


@dataclass
class RecipeRows:
    server: Server
    recipe: type[Recipe]
    rows: list[RuleRow] = field(default_factory=list)

    @property
    def effects(self) -> Counter[str]:
        return Counter(row.rule.effect for row in self.rows if row.rule.enabled)

    @property
    def off(self) -> int:
        return sum(not row.rule.enabled for row in self.rows)

    @property
    def flaws(self) -> list[str]:
        return list(dict.fromkeys(flaw for row in self.rows for flaw in row.flaws))

    @property
    def name(self) -> str:
        """A template would call the recipe's class."""
        return self.recipe.name

    @property
    def key(self) -> str:
        return self.recipe.key


def fold_recipes(rows: list[RuleRow]) -> tuple[list[RuleRow], list[RecipeRows]]:
    """The rules that no recipe made, and the others by server and recipe."""
    written = []
    folded: dict[tuple[Server, type[Recipe]], RecipeRows] = {}
    for row in rows:
        server, recipe = row.rule.server, recipe_of(row.rule)
        if server and recipe:
            folded.setdefault((server, recipe), RecipeRows(server, recipe)).rows.append(row)
        else:
            written.append(row)
    return written, list(folded.values())


def recipes_to_offer() -> list[Recipe]:
    """For shared servers that have no rule yet."""
    servers = Server.objects.shared().filter(rules=None).exclude(listed_at=None).prefetch_related("tools")
    return [recipe for server in servers[:MOST_SERVERS_TRIED] for recipe in recipes.fitting(server)]
