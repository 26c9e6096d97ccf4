"""How a schema travels to a provider: natively where it can be taken, else in words."""

import json
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from chunkchef.service.providers.optional_fields import with_optional_fields
from chunkchef.service.providers.profiles import SchemaSupport

Schema = dict[str, Any]


class SchemaForm(Enum):
    NATIVE = auto()
    # The schema in words, and the provider is asked for a JSON object.
    JSON_MODE = auto()
    WORDS = auto()


_NAMED_CHILDREN = ("properties", "$defs", "definitions")
_CHILDREN = ("items", "prefixItems", "anyOf", "oneOf", "allOf", "additionalProperties")

_EVERYWHERE = frozenset(
    {"$schema", "$comment", "$defs", "definitions", "$ref", "title", "description", "default", "examples"}
    | {"type", "enum", "format", "properties", "required", "additionalProperties", "items", "anyOf"}
)
_BOUNDS = frozenset({"minimum", "maximum", "minItems", "maxItems"})
# A schema with any other keyword goes in words, since the provider would refuse or overlook that rule.
_KEYWORDS = {
    SchemaSupport.STRICT_SUBSET: _EVERYWHERE
    | _BOUNDS
    | {"const", "pattern", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    SchemaSupport.ANTHROPIC_SUBSET: _EVERYWHERE | {"const", "pattern", "minItems"},
    SchemaSupport.GEMINI_SUBSET: _EVERYWHERE | _BOUNDS | {"prefixItems", "oneOf"},
}
# In one request. A union is an `anyOf` or a list of types, so every nullable field is one.
ANTHROPIC_MOST_UNIONS = 16
ANTHROPIC_MOST_OPTIONAL = 24
_TYPE_NAMES = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


@lru_cache(maxsize=128)
def forms(schema: str, support: SchemaSupport) -> tuple[SchemaForm, ...]:
    """The ways to send the schema, best first. Each is tried if the provider refuses the one before."""
    if support is SchemaSupport.ALWAYS:
        return (SchemaForm.NATIVE,)
    root = json.loads(schema)
    if not isinstance(root, dict):
        return (SchemaForm.WORDS,)
    # JSON mode can give nothing but an object.
    in_words = (
        (SchemaForm.JSON_MODE, SchemaForm.WORDS)
        if "object" in _types(root, "object")
        else (SchemaForm.WORDS,)
    )
    if support is SchemaSupport.ANTHROPIC_SUBSET:
        in_words = (SchemaForm.WORDS,)
    is_native = _is_taken(root, support) and not passed_limit(schema, support)
    return (SchemaForm.NATIVE, *in_words) if is_native else in_words


@lru_cache(maxsize=128)
def passed_limit(schema: str, support: SchemaSupport) -> str:
    """What the schema has too many of, in words. Empty if nothing."""
    if support is not SchemaSupport.ANTHROPIC_SUBSET:
        return ""
    sent = within_union_limit(schema, support)
    optional = sum(map(_count_optional, _nodes(json.loads(sent))))
    if sent != schema and optional > ANTHROPIC_MOST_OPTIONAL:
        most = ANTHROPIC_MOST_UNIONS + ANTHROPIC_MOST_OPTIONAL
        return f"{ANTHROPIC_MOST_UNIONS + optional} nullable or optional fields, over the limit of {most}"
    if (unions := _count_unions(sent)) > ANTHROPIC_MOST_UNIONS:
        return f"{unions} union fields, over the limit of {ANTHROPIC_MOST_UNIONS}"
    if optional > ANTHROPIC_MOST_OPTIONAL:
        return f"{optional} optional fields, over the limit of {ANTHROPIC_MOST_OPTIONAL}"
    return ""


@lru_cache(maxsize=128)
def within_union_limit(schema: str, support: SchemaSupport) -> str:
    """The schema itself, unless some of its nullable fields must go as optional ones."""
    excess = _count_unions(schema) - ANTHROPIC_MOST_UNIONS if support is SchemaSupport.ANTHROPIC_SUBSET else 0
    return with_optional_fields(schema, excess) if excess > 0 else schema


def _count_unions(schema: str) -> int:
    return sum("anyOf" in node or len(_types(node)) > 1 for node in _nodes(json.loads(schema)))


@lru_cache(maxsize=128)
def with_enums_split(schema: str) -> str:
    """The same rules, with each enum of several types as an `anyOf` of one branch for each type.

    `{"type": ["string", "null"], "enum": ["a", null]}` becomes
    `{"anyOf": [{"type": "string", "enum": ["a"]}, {"type": "null"}]}`.
    """
    root = json.loads(schema)
    for node in list(_nodes(root)):
        if "anyOf" not in node and (branches := _enum_branches(node)):
            del node["enum"]
            node.pop("type", None)
            node.update(branches[0] if len(branches) == 1 else {"anyOf": branches})
    return json.dumps(root, separators=(",", ":"))


def _enum_branches(node: Schema) -> list[Schema]:
    values = node.get("enum")
    if not isinstance(values, list) or isinstance(node.get("type"), str):
        return []
    if any(type(value) not in _TYPE_NAMES for value in values):
        return []
    allowed = _types(node) if "type" in node else list(_TYPE_NAMES.values())
    by_type: dict[str, list[object]] = {}
    for value in values:
        name = _TYPE_NAMES[type(value)]
        name = "number" if name == "integer" and "number" in allowed else name
        if name in allowed:
            by_type.setdefault(name, []).append(value)
    return [{"type": name} | ({} if name == "null" else {"enum": group}) for name, group in by_type.items()]


@lru_cache(maxsize=128)
def is_strict(schema: str) -> bool:
    root = json.loads(schema)
    return isinstance(root, dict) and _is_taken(root, SchemaSupport.STRICT_SUBSET)


def _is_taken(root: Schema, support: SchemaSupport) -> bool:
    if support in (SchemaSupport.NEVER, SchemaSupport.WITH_WORDS):
        return support is SchemaSupport.WITH_WORDS
    nodes = list(_nodes(root))
    if not all(node.keys() <= _KEYWORDS[support] for node in nodes):
        return False
    if support is SchemaSupport.GEMINI_SUBSET:
        return all(_suits_gemini(node) for node in nodes)
    objects = [node for node in nodes if "object" in _types(node) or "properties" in node]
    if root.get("type") != "object" or any(node.get("additionalProperties") is not False for node in objects):
        return False
    if support is SchemaSupport.ANTHROPIC_SUBSET:
        return all(_suits_anthropic(node) for node in nodes)
    return not any(_count_optional(node) for node in objects)


def _count_optional(node: Schema) -> int:
    # Nothing has checked the shape of a part that the schema's own draft does not know, such as `$defs`.
    # A malformed object counts as one optional field, which keeps it out of strict mode.
    properties, required = node.get("properties", {}), node.get("required", [])
    if not (isinstance(properties, dict) and isinstance(required, list)):
        return 1
    return len(properties.keys() - set(map(str, required)))


def _suits_anthropic(node: Schema) -> bool:
    return (
        node.get("minItems", 0) in (0, 1)
        and not ("anyOf" in node and "type" in node)
        and node.get("$ref") != "#"
    )


def _suits_gemini(node: Schema) -> bool:
    return "$ref" not in node or all(keyword.startswith("$") for keyword in node)


def _types(node: Schema, default: str = "") -> list[str]:
    types = node.get("type", default)
    return types if isinstance(types, list) else [types]


def _nodes(node: object) -> Iterator[Schema]:
    if isinstance(node, list):
        for child in node:
            yield from _nodes(child)
    elif isinstance(node, dict):
        yield node
        for keyword in _NAMED_CHILDREN:
            if isinstance(children := node.get(keyword), dict):
                yield from _nodes(list(children.values()))
        for keyword in _CHILDREN:
            yield from _nodes(node.get(keyword))
