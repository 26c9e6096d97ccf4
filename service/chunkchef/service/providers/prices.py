"""What a request costs: by the user's prices, else the provider's own figure, else the price list."""

from collections.abc import Mapping

from msgspec import Struct

from chunkchef.service.providers.types import Receipt
from chunkchef.v1.cost_pb2 import Prices
from chunkchef.v1.job_pb2 import Usage

STANDARD_TIER = ""
# Both Anthropic and OpenAI charge this much more for input that they write to their cache.
CACHE_WRITE_FACTOR = 1.25
_STANDARD_TIER_NAMES = ("auto", "default", "standard", "standard_only", "on_demand", "unspecified")
_MILLION = 1_000_000


class Rates(Struct, frozen=True, kw_only=True):
    """In dollars: a million tokens, a page, or a request."""

    # Some models charge more for the whole of a request whose input is longer than this.
    above_input_tokens: int = -1
    input: float = 0
    cached_input: float = 0
    cache_write: float = 0
    output: float = 0
    page: float = 0
    request: float = 0

    def cost_of(self, usage: Usage) -> float:
        cached = min(usage.cached_tokens, usage.input_tokens)
        written = min(usage.cache_write_tokens, usage.input_tokens - cached)
        of_tokens = (
            (usage.input_tokens - cached - written) * self.input
            + cached * self.cached_input
            + written * self.cache_write
            + usage.output_tokens * self.output
        )
        return of_tokens / _MILLION + usage.ocr_pages * self.page + self.request


class Tariff(Struct, frozen=True, kw_only=True):
    """One model's rates in each service tier, those for the shortest input first. Empty if unknown."""

    tiers: Mapping[str, tuple[Rates, ...]] = {}
    # Holds for every tier, and whatever the provider says.
    is_fixed: bool = False

    def cost_of(self, usage: Usage, tier: str) -> float | None:
        """Of one request."""
        tier = tier.lower()
        steps = self.tiers.get(STANDARD_TIER if self.is_fixed or tier in _STANDARD_TIER_NAMES else tier)
        if steps is None:
            return None
        return next(each for each in reversed(steps) if usage.input_tokens > each.above_input_tokens).cost_of(
            usage
        )

    def knows(self, tier: str) -> bool:
        return self.cost_of(Usage(), tier) is not None


UNKNOWN = Tariff()
FREE = Tariff(tiers={STANDARD_TIER: (Rates(),)}, is_fixed=True)


def tariff_from(prices: Prices) -> Tariff:
    rates = Rates(
        input=prices.input,
        cached_input=prices.cached_input if prices.HasField("cached_input") else prices.input,
        cache_write=prices.input * CACHE_WRITE_FACTOR,
        output=prices.output,
    )
    return Tariff(tiers={STANDARD_TIER: (rates,)}, is_fixed=True)


def priced(receipt: Receipt, tariff: Tariff, tier_asked_for: str) -> Usage:
    """The request's usage, with its cost if that can be known."""
    usage = Usage()
    usage.CopyFrom(receipt.usage)
    usage.uncounted_calls = int(not (receipt.has_final_counts or receipt.is_free))
    if usage.HasField("cost_usd") and not tariff.is_fixed:
        return usage
    usage.ClearField("cost_usd")
    if receipt.is_free or tariff == FREE:
        usage.cost_usd = 0
    elif receipt.has_final_counts:
        cost = tariff.cost_of(usage, receipt.service_tier or tier_asked_for)
        if cost is not None:
            usage.cost_usd = cost
    return usage
