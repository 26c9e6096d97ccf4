"""Checks that long tables reach a model whole: `python -m bench.longlists FILE.pdf ...`.

Beside each file is FILE.json, its table as a list of flat records. At each budget, every record must stand in
a row of its own in some chunk, each value under the right header, and below its group's label in that chunk.

A field's right header is the one under which its values mostly stand, unless another is more like its name.
"""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from chunkchef.service.chunking import Budget, cut
from chunkchef.service.documents import Document
from chunkchef.service.reading import PageRanges, Reading, ReadOptions, assemble, read

BUDGETS_TOKENS = (1_000, 8_000)
SHOWN_MISSES = 5
_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?")
_CELL_BORDER = re.compile(r"(?<!\\)\|")

Record = dict[str, str]


@dataclass(frozen=True)
class Row:
    header: tuple[str, ...]
    cells: tuple[str, ...]
    # The words of the last label row above it in its chunk, or else of the lines above its table.
    label: frozenset[str]


def plain(value: object) -> str:
    """One spelling for 1,200.50 and 1200.5."""
    text = "" if value is None else str(value).strip()
    return f"{Decimal(text.replace(',', '')).normalize():f}" if _NUMBER.fullmatch(text) else text


def document_of(path: Path) -> Document:
    first = read(path, path.name, ReadOptions())
    parts = (
        [read(path, path.name, ReadOptions(), pages) for pages in first.ranges]
        if isinstance(first, PageRanges)
        else [first]
    )
    return assemble([part for part in parts if isinstance(part, Reading)], {})


def rows_of(chunk: str) -> Iterator[Row]:
    header: tuple[str, ...] = ()
    label: frozenset[str] = frozenset()
    lines = chunk.split("\n")
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        if not line.startswith("| "):
            if line and not line.startswith("|"):
                header, label = (), (frozenset() if header else label) | set(map(plain, line.split()))
            continue
        cells = tuple(plain(cell) for cell in _CELL_BORDER.split(line)[1:-1])
        if below.startswith("|--"):
            header = cells
        elif not any(cells[1:]):
            label = frozenset(map(plain, cells[0].split()))
        elif header:
            yield Row(header, cells, label)


def misses(records: list[Record], rows: list[Row]) -> list[Record]:
    by_value: defaultdict[str, set[int]] = defaultdict(set)
    for index, row in enumerate(rows):
        for cell in row.cells:
            by_value[cell].add(index)
    # A field whose values are in labels more often than in their rows' cells names a group.
    fields = list(records[0])
    candidates = [_likeliest(record, by_value) for record in records]
    grouping = {
        name
        for name in fields
        if 2
        * sum(
            any(record[name] in rows[index].cells for index in found)
            for record, found in zip(records, candidates, strict=True)
        )
        < len(records)
    }
    votes: defaultdict[tuple[tuple[str, ...], str], Counter[int]] = defaultdict(Counter)
    for record, found in zip(records, candidates, strict=True):
        for row in (rows[index] for index in found):
            for name in set(fields) - grouping:
                votes[row.header, name].update(
                    at for at, cell in enumerate(row.cells) if cell == record[name]
                )

    def holds(row: Row, record: Record) -> bool:
        columns = {name: _winner(votes[row.header, name]) for name in set(fields) - grouping}
        return (
            len(set(columns.values())) == len(columns)
            and all(
                at is not None and _may_name(row.header, at, name) and row.cells[at] == record[name]
                for name, at in columns.items()
            )
            and all(record[name] in row.label for name in grouping)
        )

    used: set[int] = set()
    missed = []
    for record, found in zip(records, candidates, strict=True):
        own = next((index for index in found if index not in used and holds(rows[index], record)), None)
        if own is None:
            missed.append(record)
        else:
            used.add(own)
    return missed


def _likeliest(record: Record, by_value: dict[str, set[int]]) -> list[int]:
    """The rows that hold the most of a record's values."""
    counts = Counter(index for value in set(record.values()) - {""} for index in by_value[value])
    most = max(counts.values(), default=0)
    return sorted(index for index, count in counts.items() if count == most)


def _may_name(header: tuple[str, ...], column: int, field: str) -> bool:
    likeness = [len(set(re.findall(r"\w+", head.lower())) & set(field.split("_"))) for head in header]
    return bool(header[column]) and likeness[column] == max(likeness)


def _winner(votes: Counter[int]) -> int | None:
    return votes.most_common(1)[0][0] if votes else None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    is_whole, scored = True, 0
    for path in parser.parse_args().files:
        answer = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
        if len({frozenset(record) for record in answer}) != 1:
            print(f"{path.stem} cannot be scored: its records differ in their fields, so they are not rows")
            continue
        scored += 1
        records = [{name: plain(value) for name, value in record.items()} for record in answer]
        document = document_of(path)
        for budget in BUDGETS_TOKENS:
            chunks = cut(document, Budget(budget, budget))
            missed = misses(records, [row for chunk in chunks for row in rows_of(chunk.text)])
            found = f"{len(records) - len(missed)} of {len(records)}"
            print(f"{path.stem}, {budget:,} tokens, {len(chunks)} chunks: {found}")
            for record in missed[:SHOWN_MISSES]:
                print(f"  missed {record}")
            is_whole = is_whole and not missed
    return 0 if is_whole and scored else 1


if __name__ == "__main__":
    sys.exit(main())
