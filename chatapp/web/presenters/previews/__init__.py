"""A preview, in the form that reads best. templates/calls/preview_body.html draws it."""

import re
from dataclasses import dataclass
from functools import cached_property

from django.utils.translation import gettext as _

from chatapp.calls.models import Preview
from chatapp.calls.previews.reading import NOT_RUN
from chatapp.lib import pretty, scrub
from chatapp.lib.masking import spans
from chatapp.lib.text import reveal
from chatapp.policy.conditions import NO_COUNT
from chatapp.web.presenters.previews import clipped, diffs, patches, shapes

OPEN_LINES = 12
OPEN_CHARACTERS = 1000
_NO_SUCH_FILE = re.compile(r"(Error: )?(ENOENT:|\[Errno 2\]) no such file or directory", re.IGNORECASE)


@dataclass
class Text:
    whole: str

    @cached_property
    def opening(self) -> str:
        return "\n".join(self.whole[:OPEN_CHARACTERS].split("\n")[:OPEN_LINES])

    @property
    def is_long(self) -> bool:
        return self.opening != self.whole


@dataclass
class PreviewView:
    preview: Preview  # which need not be saved

    @cached_property
    def compared(self) -> tuple[str, str] | None:
        """The present text and the one that the call would write, as far as both are known."""
        if self.preview.after is None:
            return None
        if clipped.is_clipped(self.preview):
            known = clipped.known_part(self.preview)
            return known, clipped.as_far_as(known, self.preview.after)
        return self.preview.text, self.preview.after

    @cached_property
    def content(self) -> diffs.Diff | shapes.Number | shapes.Fields | shapes.Table | Text | None:
        if self.compared:
            return diffs.compare(*self.compared)
        text = self.preview.text
        if text.strip() in ("", "[]", "{}"):
            return None
        return shapes.read(text) or patches.read(text) or Text(reveal(pretty.indented(text).removesuffix("\n")))

    @property
    def kind(self) -> str:
        """One of diff, number, fields, table, text and empty."""
        return type(self.content).__name__.lower() if self.content else "empty"

    @property
    def has_masks(self) -> bool:
        texts = (self.preview.text, self.preview.after or "")
        return any(mask in text for text in texts for mask in (spans.MASK, scrub.MASK))

    @property
    def sameness(self) -> str:
        """What to say if the call would put the same text in the place of what was read."""
        if not self.compared or self.compared[0] != self.compared[1]:
            return ""
        if clipped.is_clipped(self.preview):
            return _("The part that was compared is the same in both.")
        if self.has_masks or not self.preview.is_whole:
            return _("No difference in what can be shown.")
        return _("No change: the new text is the same as the present one.")

    @property
    def cautions(self) -> list[str]:
        """What it may not show."""
        cautions = []
        if self.compared and clipped.is_clipped(self.preview):
            words = _(
                "The present text is too long, so only its first %(count)s characters were compared. The rest was not "
                "compared, and this call may change it."
            )
            cautions.append(words % {"count": f"{len(self.compared[0]):,}"})
        elif not self.preview.is_whole and self.kind == "diff":
            cautions.append(_("The text was too long and was shortened, so this may not show every change."))
        elif not self.preview.is_whole:
            cautions.append(_("The answer was too long and was shortened."))
        if self.kind == "diff" and self.has_masks:
            cautions.append(_("Some values are masked. A change in one of them would not show here."))
        return cautions

    @property
    def was_not_run(self) -> bool:
        return self.preview.note.startswith(NOT_RUN)

    @property
    def why_not_run(self) -> str:
        if NO_COUNT in self.preview.note:
            return f"{NO_COUNT}."
        return self.preview.note.removeprefix(NOT_RUN).strip()

    @property
    def found_no_file(self) -> bool:
        """As happens whenever a call writes a new one. These are the words of Node and of Python."""
        return not self.preview.is_ready and bool(_NO_SUCH_FILE.match(self.preview.text))

    @property
    def error(self) -> Text:
        """The server's words, when the read failed."""
        return Text(reveal(self.preview.text))

    @property
    def arguments(self) -> str:
        return reveal(pretty.indented(self.preview.arguments_json))
