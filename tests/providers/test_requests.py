import json

import pytest
from msgspec.structs import replace

from chunkchef.service.providers import ProviderError
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import (
    KEY,
    REMOTE,
    STRICT,
    TABLE,
    TABLE_ANSWER,
    endpoint_at,
    question,
)

EFFORT_REFUSED = faults.http_error(400, "Unrecognized request argument supplied: reasoning_effort")
THINKING = {"thinking": {"type": "enabled"}}


@pytest.mark.parametrize("provider", REMOTE)
async def test_the_message_is_the_prompt_a_rule_and_the_chunk(sim, ask, provider):
    prompt = 'List {rows} of "$table" — все.\n'
    answer = await ask(provider, prompt=prompt)
    (call,) = sim.calls
    assert (call.message, call.system) == (f"{prompt}\n---\n{TABLE}", "")
    assert (call.key, call.model) == (KEY, "test-model")
    assert "temperature" not in json.dumps(call.body)
    assert (answer.content, answer.model, answer.repairable) == (TABLE_ANSWER, "test-model", False)


async def test_a_compatible_server_without_a_key_gets_no_authorization(sim, providers, ledger):
    await providers.ask(endpoint_at(sim, "OPENAI_COMPATIBLE", key=""), question(), ledger)
    assert "authorization" not in sim.calls[0].headers


@pytest.mark.parametrize(
    ("suffix", "path"),
    [
        ("/", "/v1/chat/completions"),
        ("/chat/completions", "/v1/chat/completions"),
        ("?api-version=2", "/v1/chat/completions?api-version=2"),
    ],
)
async def test_a_base_url_works_as_people_paste_it(sim, providers, ledger, suffix, path):
    await providers.ask(replace(endpoint_at(sim), base_url=sim.base_url + suffix), question(), ledger)
    assert sim.calls[0].path == path


@pytest.mark.parametrize(
    ("model", "quoted"), [("models/gemini-x", "gemini-x"), ("../a b?c#d", "..%2Fa%20b%3Fc%23d")]
)
async def test_a_model_name_cannot_change_the_path(sim, ask, model, quoted):
    await ask("GEMINI", model)
    assert sim.calls[0].path == f"/v1/models/{quoted}:streamGenerateContent?alt=sse"


@pytest.mark.parametrize(
    ("provider", "effort", "fields"),
    [
        ("OPENAI", " High ", {"reasoning_effort": "high"}),
        ("OPENAI", "brand-new", {"reasoning_effort": "brand-new"}),
        ("GROK", "minimal", {"reasoning_effort": "low"}),
        ("DEEPSEEK", "medium", {"reasoning_effort": "high", **THINKING}),
        ("DEEPSEEK", "xhigh", {"reasoning_effort": "high", **THINKING}),
        ("DEEPSEEK", "none", {"thinking": {"type": "disabled"}}),
        ("XIAOMI", "high", THINKING),
        ("XIAOMI", "none", {"thinking": {"type": "disabled"}}),
        ("OPENROUTER", "max", {"reasoning_effort": "max"}),
        ("MISTRAL", "medium", {"reasoning_effort": "high"}),
        ("OPENAI_COMPATIBLE", "none", {"reasoning_effort": "none"}),
        ("ANTHROPIC", "max", {"output_config": {"effort": "max"}, "thinking": {"type": "adaptive"}}),
        ("ANTHROPIC", "none", {"output_config": {"effort": "low"}}),
        ("GEMINI", "low", {"generationConfig": {"thinkingConfig": {"thinkingLevel": "LOW"}}}),
        ("GEMINI", "none", {"generationConfig": {"thinkingConfig": {"thinkingLevel": "MINIMAL"}}}),
    ],
)
async def test_effort_is_put_in_each_providers_terms(sim, ask, provider, effort, fields):
    await ask(provider)
    await ask(provider, reasoning_effort=effort)
    assert sim.calls[1].body == sim.calls[0].body | fields


async def test_geminis_whole_address_works_as_a_base_url_too(sim, providers, ledger):
    pasted = f"{sim.base_url}/models/test-model:generateContent?a=b"
    await providers.ask(replace(endpoint_at(sim, "GEMINI"), base_url=pasted), question(), ledger)
    assert sim.calls[0].path == "/v1/models/test-model:streamGenerateContent?a=b&alt=sse"


async def test_an_older_gemini_gets_a_thinking_budget(sim, ask):
    await ask("GEMINI", "gemini-2.5-flash", reasoning_effort="none")
    assert sim.calls[0].body["generationConfig"] == {"thinkingConfig": {"thinkingBudget": 0}}


async def test_a_refused_effort_is_dropped_with_a_warning_and_remembered(sim, ask, providers, ledger):
    sim.fault = lambda call: EFFORT_REFUSED if "reasoning_effort" in call.body else None
    for _ in range(2):
        (warning,) = (await ask(reasoning_effort="low")).warnings
        assert "reasoningEffort 'low'" in warning
    assert ["reasoning_effort" in call.body for call in sim.calls] == [True, False, False]

    sim.fault = None
    other_key = await providers.ask(endpoint_at(sim, key="other"), question(reasoning_effort="low"), ledger)
    others = [other_key, await ask(model="other", reasoning_effort="low"), await ask(reasoning_effort="high")]
    assert not any(answer.warnings for answer in others)
    assert all("reasoning_effort" in call.body for call in sim.calls[3:])


@pytest.mark.parametrize(
    ("effort", "refused", "taken"), [("none", "MINIMAL", "low"), ("max", "XHIGH", "high")]
)
async def test_an_effort_that_the_model_lacks_gives_way_to_the_nearest(sim, ask, effort, refused, taken):
    error = faults.http_error(400, f"Thinking level {refused} is not supported for this model.")
    sim.fault = lambda call: error if refused in json.dumps(call.body) else None
    for _ in range(2):
        (warning,) = (await ask("GEMINI", "gemini-4-neon", reasoning_effort=effort)).warnings
        assert warning.endswith(f"asked with '{taken}'")
    levels = [call.body["generationConfig"]["thinkingConfig"]["thinkingLevel"] for call in sim.calls]
    assert levels == [refused, taken.upper(), taken.upper()]


async def test_effort_is_not_blamed_if_dropping_it_does_not_help(sim, ask):
    sim.fault = faults.first(2, EFFORT_REFUSED)
    with pytest.raises(ProviderError, match="Unrecognized"):
        await ask(reasoning_effort="low")
    assert not (await ask(reasoning_effort="low")).warnings


async def test_a_models_name_is_not_taken_for_a_refused_effort(sim, ask):
    sim.fault = faults.always(faults.http_error(404, "The model `k2-thinking` does not exist"))
    with pytest.raises(ProviderError, match="does not exist"):
        await ask(model="k2-thinking", reasoning_effort="low")
    assert sim.count == 1


@pytest.mark.parametrize(
    ("provider", "asked", "fields"),
    [
        *[(name, 900, {"max_completion_tokens": 900}) for name in ("OPENAI", "GROK")],
        *[
            (name, 900, {"max_tokens": 900})
            for name in ("DEEPSEEK", "OPENROUTER", "MISTRAL", "OPENAI_COMPATIBLE", "ANTHROPIC")
        ],
        ("XIAOMI", 500_000, {"max_completion_tokens": 131_072}),
        ("ANTHROPIC", 0, {"max_tokens": 32_000}),
        ("GEMINI", 900, {"generationConfig": {"maxOutputTokens": 900}}),
    ],
)
async def test_the_output_cap_goes_in_the_field_that_the_provider_obeys(sim, ask, provider, asked, fields):
    await ask(provider)
    await ask(provider, max_output_tokens=asked)
    assert sim.calls[1].body == sim.calls[0].body | fields


async def test_openrouter_may_neither_shorten_the_prompt_nor_ignore_the_schema(sim, ask):
    await ask("OPENROUTER", schema=json.dumps(STRICT))
    assert sim.calls[0].body["plugins"] == [{"id": "context-compression", "enabled": False}]
    assert sim.calls[0].body["provider"] == {"require_parameters": True}


async def test_mistrals_cache_key_follows_the_prompt_and_not_the_chunk(sim, ask):
    for prompt, chunk in [("a", "one"), ("a", "two"), ("b", "two")]:
        await ask("MISTRAL", prompt=prompt, chunk=chunk)
    first, second, third = (call.body["prompt_cache_key"] for call in sim.calls)
    assert first == second != third
