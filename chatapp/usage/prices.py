"""From a provider's token counts to money."""

from decimal import Decimal
from typing import Any

from django.conf import settings

from chatapp.lib.data import as_object
from chatapp.providers.models import PRICES, ChatModel
from chatapp.usage import price_list
from chatapp.usage.models import Charge
from chatapp.usage.price_list import Prices

MOST_TOKENS = 10**9  # in one request; a larger count is a provider's fault


def prices_of(model: ChatModel) -> Prices:
    """An admin's own prices come first, then nothing for a local model, then the provider's published ones."""
    own = {name: price for name in PRICES if (price := getattr(model, name)) is not None}
    if model.input_price == model.output_price == 0:
        return price_list.free()
    if "input_price" in own and "output_price" in own:
        return Prices(own)
    if model.provider.defaults.is_local:
        prices = price_list.free()
    else:
        prices = price_list.listed(model)
    replaced = set(own)
    if "input_price" in own:  # the cache's prices were set to match another input price
        replaced |= {"cached_input_price", "cache_write_price"}
    return Prices(
        {name: price for name, price in prices.usual.items() if name not in replaced} | own,
        {name: tiers for name, tiers in prices.tiers.items() if name not in replaced},
    )


def is_priced(model: ChatModel) -> bool:
    return prices_of(model).usual.keys() >= {"input_price", "output_price"}


def is_free(model: ChatModel) -> bool:
    return is_priced(model) and not any(prices_of(model).usual.values())


def counts_in(usage: dict[str, Any]) -> dict[str, int | None]:
    sent, received = _count(usage.get("input_tokens"), MOST_TOKENS), _count(usage.get("output_tokens"), MOST_TOKENS)
    if not sent:  # no request is empty: some servers fill in zeros where they do not count
        sent, received = None, received or None
    details = as_object(usage.get("input_tokens_details"))
    cached = _count(details.get("cached_tokens"), sent)
    return {
        "input_tokens": sent,
        "cached_tokens": cached,
        "cache_write_tokens": _count(details.get("cache_write_tokens"), sent and sent - (cached or 0)),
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
    cached, written = charge.cached_tokens or 0, charge.cache_write_tokens or 0
    counts = {
        "input_price": sent - cached - written,
        "cached_input_price": cached,
        "cache_write_price": written,
        "output_price": received,
    }
    amount = sum((count * _rate(charge, name, sent) for name, count in counts.items()), Decimal(0)) / 10**6
    is_guess = None in (charge.input_tokens, charge.output_tokens) or (cached and charge.cached_input_price is None)
    is_free = charge.input_price == charge.output_price == 0
    return (None, round(amount, 9)) if is_guess and not is_free else (round(amount, 9), None)


def _rate(charge: Charge, name: str, sent: int) -> Decimal:
    """Tokens of the cache that have no price of their own cost what other input does."""
    if getattr(charge, name) is None:
        name = "input_price"
    rate: Decimal = getattr(charge, name)
    for start, price in charge.tiers.get(name, ()):
        if sent > start:
            rate = Decimal(price)
    return rate


def money(amount: Decimal | None) -> str:
    """To the cent, or with two significant digits where that would hide a small amount."""
    if amount is None:
        return "unknown"
    places = max(2, 1 - amount.adjusted()) if amount else 2
    whole, fraction = f"{amount:,.{places}f}".split(".")
    space = "\u00a0" if settings.CURRENCY.isalpha() else ""
    return f"{settings.CURRENCY}{space}{whole}.{fraction.rstrip('0').ljust(2, '0')}"
