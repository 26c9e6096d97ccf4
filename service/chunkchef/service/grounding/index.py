"""Finds the rows that print a value. Each index is built when it is first needed."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, cached_property
from itertools import accumulate, groupby

from msgspec.structs import replace

from chunkchef.service.documents import Excerpt, Role
from chunkchef.service.grounding.cell_readings import CellReadings
from chunkchef.service.grounding.printed import Printed, Wanted, opposite, want
from chunkchef.service.grounding.printed.numbers import digits_of
from chunkchef.service.grounding.printed.words import words_of
from chunkchef.service.grounding.records import Claim
from chunkchef.service.grounding.rows import Hit, IndexedRow, rows_in
from chunkchef.service.grounding.wrapped_values import find_wrapped, pieces_of

# Reading the whole excerpt finds what its words miss, such as one split by a space. It is done for
# this many different values, which keeps the time linear.
MAX_FULL_SEARCHES = 400
# Of a value that a row prints again and again, only the first places are weighed.
MAX_HITS_A_CELL = 16
# A wrapped value is looked for in this many places, each as many rows around as it could fill.
MAX_WRAPPED_PLACES = 3
MIN_WRAPPED_ROWS = 4
MIN_CHARS_A_LINE = 10
# A document's title stands within this many characters of its start.
TITLE_CHARS = 1_000

_CREDIT_NOTE = re.compile(
    r"^[\W_]*(?:tax )?(?:credit (?:note|memo)|gutschrift|stornorechnung|rechnungskorrektur"
    r"|(?:facture d')?avoir|nota (?:de|di) cr[eé]dito|creditnota|creditfactuur)\b(?!.*\d[.,]\d\d\b(?![./]))",
    re.IGNORECASE | re.MULTILINE,
)
_NO_ROWS: frozenset[int] = frozenset()

# Rows, by their `at`.
RowSet = set[int] | frozenset[int]


class ExcerptIndex:
    def __init__(self, excerpt: Excerpt, beginning: str) -> None:
        self.excerpt = excerpt
        self.rows = rows_in(excerpt)
        self.repeated = excerpt.repeated
        self._beginning = beginning
        self._wanted: dict[str, Wanted] = {}
        self._holding: dict[str, RowSet] = {}
        self._in_order: dict[str, list[int]] = {}
        self._wrapped: dict[str, tuple[Hit, ...]] = {}
        self._searches_left = MAX_FULL_SEARCHES
        self._pieces = cache(pieces_of)
        self.readings = CellReadings(self.rows, beginning)
        self.printed_by = self.readings.printed_by

    def wanted(self, claim: Claim) -> Wanted:
        if (wanted := self._wanted.get(claim.key)) is None:
            wanted = self._wanted[claim.key] = want(claim.value)
        return wanted

    def with_whole_cell(self, claim: Claim) -> RowSet:
        """The rows with a cell that is just the value. Failing that, -12 finds the 12 of a debit column."""
        key = claim.key
        return self._whole.get(key) or (key[0] == "-" and self._whole.get("+" + key[1:])) or _NO_ROWS

    def holding(self, claim: Claim) -> RowSet:
        """The rows that may print the value, in any spelling and anywhere in their cells."""
        if (found := self._holding.get(claim.key)) is None:
            found = self._holding[claim.key] = self._look_up(self.wanted(claim))
        return found

    def with_digits_of(self, claim: Claim) -> list[IndexedRow]:
        """The rows that have its digits; of a date just the day's, since "5 March" has no others."""
        wanted = self.wanted(claim)
        spellings = [*wanted.numbers, *(date[-2:] for date in wanted.dates), *filter(None, [wanted.squeezed])]
        marks = [digits_of(spelling) for spelling in spellings]
        return [
            row
            for row, digits in zip(self.rows, self._digits, strict=True)
            if digits is None or any(mark is None or mark.strip("0") in digits for mark in marks)
        ]

    def holding_around(self, claim: Claim, at: int, most: int) -> tuple[list[int], list[int]]:
        """Of the rows `holding` it, the `most` nearest before `at`, and as many from there on."""
        if (rows := self._in_order.get(claim.key)) is None:
            rows = self._in_order[claim.key] = sorted(self.holding(claim))
        middle = bisect_left(rows, at)
        return rows[max(middle - most, 0) : middle], rows[middle : middle + most]

    def hits(self, row: IndexedRow, claim: Claim) -> list[Hit]:
        wanted = self.wanted(claim)
        # The time may stand in another cell than the date.
        if wanted.time and self.printed_by(" | ".join(row.cells)).find(wanted):
            wanted = replace(wanted, time=None)
        hits = self._hits(row, wanted)
        return hits or (
            self.unsigned_hits(row, claim) if claim.key[0] == "-" and self._is_credit_note else []
        )

    def cell_hits(self, row: IndexedRow, claim: Claim) -> list[Hit]:
        """The cells, or pieces of a line between wide gaps, that print just the value."""
        return [
            Hit(row, column, *span)
            for column, cell in enumerate(row.cells)
            for span in self.readings[cell].get(claim.key, ())
        ]

    def unsigned_hits(self, row: IndexedRow, claim: Claim) -> list[Hit]:
        unsigned = opposite(self.wanted(claim))
        return self._hits(row, unsigned) if unsigned else []

    def wrapped(self, claim: Claim) -> tuple[Hit, ...]:
        """The pieces of a value that no one cell prints, looked for around its rarest word."""
        if claim.key not in self._wrapped:
            self._wrapped[claim.key] = self._find_wrapped(claim)
        return self._wrapped[claim.key]

    def wrapped_in(self, rows: Iterable[IndexedRow], claim: Claim) -> tuple[Hit, ...]:
        wanted = self.wanted(claim)
        is_text = wanted.squeezed and not wanted.numbers
        return find_wrapped(wanted, [self._pieces(row) for row in rows]) if is_text else ()

    def above(self, row: IndexedRow) -> Iterator[IndexedRow]:
        """What the row stands under, the nearest first."""
        while outer := self._by_id.get(row.row.under):
            yield (row := outer)

    def labels_above(self, row: IndexedRow) -> Iterator[IndexedRow]:
        return (outer for outer in self.above(row) if outer.role is not Role.RECORD)

    @cached_property
    def tables_by_length(self) -> dict[int, list[list[IndexedRow]]]:
        """The own records of each table, and those that are lines of text."""
        tables: defaultdict[Hashable, list[IndexedRow]] = defaultdict(list)
        for row in self.rows:
            if row.role is Role.RECORD and row.row.id not in self.repeated:
                tables[row.table].append(row)
        return {length: list(alike) for length, alike in groupby(sorted(tables.values(), key=len), key=len)}

    @cached_property
    def starts_of_cut_records(self) -> dict[IndexedRow, IndexedRow]:
        """For the rest of a record that a page break or a running header cuts: the row that begins it."""
        starts, start = {}, None
        for row in (it for it in self.rows if it.row.verbatim):
            if row.role is Role.RECORD:
                start = row
            elif start and row.role is Role.FRAGMENT and row.table == start.table:
                is_cut = row.row.page > start.row.page or self.rows[row.at - 1].role is Role.FURNITURE
                if is_cut:
                    starts[row] = start
        return starts

    def _hits(self, row: IndexedRow, wanted: Wanted) -> list[Hit]:
        # Reading a cell takes far longer than seeing that it lacks a number's digits.
        digits = (digits_of(wanted.numbers[0]) or "").strip("0") if wanted.is_one_number else ""
        return [
            Hit(row, column, start, end)
            for column, cell in enumerate(row.cells)
            if cell and (not digits or (own := digits_of(cell)) is None or digits in own)
            for start, end in self.printed_by(cell).find(wanted)[:MAX_HITS_A_CELL]
        ]

    def _look_up(self, wanted: Wanted) -> RowSet:
        found = _rows_with_any(self._by_number, wanted.numbers) if wanted.numbers else _NO_ROWS
        if not found and (unsigned := opposite(wanted)):
            found = _rows_with_any(self._by_number, unsigned.numbers)
        # A withdrawal may be given without the minus that its row prints.
        if negated := tuple(f"-{key[1:]}" for key in wanted.numbers if key[0] == "+"):
            found = found | _rows_with_any(self._by_number, negated)
        if wanted.dates:
            found = _rows_with_any(self._by_date, wanted.dates)
        # A date is not sought by its words: those of 2026-06 are in 2026-05-06 too.
        elif wanted.squeezed and not found and (words := self._rows_of_words(wanted)):
            found = words[0].intersection(*words[1:])
        if (wanted.signs or (wanted.squeezed and not found)) and self._searches_left:
            self._searches_left -= 1
            text, starts = self._full_text
            found = found | {bisect_right(starts, start) - 1 for start, _ in text.find(wanted)}
        return found

    def _rows_of_words(self, wanted: Wanted) -> list[RowSet]:
        return sorted([self._by_word.get(word, _NO_ROWS) for word in words_of(wanted.text)], key=len)

    def _find_wrapped(self, claim: Claim) -> tuple[Hit, ...]:
        wanted = self.wanted(claim)
        words = [rows for rows in self._rows_of_words(wanted) if rows]
        if wanted.numbers or len(words) < 2:
            return ()
        reach = MIN_WRAPPED_ROWS + len(wanted.text) // MIN_CHARS_A_LINE
        for at in sorted(self.holding(claim) or words[0])[:MAX_WRAPPED_PLACES]:
            if pieces := self.wrapped_in(self.rows[max(at - reach, 0) : at + reach], claim):
                return pieces
        return ()

    @cached_property
    def _rows_by_cell(self) -> dict[str, set[int]]:
        """A record also counts for the first cells that it leaves blank and takes from the row above."""
        rows: defaultdict[str, set[int]] = defaultdict(set)
        for row in self.rows:
            cells = row.cells
            if row.role is Role.RECORD and cells and not cells[0]:
                blank = next((column for column, cell in enumerate(cells) if cell), 0)
                holders = [outer for outer in self.above(row) if outer.role is Role.RECORD]
                cells = cells + [cell for outer in holders for cell in outer.cells[:blank]]
            for cell in cells:
                rows[cell].add(row.at)
        return rows

    def _rows_by(self, keys_of: Callable[[str], Iterable[str]]) -> dict[str, RowSet]:
        """The rows for each key that a cell gives. A key that one text alone gives shares that text's set."""
        found: dict[str, RowSet] = {}
        united: defaultdict[str, set[int]] = defaultdict(set)
        for cell, rows in self._rows_by_cell.items():
            for key in keys_of(cell):
                if (first := found.setdefault(key, rows)) is not rows:
                    united[key].update(rows, () if united[key] else first)
        return found | united

    @cached_property
    def _whole(self) -> dict[str, RowSet]:
        return self._rows_by(self.readings.__getitem__)

    @cached_property
    def _by_word(self) -> dict[str, RowSet]:
        return self._rows_by(words_of)

    @cached_property
    def _by_number(self) -> dict[str, RowSet]:
        return self._rows_by(lambda cell: self.printed_by(cell).numbers())

    @cached_property
    def _by_date(self) -> dict[str, RowSet]:
        return self._rows_by(lambda cell: self.printed_by(cell).dates())

    @cached_property
    def _by_id(self) -> dict[int, IndexedRow]:
        return {row.row.id: row for row in self.rows}

    @cached_property
    def _lines(self) -> list[str]:
        return [" | ".join(row.cells) + "\n" for row in self.rows]

    @cached_property
    def _digits(self) -> list[str | None]:
        return list(map(digits_of, self._lines))

    @cached_property
    def _full_text(self) -> tuple[Printed, list[int]]:
        """All rows as one text, and where each starts."""
        return self.printed_by("".join(self._lines)), [0, *accumulate(map(len, self._lines))]

    @cached_property
    def _is_credit_note(self) -> bool:
        """A credit note prints its amounts without the minus that they are booked with."""
        return bool(_CREDIT_NOTE.search((self._beginning or "".join(self._lines))[:TITLE_CHARS]))


def _rows_with_any(rows: dict[str, RowSet], keys: tuple[str, ...]) -> RowSet:
    found = [rows[key] for key in keys if key in rows]
    return found[0] if len(found) == 1 else _NO_ROWS.union(*found)
