"""Tells tables that stand side by side from one table with an empty column in it."""

from collections.abc import Sequence
from itertools import pairwise

from chunkchef.service.reading.cells.kinds import CellKind, CellTexts, filled, has_figure, kind_of
from chunkchef.service.reading.outline.text_kinds import names_sum

# Two lists with more rows than this are not of the same length by chance.
MAX_ROWS_EQUAL_BY_CHANCE = 8
# In a long table, a few rows with one side empty are gaps in its data.
MIN_UNPAIRED_SHARE = 0.1


def are_separate(left: Sequence[CellTexts], right: Sequence[CellTexts]) -> bool:
    """Whether the cells on the two sides of an empty column are unrelated. Both have the same rows."""
    lefts, rights = ([place for place, row in enumerate(side) if filled(row) > 1] for side in (left, right))
    if (
        len(lefts) > len(rights) > 0
        and lefts[0] == rights[0]
        and _are_settings(right, rights, left[lefts[0]])
    ):
        return True
    if len(lefts) < 2 or len(rights) < 2 or _has_holes(left, lefts, right) or _has_holes(right, rights, left):
        return False
    left_names, right_names = (list(filter(None, row)) for row in (left[lefts[0]], right[rights[0]]))
    if right_names[: len(left_names)] == left_names and not has_figure(left_names):
        return True
    least = MIN_UNPAIRED_SHARE * max(len(lefts), len(rights))
    if _unpaired(right, rights, left) >= least:
        return True
    # An empty right side alone proves little: "Invoice, Amount" and "Paid on, Paid" are one table.
    if not _lists_amounts_by_name(right, rights):
        return False
    if _unpaired(left, lefts, right) >= least:
        return True
    return len(lefts) <= MAX_ROWS_EQUAL_BY_CHANCE and _lists_amounts_by_name(left, lefts)


def _are_settings(side: Sequence[CellTexts], places: Sequence[int], header: CellTexts) -> bool:
    """Labels and values, such as "VAT rate, 20%", the first of them level with a table's header."""
    pairs = ([kind_of(cell) for cell in side[place] if cell] for place in places)
    return (
        next(pairs) == [CellKind.WORDS, CellKind.AMOUNT]
        and all(kind_of(cell) is CellKind.WORDS for cell in header if cell)
        and all(len(pair) == 2 and pair[0] is CellKind.WORDS for pair in pairs)
    )


def _has_holes(side: Sequence[CellTexts], places: Sequence[int], other: Sequence[CellTexts]) -> bool:
    """Whether a side's records pause while the other's go on, as an order does beside its lines.

    A pause before a sum or a new header does not count.
    """
    return any(
        has_figure(side[after])
        and not any(map(names_sum, filter(None, side[after])))
        and any(filled(other[place]) > 1 and not any(side[place]) for place in range(before + 1, after))
        for before, after in pairwise(places)
        if after - before > 1
    )


def _unpaired(side: Sequence[CellTexts], places: Sequence[int], other: Sequence[CellTexts]) -> int:
    """How many of a side's records have nothing beside them. Sums and notes under a table are no records."""
    # The first row is the header.
    usual = list(map(kind_of, side[places[1]]))
    return sum(
        list(map(kind_of, side[place])) == usual and not any(map(names_sum, filter(None, side[place])))
        for place in places[2:]
        if not any(other[place])
    )


def _lists_amounts_by_name(side: Sequence[CellTexts], places: Sequence[int]) -> bool:
    """Each record starts with a name of its own, not a unit such as "pcs", and ends with an amount."""
    records = [list(filter(None, side[place])) for place in places[1:]]
    names = {record[0] for record in records}
    return len(names) == len(records) > 1 and all(
        kind_of(record[0]) is CellKind.WORDS and kind_of(record[-1]) is CellKind.AMOUNT for record in records
    )
