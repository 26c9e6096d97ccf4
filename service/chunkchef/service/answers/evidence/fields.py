"""Places a value that belongs to no row, such as an invoice's total."""

from collections.abc import Container

from chunkchef.service.answers.evidence.index import Index
from chunkchef.service.answers.evidence.labels import fit
from chunkchef.service.answers.evidence.records import Claim
from chunkchef.service.answers.evidence.rows import Hit

# Beside the fit of a label, which is worth up to 3.
RECORD_ROW_COST = 2.0
ALONE_SCORE = 0.1
EXACT_SCORE = 0.05


def place_field(claim: Claim, index: Index, record_rows: Container[int]) -> None:
    """Takes the place with the label that fits best; among equals, the first."""

    def score(hit: Hit) -> float:
        text = hit.row.printed.text
        is_alone = not (text[hit.start - 1 : hit.start].strip() or text[hit.end : hit.end + 1].strip())
        return (
            fit(claim.name, hit, index.rows)
            - RECORD_ROW_COST * (hit.row.index in record_rows)
            + ALONE_SCORE * is_alone
            + EXACT_SCORE * (hit.text == claim.wanted.text)
        )

    everywhere = range(len(index.rows))
    hits = index.hits(claim.wanted, everywhere, near=0)
    claim.hits = (max(hits, key=score),) if hits else index.wrapped(claim.wanted, everywhere)
