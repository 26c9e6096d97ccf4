"""Places a value that belongs to no row, such as an invoice's total."""

from collections.abc import Container

from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import label_fit
from chunkchef.service.grounding.printed.words import words_of
from chunkchef.service.grounding.records import Claim
from chunkchef.service.grounding.rows import DIGIT, Hit, IndexedRow

# Of a value that very many rows hold, this many of the first and of the last are read.
MAX_ROWS_READ = 100
# Beside the fit of a label, which is worth up to 3.
RECORD_ROW_COST = 2.0


def place_lone_field(claim: Claim, index: ExcerptIndex, record_rows: Container[IndexedRow]) -> None:
    """Takes the place with the label that fits best; among equals, the first that stands alone."""
    words = set(words_of(claim.name))

    def score(hit: Hit) -> tuple[float, int, bool]:
        cell = hit.row.cells[hit.cell]
        is_alone = not (cell[hit.start - 1 : hit.start].strip() or cell[hit.end : hit.end + 1].strip())
        fit = label_fit(claim.name, hit, index.rows) - RECORD_ROW_COST * (hit.row in record_rows)
        # `rent_2026` is in the column "2026", and `buyer.city` under the heading "Buyer".
        titles = [hit.column_name, *(cell for it in index.labels_above(hit.row) for cell in it.cells)]
        return fit, len(words.intersection(words_of(" ".join(titles)))), is_alone

    hits = hits_anywhere(claim, index)
    claim.hits = (max(hits, key=score),) if len(hits) > 1 else tuple(hits) or index.wrapped(claim)


def hits_anywhere(claim: Claim, index: ExcerptIndex) -> list[Hit]:
    if len(index.rows) <= MAX_ROWS_READ and DIGIT.search(claim.key):
        # In an invoice, reading the few rows that have its digits is quicker than indexing them all.
        return [hit for row in index.with_digits_of(claim) for hit in index.hits(row, claim)]
    _, first = index.holding_around(claim, 0, MAX_ROWS_READ)
    last, _ = index.holding_around(claim, len(index.rows), MAX_ROWS_READ)
    return [hit for at in sorted({*first, *last}) for hit in index.hits(index.rows[at], claim)]
