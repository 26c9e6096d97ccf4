"""Anthropic takes 16 nullable fields, and 24 optional ones too. So a null can travel as a field left out."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import msgspec

_Schema = dict[str, Any]


@lru_cache(maxsize=128)
def with_optional_fields(schema: str, count: int) -> str:
    """The last `count` of its required, nullable fields are optional and not nullable."""
    root = json.loads(schema)
    for holder, name in list(_nullable_fields(root))[::-1][:count]:
        field = holder["properties"][name]
        (field["type"],) = set(field["type"]) - {"null"}
        holder["required"].remove(name)
    return json.dumps(root, separators=(",", ":"))


def with_nulls(answer: str, schema: str) -> str:
    """The answer, with null for each nullable field that it left out. What is not JSON stays as it is."""
    try:
        return msgspec.json.encode(_filled(msgspec.Raw(answer), json.loads(schema))).decode()
    except (msgspec.MsgspecError, UnicodeError, RecursionError):
        return answer


def _nullable_fields(node: object) -> Iterator[tuple[_Schema, str]]:
    if isinstance(node, dict):
        for name, field in node.get("properties", {}).items():
            if _is_nullable(node, name):
                yield node, name
            yield from _nullable_fields(field)
        yield from _nullable_fields(node.get("items"))


def _is_nullable(holder: _Schema, name: str) -> bool:
    field = holder["properties"][name]
    if not isinstance(field, dict) or field.keys() & {"enum", "const", "anyOf"}:
        return False
    types = field.get("type")
    return (
        isinstance(types, list) and len(types) == 2 and "null" in types and name in holder.get("required", ())
    )


def _filled(value: msgspec.Raw, node: object) -> object:
    """Values stay raw, so numbers keep their digits."""
    start = bytes(value).lstrip()[:1]
    if isinstance(node, dict) and start == b"[":
        return [
            _filled(item, node.get("items")) for item in msgspec.json.decode(value, type=list[msgspec.Raw])
        ]
    if isinstance(node, dict) and start == b"{":
        given = msgspec.json.decode(value, type=dict[str, msgspec.Raw])
        filled = {
            name: _filled(given.pop(name), field) if name in given else None
            for name, field in node.get("properties", {}).items()
            if name in given or _is_nullable(node, name)
        }
        return filled | given
    return value
