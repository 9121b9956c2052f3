from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

SECONDS = 8  # for one connection


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "FAULT"]
    text: str
    fix: str = ""


Check = Callable[[], Iterable[Finding]]


def ok(text: str) -> Finding:
    return Finding("ok", text)


def note(text: str, fix: str = "") -> Finding:
    return Finding("note", text, fix)


def fault(text: str, fix: str) -> Finding:
    return Finding("FAULT", text, fix)
