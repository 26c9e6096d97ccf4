"""Answers as rows: one for each record of each list, with the fields above it repeated."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from chunkchef.service.exports.cells import Cell, Cells, Digits, Keys, cells_of, rows_of_fields
from chunkchef.service.exports.entries import Entries, Entry

FIRST_COLUMNS = ("file", "prompt", "chunk", "status")
LAST_COLUMNS = ("unmerged", "errors", "warnings", "review")
OWN_COLUMNS = (*FIRST_COLUMNS, *LAST_COLUMNS)

# One of OWN_COLUMNS, or a field of the answers.
_Column = str | Keys


class ExportSheet:
    """The entries are gone through once to find the columns, and again for the rows."""

    def __init__(self, entries: Entries, *, with_records: bool = True) -> None:
        """Without records there is one row for each answer, in which totals can be added up."""
        self._entries = entries
        self._with_records = with_records
        self.row_count = 0
        heads: dict[Keys, None] = {}
        all_keys: set[Keys] = set()
        # In the order in which the columns first appear. Absent from `longest` are those with only nulls.
        seen: dict[_Column, Cell] = {"file": None, "status": None}
        longest: dict[_Column, int] = {}
        for entry in entries:
            head, records = cells_of(entry)
            heads |= dict.fromkeys(head)
            all_keys.update(head, *records)
            for row in self._rows_of(entry, head, records):
                self.row_count += 1
                seen |= row
                for column, cell in row.items():
                    if cell is not None and (size := len(str(cell))) > longest.get(column, -1):
                        longest[column] = size
        parents = {keys[:length] for keys in all_keys for length in range(len(keys))}
        # A null object or an empty list in one answer is no column when others have fields there.
        fields = [
            keys
            for keys in heads | {column: None for column in seen if isinstance(column, tuple)}
            if keys not in parents or keys in longest
        ]
        first, last = ([name for name in names if name in seen] for names in (FIRST_COLUMNS, LAST_COLUMNS))
        self._columns: list[_Column] = [*first, *fields, *last]
        self.header = [*first, *_labels(fields), *last]
        # The characters of each column's longest cell.
        self.longest = [longest.get(column, 0) for column in self._columns]

    def rows(self) -> Iterator[list[Cell]]:
        for entry in self._entries:
            for row in self._rows_of(entry, *cells_of(entry)):
                yield [*map(row.get, self._columns)]

    def _rows_of(self, entry: Entry, head: Cells, records: list[Cells]) -> Iterator[dict[_Column, Cell]]:
        own: dict[_Column, Cell] = {
            name: Digits(label) if isinstance(label, int) else label
            for name, label in self._entries.labels(entry).items()
        }
        rows = records if self._with_records and records else [{}]
        places = rows_of_fields(entry, entry.review_fields) if len(rows) > 1 else []
        review: dict[int, list[str]] = {}
        for message, place in zip_longest(entry.review, places, fillvalue=0):
            review.setdefault(place, []).append(str(message))
        # Notes can be long, so each stands in one row: that of its record, or else the answer's first.
        notes = [entry.unmerged, *map("; ".join, (entry.errors, entry.warnings)), ""]
        beside = own | {name: note for name, note in zip(LAST_COLUMNS, notes, strict=True) if note}
        for place, record in enumerate(rows):
            if place in review:
                beside = beside | {"review": "; ".join(review[place])}
            yield beside | head | record
            beside = own


def _labels(fields: Sequence[Keys]) -> list[str]:
    taken = dict.fromkeys(OWN_COLUMNS)
    for keys in fields:
        label = ".".join(keys) or "answer"
        while label in taken:
            label = f"answer.{label}"
        taken[label] = None
    return list(taken)[len(OWN_COLUMNS) :]
