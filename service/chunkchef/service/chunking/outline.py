"""Works out which headings, header and group label each block of Markdown or HTML stands under."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.chunking.prose import split_prose
from chunkchef.service.chunking.units import Context, Frame, Kind, Unit

MAX_LABEL_CHARS = 120
MAX_LABELS = 3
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
_DIGITS = re.compile(r"\d+")

Splitter = Callable[[str, Unit], Iterable[Unit]]


class Heading(Struct, frozen=True, kw_only=True):
    start: int
    end: int
    level: int
    frame: Frame


class Paragraph(Struct, frozen=True, kw_only=True):
    start: int
    end: int
    # Its last lines without markup, one of which may label a table that follows.
    lines: Sequence[str] = ()
    split: Splitter = split_prose
    kind: Kind = Kind.BLOCK


class Row(Struct, frozen=True, kw_only=True):
    start: int
    end: int
    kind: Kind = Kind.ROW
    # The group that starts here: its name, and the row that stands for it in later chunks.
    label: str = ""
    label_row: str = ""
    split: Splitter | None = None


class Table(Struct, frozen=True, kw_only=True):
    start: int
    header_end: int
    end: int
    header: str
    # Equal for the parts of a table that runs over several pages.
    columns: str
    rows: Sequence[Row]
    closing: str = ""


Block = Heading | Paragraph | Table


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
        self._labels: list[Row] = []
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
        captions = self._new_captions(gap, table)
        leads_from = len(gap)
        while leads_from and _is_short(gap[leads_from - 1]):
            leads_from -= 1
        yield from self.text(gap, leads_from)
        if captions:
            older = [*self._captions, *(row.label for row in self._labels)]
            self._captions, self._labels = [*older, *captions][-MAX_LABELS:], []
        self._last_table = table
        yield Unit(
            kind=Kind.HEADER if table.rows else Kind.ROW,
            start=table.start,
            end=table.header_end if table.rows else table.end,
            context=self._above() + self._carried_labels(),
        )
        yield from self._rows(table)

    def _rows(self, table: Table) -> Iterator[Unit]:
        above = (*self._above(), *_lines(self._captions))
        header = Frame(opening=table.header)
        context = (*above, header, *self._label_frames())
        run: list[Row] = []
        before, inherited = self._labels, context
        for row in _without_false_labels(table.rows):
            if row.label:
                # Two labels in a row are a group and its subgroup; a single one replaces the subgroup.
                if not run:
                    before = self._labels
                run.append(row)
                outer = before[: -len(run)]
                self._labels = [*outer, *run]
                inherited = (*above, header, *self._label_frames()[:-1])
                context = (*above, header, *self._label_frames())
            if run and row.kind is not Kind.LEAD:
                run = []
            yield Unit(
                kind=row.kind,
                start=row.start,
                end=row.end,
                context=inherited if row.label else context,
                closing=table.closing,
                split=row.split,
            )
        if table.rows and table.end > table.rows[-1].end:
            yield Unit(kind=Kind.TAIL, start=table.rows[-1].end, end=table.end, context=context)

    def _new_captions(self, gap: Sequence[Heading | Paragraph], table: Table) -> list[str]:
        """The short lines that label `table`. Forgets the labels that they replace."""
        last = self._last_table
        lines = [line for block in gap if isinstance(block, Paragraph) for line in block.lines]
        near = _closing_lines(gap)
        continues = last is not None and last.columns == table.columns
        turns_page = last is not None and _turns_page(self._page_starts, last, table)
        if continues and (turns_page or any(map(_PAGE_MARK.search, near))):
            # Running headers stand between the parts of a table, and must not push its label out.
            near = [line for line in near if line not in self._seen_lines or line in self._past_captions]
            captions = [line for line in near if not _PAGE_MARK.search(line)][-1:]
            captions = [] if captions == self._captions[-1:] else captions
            shapes = {_DIGITS.sub("", line) for line in captions}
            self._captions = [line for line in self._captions if _DIGITS.sub("", line) not in shapes]
            self._labels = [row for row in self._labels if _DIGITS.sub("", row.label) not in shapes]
        else:
            captions = [line for line in near if not _PAGE_MARK.search(line)][-1:]
            if captions or not continues:
                self._captions, self._labels = [], []
        if table.rows and table.rows[0].label:
            self._labels = self._labels[:-1]
        self._seen_lines.update(lines)
        self._past_captions.update(captions)
        return captions

    def _enter(self, heading: Heading) -> Context:
        """Gives what the heading itself stands under. A running title or page number changes nothing."""
        if any(heading.frame == known.frame for known in self._headings):
            return tuple(frame for frame in self._above() if frame != heading.frame)
        if _PAGE_MARK.match(heading.frame.words) and not heading.frame.words.isdigit():
            return self._above()
        self._headings = [known for known in self._headings if known.level < heading.level]
        context = self._above()
        self._headings.append(heading)
        self._captions, self._labels = [], []
        return context

    def _above(self) -> Context:
        return (*self._outer, *(heading.frame for heading in self._headings))

    def _carried_labels(self) -> Context:
        """The labels as lines, for a chunk that starts above the table's header."""
        return _lines([*self._captions, *(row.label for row in self._labels)])

    def _label_frames(self) -> Context:
        return tuple(Frame(opening=row.label_row) for row in self._labels)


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


def _without_false_labels(rows: Sequence[Row]) -> Iterator[Row]:
    """Rows with one cell filled are data if there are many."""
    is_sparse = sum(row.kind is Kind.LEAD for row in rows) > len(rows) / 2
    for kind, group in groupby(rows, attrgetter("kind")):
        run = list(group)
        if kind is Kind.LEAD and (is_sparse or len(run) > MAX_LABELS):
            run = [Row(start=row.start, end=row.end) for row in run]
        elif kind is Kind.LEAD and run[-1] is rows[-1]:
            # It ends the table, or labels the rows on the next page.
            run[-1] = replace(run[-1], kind=Kind.ROW)
        yield from run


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


def _closing_lines(gap: Sequence[Heading | Paragraph]) -> list[str]:
    """The short lines that end the gap, after its last heading or running text."""
    lines: list[str] = []
    for block in reversed(gap):
        if isinstance(block, Heading):
            break
        for line in reversed(block.lines):
            if not _is_label(line):
                return lines[::-1]
            lines.append(line)
    return lines[::-1]
