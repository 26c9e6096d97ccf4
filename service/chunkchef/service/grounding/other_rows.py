"""The places outside a record's main row where its values may stand, from the nearest to the farthest."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from chunkchef.service.documents import Role, Table
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import label_beside, label_fit
from chunkchef.service.grounding.lone_fields import MAX_ROWS_READ
from chunkchef.service.grounding.printed.words import words_of
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import DIGIT, Hit, IndexedRow

# How far from its main row a record's other rows may be.
MAX_ROWS_APART = 40
# Fewer records do not show that each takes two rows, so a row like its own is taken for another record.
MIN_RECORDS_TO_JUDGE = 3

# A passage is this many lines to each side. It is about a record if it has this share of its values.
PASSAGE_LINES = 2
MIN_PASSAGE_SHARE = 0.33
# Or if this many stand in the figure's own line.
MIN_VALUES_BESIDE = 2
# Fewer may be another spelling of the same, as "Stk" is of "pcs".
MIN_WORD_LETTERS = 4

_DITTO_MARKS = ("", '"', "〃")

_Hits = tuple[Hit, ...]


class ClaimInRecord(NamedTuple):
    claim: Claim
    record: Record
    # The record's main row.
    row: IndexedRow


def word_before(hit: Hit) -> str:
    return "".join(words_of(hit.row.cells[hit.cell][: hit.start])[-1:])


def _is_clause_number(hit: Hit) -> bool:
    """The 8 of "8. Priority of endorsements" is no value, unless it numbers a heading above records."""
    return (
        not (hit.start or hit.row.table)
        and hit.text.isdigit()
        and hit.row.cells[hit.cell].startswith(". ", hit.end)
        and hit.row.role is not Role.HEADING
    )


def has_words_at(record: Record, place: Hit) -> bool:
    """True if `place` is "Berlin" in another row, and the record's row has an uncited "Hamburg" there."""
    row = record.row
    if row is None or row.names != place.row.names or not place.text[:1].isalpha():
        return False
    start = 0 if row.names else place.start
    text = "".join(row.cells[place.cell : place.cell + 1])[start : start + MIN_WORD_LETTERS + 1]
    hits = (hit for claim in record.claims for hit in claim.hits if hit.row is row)
    return sum(map(str.isalpha, text)) >= MIN_WORD_LETTERS and not any(
        hit.cell == place.cell and hit.start < start + MIN_WORD_LETTERS and start < hit.end for hit in hits
    )


class OtherRows:
    """For the records of one list."""

    def __init__(self, records: Sequence[Record], index: ExcerptIndex) -> None:
        self._index = index
        self._main_rows = sorted({record.row.at for record in records if record.row})
        self._records_in_block = Counter(id(index.rows[at].block) for at in self._main_rows)
        self._used: set[Hit] = set()
        self._free_rows: dict[Record, tuple[list[IndexedRow], list[IndexedRow]]] = {}
        # The record of each main row, and of each child's.
        self.owners = {it.row: record for record in records for it in (*record.children, record) if it.row}

    def above(self, sought: ClaimInRecord) -> _Hits:
        return self._first_hit(self._index.labels_above(sought.row), sought.claim) or self.filled_down(sought)

    def contradict_other_groups(self, values: Sequence[ClaimInRecord]) -> None:
        """Where a field names the groups, the name of another group is wrong, wherever it is printed."""
        index = self._index
        named = [it.claim for it in values if it.claim.hits and it.claim.hits[0].row.role is Role.LABEL]
        labels, names = {claim.hits[0].row for claim in named}, {claim.key for claim in named}
        has_subgroups = any(
            it.role is Role.LABEL for label in labels for it in index.rows[label.at + 1 : label.at + 2]
        )
        tables = {label.table for label in labels} - {None}

        def opens_group(label: IndexedRow) -> bool:
            return label.table in tables and index.rows[label.at - 1].role is Role.SUM

        for claim, _, row in values:
            if not claim.hits and claim.key in names:
                above = list(index.labels_above(row))
                if not labels.isdisjoint(above) or (not has_subgroups and any(map(opens_group, above))):
                    claim.contradict()

    def filled_down(self, sought: ClaimInRecord) -> _Hits:
        """A value printed once for several rows, as a date or merged cell, whose cell is left blank."""
        claim, _, row = sought
        for column, source in self._printed_above.get(row, ()):
            # A blank amount means none.
            if not (any(row.cells[:column]) and self._index.wanted(claim).numbers):
                for hit in self._index.hits(source, claim):
                    if hit.cell == column:
                        return (hit,)
        return ()

    def in_rest_of_row(self, sought: ClaimInRecord, cited: set[IndexedRow]) -> _Hits:
        """In a wrapped line or a note, but no other entry, sum or row that is `cited` for this field."""
        claim, record, row = sought
        before, after = self._free_rows_around(sought)
        above, rest = (
            [it for it in rows if it.role is not Role.SUM and it not in cited and not it.is_like(row)]
            for rows in (before[-1:], after)
        )
        if not self._index.wanted(claim).numbers:
            return self._among([*above, row, *rest], sought)
        # A line shaped like its neighbours' lacks no figure, so none is taken from the lines below it.
        is_row = not row.table and sum(bool(other.hits) for other in record.claims) > 1
        is_complete = is_row and any(self._index.rows[at].is_like(row) for at in self._neighbours(row))
        return () if is_complete else self._among(rest, sought)

    def nearby(self, sought: ClaimInRecord, *, in_entries: bool = True) -> _Hits:
        """Between the records before and after. A row like its own counts only `in_entries`."""
        before, after = self._free_rows_around(sought)
        if not in_entries or len(self._main_rows) < MIN_RECORDS_TO_JUDGE:
            before, after = ([it for it in rows if not it.is_like(sought.row)] for rows in (before, after))
        return self._among([*before, sought.row, *after], sought)

    def in_joined_row(self, sought: ClaimInRecord) -> _Hits:
        """In a row of another table that also prints a value of the main row, such as an id."""
        claim, record, row = sought
        index = self._index
        if not (holding := index.holding(claim)):
            return ()
        links = [index.holding(other) for other in record.claims if other.hits and other.hits[0].row is row]
        for link in sorted(links, key=len):
            if min(len(link), len(holding)) <= MAX_ROWS_READ:
                rows = (index.rows[at] for at in sorted(link & holding))
                joined = (it for it in rows if it.table not in (None, row.table) and it not in self.owners)
                if hits := self._first_hit(joined, claim):
                    record.further_rows += (hits[0].row,)
                    return hits
        return ()

    def anywhere(self, sought: ClaimInRecord) -> _Hits:
        """The nearest above, or else below, but not in another entry of a list."""
        claim, _, row = sought

        def is_entry(other: IndexedRow) -> bool:
            return bool(row.table and other.table and other in self.owners) or other.is_like(row)

        before, after = self._index.holding_around(claim, row.at, MAX_ROWS_READ)
        rows = (self._index.rows[at] for at in (*reversed(before), *after))
        if hits := self._first_hit((other for other in rows if not is_entry(other)), claim):
            return hits
        pieces = self._index.wrapped(claim)
        return () if row.table and any(is_entry(piece.row) for piece in pieces) else pieces

    def in_other_passage(self, sought: ClaimInRecord, words_before: Container[str]) -> _Hits:
        """A figure counts near more of its record's values, behind its label or one of `words_before`."""
        claim, record, row = sought
        index = self._index
        if not DIGIT.search(claim.key):
            return self.anywhere(sought)
        others = [index.holding(it) for it in record.claims if it is not claim and it.hits]
        before, after = index.holding_around(claim, row.at, MAX_ROWS_READ)

        def is_about_record(at: int) -> bool:
            around = range(at - PASSAGE_LINES, at + PASSAGE_LINES + 1)
            return sum(at in rows for rows in others) >= MIN_VALUES_BESIDE or (
                sum(not rows.isdisjoint(around) for rows in others) >= len(others) * MIN_PASSAGE_SHARE
            )

        rows = (index.rows[at] for at in (*reversed(before), *after) if is_about_record(at))
        for hit in self._hits((it for it in rows if not (it in self.owners and it.is_like(row))), claim):
            if word_before(hit) in words_before or label_fit(claim.name, hit, index.rows):
                record.further_rows += (hit.row,)
                return (hit,)
        return () if before or after else index.wrapped(claim)

    def printed_again(self, record: Record) -> tuple[IndexedRow, ...]:
        """The one other row with its rarest figure beside another of them, such as a summary's line."""
        index = self._index
        figures = [index.holding(it) for it in record.claims if it.hits and index.wanted(it).numbers]
        rarest = min(figures, key=len, default=frozenset())
        rows = {index.rows[at] for it in figures if it is not rarest for at in rarest & it} - {record.row}
        return tuple(rows) if len(rows) == 1 else ()

    def still_holds(self, earlier: ClaimInRecord, sought: ClaimInRecord) -> bool:
        """What was printed above an earlier record holds for later ones, until its label comes again."""
        claim, record, row = sought
        hit = earlier.claim.hits[0]
        source = hit.row
        if earlier.claim.key != claim.key or source.at >= row.at:
            return False
        if source.is_like(row) and (row.table or not record.children):
            return False
        if source is earlier.row and not record.children and has_words_at(record, hit):
            return False
        # A number that stands within the earlier record is that record's alone.
        is_over_both = source.at < earlier.row.at and source.block is not earlier.row.block
        if not (isinstance(claim.value, str) or is_over_both or source.role is Role.LABEL):
            return False
        label, last = label_beside(hit).strip(), record.first_child_row() or row
        between = self._index.rows[max(source.at + 1, last.at - MAX_ROWS_READ) : last.at + 1]
        between += [it for it in self._free_rows_around(sought)[1] if it.block is row.block and not it.table]
        return not any(map(str.isalpha, label)) or not any(label in " ".join(it.cells) for it in between)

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

    def _neighbours(self, row: IndexedRow) -> list[int]:
        """The main rows of the records before and after."""
        at = bisect_left(self._main_rows, row.at)
        return self._main_rows[max(at - 1, 0) : at] + self._main_rows[at + 1 : at + 2]

    def _free_rows_around(self, sought: ClaimInRecord) -> tuple[list[IndexedRow], list[IndexedRow]]:
        """Those before and after, up to the next records, and not in another's own paragraph."""
        _, record, row = sought
        if record in self._free_rows:
            return self._free_rows[record]
        last = max([row.at, *(child.row.at for child in record.children[-1:] if child.row)])
        neighbours = self._neighbours(row)
        start = max([row.at - MAX_ROWS_APART, 0, *(at + 1 for at in neighbours if at < row.at)])
        stop = min([last + MAX_ROWS_APART, *(at for at in neighbours if at > row.at)])
        free = [
            other
            for other in self._index.rows[start:stop]
            if self.owners.get(other, record) is record
            and (other.block is row.block or other.table or self._records_in_block[id(other.block)] != 1)
        ]
        before = [it for it in free if it.at < row.at and not self._closes_a_list(it)]
        self._free_rows[record] = before, [it for it in free if it.at > row.at]
        return self._free_rows[record]

    def _closes_a_list(self, row: IndexedRow) -> bool:
        """The total below an earlier record's priced lines is that record's."""
        above = self._index.rows[max(row.at - 1, 0)]
        return row.role is Role.SUM and not row.table and bool(above.row.verbatim)

    def _among(self, rows: list[IndexedRow], sought: ClaimInRecord) -> _Hits:
        """Best in a place that nothing else has, in the same paragraph, and beside a fitting label."""
        claim, record, row = sought

        def score(hit: Hit) -> tuple[float, ...]:
            label = round(label_fit(claim.name, hit, self._index.rows))
            return hit not in self._used, hit.row.block is row.block, label, -abs(hit.row.at - row.at)

        index = self._index
        holding = index.holding(claim)
        others = [other for other in rows if other is not row and other.at in holding]
        hits = list(self._hits(others, claim))
        best = (max(hits, key=score),) if hits else index.wrapped_in(rows, claim)
        self._used.update(best)
        record.further_rows += tuple(hit.row for hit in best)
        return best

    def _first_hit(self, rows: Iterable[IndexedRow], claim: Claim) -> _Hits:
        return next(((hit,) for hit in self._hits(rows, claim)), ())

    def _hits(self, rows: Iterable[IndexedRow], claim: Claim) -> Iterator[Hit]:
        return (hit for row in rows for hit in self._index.hits(row, claim) if not _is_clause_number(hit))
