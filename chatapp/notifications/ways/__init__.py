"""The ways out of Sayso. Each has a `send` that blocks, uses no database, and raises Undelivered."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

TIMEOUT = 15  # seconds that a receiver may stay silent


@dataclass(frozen=True)
class Message:
    id: str  # the same on each attempt
    event: str
    at: datetime
    title: str  # one line
    text: str
    link: str
    data: dict[str, Any]


class Undelivered(Exception):
    """Admins read its message, so it never holds a channel's address or a secret."""

    def __init__(self, message: str, *, is_final: bool = False, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.is_final = is_final
        self.retry_after = retry_after  # the seconds that the receiver asked us to wait
