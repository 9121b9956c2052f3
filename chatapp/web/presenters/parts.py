"""The blocks of an answer, in order. Each keeps its key from its first frame on, so the page keeps its element."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from django.db.models import QuerySet
from django.utils.safestring import mark_safe
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext
from django_stubs_ext import StrOrPromise

from chatapp.calls.models import Call
from chatapp.chats import steps
from chatapp.chats.history import renderings
from chatapp.chats.models import Attachment, Conversation, Response, Turn
from chatapp.chats.steps import Link, Step
from chatapp.lib.markdown.stream import block_name
from chatapp.lib.prepared import Prepared
from chatapp.lib.text import fenced
from chatapp.web.presenters.cards import Card

_SANDBOX_LINK = re.compile(
    r"(?<=\]\()(?:<sandbox:([^<>\n]{1,500})>|sandbox:((?:[^()\n]|\([^()\n]{0,100}\)){1,500}))(?=\))"
)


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
    """Reasoning or a hosted tool, folded to one line. Searches that follow one another share theirs."""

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


@dataclass
class Part:
    """Text, a call, hosted steps, files, a remark of ours, or the place where text is streaming in."""

    key: str
    text: str = ""
    card: Card | None = None
    stream: str | None = None
    line: StepLine | None = None
    citations: list[Link] = field(default_factory=list)
    files: list[Attachment] = field(default_factory=list)
    remark: str = ""
    html: str = ""  # of finished text, once `draw` has had it


def draw(conversation: Conversation, parts: Iterable[Part]) -> None:
    finished = [part for part in parts if part.text and not part.stream]
    html = renderings.html_of(conversation, (part.text for part in finished))
    for part in finished:
        part.html = mark_safe(html[part.text])


class _Blocks:
    """Those of one response."""

    def __init__(self, response: Response, number: int, is_live: bool, copies: list[Attachment]) -> None:
        self.parts: list[Part] = []
        self._response, self._number, self._is_live, self._steps = response, number, is_live, 0
        self._copies = [file for file in copies if file.item and file.item.response_id <= response.pk]
        self._text_keys: set[str] = set()

    @property
    def _stream(self) -> str:
        return block_name(self._response.turn_id, self._number, self._steps)

    def so_far(self) -> None:
        """A response that streams, or broke off, has only its text and the steps that were seen on the way."""
        text, start = self._response.text, 0
        for entry in self._response.progress:
            self._text(text[start : entry["after"]])
            self._step(steps.step_of(entry["item"]))
            start = entry["after"]
        if self._is_live:
            self.parts.append(Part(f"text-{self._stream}", text[start:], stream=self._stream))
        else:
            self._text(text[start:])

    def items(self, cards: dict[int, Card], is_told: bool) -> None:
        for item in self._response.items.all():
            if card := cards.get(item.pk):
                self.parts.append(Part(f"call-{card.call.pk}", card=card))
                if card.call.proposal.is_kept:
                    remark = _("This call was kept waiting while the chat went on.")
                    self.parts.append(Part(f"kept-{card.call.pk}", remark=remark))
            elif self._response.call_joined_by(item):
                remark = _("The model asked again for a call that was kept waiting. No second call was made.")
                self.parts.append(Part(f"joined-{item.pk}", remark=remark))
            elif not is_told:
                self._text(item.text, steps.citations(item.data))
                self._step(steps.step_of(item.data))
            if files := [file for file in self._copies if file.item_id == item.pk]:
                self.parts.append(Part(f"files-{item.pk}", files=files))

    def _text(self, text: str, citations: list[Link] | None = None) -> None:
        key = f"text-{self._stream}"
        if key in self._text_keys:
            key += f"-more-{len(self.parts)}"
        if text.strip():
            self._text_keys.add(key)
            self.parts.append(Part(key, _SANDBOX_LINK.sub(self._our_copy, text), citations=citations or []))

    def _step(self, step: Step | None) -> None:
        if not step:
            return
        self._steps += 1
        line = self.parts[-1].line if self.parts else None
        if line and line.kind == step.kind == "web_search":
            line.steps.append(step)
        else:
            self.parts.append(Part(f"step-{self._stream}", line=StepLine([step], self._is_live)))

    def _our_copy(self, link: re.Match[str]) -> str:
        """A link that matches no copy is left for the cleaner, which takes its address away."""
        path = PurePosixPath(unquote(link[1] or link[2]).strip())
        return self._addresses.get(path) or self._addresses.get(path.name) or link[0]

    @cached_property
    def _addresses(self) -> dict[PurePosixPath | str, str]:
        """Of the newest copy with each path, and with each name."""
        addresses: dict[PurePosixPath | str, str] = {}
        for file in self._copies:
            path = PurePosixPath(file.source.removeprefix("sandbox:").rpartition("#")[0])
            addresses[path] = addresses[path.name] = file.get_absolute_url()
        return addresses


@Prepared
def produced_in(conversation: Conversation) -> QuerySet[Attachment]:
    """The files that hosted tools made in this chat. A message may link to one from an earlier turn."""
    made = Attachment.objects.filter(conversation=conversation).exclude(item=None)
    return made.select_related("item").defer("item__data")


def of_turn(turn: Turn, cards: dict[int, Card], copies: list[Attachment]) -> list[Part]:
    parts, kept = [], turn.kept_responses
    for number, response in enumerate(turn.responses.all()):
        blocks = _Blocks(response, number, response.state == Response.State.STREAMING and turn.is_open, copies)
        # Some providers stream text that their final items lack.
        is_whole = response.state == Response.State.COMPLETE and (
            not response.text or any(item.text for item in response.items.all())
        )
        if not is_whole and response in kept:
            blocks.so_far()
        blocks.items(cards, is_told=not is_whole)
        parts += blocks.parts
    is_busy = any(part.stream or (part.card and part.card.call.state in Call.OPEN) for part in parts)
    if turn.state == Turn.State.RUNNING and not is_busy:
        awaited = block_name(turn.pk, len(turn.responses.all()))
        parts.append(Part(f"text-{awaited}", stream=awaited))
    return parts
