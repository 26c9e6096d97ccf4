"""Works out which headings, header and group label each block of Markdown or HTML stands under."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from chunkchef.service.chunking.blocks import MAX_LABEL_CHARS, Block, Heading, Paragraph, Table
from chunkchef.service.chunking.groups import MAX_LABELS, Groups, shape_of, without_notes
from chunkchef.service.chunking.prose import split_prose
from chunkchef.service.chunking.units import Context, Frame, Kind, Unit

# A line this short is a label even if it ends like a sentence: "Harbor Freight Inc."
MAX_DOTTED_LABEL_CHARS = 40
# What may stand between two pages of a table: this many small tables, of this size.
MAX_RUNNING_TABLES = 2
MAX_RUNNING_ROWS = 3
MAX_RUNNING_CHARS = 500

_PAGE_MARK = re.compile(
    r"\b(?:page|seite|página|pagina|стр\w*\.?|blatt)\s*\d|^\W*\d+\s*(?:(?:of|von|de|sur|из|/)\s*\d+)?\W*$"
    r"|^\W*(?:continu\w+|fortsetzung|suite|продолжение)\W*$|\d\s*[页頁]",
    re.IGNORECASE,
)


def outline(blocks: Iterable[Block], page_starts: Sequence[int] = (), outer: Context = ()) -> Iterator[Unit]:
    place = _Place(page_starts, outer)
    gap: list[Heading | Paragraph] = []
    for block in _without_running_tables(list(blocks), page_starts):
        if isinstance(block, Table):
            yield from place.table(gap, block)
            gap = []
        else:
            gap.append(block)
    yield from place.text(gap)


class _Place:
    """What is in force at the point that the walk through the blocks has reached."""

    def __init__(self, page_starts: Sequence[int], outer: Context) -> None:
        self._page_starts = page_starts
        self._outer = outer
        self._headings: list[Heading] = []
        self._captions: list[str] = []
        self._groups = Groups()
        self._last_table: Table | None = None
        self._seen_lines: set[str] = set()
        self._past_captions: set[str] = set()

    def text(self, gap: Sequence[Heading | Paragraph], leads_from: int | None = None) -> Iterator[Unit]:
        """The blocks between two tables, of which those from `leads_from` on belong with the second."""
        context = self._above()
        for index, block in enumerate(gap):
            is_lead = leads_from is not None and index >= leads_from
            if isinstance(block, Heading):
                context = self._enter(block)
            yield Unit(
                kind=Kind.LEAD if is_lead or isinstance(block, Heading) else block.kind,
                start=block.start,
                end=block.end,
                context=context if leads_from is None else context + self._carried_labels(),
                split=block.split if isinstance(block, Paragraph) else partial(_split_heading, block.frame),
            )
            if isinstance(block, Heading):
                context = self._above()

    def table(self, gap: Sequence[Heading | Paragraph], table: Table) -> Iterator[Unit]:
        caption = self._new_caption(gap, table)
        leads_from = len(gap)
        while leads_from and _is_short(gap[leads_from - 1]):
            leads_from -= 1
        yield from self.text(gap, leads_from)
        if caption:
            older = [*self._captions, *self._groups.hand_over(shape_of(caption))]
            self._captions = [*older, caption][-MAX_LABELS:]
        if self._last_table is None:
            self._groups.resume(_all_lines(gap))
        self._last_table = table
        yield Unit(
            kind=Kind.HEADER if table.rows else Kind.ROW,
            start=table.start,
            end=table.header_end if table.rows else table.end,
            context=self._above() + self._carried_labels(),
        )
        yield from self._rows(table)

    def _rows(self, table: Table) -> Iterator[Unit]:
        header = Frame(opening=table.header)
        context = (*self._above(), *self._carried_labels(), header)
        for row, outer_notes in self._groups.walk(table.rows, has_caption=bool(self._captions)):
            inherited = context
            if outer_notes is not None:
                self._drop_captions_like(row.label)
                above = (*self._above(), *_lines(self._captions))
                inherited, context = (*above, *outer_notes, header), (*above, *self._groups.notes(), header)
            yield Unit(
                kind=row.kind,
                start=row.start,
                end=row.end,
                context=inherited,
                closing=table.closing,
                split=row.split,
            )
        if table.rows and table.end > table.rows[-1].end:
            yield Unit(kind=Kind.TAIL, start=table.rows[-1].end, end=table.end, context=context)

    def _new_caption(self, gap: Sequence[Heading | Paragraph], table: Table) -> str:
        """The short line that labels `table`, if any. Forgets the labels that it replaces."""
        last = self._last_table
        near = _closing_lines(gap)
        continues = last is not None and last.columns == table.columns
        turns_page = last is not None and _turns_page(self._page_starts, last, table)
        is_next_page = continues and (turns_page or any(map(_PAGE_MARK.search, near)))
        if is_next_page:
            # Running headers stand between the parts of a table, and must not push its label out.
            near = [line for line in near if line not in self._seen_lines or line in self._past_captions]
        caption = next((line for line in reversed(near) if not _PAGE_MARK.search(line)), "")
        if is_next_page:
            caption = "" if [caption] == self._captions[-1:] else caption
            self._drop_captions_like(caption)
        elif caption or not continues:
            self._captions, self._groups = [], Groups()
        self._seen_lines.update(_all_lines(gap))
        self._past_captions.add(caption)
        return caption

    def _drop_captions_like(self, label: str) -> None:
        """Unit 560 ends Unit 118, whether they are lines above the table or rows in it."""
        if "9" in (shape := shape_of(label)):
            self._captions = [line for line in self._captions if shape_of(line) != shape]
        self._captions = [line for line in self._captions if line != label]

    def _enter(self, heading: Heading) -> Context:
        """Gives what the heading itself stands under. A running title or page number changes nothing."""
        if any(heading.frame == known.frame for known in self._headings):
            return tuple(frame for frame in self._above() if frame != heading.frame)
        if _PAGE_MARK.match(heading.frame.words) and not heading.frame.words.isdigit():
            return self._above()
        self._headings = [known for known in self._headings if known.level < heading.level]
        context = self._above()
        self._headings.append(heading)
        self._captions, self._groups = [], Groups()
        return context

    def _above(self) -> Context:
        return (*self._outer, *(heading.frame for heading in self._headings))

    def _carried_labels(self) -> Context:
        return (*_lines(self._captions), *self._groups.notes())


def _turns_page(page_starts: Sequence[int], before: Table, after: Table) -> bool:
    return bisect_right(page_starts, before.end) != bisect_right(page_starts, after.start)


def _without_running_tables(blocks: list[Block], page_starts: Sequence[int]) -> Iterator[Block]:
    """A page header or footer set in columns is no end to the table that it interrupts."""
    running: set[int] = set()
    tables = [block for block in blocks if isinstance(block, Table)]
    for index, table in enumerate(tables):
        between: list[int] = []
        for later in tables[index + 1 : index + 2 + MAX_RUNNING_TABLES]:
            if later.columns == table.columns:
                if len(table.rows) + len(later.rows) > 2 * MAX_RUNNING_ROWS and _turns_page(
                    page_starts, table, later
                ):
                    running.update(between)
                break
            if len(later.rows) > MAX_RUNNING_ROWS or later.end - later.start > MAX_RUNNING_CHARS:
                break
            between.append(later.start)
    for block in blocks:
        yield Paragraph(start=block.start, end=block.end, kind=Kind.ROW) if block.start in running else block


def _split_heading(frame: Frame, text: str, unit: Unit) -> Iterator[Unit]:
    """The rest of a heading too long for one chunk stands under its beginning."""
    rest = text.find(" ", unit.start + MAX_DOTTED_LABEL_CHARS, min(unit.end, unit.start + MAX_LABEL_CHARS))
    rest = unit.start if rest < 0 else rest
    yield from split_prose(text, replace(unit, end=rest))
    context = (*unit.context, frame) if rest > unit.start else unit.context
    yield from split_prose(text, replace(unit, start=rest, context=context))


def _lines(labels: Iterable[str]) -> Context:
    return tuple(Frame(words=label, ending="\n\n") for label in labels)


def _is_label(line: str) -> bool:
    return 0 < len(line) <= (MAX_DOTTED_LABEL_CHARS if line.endswith((".", "。")) else MAX_LABEL_CHARS)


def _is_short(block: Heading | Paragraph) -> bool:
    return isinstance(block, Heading) or (
        block.end - block.start <= MAX_LABELS * MAX_LABEL_CHARS
        and bool(block.lines)
        and all(map(_is_label, block.lines))
    )


def _all_lines(gap: Sequence[Heading | Paragraph]) -> Iterator[str]:
    return (line for block in gap if isinstance(block, Paragraph) for line in block.lines)


def _closing_lines(gap: Sequence[Heading | Paragraph]) -> list[str]:
    """The short lines that end the gap, after its last heading or running text."""
    lines: list[str] = []
    for block in reversed(gap):
        if isinstance(block, Heading):
            break
        for line in filter(None, map(without_notes, reversed(block.lines))):
            if not _is_label(line):
                return lines[::-1]
            lines.append(line)
    return lines[::-1]
