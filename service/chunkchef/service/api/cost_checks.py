"""Refuses prices and spend limits that cannot work."""

import math

from chunkchef.service.api.checks import require
from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.jobs.calls import model_endpoint, ocr_endpoint
from chunkchef.service.jobs.tariffs import Tariffs
from chunkchef.v1.cost_pb2 import Prices, Spend
from chunkchef.v1.job_pb2 import CreateJobRequest

# A dollar a token.
MAX_PRICE = 1_000_000


async def check_cost(request: CreateJobRequest, tariffs: Tariffs, account_id: str) -> None:
    """For a request that has passed the other checks."""
    if request.neural.HasField("prices"):
        _check_prices(request.neural.prices)
    if request.HasField("spend_limit"):
        _check_limit(request.spend_limit)
    if not request.spend_limit.HasField("usd"):
        return
    owner = Owner(account_id, "")
    if request.prompts and request.neural.type:
        model = model_endpoint(request)
        tier = model.service_tier and f" in the tier {model.service_tier!r}"
        require(
            (await tariffs.of(model, owner)).knows(model.service_tier),
            "spendLimit.usd",
            f"no price is known for {model.model!r}{tier}; set neural.prices, or use spendLimit.tokens",
        )
    require(
        (await tariffs.of(ocr_endpoint(request), owner)).knows(""),
        "spendLimit.usd",
        f"no price is known for the OCR model {request.ocr.model!r}; use spendLimit.tokens",
    )


def _check_prices(prices: Prices) -> None:
    require(prices.HasField("input") and prices.HasField("output"), "neural.prices", "needs input and output")
    for field, price in prices.ListFields():
        require(
            0 <= price <= MAX_PRICE, f"neural.prices.{field.json_name}", f"must be from 0 to {MAX_PRICE:,}"
        )


def _check_limit(limit: Spend) -> None:
    require(limit.ListFields(), "spendLimit", "needs usd or tokens")
    for field, most in limit.ListFields():
        require(0 < most < math.inf, f"spendLimit.{field.json_name}", "must be a number above 0")
