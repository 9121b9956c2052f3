"""Providers' published prices, as the installed `genai-prices` has them. Nothing is fetched."""

from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache

from django.conf import settings
from django.utils import timezone
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, ModelPrice, TieredPrices

from chatapp.providers.models import ChatModel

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


def free() -> Prices:
    return Prices(dict.fromkeys(_KEYS, Decimal(0)))


def listed(model: ChatModel) -> Prices:
    """The list is in US dollars, so it has nothing for a site that counts in another currency."""
    provider, prices = model.provider, Prices()
    if settings.CURRENCY.upper() not in DOLLARS:
        return prices
    if not (entry := _find(provider.defaults.listed_as, provider.url, model.name)):
        return prices
    published = entry.get_prices(timezone.now())
    if published == ModelPrice():
        return free()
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
