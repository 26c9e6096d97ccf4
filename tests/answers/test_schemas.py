import json

import pytest

from chunkchef.service.answers import check_schema, is_quick, judge
from chunkchef.service.errors import InvalidInputError, LimitError
from chunkchef.service.limits import Limits

ITEM = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "qty": {"type": "integer"}},
    "required": ["name", "qty"],
    "additionalProperties": False,
}
ORDER = json.dumps(
    {
        "type": "object",
        "properties": {
            "items": {"type": "array", "items": {"$ref": "#/$defs/item"}, "minItems": 2},
            "gift": {"anyOf": [{"$ref": "#/$defs/item"}, {"type": "null"}]},
        },
        "required": ["items", "gift"],
        "$defs": {"item": ITEM},
    }
)
TREE = {"type": "object", "properties": {"children": {"type": "array", "items": {"$ref": "#"}}}}


def chain(link, length=40):
    defs = {f"d{at}": link({"$ref": f"#/$defs/d{at + 1}"}) for at in range(length)}
    return {"$ref": "#/$defs/d0", "$defs": defs | {f"d{length}": {"type": "object"}}}


def nested(wrap, depth):
    schema = {}
    for _ in range(depth):
        schema = wrap(schema)
    return schema


def check(schema):
    text = schema if isinstance(schema, str) else json.dumps(schema)
    check_schema(text, Limits())
    return text


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        (TREE, {"children": [{"children": []}]}, {"children": [{"children": 1}]}),
        ({"properties": {"$ref": {"type": "string"}, "$id": {"type": "string"}}}, {"$ref": "x"}, {"$id": 1}),
        ({"const": {"$ref": "https://example.com/a"}}, {"$ref": "https://example.com/a"}, {}),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"type": "null"}]}, [None, 1], [1]),
        ({"$schema": "https://json-schema.org/draft-07/schema", "type": "array"}, [], {}),
        (
            {"$schema": "http://json-schema.org/draft-04/schema#", "maximum": 1, "exclusiveMaximum": True},
            0,
            1,
        ),
        ({"$schema": "https://json-schema.org/draft/2020-12/schema", "$id": "order", "type": "array"}, [], 1),
        ({"$ref": "#/$defs/a~1b%20c", "$defs": {"a/b c": {"type": "array"}}}, [], {}),
        ({"$ref": "#name", "$defs": {"a": {"$anchor": "name", "type": "array"}}}, [], {}),
        ({"pattern": "^\\p{L}+$"}, "é", "1"),
        ({"multipleOf": 0.01}, 19.99, 19.999),
        ({"type": "integer"}, 1500.0, True),
        (chain(lambda ref: {"type": "object", "properties": {"a": ref, "b": ref}}), {"a": {}}, {"a": 1}),
    ],
)
def test_a_self_contained_schema_is_accepted_and_applied(schema, good, bad):
    text = check(schema)
    assert not judge(json.dumps(good), text, True).errors
    assert judge(json.dumps(bad), text, True).errors


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ("{", "not JSON"),
        ("[]", "must be an object"),
        ('{"type": "string", "type": "null"}', "twice"),
        ({"properties": {"a": {"type": "text"}}}, r"properties\.a\.type"),
        ({"required": "a"}, "required"),
        ({"pattern": "("}, "regex"),
        ({"$schema": 7}, r"\$schema"),
        ({"$ref": 7}, r"\$ref"),
        ({"items": {"$ref": "https://example.com/a.json"}}, r"items\.\$ref must point inside"),
        ({"$defs": {"unused": {"$ref": "other.json#/a"}}}, "must point inside"),
        ({"$ref": "#/x", "x": {"$ref": "https://example.com/a.json"}}, "must point inside"),
        ({"$dynamicRef": "https://example.com/a.json"}, "must point inside"),
        ({"$id": "https://example.com/a.json"}, "remote"),
        ({"$schema": "https://example.com/meta"}, r"\$schema"),
        ({"$ref": "#/$defs/missing"}, "no schema"),
        ({"$ref": "#/x", "x": {"properties": 1}}, "not a valid"),
        ({"$ref": "#"}, r"\$ref leads back to itself"),
        ({"items": {"not": {"allOf": [{"$ref": "#/items"}]}}}, r"items\S*\.(not|allOf|\$ref) leads back"),
        ({"$defs": {"a": {"not": {"$ref": "#/$defs/b"}}, "b": {"allOf": [{"$ref": "#/$defs/a"}]}}}, "itself"),
        (chain(lambda ref: {"allOf": [ref, ref]}), "multiply"),
        (chain(lambda ref: {"anyOf": [{"items": ref}, {"items": ref}]}), "multiply"),
        (nested(lambda inner: {"allOf": [inner], "unevaluatedProperties": False}, 30), "multiply"),
        (chain(lambda ref: ref, 3000), "deep"),
    ],
)
def test_a_bad_schema_is_refused_with_its_cause(schema, cause):
    with pytest.raises(InvalidInputError, match=f"responseSchema.*{cause}"):
        check(schema)


@pytest.mark.parametrize(
    ("at_limit", "past_limit", "setting"),
    [
        ({"const": "x" * (128 * 1024 - 13)}, {"const": "x" * (128 * 1024 - 12)}, "BYTES"),
        (nested(lambda inner: {"not": inner}, 63), nested(lambda inner: {"not": inner}, 64), "DEPTH"),
        ({}, '{"not":' * 9000 + "{}" + "}" * 9000, "DEPTH"),
        ({"enum": list(range(9998))}, {"enum": list(range(9999))}, "NODES"),
    ],
    ids=["bytes", "depth", "far too deep", "nodes"],
)
def test_limits_are_exact_and_name_their_setting(at_limit, past_limit, setting):
    check(at_limit)
    with pytest.raises(LimitError, match=f"responseSchema.*CHUNKCHEF_MAX_SCHEMA_{setting}"):
        check(past_limit)


@pytest.mark.parametrize(
    "sample",
    [
        {"supplier": "string"},
        {"supplier": "Acme", "total": 12.5, "lines": [{"name": "flour"}]},
        {"title": "string", "description": "string"},
        {"supplier": "Acme", "format": "A4", "items": {"name": "flour"}},
        {"supplier": {"type": "string"}},
        {"name": "invoice", "strict": True, "schema": {"type": "object"}},
        {"$schema": "http://json-schema.org/draft-07/schema#", "definitions": {"a": {"type": "object"}}},
    ],
)
def test_a_sample_answer_is_no_schema(sample):
    with pytest.raises(InvalidInputError, match="any answer would pass"):
        check(sample)


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"type": "object", "propertys": {"a": {"type": "string"}}}, 'propertys .* "properties"'),
        ({"Type": "object"}, 'Type .* "type"'),
        ({"type": "object", "requried": ["a"]}, '"required"'),
        ({"type": "object", "additional_properties": False}, '"additionalProperties"'),
        ({"type": "array", "item": {"type": "string"}}, '"items"'),
        ({"properties": {"a": {"tpye": ["string", "null"]}}}, r'properties\.a\.tpye .* "type"'),
        ({"items": {"type": "string", "enums": ["a"]}}, '"enum"'),
        ({"items": {"type": "number", "maximun": 1.5}}, '"maximum"'),
        ({"items": {"ref": "#/$defs/a"}, "$defs": {"a": {}}}, r'"\$ref"'),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"maxlength": 3}}}, '"maxLength"'),
        ({"type": "object", "supplier": "string"}, "supplier .* list fields"),
        ({"type": "string", "total": "number"}, "total .* list fields"),
        ({"type": "object", "fields": {"total": {"type": "number"}}}, "fields .* list fields"),
        ({"properties": {"address": {"street": "string"}}}, r"address\.street .* list fields"),
    ],
)
def test_a_key_that_was_meant_to_demand_something_is_refused(schema, cause):
    with pytest.raises(InvalidInputError, match=f"responseSchema: .*{cause}"):
        check(schema)


OWN_KEYS = {
    "unit": "kg",
    "note": {"by": "finance"},
    "cost": 3,
    "when": {"paid": True},
    "hint": "string",
    "nullable": True,
    "propertyOrdering": ["a"],
    "enumNames": ["A"],
    "item": "flour",
    "ref": "PO-1",
    "x-propertys": {},
    "x-derived": True,
    "formats": "any",
    "maxLines": 3,
    "num": 1,
    "comment": "none",
}


@pytest.mark.parametrize(
    "schema",
    [
        {},
        {"type": "object"},
        {"type": "object", "owner": "finance", "version": 2, "x-kind": "string"},
        {"type": "object", "properties": {"a": {"type": "string"} | OWN_KEYS}} | OWN_KEYS,
        {"properties": {"propertys": {"description": "anything", "unit": "kg"}, "tpye": {}}},
        {"type": "object", "default": {"propertys": {}}, "example": {"supplier": "string"}},
        {"$ref": "#/components/a", "components": {"a": {"type": "object"}}},
    ],
)
def test_an_open_schema_and_a_users_own_keys_are_taken(schema):
    assert not judge('{"a": "text"}', check(schema), True).errors


def test_a_conforming_answer_is_unwrapped_and_another_is_left_as_it_came():
    good = '{"items": [{"name": "a", "qty": 1.0}, {"name": "b", "qty": 2}], "gift": null}'
    assert judge(f"```json\n{good}\n```", ORDER, True).content == good
    for content in ("```json\n{}\n```", "Sorry."):
        verdict = judge(content, ORDER, True)
        assert verdict.content == content
        assert verdict.errors


def test_errors_name_the_path_even_inside_a_nullable_object():
    answer = {"items": [{"name": "a", "qty": 1}, {"name": "b", "qty": "2"}], "gift": {"name": 1, "qty": 1}}
    errors = judge(json.dumps(answer), ORDER, True).errors
    assert sorted(error.partition(":")[0] for error in errors) == ["gift.name", "items[1].qty"]


def test_errors_are_few_and_short_and_keep_their_cause():
    errors = judge(json.dumps(["я" * 2000] * 50), '{"items": {"type": "number"}}', True).errors
    assert len(errors) == 10
    assert all(len(error.encode()) <= 512 and error.endswith('"number"') for error in errors)


@pytest.mark.parametrize(
    ("schema", "answer"),
    [
        (ORDER, {}),
        (ORDER, {"items": [{"name": "a"}], "gift": {"qty": 1}}),
        ({"oneOf": [ITEM, {"type": "array"}]}, {"qty": 1}),
        ({"anyOf": [{"required": ["a"]}, {"required": ["b"]}], "minProperties": 1}, {}),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}),
        ({"contains": {"type": "string"}}, [1]),
        ({"contains": {"type": "string"}, "minContains": 2}, ["a"]),
        ({"if": {"required": ["a"]}, "then": {"required": ["b"]}}, {"a": 1}),
        ({"anyOf": [{"properties": {"a": {}}, "required": ["b"]}], "unevaluatedProperties": False}, {"a": 1}),
    ],
)
def test_a_chunk_may_lack_fields_and_counts(schema, answer):
    assert judge(json.dumps(answer), check(schema), True).errors
    assert not judge(json.dumps(answer), check(schema), False).errors


@pytest.mark.parametrize(
    ("schema", "answer"),
    [
        (ORDER, {"items": [{}] * 30 + [{"qty": "1"}]}),
        (ORDER, {"gift": {"colour": "red"}}),
        ({"not": {"required": ["a"]}}, {"a": 1}),
        ({"oneOf": [{"type": "object"}, {"maxProperties": 5}]}, {}),
        ({"maxItems": 1}, [1, 2]),
        ({"contains": {"type": "string"}, "maxContains": 1}, ["a", "b"]),
        ({"unevaluatedProperties": False}, {"a": 1}),
    ],
)
def test_a_chunk_is_forgiven_nothing_else(schema, answer):
    assert len(judge(json.dumps(answer), check(schema), False).errors) == 1


@pytest.mark.parametrize("pattern", ["^(a+)+$", "^(?=a)(a+)+\\1$"])
def test_a_catastrophic_pattern_ends_in_an_error(pattern):
    assert judge(json.dumps("a" * 200 + "b"), check({"pattern": pattern}), True).errors


def test_only_small_work_is_quick():
    assert is_quick(ORDER, 2000)
    assert not is_quick(ORDER, 1_000_000)
    assert not is_quick(json.dumps({"items": {"enum": list(range(1000))}}), 2000)
    for schema in (TREE, {"pattern": "a"}, chain(lambda ref: {"allOf": [ref, ref]}, 10)):
        assert not is_quick(check(schema), 100)
