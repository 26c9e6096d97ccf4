"""Answers as rows: one for each record of each list, with the fields above it repeated."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from chunkchef.service.exports.cells import Cell, Digits, ExportRow, Keys, cells_of, rows_of_fields
from chunkchef.service.exports.entries import Entries, Entry

NOTES = ("unmerged", "errors", "warnings", "review")
LAST_COLUMNS = ("mark", *NOTES)
# A field of one of these names is labelled `answer.NAME`, even in a sheet without that column.
RESERVED_LABELS = ("file", "prompt", "chunk", "status", *NOTES)

# One of the sheet's own, or a field of the answers.
SheetColumn = str | Keys
SheetRow = dict[SheetColumn, Cell]


class ExportSheet:
    """The entries are gone through once to find the columns, and again for the rows."""

    def __init__(self, entries: Entries) -> None:
        self._entries = entries
        self.row_count = 0
        heads: dict[Keys, None] = {}
        all_keys: set[Keys] = set()
        # In the order in which the columns first appear. Absent from `longest` are those with only nulls.
        seen: SheetRow = {}
        longest: dict[SheetColumn, int] = {}
        for head, records, rows in self._documents():
            heads |= dict.fromkeys(head)
            all_keys.update(head, *records)
            for row in rows:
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
        first = [name for name in seen if isinstance(name, str) and name not in LAST_COLUMNS]
        first, last = first or ["file", "status"], [name for name in LAST_COLUMNS if name in seen]
        self.columns: list[SheetColumn] = [*first, *fields, *last]
        self.header = [*first, *_labels(fields, [*RESERVED_LABELS, *first, *last]), *last]
        # The characters of each column's longest cell.
        self.longest = [longest.get(column, 0) for column in self.columns]

    def rows(self) -> Iterator[list[Cell]]:
        for _, _, rows in self._documents():
            for row in rows:
                yield [*map(row.get, self.columns)]

    def _documents(self) -> Iterator[tuple[ExportRow, list[ExportRow], Iterator[SheetRow]]]:
        """For each answer: its own cells, its records, and the rows that they make."""
        for entry in self._entries:
            head, records = cells_of(entry)
            yield head, records, self._rows_of(entry, head, records)

    def _rows_of(self, entry: Entry, head: ExportRow, records: list[ExportRow]) -> Iterator[SheetRow]:
        own = own_cells(self._entries.labels(entry)) | ({"mark": entry.mark} if entry.mark else {})
        rows = records or [{}]
        places = rows_of_fields(entry, entry.review_fields) if len(rows) > 1 else []
        review: dict[int, list[str]] = {}
        for message, place in zip_longest(entry.review, places, fillvalue=0):
            review.setdefault(place, []).append(str(message))
        # Notes can be long, so each stands in one row: that of its record, or else the answer's first.
        beside = own | {name: note for name, note in notes_of(entry).items() if name != "review"}
        for place, record in enumerate(rows):
            if place in review:
                beside = beside | {"review": "; ".join(review[place])}
            yield beside | head | record
            beside = own


class FilesSheet(ExportSheet):
    """One row for each answer, in which totals can be added up."""

    def _rows_of(self, entry: Entry, head: ExportRow, records: list[ExportRow]) -> Iterator[SheetRow]:
        return super()._rows_of(entry, head, [])


def own_cells(labels: Mapping[str, str | int | None]) -> SheetRow:
    return {name: Digits(label) if isinstance(label, int) else label for name, label in labels.items()}


def notes_of(entry: Entry) -> SheetRow:
    notes = [entry.unmerged, *map("; ".join, (entry.errors, entry.warnings, entry.review))]
    return {name: note for name, note in zip(NOTES, notes, strict=True) if note}


def _labels(fields: Sequence[Keys], own: Sequence[str]) -> list[str]:
    taken = set(own)
    labels = []
    for keys in fields:
        label = ".".join(keys) or "answer"
        while label in taken:
            label = f"answer.{label}"
        taken.add(label)
        labels.append(label)
    return labels
