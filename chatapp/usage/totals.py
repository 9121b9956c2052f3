"""Sums of charges that keep what is unknown apart from zero."""

from dataclasses import dataclass
from decimal import Decimal
from typing import Any
from uuid import UUID

from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils.translation import gettext as _

from chatapp.lib.prepared import Prepared
from chatapp.usage.models import Charge, ChargeQuerySet
from chatapp.usage.prices import money

_SUMMED = ("input_tokens", "cached_tokens", "output_tokens", "reasoning_tokens", "cost", "estimate")
_AGGREGATES = {
    **{f"all_{name}": Sum(name) for name in _SUMMED},
    "all_requests": Count("pk"),
    "all_without_cost": Count("pk", filter=Q(cost=None)),
    "all_without_tokens": Count("pk", filter=Q(input_tokens=None) | Q(output_tokens=None)),
}


@dataclass(frozen=True)
class Totals:
    """Each sum is of the requests for which that figure is known, and None if there are none."""

    requests: int = 0
    without_cost: int = 0
    without_tokens: int = 0
    input_tokens: int | None = None
    cached_tokens: int | None = None
    output_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost: Decimal | None = None
    estimate: Decimal | None = None

    @property
    def tokens(self) -> int | None:
        known = [count for count in (self.input_tokens, self.output_tokens) if count is not None]
        return sum(known) if known else None

    @property
    def counted(self) -> Decimal:
        """What a budget goes by."""
        return (self.cost or Decimal(0)) + (self.estimate or 0)

    @property
    def cost_in_words(self) -> str:
        if self.without_cost and not self.cost:
            return _("unknown")
        return _at_least(money(self.cost or Decimal(0)), self.without_cost)

    @property
    def tokens_in_words(self) -> str:
        if self.requests and self.tokens is None:
            return _("unknown")
        return _at_least(f"{self.tokens or 0:,}", self.without_tokens)


def _at_least(figure: str, unknowns: int) -> str:
    return _("at least %(figure)s") % {"figure": figure} if unknowns else figure


def total(charges: ChargeQuerySet) -> Totals:
    return _totals(charges.aggregate(**_AGGREGATES))


def totals_by(charges: ChargeQuerySet, key: Any) -> dict[Any, Totals]:
    return {row["key"]: _totals(row) for row in _sums_by(charges, key)}


def total_of_chat(chat_id: UUID) -> Totals:
    """It reads each of the chat's charges, so its work grows with the chat's turns."""
    return next(map(_totals, _sums_of_chat(chat_id)), Totals())


@Prepared
def _sums_of_chat(chat_id: UUID) -> QuerySet[Charge, Any]:
    charges = Charge.objects.filter(exchange__turn__conversation=chat_id, is_open=False)
    return _sums_by(charges, F("exchange__turn__conversation"))


def _sums_by(charges: ChargeQuerySet, key: Any) -> QuerySet[Charge, Any]:
    return charges.values(key=key).annotate(**_AGGREGATES).order_by()


def _totals(row: dict[str, Any]) -> Totals:
    sums = {name.removeprefix("all_"): row[name] for name in _AGGREGATES}
    # SQLite adds decimals as floats.
    return Totals(**sums | {name: sums[name] and round(sums[name], 9) for name in ("cost", "estimate")})
