"""How a schema travels to a provider: natively where it can be taken, else in words."""

import json
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from chunkchef.service.providers.profiles import Native

Schema = dict[str, Any]


class Form(Enum):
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
    Native.STRICT_SUBSET: _EVERYWHERE
    | _BOUNDS
    | {"const", "pattern", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
    Native.ANTHROPIC_SUBSET: _EVERYWHERE | {"const", "pattern", "minItems"},
    Native.GEMINI_SUBSET: _EVERYWHERE | _BOUNDS | {"prefixItems", "oneOf"},
}


@lru_cache(maxsize=128)
def forms(schema: str, native: Native) -> tuple[Form, ...]:
    """The ways to send the schema, best first. Each is tried if the provider refuses the one before."""
    if native is Native.ALWAYS:
        return (Form.NATIVE,)
    root = json.loads(schema)
    if not isinstance(root, dict):
        return (Form.WORDS,)
    # JSON mode can give nothing but an object.
    in_words = (Form.JSON_MODE, Form.WORDS) if "object" in _types(root, "object") else (Form.WORDS,)
    if native is Native.ANTHROPIC_SUBSET:
        in_words = (Form.WORDS,)
    return (Form.NATIVE, *in_words) if _is_taken(root, native) else in_words


@lru_cache(maxsize=128)
def is_strict(schema: str) -> bool:
    root = json.loads(schema)
    return isinstance(root, dict) and _is_taken(root, Native.STRICT_SUBSET)


def _is_taken(root: Schema, native: Native) -> bool:
    if native in (Native.NEVER, Native.WITH_WORDS):
        return native is Native.WITH_WORDS
    nodes = list(_nodes(root))
    if not all(node.keys() <= _KEYWORDS[native] for node in nodes):
        return False
    if native is Native.GEMINI_SUBSET:
        return all(_suits_gemini(node) for node in nodes)
    objects = [node for node in nodes if "object" in _types(node) or "properties" in node]
    if root.get("type") != "object" or any(node.get("additionalProperties") is not False for node in objects):
        return False
    if native is Native.ANTHROPIC_SUBSET:
        return all(_suits_anthropic(node) for node in nodes)
    return all(_requires_all(node) for node in objects)


def _requires_all(node: Schema) -> bool:
    # Nothing has checked the shape of a part that the schema's own draft does not know, such as `$defs`.
    properties, required = node.get("properties", {}), node.get("required", [])
    return (
        isinstance(properties, dict)
        and isinstance(required, list)
        and properties.keys() <= set(map(str, required))
    )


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
