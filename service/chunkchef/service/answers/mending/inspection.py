"""Holds one answer against its chunk: what does not hold in it, and what it took."""

from collections.abc import Iterator, Set
from functools import cached_property
from itertools import chain

from chunkchef.service.answers.mending.fields import fields_in, is_worked_out
from chunkchef.service.answers.mending.groups import in_other_groups
from chunkchef.service.answers.mending.lone_values import LoneValues
from chunkchef.service.answers.mending.near_misses import is_identifier
from chunkchef.service.answers.mending.record_lists import RecordList
from chunkchef.service.answers.mending.signs import place_derived_signs
from chunkchef.service.answers.mending.slips import Slip
from chunkchef.service.answers.mending.state import Coverage, FieldOfList, LoneValue, Source, Subject
from chunkchef.service.answers.mending.wanted_tables import ANY_RECORDS, is_element
from chunkchef.service.answers.schema_graph import DERIVED, shape_of
from chunkchef.service.answers.values import dump
from chunkchef.service.answers.verification import Doubt
from chunkchef.service.grounding.answer_grounding import (
    Grounding,
    ground_in,
    rows_accounted_for,
    rows_of_lone_fields,
)
from chunkchef.service.grounding.index import ExcerptIndex, RowSet
from chunkchef.service.grounding.labels import label_beside, likeness
from chunkchef.service.grounding.left_out import taken_rows, uncited_rows
from chunkchef.service.grounding.lone_fields import MAX_ROWS_READ
from chunkchef.service.grounding.paths import Value, field_steps, value_at
from chunkchef.service.grounding.printed.words import squeeze, words_of
from chunkchef.service.grounding.records import Claim, Record

MAX_QUOTED_CHARS = 80


class Inspection:
    """`known` are the fields that were looked up in earlier rounds or other chunks."""

    def __init__(
        self, value: Value, index: ExcerptIndex, subject: Subject, known: Set[FieldOfList] = frozenset()
    ) -> None:
        self.value = value
        self.index = index
        self._subject = subject
        self.schema = subject.schema
        # Words outside a list matter only where chunks may differ on them.
        grounding = ground_by_schema(value, index, subject.schema, places_words=not subject.whole)
        self.answer = grounding.answer
        self.own_rows = grounding.own_rows
        source = Source(value, subject, index)
        self.lists = {
            path: RecordList(records, path, source, {name for of, name in known if of == path})
            for path, records in self.answer.lists.items()
        }
        self.looked_up = frozenset(known).union(
            (path, name) for path, of_list in self.lists.items() for name in of_list.fields.looked_up
        )
        self.misfiled = [
            it for of_list in self.lists.values() for it in in_other_groups(of_list.records, index)
        ]
        self._taken = frozenset().union(
            *(taken_rows(it.explained) for it in self.lists.values() if it.comes_from_rows)
        )
        self.lone = LoneValues(self.answer, source, self._taken)

    def inspect(self, value: Value) -> "Inspection":
        """Of another answer about the same chunk, which is held to no less."""
        return Inspection(value, self.index, self._subject, self.looked_up)

    def misread(self) -> Iterator[tuple[RecordList, Record]]:
        """The records that stand in a row, and have values that it does not print."""
        for of_list in self.lists.values():
            yield from ((of_list, record) for record in of_list.slips if record not in of_list.strays)

    @cached_property
    def coverage(self) -> Coverage:
        empty = [field for field, claims in self.answer.ranges.items() if not claims]
        empty = [field for field in empty if value_at(self.value, field_steps(field)) == []]
        hollow = {field.rpartition(".")[0] for field in empty if ANY_RECORDS.match(field)}
        # An element of XML that has the document's number, or a group's name, may have a record too.
        cited = {row for row in rows_of_lone_fields(self.answer) if not is_element(row)}
        for of_list in self.lists.values():
            named = (
                {it for it in of_list.records if it.field in hollow and len(it.claims) == 1} if hollow else ()
            )
            records = [it for it in of_list.explained if not (it in named and is_element(it.row))]
            cited.update(of_list.gathered, of_list.own_lines(), *map(rows_accounted_for, records))
        ids = frozenset([row.row.id for row in cited])
        return Coverage(
            cited=ids,
            taken=self._taken,
            has_uncited=bool(uncited_rows(self.own_rows, ids)),
            lists={
                path: tuple(of_list.fields.looked_up)
                for path, of_list in self.lists.items()
                if any(record.claims or record.children for record in self.answer.lists[path])
                and not is_worked_out(self.schema, self.answer.lists[path][0].field)
            },
            empty_keys=tuple(empty),
            looked_up=self.looked_up,
            lone_values={claim.field: self._lone_value(claim) for claim in self.answer.root.claims},
        )

    def _lone_value(self, claim: Claim) -> LoneValue:
        if self._subject.whole:
            # Its place matters only where chunks may differ on it.
            return LoneValue("")
        wanted, rows = self.index.wanted(claim), tuple(dict.fromkeys([hit.row.row.id for hit in claim.hits]))
        label = squeeze(label_beside(claim.hits[0])) if claim.hits else ""
        is_measure = bool(wanted.dates or (wanted.numbers and not wanted.text.isdigit()))
        return LoneValue(dump(claim.value), rows, label, is_identifier(claim.value) and not is_measure)

    def _is_plainly_empty(self) -> bool:
        """Whether the answer has no value at all, although the text names one of its fields."""
        if self.answer.claims or type(self.value) is not dict:
            return False
        names = self.lone.empty if self.value else [*chain(*fields_in(self.schema).values())]
        text = " ".join(text for row in self.index.rows[:MAX_ROWS_READ] for text in (*row.names, *row.cells))
        is_named = any(all(likeness(word, text) for word in words_of(name)) for name in names)
        return is_named or not (names or self.value)

    def doubts(self) -> list[Doubt]:
        doubts = [
            Doubt(it.field, f"{_quoted(it.value)} is not in the document") for it in self.lone.unprinted
        ]
        for field, place in self.lone.passed_over.items():
            reason = f"the document has {_quoted(place.text)} for it"
            doubts.append(Doubt(field, reason, place.spot(), is_missing=field in self.lone.empty))
        if not doubts and self._is_plainly_empty():
            doubts.append(Doubt("", "the answer has no value, although the document does", is_missing=True))
        for of_list in self.lists.values():
            for record in of_list.records if of_list.slips or of_list.copies else ():
                if record in of_list.copies and of_list.comes_from_rows and record.row:
                    reason = "its record is one copy too many of a row"
                    doubts.append(Doubt(record.claims[0].field, reason, record.row.spot()))
                doubts += [_doubt_of(slip, of_list) for slip in of_list.slips.get(record, ())]
            for record, place in dict.fromkeys(chain(of_list.untaken_cells(), of_list.untaken_values())):
                doubts.append(Doubt(record.field, f"no record has {_quoted(place.text)}", place.spot()))
        for record in self.misfiled:
            if record.claims and record.row:
                reason = "its row stands in another group"
                doubts.append(Doubt(record.claims[0].field, reason, record.row.spot()))
        return doubts


def ground_by_schema(
    value: Value, index: ExcerptIndex, schema: str, asked_rows: RowSet = frozenset(), *, places_words: bool
) -> Grounding:
    """Derived values have no say in which row a record stands in."""
    if DERIVED not in schema:
        return ground_in(value, index, asked_rows, places_words=places_words)
    shape = shape_of(schema)
    grounding = ground_in(
        value, index, asked_rows, lambda it: shape.derives(it.field), places_words=places_words
    )
    place_derived_signs(grounding.answer, index, shape)
    return grounding


def _doubt_of(slip: Slip, of_list: RecordList) -> Doubt:
    record, claim, row = slip.record, slip.claim, slip.record.row
    field = claim.field if claim else record.field + slip.field.name
    given = _quoted(claim.value) if claim else "no value"
    if row is None or record in of_list.strays:
        return Doubt(field, f"{given} is in a record that no row prints")
    place = slip.field.own_cell(row)
    if not (place and place.text):
        place = next(of_list.fields.near_cells(record, claim), None) if claim else None
    if place is None:
        return Doubt(field, f"{given} does not match its row", row.spot())
    return Doubt(field, f"{given}, but its row has {_quoted(place.text)}", place.spot())


def _quoted(value: Value) -> str:
    text = dump(value)
    return text if len(text) <= MAX_QUOTED_CHARS else text[:MAX_QUOTED_CHARS] + "…"
