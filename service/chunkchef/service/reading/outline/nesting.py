"""Sets `Row.under`. A chunk repeats what its rows stand under, so in doubt a heading or label ends."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile

from chunkchef.service.documents import NO_ROW, Block, Heading, Markup, Page, Paragraph, Role, Row, Table
from chunkchef.service.reading.outline.furniture import is_furniture
from chunkchef.service.reading.outline.page_breaks import is_closed, link_pages
from chunkchef.service.reading.outline.table_roles import MAX_LABELS, is_dated_sum, mark_table
from chunkchef.service.reading.outline.text_kinds import (
    is_numbered,
    is_prose,
    may_be_label,
    names_sum_of,
    shape_of,
)

# "Payments out 71,199.42" above a table is a figure of its own, and labels nothing.
_AMOUNT = re.compile(r"\d[.,]\d\d(?![.,/]?\d|\.)|[$€£¥]")
# Looking a member up in its enum takes longer than all else that is done to most rows.
_RECORD, _HEADER, _LABEL = Role.RECORD, Role.HEADER, Role.LABEL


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
        # The last table that ended in its total, and the headings and lines that it stood under.
        self._closed: tuple[Table, list[Row]] | None = None
        # Of the last table, the outermost first: lines above it, its label rows, and its rows whose
        # first cells hold for those below, each with the number of its own blank first cells.
        self._captions: list[Row] = []
        self._labels: list[Row] = []
        self._holding: list[tuple[int, Row]] = []
        # How many groups their totals have ended since the last label.
        self._groups_left = 0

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
        self._end_titles_like(heading.rows[0])
        self._headings = [outer for outer in self._headings if outer.level < heading.level]
        heading.rows[0].under = self._heading
        self._headings.append(heading)
        self._table_id = self._line_header = NO_ROW

    @property
    def _titles(self) -> list[Row]:
        """The headings and captions in force, the outermost first."""
        return [*(heading.rows[0] for heading in self._headings), *self._captions]

    def _end_titles_like(self, row: Row) -> None:
        """In print, levels are guessed from type sizes: "Invoice 8" ends "Invoice 5" whatever its size."""
        if not (self._is_printed and (self._headings or self._captions)):
            return
        text = row.cells[0]
        shape = shape_of(text)
        if is_numbered(shape) and shape[0].isalpha() and not is_prose(text):
            for at, title in enumerate(self._titles):
                other = title.cells[0]
                if shape_of(other) == shape and _first_number(other) != _first_number(text):
                    if at < len(self._headings):
                        self._table_id = NO_ROW
                    del self._captions[max(at - len(self._headings), 0) :]
                    del self._headings[at:]
                    self._labels, self._holding = [], []
                    break

    def _end_earlier_form(self, table: Table, captions: list[Row]) -> None:
        """Titles above a table like one that is closed take the place of as many that stood above that.

        So "Birch Ltd", "Bill 7" end "Alder Ltd", "Invoice 31", however small their type.
        """
        if not self._closed or self._closed[0].header.cells != table.header.cells:
            return
        closed, old = self._closed
        added = [heading.rows[0] for heading in self._headings if heading.rows[0].id > closed.header.id]
        new = [*added, *captions]
        old_headings = sum(title.role is Role.HEADING for title in old)
        # Type sizes or numbers have shown already which title the new one follows.
        is_placed = len(self._headings) - len(added) < old_headings or (
            new and _place_of_like(new[0], old, numbered=True) is not None
        )
        if new and not is_placed:
            del self._headings[max(len(old) - len(new), 0) : old_headings]
            self._captions = []
            under = NO_ROW
            for title in self._titles:
                title.under, under = under, title.id

    def _add_paragraph(self, paragraph: Paragraph) -> None:
        header, heading = NO_ROW, self._heading
        for row in paragraph.rows:
            if self._is_printed and row.role is not Role.FURNITURE:
                self._end_titles_like(row)
                heading = self._heading
            above = self._line_header if header == NO_ROW and row.role is _RECORD else header
            row.under = heading if above == NO_ROW else above
            if row.role is _HEADER:
                # The lines of one header stand under each other, and a new header ends the old.
                row.under = header if header == row.id - 1 != NO_ROW else self._label_of_lines(paragraph, row)
                header = self._line_header = row.id

    def _label_of_lines(self, paragraph: Paragraph, header: Row) -> int:
        """In plain text, a few lines that stand apart above the column names label what follows."""
        previous = self._previous
        is_apart = header is paragraph.rows[0] and previous and len(previous.rows) <= MAX_LABELS
        if not (is_apart and (captions := caption_lines(previous))):
            return self._heading
        self._table_id, self._captions, self._labels = NO_ROW, captions, []
        self._link_labels(captions)
        return self._label

    def _add_table(self, table: Table) -> None:
        captions = caption_lines(self._previous)
        self._end_earlier_form(table, captions)
        if table.id != self._table_id:
            self._captions, self._labels, self._holding = [], [], []
        if captions:
            self._captions = [*_outer_labels(self._captions, captions), *captions]
            self._labels, self._holding = [], []
            self._link_labels(captions)
        self._table_id, self._line_header = table.id, NO_ROW
        table.header.under = under = self._label
        if self._is_printed and any(table.header.cells):
            self._closed = (table, self._titles) if is_closed(table) else None
        run: list[Row] = []
        first = table.day_column or 0
        has_blank_starts = "" in [row.cells[first] for row in table.rows[1:]]
        last = next((row for row in reversed(table.rows) if row.role is _RECORD), None)
        for row in table.rows[1:]:
            if row.role is _LABEL:
                run.append(row)
                continue
            if run:
                under, run = self._enter_group(run), []
            row.under = under
            if row.role is _RECORD or row.role is Role.FRAGMENT:
                # The last record may hold for those on the next page.
                if has_blank_starts or row is last:
                    self._place_under_holder(row, table.leading_blanks(row))
            elif is_dated_sum(row, table.day_column):
                self._place_under_holder(row, 0)
            elif row.role is Role.SUM:
                under = self._leave_group(row)
        if run:
            self._enter_group(run)

    def _enter_group(self, run: list[Row]) -> int:
        """Two labels in a row are a group and its subgroup."""
        shape = shape_of(run[0].cells[0])
        if is_numbered(shape):
            # "Unit 560" as a row ends "Unit 118" above the table.
            self._captions = list(takewhile(lambda line: shape_of(line.cells[0]) != shape, self._captions))
        # The last new labels take the places of the groups that have ended already.
        replacing = run[: max(len(run) - self._groups_left, 0)]
        outer = _outer_labels(self._labels, replacing) if replacing else self._labels
        self._labels, self._holding, self._groups_left = [*outer, *run], [], 0
        self._link_labels(run)
        return self._label

    def _leave_group(self, total: Row) -> int:
        """A group ends at "Total North", which names it. A bare "Subtotal" may be one of several in it."""
        if self._labels and names_sum_of(" ".join(total.cells), "".join(self._labels[-1].cells)):
            self._labels, self._holding = self._labels[:-1], []
            self._groups_left += 1
        return self._label

    def _link_labels(self, newest: list[Row]) -> None:
        above = [self._heading, *(row.id for row in (*self._captions, *self._labels))]
        for row, under in zip(newest, above[-len(newest) - 1 :], strict=False):
            row.role, row.under = Role.LABEL, under

    def _place_under_holder(self, row: Row, blank: int) -> None:
        """A row whose first cells are blank stands under the last one that has them."""
        if not blank:
            self._holding = [(0, row)]
            return
        self._holding = [(other, holder) for other, holder in self._holding if other < blank]
        if self._holding:
            row.under = self._holding[-1][1].id
            if row.role is Role.RECORD:
                self._holding.append((blank, row))

    def _add_markup(self, markup: Markup) -> None:
        under = self._heading
        # Records that were small tables keep their captions.
        for caption in self._previous.rows[-MAX_LABELS:] if isinstance(self._previous, Paragraph) else ():
            if caption.role is _LABEL:
                caption.under, under = under, caption.id
        openings: list[Row] = []
        for row in markup.rows:
            row.under = under
            if row.role is _RECORD:
                continue
            if row.role is Role.CLOSING and openings:
                opening = openings.pop()
                row.under, under = opening.id, opening.under
            elif row.role is Role.OPENING:
                openings.append(row)
                under = row.id
            elif row.role is Role.LABEL:
                under = row.id


def caption_lines(block: Block | None) -> list[Row]:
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
    place = _place_of_like(newest[0], labels)
    return labels[: -len(newest) if place is None else place]


def _place_of_like(row: Row, titles: list[Row], *, numbered: bool = False) -> int | None:
    shapes, shape = [shape_of(title.cells[0]) for title in titles], shape_of(row.cells[0])
    return shapes.index(shape) if shape and shape in shapes and (is_numbered(shape) or not numbered) else None


def _first_number(text: str) -> str:
    return next(word for word in text.split() if any(map(str.isdigit, word))).strip(".,:")
