"""Tries edits on an answer, and keeps those that hold in the answer that they make."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from chunkchef.service.answers.mending.edits import Edit, Edited
from chunkchef.service.answers.mending.inspection import Inspection
from chunkchef.service.answers.mending.offers import Offer
from chunkchef.service.answers.mending.record_lists import RecordList, is_group
from chunkchef.service.answers.mending.titles import has_value
from chunkchef.service.answers.schemas import broken_paths
from chunkchef.service.answers.values import members
from chunkchef.service.documents import Role
from chunkchef.service.grounding.answer_grounding import rows_accounted_for
from chunkchef.service.grounding.paths import Path, Value, dotted_path, field_steps
from chunkchef.service.grounding.records import Record

# Leaving out the edits that fail may make others fail, but seldom more than once.
MAX_TRIALS = 4


class Outcome(NamedTuple):
    inspection: Inspection
    edited: Edited
    kept: list[Offer]


def try_offers(old: Inspection, offers: Sequence[Offer]) -> Outcome | None:
    """None if none holds."""
    for _ in range(MAX_TRIALS):
        if not offers:
            break
        edited = Edited(old.value, [offer.edit for offer in offers])
        new = old.inspect(edited.value)
        kept = _Trial(old, new, edited).holding(offers)
        if len(kept) == len(offers):
            return Outcome(new, edited, kept)
        offers = kept
    return None


def removals(inspection: Inspection) -> list[Edit]:
    """Of copies too many. One before a row without a record may be that row's, and waits for it."""
    rows, cited = inspection.index.rows, inspection.coverage.cited
    edits = []
    for of_list in inspection.lists.values():
        for copy in of_list.copies if of_list.comes_from_rows else ():
            row = copy.row
            following = rows[row.at + 1 : row.at + 2] if row else []
            if not any(
                row and it.row.id not in cited and it.is_like(row) and it.role is not Role.SUM
                for it in following
            ):
                edits.append(Edit(old=field_steps(copy.field)))
    return [edit for edit in edits if edit.old and isinstance(edit.old[-1], int)]


class _Trial:
    def __init__(self, old: Inspection, new: Inspection, edited: Edited) -> None:
        self._old, self._new, self._edited = old, new, edited
        self._list_of = {
            record: (path, of_list) for path, of_list in new.lists.items() for record in of_list.records
        }
        self._doubted = {doubt.field for doubt in new.doubts()}
        self._filled: defaultdict[RecordList, set[int]] = defaultdict(set)
        self._misfiled = set(new.misfiled)
        self._keys: dict[RecordList, set[Path]] = {}

    def holding(self, offers: Sequence[Offer]) -> list[Offer]:
        broken = broken_paths(self._new.value, self._new.schema)
        within = {path[:size] for path in broken for size in range(len(path) + 1)}
        kept = [offer for offer in offers if within.isdisjoint(self._places(offer)) and self._holds(offer)]
        if (
            broken
            and len(kept) == len(offers)
            and len(broken) > len(broken_paths(self._old.value, self._old.schema))
        ):
            # The array as a whole is at fault, as with `maxItems`.
            return [offer for offer in kept if offer.corrects] if any(it.rows for it in kept) else []
        return kept

    def _places(self, offer: Offer) -> list[Path]:
        if offer.corrects:
            return [self._edited.path_of(path) for path in offer.edit.values]
        return [self._edited.arrival_of(offer.edit) or ()]

    def _holds(self, offer: Offer) -> bool:
        places = [dotted_path(path) for path in self._places(offer)]
        if not offer.corrects:
            return self._is_new_record(self._new.answer.records.get(places[0]), offer)
        record = self._new.answer.records.get(dotted_path(self._edited.path_of(offer.corrects)))
        if record is None:
            old, new = ({it.field: it for it in each.answer.root.claims} for each in (self._old, self._new))
            return places[0] in new and self._new.lone.may_replace(old.get(places[0]), new[places[0]])
        if record not in self._list_of:
            return False
        _, of_list = self._list_of[record]
        printed = {claim.field for claim in record.claims if claim.hits}
        printed.update(at for at, new in zip(places, offer.edit.values.values(), strict=True) if new is None)
        return (
            record not in of_list.copies
            and record not in of_list.strays
            and all(place in printed and place not in self._doubted for place in places)
        )

    def _is_new_record(self, record: Record | None, offer: Offer) -> bool:
        records = [it for it in _with_children(record) if it.claims] if record else []
        rows = {row.row.id for it in records for row in rows_accounted_for(it)}
        # Among rows that print the same, a record may get another than the one that was asked about.
        if not (record and records and rows and all(map(self._is_sound, records))):
            return False
        if rows.isdisjoint(offer.rows) and not offer.rows <= self._new.coverage.cited:
            return False
        _, of_list = self._list_of[records[0]]
        is_second = offer.rows <= self._filled[of_list]
        self._filled[of_list] |= offer.rows
        return any(self._list_of[it][1].comes_from_rows for it in records) and (
            not is_second or is_group(record) or of_list.shares_rows
        )

    def _is_sound(self, record: Record) -> bool:
        if record not in self._list_of:
            return False
        path, of_list = self._list_of[record]
        if record in of_list.slips or record in of_list.copies or record in self._misfiled:
            return False
        before = self._old.lists.get(path)
        return not (before and before.records) or self._is_formed_like(
            before, record, of_list.value_of(record)
        )

    def _is_formed_like(self, before: RecordList, record: Record, value: Value) -> bool:
        """A short list shows no habits that a record could be doubted by, but a new one is held to them."""
        names, row = {claim.name for claim in record.claims}, record.row
        for name, field in before.fields.looked_up.items():
            is_general = len(field.values) + len(before.copies) == len(before.records)
            if (
                name not in names
                and is_general
                and (not (cell := field.own_cell(row)) or has_value(cell.text))
            ):
                return False
        if (keys := self._keys.get(before)) is None:
            keys = self._keys[before] = {
                path for it in before.records for path, _ in members(before.value_of(it))
            }
        # What no record had so far is not excused as something that the records do not print.
        printed = {field_steps(claim.name) for claim in record.claims if claim.hits}
        return all(path in printed or path in keys or item is None for path, item in members(value))


def _with_children(record: Record) -> Iterator[Record]:
    yield record
    for child in record.children:
        yield from _with_children(child)
