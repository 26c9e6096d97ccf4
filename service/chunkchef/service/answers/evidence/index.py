"""Finds the rows that may print a value without reading them all."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from chunkchef.service.answers.evidence.records import Claim
from chunkchef.service.answers.evidence.rows import Hit, Row, rows_of
from chunkchef.service.answers.evidence.sheets import Sheet
from chunkchef.service.answers.evidence.sides import Sides
from chunkchef.service.answers.evidence.wrapping import find_wrapped
from chunkchef.service.grounding.printed import Wanted

# How many rows are read on either side of a place, for a value that very many hold.
MAX_ROWS_READ = 100
# A wrapped value is looked for in this many places, each as many rows around as it could fill.
MAX_WRAPPED_PLACES = 3
MIN_WRAPPED_ROWS = 4
MIN_CHARS_A_LINE = 10
# Reading a whole source finds what the keys miss, such as a word split by a space. It is done for
# this many different values, which keeps the time linear.
MAX_FULL_SEARCHES = 100


class Index:
    def __init__(self, sheets: Sequence[Sheet], claims: Sequence[Claim]) -> None:
        self.rows: list[Row] = []
        self.ranges: dict[Sheet, range] = {}
        for sheet in sheets:
            first = len(self.rows)
            self.rows += rows_of(sheet, first)
            self.ranges[sheet] = range(first, len(self.rows))
        asked = {key for claim in claims for key in claim.wanted.keys}
        negatives = {key: f"+{key[1:]}" for key in asked if key.startswith("-")}
        asked.update(negatives.values())
        self.sides = Sides(self.rows)
        with_dates = any(claim.wanted.dates for claim in claims)
        self.keys = [row.printed.keys(with_dates=with_dates) & asked for row in self.rows]
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for index, keys in enumerate(self.keys):
            for key in keys:
                self._postings[key].append(index)
        # An amount that is nowhere printed with its minus may stand in a debit column.
        for negative, unsigned in negatives.items():
            if not self._postings[negative]:
                self._postings[negative] = self._postings[unsigned]
                for index in self._postings[unsigned]:
                    self.keys[index].add(negative)
        self._holders: dict[frozenset[str], list[int]] = {frozenset(): []}
        self._searched: dict[str, list[int]] = {}

    def holders(self, keys: frozenset[str]) -> list[int]:
        """The indexes of the rows that have all the keys, in order."""
        if (found := self._holders.get(keys)) is None:
            rarest = min([self._postings[key] for key in keys], key=len)
            found = self._holders[keys] = (
                rarest if len(keys) == 1 else [at for at in rarest if keys <= self.keys[at]]
            )
        return found

    def places(self, wanted: Wanted) -> list[int]:
        """The indexes of the rows that may print the value, however it is spelt."""
        holders = self.holders(wanted.keys)
        if (holders and not wanted.signs) or not wanted.squeezed:
            return holders
        if wanted.text not in self._searched and len(self._searched) < MAX_FULL_SEARCHES:
            self._searched[wanted.text] = sorted({*holders, *self._search(wanted)})
        return self._searched.get(wanted.text, holders)

    def hits(self, wanted: Wanted, within: range, near: int) -> list[Hit]:
        """Where the value is printed in those rows; if in very many, the first, last and nearest."""
        places = self.places(wanted)
        first, last = bisect_left(places, within.start), bisect_left(places, within.stop)
        middle = bisect_left(places, near, first, last)
        chosen = {
            *range(max(first, middle - MAX_ROWS_READ), min(last, middle + MAX_ROWS_READ)),
            *range(max(first, last - MAX_ROWS_READ), last),
        }
        return [hit for at in sorted(chosen) for hit in hits_in(self.rows[places[at]], wanted)]

    def wrapped(self, wanted: Wanted, within: range) -> tuple[Hit, ...]:
        """The pieces of a value that runs over several of those rows, looked for around its rarest word."""
        postings = [self._postings[key] for key in wanted.keys if self._postings[key]]
        if wanted.numbers or len(postings) < 2:
            return ()
        rarest = min(postings, key=len)
        first = bisect_left(rarest, within.start)
        reach = MIN_WRAPPED_ROWS + len(wanted.text) // MIN_CHARS_A_LINE
        for at in rarest[first : first + MAX_WRAPPED_PLACES]:
            rows = self.rows[max(at - reach, within.start) : min(at + reach, within.stop)]
            if pieces := find_wrapped(wanted, rows):
                return pieces
        return ()

    def _search(self, wanted: Wanted) -> Iterator[int]:
        for sheet, indexes in self.ranges.items():
            for start, _ in sheet.printed.find(wanted):
                yield indexes.start + bisect_right(indexes, start, key=lambda at: self.rows[at].start) - 1


def hits_in(row: Row, wanted: Wanted) -> list[Hit]:
    return [Hit(row, start, end) for start, end in row.printed.find(wanted)]
