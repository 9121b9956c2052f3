"""Numbers as people type them, or copy them from a price list."""

import math
import re
from decimal import Decimal

from chatapp.lib.exact_json import Rounded, read_float

_GROUPED = r"[1-9]\d{{0,2}}(?:{0}\d{{3}})+"
# Each spelling: its shape, its thousands separator and its decimal mark.
_SPELLINGS = [
    (r"\d+(?:\.\d*)?(?:e[-+]?\d{1,3})?|\.\d+", "", "."),
    (r"\d+,\d+", "", ","),
    (_GROUPED.format(",") + r"(?:\.\d+)?", ",", "."),
    (_GROUPED.format(r"\.") + r"(?:,\d+)?", ".", ","),
    (_GROUPED.format(" ") + r"(?:\.\d+)?", " ", "."),
    (_GROUPED.format(" ") + r",\d+", " ", ","),
]


def parse(text: str) -> int | float:
    """Reads 1000, 1,000.50, 1 000, 99,5 and $40. Raises ValueError, also for the ambiguous 1,500 and 1.500."""
    bare = " ".join(text.lower().replace("−", "-").replace("'", " ").split()).strip("$€£¥ ")
    sign, digits = (bare[0], bare[1:].lstrip("$€£¥ ")) if bare[:1] in ("-", "+") else ("", bare)
    readings = {
        sign + digits.replace(group, "").replace(mark, ".")
        for shape, group, mark in _SPELLINGS
        if len(digits) <= 100 and re.fullmatch(shape, digits, re.ASCII)
    }
    if len(readings) > 1:
        whole, decimal = sorted(readings, key=len)
        raise ValueError(f"“{bare}” could mean {whole} or {spell(float(decimal))}. Write one of those.")
    if not readings or not math.isfinite(float(reading := readings.pop())):
        raise ValueError("Enter a number, such as 500 or 99.50.")
    if reading.lstrip("+-").isdigit():
        return int(reading)
    number = read_float(reading)
    if isinstance(number, Rounded):
        raise ValueError(f"“{bare}” has too many digits, and would become {number!r}. Give at most 15.")
    return number


def spell(number: float) -> str:
    """The inverse of `parse`. A fourth decimal shows that the point does not separate thousands."""
    text = str(number)
    return text + "0" if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text) else text


def parse_price(text: str) -> Decimal:
    """Raises ValueError. A point is always the decimal mark here: 1.875 is a real price."""
    bare = text.strip().strip("$€£¥").strip()
    if re.fullmatch(r"[0-9]{1,20}\.[0-9]{1,20}", bare):
        return Decimal(bare.rstrip("0"))
    return Decimal(str(parse(bare)))


def parse_money(text: str) -> Decimal:
    """A sum of money. Raises ValueError, also for 1,500 and 1.500, which have two readings."""
    return Decimal(str(parse(text)))


def parse_tokens(text: str) -> int:
    """Reads 128000, 128,000, 128 000, 128k and 1M. Raises ValueError."""
    bare = " ".join(text.lower().removesuffix("tokens").split())
    if re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}([,. '_][0-9]{3}){1,3}", bare):
        return int(re.sub(r"\D", "", bare))
    if short := re.fullmatch(r"([0-9]{1,6}(?:[.,][0-9]{1,2})?) ?([km])", bare):
        return int(Decimal(short[1].replace(",", ".")) * (1000 if short[2] == "k" else 10**6))
    raise ValueError("Enter a number of tokens, such as 128000 or 128k.")
