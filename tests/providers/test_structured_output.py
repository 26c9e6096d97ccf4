import json

import pytest

from chunkchef.service.providers import ProviderError, Repair
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import PROMPT, REMOTE, STRICT, TABLE, TABLE_ANSWER, strict_object

LOOSE = {"type": "object", "properties": {"total": {"type": "number"}}}
BOUNDED = strict_object(total={"type": "number", "minimum": 0})
CONDITIONAL = strict_object(total={"not": {"const": 0}})
LIST = {"type": "array", "items": {"type": "string"}}
SCHEMA_REFUSED = faults.http_error(400, "Invalid schema for response_format 'answer'")


def compact(schema):
    return json.dumps(schema, separators=(",", ":"))


@pytest.mark.parametrize("provider", ["OPENAI", "GROK"])
@pytest.mark.parametrize("schema", [STRICT, LOOSE])
async def test_openai_and_grok_get_any_schema_in_strict_mode(sim, ask, provider, schema):
    answer = await ask(provider, schema=json.dumps(schema))
    assert sim.calls[0].body["response_format"] == {
        "type": "json_schema",
        "json_schema": {"name": "answer", "strict": True, "schema": schema},
    }
    assert (sim.calls[0].system, answer.repairable) == ("", False)


@pytest.mark.parametrize("provider", ["OPENAI", "GROK"])
async def test_their_refusal_of_a_schema_is_final(sim, ask, provider):
    sim.fault = faults.always(SCHEMA_REFUSED)
    with pytest.raises(ProviderError, match="Invalid schema"):
        await ask(provider, schema=json.dumps(LOOSE))
    assert sim.count == 1


@pytest.mark.parametrize("provider", ["DEEPSEEK", "XIAOMI"])
async def test_deepseek_and_xiaomi_get_json_mode_and_words(sim, ask, provider):
    answer = await ask(provider, schema=json.dumps(STRICT, indent=2))
    (call,) = sim.calls
    assert call.body["response_format"] == {"type": "json_object"}
    assert compact(STRICT) in call.system
    assert call.message == f"{PROMPT}\n---\n{TABLE}"
    assert answer.repairable


@pytest.mark.parametrize(
    ("provider", "schema", "native"),
    [
        *[(name, STRICT, True) for name in ("OPENROUTER", "MISTRAL", "ANTHROPIC", "GEMINI")],
        *[(name, CONDITIONAL, False) for name in ("OPENROUTER", "MISTRAL", "ANTHROPIC", "GEMINI")],
        ("MISTRAL", LOOSE, False),
        ("MISTRAL", BOUNDED, True),
        ("MISTRAL", STRICT | {"$defs": {"odd": strict_object() | {"required": True}}}, False),
        ("MISTRAL", strict_object(**{"not": {"type": "string"}}), True),
        ("ANTHROPIC", LOOSE, False),
        ("ANTHROPIC", BOUNDED, False),
        ("ANTHROPIC", strict_object(tags=LIST | {"minItems": 2}), False),
        ("ANTHROPIC", strict_object(child={"$ref": "#"}), False),
        ("GEMINI", LOOSE, True),
        ("GEMINI", strict_object(code={"type": "string", "pattern": "^A"}), False),
        ("GEMINI", True, False),
    ],
)
async def test_the_others_get_it_natively_where_they_can_take_it(sim, ask, provider, schema, native):
    answer = await ask(provider, schema=json.dumps(schema))
    (call,) = sim.calls
    assert call.schema == (schema if native else None)
    assert (compact(schema) in call.system) == (not native)
    assert answer.repairable


@pytest.mark.parametrize(("schema", "strict"), [(STRICT, True), (LOOSE, False)])
async def test_a_compatible_server_gets_it_both_ways(sim, ask, schema, strict):
    answer = await ask("OPENAI_COMPATIBLE", schema=json.dumps(schema))
    (call,) = sim.calls
    assert call.schema == schema
    assert call.body["response_format"]["json_schema"]["strict"] is strict
    assert compact(schema) in call.system
    assert answer.repairable


@pytest.mark.parametrize("provider", ["OPENROUTER", "MISTRAL", "ANTHROPIC", "GEMINI", "OPENAI_COMPATIBLE"])
async def test_a_refused_native_schema_goes_in_words_from_then_on(sim, ask, provider):
    sim.fault = lambda call: SCHEMA_REFUSED if call.schema else None
    for _ in range(2):
        answer = await ask(provider, schema=json.dumps(STRICT))
        assert (answer.content, answer.repairable) == (TABLE_ANSWER, True)
        assert compact(STRICT) in sim.calls[-1].system
    assert [bool(call.schema) for call in sim.calls] == [True, False, False]


@pytest.mark.parametrize("refusal", [SCHEMA_REFUSED, faults.http_error(500, "invalid JSON schema in format")])
async def test_a_server_with_no_response_format_at_all_still_answers(sim, ask, refusal):
    sim.fault = lambda call: refusal if "response_format" in call.body else None
    assert (await ask("OPENAI_COMPATIBLE", schema=json.dumps(STRICT))).content == TABLE_ANSWER
    assert sim.count == 3


async def test_json_mode_is_left_off_when_the_answer_is_not_an_object(sim, ask):
    await ask("DEEPSEEK", schema=json.dumps(LIST))
    assert "response_format" not in sim.calls[0].body
    assert compact(LIST) in sim.calls[0].system


@pytest.mark.parametrize("whole", [True, False])
async def test_only_a_chunk_of_a_split_file_may_lack_fields(sim, ask, whole):
    await ask("DEEPSEEK", schema=json.dumps(STRICT), whole=whole)
    assert ("fields may be absent" in sim.calls[0].system) is not whole


@pytest.mark.parametrize("provider", REMOTE)
async def test_a_repair_shows_the_model_its_answer_and_the_errors(sim, ask, provider):
    repair = Repair(answer='{"rows": 3}', errors=("rows: not an array", "a second fault"))
    await ask(provider, schema=json.dumps(STRICT), repair=repair)
    (call,) = sim.calls
    assert call.message == f"{PROMPT}\n---\n{TABLE}"
    earlier, complaint = call.later_turns
    assert earlier == repair.answer
    assert all(error in complaint for error in repair.errors)
    roles = [turn["role"] for turn in call.body.get("messages") or call.body["contents"]]
    assert roles[-3:] == ["user", "model" if provider == "GEMINI" else "assistant", "user"]
