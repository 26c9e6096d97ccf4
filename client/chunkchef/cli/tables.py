"""Answers as rows: one for each record of each list, with the fields above it repeated."""

import csv
import io
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from chunkchef.client import Answer

JSON_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
FENCE = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)
RULE_LINE = re.compile(r"\|(\s*:?-+:?\s*\|)+")
CELL_BORDER = re.compile(r"(?<!\\)\|")
# Short and not a sentence: this tells a CSV header from prose that has commas.
COLUMN_NAME = re.compile(r"\S[^\n]{0,39}(?<![.!?:])")
OWN_COLUMNS = ("file", "prompt", "chunk", "status", "unmerged", "errors", "warnings", "review")


class Number(str):
    """A JSON number with its digits as written."""


Cell = str | bool | None
Path = tuple[str, ...]
Row = dict[Path, Cell]


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[Cell]]


def status_of(answer: Answer[Any]) -> str:
    return "complete" if not answer.problems else "partial" if answer.text else "failed"


def unmerged_text(answer: Answer[Any]) -> str:
    """The chunks' answers that the merge could only append."""
    is_appended = answer.json and answer.problems and answer.text.startswith(answer.json)
    return answer.text.removeprefix(answer.json).strip() if is_appended else ""


def identity(answers: Sequence[Answer[Any]]) -> Iterator[dict[str, str | int | None]]:
    """What tells the answers apart. Prompts and chunks are counted from 1, as in messages."""
    has_prompts = any(answer.prompt_index for answer in answers)
    has_chunks = any(answer.chunk_index is not None for answer in answers)
    for answer in answers:
        labels: dict[str, str | int | None] = {"file": answer.name}
        if has_prompts:
            labels["prompt"] = None if answer.prompt_index is None else answer.prompt_index + 1
        if has_chunks:
            labels["chunk"] = None if answer.chunk_index is None else answer.chunk_index + 1
        yield labels


def table_of(answers: Sequence[Answer[Any]], *, with_records: bool = True) -> Table:
    """Without records there is one row for each answer, in which totals can be added up."""
    lines: list[tuple[dict[str, Cell], Row]] = []
    heads: dict[Path, None] = {}
    all_paths: set[Path] = set()
    for answer, labels in zip(answers, identity(answers), strict=True):
        own: dict[str, Cell] = {key: Number(it) if isinstance(it, int) else it for key, it in labels.items()}
        own["status"] = status_of(answer)
        notes = {
            "unmerged": unmerged_text(answer),
            "errors": "; ".join(answer.problems),
            "warnings": "; ".join(answer.warnings),
            "review": "; ".join(answer.review),
        }
        head, records = _split(_value_of(answer), ())
        heads |= dict.fromkeys(head)
        all_paths.update(head, *records)
        rows = [head | record for record in records if with_records] or [head]
        # Notes can be long, so they stand in an answer's first row alone.
        lines.append((own | {key: note for key, note in notes.items() if note}, rows[0]))
        lines += [(own, row) for row in rows[1:]]
    paths = _columns(heads, [row for _, row in lines], all_paths)
    present = {"file", "status"}.union(*(own for own, _ in lines))
    first, last = ([key for key in keys if key in present] for keys in (OWN_COLUMNS[:4], OWN_COLUMNS[4:]))
    return Table(
        [*first, *_labels(paths), *last],
        [[*map(own.get, first), *map(row.get, paths), *map(own.get, last)] for own, row in lines],
    )


def _value_of(answer: Answer[Any]) -> Any:
    if answer.json:
        return json.loads(answer.json, parse_int=Number, parse_float=Number)
    if not answer.text:
        return {}
    if answer.prompt_index is None:
        return {"text": answer.text}
    return _records_in(answer.text) or answer.text


def _split(value: Any, path: Path) -> tuple[Row, list[Row]]:
    """A value's own cells, and the rows of its lists, which stand below each other and are never crossed."""
    head: Row = {}
    records: list[Row] = []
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


def _columns(heads: dict[Path, None], rows: Sequence[Row], all_paths: set[Path]) -> list[Path]:
    paths = heads | {path: None for row in rows for path in row}
    parents = {path[:length] for path in all_paths for length in range(len(path))}
    # A null object or an empty list in one answer is no column when others have fields there.
    return [path for path in paths if path not in parents or any(row.get(path) is not None for row in rows)]


def _labels(paths: Sequence[Path]) -> list[str]:
    taken = dict.fromkeys(OWN_COLUMNS)
    for path in paths:
        label = ".".join(path) or "answer"
        while label in taken:
            label = f"answer.{label}"
        taken[label] = None
    return list(taken)[len(OWN_COLUMNS) :]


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
            name: Number(cell) if JSON_NUMBER.fullmatch(cell) else cell
            for name, cell in zip(rows[0], row, strict=True)
        }
        for row in rows[1:]
    ]
