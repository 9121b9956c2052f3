"""Reasoning and hosted tools, each folded to one line. Searches that follow one another share theirs."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.translation import gettext_lazy, ngettext
from django_stubs_ext import StrOrPromise

from chatapp.chats.steps import Step
from chatapp.lib.text import fenced


class _Look(NamedTuple):
    icon: str
    doing: StrOrPromise
    done: StrOrPromise
    name: StrOrPromise


_LOOKS = {
    "reasoning": _Look("brain", gettext_lazy("Thinking"), gettext_lazy("Thought"), gettext_lazy("Thinking")),
    "web_search": _Look(
        "globe", gettext_lazy("Searching the web"), gettext_lazy("Searched the web"), gettext_lazy("Web search")
    ),
    "code_interpreter": _Look(
        "square-terminal", gettext_lazy("Running code"), gettext_lazy("Ran code"), gettext_lazy("Code")
    ),
    "image_generation": _Look(
        "image", gettext_lazy("Making an image"), gettext_lazy("Made an image"), gettext_lazy("Image")
    ),
}


@dataclass(frozen=True)
class StepLine:
    steps: list[Step]
    is_live: bool

    @property
    def kind(self) -> str:
        return self.steps[0].kind

    @property
    def state(self) -> str:
        states = {step.state for step in self.steps}
        if self.is_live and "unfinished" in states:
            return "running"
        return "done" if "done" in states else self.steps[-1].state

    @property
    def icon(self) -> str:
        return "loader-circle" if self.state == "running" else _LOOKS[self.kind].icon

    @property
    def title(self) -> str:
        look = _LOOKS[self.kind]
        return str({"running": look.doing, "done": look.done}.get(self.state, look.name))

    @property
    def gist(self) -> str:
        first = self.steps[0]
        if self.kind == "web_search":
            words = [
                step.text if step.action == "search" else step.links[0].host if step.links else ""
                for step in self.steps
            ]
            return " · ".join(dict.fromkeys(filter(None, words)))[:300]
        if self.kind == "code_interpreter":
            count = len(first.text.strip().splitlines())
            return ngettext("%(count)s line", "%(count)s lines", count) % {"count": count} if count else ""
        headings = re.findall(r"^\*\*(.{1,200})\*\*$", first.text, re.MULTILINE)
        return headings[-1] if headings else first.text[:200].strip().partition("\n")[0].removeprefix("**")

    @property
    def code(self) -> str:
        return fenced(self.steps[0].text.rstrip(), "python")
