"""What every recipe has."""

import glob
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from django.utils.functional import Promise

from chatapp.lib import schemas
from chatapp.policy.models import Rule
from chatapp.servers.models import DeclaredPreview, Server, Tool

Effect = Rule.Effect


@dataclass(frozen=True)
class Draft:
    """A rule, less what comes from the server and the admin's choice of reviewers."""

    title: str
    effect: str
    tool: Tool | None = None  # None stands for every tool, also those that appear later.
    when: str = ""
    message: str = ""
    require_note: bool = False
    fallback: bool = False

    @property
    def pattern(self) -> str:
        """A server chooses its tools' names, and a name such as `run_*` must match only itself."""
        return glob.escape(self.tool.name) if self.tool else "*"


@dataclass(frozen=True)
class PreviewDraft:
    tool: Tool
    declared: DeclaredPreview
    shows: str


@dataclass(frozen=True)
class Example:
    """A kind of call that the rules tell from others, with the arguments that make it so."""

    label: str
    arguments: dict[str, Any]


class Recipe(ABC):
    """Besides its reviewers, a recipe has one setting: a dialect, a folder or a repository."""

    key: ClassVar[str]
    name: ClassVar[str]  # It is part of its rules' names, by which it finds them again, so it is never translated.
    setting: ClassVar[str]
    summary: ClassVar[Promise]
    caution: ClassVar[Promise]

    def __init__(self, server: Server) -> None:
        self.server = server
        self.tools = [tool for tool in server.listed_tools if not tool.is_new]

    @abstractmethod
    def fits(self) -> bool: ...

    @abstractmethod
    def clean(self, typed: str) -> str:
        """The setting as the rules use it. Raises Refused."""

    @abstractmethod
    def setting_in(self, condition: str) -> str:
        """The setting with which this condition was written, or ""."""

    @abstractmethod
    def drafts(self, setting: str) -> list[Draft]: ...

    @abstractmethod
    def previews(self, setting: str) -> list[PreviewDraft]:
        """Each must be a read that the recipe's own rules let through."""

    @abstractmethod
    def examples(self, tool: Tool, setting: str) -> list[Example]:
        """None, if the rules treat all of this tool's calls alike."""

    def suggest(self) -> str:
        """The setting, if the server's command line leaves no doubt about it."""
        return ""


def is_optional(tool: Tool, argument: str) -> bool:
    return argument not in schemas.required(tool.input_schema)


def takes_only(tool: Tool, known: dict[str, str]) -> bool:
    """Whether this is a tool of a known name, with no argument that the known one lacks.

    `known` lists each tool's arguments. One more, such as `output`, could make a read write.
    """
    return tool.name in known and set(schemas.kinds(tool.input_schema)) <= set(known[tool.name].split())
