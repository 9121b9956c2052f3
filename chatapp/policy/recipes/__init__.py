"""Tested sets of rules and previews for common kinds of server, proposed from a server's tools."""

from chatapp.accounts.models import User
from chatapp.policy.recipes.base import Recipe
from chatapp.policy.recipes.databases import SqlRecipe
from chatapp.policy.recipes.files import FilesystemRecipe
from chatapp.policy.recipes.git import GitRecipe
from chatapp.servers.models import Server

RECIPES: dict[str, type[Recipe]] = {recipe.key: recipe for recipe in (SqlRecipe, FilesystemRecipe, GitRecipe)}


def may_use(user: User, server: Server) -> bool:
    """A recipe needs a fallback and reviewers, which a rule on a personal server cannot have."""
    return user.is_admin and not server.owner_id


def fitting(server: Server) -> list[Recipe]:
    recipes = [recipe(server) for recipe in RECIPES.values()]
    return [recipe for recipe in recipes if recipe.fits()]
