"""An answer's values as cells: its own, and those of each record of its lists."""

import csv
import io
import json
import re
from typing import Any

from chunkchef.service.exports.entries import Entry

JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
FENCE = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
RULE_LINE = re.compile(r"\|(\s*:?-+:?\s*\|)+")
CELL_BORDER = re.compile(r"(?<!\\)\|")
# Short and not a sentence: this tells a CSV header from prose that has commas.
COLUMN_NAME = re.compile(r"\S[^\n]{0,39}(?<![.!?:])")


class Digits(str):
    """A JSON number as it was written."""


Cell = str | bool | None
# The keys that lead to a value, without the places in lists.
Keys = tuple[str, ...]
Cells = dict[Keys, Cell]


def cells_of(entry: Entry) -> tuple[Cells, list[Cells]]:
    return _split(_value_of(entry), ())


def _value_of(entry: Entry) -> Any:
    if entry.is_json:
        return json.loads(entry.content, parse_int=Digits, parse_float=Digits)
    if not entry.content:
        return {}
    if entry.prompt is None:
        return {"text": entry.content}
    return _records_in(entry.content) or entry.content


def _split(value: Any, path: Keys) -> tuple[Cells, list[Cells]]:
    """A value's own cells, and the rows of its lists, which stand below each other and are never crossed."""
    head: Cells = {}
    records: list[Cells] = []
    if isinstance(value, dict):
        for key, child in value.items():
            child_head, child_records = _split(child, (*path, key))
            head |= child_head
            records += child_records
    elif not isinstance(value, list):
        head[path] = value
    elif path and not any(isinstance(item, dict | list) for item in value):
        head[path] = _joined(value)
    else:
        for item in value:
            is_row_of_cells = isinstance(item, list)
            cells = {str(number): it for number, it in enumerate(item, 1)} if is_row_of_cells else item
            item_head, item_records = _split(cells, path)
            records += [item_head | record for record in item_records] or [item_head]
    return head, records


def _joined(values: list[Cell]) -> Cell:
    if len(values) < 2:
        return values[0] if values else None
    return "; ".join(value if isinstance(value, str) else json.dumps(value) for value in values)


def _records_in(text: str) -> list[dict[str, Cell]]:
    """The records of an answer that is one Markdown or CSV table and nothing else."""
    text = text.strip()
    text = fenced[1] if (fenced := FENCE.fullmatch(text)) else text
    lines = [line.strip() for line in text.split("\n") if line.strip()]
    if len(lines) > 1 and RULE_LINE.fullmatch(lines[1]) and all(it[0] == it[-1] == "|" for it in lines):
        del lines[1]
        rows = [
            [cell.strip().replace("\\|", "|") for cell in CELL_BORDER.split(line)[1:-1]] for line in lines
        ]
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
