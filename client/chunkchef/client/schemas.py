"""Schemas: a Pydantic model to the strict subset that every provider takes, and its answer back."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chunkchef.client.errors import InputError
from chunkchef.client.files import read_text

if TYPE_CHECKING:
    from pydantic import BaseModel

JsonSchema = Mapping[str, Any] | str | os.PathLike[str]
Node = dict[str, Any]

# Strict modes refuse these; Pydantic still enforces what they stand for.
REFUSED_KEYWORDS = {"default", "title", "discriminator", "uniqueItems", "examples", "deprecated", "readOnly"}
STRICT_FORMATS = {"date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}
NULL = {"type": "null"}


def schema_text(schema: "JsonSchema | type[BaseModel]") -> str:
    if isinstance(schema, type):
        if not hasattr(schema, "model_json_schema"):
            raise InputError(f"{schema.__name__} is not a Pydantic model. Derive it from pydantic.BaseModel.")
        return json.dumps(strict_schema(schema.model_json_schema()), ensure_ascii=False)
    if isinstance(schema, Mapping):
        schema = json.dumps(dict(schema), ensure_ascii=False)
    is_text = isinstance(schema, str) and schema.lstrip().startswith("{")
    text = str(schema) if is_text else read_text(Path(schema))
    name = "The schema" if is_text else schema
    try:
        json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not JSON. Mend this: {error}.") from None
    return text


def strict_schema(schema: Node) -> Node:
    """Every property is required and every single value may be null.

    A model that has to give a number for a chunk that holds none invents one, and the merge would keep it.
    """
    definitions = schema.get("$defs", {})
    root = {key: value for key, value in _target(schema, definitions).items() if key != "$defs"}
    strict = _strict(root, definitions, "the schema")
    objects = {
        name: _strict(node, definitions, name) for name, node in definitions.items() if _is_nested(node)
    }
    return strict | ({"$defs": objects} if objects else {})


def _target(node: Node, definitions: Node) -> Node:
    target: Node = definitions.get(node.get("$ref", "").removeprefix("#/$defs/"), node)
    return target


def _is_nested(node: Node) -> bool:
    return node.get("type") in ("object", "array") or "anyOf" in node or "oneOf" in node


def _strict(node: Node, definitions: Node, place: str) -> Node:
    node = {key: value for key, value in node.items() if key not in REFUSED_KEYWORDS}
    if "$ref" in node:
        target, reference = _target(node, definitions), {"$ref": node["$ref"]}
        del node["$ref"]
        if _is_nested(target):
            return node | {"anyOf": [reference]} if node else reference  # A $ref may have no siblings.
        return _strict(target | node, definitions, place)
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if node.get("format") not in STRICT_FORMATS:
        node.pop("format", None)
    if choices := node.pop("anyOf", None) or node.pop("oneOf", None):
        return _either(node, [_strict(choice, definitions, place) for choice in choices])
    if "properties" in node:
        properties = {
            name: _nullable(_strict(child, definitions, name)) for name, child in node["properties"].items()
        }
        return node | {"properties": properties, "required": list(properties), "additionalProperties": False}
    if "items" in node:
        return node | {"items": _strict(node["items"], definitions, place)}
    if _is_nested(node) or not ("type" in node or "enum" in node):
        raise InputError(
            f"Providers cannot be held to '{place}', as it has no fixed fields or type. "
            "Use a list of models in place of a dict or tuple, and a concrete type in place of Any."
        )
    return node


def _either(node: Node, choices: list[Node]) -> Node:
    values = [choice for choice in choices if choice != NULL]
    if [value.get("type") for value in values] == ["number", "string"] and "pattern" in values[1]:
        del values[1]  # A Decimal, whose pattern has a lookahead that strict modes refuse.
    if len(values) == 1 and "type" in values[0]:
        return _with_null(values[0] | node) if NULL in choices else values[0] | node
    return node | {"anyOf": values + [NULL] * (NULL in choices)}


def _nullable(node: Node) -> Node:
    """A list can be empty and an object's fields can be null, so those two stay as they are."""
    if "anyOf" in node:
        is_open = NULL in node["anyOf"] or all("$ref" in choice for choice in node["anyOf"])
        return node if is_open else node | {"anyOf": [*node["anyOf"], NULL]}
    return node if "$ref" in node or _is_nested(node) else _with_null(node)


def _with_null(node: Node) -> Node:
    node = dict(node)
    if "type" in node:
        types = [node["type"]] if isinstance(node["type"], str) else node["type"]
        node["type"] = list(dict.fromkeys([*types, "null"]))
    if "enum" in node and None not in node["enum"]:
        node["enum"] = [*node["enum"], None]
    return node


def parse_as(model: "type[BaseModel]", json_text: str) -> "BaseModel":
    """A null that the model does not take means "not in the document": the field's default, or missing."""
    from pydantic import ValidationError

    try:
        return model.model_validate_json(json_text)
    except ValidationError as error:
        nulls = [fault["loc"] for fault in error.errors() if fault["input"] is None]
    data = json.loads(json_text)
    for location in nulls:
        _drop_null(data, location)
    try:
        return model.model_validate_json(json.dumps(data))
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:10])
        raise ValueError(f"the answer is not a valid {model.__name__} ({'; '.join(faults)})") from None


def _drop_null(node: Any, location: tuple[int | str, ...]) -> None:
    # Steps that are not in the data name the members of a union.
    for step in location:
        if isinstance(node, list) and isinstance(step, int):
            node = node[step]
        elif isinstance(node, dict) and step in node:
            if node[step] is None:
                del node[step]
                return
            node = node[step]
