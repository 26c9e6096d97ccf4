"""The values of a list's records that their rows do not bear out."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from itertools import combinations

from msgspec import Struct

from chunkchef.service.answers.mending.fields import (
    HABIT_SHARE,
    ListField,
    ListFields,
    TitledColumn,
    columns_of,
    is_claimed,
    whole_cell,
)
from chunkchef.service.answers.mending.line_order import is_one_line, out_of_order
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import FULL_LIKENESS, likeness
from chunkchef.service.grounding.printed import want
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import DIGIT, Hit, IndexedRow

# What a cell holds to say that it has no value.
_NO_VALUE = re.compile(
    r"[\W_0]*(?:n/?a|n\.a\.|none|null|nil|no|unknown|tb[ad]|not \w+|k\.? ?a\.?)?[\W_0]*",
    re.IGNORECASE,
)
# What a model gives for a blank amount or quantity.
_DEFAULT_KEYS = ("+0", "+1")
_FIGURE = re.compile(r"\d\S*")


class Slip(Struct, eq=False):
    record: Record
    field: ListField
    # None if the record has no value, although its row does.
    claim: Claim | None
    # Its row prints the value, in the place of another field.
    is_misplaced: bool = False


def slips_in(records: Sequence[Record], fields: ListFields, index: ExcerptIndex) -> list[Slip]:
    looked_up = list(fields.looked_up.values())
    slips = [
        Slip(record, field, claim, bool(record.row and index.hits(record.row, claim)))
        for field in looked_up
        for record, claim in field.unfound
        if not _is_default(field, record, claim)
    ]
    slips += _in_other_columns(looked_up, index)
    slips += [
        Slip(record, fields.looked_up[claim.name], claim, is_misplaced=True)
        for record, claim in out_of_order(records, fields.looked_up, index)
    ]
    for field in looked_up:
        if len(field.values) < len(records):
            slips += _lacking(fields, field, records)
    for field in fields.blank if looked_up else ():
        slips += [Slip(record, field, None) for record in records if _leaves_figure(fields, field, record)]
    return slips


def has_value(cell: str) -> bool:
    return not _NO_VALUE.fullmatch(cell)


def _is_default(field: ListField, record: Record, claim: Claim) -> bool:
    row = record.row
    if claim.key not in _DEFAULT_KEYS or row is None or claim.is_contradicted:
        return False
    if not row.names:
        return not _has_spare_figure(record, row)
    cell = field.own_cell(row)
    if cell is None:
        return True
    return not has_value(row.cells[cell]) and (claim.key == "+0" or not DIGIT.search(row.cells[cell]))


def _in_other_columns(fields: Sequence[ListField], index: ExcerptIndex) -> Iterator[Slip]:
    for table in dict.fromkeys(table for field in fields for table in field.columns):
        own = _own_columns(fields, table)
        owners = {column: field for field, column in own.items()}
        for field, column in own.items():
            counts = field.columns[table]
            is_habit = counts[column] >= counts.total() * HABIT_SHARE
            wrong = {
                other
                for other in counts
                if other != column
                and other in owners
                and (is_habit or column in owners[other].columns[table])
            }
            for record, claim in field.values if wrong else ():
                row = record.row
                if row and row.table == table and claim.hits and claim.hits[0].row is row:
                    cells = columns_of(row.names)
                    cell = cells.get(column)
                    if (
                        any(cells.get(other) == claim.hits[0].cell for other in wrong)
                        and cell is not None
                        and (DIGIT.search(row.cells[cell]) or _could_be(field, row.cells[cell]))
                        and all(hit.cell != cell for hit in index.hits(row, claim))
                    ):
                        yield Slip(record, field, claim, is_misplaced=True)


def _own_columns(fields: Sequence[ListField], table: Hashable) -> dict[ListField, TitledColumn]:
    """Each field's usual column, unless two have changed places against their names."""
    own = {field: column for field in fields if (column := field.usual_column(table))}
    for first, second in combinations(list(own), 2):
        if _are_crossed(first.name, own[first][0], second.name, own[second][0]):
            own[first], own[second] = own[second], own[first]
    return own


def _are_crossed(name: str, title: str, other_name: str, other_title: str) -> bool:
    """Whether each of two fields is in the column that has the other's name."""
    own = likeness(name, title), likeness(other_name, other_title)
    crossed = likeness(name, other_title), likeness(other_name, title)
    return crossed[0] > own[0] and crossed[1] > own[1] and (max(crossed) >= FULL_LIKENESS or not any(own))


def _lacking(fields: ListFields, field: ListField, records: Sequence[Record]) -> Iterator[Slip]:
    """Records without the field, whose rows have something where the others have it."""
    holders = {record for record, _ in field.values}
    lacking: defaultdict[Hashable, list[Record]] = defaultdict(list)
    for record in records:
        if record not in holders and (row := record.row):
            if not row.names:
                if _leaves_figure(fields, field, record):
                    yield Slip(record, field, None)
                elif is_one_line(record) and _has_spare_figure(record, row):
                    lacking[row.line_shape()].append(record)
            elif (cell := field.own_cell(row)) is not None and _is_untaken(field, record, row, cell):
                lacking[row.table].append(record)
    if not lacking:
        return
    filled: Counter[Hashable] = Counter()
    for record, claim in field.values:
        if (row := record.row) and claim.hits and (hit := claim.hits[0]).row is row:
            if not row.names:
                filled[row.line_shape()] += bool(DIGIT.search(hit.text)) and is_one_line(record)
            else:
                # A number picked out of a description is not there to pick in every row.
                filled[row.table] += 2 * (hit.end - hit.start) > len(row.cells[hit.cell])
    for kind, without in lacking.items():
        title, _ = field.usual_column(kind) or ("", 0)
        is_habit = filled[kind] >= max((filled[kind] + len(without)) * HABIT_SHARE, 1)
        if is_habit or (filled[kind] and field.has_title(title)):
            yield from (Slip(record, field, None) for record in without)


def _leaves_figure(fields: ListFields, field: ListField, record: Record) -> bool:
    """Whether a plain number or date stands in the field's place."""
    place = fields.untaken_figure(field, record)
    if place is None or not has_value(place.text) or place.text.endswith("%"):
        return False
    wanted = want(place.text)
    return bool(wanted.numbers or wanted.dates)


def _is_untaken(field: ListField, record: Record, row: IndexedRow, cell: int) -> bool:
    return _could_be(field, row.cells[cell]) and not is_claimed(record, whole_cell(row, cell))


def _could_be(field: ListField, cell: str) -> bool:
    """Whether the cell has a value for the field. "See below" is none for an amount, and nor is "10 %"."""
    if cell.endswith("%") and not any(
        "%" in hit.row.cells[hit.cell] for it in field.sample for hit in it.hits
    ):
        return False
    return has_value(cell) and bool(DIGIT.search(cell) or not DIGIT.search(field.sample[0].key))


def _has_spare_figure(record: Record, row: IndexedRow) -> bool:
    figures = (Hit(row, at, *it.span()) for at, cell in enumerate(row.cells) for it in _FIGURE.finditer(cell))
    return not all(is_claimed(record, figure) for figure in figures)
