"""Breakpoints, judged by the bill of a simulated cache that works as OpenAI and Anthropic describe."""

import asyncio
import json

import pytest

from tests.support import simulator_faults as faults
from tests.support.simulator_callers import PROMPT, TABLE, TABLE_ANSWER

LONG_PROMPT = PROMPT * 400
MARKING = [
    ("OPENAI", "gpt-5.6-terra"),
    ("OPENAI", "gpt-6-luna"),
    ("ANTHROPIC", "claude"),
    ("OPENROUTER", "anthropic/claude"),
    ("OPENROUTER", "openai/gpt-6.1-terra"),
]


def marked_prefixes(call):
    content = call.body["messages"][0]["content"]
    mark = "prompt_cache_breakpoint" if "gpt" in call.model else "cache_control"
    parts = [] if isinstance(content, str) else content
    prefixes = [
        "".join(each["text"] for each in parts[: at + 1]) for at, part in enumerate(parts) if mark in part
    ]
    is_implicit = "gpt" in call.model and call.body.get("prompt_cache_options") != {"mode": "explicit"}
    return prefixes + [call.message] * is_implicit


def relative_cost(calls):
    """Of the input, against none of it cached: a write costs 1.25 and a read 0.1."""
    cache, cost = set(), 0
    for call in calls:
        prefixes = marked_prefixes(call)
        read = max((len(each) for each in prefixes if each in cache), default=0)
        written = max(map(len, prefixes), default=0) - read
        cost += len(call.message) - 0.9 * read + 0.25 * written
        cache.update(prefixes)
    return cost / sum(len(call.message) for call in calls)


def chunk(number):
    return f"{number}\n{TABLE * 100}"


@pytest.mark.parametrize(("provider", "model"), MARKING)
async def test_a_long_prompt_is_cached_once_it_recurs(sim, ask, provider, model):
    for number in range(20):
        await ask(provider, model, prompt=LONG_PROMPT, chunk=str(number))
    assert [marked_prefixes(call) for call in sim.calls] == [[], *[[f"{LONG_PROMPT}\n---\n"]] * 19]
    assert sim.calls[1].message == f"{LONG_PROMPT}\n---\n1"
    assert relative_cost(sim.calls) < 0.25


@pytest.mark.parametrize(("provider", "model"), MARKING)
async def test_chunks_that_are_asked_once_pay_no_surcharge(sim, ask, provider, model):
    for number in range(5):
        await ask(provider, model, chunk=chunk(number))
    assert relative_cost(sim.calls) == 1


@pytest.mark.parametrize(("calls", "writers"), [(7, 0), (8, 1)])
async def test_of_calls_sent_side_by_side_one_at_most_writes(sim, ask, calls, writers):
    sim.fault = faults.always(faults.never_answer())
    tasks = [asyncio.create_task(ask("ANTHROPIC", prompt=LONG_PROMPT, chunk=str(at))) for at in range(calls)]
    await asyncio.to_thread(sim.wait_for_calls, calls)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    assert sum(bool(marked_prefixes(call)) for call in sim.calls) == writers


@pytest.mark.parametrize(("provider", "model"), MARKING[1:3])
@pytest.mark.parametrize(("every", "most_cost"), [(1, 0.71), (2, 0.9), (5, 1)])
async def test_chunks_are_cached_when_follow_ups_are_frequent_enough_to_pay(
    sim, ask, provider, model, every, most_cost
):
    for number in range(1, 31):
        await ask(provider, model, chunk=chunk(number))
        if number % every == 0:
            await ask(provider, model, chunk=chunk(number), follow_up="And row 2?")
    assert sim.calls[-1].message == f"{sim.calls[-2].message}\n--- follow-up ---\nAnd row 2?"
    assert relative_cost(sim.calls) <= most_cost


@pytest.mark.parametrize(
    ("provider", "model"), [("OPENAI", "gpt-5.5"), ("OPENAI", "gpt-35-turbo"), ("OPENROUTER", "other/model")]
)
async def test_models_that_cache_by_themselves_get_no_cache_fields(sim, ask, provider, model):
    for _ in range(2):
        await ask(provider, model, prompt=LONG_PROMPT)
    assert "cache" not in json.dumps(sim.calls[1].body)


async def test_a_gateway_that_refuses_the_cache_fields_is_asked_without(sim, ask):
    refusal = faults.http_error(400, "Unknown parameter: 'prompt_cache_options'.")
    sim.fault = lambda call: refusal if "cache" in json.dumps(call.body) else None
    for _ in range(2):
        assert (await ask(model="gpt-6-luna", prompt=LONG_PROMPT)).content == TABLE_ANSWER
    assert sim.count == 3
