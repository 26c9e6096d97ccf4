"""Puts one row in the place of each record's lines."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, groupby

from msgspec.structs import replace

from chunkchef.service.documents import Block, Markup, Page, Role, Row, Verbatim, pack_boxes, unpack_boxes
from chunkchef.service.reading.outline.nesting import caption_lines
from chunkchef.service.reading.outline.text_records.cards import card_rows
from chunkchef.service.reading.outline.text_records.labelled import labelled_records
from chunkchef.service.reading.outline.text_records.lines import (
    Part,
    TextLine,
    TextRecord,
    has_word,
    lines_in,
    parts_of,
)
from chunkchef.service.reading.outline.text_records.priced import priced_records
from chunkchef.service.reading.outline.text_records.repeating import repeating_records

_RECORD, _FRAGMENT = Role.RECORD, Role.FRAGMENT


def with_text_records(pages: Sequence[Page]) -> list[Page]:
    lines, taken = list(lines_in(pages)), set[int]()
    # For each line of a record: the row that takes its place, if it is the record's first in its stretch.
    joined: dict[int, Row | None] = {}
    for record in chain(
        *(find(lines, taken) for find in (repeating_records, labelled_records, priced_records))
    ):
        role = record.role
        for part in _stretches(record.lines):
            for line in part:
                joined[id(line.row)] = None
            joined[id(part[0].row)], role = _row_of(part, record, role), _FRAGMENT
    cards = card_rows(pages)
    if not (joined or cards):
        return list(pages)
    return [replace(page, blocks=list(_blocks(page, joined, cards))) for page in pages]


def _stretches(lines: Sequence[TextLine]) -> list[Sequence[TextLine]]:
    if lines[0].stretch == lines[-1].stretch:
        return [lines]
    return [list(run) for _, run in groupby(lines, lambda line: line.stretch)]


def _blocks(page: Page, joined: Mapping[int, Row | None], cards: Mapping[int, list[Row]]) -> Iterator[Block]:
    records: list[Row] = []
    previous: Block | None = None
    for block in page.blocks:
        if id(block) in cards:
            for caption in caption_lines(previous) if not records else ():
                caption.role = Role.LABEL
            records += cards[id(block)]
            continue
        for are_joined, run in groupby(block.rows, lambda row: id(row) in joined):
            rows = list(run)
            if are_joined:
                records += filter(None, map(joined.get, map(id, rows)))
                continue
            if records:
                yield Markup(records)
                records = []
            if rows[0] is not block.rows[0]:
                rows[0] = replace(rows[0], gap=_gap_before(rows[0], block))
            yield (previous := replace(block, rows=rows))
    if records:
        yield Markup(records)


def _row_of(lines: Sequence[TextLine], record: TextRecord, role: Role) -> Row:
    text, regular = "", record.regular
    cells: list[str] = []
    names, spans, boxes = [], [], b""
    for line in lines:
        if text:
            text += _gap_before(line.row, line.block)
        parts = parts_of(line, 1 + (regular.index(line.kind) if line.kind in regular else len(regular)))
        if line.row.boxes:
            boxes += _boxes_of(parts, line.row, first_cell=len(cells))
        offset = len(text)
        for start, end, name in parts:
            cells.append(line.text[start:end])
            names.append(name)
            spans.append((offset + start, offset + end))
        text += line.text
    if role is _RECORD and "" not in names:
        # Without labels, the first words say what the record is about.
        for at, cell in enumerate(cells):
            if has_word(cell):
                names[at] = "description"
                break
    gap = _gap_before(lines[0].row, lines[0].block)
    return Row(cells, role, boxes, gap=gap, verbatim=Verbatim(text, names, spans, record.path))


def _boxes_of(parts: Sequence[Part], line: Row, first_cell: int) -> bytes:
    words = unpack_boxes(line.boxes)
    return pack_boxes(
        (cell, max(word.start - start, 0), min(word.end, end) - start, *word[3:])
        for cell, (start, end, _) in enumerate(parts, first_cell)
        for word in words
        if word.start < end and start < word.end
    )


def _gap_before(row: Row, block: Block) -> str:
    return row.gap if row.gap is not None else "\n\n" if row is block.rows[0] else "\n"
