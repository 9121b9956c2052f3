from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Status:
    stage: Literal["starting", "downloading", "preparing", "ready", "failed"]
    model: str  # The model that really runs; "" until known.
    done: int = 0  # Bytes, while downloading.
    total: int = 0
    message: str = ""  # For people: why it failed and what to do, or why the fallback model was chosen.


Report = Callable[[Status], None]


class CannotStart(Exception):
    """The text is for people: it names the cause and what to do."""
