"""Numbers whose sign the model works out, as for a withdrawal, or gives in another field."""

import re
from collections.abc import Sequence
from decimal import Decimal

from chunkchef.service.answers.schema_graph import Shape
from chunkchef.service.answers.values import own_cells
from chunkchef.service.documents import Role
from chunkchef.service.grounding.debit_credit import side_named
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.lone_fields import hits_anywhere
from chunkchef.service.grounding.paths import Value, field_steps, value_at
from chunkchef.service.grounding.printed import whole_key
from chunkchef.service.grounding.records import AnswerClaims, Claim, Record
from chunkchef.service.grounding.rows import Hit

# Documents print these with a minus, and answers give them without.
_DEDUCTION = re.compile(
    r"(?i)discount|rebate|deduct|allowance|withh|refund|paid|payment|expense|fee|loss|saving|coupon"
    r"|rabatt|skonto|remise|descuento"
)


def names_deduction(name: str) -> bool:
    return bool(side_named(name) or _DEDUCTION.search(name))


def with_other_sign(claim: Claim, record: Record, index: ExcerptIndex) -> tuple[Hit, ...]:
    """Where the number stands with the other sign: in its record's rows, or anywhere for a lone field."""
    if not (numbers := index.wanted(claim).numbers):
        return ()
    negated = Claim(claim.field, claim.name, value := -Decimal(numbers[0]), whole_key(value))
    if not record.field:
        return tuple(hits_anywhere(negated, index)[:1])
    rows = (record.row, *record.further_rows) if record.row and any(it.hits for it in record.claims) else ()
    if rows and rows[0].row.verbatim:
        # A till prints an item's discount in the next line.
        rows += tuple(index.rows[rows[0].at + 1 : rows[0].at + 2])
    return tuple(hit for row in rows for hit in index.hits(row, negated))[:1]


def place_derived_signs(answer: AnswerClaims, index: ExcerptIndex, shape: Shape) -> None:
    for record in answer.records.values():
        for claim in record.claims:
            if not claim.hits and shape.derives(claim.field, "sign"):
                claim.hits = with_other_sign(claim, record, index)


def is_sign_elsewhere(unsigned: Sequence[Record], positive: Sequence[Record], answer: Value) -> bool:
    """As in {"amount": 12.5, "type": "debit"}, for a printed -12.50."""
    cells = [own_cells(value_at(answer, field_steps(it.field))).items() for it in (*unsigned, *positive)]
    shared = set(cells[0]).intersection(*cells[: len(unsigned)]).difference(*cells[len(unsigned) :])
    copied = {
        field_steps(it.name)
        for record in unsigned
        for it in record.claims
        if it.hits
        and it.hits[0].row.role in (Role.RECORD, Role.FRAGMENT, Role.TEXT)
        and not side_named(it.key)
    }
    marks = [cell for path, cell in shared if isinstance(cell, str | bytes) and path not in copied]
    return any(positive or isinstance(cell, bytes) or names_deduction(cell) for cell in marks)
