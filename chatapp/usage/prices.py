"""From a provider's token counts to money."""

from decimal import Decimal
from typing import Any

from django.conf import settings

from chatapp.lib.data import as_object
from chatapp.providers.models import ChatModel
from chatapp.usage.models import Charge

MOST_TOKENS = 10**9  # in one request; a larger count is a provider's fault


def prices_of(model: ChatModel) -> dict[str, Decimal | None]:
    prices = {name: getattr(model, name) for name in ("input_price", "cached_input_price", "output_price")}
    is_free = model.input_price == model.output_price == 0
    if is_free or (model.provider.is_builtin and set(prices.values()) == {None}):
        return dict.fromkeys(prices, Decimal(0))
    return prices


def is_priced(model: ChatModel) -> bool:
    prices = prices_of(model)
    return None not in (prices["input_price"], prices["output_price"])


def is_free(model: ChatModel) -> bool:
    return set(prices_of(model).values()) == {0}


def counts_in(usage: dict[str, Any]) -> dict[str, int | None]:
    sent, received = _count(usage.get("input_tokens"), MOST_TOKENS), _count(usage.get("output_tokens"), MOST_TOKENS)
    if not sent:  # no request is empty: some servers fill in zeros where they do not count
        sent, received = None, received or None
    return {
        "input_tokens": sent,
        "cached_tokens": _count(as_object(usage.get("input_tokens_details")).get("cached_tokens"), sent),
        "output_tokens": received,
        "reasoning_tokens": _count(as_object(usage.get("output_tokens_details")).get("reasoning_tokens"), received),
    }


def _count(value: Any, most: int | None) -> int | None:
    is_whole = type(value) is int or (type(value) is float and value.is_integer())
    return int(value) if is_whole and most is not None and 0 <= value <= most else None


def cost_of(charge: Charge, guessed_output: int) -> tuple[Decimal | None, Decimal | None]:
    """The cost, or else an estimate of it, or neither."""
    if charge.input_price is None or charge.output_price is None:
        return None, None
    sent = charge.expected_tokens if charge.input_tokens is None else charge.input_tokens
    received = guessed_output if charge.output_tokens is None else charge.output_tokens
    cached = charge.cached_tokens or 0
    cached_price = charge.input_price if charge.cached_input_price is None else charge.cached_input_price
    amount = ((sent - cached) * charge.input_price + cached * cached_price + received * charge.output_price) / 10**6
    is_guess = None in (charge.input_tokens, charge.output_tokens) or (cached and charge.cached_input_price is None)
    is_free = charge.input_price == charge.output_price == 0
    return (None, round(amount, 9)) if is_guess and not is_free else (round(amount, 9), None)


def money(amount: Decimal | None) -> str:
    """To the cent, or with two significant digits where that would hide a small amount."""
    if amount is None:
        return "unknown"
    places = max(2, 1 - amount.adjusted()) if amount else 2
    whole, fraction = f"{amount:,.{places}f}".split(".")
    space = "\u00a0" if settings.CURRENCY.isalpha() else ""
    return f"{settings.CURRENCY}{space}{whole}.{fraction.rstrip('0').ljust(2, '0')}"
