"""A call's arguments, as a labelled list."""

import json
import re
from dataclasses import dataclass
from typing import Any

from django.utils.text import Truncator

from chatapp.lib.text import humanize, reveal

FOLD_AFTER = 400
ONE_LINE = 40


@dataclass
class Argument:
    key: str
    name: str
    label: str
    value: str
    is_literal: bool
    is_key: bool = False  # a rule's condition names it
    before: str = ""  # what the model proposed, if a person changed it

    @property
    def is_long(self) -> bool:
        return len(self.value) > FOLD_AFTER or self.value.count("\n") > 8

    @property
    def opening(self) -> str:
        return "\n".join(self.value[:FOLD_AFTER].split("\n")[:8])


def _argument(name: str, label: str, value: Any) -> Argument:
    # Text that could pass for a number, or hide its edges, keeps its quotes.
    is_plain = (
        isinstance(value, str) and value == value.strip() and not re.fullmatch(r"[-+\d.eE]*|true|false|null", value)
    )
    text = value if is_plain else json.dumps(value, ensure_ascii=False)
    if not is_plain and len(text) > ONE_LINE:
        text = json.dumps(value, ensure_ascii=False, indent=2)
    return Argument(name, reveal(name), reveal(label), reveal(text), isinstance(value, list | dict))


def rows_of(given: dict[str, Any]) -> list[Argument]:
    labels = {name: humanize(name) for name in given}
    if len(set(labels.values())) < len(labels):
        labels = {name: name for name in given}
    return [_argument(name, labels[name], value) for name, value in given.items()]


def summarize(arguments: dict[str, Any]) -> str:
    """For lists only. Whoever decides sees all of the arguments."""
    parts = (f"{row.label.removesuffix(' ID').lower()} {row.value[:80]}" for row in rows_of(arguments)[:6])
    return Truncator(", ".join(parts)).chars(80)
