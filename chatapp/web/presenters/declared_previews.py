"""A server's previews, as its page lists them for admins."""

from dataclasses import dataclass

from chatapp.policy import preview_checks, recipes
from chatapp.policy.previews import previews_of
from chatapp.policy.recipes.plans import first_choices
from chatapp.policy.recipes.preview_steps import described_previews
from chatapp.servers.models import DeclaredPreview, Server


@dataclass(frozen=True)
class PreviewRow:
    of: str
    declared: DeclaredPreview
    misfits: list[str]  # The server's tools can change after a preview is saved.
    cautions: list[str]
    shows: str  # in words, if it is a recipe's

    @property
    def arguments(self) -> list[tuple[str, str]]:
        """A template would take an argument that is called `items` for the method."""
        return list(self.declared.arguments.items())


def preview_rows(server: Server) -> list[PreviewRow]:
    rows, tools = [], server.listed_tools
    described: dict[str, str] = {}
    for recipe in recipes.fitting(server):
        described |= described_previews(recipe, first_choices(recipe)[0])
    for name, declared in previews_of(server).items():
        misfits = list(dict.fromkeys(preview_checks.misfits(name, declared, tools).values()))
        cautions = preview_checks.cautions(name, declared, tools)
        if name in described:  # A recipe's read is known to change nothing, whatever its tool says of itself.
            readers = [tool for tool in tools if tool.name == declared.tool]
            cautions = [caution for tool in readers for caution in preview_checks.cautions_if_off(tool)]
        rows.append(PreviewRow(name, declared, misfits, cautions, described.get(name, "")))
    return rows
