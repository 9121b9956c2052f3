"""Which of a server's previews are a recipe's own."""

from chatapp.policy import preview_checks
from chatapp.policy.previews import previews_of
from chatapp.policy.recipes import fitting
from chatapp.policy.recipes.plans import first_choices
from chatapp.servers.models import Server


def described(server: Server) -> dict[str, str]:
    """By tool, what each of them shows. One that an admin has changed is left out."""
    drafts = [draft for recipe in fitting(server) for draft in recipe.previews(first_choices(recipe)[0])]
    return {each.tool.name: each.shows for each in drafts if server.preview_of(each.tool.name) == each.declared}


def cautions(server: Server) -> dict[str, list[str]]:
    """By tool, for all its previews. A recipe's read is known to change nothing, whatever its tool says of itself."""
    previews, tools, found = previews_of(server), server.listed_tools, {}
    own = described(server) if previews else {}
    for name, declared in previews.items():
        if name in own:
            readers = [tool for tool in tools if tool.name == declared.tool]
            found[name] = [caution for tool in readers for caution in preview_checks.cautions_if_off(tool)]
        else:
            found[name] = preview_checks.cautions(name, declared, tools)
    return found
