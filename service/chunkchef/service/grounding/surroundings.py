"""Places the values that a record's main row does not print.

Each field is sought in ever wider circles, until most of its values are found. The rest are then held to
that circle: an amount that the other records have in their own rows is not found in a distant one.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property

from chunkchef.service.documents import Role, Table
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import label_beside, label_fit
from chunkchef.service.grounding.lone_fields import MAX_ROWS_READ, place_lone_field
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import Hit, IndexedRow
from chunkchef.service.grounding.wrapping import find_wrapped

# Most of a field's values: this share, or all but one.
MOST_SHARE = 0.8
# How far from its main row a record's other rows may be.
MAX_ROWS_APART = 40
# Fewer records do not show that each takes two rows, so a row like its own is taken for another record.
MIN_RECORDS_TO_JUDGE = 3
# A record with this many fields that rows print needs more than one number in common with its row.
MIN_FIELDS_TO_JUDGE = 4

_DITTO_MARKS = ("", '"', "〃")

_Hits = tuple[Hit, ...]
# The values of one field, each with its record and that one's main row.
_Values = list[tuple[Record, IndexedRow, Claim]]


class Surroundings:
    """For the records of one list, after their main rows have been read."""

    def __init__(self, records: Sequence[Record], index: ExcerptIndex) -> None:
        self._records = records
        self._index = index
        self._main_rows = sorted({record.row.at for record in records if record.row})
        self._owners = {it.row: record for record in records for it in (*record.children, record) if it.row}
        self._records_in_block = Counter(id(index.rows[at].block) for at in self._main_rows)
        self._used: set[Hit] = set()

    def place(self) -> None:
        fields: defaultdict[tuple[str, Hashable], _Values] = defaultdict(list)
        for record in self._records:
            if row := record.row:
                # Records of different kinds are judged apart.
                kind = row.table or tuple([claim.name for claim in record.claims])
                for claim in record.claims:
                    fields[claim.name, kind].append((record, row, claim))
        in_rows = {name for (name, _), values in fields.items() if _are_most_found(values, least=1)}
        for record in self._records:
            if record.row and _shares_one_number(record, in_rows):
                record.row = None
                for claim in record.claims:
                    claim.contradict()
        scattered = {kind for (_, kind), values in fields.items() if self._place_field(values)}
        for (_, kind), values in fields.items():
            if kind in scattered and not values[0][1].table:
                # Where records gather their values from all over a text, no line is truly theirs.
                _search_for_missing(values, self._anywhere)
        for record in (record for record in self._records if not record.row):
            # No row holds any of its values whole, but they may be wrapped.
            for claim in (claim for claim in record.claims if not claim.is_contradicted):
                place_lone_field(claim, self._index, self._owners)

    def _place_field(self, values: _Values) -> bool:
        """True if its values are scattered: most are printed, in many places, none near their records."""
        if _are_most_found(values, least=1):
            self._place_exceptions(values)
            return False
        for search in (self._above, self._nearby, self._in_joined_row):
            _search_for_missing(values, search)
            if _are_most_found(values, least=2):
                self._place_exceptions(values)
                return False
        _search_for_missing(values, self._anywhere)
        found = {claim.key for _, _, claim in values if claim.hits}
        return len(found) >= MIN_RECORDS_TO_JUDGE and _are_most_found(values, least=2)

    def _place_exceptions(self, values: _Values) -> None:
        """What a record has in a place of its own, unlike the others: in a note below, say, or not at all."""
        cited = {claim.hits[0].row for _, _, claim in values if claim.hits}
        _search_for_missing(values, lambda _, row, claim: self._filled_down(row, claim))
        _search_for_missing(values, lambda record, row, claim: self._in_rest(record, row, claim, cited))
        earlier = None
        for record, row, claim in sorted(values, key=lambda value: value[1].at):
            if claim.hits:
                earlier = row, claim
            elif earlier and not claim.is_contradicted and self._still_holds(*earlier, record, row, claim):
                claim.hits = earlier[1].hits

    def _above(self, _: Record, row: IndexedRow, claim: Claim) -> _Hits:
        return self._first_hit(self._index.labels_above(row), claim) or self._filled_down(row, claim)

    def _filled_down(self, row: IndexedRow, claim: Claim) -> _Hits:
        """A value printed once for several rows, as a date or merged cell, whose cell is left blank."""
        for column, source in self._printed_above.get(row, ()):
            # A blank amount means none.
            if not (any(row.cells[:column]) and self._index.wanted(claim).numbers):
                for hit in (hit for hit in self._index.hits(source, claim) if hit.cell == column):
                    return (hit,)
        return ()

    @cached_property
    def _printed_above(self) -> dict[IndexedRow, list[tuple[int, IndexedRow]]]:
        """For each table row: its blank columns, each with the last row that filled it."""
        sources: defaultdict[IndexedRow, list[tuple[int, IndexedRow]]] = defaultdict(list)
        last: dict[tuple[Hashable, int], IndexedRow] = {}
        for row in self._index.rows:
            if isinstance(row.block, Table) and row.role in (Role.RECORD, Role.FRAGMENT):
                for column, cell in enumerate(row.cells):
                    if cell not in _DITTO_MARKS:
                        last[row.table, column] = row
                    elif source := last.get((row.table, column)):
                        sources[row].append((column, source))
        return sources

    def _nearby(self, record: Record, row: IndexedRow, claim: Claim) -> _Hits:
        before, after = self._free_rows_around(record, row)
        if len(self._main_rows) < MIN_RECORDS_TO_JUDGE:
            before, after = ([it for it in rows if not it.is_like(row)] for rows in (before, after))
        return self._among([*before, row, *after], record, row, claim)

    def _in_rest(self, record: Record, row: IndexedRow, claim: Claim, cited: set[IndexedRow]) -> _Hits:
        before, after = self._free_rows_around(record, row)
        rest = [it for it in after if it.role is not Role.SUM and it not in cited and not it.is_like(row)]
        if not self._index.wanted(claim).numbers:
            return self._among(
                [*(it for it in before[-1:] if it not in cited), row, *rest], record, row, claim
            )
        # A line with as many figures as the next record's has no number elsewhere.
        neighbours = self._neighbours(row)
        is_complete = not row.table and any(self._index.rows[at].is_like(row) for at in neighbours)
        return () if is_complete and row in self._full_rows else self._among(rest, record, row, claim)

    @cached_property
    def _full_rows(self) -> set[IndexedRow | None]:
        return {
            it.row
            for it in self._records
            if 2 * sum(bool(claim.hits) for claim in it.claims) >= len(it.claims)
        }

    def _neighbours(self, row: IndexedRow) -> list[int]:
        """The main rows of the records before and after."""
        at = bisect_left(self._main_rows, row.at)
        return self._main_rows[max(at - 1, 0) : at] + self._main_rows[at + 1 : at + 2]

    def _free_rows_around(self, record: Record, row: IndexedRow) -> tuple[list[IndexedRow], list[IndexedRow]]:
        """Those before and after, up to the next records, and not in another's own paragraph or table."""
        last = max([row.at, *(child.row.at for child in record.children[-1:] if child.row)])
        neighbours = self._neighbours(row)
        start = max([row.at - MAX_ROWS_APART, 0, *(at + 1 for at in neighbours if at < row.at)])
        stop = min([last + MAX_ROWS_APART, *(at for at in neighbours if at > row.at)])
        free = [
            other
            for other in self._index.rows[start:stop]
            if self._owners.get(other, record) is record
            and (other.block is row.block or other.table or self._records_in_block[id(other.block)] != 1)
        ]
        return [it for it in free if it.at < row.at], [it for it in free if it.at > row.at]

    def _among(self, rows: list[IndexedRow], record: Record, row: IndexedRow, claim: Claim) -> _Hits:
        """Best in a place that nothing else has, in the same paragraph, and beside a fitting label."""

        def score(hit: Hit) -> tuple[float, ...]:
            label = round(label_fit(claim.name, hit, self._index.rows))
            return hit not in self._used, hit.row.block is row.block, label, -abs(hit.row.at - row.at)

        index, wanted = self._index, self._index.wanted(claim)
        others = [other for other in rows if other is not row and other.at in index.holding(claim)]
        if hits := [hit for other in others for hit in index.hits(other, claim)]:
            best: _Hits = (max(hits, key=score),)
        else:
            best = find_wrapped(wanted, rows) if wanted.squeezed and not wanted.numbers else ()
        self._used.update(best)
        record.further_rows += tuple(hit.row for hit in best)
        return best

    def _in_joined_row(self, record: Record, row: IndexedRow, claim: Claim) -> _Hits:
        """In a row of another table that also prints a value of the main row, such as an id."""
        index = self._index
        if not (holding := index.holding(claim)):
            return ()
        links = [index.holding(other) for other in record.claims if other.hits and other.hits[0].row is row]
        for link in sorted(links, key=len):
            if min(len(link), len(holding)) <= MAX_ROWS_READ:
                rows = (index.rows[at] for at in sorted(link & holding))
                if hits := self._first_hit((it for it in rows if it.table not in (None, row.table)), claim):
                    record.further_rows += (hits[0].row,)
                    return hits
        return ()

    def _anywhere(self, _: Record, row: IndexedRow, claim: Claim) -> _Hits:
        """The nearest above, or else below, but not in the rows of other records like it."""
        before, after = self._index.holding_around(claim, row.at, MAX_ROWS_READ)
        rows = (self._index.rows[at] for at in (*reversed(before), *after))
        if hits := self._first_hit((other for other in rows if not other.is_like(row)), claim):
            return hits
        pieces = self._index.wrapped(claim)
        return () if row.table and any(piece.row.is_like(row) for piece in pieces) else pieces

    def _still_holds(
        self, earlier_row: IndexedRow, earlier: Claim, record: Record, row: IndexedRow, claim: Claim
    ) -> bool:
        """What was printed above an earlier record holds for later ones, until its label comes again."""
        source = earlier.hits[0].row
        if earlier.key != claim.key or source.at >= row.at or (source.is_like(row) and not record.children):
            return False
        is_outside = source.at < earlier_row.at and source.block is not earlier_row.block
        if source.role is Role.RECORD and source.table == row.table:
            return False
        if not (isinstance(claim.value, str) or is_outside or source.role is Role.LABEL):
            return False
        label = label_beside(earlier.hits[0]).strip()
        _, after = self._free_rows_around(record, row)
        last = record.first_child_row() or row
        between = self._index.rows[max(source.at + 1, last.at - MAX_ROWS_READ) : last.at + 1]
        between += [other for other in after if other.block is row.block and not row.table]
        return not any(map(str.isalpha, label)) or not any(label in " ".join(it.cells) for it in between)

    def _first_hit(self, rows: Iterable[IndexedRow], claim: Claim) -> _Hits:
        return next(((hit,) for row in rows for hit in self._index.hits(row, claim)), ())


def _search_for_missing(values: _Values, search: Callable[[Record, IndexedRow, Claim], _Hits]) -> None:
    for record, row, claim in values:
        if not (claim.hits or claim.is_contradicted):
            claim.hits = search(record, row, claim)


def _are_most_found(values: _Values, least: int) -> bool:
    found = sum(bool(claim.hits) for _, _, claim in values)
    return found >= max(least, min(len(values) * MOST_SHARE, len(values) - 1))


def _shares_one_number(record: Record, in_rows: set[str]) -> bool:
    """Whether a single figure is all that ties the record to its row, as chance may to an invented one."""
    found = [claim for claim in record.claims if claim.hits]
    return (
        len(found) <= 1
        and not any(isinstance(claim.value, str) for claim in found)
        and not record.children
        and sum(claim.name in in_rows for claim in record.claims) >= MIN_FIELDS_TO_JUDGE
    )
