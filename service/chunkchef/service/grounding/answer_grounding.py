"""Grounds one answer in the excerpt that it was read from, step by step."""

from collections.abc import Callable, Iterator

from chunkchef.service.documents import Block, Excerpt, Role, Row
from chunkchef.service.grounding.alignment import Alignment
from chunkchef.service.grounding.columns import (
    are_all_found,
    contradict_copies,
    place_in_rows,
    place_row_for_row,
    spread_over_equal_cells,
)
from chunkchef.service.grounding.index import ExcerptIndex, RowSet
from chunkchef.service.grounding.labels import likeness
from chunkchef.service.grounding.list_fit import ListFit
from chunkchef.service.grounding.listed_cells import align_listed_cells
from chunkchef.service.grounding.lone_fields import place_lone_field
from chunkchef.service.grounding.paths import Path, Value, dotted_path
from chunkchef.service.grounding.records import AnswerClaims, Claim, Record
from chunkchef.service.grounding.rows import DIGIT, IndexedRow
from chunkchef.service.grounding.surroundings import place_in_surroundings
from chunkchef.service.grounding.transposed import place_transposed
from chunkchef.v1 import result_pb2


class Grounding:
    """Where an answer's values stand, and which of the excerpt's rows it accounts for."""

    def __init__(self, answer: AnswerClaims, own_rows: list[IndexedRow], cited_rows: set[IndexedRow]) -> None:
        self.answer = answer
        # The excerpt's rows, without the headings, labels and headers that it only repeats.
        self.own_rows = own_rows
        self.cited_rows = cited_rows
        # By file. They are built when first asked for, and merged evidence copies them.
        self.citations: dict[str, result_pb2.Evidence] = {}

    def rows_of(self, path: Path) -> list[tuple[Block, Row]]:
        """The rows that print the own scalars of the array element at `path`, its main row first."""
        record = self.answer.records.get(dotted_path(path))
        if record is None:
            return []
        rows = [hit.row for claim in record.claims for hit in claim.hits]
        # A record given twice for one row has no hits the second time, but still came from that row.
        is_copy = not rows and any(claim.is_contradicted for claim in record.claims)
        if record.row and (is_copy or record.row in rows):
            rows.insert(0, record.row)
        return [(row.block, row.row) for row in dict.fromkeys(rows)]


def ground(answer: Value, excerpt: Excerpt, beginning: str = "") -> Grounding:
    """The document's `beginning` shows how it writes numbers and dates."""
    return ground_in(answer, ExcerptIndex(excerpt, beginning))


def ground_in(
    answer: Value,
    index: ExcerptIndex,
    asked_rows: RowSet = frozenset(),
    is_derived: Callable[[Claim], bool] = lambda _: False,
    *,
    places_words: bool = True,
) -> Grounding:
    """`asked_rows` are those that the model was asked about; a record prefers them among equal rows.

    `is_derived` tells the values that the schema has the model work out, which choose no row.
    Lone fields without a figure take longest to find, and are left unplaced unless `places_words`.
    """
    claims, alignment = AnswerClaims(answer), Alignment(index, asked_rows, is_derived)
    cited: set[IndexedRow] = set()
    for path, records in claims.record_lists():
        fit = ListFit(path[-1], index, cited)
        if not place_row_for_row(records, index, fit):
            if not align_listed_cells(records, index, alignment, fit):
                alignment.align(records, fit)
            place_in_rows(records, index)
            if not are_all_found(records) and not place_transposed(records, index):
                place_in_surroundings(records, index)
            contradict_copies(records, index)
            spread_over_equal_cells(records, index)
        for record in records:
            cited.update(rows_accounted_for(record))
    for claim in claims.root.claims:
        if places_words or DIGIT.search(claim.key) or "@" in claim.key:
            place_lone_field(claim, index, cited)
    cited.update(rows_of_lone_fields(claims))
    return Grounding(claims, [row for row in index.rows if row.row.id not in index.repeated], cited)


def rows_of_lone_fields(answer: AnswerClaims) -> list[IndexedRow]:
    """A row such as "Shipping" is accounted for by a field of that name, but not by an equal total."""
    hits = [(claim.name, claim.hits[0].row) for claim in answer.root.claims if claim.hits]
    return [row for name, row in hits if likeness(name, " ".join(row.cells))]


def rows_accounted_for(record: Record) -> Iterator[IndexedRow]:
    if record.row is None:
        yield from (hit.row for claim in record.claims for hit in claim.hits)
        return
    if not (record.children and _is_childs_sibling(record.row, record.first_child_row())):
        yield record.row
    yield from record.further_rows


def _is_childs_sibling(row: IndexedRow, child: IndexedRow | None) -> bool:
    """{"date": …, "payments": […]} finds its date in the first payment's row, which is that payment's."""
    if child is None or (child.role is Role.FRAGMENT and child is not row):
        return False
    return bool(row.is_like(child) and child.filling().keys() <= row.filling().keys())
