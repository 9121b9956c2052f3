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
_MAY_BE_MONEY = re.compile(
    r"(amount|total|subtotal|price|cost|fee|sum|balance|value|tax|vat|discount|refund|credit|debit|charge|payment"
    r"|payout|deposit|budget|salary|tip|shipping|net|gross|paid|cent)s?"
)
_MEASURED = re.compile(r"quantity|qty|count|items|units|seats|weight|volume|length|size|days|hours|minutes")
_MAY_BE_MEASURED = re.compile(r"amount|total|sum|value|net|gross")  # as in "amount: 5, unit: kg"
_CURRENCY = re.compile(r"\b(currency|ccy|asset|denomination)\b")
_MEASURE = re.compile(r"\buom\b|\bunit( of measure)?$|^units$")
_NO_UNIT = re.compile(r"(uu|gu)?ids?|number|num|no|nr|rate")


def _words(name: str) -> str:
    return humanize(name).lower()


def is_unit(name: str, values: Iterable[Any]) -> bool:
    words = _words(name)
    if words == "units":  # either "kg" or how many
        return any(isinstance(value, str) for value in values)
    last = words.rpartition(" ")[2]
    if _MONEY.fullmatch(last) or _NO_UNIT.fullmatch(last):
        return False
    return bool(_CURRENCY.search(words) or _MEASURE.search(words))


def units_of(name: str, units: list[str]) -> list[str]:
    """Which of the arguments that are `units` go with this column: currencies with money, measures with the rest."""
    currencies = [unit for unit in units if _CURRENCY.search(_words(unit))]
    measures = [unit for unit in units if unit not in currencies]
    words = _words(name).split(" ")
    of_money = list(filter(_MAY_BE_MONEY.fullmatch, words))
    if not of_money or _MEASURED.fullmatch(words[-1]):
        return measures
    if not currencies and all(map(_MAY_BE_MEASURED.fullmatch, of_money)):
        return measures
    return currencies


def amounts_in(name: str, values: dict[int, Any]) -> dict[int, Decimal]:
    """Those that can be read, by row, as `values` is. Empty unless it makes sense to add up the column."""
    words = _words(name).split(" ")
    if _NOT_ADDED.fullmatch(words[-1]) or is_unit(name, values.values()):
        return {}
    is_money = any(map(_MONEY.fullmatch, words))
    read = {row: _read(value, may_be_text=is_money) for row, value in values.items() if value is not None}
    amounts = {row: amount for row, amount in read.items() if amount is not None}
    return amounts if is_money or 2 * len(amounts) >= len(read) else {}


def _read(value: Any, *, may_be_text: bool) -> Decimal | None:
    is_numeral = may_be_text and isinstance(value, str) and re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", value)
    if type(value) not in (int, float) and not is_numeral:
        return None
    amount = Decimal(str(value))
    if not amount.is_finite() or max(amount.adjusted(), -int(amount.as_tuple().exponent)) > MOST_DIGITS:
        return None
    return amount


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


def outliers_by_unit(groups: dict[str, dict[int, Decimal]]) -> dict[int, str]:
    """Among too many units to add up, an amount with too few of its own unit is compared with the whole column."""
    of_all = {}
    if len(groups) > MOST_UNITS:
        of_all = outliers({row: amount for alike in groups.values() for row, amount in alike.items()})
    found: dict[int, str] = {}
    for alike in groups.values():
        if len(alike) >= FEWEST_TO_COMPARE:
            found |= outliers(alike)
        else:
            found |= {row: of_all[row] for row in alike if row in of_all}
    return found


def exceptions(values: dict[int, Any]) -> list[int]:
    """The rows that differ, where all but one, or nine in ten, are the same."""
    if len(values) < FEWEST_TO_COMPARE:
        return []
    [(usual, _count)] = Counter(values.values()).most_common(1)
    rows = [row for row, value in values.items() if value != usual]
    return rows if len(rows) <= max(1, len(values) // 10) else []
