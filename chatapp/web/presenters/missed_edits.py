"""What others did to a call's arguments while a reviewer had them open for editing."""

import json
from dataclasses import dataclass
from typing import Any

from chatapp.calls.models import Call
from chatapp.web.presenters.argument_rows import Argument, mark_edits, rows_of


@dataclass(frozen=True)
class MissedEdits:
    call: Call
    seen: dict[str, Any]  # the arguments that the reviewer started from
    editors: list[str]

    @classmethod
    def since(cls, call: Call, revision: int) -> "MissedEdits | None":
        if not 1 <= revision < call.revision:
            return None
        edits = list(call.decisions.filter(is_edit=True))
        revisions = {1: call.proposed} | {vote.revision: json.loads(vote.arguments_json) for vote in edits}
        editors = [vote.username for vote in edits if vote.revision > revision]
        return cls(call, revisions[revision], list(dict.fromkeys(editors)))

    @property
    def arguments(self) -> list[Argument]:
        """Those that they changed or added."""
        rows = rows_of(self.call.arguments)
        mark_edits(rows, self.seen)
        return [row for row in rows if row.before]

    @property
    def removed(self) -> list[Argument]:
        kept = self.call.arguments
        return [row for row in rows_of(self.seen) if row.key not in kept]

    def merge(self, typed: dict[str, Any]) -> dict[str, Any]:
        """The present arguments, with the reviewer's own changes on top. One that they took out is a blank field."""
        return _merge(self.seen, typed, self.call.arguments)


def _merge(seen: dict[str, Any], typed: dict[str, Any], present: dict[str, Any]) -> dict[str, Any]:
    merged = dict(present)
    for name in seen | typed:
        was, mine, theirs = seen.get(name), typed.get(name), present.get(name)
        if repr(mine) == repr(was):  # Python takes 1 and True for equal.
            continue
        if isinstance(was, dict) and isinstance(mine, dict) and isinstance(theirs, dict):
            inner = _merge(was, mine, theirs)
            merged[name] = {key: value for key, value in inner.items() if key in mine or key not in was}
        else:
            merged[name] = mine
    return merged
