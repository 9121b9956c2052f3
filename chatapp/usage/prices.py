"""A model's prices, and what a provider's token counts come to in money."""

from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.utils import timezone
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from chatapp.lib.data import as_object
from chatapp.providers.models import PRICES, ChatModel
from chatapp.usage.models import Charge

MOST_TOKENS = 10**9  # in one request; a larger count is a provider's fault
DOLLARS = {"$", "US$", "USD"}
_KEYS = {
    "input_price": "input_mtok",
    "cached_input_price": "cache_read_mtok",
    "cache_write_price": "cache_write_mtok",
    "output_price": "output_mtok",
}


@dataclass
class Prices:
    """For a million tokens, by the name of the field. A price that is unknown is left out."""

    usual: dict[str, Decimal] = field(default_factory=dict)
    # Pairs of a number of input tokens, and the price of all tokens in a request that has more. They ascend.
    tiers: dict[str, list[tuple[int, str]]] = field(default_factory=dict)


def _free() -> Prices:
    return Prices(dict.fromkeys(_KEYS, Decimal(0)))


def prices_of(model: ChatModel) -> Prices:
    """An admin's own prices come first, then nothing for a local model, then the provider's published ones."""
    own = {name: price for name in PRICES if (price := getattr(model, name)) is not None}
    if model.input_price == model.output_price == 0:
        return _free()
    if "input_price" in own and "output_price" in own:
        return Prices(own)
    if model.provider.defaults.is_local:
        prices = _free()
    else:
        prices = _listed(model)
    replaced = set(own)
    if "input_price" in own:  # the cache's prices were set to match another input price
        replaced |= {"cached_input_price", "cache_write_price"}
    return Prices(
        {name: price for name, price in prices.usual.items() if name not in replaced} | own,
        {name: tiers for name, tiers in prices.tiers.items() if name not in replaced},
    )


def _listed(model: ChatModel) -> Prices:
    """As the installed `genai-prices` has them: nothing is fetched. They are in US dollars, and no other currency."""
    provider, prices = model.provider, Prices()
    if settings.CURRENCY.upper() not in DOLLARS:
        return prices
    if not (entry := _find(provider.defaults.listed_as, provider.url, model.name)):
        return prices
    published = entry.get_prices(timezone.now())
    if published == ModelPrice():
        return _free()
    for name, key in _KEYS.items():
        price = getattr(published, key)
        if name == "cached_input_price" and price is None:  # it gives no discount
            price = published.input_mtok
        if isinstance(price, TieredPrices):
            prices.usual[name] = price.base
            prices.tiers[name] = [(tier.start, str(tier.price)) for tier in price.tiers]
        elif price is not None:
            prices.usual[name] = price
    return prices


@lru_cache(maxsize=4096)
def _find(listed_as: str, url: str, name: str) -> ModelInfo | None:
    snapshot = get_snapshot()
    try:
        seller = snapshot.find_provider(None, listed_as or None, url).id
    except LookupError:
        if listed_as:
            return None
        # An unknown address is taken for a gateway to the model's maker. This id reads `openai/gpt-4.1` too.
        seller = "litellm"
    try:
        return snapshot.find_provider_model(name, None, seller, None)[1]
    except LookupError:
        return None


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
