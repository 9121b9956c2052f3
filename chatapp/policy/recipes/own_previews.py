"""What to say of a server's previews, which depends on whether they are a recipe's own."""

from typing import NamedTuple

from chatapp.policy import preview_checks
from chatapp.policy.previews import previews_of
from chatapp.policy.recipes import fitting
from chatapp.policy.recipes.plans import first_choices
from chatapp.servers.models import Server


class Remarks(NamedTuple):
    cautions: list[str]
    shows: str = ""  # in words, if it is a recipe's and no admin has changed it


def remarks(server: Server) -> dict[str, Remarks]:
    """By tool. A recipe's read is known to change nothing, whatever its tool says of itself."""
    if not (previews := previews_of(server)):
        return {}
    drafts = [draft for recipe in fitting(server) for draft in recipe.previews(first_choices(recipe)[0])]
    own = {each.tool.name: each.shows for each in drafts if server.preview_of(each.tool.name) == each.declared}
    tools, found = server.listed_tools, {}
    for name, declared in previews.items():
        if name in own:
            readers = [tool for tool in tools if tool.name == declared.tool]
            cautions = [caution for tool in readers for caution in preview_checks.cautions_if_off(tool)]
            found[name] = Remarks(cautions, own[name])
        else:
            found[name] = Remarks(preview_checks.cautions(name, declared, tools))
    return found
