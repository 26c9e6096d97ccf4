"""Gives each record of a list the row that it was read from."""

from bisect import bisect_left
from collections.abc import Sequence

from chunkchef.service.answers.evidence.index import Index
from chunkchef.service.answers.evidence.records import Claim, Record
from chunkchef.service.answers.evidence.rows import Role

# Candidates are the rows of a record's rarest values, this many for each, and the next rows in order.
RARE_VALUES = 3
ROWS_A_VALUE = 6
NEXT_ROWS = 3
# Each value in a row counts 1. Words count a little more, since amounts are what models get wrong.
WORDS_SCORE = 1.1
LABEL_SCORE = 0.5
# Order counts for less than any value, but tells equal rows apart.
FREE_SCORE = 0.3
NEXT_SCORE = 0.15
SAME_TABLE_SCORE = 0.15
RARITY_SCORE = 0.05


def align(records: Sequence[Record], index: Index) -> None:
    taken: set[int] = set()
    last = -1
    for record in records:
        first_child = next((child.row.index for child in record.children if child.row), None)
        if first_child is None:
            best = _best_row(record, index, taken, last)
        else:
            best = _best_parent_row(record, index, first_child)
        if best is not None:
            record.row, last = index.rows[best], best
            taken.add(best)


def _best_row(record: Record, index: Index, taken: set[int], last: int) -> int | None:
    values = _values(record.claims or record.listed, index)
    if not values:
        return None
    rows, keys = index.rows, index.keys
    inherited = [claim.wanted.keys for claim in record.parent_claims]
    table = rows[last].table if last >= 0 else None

    def score(at: int) -> tuple[float, bool, int]:
        row, row_keys = rows[at], keys[at]
        label_keys = keys[row.label] if row.label >= 0 else ()
        own = total = 0.0
        for wanted, weight, _ in values:
            if wanted <= row_keys:
                own += weight
            elif label_keys and wanted <= keys[row.label]:
                total += LABEL_SCORE
        if label_keys and inherited:
            total += LABEL_SCORE * sum(wanted <= keys[row.label] for wanted in inherited)
        total += FREE_SCORE * (at not in taken and row.role is not Role.HEADER)
        total += NEXT_SCORE * (last < at <= last + NEXT_ROWS) + SAME_TABLE_SCORE * (
            row.table is table is not None
        )
        return own and own + total, at > last, -abs(at - last)

    candidates = set(range(last + 1, min(last + 1 + NEXT_ROWS, len(rows))))
    for _, _, holders in values[:RARE_VALUES]:
        candidates.update(_around(holders, last))
        if (
            len(holders) == 1
            and all(wanted <= keys[holders[0]] for wanted, _, _ in values)
            and len(values) > 1
        ):
            return holders[0]
    if len(values[0][2]) > ROWS_A_VALUE and len(values) > 1:
        # No value is rare, but a few of them together may be.
        for together in (values, values[:RARE_VALUES], values[:2], values[1:RARE_VALUES]):
            if holders := index.holders(frozenset().union(*(wanted for wanted, _, _ in together))):
                candidates.update(_around(holders, last), _first_free(holders, taken))
                break
    return max(candidates, key=score)


def _best_parent_row(record: Record, index: Index, first_child: int) -> int:
    """The row with most of its values, of those nearest before its first child."""
    values = _values(record.claims, index)
    sheet = index.rows[first_child].sheet
    candidates = [
        at for _, _, holders in values for at in _up_to(holders, first_child) if index.rows[at].sheet is sheet
    ]

    def score(at: int) -> tuple[int, bool, int]:
        held = sum(wanted <= index.keys[at] for wanted, _, _ in values)
        return held, at == first_child or index.rows[at].table is not index.rows[first_child].table, at

    label = index.rows[first_child].label
    if any(at == label for at in candidates):
        return label if score(label)[0] >= score(first_child)[0] else first_child
    return max(candidates, key=score, default=first_child)


def _values(claims: Sequence[Claim], index: Index) -> list[tuple[frozenset[str], float, list[int]]]:
    """The keys, weight and rows of each value that some row holds, the rarest first."""
    values = [
        (
            claim.wanted.keys,
            (1 if claim.wanted.numbers else WORDS_SCORE) + RARITY_SCORE / len(holders),
            holders,
        )
        for claim in claims
        if (holders := index.holders(claim.wanted.keys))
    ]
    return sorted(values, key=lambda value: len(value[2]))


def _around(holders: list[int], last: int) -> list[int]:
    if len(holders) <= ROWS_A_VALUE:
        return holders
    after = bisect_left(holders, last + 1)
    return holders[max(after - 1, 0) : after + ROWS_A_VALUE]


def _up_to(holders: list[int], last: int) -> list[int]:
    after = bisect_left(holders, last + 1)
    return holders[max(after - ROWS_A_VALUE, 0) : after]


def _first_free(holders: list[int], taken: set[int]) -> list[int]:
    """For an answer in another order than the document's. Taken rows mostly come first, hence a bisection."""
    at = bisect_left(holders, True, key=lambda holder: holder not in taken)
    return holders[at : at + 1]
