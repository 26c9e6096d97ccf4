"""How many tokens a model may write about a chunk, judged by the schema and the chunk's rows. Pure."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import msgspec

from chunkchef.service.chunking import estimate_tokens
from chunkchef.service.documents import Block, Excerpt, Role, Row, Table

# Quotes, a colon, a comma and indentation.
_FIELD_SYNTAX_TOKENS = 4
# A value outside any list, which may be an address or a sentence.
_LONE_VALUE_TOKENS = 40
# What a model writes freely, such as a summary.
_PROSE_TOKENS = 1_000
# Text outside tables can hold records too, but no answer repeats more of it than this.
_MOST_TEXT_TOKENS = 8_000
# Of a table's records, a list is taken to hold at least this share.
LEAST_RECORD_SHARE = 0.5
_LEAST_FIELD_TOKENS = 4
_SOME_NAME = "column_1"
_MOST_FIELDS = 10_000
_MOST_DEPTH = 16


class Tokens(NamedTuple):
    low: float = 0
    high: float = 0


class AnswerSize(NamedTuple):
    records: int
    # Without thinking. The least holds only if the prompt is about these records.
    tokens: Tokens


class AnswerShape(NamedTuple):
    """What a schema asks for."""

    lone_names: tuple[str, ...]
    # The names of each list's fields. None where the schema does not say.
    lists: tuple[tuple[str, ...] | None, ...]
    is_free: bool


def shape_of(schema: str) -> AnswerShape:
    root = msgspec.json.decode(schema) if schema else {}
    fields: dict[str, list[str]] = {"": []}
    for _, (in_list, name) in zip(range(_MOST_FIELDS), _fields(root, root, "", "", 0), strict=False):
        names = fields.setdefault(in_list, [])
        if name:
            names.append(name)
    lone = fields.pop("")
    lists = tuple(tuple(names) or None for names in fields.values())
    return AnswerShape(tuple(lone), lists, is_free=not (lone or lists))


def _fields(node: Any, root: Any, path: str, in_list: str, depth: int) -> Iterator[tuple[str, str]]:
    """Each field's nearest list and its name. The name is empty for a step that is no field."""
    yield in_list, ""
    if not isinstance(node, dict) or depth > _MOST_DEPTH:
        return
    parts = [_target(node.get("$ref"), root), *node.get("anyOf", ()), *node.get("oneOf", ())]
    for part in filter(None, [*parts, *node.get("allOf", ())]):
        yield from _fields(part, root, path, in_list, depth + 1)
    for name, child in node.get("properties", {}).items():
        yield in_list, name
        yield from _fields(child, root, f"{path}/{name}", in_list, depth + 1)
    if "items" in node or "array" in node.get("type", ""):
        yield from _fields(node.get("items"), root, f"{path}[]", f"{path}[]", depth + 1)


def _target(reference: object, root: Any) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    for name in reference.split("/")[1:]:
        root = root.get(name) if isinstance(root, dict) else None
    return root


def answer_size(excerpt: Excerpt, shape: AnswerShape) -> AnswerSize:
    records = [(block, row) for block, row in excerpt.own_rows() if row.role is Role.RECORD]
    others = [row for _, row in excerpt.own_rows() if row.role is not Role.RECORD]
    values = _value_tokens(row for _, row in records)
    text = min(_value_tokens(others), _MOST_TEXT_TOKENS)
    lone = _name_tokens(shape.lone_names) + _LONE_VALUE_TOKENS * len(shape.lone_names)
    most = min(text + values, _PROSE_TOKENS)
    own_names = Counter(_printed_names(block, row) for block, row in records)
    # For each list: the names that its records would have, and how many have them.
    lists = [Counter({names: len(records)}) if names else own_names for names in shape.lists]
    if lists or shape.is_free:
        keys = max(
            sum(_name_tokens(names) * count for names, count in each.items()) for each in lists or [own_names]
        )
        most = keys + values + text
    fields = min((sum(len(names) * count for names, count in each.items()) for each in lists), default=0)
    # Lines that only look alike, such as a list of references, are less surely what is wanted.
    in_tables = sum(isinstance(block, Table) for block, _ in records)
    least = LEAST_RECORD_SHARE * _LEAST_FIELD_TOKENS * fields * in_tables / max(len(records), 1)
    return AnswerSize(len(records), Tokens(least, lone + most + _LONE_VALUE_TOKENS))


def _printed_names(block: Block, row: Row) -> tuple[str, ...]:
    if isinstance(block, Table):
        return tuple(name or _SOME_NAME for name in block.header.cells)
    if row.verbatim and row.verbatim.names:
        return tuple(row.verbatim.names)
    return (_SOME_NAME,) * len(" ".join(row.cells).split())


def _value_tokens(rows: Iterable[Row]) -> float:
    return estimate_tokens("\n".join(" ".join(row.cells) for row in rows))


def _name_tokens(names: tuple[str, ...]) -> float:
    return estimate_tokens(" ".join(names)) + _FIELD_SYNTAX_TOKENS * len(names)
