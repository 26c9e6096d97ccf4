import asyncio
import socket
import time
from contextlib import closing
from email.utils import formatdate

import pytest
from msgspec.structs import replace

from chunkchef.service.providers import ProviderError, TooLongError, UnusableEndpointError
from chunkchef.service.providers.faults import http_fault
from chunkchef.service.providers.profiles import PROFILES
from chunkchef.v1.job_pb2 import Usage
from tests.support import simulator_faults as faults
from tests.support.simulator import Simulator
from tests.support.simulator_callers import (
    KEY,
    ONE_PER_PROTOCOL,
    TABLE_ANSWER,
    Ledger,
    endpoint_at,
    provider_type,
    question,
    running_providers,
)

PASSING = [faults.http_error(status) for status in (408, 429, 500, 502, 503, 504, 529)]


@pytest.mark.parametrize(
    "fault", [*PASSING, faults.dropped_connection(), faults.http_error(402, retry_after=0)]
)
async def test_a_passing_fault_is_retried_and_every_request_is_counted(sim, ask, ledger, fault):
    sim.fault = faults.first(4, fault)
    assert (await ask()).content == TABLE_ANSWER
    assert ledger.attempts == sum(usage.model_calls for usage in ledger.usages) == sim.count == 5


@pytest.mark.parametrize(("fault", "attempts"), [(faults.unavailable(), 12), (faults.rate_limited(), 20)])
async def test_retries_end_with_the_providers_words(sim, ask, fault, attempts):
    sim.fault = faults.always(fault)
    with pytest.raises(ProviderError) as raised:
        await ask()
    assert (
        str(raised.value)
        == f"OpenAI answered HTTP {fault.status}: {fault.message} (after {attempts} attempts)"
    )
    assert sim.count == attempts


async def test_no_call_is_lost_or_paid_twice_when_a_fifth_of_the_requests_fail(sim, ask):
    sim.fault, sim.answer = faults.share(0.2, seed=1), lambda call: call.chunk
    chunks = [str(number) for number in range(3000)]
    answers = await asyncio.gather(*(ask(chunk=chunk) for chunk in chunks))
    assert [answer.content for answer in answers] == chunks
    assert sum(not call.fault for call in sim.calls) == len(chunks) < sim.count - 500


async def test_waits_grow_and_vary(sim, ledger, monkeypatch):
    waits = []

    async def note(seconds):
        waits.append(seconds)

    sim.fault = faults.first(7, faults.unavailable())
    async with running_providers(retry_base_seconds=1) as providers:
        with monkeypatch.context() as patch:
            patch.setattr(asyncio, "sleep", note)
            await providers.ask(endpoint_at(sim), question(), ledger)
    assert all(most / 2 <= wait <= most for wait, most in zip(waits, [1, 2, 4, 8, 16, 16, 16], strict=True))
    assert len(set(waits)) == len(waits)


@pytest.mark.parametrize("status", [429, 503])
async def test_no_retry_comes_before_the_providers_wait_is_over(sim, ask, status):
    sim.fault = faults.first(1, faults.http_error(status, retry_after=0.1))
    await ask()
    assert sim.calls[1].time - sim.calls[0].time >= 0.099


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        ({"retry-after": "1.5"}, b"", 1.5),
        ({"retry-after-ms": "250", "retry-after": "1"}, b"", 0.25),
        ({"retry-after": formatdate(1_000_030, usegmt=True)}, b"", 30),
        ({"retry-after": formatdate(5, usegmt=True)}, b"", 0),
        ({}, b'{"error": {"details": [{"retryDelay": "14s"}]}}', 14),
        *[({"retry-after": nonsense}, b"", 0) for nonsense in ("soon", "-4", "nan", "inf")],
    ],
)
def test_the_wait_is_read_in_every_spelling(headers, body, seconds, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: 1_000_000)
    assert http_fault(429, headers, body, PROFILES[provider_type("OPENAI")]).wait_seconds == seconds


@pytest.mark.parametrize("provider", ONE_PER_PROTOCOL)
@pytest.mark.parametrize("fault", [faults.out_of_credit(), faults.bad_key(KEY)])
async def test_a_bad_key_or_empty_credit_is_not_retried(sim, ask, provider, fault):
    sim.fault = faults.always(fault)
    with pytest.raises(UnusableEndpointError) as raised:
        await ask(provider)
    assert sim.count == 1
    assert KEY not in str(raised.value)


def error(message="No.", **fields):
    return {"error": {"message": message, **fields}}


UNUSED_MINUTE = {"x-ratelimit-limit-tokens-minute": "500", "x-ratelimit-remaining-tokens-minute": "500"}


@pytest.mark.parametrize(
    ("provider", "reply", "expected"),
    [
        ("OPENAI", (429, error(code="project_spend_limit_exceeded")), UnusableEndpointError),
        ("OPENAI", (429, error("Request too large for the model on tokens per min")), TooLongError),
        ("OPENAI", (404, error("The model does not exist")), UnusableEndpointError),
        ("OPENAI", (500, error(), {"x-should-retry": "false"}), ProviderError),
        ("OPENAI", (429, error(), {"Retry-After": "86400"}), ProviderError),
        (
            "GROK",
            (400, {"code": "Invalid argument", "error": "Incorrect API key provided"}),
            UnusableEndpointError,
        ),
        ("GROK", (429, {"error": "Your team has used all available credits"}), UnusableEndpointError),
        ("GROK", (400, {"error": "This model's maximum prompt length is 131072"}), TooLongError),
        ("DEEPSEEK", (402, error()), UnusableEndpointError),
        ("DEEPSEEK", (400, error("Content Exists Risk")), ProviderError),
        ("XIAOMI", (403, error()), UnusableEndpointError),
        ("XIAOMI", (421, error()), ProviderError),
        ("OPENROUTER", (403, error("Input was flagged")), ProviderError),
        ("OPENROUTER", (403, error("Key limit exceeded")), UnusableEndpointError),
        ("MISTRAL", (400, {"message": "No.", "type": "invalid_request_prompt_too_long"}), TooLongError),
        ("MISTRAL", (429, {"message": "Rate limit exceeded", "code": "1300"}, UNUSED_MINUTE), TooLongError),
        ("ANTHROPIC", (400, error("Your credit balance is too low")), UnusableEndpointError),
        ("ANTHROPIC", (413, b"too large"), TooLongError),
        ("GEMINI", (400, error(details=[{"reason": "API_KEY_INVALID"}])), UnusableEndpointError),
        ("OPENAI_COMPATIBLE", (403, error("longer than the model's context length")), TooLongError),
        ("OPENAI_COMPATIBLE", (400, error(type="exceed_context_size_error", code=400)), TooLongError),
        ("OPENAI_COMPATIBLE", (400, b"\xff\x00" + b"[" * 100_000), ProviderError),
    ],
)
async def test_a_lasting_fault_is_told_apart_and_sent_once(sim, ask, provider, reply, expected):
    sim.fault = faults.always(faults.raw(*reply))
    with pytest.raises(ProviderError) as raised:
        await ask(provider)
    assert (raised.type, sim.count) == (expected, 1)
    assert str(raised.value).isprintable()
    assert len(str(raised.value)) < 700


@pytest.mark.parametrize(
    ("provider", "status", "body"),
    [
        (
            "OPENAI",
            404,
            error("This model is only supported in v1/responses and not in v1/chat/completions."),
        ),
        ("OPENAI", 400, error("The requested model 'x' does not exist.", code="model_not_found")),
        ("OPENAI", 404, b"404 page not found"),
        ("ANTHROPIC", 404, error("model: claude-x", type="not_found_error")),
        ("GEMINI", 404, error("models/x is not found for API version v1beta")),
        ("DEEPSEEK", 400, error("Model Not Exist")),
        ("XIAOMI", 400, error("Param Incorrect", param="Unsupported model x")),
        ("MISTRAL", 400, {"message": "Invalid model: x", "type": "invalid_model"}),
        ("OPENROUTER", 400, error("x is not a valid model ID")),
        ("GROK", 400, {"error": "Model not found: x"}),
        ("OPENAI_COMPATIBLE", 400, {"error": {"message": "x is gone", "code": "model_decommissioned"}}),
        ("OPENAI_COMPATIBLE", 404, error("model 'x' not found")),
    ],
)
async def test_an_unknown_model_or_path_is_of_no_use_to_the_jobs_other_calls(
    sim, ask, provider, status, body
):
    sim.fault = faults.always(faults.raw(status, body))
    with pytest.raises(UnusableEndpointError):
        await ask(provider, reasoning_effort="low")
    assert sim.count == 1


async def test_geminis_quota_of_a_minute_is_not_taken_for_empty_credit(sim, ask):
    details = [{"violations": [{"quotaId": "GenerateRequestsPerMinutePerProject"}]}]
    sim.fault = faults.first(1, faults.raw(429, error("You exceeded your current quota", details=details)))
    assert (await ask("GEMINI")).content == TABLE_ANSWER


async def test_xiaomis_reason_is_shown(sim, ask):
    sim.fault = faults.always(faults.raw(400, error("Param Incorrect", param="Unsupported model")))
    with pytest.raises(ProviderError, match="Param Incorrect; Unsupported model"):
        await ask("XIAOMI")


@pytest.mark.parametrize("padding", [0, 570])
@pytest.mark.parametrize("status", [200, 400, 500])
async def test_an_echoed_key_reaches_no_error(sim, ask, status, padding):
    sim.fault = faults.always(faults.raw(status, error(f"{'. ' * (padding // 2)}Bearer {KEY}")))
    with pytest.raises(ProviderError) as raised:
        await ask()
    assert KEY[:8] not in str(raised.value)
    assert raised.value.__context__ is raised.value.__cause__ is None


async def test_keep_alive_padding_does_not_extend_the_deadline(sim, ledger):
    async def trickle(reader, writer):
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
        with closing(writer):
            while not writer.is_closing():
                writer.write(b"\n")
                await asyncio.sleep(0.005)

    async with (
        await asyncio.start_server(trickle, "127.0.0.1") as server,
        running_providers(timeout_seconds=0.05) as providers,
    ):
        endpoint = replace(
            endpoint_at(sim), base_url=f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        )
        with pytest.raises(ProviderError, match="timed out"):
            await providers.ask(endpoint, question(), ledger)


async def test_a_server_that_is_down_is_named_and_costs_nothing(sim, providers, ledger):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        endpoint = replace(endpoint_at(sim), base_url=f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        with pytest.raises(ProviderError, match=r"cannot connect to 127\.0\.0\.1"):
            await providers.ask(endpoint, question(), ledger)
    assert (ledger.attempts, ledger.usages) == (6, [Usage()] * 6)


async def test_a_blocked_address_is_not_retried(sim, ledger):
    async with running_providers(allowed=()) as providers:
        with pytest.raises(ProviderError, match="CHUNKCHEF_ALLOWED_NETWORKS"):
            await providers.ask(endpoint_at(sim), question(), ledger)
    assert (ledger.attempts, sim.count) == (1, 0)


async def test_the_key_does_not_follow_a_redirect(sim, ask):
    with Simulator() as other:
        sim.fault = faults.always(faults.raw(307, b"", {"Location": f"{other.base_url}/chat/completions"}))
        with pytest.raises(ProviderError, match="redirects are not followed"):
            await ask()
    assert (sim.count, other.count) == (1, 0)


@pytest.mark.parametrize("stop", [TimeoutError(), OSError(), LookupError()])
async def test_the_caller_can_stop_a_retry_with_any_exception(sim, stop):
    class Stopping(Ledger):
        async def before_attempt(self, load):
            if self.usages:
                raise stop

    sim.fault = faults.first(1, faults.unavailable())
    async with running_providers(concurrency=1) as providers:
        with pytest.raises(type(stop)) as raised:
            await providers.ask(endpoint_at(sim), question(), Stopping())
        assert (raised.value, sim.count) == (stop, 1)
        assert (await providers.ask(endpoint_at(sim), question(), Ledger())).content == TABLE_ANSWER


async def test_a_rate_limit_that_speaks_of_input_tokens_is_waited_out_and_not_halved(sim, ask):
    sim.fault = faults.first(1, faults.http_error(429, "Quota exceeded for 'input token count per minute'."))
    await ask("GEMINI")
    assert sim.count == 2
