"""Inner lists that are cells of their record's row: {"item": "Shirt", "options": ["red", "small"]}.

Each element would otherwise take a row of its own, as those of {"person": "Ann", "amounts": [4, 5]} do.
"""

from collections.abc import Sequence
from itertools import groupby

from chunkchef.service.documents import Role
from chunkchef.service.grounding.alignment import Alignment
from chunkchef.service.grounding.index import ExcerptIndex, RowSet
from chunkchef.service.grounding.list_fit import ListFit
from chunkchef.service.grounding.records import Claim, Record


def align_listed_cells(
    elements: Sequence[Record], index: ExcerptIndex, alignment: Alignment, fit: ListFit
) -> bool:
    """Gives the elements of each list one row. False, with nothing done, unless most lists have one."""
    if not elements[0].outer_claims or any(it.children for it in elements):
        return False
    lists = [list(group) for _, group in groupby(elements, lambda it: id(it.outer_claims[-1]))]
    votes = [_are_of_one_row(group, index) for group in lists]
    if votes.count(True) <= votes.count(False):
        return False
    wholes = []
    for group in lists:
        *outer, own = group[0].outer_claims
        claims = [claim for it in group for claim in it.claims if _rows_with(claim, index)]
        wholes.append(Record("", own + claims, tuple(outer), []))
    alignment.align(wholes, fit)
    for whole, group in zip(wholes, lists, strict=True):
        for element in (it for it in group if any(_rows_with(claim, index) for claim in it.claims)):
            element.row = whole.row
    return True


def _are_of_one_row(elements: Sequence[Record], index: ExcerptIndex) -> bool | None:
    """None unless two of them print different values: equal ones may as well come from equal rows."""
    common: RowSet | None = None
    printed = set()
    for element in elements:
        found = {claim.key: rows for claim in element.claims if (rows := _rows_with(claim, index))}
        printed.add(frozenset(found))
        for rows in found.values():
            if not (common := rows if common is None else common & rows):
                return False
    return True if len(printed - {frozenset()}) > 1 else None


def _rows_with(claim: Claim, index: ExcerptIndex) -> RowSet:
    """None for the "Colour" of {"name": "Colour", "value": "red"}, which is a column's name."""
    rows = index.with_whole_cell(claim) or index.holding(claim)
    return frozenset() if all(index.rows[at].role is Role.HEADER for at in rows) else rows
