"""How a preview differs from the one that people had approved."""

from dataclasses import dataclass, replace
from functools import cached_property

from django.utils.translation import gettext as _

from chatapp.lib import pretty
from chatapp.lib.text import reveal
from chatapp.web.presenters.argument_rows import FOLD_AFTER
from chatapp.web.presenters.previews import PreviewView, clipped, diffs, patches, shapes

MOST_ENTRIES = 20


@dataclass(frozen=True)
class Entry:
    """A field, a count or a file, as it was and as it is. Either is empty if it is not there."""

    label: str
    was: str
    now: str


@dataclass
class Change:
    earlier: PreviewView
    present: PreviewView

    @property
    def _is_clipped(self) -> bool:
        return clipped.is_clipped(self.earlier.preview) or clipped.is_clipped(self.present.preview)

    @cached_property
    def _texts(self) -> list[str]:
        """As far as both are known."""
        was, now = clipped.known_part(self.earlier.preview), clipped.known_part(self.present.preview)
        if clipped.is_clipped(self.earlier.preview):
            now = clipped.as_far_as(was, now)
        if clipped.is_clipped(self.present.preview):
            was = clipped.as_far_as(now, was)
        return [was, now]

    @property
    def unseen(self) -> str:
        """What to say if the two read the same."""
        if self._texts[0] != self._texts[1]:
            return ""
        if not (self.earlier.preview.is_whole and self.present.preview.is_whole):
            return _("What changed is masked, or is in the part that was too long to show.")
        if self.present.has_masks:
            return _("Only a masked value changed.")
        return _("Its text is the same. What changed is in a part of the answer that cannot be shown here.")

    @cached_property
    def entries(self) -> list[Entry]:
        """Empty if a diff would say it better."""
        if self._is_clipped:
            return []
        was, now = self.earlier.content, self.present.content
        entries = []
        if isinstance(was, shapes.Number) and isinstance(now, shapes.Number) and was.name == now.name:
            entries = [Entry(now.label or _("Answer"), was.value, now.value)]
        elif isinstance(was, shapes.Fields) and isinstance(now, shapes.Fields) and was.title == now.title:
            entries = _changed_fields(was, now)
        elif isinstance(was, diffs.Diff) and isinstance(now, diffs.Diff) and self.present.preview.after is None:
            entries = _changed_files(*self._texts)
        return entries if len(entries) <= MOST_ENTRIES else []

    @cached_property
    def diff(self) -> diffs.Diff:
        texts = self._texts
        # JSON on one line would be one changed line.
        indented = [pretty.indented(text) for text in texts]
        if self.present.preview.after is None and indented[0] != indented[1]:
            texts = indented
        if not any(text.endswith("\n") for text in texts):
            texts = [f"{text}\n" if text else "" for text in texts]
        return replace(diffs.compare(*texts), is_partial=self._is_clipped)


def _changed_fields(was: shapes.Fields, now: shapes.Fields) -> list[Entry]:
    labels = {row.key: row.label for row in (*was.rows, *now.rows)}
    before, after = ({row.key: row.with_remark for row in fields.rows} for fields in (was, now))
    entries = [Entry(label, before.get(key, ""), after.get(key, "")) for key, label in labels.items()]
    entries = [entry for entry in entries if entry.was != entry.now]
    values = [value for entry in entries for value in (entry.was, entry.now)]
    return [] if any(len(value) > FOLD_AFTER or "\n" in value for value in values) else entries


def _changed_files(was: str, now: str) -> list[Entry]:
    """A diff of two diffs is hard to read, so the files are named, and the preview itself shows their lines."""
    before, after = patches.by_file(was), patches.by_file(now)
    entries = []
    for name in before | after:
        if before.get(name) == after.get(name):
            continue
        old, new = _describe(before.get(name, "")), _describe(after.get(name, ""))
        if old == new or not name:
            return []
        entries.append(Entry(reveal(name), old, new))
    return entries


def _describe(section: str) -> str:
    if version := patches.binary_version(section):
        return _("binary, version %(version)s") % {"version": version}
    if not (diff := patches.read(section)):
        return ""
    return _("%(added)s added, %(removed)s removed") % {"added": diff.added, "removed": diff.removed}
