"""Finds the records that are each a table of labels and values, one below the other.

| Claim no. | 17     |
| Paid      | 120.00 |

| Claim no. | 18     |
| Paid      | 0.00   |
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from chunkchef.service.documents import Page, Role, Row, Table, Verbatim, pack_boxes, span_of, unpack_boxes
from chunkchef.service.documents.serializer import text_and_starts
from chunkchef.service.reading.outline.furniture import is_furniture
from chunkchef.service.reading.outline.text_records.lines import MAX_LINES_BETWEEN
from chunkchef.service.reading.outline.text_records.repeating import (
    MAX_LINES_A_RECORD,
    MIN_REGULAR_SHARE,
)

# One or two pairs of a label and a value.
_WIDTHS = (2, 4)


class _Card(NamedTuple):
    table: Table
    # Which of its rows.
    rows: range

    def pairs(self) -> list[tuple[int, str, str]]:
        """Each label's column, the label and its value."""
        rows = (self.table.rows[at].cells for at in self.rows)
        return [
            (at, cells[at], cells[at + 1]) for cells in rows for at in range(0, len(cells), 2) if cells[at]
        ]


def card_rows(pages: Sequence[Page]) -> dict[int, list[Row]]:
    """For the `id` of each table that holds such records: a row for each."""
    rows: defaultdict[int, list[Row]] = defaultdict(list)
    for tables in _runs(pages):
        cards = [card for table in tables for card in _cards_in(table)]
        if labels := _regular_labels(cards):
            # A table that has none of them is something else, such as the totals.
            listed = {id(it.table) for it in cards if any(label in labels for _, label, _ in it.pairs())}
            for card in (it for it in cards if id(it.table) in listed):
                rows[id(card.table)].append(_row_of(card, labels))
    return rows


def _runs(pages: Sequence[Page]) -> Iterator[list[Table]]:
    """Tables of labels that have no other table between them, and few lines."""
    run: list[Table] = []
    between = 0
    for block in (block for page in pages for block in page.blocks if not is_furniture(block)):
        if isinstance(block, Table) and _has_labels(block):
            run.append(block)
            between = 0
        elif run and (isinstance(block, Table) or (between := between + len(block.rows)) > MAX_LINES_BETWEEN):
            yield run
            run = []
    if run:
        yield run


def _has_labels(table: Table) -> bool:
    if len(table.header.cells) not in _WIDTHS or table.sheet_columns:
        return False
    return not any(
        row.page_breaks or any(cell[:1].isdigit() for cell in row.cells[::2])
        for row in table.rows[:MAX_LINES_A_RECORD]
    )


def _cards_in(table: Table) -> Iterator[_Card]:
    """A label that comes again begins the next."""
    start, labels = 0, set[str]()
    for at, row in enumerate(table.rows):
        if row.cells[0] in labels:
            yield _Card(table, range(start, at))
            start, labels = at, set()
        labels.update(filter(None, row.cells[:1]))
    yield _Card(table, range(start, len(table.rows)))


def _regular_labels(cards: Sequence[_Card]) -> list[str]:
    """None if the values are all of a kind, as the miles in each state are: there each row is a record."""
    if len(cards) <= 1 or any(len(it.rows) > MAX_LINES_A_RECORD + 1 for it in cards):
        return []
    values: defaultdict[tuple[int, str], list[str]] = defaultdict(list)
    for card in cards:
        for column, label, value in card.pairs():
            values[column, label].append(value)
    regular = {key: own for key, own in values.items() if len(own) >= max(len(cards) * MIN_REGULAR_SHARE, 2)}
    kinds: defaultdict[int, set[bool]] = defaultdict(set)
    for (column, _), own in regular.items():
        are_words = {any(map(str.isalpha, value)) for value in own if value}
        # A header's title is the same in every table, and so is no value.
        if len(are_words) == 1 < len(set(own)):
            kinds[column] |= are_words
    labels = [label for _, label in regular]
    are_labels = any(len(it) > 1 for it in kinds.values()) or all(it.endswith(":") for it in labels)
    return labels if are_labels and len(labels) > 1 else []


def _row_of(card: _Card, labels: Sequence[str]) -> Row:
    table, first = card.table, card.rows.start
    # The serializer writes a header, which only the table's first card keeps.
    part = replace(table, rows=[table.header, *table.rows[max(first, 1) : card.rows.stop]])
    text, starts = text_and_starts([part])
    placed = [replace(row, start=start) for row, start in zip(part.rows, starts, strict=False)][bool(first) :]
    offset = placed[0].start
    cells, names, spans, boxes = list[str](), [], [], b""
    for row in placed:
        boxes += pack_boxes((len(cells) + box.cell, *box[1:]) for box in unpack_boxes(row.boxes))
        for at in range(len(row.cells)):
            start, end = span_of(part, row, at, 0, len(row.cells[at]))
            spans.append((start - offset, end - offset))
            names.append(row.cells[at - 1].rstrip(" :") if at % 2 else "")
        cells += row.cells
    # What a page break cuts off lacks the first label.
    role = Role.RECORD if labels[0] in cells[::2] else Role.FRAGMENT
    gap = "\n" if first else table.header.gap or "\n\n"
    return Row(
        cells, role, boxes, gap=gap, verbatim=Verbatim(text[offset:], names, spans, " / ".join(labels))
    )
