"""A token is ` Z` and five hex digits of the time at which the model sent it."""

import re
import time
from collections.abc import Iterator
from itertools import count

TICKS = 10_000  # a second
WRAP = 16**5  # so no answer may take more than 104 seconds
RATE, FLOOD = 50, 50_000  # tokens a second
PATTERN = re.compile(rb"Z(?<=[ >]Z)([0-9a-f]{5})")


def prompt(tokens: int, shape: str = "prose", rate: int = RATE) -> str:
    return f"{tokens} {shape} {rate}"


def stamped() -> Iterator[str]:
    """No two are the same, so that a reader can count them however often a page repeats them."""
    last = 0
    while True:
        last = max(last + 1, int(time.monotonic() * TICKS))
        yield f" Z{last % WRAP:05x}"


def age(stamp: bytes, now: float) -> float:
    """In seconds. A token of a burst can be stamped a little ahead of the clock."""
    ticks = (int(now * TICKS) - int(stamp, 16) + TICKS) % WRAP - TICKS
    return max(ticks, 0) / TICKS


# What opens the answer, and what comes before every so-manyth token.
SHAPES = {
    "prose": ("", {60: ".\n\n", 12: "."}),
    "code": ("```\n", {8: "\n", 2: ","}),
    "list": ("-", {8: "\n-"}),
    "table": ("| a | b | c | d |\n|---|---|---|---|\n|", {8: " |\n|", 2: " |"}),
}
# In each paragraph of prose: a phrase in bold, and inline code in parentheses. The code block names no language,
# because only the shorter one would be highlighted.
SPANS = {15: " **Note:", 19: "**", 39: " (see `a", 41: "`)"}


def markup(shape: str) -> Iterator[str]:
    opening, breaks = SHAPES[shape]
    yield opening
    for number in count(1):
        span = SPANS.get(number % 60, "") if shape == "prose" else ""
        yield next((text for every, text in breaks.items() if number % every == 0), span)
