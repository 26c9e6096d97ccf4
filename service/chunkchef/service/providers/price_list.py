"""Looks models up in the list that the genai-prices package holds. Nothing is ever fetched."""

import re
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct
from yarl import URL

from chunkchef.service.providers.endpoints import has_ocr_endpoint
from chunkchef.service.providers.mistral_ocr import DEFAULT_MODEL
from chunkchef.service.providers.prices import STANDARD_TIER, UNKNOWN, Rates, Tariff
from chunkchef.service.providers.profiles import PROFILES
from chunkchef.service.providers.types import Endpoint

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice

_THOUSAND = 1_000


class ListedModel(Struct, frozen=True, kw_only=True):
    """What a model is looked up by. It holds no secret."""

    provider: str
    # A known host, such as Azure or Groq, has its own prices, whichever protocol it speaks.
    address: str
    model: str


def listing_of(endpoint: Endpoint) -> ListedModel | None:
    """None if the list cannot have it."""
    url = URL(endpoint.base_url)
    address = f"https://{url.host}{url.path}" if url.scheme == "https" else ""
    provider = PROFILES[endpoint.provider].listed_as
    model = endpoint.model or (DEFAULT_MODEL if has_ocr_endpoint(endpoint) else "")
    if not (provider or address):
        return None
    return ListedModel(provider=provider, address=address, model=model.lower().removeprefix("models/"))


def look_up(listing: ListedModel, at: datetime) -> Tariff:
    """For a worker process: the list takes 0.4 s to load."""
    from genai_prices.data import providers

    hosts = [each for each in providers if re.match(each.api_pattern, listing.address)]
    hosts += [each for each in providers if each.id == listing.provider]
    model = hosts[0].find_model(listing.model, all_providers=providers) if hosts else None
    if model is None:
        return UNKNOWN
    standard = model.get_prices(at)
    # An entry without prices may be free or only unfinished. OpenRouter's free models say so in their name.
    if not any(vars(standard).values()) and not listing.model.endswith(":free"):
        return UNKNOWN
    # A model that the list lends to another host, as OpenAI's to Azure, does not bring its tiers.
    variants = model.price_variants if any(model is own for own in hosts[0].models) else None
    tiers = {
        tier: _steps(model.get_prices(at, {"service_tier": tier}))
        for variant in variants or ()
        if (tier := variant.when.get("service_tier"))
        and (not variant.constraint or variant.constraint.active(at))
    }
    return Tariff(tiers=tiers | {STANDARD_TIER: _steps(standard)})


def _steps(prices: "ModelPrice") -> tuple[Rates, ...]:
    starts = {tier.start for price in vars(prices).values() for tier in getattr(price, "tiers", ())}
    return tuple(_rates(prices, start) for start in (-1, *sorted(starts)))


def _rates(prices: "ModelPrice", above_input_tokens: int) -> Rates:
    from genai_prices.types import TieredPrices

    def rate(name: str, otherwise: float = 0) -> float:
        price = getattr(prices, name)
        if isinstance(price, TieredPrices):
            price = [price.base, *(tier.price for tier in price.tiers if tier.start <= above_input_tokens)][
                -1
            ]
        return otherwise if price is None else float(price)

    plain = rate("input_mtok")
    return Rates(
        above_input_tokens=above_input_tokens,
        input=plain,
        cached_input=rate("cache_read_mtok", plain),
        cache_write=rate("cache_write_mtok", plain),
        output=rate("output_mtok"),
        page=rate("input_document_kpages") / _THOUSAND,
        request=rate("requests_kcount") / _THOUSAND,
    )
