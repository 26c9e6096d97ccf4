"""Rows with only their first cell filled, which may label the rows below or be records themselves.

No rule tells these apart for sure. So such a row is never repeated as a row, which could be extracted
twice, but only named in a note that is true either way.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter

from msgspec.structs import replace

from chunkchef.service.chunking.blocks import Row
from chunkchef.service.chunking.units import Context, Frame, Kind

MAX_LABELS = 3
MAX_SAMPLED_ROWS = 200

_NOTE = Frame(opening="Continued after: ", ending="\n\n")
_NOTES = re.compile(r"Continued after: (.{1,200}?)(?= Continued after: |$)")
_CODE = re.compile(r"\w*\d\w*")


class Groups:
    """The labels in force in one table, over all its pages."""

    def __init__(self) -> None:
        self._labels: list[str] = []
        # The last row since then that looks like a record. It pushes out no label.
        self._doubtful: list[str] = []
        self._label_shapes: set[str] = set()

    def notes(self) -> Context:
        return tuple(replace(_NOTE, words=label) for label in (*self._labels, *self._doubtful))

    def resume(self, lines: Iterable[str]) -> None:
        """Puts back in force the labels that a chunk, which is now being halved, names in its notes."""
        self._labels = [label for line in lines for label in _NOTES.findall(line)][-MAX_LABELS - 1 :]
        self._label_shapes.update(map(shape_of, self._labels))

    def hand_over(self, but_shape: str) -> list[str]:
        """Ends the groups, and gives the labels that a line of that shape does not replace."""
        labels, self._labels, self._doubtful = self._labels, [], []
        return [label for label in labels if "9" not in but_shape or shape_of(label) != but_shape]

    def walk(self, rows: Sequence[Row], *, has_caption: bool) -> Iterator[tuple[Row, Context | None]]:
        """Each row; one that labels the following comes with the notes that it stands under itself."""
        record_shapes = _record_shapes(rows)
        run: list[str] = []
        before = self._labels
        for row in _without_long_runs(rows):
            shape = shape_of(row.label)
            is_like_records = (
                row.kind is Kind.LEAD and shape in record_shapes and shape not in self._label_shapes
            )
            if not row.label:
                run = []
                yield row, None
            elif not is_like_records or ((run or row is rows[0]) and not _CODE.search(row.label)):
                # Two labels in a row are a group and its subgroup; a single one replaces the subgroup.
                before = before if run else self._labels
                run.append(row.label)
                self._labels, self._doubtful = [*_outer(before, run), *run], []
                self._label_shapes.add(shape)
                run = run if row.kind is Kind.LEAD else []
                yield _placed(row, rows), self.notes()[:-1]
            elif (self._labels or has_caption) and not _CODE.search(row.label):
                self._doubtful = [row.label]
                yield _placed(row, rows), self.notes()[:-1]
            else:
                run = []
                yield replace(row, kind=Kind.ROW), None


def without_notes(line: str) -> str:
    return line.partition(_NOTE.opening)[0].strip()


def shape_of(cell: str) -> str:
    """What cells of a kind share: their words if they have figures, as "Unit 118" has; else their style."""
    if _CODE.search(cell):
        return _CODE.sub("9", cell)
    return "A" * cell.isupper() + "*" * cell.startswith("*") + ":" * cell.endswith(":")


def _record_shapes(rows: Sequence[Row]) -> set[str]:
    if not any(row.label for row in rows):
        return set()
    sample = rows[:: len(rows) // MAX_SAMPLED_ROWS + 1]
    return {shape_of(row.first_cell) for row in sample if row.first_cell and not row.label}


def _outer(labels: list[str], run: list[str]) -> list[str]:
    """The labels that stay in force above those of `run`."""
    shapes, first = list(map(shape_of, labels)), shape_of(run[0])
    return labels[: shapes.index(first)] if "9" in first and first in shapes else labels[: -len(run)]


def _placed(row: Row, rows: Sequence[Row]) -> Row:
    """A label that ends its table, or its page, cannot wait for a row to go with."""
    return replace(row, kind=Kind.ROW) if row is rows[-1] and row.kind is Kind.LEAD else row


def _without_long_runs(rows: Sequence[Row]) -> Iterable[Row]:
    """Rows with one cell filled are records if there are many."""
    is_sparse = sum(row.kind is Kind.LEAD for row in rows) > len(rows) / 2
    for kind, group in groupby(rows, attrgetter("kind")):
        run = list(group)
        if kind is Kind.LEAD and (is_sparse or len(run) > MAX_LABELS):
            run = [Row(start=row.start, end=row.end) for row in run]
        yield from run
