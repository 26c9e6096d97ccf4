"""Sets `Row.under`. A chunk repeats what its rows stand under, so in doubt a heading or label ends."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from operator import not_

from chunkchef.service.documents import NO_ROW, Block, Heading, Markup, Page, Paragraph, Role, Row, Table
from chunkchef.service.reading.outline.continuing import link_pages
from chunkchef.service.reading.outline.furniture import is_furniture
from chunkchef.service.reading.outline.phrases import is_numbered, is_prose, may_be_label, shape_of
from chunkchef.service.reading.outline.table_roles import MAX_LABELS, mark_table

# "Payments out 71,199.42" above a table is a figure of its own, and labels nothing.
_AMOUNT = re.compile(r"\d[.,]\d\d(?![.,/]?\d|\.)|[$€£¥]")


def nest(pages: Sequence[Page], *, is_printed: bool) -> None:
    tables = [block for page in pages for block in page.blocks if isinstance(block, Table)]
    for table in tables:
        table.id = table.header.id
    # Each sheet, slide or chapter stands alone.
    fresh_pages = link_pages(pages) if is_printed else {page.number for page in pages}
    parts = defaultdict(list)
    for table in tables:
        parts[table.id].append(table)
    for of_one_table in parts.values():
        mark_table(of_one_table)
    walk = _Walk(is_printed)
    for page in pages:
        is_fresh = page.number in fresh_pages
        if is_fresh:
            walk = _Walk(is_printed)
        for block in page.blocks:
            walk.add(block, is_fresh=is_fresh)


class _Walk:
    """What is in force at the point that the walk through the blocks has reached."""

    def __init__(self, is_printed: bool) -> None:
        self._is_printed = is_printed
        self._headings: list[Heading] = []
        self._previous: Block | None = None
        # The column names of a report in plain text.
        self._line_header = NO_ROW
        self._table_id = NO_ROW
        # Of the last table, the outermost first: lines above it, its label rows, and its rows whose
        # first cells hold for those below, each with the number of its own blank first cells.
        self._captions: list[Row] = []
        self._labels: list[Row] = []
        self._holding: list[tuple[int, Row]] = []

    def add(self, block: Block, *, is_fresh: bool) -> None:
        if is_furniture(block) and not (is_fresh and isinstance(block, Heading)):
            return
        if isinstance(block, Heading):
            self._add_heading(block)
        elif isinstance(block, Paragraph):
            self._add_paragraph(block)
        elif isinstance(block, Table):
            self._add_table(block)
        else:
            self._add_markup(block)
        self._previous = block

    @property
    def _heading(self) -> int:
        return self._headings[-1].rows[0].id if self._headings else NO_ROW

    @property
    def _label(self) -> int:
        above = self._labels or self._captions
        return above[-1].id if above else self._heading

    def _add_heading(self, heading: Heading) -> None:
        self._end_headings_like(heading.rows[0])
        self._headings = [outer for outer in self._headings if outer.level < heading.level]
        heading.rows[0].under = self._heading
        self._headings.append(heading)
        self._table_id = self._line_header = NO_ROW

    def _end_headings_like(self, row: Row) -> None:
        """In print, levels are guessed from type sizes: "Invoice 8" ends "Invoice 5" whatever its size."""
        if not (self._is_printed and self._headings):
            return
        text = row.cells[0]
        shape = shape_of(text)
        if is_numbered(shape) and shape[0].isalpha() and not is_prose(text):
            for at, heading in enumerate(self._headings):
                title = heading.rows[0].cells[0]
                if shape_of(title) == shape and _first_number(title) != _first_number(text):
                    del self._headings[at:]
                    self._table_id = NO_ROW
                    break

    def _add_paragraph(self, paragraph: Paragraph) -> None:
        header = NO_ROW
        for row in paragraph.rows:
            if row.role is not Role.FURNITURE:
                self._end_headings_like(row)
            above = self._line_header if header == NO_ROW and row.role is Role.RECORD else header
            row.under = self._heading if above == NO_ROW else above
            if row.role is Role.HEADER:
                # The lines of one header stand under each other, and a new header ends the old.
                row.under = header if header == row.id - 1 != NO_ROW else self._heading
                header = self._line_header = row.id

    def _add_table(self, table: Table) -> None:
        captions = _caption_lines(self._previous)
        if table.id != self._table_id:
            self._captions, self._labels, self._holding = [], [], []
        if captions:
            self._captions = [*_outer_labels(self._captions, captions), *captions]
            self._labels, self._holding = [], []
            self._link_labels(captions)
        self._table_id, self._line_header = table.id, NO_ROW
        table.header.under = under = self._label
        run: list[Row] = []
        has_blank_starts = not all(row.cells[0] for row in table.rows[1:])
        last = next((row for row in reversed(table.rows) if row.role is Role.RECORD), None)
        for row in table.rows[1:]:
            if row.role is Role.LABEL:
                run.append(row)
                continue
            if run:
                under, run = self._enter_group(run), []
            row.under = under
            # The last record may hold for those on the next page.
            if (has_blank_starts or row is last) and row.role in (Role.RECORD, Role.FRAGMENT):
                self._place_under_holder(row)
        if run:
            self._enter_group(run)

    def _enter_group(self, run: list[Row]) -> int:
        """Two labels in a row are a group and its subgroup."""
        shape = shape_of(run[0].cells[0])
        if is_numbered(shape):
            # "Unit 560" as a row ends "Unit 118" above the table.
            self._captions = list(takewhile(lambda line: shape_of(line.cells[0]) != shape, self._captions))
        self._labels, self._holding = [*_outer_labels(self._labels, run), *run], []
        self._link_labels(run)
        return self._label

    def _link_labels(self, newest: list[Row]) -> None:
        above = [self._heading, *(row.id for row in (*self._captions, *self._labels))]
        for row, under in zip(newest, above[-len(newest) - 1 :], strict=False):
            row.role, row.under = Role.LABEL, under

    def _place_under_holder(self, row: Row) -> None:
        """A row whose first cells are blank stands under the last one that has them."""
        if row.cells[0]:
            self._holding = [(0, row)]
            return
        blank = len(list(takewhile(not_, row.cells)))
        self._holding = [(other, holder) for other, holder in self._holding if other < blank]
        if self._holding:
            row.under = self._holding[-1][1].id
            if row.role is Role.RECORD:
                self._holding.append((blank, row))

    def _add_markup(self, markup: Markup) -> None:
        under = self._heading
        openings: list[Row] = []
        for row in markup.rows:
            row.under = under
            if row.role is Role.CLOSING and openings:
                opening = openings.pop()
                row.under, under = opening.id, opening.under
            elif row.role is Role.OPENING:
                openings.append(row)
                under = row.id
            elif row.role is Role.LABEL:
                under = row.id


def _caption_lines(block: Block | None) -> list[Row]:
    """The short lines that end the paragraph just above a table."""
    if not isinstance(block, Paragraph):
        return []
    lines = [row for row in block.rows[-MAX_LABELS:] if row.role is not Role.FURNITURE]
    return list(takewhile(_may_be_caption, reversed(lines)))[::-1]


def _may_be_caption(row: Row) -> bool:
    text = row.cells[0].strip()
    is_piece_of_line = row.gap is not None and "\n" not in row.gap
    return (
        row.role in (Role.TEXT, Role.RECORD)
        and may_be_label(text)
        and not (is_piece_of_line or text[0].islower() or _AMOUNT.search(text))
    )


def _outer_labels(labels: list[Row], newest: list[Row]) -> list[Row]:
    """The labels that stay in force: those above one of the same kind, else all but as many as are new."""
    shapes, shape = [shape_of(row.cells[0]) for row in labels], shape_of(newest[0].cells[0])
    return labels[: shapes.index(shape)] if shape and shape in shapes else labels[: -len(newest)]


def _first_number(text: str) -> str:
    return next(word for word in text.split() if any(map(str.isdigit, word))).strip(".,:")
