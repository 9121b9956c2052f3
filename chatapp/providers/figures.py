"""Prices, budgets and context windows, as people type them or copy them from a price list."""

import re
from decimal import Decimal

from chatapp.lib import numbers


def price(text: str) -> Decimal:
    """Raises ValueError. A point is always the decimal mark here: 1.875 is a real price."""
    bare = text.strip().strip("$€£¥").strip()
    if re.fullmatch(r"[0-9]{1,20}\.[0-9]{1,20}", bare):
        return Decimal(bare.rstrip("0"))
    return Decimal(str(numbers.parse(bare)))


def amount(text: str) -> Decimal:
    """A sum of money. Raises ValueError, also for 1,500 and 1.500, which have two readings."""
    return Decimal(str(numbers.parse(text)))


def tokens(text: str) -> int:
    """Reads 128000, 128,000, 128 000, 128k and 1M. Raises ValueError."""
    bare = " ".join(text.lower().removesuffix("tokens").split())
    if re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}([,. '_][0-9]{3}){1,3}", bare):
        return int(re.sub(r"\D", "", bare))
    if short := re.fullmatch(r"([0-9]{1,6}(?:[.,][0-9]{1,2})?) ?([km])", bare):
        return int(Decimal(short[1].replace(",", ".")) * (1000 if short[2] == "k" else 10**6))
    raise ValueError("Enter a number of tokens, such as 128000 or 128k.")
