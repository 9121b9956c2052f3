"""What a pasted text turns out to hold."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from chatapp.servers.importing import placeholders

_TWO_SCHEMES = re.compile(r"(?i)\A(bearer +)bearer +")  # People paste a token with its scheme.


@dataclass(frozen=True)
class Need:
    """A value that the text leaves for the person to fill in."""

    name: str
    is_secret: bool = True
    is_required: bool = True
    default: str = field(default="", repr=False)
    description: str = ""


@dataclass(frozen=True)
class Draft:
    """A server as pasted: its address and headers may hold placeholders."""

    label: str
    url: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    description: str
    allowed_tools: list[str] | None
    needs: list[Need]
    notes: list[str]

    def missing(self, values: Mapping[str, str]) -> list[str]:
        return [need.name for need in self.needs if need.is_required and not values.get(need.name)]

    def filled(self, values: Mapping[str, str]) -> tuple[str, dict[str, str]]:
        """The address and headers. A header whose optional value was left empty is not sent."""
        known = {need.name: values.get(need.name) or need.default for need in self.needs}
        headers = {
            name: _TWO_SCHEMES.sub(r"\1", placeholders.substitute(value, known))
            for name, value in self.headers.items()
            if all(known[slot.name] for slot in placeholders.find(value))
        }
        return placeholders.fill_url(self.url, known), headers

    def repeats(self, other: "Draft") -> bool:
        if (self.url, self.allowed_tools) != (other.url, other.allowed_tools):
            return False
        is_respelt = self.label == other.label and bool(self.needs and other.needs)
        return self.headers == other.headers or (is_respelt and self.headers.keys() == other.headers.keys())


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str
    is_broken: bool = False  # its syntax is wrong, so nobody knows what it holds


@dataclass(frozen=True)
class Reading:
    drafts: list[Draft]
    skipped: list[Skipped]
