"""The values of a list's records that their rows do not bear out."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from msgspec import Struct

from chunkchef.service.answers.mending.fields import (
    HABIT_SHARE,
    ListField,
    ListFields,
    cells_of,
    column_of,
    is_claimed,
    prints,
    stands_in,
)
from chunkchef.service.answers.mending.further_rows import FurtherRows
from chunkchef.service.answers.mending.joined_values import outvoted
from chunkchef.service.answers.mending.line_order import is_one_line, out_of_order
from chunkchef.service.answers.mending.titles import MIN_TITLE_LIKENESS, could_fill, has_value, title_fit
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import DIGIT, Hit, IndexedRow

_FIGURE = re.compile(r"\d\S*")


class Slip(Struct, eq=False):
    record: Record
    field: ListField
    # None if the record has no value, although its row does.
    claim: Claim | None
    # Its row prints the value, in the place of another field.
    is_misplaced: bool = False


def slips_in(
    records: Sequence[Record], fields: ListFields, further: FurtherRows, index: ExcerptIndex
) -> list[Slip]:
    looked_up = list(fields.looked_up.values())
    slips = [
        Slip(record, field, claim, bool(record.row and index.hits(record.row, claim)))
        for field in looked_up
        for record, claim in field.unfound
        if not _is_default(field, record, claim)
    ]
    slips += [Slip(record, fields.all[it.name], it) for record, it in dict.fromkeys(outvoted(looked_up))]
    misplaced = [
        *_under_other_titles(looked_up, index),
        *_in_other_columns(looked_up, index),
        *out_of_order(records, looked_up, index),
    ]
    slips += [Slip(record, fields.all[it.name], it, True) for record, it in dict.fromkeys(misplaced)]
    for field in (*looked_up, *fields.blank) if looked_up else ():
        untaken = {it: claim for it, claim, cell in further.passed_over(field) if _could_be(field, cell.text)}
        slips += [Slip(record, field, claim) for record, claim in untaken.items()]
        if len(field.values) < len(records):
            slips += _lacking(field, records)
        if len(field.elsewhere) > len(field.unfound):
            slips += _filled_in(field, records, index)
    return slips


def _is_default(field: ListField, record: Record, claim: Claim) -> bool:
    """0 or 1 for a blank amount or quantity, and "n/a" for a blank text. "000" is a code."""
    row, is_nothing = record.row, not (has_value(claim.key) or claim.key.startswith("00"))
    if not (is_nothing or claim.key == "+1") or row is None or claim.is_contradicted:
        return False
    if (cell := field.own_cell(row)) is None:
        return bool(row.names) or not DIGIT.search(claim.key) or not _has_spare_figure(record, cells_of(row))
    return not has_value(cell.text) and (is_nothing or not DIGIT.search(cell.text))


def _under_other_titles(fields: Sequence[ListField], index: ExcerptIndex) -> Iterator[tuple[Record, Claim]]:
    """Values under another title than their field's, with something else there. It takes no habit to tell."""

    def is_misplaced(field: ListField, record: Record, claim: Claim) -> bool:
        own = field.titled_cells(record.row, MIN_TITLE_LIKENESS)
        if any(stands_in(claim, it) for it in own) or not any(has_value(it.text) for it in own):
            return False
        if any(prints(it, claim, index) for it in own) or claim.hits[0].row is not record.row:
            return False
        # "total_due" has as much of the title "Total" as of "Tax due".
        if not field.titled_cells(record.row) and title_fit(field.name, claim.hits[0].column_name):
            return False
        for other in fields:
            cells = [it for it in other.titled_cells(record.row, MIN_TITLE_LIKENESS) if it.text]
            if len(cells) == 1 and stands_in(claim, cells[0]):
                # "2 kg" has both the quantity and the unit.
                sharers = (it for it in record.claims if it.name == other.name and it.hits != claim.hits)
                return not any(stands_in(it, cells[0]) for it in sharers)
        # No field has that column. A prompt may ask for it, but then in all records.
        is_passed_over = any(_could_be(field, it.text) and _has_spare_figure(record, [it]) for it in own)
        return is_passed_over and field.has_numbers and field.keeps_to_its_title

    for field in fields:
        values = field.values if field.has_numbers else field.sampled_values
        places = {(hit.row.names, hit.cell, hit.start): it for it in values for hit in it[1].hits}
        if any(is_misplaced(field, *value) for value in places.values()):
            yield from (value for value in field.values if value[1].hits and is_misplaced(field, *value))


def _in_other_columns(fields: Sequence[ListField], index: ExcerptIndex) -> Iterator[tuple[Record, Claim]]:
    """Values in the column where the other records have another field."""
    for table in dict.fromkeys(
        table for field in fields if not field.keeps_its_cell for table in field.columns
    ):
        own = {field: column for field in fields if (column := field.usual_column(table))}
        owners = {column: field for field, column in own.items()}
        for field, column in own.items():
            counts = field.columns[table]
            is_habit = counts[column] >= counts.total() * HABIT_SHARE
            wrong = (counts.keys() & owners.keys()) - {column}
            for record, claim in field.values if wrong else ():
                cell, hit = field.own_cell(record.row), next(iter(claim.hits), None)
                if (
                    (cell and hit and hit.row is cell.row and hit.row.table == table)
                    and (other := column_of(hit.row.names, hit.cell)) in wrong
                    and (is_habit or column in owners[other].columns[table] or _is_shared(record, claim))
                    and (DIGIT.search(cell.text) or _could_be(field, cell.text))
                    and not prints(cell, claim, index)
                ):
                    yield record, claim


def _is_shared(record: Record, claim: Claim) -> bool:
    return any(it is not claim and it.hits == claim.hits for it in record.claims)


def _filled_in(field: ListField, records: Sequence[Record], index: ExcerptIndex) -> Iterator[Slip]:
    """Another record's value for a blank cell. Merged cells lead their rows, or are all filled in."""
    rows = {record.row for record in records}
    filled = [
        (record, claim)
        for record, claim in field.elsewhere
        if claim.hits and claim.hits[0].row in rows and not (record.children or index.wanted(claim).dates)
        if (cell := field.own_cell(record.row)) and not cell.text
        if cell.row.row.verbatim or any(cell.row.cells[: cell.cell]) or claim.hits[0].start
    ]
    if len(filled) == 1 or len(field.values) < len(records) - len(filled):
        yield from (Slip(record, field, claim) for record, claim in filled)


def _lacking(field: ListField, records: Sequence[Record]) -> Iterator[Slip]:
    """Records without the field, whose rows have something under its name, or where the others have it."""
    holders = {record for record, _ in field.values}
    beside = {claim.name for record in holders for claim in record.claims}
    on_row: defaultdict[IndexedRow | None, list[Record]] = defaultdict(list)
    for record in records:
        on_row[record.row].append(record)
    lacking: defaultdict[Hashable, list[Record]] = defaultdict(list)
    for record in records:
        if record in holders or not (row := record.row) or not field.may_stand_in(row):
            continue
        titled, cell = field.titled_cells(row), field.own_cell(row)
        untaken = [
            it
            for it in (titled if cell in titled else filter(None, [cell]))
            if _could_be(field, it.text) and not any(is_claimed(other, it) for other in on_row[row])
        ]
        if untaken and cell in titled:
            yield Slip(record, field, None)
        elif untaken or (
            not (cell or row.names)
            # A debit has no credit, and no credit has a debit.
            and all(claim.name in beside for claim in record.claims)
            and _has_spare_figure(record, cells_of(row))
        ):
            lacking[row.table or (is_one_line(record) and row.line_shape())].append(record)
    filled: Counter[Hashable] = Counter()
    for record, claim in field.values if lacking else ():
        if (row := record.row) and claim.hits and (hit := claim.hits[0]).row is row:
            if not row.names:
                filled[row.line_shape()] += bool(DIGIT.search(hit.text)) and is_one_line(record)
            else:
                # A number picked out of a description is not there to pick in every row.
                filled[row.table] += 2 * (hit.end - hit.start) > len(row.cells[hit.cell])
    for kind, without in lacking.items():
        is_only_gap = field.has_numbers and len(without) == 1 <= filled[kind] == len(records) - 1
        if is_only_gap or filled[kind] >= (filled[kind] + len(without)) * HABIT_SHARE:
            yield from (Slip(record, field, None) for record in without)


def _could_be(field: ListField, cell: str) -> bool:
    """Whether the cell has a value like the field's others."""
    if not field.sample:
        return could_fill(field.name, cell)
    if cell.endswith("%") and not any(
        "%" in hit.row.cells[hit.cell] for it in field.sample for hit in it.hits
    ):
        return False
    return has_value(cell) and bool(DIGIT.search(cell) or not DIGIT.search(field.sample[0].key))


def _has_spare_figure(record: Record, places: Sequence[Hit]) -> bool:
    """The unit that is taken from "6 kg" leaves its figure spare."""
    figures = (
        Hit(place.row, place.cell, *it.span())
        for place in places
        for it in _FIGURE.finditer(place.row.cells[place.cell], place.start, place.end)
    )
    return not all(is_claimed(record, figure) for figure in figures)
