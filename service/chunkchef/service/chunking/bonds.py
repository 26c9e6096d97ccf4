"""How much harm a cut between two rows would do."""

from enum import IntEnum

from chunkchef.service.documents import Block, Paragraph, Role, Row

_LEADS = (Role.HEADING, Role.LABEL, Role.OPENING, Role.HEADER)


class Bond(IntEnum):
    NONE = 0
    # Lines of one paragraph; a sum and its rows; a fragment, and a row that begins a new record.
    WEAK = 1
    # Sentences of one line; rows that may be halves of one record.
    FIRM = 2
    # A heading, label or opening tag, and what follows it.
    LEAD = 3
    # A table's header and its first row; a closing tag and what it closes.
    FIXED = 4


def bond_between(before: Row, row: Row, block: Block) -> Bond:
    """`block` is that of `row`."""
    is_inside = row is not block.rows[0]
    if row.role is Role.CLOSING or (before.role is Role.HEADER and is_inside):
        return Bond.FIXED
    if before.role in _LEADS:
        return Bond.LEAD
    if not is_inside:
        return Bond.NONE
    if isinstance(block, Paragraph):
        return Bond.WEAK if row.gap is None or "\n" in row.gap else Bond.FIRM
    if Role.FRAGMENT in (before.role, row.role):
        # A record begins with its first cell, unless that is wrapped from the row before.
        begins_record = row.cells[0] and not (row.role is Role.FRAGMENT and before.cells[0])
        return Bond.WEAK if begins_record else Bond.FIRM
    return Bond.WEAK if row.role is Role.SUM else Bond.NONE
