"""Places a list's values in their records' main rows, each field in the column that it mostly stands in."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from functools import partial

from chunkchef.service.documents import Role
from chunkchef.service.grounding.debit_credit import DebitsAndCredits
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import FULL_LIKENESS, label_fit, likeness
from chunkchef.service.grounding.list_fit import ListFit
from chunkchef.service.grounding.printed.words import squeeze
from chunkchef.service.grounding.records import Claim, FieldValues, Record
from chunkchef.service.grounding.rows import Hit, IndexedRow

# A column is a field's own if the records whose row has a number there take it: all but this share,
# or all but one, and at least this many. One fewer will do if the column's name says so too.
MAX_STRAY_SHARE = 0.1
MIN_OWN_RECORDS = 3
# A field has at most a debit and a credit column.
MAX_OWN_COLUMNS = 2
# A field usually stands in the column that has this share of its values as whole cells.
MIN_USUAL_SHARE = 0.5
# This many records show which columns a field may stand in, and whether a list may be in its rows' order.
SAMPLED_RECORDS = 4

_NONZERO_DIGIT = re.compile(r"[^\D0０٠]")


def place_row_for_row(records: Sequence[Record], index: ExcerptIndex, fit: ListFit) -> bool:
    """The usual case, with no search: the nth record is a table's nth row. True if all values are there."""
    # Records in groups are told apart by their groups, not by their order.
    if any(record.children or record.outer_claims != records[0].outer_claims for record in records):
        return False
    for rows in sorted(
        index.tables_by_length.get(len(records), ()), key=lambda it: fit.of(it[0]), reverse=True
    ):
        sample = range(0, len(rows), len(rows) // SAMPLED_RECORDS + 1)
        if all(_has_cell(rows[at], claim, index) for at in sample for claim in records[at].claims):
            for record, row in zip(records, rows, strict=True):
                record.row = row if record.claims else None
            place_in_rows(records, index)
            if are_all_found(records):
                return True
            for record in records:
                record.unplace()
    return False


def _has_cell(row: IndexedRow, claim: Claim, index: ExcerptIndex) -> bool:
    """A debit is printed without its sign."""
    return bool(index.cell_hits(row, claim) or index.unsigned_hits(row, claim))


def are_all_found(records: Sequence[Record]) -> bool:
    return all(claim.hits for record in records for claim in record.claims)


def place_in_rows(records: Sequence[Record], index: ExcerptIndex) -> None:
    tables: defaultdict[Hashable, defaultdict[str, FieldValues]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        if row := record.row:
            fields = tables[row.table, row.names]
            for claim in record.claims:
                fields[claim.name].append((row, claim))
    in_all_tables: defaultdict[str, FieldValues] = defaultdict(list)
    irregular = []
    for fields in tables.values():
        columns = _Columns(index)
        for name, values in fields.items():
            in_all_tables[name] += values
            if not columns.place(values) and values[0][0].names:
                irregular.append(values)
    sides = DebitsAndCredits(index)
    for values in in_all_tables.values():
        sides.settle(values)
    for values in irregular:
        if whole := [it for it in values if not _is_cut_off(*it, index)]:
            _contradict_by_column(whole, index)


def _is_cut_off(row: IndexedRow, claim: Claim, index: ExcerptIndex) -> bool:
    """Whether the value stands in the part of its record that comes after a page break."""
    if claim.hits or not row.row.verbatim or not (starts := index.starts_of_cut_records):
        return False
    _, below = index.holding_around(claim, row.at, 1)
    return any(starts.get(index.rows[at]) is row for at in below)


class _Columns:
    """The columns of one table. If price and amount print the same, the two fields get one each."""

    def __init__(self, index: ExcerptIndex) -> None:
        self._index = index
        self._used_columns: set[int] = set()
        self._used_hits: set[Hit] = set()

    def place(self, values: FieldValues) -> bool:
        """Places one field. True if all its values are whole cells of one column."""
        if self._place_in_usual_column(values) == len(values):
            return True
        index, ambiguous = self._index, []
        for row, claim in values:
            if not claim.hits:
                hits = (not row.names and index.cell_hits(row, claim)) or index.hits(row, claim)
                claim.hits = tuple(hits)
                if len(hits) > 1:
                    ambiguous.append(claim)
        if ambiguous:
            self._choose_places(ambiguous, values)
        return False

    def _choose_places(self, ambiguous: list[Claim], values: FieldValues) -> None:
        """For values that their row prints in several places."""
        votes = Counter(column for _, claim in values for column in {hit.cell for hit in claim.hits})

        def score(name: str, hit: Hit) -> tuple[int, float, bool]:
            return votes[hit.cell], label_fit(name, hit, self._index.rows), hit not in self._used_hits

        for claim in ambiguous:
            claim.hits = (max(claim.hits, key=partial(score, claim.name)),)
            self._used_hits.update(claim.hits)

    def _place_in_usual_column(self, values: FieldValues) -> int:
        """In the column that has most of the values as whole cells. How many it has."""
        readings, names, name = self._index.readings, values[0][0].names, values[0][1].name
        sample = values[:: len(values) // SAMPLED_RECORDS + 1]
        hits = {
            column: self._whole_cells(values, column)
            for column in range(len(names))
            if any(claim.key in readings[row.cells[column]] for row, claim in sample)
        }
        counts = {column: len(found) - found.count(()) for column, found in hits.items()}
        if max(counts.values(), default=0) < len(values) * MIN_USUAL_SHARE:
            return 0
        best = max(hits, key=lambda at: (counts[at], likeness(name, names[at]), at not in self._used_columns))
        self._used_columns.add(best)
        for (_, claim), found in zip(values, hits[best], strict=True):
            claim.hits = found
        return counts[best]

    def _whole_cells(self, values: FieldValues, column: int) -> list[tuple[Hit, ...]]:
        """For each value, its cell of that column. One that is spelt just like it need not be parsed."""
        readings = self._index.readings
        return [
            (Hit(row, column, 0, len(cell)),)
            if (cell := row.cells[column]) == claim.key
            else (Hit(row, column, *spans[0]),)
            if (spans := readings[cell].get(claim.key))
            else ()
            for row, claim in values
        ]


def _contradict_by_column(values: FieldValues, index: ExcerptIndex) -> None:
    """A number is wrong if its field's own column has another, whatever else prints it."""
    names, name = values[0][0].names, values[0][1].name
    votes = Counter(claim.hits[0].cell for _, claim in values if claim.hits)
    own = dict(votes.most_common(MAX_OWN_COLUMNS))
    if not own and len(values) < MIN_OWN_RECORDS:
        own = {at: 0 for at, title in enumerate(names) if likeness(name, title) >= FULL_LIKENESS}
    for column, count in own.items():
        differing = [
            claim
            for row, claim in values
            if not (claim.hits and claim.hits[0].cell == column)
            # Zero fills the unused one of a debit and a credit column.
            and _NONZERO_DIGIT.search(row.cells[column])
            and index.wanted(claim).numbers
            and not (claim.hits and any(hit.cell == column for hit in index.hits(row, claim)))
        ]
        strays = [claim for claim in differing if claim.hits]
        absent = [claim for claim in differing if not claim.hits]
        wrong = absent if count >= len(absent) or not votes else []
        if strays and _are_wrong(strays, count, names[column]):
            wrong += strays
        for claim in wrong:
            claim.contradict()


def _are_wrong(strays: list[Claim], in_column: int, column_name: str) -> bool:
    """Whether numbers that stand in other columns than most of their field's are misreadings."""
    if len(strays) <= (in_column + len(strays)) * MAX_STRAY_SHARE:
        return True
    # So few records prove little: a "Sale price" may stand in for the price.
    name = strays[0].name
    elsewhere = likeness(name, strays[0].hits[0].column_name)
    needed = MIN_OWN_RECORDS - (likeness(name, column_name) > elsewhere)
    return len(strays) == 1 and elsewhere < FULL_LIKENESS and in_column >= needed


def contradict_copies(records: Sequence[Record], index: ExcerptIndex) -> None:
    """A record that the answer gives twice, from a row that prints it once, is found only once."""
    sharers = Counter([record.row for record in records])
    seen: set[Hashable] = set()
    for record in records:
        row = record.row
        if row and sharers[row] > 1 and row.role is Role.RECORD and len(record.claims) > 1:
            mark = row, record.values(), *(child.values() for child in record.children)
            if mark in seen and any(len(index.hits(row, claim)) == 1 for claim in record.claims):
                for claim in record.claims:
                    claim.contradict()
            seen.add(mark)


def spread_over_equal_cells(records: Sequence[Record], index: ExcerptIndex) -> None:
    """Where a row gives a record for each month, equal amounts each get their own month's cell."""
    sharers, used = Counter([record.row for record in records]), set[Hit]()
    for record in (it for it in records if it.row and it.row.names and sharers[it.row] > 1):
        values = Counter([squeeze(claim.key) for claim in record.claims])
        for claim in (it for it in record.claims if it.hits and values[squeeze(it.key)] == 1):
            own = claim.hits[0]
            if len(cells := index.cell_hits(own.row, claim)) > 1:
                best = max(
                    cells, key=lambda it: (squeeze(it.column_name) in values, it not in used, it == own)
                )
                claim.hits = (best,)
                used.add(best)
