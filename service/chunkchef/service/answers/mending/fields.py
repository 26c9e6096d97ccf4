"""The fields of one list of records: where each usually stands, and which are looked up at all."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import islice

from chunkchef.service.answers.mending import prompts
from chunkchef.service.answers.mending.near_misses import is_figure, near_misses
from chunkchef.service.answers.mending.signs import is_sign_elsewhere, names_deduction, with_other_sign
from chunkchef.service.answers.mending.state import Source
from chunkchef.service.answers.mending.titles import columns_named, columns_named_exactly, debit_columns
from chunkchef.service.answers.schema_graph import CACHED_SCHEMAS, Shape, shape_of
from chunkchef.service.answers.values import members
from chunkchef.service.documents import Role
from chunkchef.service.grounding.debit_credit import side_named
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import CACHED_NAMES, FULL_LIKENESS
from chunkchef.service.grounding.other_rows import MIN_WORD_LETTERS, has_words_at
from chunkchef.service.grounding.paths import dotted_key, dotted_path, field_steps, value_at
from chunkchef.service.grounding.printed.words import words_of
from chunkchef.service.grounding.records import Claim, ListPath, Record
from chunkchef.service.grounding.rows import DIGIT, Hit, IndexedRow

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
# A schema may refer to itself, so only this many of its places are searched for fields.
MAX_SCHEMA_PLACES = 500

# A column's title, and how many before it have the same.
TitledColumn = tuple[str, int]


def column_of(names: tuple[str, ...], cell: int) -> TitledColumn:
    """In XML and JSON a field has another position in each record, so columns are known by title."""
    return names[cell], names[:cell].count(names[cell])


@lru_cache(maxsize=CACHED_NAMES)
def is_worked_out(schema: str, field: str) -> bool:
    """Whether the schema says that the model chooses or derives the value."""
    shape = shape_of(schema)
    for step in field_steps(field):
        if shape.is_derived:
            return True
        shape = shape.member(step if isinstance(step, str) else None)
    return shape.is_derived or shape.is_choice


@lru_cache(maxsize=CACHED_SCHEMAS)
def fields_in(schema: str) -> dict[ListPath, dict[str, bool]]:
    """Those to be copied, and whether each is a number. The fields outside lists have the path ()."""
    fields: defaultdict[ListPath, dict[str, bool]] = defaultdict(dict)
    places: list[tuple[Shape, ListPath, str]] = [(shape_of(schema), (), "")]
    for shape, path, name in islice(places, MAX_SCHEMA_PLACES):
        if shape.is_derived:
            continue
        if "array" in shape.types:
            places.append((shape.member(None), (*path, name), ""))
        elif shape.keys:
            places += [(shape.member(key), path, name + dotted_key(key)) for key in shape.keys]
        elif name and not shape.is_choice and "boolean" not in shape.types:
            fields[path][name] = not shape.types.isdisjoint(("number", "integer"))
    return dict(fields)


def empty_fields(record: Record, path: ListPath, source: Source) -> list[str]:
    """The names of those that are null or blank in the record, or that only the schema has."""
    value, schema = value_at(source.answer, field_steps(record.field)), source.subject.schema
    given = {dotted_path(steps): item for steps, item in members(value)}
    return [
        name
        for name in given | fields_in(schema).get(path, {})
        if name and given.get(name) in (None, "") and not is_worked_out(schema, record.field + name)
    ]


class ListField:
    def __init__(self, name: str, values: list[tuple[Record, Claim]], source: Source) -> None:
        self.name = name
        self.values = values
        self._index, self._titles = source.index, source.titles
        self.sampled_values = values[:: len(values) // SAMPLED_VALUES + 1]
        self.sample = [claim for _, claim in self.sampled_values]
        self.sort_values()

    def sort_values(self) -> None:
        # The values that their records' rows do not print, and of those the ones that nothing does.
        self.elsewhere = [
            it for it in self.values if not (hits := it[1].hits) or hits[0].row is not it[0].row
        ]
        self.unfound = [(record, claim) for record, claim in self.elsewhere if not claim.hits]

    @property
    def is_prose(self) -> bool:
        long = sum(type(it.value) is str and it.value.count(" ") >= MAX_PLAIN_WORDS for it in self.sample)
        return 2 * long > len(self.sample)

    @property
    def has_figures(self) -> bool:
        return 2 * sum(is_figure(self._index.wanted(claim)) for claim in self.sample) > len(self.sample)

    @property
    def has_numbers(self) -> bool:
        return not any(isinstance(claim.value, str) for claim in self.sample)

    @cached_property
    def keeps_to_its_title(self) -> bool:
        """Whether at least half of the values stand under the field's name."""
        titled = sum(
            any(prints(it, claim, self._index) for it in self.titled_cells(record.row))
            for record, claim in self.sampled_values
        )
        return 2 * titled >= len(self.sample)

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
            columns[table][column_of(names, cell)] += count
        return dict(columns)

    @property
    def keeps_its_cell(self) -> bool:
        return len({claim.hits[0].cell for _, claim in self.values if claim.hits}) <= 1

    def usual_column(self, table: Hashable) -> TitledColumn | None:
        counts = self.columns.get(table)
        return max(counts, key=counts.__getitem__) if counts else None

    def may_stand_in(self, row: IndexedRow) -> bool:
        """Not in a table that has neither its values nor its title."""
        return not row.names or row.table in self.columns or bool(self.titled_cells(row))

    def titled_cells(self, row: IndexedRow | None, least: float = FULL_LIKENESS) -> list[Hit]:
        """The row's cells under the field's name."""
        if not self.values:
            return self._titles.cells(row, lambda titles: columns_named_exactly(self.name, titles))
        return self._titles.cells(row, lambda titles: columns_named(self.name, titles, least))

    def own_cell(self, row: IndexedRow | None) -> Hit | None:
        """The row's cell in the field's usual column, or else under its name. XML may lack a blank one."""
        cells = self.titled_cells(row)
        if row and (usual := self.usual_column(row.table)):
            # An amount is in the debit or the credit column, whichever is filled.
            is_sided = side_named(usual[0]) and not side_named(self.name)
            titles = [it for it in self.columns[row.table] if it == usual or (is_sided and side_named(it[0]))]
            own = [it for it in cells_of(row) if column_of(row.names, it.cell) in titles]
            cells = [*own, *(cells if is_sided else ()), Hit(row, 0, 0, 0)]
        return max(cells, key=lambda cell: cell.end > cell.start, default=None)


class ListFields:
    """`known` are the fields that were looked up in earlier rounds or other chunks."""

    def __init__(
        self, records: Sequence[Record], path: ListPath, source: Source, known: Container[str]
    ) -> None:
        self._source, self._index, schema = source, source.index, source.subject.schema
        values: defaultdict[str, list[tuple[Record, Claim]]] = defaultdict(list)
        for record in records:
            for claim in record.claims:
                values[claim.name].append((record, claim))
        self.all = {name: ListField(name, own, source) for name, own in values.items()}
        self.copied = {
            name: field
            for name, field in self.all.items()
            if not is_worked_out(schema, field.values[0][1].field) and (name in known or not field.is_prose)
        }
        self._is_single = len(records) == 1
        self._kinds_of_rows = list({it.row.names: it.row for it in records if it.row}.values())
        for field in self.copied.values():
            self._settle_sign(field)
        self.looked_up = {
            name: field for name, field in self.copied.items() if name in known or self._is_printed(field)
        }
        empty = empty_fields(records[0], path, source) if records else ()
        # Those that no record has.
        self.blank = [ListField(name, [], source) for name in empty if name not in self.all]

    def near_cells(self, record: Record, claim: Claim) -> Iterator[Hit]:
        """What the value may be a misreading of: places in its row that no other field has."""
        if row := record.row:
            wanted = self._index.wanted(claim)
            for column, cell in enumerate(row.cells):
                for span in near_misses(wanted, self._index.printed_by(cell)) if cell else ():
                    if not is_claimed(record, hit := Hit(row, column, *span)):
                        yield hit

    def _is_printed(self, field: ListField) -> bool:
        if not field.unfound:
            return True
        count = len(field.values)
        found = [(record, claim) for record, claim in field.values if claim.hits]
        if not field.has_figures:
            if count >= MIN_WORDS_RECORDS and len(found) >= min(count * MIN_WORDS_SHARE, count - 1):
                return True
            if self._are_of_other_rows(field, found) or self._is_one_wrong_word(field):
                return True
            # Few words are printed if the others are all but printed.
            are_few = len(field.unfound) <= min(max(len(found), 1), MIN_WORDS_RECORDS)
            return are_few and all(any(self.near_cells(*value)) for value in field.unfound)
        if self._is_single and field.has_numbers:
            # One record shows no habit. As outside lists, a number is printed, or is a count or a sum.
            return not self._is_tally(*field.unfound[0])
        if all(it.row and self._index.hits(it.row, claim) for it, claim in field.unfound):
            # Each stands in its row, in another field's place.
            return True
        # Neither an echo nor a quantity of 1, which a receipt leaves out, says whether the field is printed.
        found = [value for value in found if not self._echoes(field, *value)]
        unfound = [value for value in field.unfound if value[1].key != "+1" or not found]
        count = len(found) + len(unfound)
        in_rows = sum(claim.hits[0].row in (record.row, *record.further_rows) for record, claim in found)
        if count >= MIN_RECORDS and (
            in_rows >= count * MIN_IN_ROWS_SHARE or len(found) >= min(count * MIN_ANYWHERE_SHARE, count - 1)
        ):
            return True
        sample = unfound[:: len(unfound) // SAMPLED_VALUES + 1]
        near = sum(any(self.near_cells(*value)) for value in sample) * len(unfound) / max(len(sample), 1)
        if near and in_rows + near >= count * MIN_IN_ROWS_SHARE:
            return True
        return count < MIN_RECORDS and (
            any(
                (cell := field.own_cell(it.row))
                and DIGIT.search(cell.text)
                and (field.keeps_to_its_title or not is_claimed(it, cell))
                for it, _ in field.unfound
            )
            or any(len(record.claims) > 1 and all(it.hits for it in record.claims) for record, _ in found)
        )

    def _is_tally(self, record: Record, claim: Claim) -> bool:
        """Not in a record whose other values single out one row."""
        places = [self._index.holding(it) for it in record.claims if it.hits]
        return all(len(it) > 1 for it in places) and claim.key in self._source.tallies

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

    def _is_one_wrong_word(self, field: ListField) -> bool:
        """Under the field's own title, and neither part nor more of its cell. "Stk" may be "pcs"."""
        (record, claim), subject = field.unfound[0], self._source.subject
        if len(field.unfound) > 1 or prompts.REWORDS.search(subject.prompt + subject.schema):
            return False
        cell = field.own_cell(record.row)
        if cell is None or not any(field.titled_cells(it.row) for it, _ in field.values):
            return False
        are_words = min(len(cell.text or claim.key), len(claim.key)) >= MIN_WORD_LETTERS
        printed, given = set(words_of(cell.text)), set(words_of(claim.key))
        return are_words and not (printed and (printed <= given or given <= printed))

    def _echoes(self, field: ListField, record: Record, claim: Claim) -> bool:
        """A line total that the model works out is found in the price's cell wherever the quantity is 1."""
        return any(
            other.hits == claim.hits and len(self.all[other.name].unfound) < len(field.unfound)
            for other in record.claims
        )

    def _settle_sign(self, field: ListField) -> None:
        """Where no value is negative, a printed minus or a debit must have gone somewhere else."""
        titles = self._source.titles
        has_sides = any(titles.cells(row, debit_columns) for row in self._kinds_of_rows)
        if not (field.elsewhere or has_sides) or any(claim.key[0] == "-" for _, claim in field.values):
            return
        # Another row may print the same amount without a minus.
        unplaced = [
            (at, it) for at, it in field.elsewhere if not (it.hits and it.hits[0].row.role is Role.LABEL)
        ]
        lost = {it: hits for at, it in unplaced if (hits := with_other_sign(it, at, self._index))}
        debits = {
            claim
            for record, claim in (field.values if has_sides and field.has_figures else ())
            if claim.key != "+0"
            and any(stands_in(claim, it) for it in titles.cells(record.row, debit_columns))
        }
        unsigned, positive = (
            [at for at, it in field.values if (it in lost or it in debits) == wanted and (wanted or it.hits)]
            for wanted in (True, False)
        )
        prompt, name = self._source.subject.prompt, field.values[0][1].field
        is_meant = (
            names_deduction(field.name)
            or (prompts.UNSIGNED.search(prompt) and "negative" not in prompt.lower())
            or (not positive and (names_deduction(name) or names_deduction(prompt)))
            or shape_of(self._source.subject.schema).derives(name, "sign")
            or (unsigned and is_sign_elsewhere(unsigned, positive, self._source.answer))
        )
        for claim in lost if is_meant else debits:
            claim.hits = lost.get(claim, ())
        for record, claim in unplaced if is_meant else ():
            record.further_rows += tuple(it.row for it in lost.get(claim, ()) if it.row is not record.row)
        field.sort_values()


def stands_in(claim: Claim, place: Hit) -> bool:
    return any(_overlap(hit, place) for hit in claim.hits)


def prints(place: Hit, claim: Claim, index: ExcerptIndex) -> bool:
    """Whether the value stands there, or also does."""
    return stands_in(claim, place) or any(_overlap(hit, place) for hit in index.hits(place.row, claim))


def _overlap(hit: Hit, place: Hit) -> bool:
    return hit.row is place.row and hit.cell == place.cell and hit.start < place.end and place.start < hit.end


def cells_of(row: IndexedRow) -> list[Hit]:
    return [Hit(row, at, 0, len(cell)) for at, cell in enumerate(row.cells)]


def is_claimed(record: Record, place: Hit) -> bool:
    return any(stands_in(claim, place) for claim in record.claims)
