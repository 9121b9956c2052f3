"""Numbers as people type them."""

import math
import re

_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{3}})+"
# Each spelling: its shape, its thousands separator and its decimal mark.
_SPELLINGS = [
    (r"\d+(?:\.\d*)?(?:e[-+]?\d{1,3})?|\.\d+", "", "."),
    (r"\d+,\d+", "", ","),
    (_GROUPED.format(",") + r"(?:\.\d+)?", ",", "."),
    (_GROUPED.format(r"\.") + r",\d+|[1-9]\d{0,2}(?:\.\d{3}){2,}", ".", ","),
    (_GROUPED.format(" ") + r"(?:\.\d+)?", " ", "."),
    (_GROUPED.format(" ") + r",\d+", " ", ","),
]


def parse(text: str) -> int | float:
    """Reads 1000, 1,000.50, 1 000, 99,5 and $40. Raises ValueError, also for 1,500, which has two readings."""
    bare = " ".join(text.lower().replace("−", "-").replace("'", " ").split()).strip("$€£¥ ")
    sign, digits = (bare[0], bare[1:].lstrip("$€£¥ ")) if bare[:1] in ("-", "+") else ("", bare)
    readings = {
        sign + digits.replace(group, "").replace(mark, ".")
        for shape, group, mark in _SPELLINGS
        if len(digits) <= 100 and re.fullmatch(shape, digits, re.ASCII)
    }
    if len(readings) > 1:
        raise ValueError(f"“{bare}” could mean {' or '.join(sorted(readings, reverse=True))}. Write one of those.")
    if not readings or not math.isfinite(float(reading := readings.pop())):
        raise ValueError("Enter a number, such as 500 or 99.50.")
    return int(reading) if reading.lstrip("+-").isdigit() else float(reading)
