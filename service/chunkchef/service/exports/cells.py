"""An answer's values as cells: its own, and those of each record of its lists."""

import csv
import io
import json
import re
from collections.abc import Sequence
from typing import Any

from msgspec import Raw
from msgspec.json import encode

from chunkchef.service.answers import unwrapped
from chunkchef.service.documents import Table
from chunkchef.service.exports.entries import Entry
from chunkchef.service.grounding.paths import CONTAINERS, Path, field_steps
from chunkchef.service.reading import markdown_blocks

JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
# Short and not a sentence: this tells a CSV header from prose that has commas.
COLUMN_NAME = re.compile(r"\S[^\n]{0,39}(?<![.!?:])")


class Digits(str):
    """A JSON number as it was written."""


Cell = str | bool | None
# The keys that lead to a value, without the places in lists.
Keys = tuple[str, ...]
ExportRow = dict[Keys, Cell]


def cells_of(entry: Entry) -> tuple[ExportRow, list[ExportRow]]:
    return _split(_value_of(entry), (), (), [])


def parts_of(entry: Entry) -> tuple[ExportRow, dict[Keys, list[Any]]]:
    """Its own cells, and each of its outermost lists of records."""
    head: ExportRow = {}
    lists: dict[Keys, list[Any]] = {}

    def visit(value: Any, path: Keys) -> None:
        if isinstance(value, dict):
            for key, child in value.items():
                visit(child, (*path, key))
        elif not isinstance(value, list):
            head[path] = value
        elif not path or any(isinstance(item, dict | list) for item in value):
            lists[path] = value
        elif value:
            head[path] = _joined(value)

    visit(_value_of(entry), ())
    return head, lists


def rows_of_list(records: list[Any]) -> list[ExportRow]:
    return _split(records, (), (), [])[1]


def rows_of_fields(entry: Entry, fields: Sequence[str]) -> list[int]:
    """For each field, the first row of the record that holds it; 0 if no record does."""
    places: list[Path] = []
    if any(fields):
        _split(_value_of(entry), (), (), places)
    rows: dict[Path, int] = {}
    for row, place in enumerate(places):
        for size in range(len(place) + 1):
            if size and type(place[size - 1]) is int:
                rows.setdefault(place[:size], row)
    return [
        next((rows[steps[:size]] for size in range(len(steps), 0, -1) if steps[:size] in rows), 0)
        for steps in map(field_steps, fields)
    ]


def records_json(text: str) -> str:
    """The rows of a text that is one table, as JSON text; else empty."""
    records = [
        {name: Raw(cell.encode()) if isinstance(cell, Digits) else cell for name, cell in record.items()}
        for record in _records_in(text)
    ]
    return encode(records).decode() if records else ""


def _value_of(entry: Entry) -> Any:
    if entry.is_json:
        return json.loads(entry.content, parse_int=Digits, parse_float=Digits)
    if not entry.content:
        return {}
    if entry.prompt is None:
        return {"text": entry.content}
    return _records_in(entry.content) or entry.content


def _split(value: Any, path: Keys, place: Path, places: list[Path]) -> tuple[ExportRow, list[ExportRow]]:
    """A value's own cells, and the rows of its lists, which stand below each other and are never crossed.

    `place` leads to the value, and `places` gets the place of each row's record.
    """
    head: ExportRow = {}
    records: list[ExportRow] = []
    if isinstance(value, dict):
        for key, child in value.items():
            if type(child) in CONTAINERS:
                child_head, child_records = _split(child, (*path, key), (*place, key), places)
                head |= child_head
                records += child_records
            else:
                head[(*path, key)] = child
    elif not isinstance(value, list):
        head[path] = value
    elif path and not any(isinstance(item, dict | list) for item in value):
        head[path] = _joined(value)
    else:
        for index, item in enumerate(value):
            is_row_of_cells = isinstance(item, list)
            cells = {str(number): it for number, it in enumerate(item, 1)} if is_row_of_cells else item
            item_head, item_records = _split(cells, path, (*place, index), places)
            if not item_records:
                places.append((*place, index))
            records += [item_head | record for record in item_records] or [item_head]
    return head, records


def _joined(values: list[Cell]) -> Cell:
    if len(values) < 2:
        return values[0] if values else None
    return "; ".join(value if isinstance(value, str) else json.dumps(value) for value in values)


def _records_in(text: str) -> list[dict[str, Cell]]:
    """The records of an answer that is one Markdown or CSV table and nothing else."""
    text = unwrapped(text)
    if text.startswith("|"):
        blocks = markdown_blocks(text)
        if len(blocks) != 1 or not isinstance(blocks[0], Table):
            return []
        rows = [row.cells for row in blocks[0].rows]
    else:
        try:
            rows = [row for row in csv.reader(io.StringIO(text), strict=True) if row]
        except csv.Error:
            return []
        if not rows or len(rows[0]) < 2 or not all(map(COLUMN_NAME.fullmatch, rows[0])):
            return []
    if any(len(row) != len(set(rows[0])) for row in rows):
        return []
    return [
        {
            name: Digits(cell) if JSON_NUMBER.fullmatch(cell) else cell
            for name, cell in zip(rows[0], row, strict=True)
        }
        for row in rows[1:]
    ]
