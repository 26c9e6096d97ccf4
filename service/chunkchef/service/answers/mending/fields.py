"""The fields of one list of records: where each usually stands, and which are looked up at all."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache

from chunkchef.service.answers.mending.line_titles import figure_under, title_of
from chunkchef.service.answers.mending.near_misses import is_figure, is_sign_lost, near_misses
from chunkchef.service.answers.schema_graph import shape_of
from chunkchef.service.answers.values import members, own_cells
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import CACHED_NAMES, FULL_LIKENESS, likeness
from chunkchef.service.grounding.other_rows import has_words_at
from chunkchef.service.grounding.paths import Value, dotted_path, field_steps, value_at
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import DIGIT, Hit, IndexedRow
from chunkchef.service.grounding.sides import side_named

# Fewer records do not show what is general.
MIN_RECORDS = 3
# What this share of the records do is the list's habit, and the others are held to it.
HABIT_SHARE = 0.8
# A figure is generally printed if this share of the records have it in their own rows.
MIN_IN_ROWS_SHARE = 0.5
# Or this share anywhere, where more is found by chance.
MIN_ANYWHERE_SHARE = 0.8
# A translation or a tidied name is often the printed word, so words need more: this share, or all but one
# of this many.
MIN_WORDS_SHARE = 0.9
MIN_WORDS_RECORDS = 5
# A field whose values mostly have more words than this is prose.
MAX_PLAIN_WORDS = 12
SAMPLED_VALUES = 9

# Documents print these with a minus, and answers give them without.
_DEDUCTION = re.compile(
    r"discount|rebate|deduct|allowance|withh|refund|paid|payment|expense|fee|loss|rabatt|skonto|remise|descuento",
    re.IGNORECASE,
)

# A column's title, and how many before it have the same.
TitledColumn = tuple[str, int]


@lru_cache(maxsize=CACHED_NAMES)
def columns_of(names: tuple[str, ...]) -> dict[TitledColumn, int]:
    """In XML and JSON a field has another position in each record, so columns are known by title."""
    seen: Counter[str] = Counter()
    columns = {}
    for position, name in enumerate(names):
        columns[name, seen[name]] = position
        seen[name] += 1
    return columns


@lru_cache(maxsize=CACHED_NAMES)
def _column_named(name: str, titles: tuple[str, ...]) -> int | None:
    return next((at for at, title in enumerate(titles) if likeness(name, title) >= FULL_LIKENESS), None)


@lru_cache(maxsize=CACHED_NAMES)
def is_worked_out(schema: str, field: str) -> bool:
    """Whether the schema says that the model chooses or derives the value."""
    shape = shape_of(schema)
    for step in field_steps(field):
        if shape.is_derived:
            return True
        shape = shape.member(step if isinstance(step, str) else None)
    return shape.is_derived or shape.is_choice


def names_deduction(name: str) -> bool:
    return bool(side_named(name) or _DEDUCTION.search(name))


class ListField:
    def __init__(self, name: str, values: list[tuple[Record, Claim]], index: ExcerptIndex) -> None:
        self.name = name
        self.values = values
        self.unfound = [(record, claim) for record, claim in values if not claim.hits]
        self._index = index

    @cached_property
    def sample(self) -> list[Claim]:
        return [claim for _, claim in self.values[:: len(self.values) // SAMPLED_VALUES + 1]]

    @property
    def is_prose(self) -> bool:
        long = sum(type(it.value) is str and it.value.count(" ") >= MAX_PLAIN_WORDS for it in self.sample)
        return 2 * long > len(self.sample)

    @property
    def has_figures(self) -> bool:
        return 2 * sum(is_figure(self._index.wanted(claim)) for claim in self.sample) > len(self.sample)

    @cached_property
    def columns(self) -> dict[Hashable, Counter[TitledColumn]]:
        """For each table: how many of the values stand in each column of their records' rows."""
        places = Counter(
            [
                (row.table, row.names, claim.hits[0].cell)
                for record, claim in self.values
                if claim.hits and (row := claim.hits[0].row) is record.row and row.names
            ]
        )
        columns: defaultdict[Hashable, Counter[TitledColumn]] = defaultdict(Counter)
        for (table, names, cell), count in places.items():
            columns[table][names[cell], names[:cell].count(names[cell])] += count
        return dict(columns)

    def usual_column(self, table: Hashable) -> TitledColumn | None:
        counts = self.columns.get(table)
        return max(counts, key=counts.__getitem__) if counts else None

    def own_cell(self, row: IndexedRow) -> int | None:
        """The row's cell in the field's usual column, or else in the one of its name."""
        if usual := self.usual_column(row.table):
            cell = columns_of(row.names).get(usual)
        else:
            cell = _column_named(self.name, row.names)
        if cell is None or (side_named(row.names[cell]) and not row.cells[cell]):
            sides = (
                at for at, title in enumerate(row.names) if row.cells[at] and self._takes_side(row, title)
            )
            return next(sides, cell)
        return cell

    def has_title(self, title: str) -> bool:
        """An amount has the titles of both the debit and the credit column."""
        is_amount = side_named(title) and likeness(self.name, "amount") >= FULL_LIKENESS
        return bool(is_amount) or likeness(self.name, title) >= FULL_LIKENESS

    def _takes_side(self, row: IndexedRow, title: str) -> bool:
        if side_named(self.name) or not side_named(title):
            return False
        return self.has_title(title) or (title, 0) in self.columns.get(row.table, ())


class ListFields:
    """`known` are the fields that were looked up in earlier rounds or other chunks."""

    def __init__(
        self,
        records: Sequence[Record],
        index: ExcerptIndex,
        schema: str,
        answer: Value,
        known: Container[str],
    ) -> None:
        self._index = index
        self._answer = answer
        self._first_row = next((record.row for record in records if record.row), None)
        values: defaultdict[str, list[tuple[Record, Claim]]] = defaultdict(list)
        for record in records:
            for claim in record.claims:
                values[claim.name].append((record, claim))
        self.all = {name: ListField(name, of_field, index) for name, of_field in values.items()}
        self.copied = {
            name: field
            for name, field in self.all.items()
            if not is_worked_out(schema, field.values[0][1].field) and (name in known or not field.is_prose)
        }
        self.looked_up = {
            name: field for name, field in self.copied.items() if name in known or self._is_printed(field)
        }
        # Those that are null in every record.
        first = records[0].field if records else ""
        self.blank = [
            ListField(name, [], index)
            for path, item in (members(value_at(answer, field_steps(first))) if records else ())
            if item is None
            and all(type(step) is str for step in path)
            and (name := dotted_path(path)) not in self.all
            and not is_worked_out(schema, first + name)
        ]

    def near_cells(self, record: Record, claim: Claim) -> Iterator[Hit]:
        """What the value may be a misreading of: places in its row that no other field has."""
        if row := record.row:
            wanted = self._index.wanted(claim)
            for column, cell in enumerate(row.cells):
                for span in near_misses(wanted, self._index.printed_by(cell)) if cell else ():
                    if not is_claimed(record, hit := Hit(row, column, *span)):
                        yield hit

    def untaken_figure(self, field: ListField, record: Record) -> Hit | None:
        """A figure in the field's column, or under its title, that the record does not have."""
        row, place = record.row, None
        if row and row.names:
            place = None if (cell := field.own_cell(row)) is None else whole_cell(row, cell)
        elif row and (title := title_of(field.name, self._first_row or row, self._index)):
            place = figure_under(title, row)
        return place if place and DIGIT.search(place.text) and not is_claimed(record, place) else None

    def _is_printed(self, field: ListField) -> bool:
        if not field.unfound:
            return True
        count = len(field.values)
        found = [(record, claim) for record, claim in field.values if claim.hits]
        if not field.has_figures:
            if count >= MIN_WORDS_RECORDS and len(found) >= min(count * MIN_WORDS_SHARE, count - 1):
                return True
            if self._are_of_other_rows(field, found):
                return True
            # Few words are printed if the others are all but printed.
            are_few = len(field.unfound) <= min(max(len(found), 1), MIN_WORDS_RECORDS)
            return are_few and all(any(self.near_cells(*value)) for value in field.unfound)
        if self._is_sign_elsewhere(field):
            return False
        if all(it.row and self._index.hits(it.row, claim) for it, claim in field.unfound):
            # Each stands in its row, in another field's place.
            return True
        found = [value for value in found if not self._echoes(field, *value)]
        in_rows = sum(claim.hits[0].row is record.row for record, claim in found)
        if count >= MIN_RECORDS and (
            in_rows >= count * MIN_IN_ROWS_SHARE or len(found) >= min(count * MIN_ANYWHERE_SHARE, count - 1)
        ):
            return True
        sample = field.unfound[:: len(field.unfound) // SAMPLED_VALUES + 1]
        near = sum(any(self.near_cells(*value)) for value in sample) * len(field.unfound) / len(sample)
        if near and in_rows + near >= count * MIN_IN_ROWS_SHARE:
            return True
        return count < MIN_RECORDS and (
            any(self.untaken_figure(field, record) for record, _ in field.unfound)
            or any(len(record.claims) > 1 and all(it.hits for it in record.claims) for record, _ in found)
        )

    def _are_of_other_rows(self, field: ListField, found: list[tuple[Record, Claim]]) -> bool:
        """Whether the words that are not found are other records' own, which no translation is."""
        places = {
            claim.key: claim.hits[0] for record, claim in found if not self._echoes(field, record, claim)
        }

        def is_of_other_row(record: Record, claim: Claim) -> bool:
            place = places.get(claim.key)
            if place is None or claim.is_contradicted:
                return place is not None
            is_whole = not place.row.names or place.text == place.row.cells[place.cell]
            return is_whole and has_words_at(record, place)

        return len(field.unfound) <= len(found) and all(is_of_other_row(*value) for value in field.unfound)

    def _echoes(self, field: ListField, record: Record, claim: Claim) -> bool:
        """A line total that the model works out is found in the price's cell wherever the quantity is 1."""
        return any(
            other.hits == claim.hits and len(self.all[other.name].unfound) < len(field.unfound)
            for other in record.claims
        )

    def _is_sign_elsewhere(self, field: ListField) -> bool:
        """As in {"amount": 12.5, "type": "debit"} or {"discount": 12.5}, for a printed -12.50."""
        if any(claim.key[0] == "-" for _, claim in field.values):
            return False
        unsigned = [record for record, claim in field.unfound if self._lost_sign(record, claim)]
        if 2 * len(unsigned) <= len(field.unfound):
            return False
        if names_deduction(field.name):
            return True
        negative = [own_cells(value_at(self._answer, field_steps(record.field))) for record in unsigned]
        shared = set(negative[0].items()).intersection(*(cells.items() for cells in negative[1:]))
        found = {field_steps(it.name) for record in unsigned for it in record.claims if it.hits}
        marks = {(path, cell) for path, cell in shared if isinstance(cell, str | bytes) and path not in found}
        positive = [record for record, claim in field.values if claim.hits]
        for record in positive:
            marks -= own_cells(value_at(self._answer, field_steps(record.field))).items()
        return any(positive or isinstance(cell, bytes) or names_deduction(str(cell)) for _, cell in marks)

    def _lost_sign(self, record: Record, claim: Claim) -> bool:
        cells = record.row.cells if record.row else ()
        return any(is_sign_lost(self._index.wanted(claim), self._index.printed_by(cell)) for cell in cells)


def is_claimed(record: Record, place: Hit) -> bool:
    return any(
        hit.row is place.row and hit.cell == place.cell and hit.start < place.end and place.start < hit.end
        for claim in record.claims
        for hit in claim.hits
    )


def whole_cell(row: IndexedRow, cell: int) -> Hit:
    return Hit(row, cell, 0, len(row.cells[cell]))
