"""What a column of alike calls adds up to, and which of its values stand out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal, localcontext
from statistics import median
from typing import Any

from django.utils.translation import gettext as _

from chatapp.lib.text import humanize

FEWEST_TO_COMPARE = 3
MOST_DIGITS = 30  # on either side of the point
MOST_UNITS = 6

# Only its name says what a number is. These are matched against the name's last word.
_NOT_ADDED = re.compile(
    r"(?!(un|pre)?paid|bid)\w*id|ids|number|num|no|nr|code|key|ref|reference|sku|ean|upc|pin|index|position|page|line"
    r"|order|invoice|ticket|issue|pr|account|customer|user|product|project|phone|zip|postcode|port|version|revision"
    r"|year|month|day|date|time|timestamp|at|ts|status|type|priority|level|rate|ratio|percent|percentage|pct"
    r"|lat|latitude|lon|lng|longitude"
)
_MONEY = re.compile(r"amount|total|price|cost|fee|sum|balance")  # which many tools take as text
_UNIT = re.compile(r"\b(currency|ccy|uom|asset|denomination)\b|\bunit( of measure)?$")


def _words(name: str) -> str:
    return humanize(name).lower()


def is_unit(name: str, values: Iterable[Any]) -> bool:
    if _words(name) == "units":  # either "kg" or how many
        return any(isinstance(value, str) for value in values)
    return bool(_UNIT.search(_words(name))) and not _MONEY.fullmatch(_words(name).rpartition(" ")[2])


def amounts_in(name: str, values: dict[int, Any]) -> dict[int, Decimal]:
    """By row, as `values` is. Empty unless it makes sense to add up all that are given."""
    words = _words(name).split(" ")
    if _NOT_ADDED.fullmatch(words[-1]) or is_unit(name, values.values()):
        return {}
    may_be_text = any(map(_MONEY.fullmatch, words))
    amounts = {}
    for row, value in values.items():
        if value is None:
            continue
        is_numeral = may_be_text and isinstance(value, str) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value)
        if type(value) not in (int, float) and not is_numeral:
            return {}
        amount = Decimal(str(value))
        if not amount.is_finite() or max(amount.adjusted(), -int(amount.as_tuple().exponent)) > MOST_DIGITS:
            return {}
        amounts[row] = amount
    return amounts


def by_unit(amounts: dict[int, Decimal], units: list[str]) -> dict[str, dict[int, Decimal]]:
    """`units` has each row's."""
    found: dict[str, dict[int, Decimal]] = defaultdict(dict)
    for row, amount in amounts.items():
        found[units[row]][row] = amount
    return found


def total(amounts: Iterable[Decimal]) -> str:
    """Exact. static/js/alike.js writes the sum of what is ticked in the same way."""
    with localcontext(prec=3 * MOST_DIGITS):
        whole, _point, fraction = f"{sum(amounts, Decimal(0)):,f}".partition(".")
    fraction = fraction.rstrip("0")
    return f"{whole}.{fraction:0<2}" if fraction else whole


def outliers(amounts: dict[int, Decimal]) -> dict[int, str]:
    """Those that are far from the median, both in proportion and for how much the others differ."""
    if len(amounts) < FEWEST_TO_COMPARE:
        return {}
    middle = median(amounts.values())
    spread = median(abs(amount - middle) for amount in amounts.values())
    found = {}
    for row, amount in amounts.items():
        is_of_a_kind = amount * middle > 0 and abs(middle) / 3 < abs(amount) < abs(middle) * 3
        if not is_of_a_kind and abs(amount - middle) > 6 * spread:
            found[row] = _("High") if amount > middle else _("Low")
    return found


def exceptions(values: dict[int, Any]) -> list[int]:
    """The rows that differ, where all but one, or nine in ten, are the same."""
    if len(values) < FEWEST_TO_COMPARE:
        return []
    [(usual, _count)] = Counter(values.values()).most_common(1)
    rows = [row for row, value in values.items() if value != usual]
    return rows if len(rows) <= max(1, len(values) // 10) else []
