"""Tells which records two neighbouring chunks both made of the row that they share.

Equal records on both sides prove nothing, since a row may really stand twice and a model may leave the
shared one out. So records are held against the rows, going outwards from the cut.
"""

import re
from collections.abc import Hashable, Sequence
from functools import cached_property
from itertools import dropwhile, islice, pairwise, takewhile
from math import ceil
from operator import not_

from msgspec import Struct

from chunkchef.service.answers.parts import Part
from chunkchef.service.answers.values import identity, same
from chunkchef.service.grounding.paths import Value, leaves
from chunkchef.service.grounding.printed import Printed, want

# How many rows on from a row are asked whether they fit a record better.
NEARBY_ROWS = 4
# Records found out of place are held against every row of both chunks, so their number is bounded.
MAX_SCATTERED_RECORDS = 16
# How many guesses are tried at the number of records that a row, read in two ways, gave.
MAX_BLOCK_SIZES = 3

_OPENING_TAG = re.compile(r"<([\w:.-]+)[\s/>]")
_TABLE_ROW = re.compile(r"^\|(?!---).*+(?!\n\|---)", re.MULTILINE)
# A group's label has its first cell alone filled.
_LABEL = re.compile(r"^\| [^|\n]++\|(?:  \|){2,}+$(?!\n\|---)", re.MULTILINE)
# Each end of a chunk has a shared row that the model may have left out.
_SHARED_ROWS = 2


class Overlap(Struct, frozen=True, kw_only=True):
    # The index of each such record among the earlier chunk's, and among the later's.
    pairs: Sequence[tuple[int, int]] = ()
    # The earlier answer has the shared row, and the later one left it out.
    later_skipped: bool = False


class Seam:
    """The cut between two neighbouring chunks of a file."""

    def __init__(self, earlier: Part, later: Part) -> None:
        self._shared = later.shared_text.strip()
        self._before = _Rows(earlier.chunk_text, self._shared, backwards=True)
        self._after = _Rows(later.chunk_text, self._shared, backwards=False)

    def has_record_per_row(self, earlier: int, later: int) -> bool:
        """Whether these are the numbers of table rows in the two chunks."""
        return self._shared.startswith("|") and (earlier, later) == (self._before.count, self._after.count)

    def goes_row_for_row(self, earlier: int, later: int) -> bool:
        """Whether these are about the numbers of rows: the model may have left out shared ones."""
        return self._before.are_about(earlier) and self._after.are_about(later)

    def in_last_row(self, values: Value) -> int:
        """How many of the values the row before the cut prints."""
        return self._before.score(_Sought(values), 0)

    def next_row_fits_better(self, values: Value) -> bool:
        wanted = _Sought(values)
        return self._after.score(wanted, 1) > self._after.score(wanted, 0)

    def overlap(self, earlier: list[Value], later: list[Value], earlier_skipped: bool) -> Overlap:
        """`earlier_skipped` is the `later_skipped` of the seam before."""
        if not (self._shared and earlier and later):
            return Overlap()
        at_cut = Overlap(pairs=[(len(earlier) - 1, 0)])
        is_regular = self.has_record_per_row(len(earlier), len(later))
        is_equal = same(earlier[-1], later[0])
        if is_regular and is_equal and self.in_last_row(later[0]):
            return at_cut
        before = _Side(earlier[::-1], self._before, earlier_skipped)
        after = _Side(later, self._after, False)
        if size := self._block_size(before, after):
            if before.skips_shared_row(later[:size][::-1]):
                return Overlap()
            if after.skips_shared_row(earlier[-size:]):
                return Overlap(later_skipped=True)
            return Overlap(pairs=[(len(earlier) - size + offset, offset) for offset in range(size)])
        if scattered := _scattered_pairs(before, after):
            return Overlap(pairs=scattered)
        # With a record to a row, its place says where a record came from even if its values cannot.
        is_placed = is_regular and not before.fits_nearby_better(0) and not after.fits_nearby_better(0)
        if is_placed and (is_equal or before.score(0, 0) or after.score(0, 0)):
            return at_cut
        is_alike = is_equal or self._are_two_readings(earlier[-1], later[0])
        return at_cut if is_alike and after.is_in_step and before.is_in_step else Overlap()

    def _block_size(self, before: "_Side", after: "_Side") -> int:
        """How many records end the earlier answer and begin the later, and could be the shared row's."""
        ending, beginning = before.leading_count(), after.leading_count()
        if not (ending and beginning):
            return 0
        last, first = before.records[:ending][::-1], after.records[:beginning]
        last_ids, first_ids = [identity(record) for record in last], [identity(record) for record in first]
        # Rows like the shared one give records that look like its own, so these are shared out among them.
        rows_before, rows_after = before.like_rows, after.like_rows
        per_row = min(ceil(ending / rows_before), ceil(beginning / rows_after))
        sizes = sorted(range(1, min(ending, beginning) + 1), key=lambda size: abs(size - per_row))
        if before.goes_row_for_row and after.goes_row_for_row:
            sizes = [1]
        for size in sizes:
            if last_ids[-size] == first_ids[0] and last_ids[-size:] == first_ids[:size]:
                return size
        # A record with an equal on the other side is no misreading, unless its row repeats.
        is_repeated = per_row == 1 < max(rows_before, rows_after)
        right = set() if is_repeated else set(last_ids) & set(first_ids)
        for size in sizes[:MAX_BLOCK_SIZES]:
            if all(
                last_ids[at - size] == first_ids[at]
                or (
                    right.isdisjoint((last_ids[at - size], first_ids[at]))
                    and self._are_two_readings(last[at - size], first[at])
                )
                for at in range(size)
            ):
                return size
        return 0

    def _are_two_readings(self, first: Value, second: Value) -> bool:
        theirs = dict(leaves(second))
        cells = [(value, theirs[path]) for path, value in leaves(first) if path in theirs]
        differing = [pair for pair in cells if not same(*pair)]
        if not cells or 2 * len(differing) > len(cells):
            return False
        # A sentence that prints both values names two things. In a row, they are one read from two columns.
        return self._shared.startswith(("|", "<")) or all(
            self._after.score(_Sought(list(pair)), 0) < len(pair) for pair in differing
        )


class _Sought:
    """The values of a record, and how many of them each row has been found to print."""

    def __init__(self, record: Value) -> None:
        self.values = [want(leaf) for _, leaf in leaves(record) if type(leaf) is not bool and leaf != ""]
        self.scores: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self.values)


class _Rows:
    """A chunk's rows from the cut outwards. The shared one is the first."""

    def __init__(self, text: str, shared: str, backwards: bool) -> None:
        self._text = text
        self._shared = shared
        self._backwards = backwards
        self._printed: dict[str, Printed] = {}

    @cached_property
    def count(self) -> int:
        """How many table rows the chunk has, headers and labels aside."""
        text = self._text
        return text.startswith("|") + text.count("\n|") - 2 * text.count("\n|---") - len(_LABEL.findall(text))

    @cached_property
    def _group_count(self) -> int:
        """How many rows there are before the table ends or a label comes."""
        lines = [*self._text.strip().split("\n"), ""]
        is_row = [
            line.startswith("| ") and not below.startswith("|---") and not _LABEL.match(line)
            for line, below in pairwise(lines)
        ]
        outwards = reversed(is_row) if self._backwards else is_row
        return len(list(takewhile(bool, dropwhile(not_, outwards))))

    def count_for(self, records: int) -> int:
        """The rows that so many records stand for: all, or just those of the group at the cut."""
        if records < self.count - _SHARED_ROWS and self._group_count - 1 <= records <= self._group_count:
            return self._group_count
        return self.count

    def are_about(self, records: int) -> bool:
        count = self.count_for(records)
        return count - _SHARED_ROWS <= records <= count < 2 * records

    @cached_property
    def texts(self) -> list[str]:
        if not self._shared:
            return self._text.strip().split("\n")[:: -1 if self._backwards else 1]
        if self._backwards:
            rest = self._text.rpartition(self._shared)[0]
        else:
            rest = self._text.partition(self._shared)[2]
        if tag := _OPENING_TAG.match(self._shared):
            elements = re.split(rf"(?=<{re.escape(tag[1])}[\s/>])", rest)
            rows = [element.partition(f"</{tag[1]}>")[0] for element in elements]
        elif self._shared.startswith("|"):
            rows = _TABLE_ROW.findall(rest)
        else:
            rows = rest.split("\n")
        rows = [row for row in rows if row.strip()]
        return [self._shared, *(reversed(rows) if self._backwards else rows)]

    def score(self, wanted: _Sought, row: int) -> int:
        """How many of the values the row prints."""
        if row == 0 and self._shared:
            text = self._shared
        elif row < len(self.texts):
            text = self.texts[row]
        else:
            return 0
        if text not in wanted.scores:
            if text not in self._printed:
                self._printed[text] = Printed(text)
            wanted.scores[text] = sum(bool(self._printed[text].find(value)) for value in wanted.values)
        return wanted.scores[text]


class _Side:
    """One chunk's records and rows, both from the cut outwards."""

    def __init__(self, records: list[Value], rows: _Rows, skipped_far_end: bool) -> None:
        self.records = records
        self._rows = rows
        self._row_count = rows.count_for(len(records))
        self._skipped = int(skipped_far_end)
        self._wanted: dict[int, _Sought] = {}

    def wanted(self, record: int) -> _Sought:
        if record not in self._wanted:
            self._wanted[record] = _Sought(self.records[record])
        return self._wanted[record]

    def score(self, record: int, row: int) -> int:
        return self._rows.score(self.wanted(record), row)

    @property
    def goes_row_for_row(self) -> bool:
        """Whether there is a record to each table row, but for the shared ones at the two ends."""
        return self._row_count > NEARBY_ROWS and self._rows.are_about(len(self.records))

    @property
    def is_in_step(self) -> bool:
        """Whether the records after the first follow the rows after the shared one, one to each."""
        records = range(1, min(len(self.records), NEARBY_ROWS + 1))
        in_step, *shifted = (sum(self.score(at, at + shift) for at in records) for shift in (0, -1, 1, 2))
        return in_step > max(shifted) and all(self.score(at, at) for at in records)

    def fits_nearby_better(self, record: int) -> bool:
        shared = self.score(record, 0)
        if shared == len(self.wanted(record)):
            return False
        beyond_like_rows = range(self.like_rows, self.like_rows + NEARBY_ROWS)
        return any(
            self.score(record, row) > shared for row in {*range(1, NEARBY_ROWS + 1), *beyond_like_rows}
        )

    def leading_count(self) -> int:
        """How many records, from the cut on, fit the shared row and no row near it better."""
        for record in range(len(self.records)):
            if record and same(self.records[record], self.records[record - 1]):
                continue
            if not self.score(record, 0) or self.fits_nearby_better(record):
                return record
        return len(self.records)

    @cached_property
    def like_rows(self) -> int:
        """How many rows, from the cut on, fit the first record as well as the shared one does."""
        shared = self.score(0, 0)
        rows = range(len(self._rows.texts))
        # Without the chunk's text, every record may have a row of its own.
        if len(rows) == 1 and not self._rows.count:
            return len(self.records)
        return len(list(takewhile(lambda row: self.score(0, row) >= shared, rows)))

    def fits_no_other_row(self, record: int) -> bool:
        shared = self.score(record, 0)
        return all(self.score(record, row) < shared for row in range(1, len(self._rows.texts)))

    def skips_shared_row(self, other_reading: list[Value]) -> bool:
        """Whether more rows print the first records than the answer has copies of them, in either reading."""
        following = size = len(other_reading)
        readings = (self.records[:size], other_reading)
        while any(same(self.records[following : following + size], reading) for reading in readings):
            following += size
        is_last = following == len(self.records)
        copies = following // size + (self._skipped if is_last else 0)
        wanted = _Sought(readings[0])
        shared = self._rows.score(wanted, 0)
        is_one_group = is_last and self._row_count < self._rows.count
        for row in range(self._row_count if is_one_group else len(self._rows.texts)):
            score = self._rows.score(wanted, row)
            if score > shared:
                return True
            if score == shared:
                copies -= 1
                if copies < 0:
                    return is_last or not self._owns(following, row, size)
            elif not is_last and self._has_reached(following, row, ceil(shared / size)):
                break
        return False

    def _has_reached(self, record: int, row: int, usual_score: int) -> bool:
        """Whether this is the record's row: it prints as much as usual, or more than the rows about it."""
        score = self.score(record, row)
        others = (0, *range(row + 1, row + NEARBY_ROWS + 1))
        return score >= min(usual_score, len(self.wanted(record))) or (
            2 * score > usual_score and all(score > self.score(record, other) for other in others)
        )

    def _owns(self, record: int, row: int, per_row: int) -> bool:
        """Whether the record came from this row rather than from one beyond it."""
        score = self.score(record, row)
        beyond = max(self.score(record, row + step) for step in range(1, NEARBY_ROWS + 1))
        if score == beyond:
            return len(self.records) >= (self._row_count - self._skipped) * per_row
        return score > beyond


def _scattered_pairs(before: _Side, after: _Side) -> list[tuple[int, int]]:
    """Equal records anywhere in the answers, as in sorted ones, that only the shared row can have given."""
    earlier: dict[Hashable, int] = {identity(record): at for at, record in enumerate(before.records)}
    in_both = (
        (earlier.pop(key), at)
        for at, record in enumerate(after.records)
        if (key := identity(record)) in earlier
    )
    printed = (
        (first, second)
        for first, second in in_both
        if 2 * after.score(second, 0) >= max(len(after.wanted(second)), 1)
    )
    return [
        (len(before.records) - 1 - first, second)
        for first, second in islice(printed, MAX_SCATTERED_RECORDS)
        if before.fits_no_other_row(first) and after.fits_no_other_row(second)
    ]
