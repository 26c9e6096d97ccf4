"""What one request costs, and the tier and headers that go with it."""

import socket
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime

import genai_prices
import pytest
from msgspec.structs import replace

from chunkchef.service.counts import total_of
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.providers import Endpoint, ProviderError, check_endpoint
from chunkchef.service.providers.endpoints import MAX_HEADERS
from chunkchef.service.providers.price_list import listing_of, look_up
from chunkchef.service.providers.prices import FREE, UNKNOWN, priced, tariff_from
from chunkchef.v1.cost_pb2 import Prices
from chunkchef.v1.job_pb2 import Usage
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import (
    KEY,
    ONE_PER_PROTOCOL,
    completion,
    endpoint_at,
    provider_type,
    question,
)

NOON = datetime(2026, 12, 1, 12, tzinfo=UTC)
OWN = tariff_from(Prices(input=2, cached_input=0.2, output=10))
COUNTS = {"prompt_tokens": 1000, "completion_tokens": 100}


def listed(provider, model, base_url="", at=NOON):
    listing = listing_of(Endpoint(provider=provider_type(provider), model=model, base_url=base_url))
    return look_up(listing, at) if listing else UNKNOWN


def cost(receipt, tariff, tier=""):
    usage = priced(receipt, tariff, tier)
    return usage.cost_usd if usage.HasField("cost_usd") else None


@pytest.fixture
def receipt_of(sim, ask, ledger):
    async def answering(provider, reply):
        sim.fault = faults.always(faults.raw(200, reply))
        await ask(provider)
        return ledger.receipts[-1]

    return answering


@pytest.mark.parametrize("sent", [10_000, 272_000, 272_001])
@pytest.mark.parametrize(
    ("provider", "listed_as", "model", "tier"),
    [
        ("OPENAI", "openai", "gpt-6-luna", ""),
        ("OPENAI", "openai", "gpt-6-luna", "flex"),
        ("OPENAI", "openai", "gpt-6.1-terra", "priority"),
        ("ANTHROPIC", "anthropic", "claude-sonnet-4-5", ""),
        ("GEMINI", "google", "gemini-3-flash-preview", ""),
        ("GROK", "x-ai", "grok-4.3", ""),
        ("DEEPSEEK", "deepseek", "deepseek-flash", ""),
        ("MISTRAL", "mistral", "mistral-small-latest", ""),
        ("OPENROUTER", "openrouter", "xiaomi/mimo-v2.6-flash", ""),
    ],
)
def test_our_sum_is_the_price_lists_own(provider, listed_as, model, tier, sent):
    counts = {"input_tokens": sent, "output_tokens": 700, "cache_write_tokens": 2000}
    theirs = genai_prices.calc_price(
        genai_prices.Usage(cache_read_tokens=3000, **counts),
        model,
        provider_id=listed_as,
        genai_request_timestamp=NOON,
        price_context={"service_tier": tier},
    )
    ours = listed(provider, model).cost_of(Usage(cached_tokens=3000, **counts), tier)
    assert ours == pytest.approx(float(theirs.total_price))
    assert ours > 0


def test_the_list_goes_by_host_time_and_tier_and_opens_no_socket(monkeypatch):
    monkeypatch.delattr(socket, "socket")
    assert listed("MISTRAL", "").cost_of(Usage(ocr_pages=1000), "") == pytest.approx(4)
    assert listed("GEMINI", "models/gemini-3-flash-preview").knows("")
    assert listed("DEEPSEEK", "deepseek-flash") != listed(
        "DEEPSEEK", "deepseek-flash", at=NOON.replace(hour=2)
    )
    assert listed("OPENAI_COMPATIBLE", "grok-4.3", "https://api.x.ai/v1?key=k") == listed("GROK", "grok-4.3")
    assert listed("OPENAI_COMPATIBLE", "gpt-6-luna", "https://models.example/v1") == UNKNOWN
    assert listed("OPENAI", "no-such-model") == listed("XIAOMI", "mimo-v2.6-flash") == UNKNOWN
    assert listed("GEMINI", "gemma-3") == UNKNOWN
    assert listed("OPENAI", "gpt-6-luna").knows("auto")
    assert not listed("OPENAI", "gpt-6-luna").knows("scale")


def test_the_node_never_loads_the_list():
    check = "import sys, chunkchef.service.node; assert 'genai_prices' not in sys.modules"
    subprocess.run([sys.executable, "-c", check], check=True)


async def test_cache_reads_and_writes_are_priced_apart(receipt_of):
    details = {"prompt_tokens_details": {"cached_tokens": 500, "cache_write_tokens": 300}}
    counts = {"input_tokens": 200, "cache_read_input_tokens": 500, "cache_creation_input_tokens": 300}
    message = {"content": [{"type": "text", "text": "answer"}], "stop_reason": "end_turn"}
    for receipt in [
        await receipt_of("OPENAI", completion(usage=COUNTS | details)),
        await receipt_of("ANTHROPIC", message | {"usage": counts | {"output_tokens": 100}}),
    ]:
        assert (receipt.usage.input_tokens, receipt.usage.cache_write_tokens) == (1000, 300)
        assert cost(receipt, OWN) == pytest.approx((200 * 2 + 500 * 0.2 + 300 * 2.5 + 100 * 10) / 1e6)


@pytest.mark.parametrize(("provider", "output"), [("OPENAI", 100), ("GROK", 160)])
async def test_reasoning_is_paid_once(receipt_of, provider, output):
    counts = COUNTS | {"completion_tokens_details": {"reasoning_tokens": 60}}
    assert cost(await receipt_of(provider, completion(usage=counts)), OWN) == (2000 + output * 10) / 1e6


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({"cost": 0.25, "cost_details": {"upstream_inference_cost": 9}}, 0.25),
        ({"cost": 0}, 0),
        ({"cost": 0.25, "is_byok": True, "cost_details": {"upstream_inference_cost": 5}}, 5.25),
        ({"cost": 0.25, "is_byok": True}, None),
        ({"cost_in_usd_ticks": 25 * 10**8}, 0.25),
        *(({"cost": garbled}, None) for garbled in (None, -1, "NaN", "free", {"total": 1})),
    ],
)
async def test_the_providers_figure_is_taken_unless_the_user_gave_prices(receipt_of, said, expected):
    receipt = await receipt_of("OPENROUTER", completion(usage=COUNTS | said))
    assert cost(receipt, UNKNOWN) == expected
    assert cost(receipt, listed("OPENAI", "gpt-6-luna")) == pytest.approx(
        0.00015 if expected is None else expected
    )
    assert cost(receipt, OWN) == 0.003


async def test_the_tier_that_served_is_the_one_priced(receipt_of):
    tariff = listed("OPENAI", "gpt-6-luna")
    costs = [
        cost(await receipt_of("OPENAI", completion(usage=COUNTS, service_tier=served)), tariff, "flex")
        for served in ("flex", None, "default", "scale")
    ]
    assert costs == pytest.approx([0.000075, 0.000075, 0.00015, None])


@pytest.mark.parametrize("provider", ONE_PER_PROTOCOL)
@pytest.mark.parametrize(
    ("fault", "is_paid"),
    [(faults.rate_limited(), False), (faults.cut_off(), True), (faults.broken_stream(4), None)],
)
async def test_a_failed_request_is_free_paid_or_unknown(sim, ask, ledger, provider, fault, is_paid):
    if provider == "GEMINI" and fault.rows:
        fault = faults.broken_stream(1)
    sim.fault = faults.first(1, fault)
    with suppress(ProviderError):
        await ask(provider)
    usd = cost(ledger.receipts[0], OWN)
    assert (None if usd is None else usd > 0) is is_paid


async def test_an_answer_without_counts_has_no_cost_unless_the_model_is_free(receipt_of):
    receipt = await receipt_of("OPENAI", completion())
    assert (cost(receipt, OWN), cost(receipt, FREE)) == (None, 0)


def test_a_sum_has_a_cost_only_if_every_part_has():
    def total(*parts):
        usage = total_of(Usage, [part.SerializeToString() for part in parts])
        return usage.cost_usd if usage.HasField("cost_usd") else None

    known = Usage(model_calls=1, cost_usd=0.1)
    assert total(known, Usage(), known, known) == 0.3
    assert total(Usage()) == 0
    for unknown in (Usage(model_calls=1), Usage(ocr_pages=1), Usage(uncounted_calls=1)):
        assert total(known, unknown) is total(unknown, known) is total(known, unknown, known) is None


@pytest.mark.parametrize("provider", ONE_PER_PROTOCOL)
async def test_tier_and_headers_reach_the_provider_and_no_error_quotes_them(sim, providers, ledger, provider):
    headers = (("X-Gateway", "Bearer gateway-secret"), ("X-Note", '{a}%0d "b"; c=$d'))
    endpoint = replace(endpoint_at(sim, provider), service_tier="flex", headers=headers)
    sim.fault = faults.always(faults.http_error(400, f"no gateway-secret, nor {headers[1][1]}"))
    with pytest.raises(ProviderError, match=r"no \[key\], nor \[key\]$"):
        await providers.ask(endpoint, question(), ledger)
    [call] = sim.calls
    assert call.body["serviceTier" if provider == "GEMINI" else "service_tier"] == "flex"
    assert (call.key, call.headers["x-gateway"], call.headers["x-note"]) == (
        KEY,
        headers[0][1],
        headers[1][1],
    )
    assert "secret" not in repr(endpoint)


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        *(
            ({name: "secret"}, "cannot be replaced")
            for name in ("HOST", "Content-Length", "Proxy-Authorization")
        ),
        ({"authorization": "secret"}, "already carries apiKey"),
        ({"X-A": "secret\r\nX-B: 1"}, "line break"),
        ({"X-A: secret": ""}, "not a header's name"),
        ({"X-A": "secret", "x-a": "secret"}, "twice"),
        ({f"X-{number}": "secret" for number in range(MAX_HEADERS + 1)}, "more than 32"),
    ],
)
def test_a_harmful_header_is_refused_without_its_value(headers, cause):
    endpoint = Endpoint(
        provider=provider_type("OPENAI"), model="m", api_key=KEY, headers=tuple(headers.items())
    )
    with pytest.raises(InvalidInputError, match=cause) as caught:
        check_endpoint(endpoint, "neural", [])
    assert "secret" not in str(caught.value)


async def test_without_a_key_a_header_may_authorize(sim, providers, ledger):
    endpoint = replace(
        endpoint_at(sim, "OPENAI_COMPATIBLE", key=""), headers=(("Authorization", "Basic abc"),)
    )
    check_endpoint(endpoint, "neural", [])
    await providers.ask(endpoint, question(), ledger)
    assert sim.calls[0].headers["authorization"] == "Basic abc"
