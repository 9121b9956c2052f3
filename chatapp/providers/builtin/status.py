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


def size_in_words(size: int) -> str:
    """In the decimal units that Hugging Face shows."""
    if size < 999_500_000:
        return f"{size / 1e6:.0f} MB"
    return f"{size / 1e9:.1f} GB"


class CannotStart(Exception):
    """The text is for people: it names the cause and what to do."""
