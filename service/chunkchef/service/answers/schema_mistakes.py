"""Refuses what is valid JSON Schema but not what its writer meant. A validator skips every key that it does
not know, so a sample answer or a misspelt keyword would be paid for and demand nothing."""

import re
from collections.abc import Callable

from rapidfuzz.distance import OSA

from chunkchef.service.answers.schema_graph import SchemaGraph, Subschema
from chunkchef.service.errors import InvalidInputError
from chunkchef.service.grounding.paths import Value

_TYPE_NAMES = ("string", "number", "integer", "boolean", "object", "array", "null")
# One slip is looked for in a keyword, and two in one of this length: "propertys".
_LONG_KEYWORD = 8
_EXAMPLE = '{"type": "object", "properties": {"total": {"type": "number"}}}'
_OWN_KEY_HINT = 'A key of your own passes if it starts with "x-"'


def _names_types(value: Value) -> bool:
    names = value if isinstance(value, list) else [value]
    return bool(names) and all(name in _TYPE_NAMES for name in names)


def _is(*kinds: type) -> Callable[[Value], bool]:
    return lambda value: isinstance(value, kinds)


def _is_number(value: Value) -> bool:
    return value is not None and not isinstance(value, bool | str | list | dict)


# The keywords that demand something, each with a test for the values that it takes.
_DEMANDS: dict[str, Callable[[Value], bool]] = {
    "type": _names_types,
    "const": _is(object),
    **dict.fromkeys(("$ref", "$dynamicRef", "$recursiveRef"), lambda value: str(value).startswith("#")),
    **dict.fromkeys(("pattern", "format"), _is(str)),
    **dict.fromkeys(("enum", "required", "allOf", "anyOf", "oneOf", "prefixItems"), _is(list)),
    **dict.fromkeys(("properties", "patternProperties", "propertyNames", "contains"), _is(dict)),
    **dict.fromkeys(("dependencies", "dependentRequired", "dependentSchemas"), _is(dict)),
    **dict.fromkeys(("items", "not", "if", "then", "else"), _is(dict)),
    **dict.fromkeys(("additionalProperties", "unevaluatedProperties"), _is(dict, bool)),
    **dict.fromkeys(("additionalItems", "unevaluatedItems"), _is(dict, bool)),
    "uniqueItems": _is(bool),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"), _is_number),
    **dict.fromkeys(("minLength", "maxLength", "minItems", "maxItems"), _is_number),
    **dict.fromkeys(("minProperties", "maxProperties", "minContains", "maxContains"), _is_number),
}
# One letter from everyday words that people annotate with: cost, note, when, formal.
_MATCHED_BY_LETTERS_ONLY = {"const", "not", "if", "then", "else", "format"}
_OTHER_KEYWORDS = {
    *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment"),
    *("$defs", "definitions", "title", "description", "default", "examples", "example", "deprecated"),
    *("readOnly", "writeOnly", "contentEncoding", "contentMediaType", "contentSchema"),
}
# These say which fields there are. Unlike "items" or "format", no sample answer has a field of that name.
_LISTS_FIELDS = {"properties", "patternProperties", "$ref", "$dynamicRef", "allOf", "anyOf", "oneOf"}


def refuse_mistakes(graph: SchemaGraph) -> None:
    for node in graph.nodes:
        for key in _unknown_keys(node):
            if keyword := _meant_keyword(key, node):
                cause = f'is no keyword, so it demands nothing; did you mean "{keyword}"? {_OWN_KEY_HINT}'
                raise graph.refusal(node, key, cause)
    if isinstance(graph.root, dict) and graph.root and not _says_a_shape(graph.root):
        raise InvalidInputError(
            'responseSchema has no "type" or "properties", so any answer would pass. '
            f"Write a JSON Schema, such as {_EXAMPLE}"
        )
    for node in graph.nodes:
        # A sample may have a field named "type": {"type": "string", "total": "number"}.
        may_be_object = node is graph.root or "object" in node.get("type", "object")
        for key in _unknown_keys(node) if may_be_object and _LISTS_FIELDS.isdisjoint(node) else ():
            if _describes_a_field(node[key]):
                cause = f"is no keyword, so it demands nothing; list fields as in {_EXAMPLE}. {_OWN_KEY_HINT}"
                raise graph.refusal(node, key, cause)


def _unknown_keys(node: Subschema) -> list[str]:
    return [key for key in node if not (key in _DEMANDS or key in _OTHER_KEYWORDS or key.startswith("x-"))]


def _letters(name: str) -> str:
    return re.sub(r"[\s$_-]", "", name).lower()


_LETTERS = {keyword: _letters(keyword) for keyword in _DEMANDS}


def _meant_keyword(key: str, node: Subschema) -> str | None:
    """The nearest keyword that the node lacks and that would take the key's value."""
    letters, near = _letters(key), []
    for keyword, takes in _DEMANDS.items():
        allowed = 0 if keyword in _MATCHED_BY_LETTERS_ONLY else 1 + (len(keyword) >= _LONG_KEYWORD)
        slips = OSA.distance(letters, _LETTERS[keyword], score_cutoff=allowed)
        if slips <= allowed and keyword not in node and takes(node[key]):
            near.append((slips, keyword))
    return min(near)[1] if near else None


def _says_a_shape(root: Subschema) -> bool:
    """Beside unknown keys, "items" may be a sample's own field: {"supplier": "Acme", "items": {…}}."""
    wanted = {"type", "enum", "const", "required", *_LISTS_FIELDS} if _unknown_keys(root) else _DEMANDS
    return any(keyword in root for keyword in wanted)


def _describes_a_field(value: Value) -> bool:
    """Such as "string", {"type": "number"} or [{"name": "string"}]."""
    if isinstance(value, dict):
        return any(map(_describes_a_field, value.values()))
    if isinstance(value, list):
        return any(map(_describes_a_field, value))
    return value in _TYPE_NAMES
