"""A server's previews, as its page lists them for admins."""

from dataclasses import dataclass

from chatapp.policy import preview_checks
from chatapp.policy.previews import previews_of
from chatapp.policy.recipes import own_previews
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
    remarks = own_previews.remarks(server)
    for name, declared in previews_of(server).items():
        misfits = list(dict.fromkeys(preview_checks.misfits(name, declared, tools).values()))
        rows.append(PreviewRow(name, declared, misfits, remarks[name].cautions, remarks[name].shows))
    return rows
