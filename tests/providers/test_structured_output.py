import json

import pytest
from jsonschema import Draft202012Validator

from chunkchef.service.answers import without_derived_marks
from chunkchef.service.providers import ProviderError, Repair
from chunkchef.service.recipes import built_in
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
        assert answer.warnings == ("test-model refused the schema as structured output, so it went in words",)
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


@pytest.mark.parametrize("provider", ["ANTHROPIC", "GEMINI", "OPENROUTER"])
@pytest.mark.parametrize(
    "field",
    [
        {"type": ["string", "null"], "enum": ["a", "b", None], "description": "Kind"},
        {"type": ["string", "null"], "enum": ["a"]},
        {"type": ["number", "boolean"], "enum": [1, 2.5, True, "a"]},
        {"enum": ["a", 1, None]},
    ],
)
async def test_an_enum_of_several_types_is_split_and_allows_the_same_values(sim, ask, provider, field):
    await ask(provider, schema=json.dumps(strict_object(kind=field)))
    sent = sim.calls[0].schema["properties"]["kind"]
    assert sent.get("description") == field.get("description")
    assert all(
        isinstance(each["type"], str) and None not in each.get("enum", ())
        for each in sent.get("anyOf", [sent])
    )
    for value in ("a", "b", "c", None, 1, 2.5, 3, True, False):
        assert Draft202012Validator(sent).is_valid(value) == Draft202012Validator(field).is_valid(value)


@pytest.mark.parametrize("provider", ["ANTHROPIC", "GEMINI", "MISTRAL", "OPENROUTER"])
@pytest.mark.parametrize("recipe", ["invoice", "bank_statement", "contract"])
async def test_our_recipes_go_natively(sim, ask, recipe, provider):
    answer = await ask(provider, schema=without_derived_marks(built_in()[recipe].response_schema))
    assert (bool(sim.calls[0].schema), answer.warnings) == (True, ())


async def test_nullable_fields_past_anthropics_limit_go_as_optional_and_come_back_as_null(sim, ask):
    def nullable(*names):
        return {name: {"type": ["number", "null"]} for name in names}

    first = nullable(*(f"field_{number}" for number in range(15)))
    schema = strict_object(**first, rows={"type": "array", "items": strict_object(**nullable("a", "b", "c"))})
    nulls = json.dumps(dict.fromkeys(first))[:-1]
    sim.answer = lambda call: nulls + ', "rows": [{"a": null, "c": 1.50}, {"a": 1e2}]}'
    answer = await ask("ANTHROPIC", schema=json.dumps(schema))
    assert json.dumps(sim.calls[0].schema).count('"null"') == 16
    assert sim.calls[0].schema["properties"]["rows"]["items"]["required"] == ["a"]
    assert answer.content.endswith('"rows":[{"a":null,"b":null,"c":1.50},{"a":1e2,"b":null,"c":null}]}')
    sim.answer = lambda call: '{"rows": [{"a"'
    assert (await ask("ANTHROPIC", schema=json.dumps(schema))).content == '{"rows": [{"a"'


@pytest.mark.parametrize(
    ("field", "extra", "most"),
    [
        ({"type": ["string", "number"]}, {}, 16),
        ({"type": ["string", "null"]}, {}, 40),
        ({"type": "string"}, {"required": []}, 24),
    ],
)
async def test_a_schema_past_anthropics_limits_goes_in_words_and_says_so(sim, ask, field, extra, most):
    def schema(count):
        return json.dumps(strict_object(**{f"field_{number}": field for number in range(count)}) | extra)

    assert not (await ask("ANTHROPIC", schema=schema(most))).warnings
    (warning,) = (await ask("ANTHROPIC", schema=schema(most + 1))).warnings
    assert f"over the limit of {most}" in warning
    assert [bool(call.schema) for call in sim.calls] == [True, False]


async def test_string_lengths_reach_openais_strict_mode_which_takes_them(sim, ask):
    schema = strict_object(code={"type": "string", "minLength": 3, "maxLength": 3})
    await ask(schema=json.dumps(schema))
    assert sim.calls[0].schema == schema
