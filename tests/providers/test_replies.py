import json

import pytest

from chunkchef.service.providers import ProviderError, TooLongError, reply_body
from chunkchef.v1.job_pb2 import Usage
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import ONE_PER_PROTOCOL, TABLE_ANSWER, completion


def replying(body):
    return faults.always(faults.raw(200, body))


def candidate(finish, *parts):
    return {"candidates": [{"content": {"parts": parts}, "finishReason": finish}]}


@pytest.mark.parametrize("provider", ONE_PER_PROTOCOL)
@pytest.mark.parametrize("fault", [faults.cut_off(), faults.context_overflow()])
async def test_a_cut_off_or_an_overflow_asks_for_a_shorter_chunk_at_once(sim, ask, provider, fault):
    sim.fault = faults.always(fault)
    with pytest.raises(TooLongError):
        await ask(provider)
    assert sim.count == 1


@pytest.mark.parametrize("provider", ONE_PER_PROTOCOL)
@pytest.mark.parametrize(
    ("fault", "words", "calls"),
    [(faults.refusal(), "refused to answer", 1), (faults.empty_answer(), "empty", 2)],
)
async def test_a_refusal_or_an_empty_answer_is_no_success(sim, ask, provider, fault, words, calls):
    sim.fault = faults.always(fault)
    with pytest.raises(ProviderError, match=words):
        await ask(provider)
    assert sim.count == calls


@pytest.mark.parametrize("provider", ONE_PER_PROTOCOL)
@pytest.mark.parametrize(
    "fault", [faults.error_in_200(), faults.raw(200, b"\n\n"), faults.raw(200, b'{"cho')]
)
async def test_an_error_inside_a_200_is_asked_again(sim, ask, provider, fault):
    sim.fault = faults.first(2, fault)
    assert (await ask(provider)).content == TABLE_ANSWER
    assert sim.count == 3


@pytest.mark.parametrize(
    ("provider", "body", "error", "words"),
    [
        ("MISTRAL", completion(finish="model_length"), TooLongError, "cut off"),
        ("XIAOMI", completion(finish="repetition_truncation"), TooLongError, "cut off"),
        ("OPENAI", completion(None, "length"), TooLongError, "cut off"),
        ("OPENAI", completion(finish="tool_calls"), ProviderError, "tool_calls"),
        ("OPENAI", completion(finish=None), ProviderError, "did not finish"),
        ("OPENAI", completion(" \n"), ProviderError, "empty"),
        ("OPENAI", {"choices": [{"message": {"refusal": "I cannot."}}]}, ProviderError, "I cannot"),
        ("OPENAI", {"choices": []}, ProviderError, "gave no answer"),
        ("OPENAI", b"<html>Sign in</html>", ProviderError, "not the JSON of its API"),
        ("OPENAI", [], ProviderError, "not the JSON of its API"),
        ("DEEPSEEK", completion(finish="insufficient_system_resource"), ProviderError, "broke off"),
        (
            "XIAOMI",
            completion("The request was rejected because it was considered high risk"),
            ProviderError,
            "refused to answer",
        ),
        ("OPENROUTER", {"error": {"code": 502, "message": "Host down"}}, ProviderError, "Host down"),
        (
            "OPENROUTER",
            {"choices": [completion()["choices"][0] | {"error": {"code": 400, "message": "Bad host"}}]},
            ProviderError,
            "Bad host",
        ),
        (
            "OPENROUTER",
            {"error": {"code": 400, "message": "No", "metadata": {"error_type": "context_length_exceeded"}}},
            TooLongError,
            "No",
        ),
        ("OPENAI_COMPATIBLE", completion("<think>Nothing to say.</think>\n"), ProviderError, "empty"),
        ("ANTHROPIC", {"stop_reason": "model_context_window_exceeded"}, TooLongError, "cut off"),
        ("ANTHROPIC", {"stop_reason": "schema_enforcement_failed"}, ProviderError, "schema"),
        ("ANTHROPIC", {"stop_reason": "pause_turn"}, ProviderError, "pause_turn"),
        ("GEMINI", {"promptFeedback": {"blockReason": "BLOCKLIST"}}, ProviderError, "BLOCKLIST"),
        ("GEMINI", candidate("RECITATION", {"text": "part"}), ProviderError, "RECITATION"),
        ("GEMINI", candidate("OTHER", {"text": "part"}), ProviderError, "OTHER"),
    ],
)
async def test_what_only_looks_like_an_answer_is_an_error(sim, ask, provider, body, error, words):
    sim.fault = replying(body)
    with pytest.raises(ProviderError, match=words) as raised:
        await ask(provider)
    assert raised.type is error


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("OPENAI_COMPATIBLE", completion(finish="eos", usage=None, error=None)),
        ("DEEPSEEK", b'\n\n{"choices": [{"message": {"content": "answer"}, "finish_reason": "stop"}]}'),
        ("MISTRAL", completion([{"type": "thinking", "thinking": []}, {"type": "text", "text": "answer"}])),
        (
            "ANTHROPIC",
            {
                "content": [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "answer"}],
                "stop_reason": "end_turn",
            },
        ),
        ("GEMINI", candidate("STOP", {"text": "hm", "thought": True}, {"text": "ans"}, {"text": "wer"})),
    ],
)
async def test_the_answer_is_found_in_each_providers_shape(sim, ask, provider, body):
    sim.fault = replying(body)
    answer = await ask(provider)
    assert (answer.content, answer.model) == ("answer", "test-model")


DETAILS = {
    "prompt_tokens_details": {"cached_tokens": 60},
    "completion_tokens_details": {"reasoning_tokens": 20},
}


@pytest.mark.parametrize(
    ("provider", "body"),
    [
        ("OPENAI", completion(usage={"prompt_tokens": 100, "completion_tokens": 30, **DETAILS})),
        ("GROK", completion(usage={"prompt_tokens": 100, "completion_tokens": 10, **DETAILS})),
        (
            "DEEPSEEK",
            completion(usage={"prompt_tokens": 100, "completion_tokens": 30, "prompt_cache_hit_tokens": 60}),
        ),
        (
            "ANTHROPIC",
            {
                "content": [{"type": "text", "text": "answer"}],
                "stop_reason": "end_turn",
                "usage": {
                    "input_tokens": 15,
                    "cache_read_input_tokens": 60,
                    "cache_creation_input_tokens": 25,
                    "output_tokens": 30,
                },
            },
        ),
        (
            "GEMINI",
            {
                **candidate("STOP", {"text": "answer"}),
                "usageMetadata": {
                    "promptTokenCount": 100,
                    "cachedContentTokenCount": 60,
                    "candidatesTokenCount": 10,
                    "thoughtsTokenCount": 20,
                },
            },
        ),
    ],
)
async def test_input_includes_cached_tokens_and_output_includes_reasoning(sim, ask, ledger, provider, body):
    sim.fault = replying(body)
    await ask(provider)
    written = 25 if provider == "ANTHROPIC" else 0
    assert ledger.usages == [
        Usage(input_tokens=100, output_tokens=30, cached_tokens=60, cache_write_tokens=written, model_calls=1)
    ]


async def test_absurd_token_counts_do_not_cost_the_answer(sim, ask, ledger):
    sim.fault = replying(completion(usage={"prompt_tokens": -1, "completion_tokens": 1e30}))
    assert (await ask()).content == "answer"
    assert ledger.usages == [Usage(output_tokens=2**31, model_calls=1)]


@pytest.mark.parametrize(
    "figure", ['"NaN"', "NaN", "-Infinity", "1e999", "9" * 400, '"many"', "null", "[1]", "{}"]
)
@pytest.mark.parametrize(
    ("provider", "body"),
    [
        (
            "OPENAI",
            completion(usage={"prompt_tokens": "?", "completion_tokens": "7", "prompt_tokens_details": "?"}),
        ),
        (
            "ANTHROPIC",
            {
                "content": [{"type": "text", "text": "answer"}],
                "stop_reason": "end_turn",
                "usage": {"input_tokens": "?", "output_tokens": 7},
            },
        ),
        (
            "GEMINI",
            candidate("STOP", {"text": "answer"})
            | {"usageMetadata": {"promptTokenCount": "?", "candidatesTokenCount": 7.0}},
        ),
    ],
)
async def test_an_unusable_figure_costs_neither_the_answer_nor_the_other_figures(
    sim, ask, ledger, provider, body, figure
):
    sim.fault = replying(json.dumps(body).replace('"?"', figure).encode())
    assert (await ask(provider)).content == "answer"
    assert ledger.usages == [Usage(output_tokens=7, model_calls=1)]


@pytest.mark.parametrize("usage", ["unknown", [], 5])
async def test_usage_of_another_shape_does_not_cost_the_answer(sim, ask, usage):
    sim.fault = replying(completion(usage=usage))
    assert (await ask()).content == "answer"


async def test_geminis_recitation_filter_gets_another_chance(sim, ask):
    sim.fault = faults.first(2, faults.raw(200, candidate("RECITATION")))
    assert (await ask("GEMINI")).content == TABLE_ANSWER


@pytest.mark.parametrize(
    "message",
    [
        "Trying to keep the first 9000 tokens when context the overflows. However, the model is loaded with "
        "context length of only 4096 tokens, which is not enough.",
        "The number of tokens to keep from the initial prompt is greater than the context length",
        "Cannot truncate prompt with n_keep (15028) >= n_ctx (7424)",
        "Reached context length of 4096 tokens with model (arch: qwen3vlmoe)",
        "Context size has been exceeded.",
        "the input length exceeds the context length",
    ],
)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda message: faults.raw(400, {"error": message}),
        lambda message: faults.raw(200, {"error": message}),
        lambda message: faults.events(b"event: error\n", {"error": {"message": message}}),
    ],
)
async def test_a_local_servers_overflow_asks_for_a_shorter_chunk(sim, ask, message, wrap):
    sim.fault = faults.always(wrap(message))
    with pytest.raises(TooLongError):
        await ask("OPENAI_COMPATIBLE")
    assert sim.count == 1


async def test_a_cut_off_answer_is_counted_as_spent(sim, ask, ledger):
    sim.fault = faults.always(faults.cut_off())
    with pytest.raises(TooLongError):
        await ask()
    assert ledger.usages[0].output_tokens > 0


@pytest.mark.parametrize(("fault", "words"), [(None, "4 MiB"), (faults.raw(200, b" " * 2**21), "1 MiB")])
async def test_an_endless_reply_is_abandoned(sim, ask, monkeypatch, fault, words):
    monkeypatch.setattr(reply_body, "MAX_REPLY_BYTES", 2**20)
    sim.answer = lambda call: "x" * 2**22
    sim.fault = faults.always(fault)
    with pytest.raises(ProviderError, match=f"more than {words}"):
        await ask()
    assert sim.count == 1
