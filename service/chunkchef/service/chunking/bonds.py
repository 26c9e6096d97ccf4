"""How much harm a cut between two rows would do."""

from enum import IntEnum

from chunkchef.service.documents import Excerpt, Paragraph, Role, Row

_LEADS = (Role.HEADING, Role.LABEL, Role.OPENING, Role.HEADER)


class Bond(IntEnum):
    NONE = 0
    # Between lines of one paragraph, above a sum or what may be the discount on the row above, or beside a
    # fragment where a new record begins.
    WEAK = 1
    # Between sentences of one line, or rows that may be halves of one record.
    FIRM = 2
    # A heading, label or opening tag, and what follows it.
    LEAD = 3
    # A table's header and its first row; a closing tag and what it closes.
    FIXED = 4


def bonds_in(excerpt: Excerpt) -> list[Bond]:
    """The bond above each of the excerpt's own rows."""
    bonds, last_role = list[Bond](), None
    # How many rows of furniture stand just above.
    running = 0
    record, none, weak, lead = Role.RECORD, Bond.NONE, Bond.WEAK, Bond.LEAD
    for block in excerpt.blocks:
        above, is_text = None, type(block) is Paragraph
        for row in block.rows:
            if row.id not in excerpt.repeated:
                if above is None:
                    bonds.append(lead if last_role in _LEADS else none)
                elif above.role is row.role is record and not (is_text and row.gap is not None):
                    bonds.append(weak if is_text or (_is_negative(row) and not _is_negative(above)) else none)
                else:
                    bonds.append(_bond(above, row, is_text))
                if above is None and row.role is Role.FRAGMENT and row.verbatim:
                    # The rest of a record, beyond a page's foot and the next one's head.
                    bonds[-running - 1 :] = [max(it, Bond.FIRM) for it in bonds[-running - 1 :]]
                last_role, running = row.role, running + 1 if row.role is Role.FURNITURE else 0
            above = row
    return bonds


def _is_negative(row: Row) -> bool:
    last = row.cells[-1] if row.cells else ""
    return "-" in last and (last[0] == "-" or last[-1] == "-" or last[1] == "-")


def _bond(before: Row, row: Row, is_text: bool) -> Bond:
    if row.role is Role.CLOSING or before.role is Role.HEADER:
        return Bond.FIXED
    # `<?xml …?>` leads to the root element.
    if before.role in _LEADS or (row.role is Role.OPENING and before.id == 0):
        return Bond.LEAD
    if is_text:
        return Bond.WEAK if row.gap is None or "\n" in row.gap else Bond.FIRM
    if Role.FRAGMENT in (before.role, row.role):
        # `| A7 | Bolt | 3 |` begins a record. Under it, `| | zinc-plated | |` and `| (old) | | |` do not.
        begins_record = row.cells[0] and not (row.role is Role.FRAGMENT and before.cells[0])
        return Bond.WEAK if begins_record else Bond.FIRM
    return Bond.WEAK if row.role is Role.SUM else Bond.NONE
