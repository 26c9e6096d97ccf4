"""Gives each record of a list its main row: the one that holds most of its values."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from itertools import chain, groupby

from msgspec import Struct

from chunkchef.service.documents import Role
from chunkchef.service.grounding.index import ExcerptIndex, RowSet
from chunkchef.service.grounding.list_fit import ListFit
from chunkchef.service.grounding.multi_row_records import lead_by_one_field, leave_fragments
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import IndexedRow

# A record's rows are sought from each of its rarest values in turn, since one may be misread.
RARE_VALUES = 4
# If just one row has this share of a record's values as whole cells, no cell is searched inside.
SURE_SHARE = 0.75
# Which column a field stands in is learnt from this many records, and this many rows for each.
MAX_VOTERS = 100
MAX_ROWS_A_VOTER = 8
# A paragraph of at most this many lines may be one record.
MAX_RECORD_LINES = 12
# In a list this long, this many fields with one value throughout are not used to choose a row.
MIN_RECORDS_FOR_CONSTANTS = 10
MIN_CONSTANTS = 3

_UNLIKELY_ROLES = (Role.HEADER, Role.FURNITURE)


class _RowChoice(Struct, eq=False, gc=False):
    """The rows for a record and for all that equal it."""

    record: Record
    # How many of its values each of the rows holds.
    held: int
    # Those rows, twice: one is removed when an equal record has it, and when any has.
    rows: list[int]
    free_rows: list[int]
    # Those that its group, its columns and its rarest value speak for, in order. Taken ones are removed.
    likeliest: list[int]
    # The first of the likeliest, which a record shares if no row is left for it.
    first: int
    # The rows that these records have got.
    taken: set[int]


class Alignment:
    def __init__(self, index: ExcerptIndex, asked_rows: RowSet, is_derived: Callable[[Claim], bool]) -> None:
        self._is_derived = is_derived
        self._index = index
        self._asked_rows = asked_rows
        self._constants: set[tuple[str, str]] = set()
        self._in_reach: dict[str, RowSet] = {}

    def align(self, records: Sequence[Record], fit: ListFit) -> None:
        known: dict[Hashable, _RowChoice] = {}
        self._constants = _constants_of(records)
        seekers: list[tuple[Record, _RowChoice]] = []
        for record in records:
            if record.children and (first_child := record.first_child_row()):
                record.row = self._parent_row(record, first_child)
            elif record.claims:
                values = record.values()
                if (candidates := known.get(values)) is None:
                    candidates = known[values] = self._candidates(record, fit)
                seekers.append((record, candidates))
        self._keep_fitting_columns(list(known.values()))
        self._share_out([(record, candidates) for record, candidates in seekers if candidates.rows])
        leave_fragments(records, self._index)
        lead_by_one_field([record for record, _ in seekers], self._index)

    def _candidates(self, record: Record, fit: ListFit) -> _RowChoice:
        # A tax rate of 20 that the model worked out is not evidence for the row dated "20 May".
        index, claims = self._index, [it for it in record.claims if not self._is_derived(it)] or record.claims
        held, first, rows = _fullest_rows(claims, index.with_whole_cell)
        if held < len(claims) and (len(rows) != 1 or held < len(claims) * SURE_SHARE):
            # What all records say, such as a policy's number and period, would draw them to a page's header.
            claims = [it for it in claims if (it.name, it.key) not in self._constants] or claims
            # Amounts are what models get wrong, so among equally rare values words lead.
            words_first = sorted(claims, key=lambda claim: not isinstance(claim.value, str))
            held, first, rows = _fullest_rows(words_first, index.holding)
        if len(rows) > 1:
            likely = rows
            if held < len(claims):
                _, _, likely = _fullest_rows(claims, lambda claim: rows & self._rows_in_reach(claim))
            if held == 1:
                # With a wrong amount, a priced line holds no more of its record than its group's title does.
                likely = likely & self._records_with_text or likely
            for claim in chain(*reversed(record.outer_claims)):
                likely = likely & self._rows_in_reach(claim) or likely
            likely = likely - self._unlikely_rows or likely
            likely = likely & self._asked_rows or likely
            likely = fit.best_of(likely)
            first = first & likely or likely
        return _RowChoice(
            record, held, sorted(rows), sorted(rows), sorted(first), min(first, default=0), set()
        )

    def _rows_in_reach(self, claim: Claim) -> RowSet:
        """The rows that hold the value, or whose label, paragraph or wrapped rest does."""
        if (found := self._in_reach.get(claim.key)) is None:
            holding = self._index.holding(claim)
            found = holding.union(*(self._rows_served_by[at] for at in holding if at in self._rows_served_by))
            self._in_reach[claim.key] = found
        return found

    @cached_property
    def _rows_served_by(self) -> dict[int, list[int]]:
        """For each row, the others whose records may take a value from it."""
        served: defaultdict[int, list[int]] = defaultdict(list)
        for _, block in groupby(self._index.rows, key=lambda row: id(row.block)):
            rows = list(block)
            whole = rows[0]
            for row in rows:
                for label in self._index.labels_above(row):
                    served[label.at].append(row.at)
                if row.table is None and len(rows) <= MAX_RECORD_LINES:
                    served[row.at] += [other.at for other in rows]
                elif row.role is Role.FRAGMENT:
                    served[row.at].append(whole.at)
                else:
                    whole = row
        return served

    @cached_property
    def _records_with_text(self) -> RowSet:
        return {row.at for row in self._index.rows if row.row.verbatim and row.role is Role.RECORD}

    @cached_property
    def _unlikely_rows(self) -> RowSet:
        index = self._index
        return {row.at for row in index.rows if row.role in _UNLIKELY_ROLES or row.row.id in index.repeated}

    def _keep_fitting_columns(self, all_candidates: list[_RowChoice]) -> None:
        """Tells the row `A | 1 | 2` from `A | 2 | 1`, by where the other records have their values."""
        ambiguous = [candidates for candidates in all_candidates if len(candidates.likeliest) > 1]
        if not ambiguous:
            return

        def places(candidates: _RowChoice, at: int) -> list[tuple[Hashable, int]]:
            """Each field, with its table's names, and a column of that row that prints it."""
            row, claims = self._index.rows[at], candidates.record.claims
            hits = ((claim, hit) for claim in claims for hit in self._index.cell_hits(row, claim))
            return [((row.names, claim.name), hit.cell) for claim, hit in hits if row.names]

        voters = all_candidates[:: len(all_candidates) // MAX_VOTERS + 1]
        votes = Counter(
            it for voter in voters for at in voter.likeliest[:MAX_ROWS_A_VOTER] for it in places(voter, at)
        )
        usual = dict(place for place, _ in reversed(votes.most_common())).items()
        for candidates in ambiguous:
            fits = {at: len(usual & places(candidates, at)) for at in candidates.likeliest}
            best = max(fits.values())
            candidates.likeliest = [at for at in fits if fits[at] == best]
            candidates.first = candidates.likeliest[0]

    def _share_out(self, seekers: list[tuple[Record, _RowChoice]]) -> None:
        """The surest choose first, so that a misread record does not take the row of a right one."""
        rows = self._index.rows
        taken: set[int] = set()
        ranks = [(-candidates.held, len(candidates.likeliest) > 1) for _, candidates in seekers]
        for turn in sorted(set(ranks)):
            last = -1
            for rank, (record, candidates) in zip(ranks, seekers, strict=True):
                if rank == turn and (at := _take_next(candidates.likeliest, last, taken)) is not None:
                    record.row = rows[at]
                    candidates.taken.add(at)
                last = record.row.at if record.row else last
        last = -1
        # As where a row gives a record for each of its values.
        are_rows_shared = len(seekers) >= 2 * len(taken)
        for record, candidates in seekers:
            if not record.row:
                # Any other row that holds as much will do: a free one, else one that no equal record has.
                may_share = self._fits_one_row(record, candidates)
                at = None if are_rows_shared and may_share else _take_next(candidates.free_rows, last, taken)
                if at is None and may_share:
                    at = _take_next(candidates.rows, last - 1, candidates.taken)
                record.row = rows[candidates.first if at is None else at]
                candidates.taken.add(record.row.at)
            last = record.row.at

    def _fits_one_row(self, record: Record, candidates: _RowChoice) -> bool:
        """Unlike a record that is gathered from several lines of prose."""
        printed = (claim for claim in record.claims if self._index.holding(claim))
        return bool(self._index.rows[candidates.first].table) or candidates.held >= len(list(printed))

    def _parent_row(self, record: Record, first_child: IndexedRow) -> IndexedRow:
        """The row with most of its values; among equals its first child's, or the nearest before that."""
        index = self._index
        own_rows = {first_child.at, *(outer.at for outer in index.above(first_child))}
        nearest = {
            at for claim in record.claims for at in index.holding_around(claim, first_child.at + 1, 1)[0]
        }
        held, fullest, _ = _fullest_rows(record.claims, index.holding)
        holding = [index.holding(claim) for claim in record.claims]

        def score(at: int) -> tuple[int, bool, bool, int]:
            held = sum(at in rows for rows in holding)
            return held, at in own_rows, not index.rows[at].is_like(first_child), at

        # A row elsewhere, as in a summary, must hold two of its values.
        elsewhere = fullest if held > 1 and len(fullest) == 1 else ()
        return index.rows[max({first_child.at, *nearest, *elsewhere}, key=score)]


def _constants_of(records: Sequence[Record]) -> set[tuple[str, str]]:
    """The fields with one value throughout a long list, if there are enough to outvote a record's own."""
    if len(records) < MIN_RECORDS_FOR_CONSTANTS:
        return set()
    sample = records[:: len(records) // MIN_RECORDS_FOR_CONSTANTS]
    constants = set.intersection(*({(it.name, it.key) for it in record.claims} for record in sample))
    return constants if len(constants) >= MIN_CONSTANTS else set()


def _fullest_rows(
    claims: Sequence[Claim], rows_with: Callable[[Claim], RowSet]
) -> tuple[int, RowSet, RowSet]:
    """How many of the values one row holds at most; such rows with the rarest value; and all such rows."""
    holders = sorted(filter(None, map(rows_with, claims)), key=len)
    if not holders:
        return 0, set(), set()
    if rows := holders[0].intersection(*holders[1:]):
        return len(holders), rows, rows
    found = []
    for rows in holders[:RARE_VALUES]:
        held = 0
        for others in holders:
            if common := rows & others:
                held, rows = held + 1, common
        found.append((held, rows))
    most, first = max(found, key=lambda each: each[0])
    return most, first, first.union(*(rows for held, rows in found if held == most))


def _take_next(rows: list[int], last: int, taken: set[int]) -> int | None:
    """Takes the first free row after `last` out of `rows`, or else the first free one of all."""
    while rows:
        after = bisect_right(rows, last)
        if (at := rows.pop(after if after < len(rows) else 0)) not in taken:
            taken.add(at)
            return at
    return None
