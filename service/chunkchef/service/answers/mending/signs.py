"""Numbers marked `"x-derived": "sign"`, whose sign the model works out, as for a withdrawal."""

from decimal import Decimal

from chunkchef.service.answers.schema_graph import Shape
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.lone_fields import hits_anywhere
from chunkchef.service.grounding.printed import whole_key
from chunkchef.service.grounding.records import AnswerClaims, Claim


def place_with_other_sign(answer: AnswerClaims, index: ExcerptIndex, shape: Shape) -> None:
    for record in answer.records.values():
        for claim in record.claims:
            if (
                claim.hits
                or type(claim.value) not in (int, Decimal)
                or not shape.derives(claim.field, "sign")
            ):
                continue
            negated = Claim(claim.field, claim.name, value := -Decimal(claim.value), whole_key(value))
            if record is answer.root:
                claim.hits = tuple(hits_anywhere(negated, index)[:1])
            elif record.row and any(other.hits for other in record.claims):
                rows = (record.row, *record.further_rows)
                claim.hits = tuple(hit for row in rows for hit in index.hits(row, negated))[:1]
