"""Adding up calls: which of them a rule counts together, and their sums."""

import json
import re
import unicodedata
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from typing import Any

from django.utils.translation import gettext as _

REQUESTER, EVERYONE = "requester", "everyone"
DEFAULT_WINDOW = timedelta(hours=24)
LONGEST_WINDOW = timedelta(days=31)

_ARGUMENT = re.compile(r"args((?:\.[^.\s\[\]()]+)+)")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,12}(\.[0-9]{1,2})?")  # In "1.000", the dot could mean thousands.
_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)  # What is added must come off again without a trace.


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def read_per(text: str) -> str:
    """As it is stored. Raises ValueError."""
    text = text.strip()
    if text.lower() in ("", REQUESTER, EVERYONE):
        return text.lower() or REQUESTER
    if not _ARGUMENT.fullmatch(text):
        raise ValueError(_("Give requester, everyone, or an argument such as args.order_id."))
    return text


@dataclass(frozen=True)
class Scope:
    """The calls that a rule's `total`, `count` and `recent` cover."""

    per: str = REQUESTER
    window: timedelta = DEFAULT_WINDOW

    @property
    def is_shared(self) -> bool:
        return self.per != REQUESTER

    @property
    def path(self) -> list[str]:
        """To the argument that tells which calls count together, if one does."""
        return self.per.split(".")[1:]

    def key_of(self, arguments: dict[str, Any]) -> str | None:
        """Equal for calls that count together. None for a call that lacks the argument."""
        if not self.path:
            return ""
        value: Any = arguments
        for name in self.path:
            value = value.get(name) if isinstance(value, dict) else None
        if not is_number(value) and not isinstance(value, str):
            return None
        # A server can take 1042, "1042" and " 01042.0" for one order, so another spelling must not start a new total.
        text = unicodedata.normalize("NFKC", str(value)).strip().casefold()
        with suppress(ArithmeticError):
            return str(_EXACT.plus(Decimal(text)).normalize(_EXACT))
        return text or None

    def amounts_in(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Of an earlier call. One person's "5" must not leave everyone without a total for the rest of the window."""
        if not self.is_shared:
            return arguments
        return {name: _as_number(value) for name, value in arguments.items()}


def _as_number(value: Any) -> Any:
    if isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value):
        return float(value)
    return value


@dataclass
class Sums:
    """Of some calls. Signs are dropped, or a negative amount would make room for a large one."""

    count: int = 0
    amounts: dict[str, Decimal] = field(default_factory=dict)
    others: Counter[str] = field(default_factory=Counter)  # for each name, the calls in which it is not a number

    def add(self, arguments: dict[str, Any], times: int = 1) -> None:
        """-1 takes a call off again."""
        self.count += times
        for name, value in arguments.items():
            if is_number(value):
                self._add_amount(name, _EXACT.multiply(Decimal(str(abs(value))), times))
            elif value is not None:
                self.others[name] += times

    def merge(self, other: "Sums") -> None:
        self.count += other.count
        self.others.update(other.others)
        for name, amount in other.amounts.items():
            self._add_amount(name, amount)

    def _add_amount(self, name: str, amount: Decimal) -> None:
        self.amounts[name] = _EXACT.add(self.amounts.get(name, 0), amount)

    def totals_with(self, arguments: dict[str, Any]) -> dict[str, float]:
        """For each number of one more call. There is none where an earlier call had something else under the name."""
        return {
            name: float(_EXACT.add(self.amounts.get(name, 0), Decimal(str(abs(value)))))
            for name, value in arguments.items()
            if is_number(value) and not self.others[name]
        }

    def dump(self) -> str:
        amounts = {name: str(amount.normalize(_EXACT)) for name, amount in self.amounts.items() if amount}
        return json.dumps([self.count, amounts, +self.others])

    @classmethod
    def load(cls, text: str) -> "Sums":
        count, amounts, others = json.loads(text)
        return cls(count, {name: Decimal(amount) for name, amount in amounts.items()}, Counter(others))
