"""Places a list's values in their records' main rows, each field in the column that it mostly stands in."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from chunkchef.service.documents import Role
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import FULL_LIKENESS, label_fit, likeness
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import Hit, IndexedRow
from chunkchef.service.grounding.sides import Sides

# A column is a field's own if the records whose row has a number there take it: all but this share,
# or all but one, and at least this many. One fewer will do if the column's name says so too.
MAX_STRAY_SHARE = 0.1
MIN_OWN_RECORDS = 3
# A field has at most a debit and a credit column.
MAX_OWN_COLUMNS = 2
# The columns that a field may stand in are taken from this many of its records.
SAMPLED_RECORDS = 4

_NONZERO_DIGIT = re.compile(r"[^\D0０٠]")

# The values of one field, each with its record's row.
_Values = list[tuple[IndexedRow, Claim]]


def place_in_rows(records: Sequence[Record], index: ExcerptIndex) -> None:
    tables: defaultdict[Hashable, defaultdict[str, _Values]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        if row := record.row:
            fields = tables[row.table, row.names]
            for claim in record.claims:
                fields[claim.name].append((row, claim))
    in_all_tables: defaultdict[str, _Values] = defaultdict(list)
    irregular = []
    for fields in tables.values():
        columns = _Columns(index)
        for name, values in fields.items():
            in_all_tables[name] += values
            if not columns.place(values) and values[0][0].names:
                irregular.append(values)
    sides = Sides(index)
    for values in in_all_tables.values():
        sides.settle(values)
    for values in irregular:
        _contradict_by_column(values, index)


class _Columns:
    """Those of one table. Where two print the same, fields take one each."""

    def __init__(self, index: ExcerptIndex) -> None:
        self._index = index
        self._used_columns: set[int] = set()
        self._used_hits: set[Hit] = set()

    def place(self, values: _Values) -> bool:
        """Places one field. True if all its values are whole cells of one column."""
        votes: Counter[int] = Counter()
        if in_column := self._in_usual_column(values):
            for claim, hit in in_column:
                claim.hits = (hit,)
            self._used_columns.add(column := in_column[0][1].cell)
            votes[column] = len(in_column)
        if len(in_column) == len(values):
            return True
        index = self._index
        found = [(it, index.spaced_cell(row, it) or index.hits(row, it)) for row, it in values if not it.hits]
        votes.update(column for _, hits in found for column in {hit.cell for hit in hits})
        for claim, hits in found:
            if len(hits) > 1:
                scores = [
                    (
                        votes[hit.cell],
                        label_fit(claim.name, hit, self._index.rows),
                        hit not in self._used_hits,
                    )
                    for hit in hits
                ]
                self._used_hits.add(best := hits[scores.index(max(scores))])
                claim.hits = (best,)
            else:
                claim.hits = tuple(hits)
        return False

    def _in_usual_column(self, values: _Values) -> list[tuple[Claim, Hit]]:
        """The values that are whole cells of the column which has most of them, if that is half."""
        readings, names, name = self._index.readings, values[0][0].names, values[0][1].name
        sample = values[:: len(values) // SAMPLED_RECORDS + 1]
        hits = {
            column: [
                (claim, Hit(row, column, *span))
                for row, claim in values
                if (span := readings[row.cells[column]].get(claim.key))
            ]
            for column in range(len(names))
            if any(claim.key in readings[row.cells[column]] for row, claim in sample)
        }
        if not hits:
            return []
        best = max(
            hits, key=lambda at: (len(hits[at]), likeness(name, names[at]), at not in self._used_columns)
        )
        return hits[best] if 2 * len(hits[best]) >= len(values) else []


def _contradict_by_column(values: _Values, index: ExcerptIndex) -> None:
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
        are_strays_wrong = bool(strays) and _are_wrong(strays, count, names[column])
        for claim in (strays if are_strays_wrong else []) + (
            absent if count >= len(absent) or not votes else []
        ):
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
