"""Turns a follow-up's reply into the edits that it offers. Whether they hold is tried afterwards."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence, Set

from msgspec import Struct

from chunkchef.service.answers.mending.edits import Edit
from chunkchef.service.answers.mending.inspection import Inspection, ground_by_schema
from chunkchef.service.answers.mending.near_misses import is_misreading
from chunkchef.service.answers.mending.ordering import ArrayOrder
from chunkchef.service.answers.mending.record_lists import RecordList, is_group
from chunkchef.service.answers.mending.state import FollowUp
from chunkchef.service.answers.schema_graph import shape_of
from chunkchef.service.answers.values import members, own_cells, same
from chunkchef.service.grounding.answer_grounding import rows_accounted_for
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value, dotted_path, field_steps, value_at
from chunkchef.service.grounding.records import Record

_FAR = 1 << 62


class Offer(Struct, eq=False):
    edit: Edit
    # The old record or lone value that it corrects; None if it adds.
    corrects: Path | None = None
    # The ids of the rows that it has new records for.
    rows: frozenset[int] = frozenset()
    rows_added: int = 0
    values_replaced: int = 0


class Offers:
    """`missing` are the ids of the asked rows that have no record."""

    def __init__(self, old: Inspection, reply: Value, follow_up: FollowUp, missing: Set[int]) -> None:
        self._old = old
        self._asked = follow_up.rows
        self._missing = missing
        is_flat = type(reply) is dict and not follow_up.lone_fields and not _has_array(reply)
        # Asked about one row, a model may give its record bare.
        if is_flat and reply.keys().isdisjoint(old.value if type(old.value) is dict else ()):
            reply = [reply]
        self._reply = reply
        self._list_of = {record: of_list for of_list in old.lists.values() for record in of_list.records}
        self._misread = {record: of_list for of_list, record in old.misread()}
        self._orders: dict[Path, ArrayOrder] = {}
        self._used: set[Record] = set()
        rows = frozenset(row.at for row in old.index.rows if row.row.id in follow_up.rows)
        given = ground_by_schema(reply, old.index, old.schema, rows, places_words=False).answer
        records = [record for record in given.records.values() if record.claims and record is not given.root]
        self._repeated = self._repeats(records)
        # The ids of the rows that it says anything about.
        self.answered = {
            row.row.id
            for record in records
            if record not in self._repeated
            for row in rows_accounted_for(record)
        }
        self.all = [
            *self._lone_values(follow_up.lone_fields),
            *self._corrections(records),
            *self._additions(old.answer.root, given.root),
        ]

    def _repeats(self, records: Sequence[Record]) -> set[Record]:
        """What the reply says again of the answer: of the asked rows, or of all if it goes beyond those."""
        leaves = [record for record in records if not is_group(record)]
        is_beyond = any(record.row and record.row.row.id not in self._asked for record in leaves)
        twins = self._asked - self._missing
        settled = (it for it in self._list_of if first_row(it) in twins and it not in self._misread)
        had = Counter(record.values() for record in (self._list_of if is_beyond else settled))
        repeated = set()
        for record in sorted(leaves, key=lambda it: bool(it.row and it.row.row.id in self._missing)):
            had[values := record.values()] -= 1
            if had[values] >= 0:
                repeated.add(record)
        return repeated

    def _lone_values(self, fields: Sequence[str]) -> Iterator[Offer]:
        for path in map(field_steps, fields):
            new = value_at(self._reply, path)
            if (
                new is not None
                and type(new) not in CONTAINERS
                and not same(new, value_at(self._old.value, path))
            ):
                yield Offer(Edit(values={path: new}), path, values_replaced=1)

    def _corrections(self, given: Sequence[Record]) -> Iterator[Offer]:
        by_row: defaultdict[tuple[int, bool], list[Record]] = defaultdict(list)
        for record in given:
            by_row[first_row(record), bool(record.children)].append(record)
        for record, of_list in self._misread.items():
            rivals = by_row[first_row(record), bool(record.children)]
            if rivals and first_row(record) in self._asked:
                own = {(claim.name, claim.key) for claim in record.claims}
                best = max(rivals, key=lambda it: sum((claim.name, claim.key) in own for claim in it.claims))
                yield from self._correction(of_list, record, best)

    def _correction(self, of_list: RecordList, record: Record, given: Record) -> Iterator[Offer]:
        path, new = field_steps(record.field), {claim.name: claim for claim in given.claims}
        values: dict[Path, Value] = {
            field_steps(slip.claim.field if slip.claim else record.field + claim.name): claim.value
            for slip in of_list.slips[record]
            if (claim := new.get(slip.field.name)) and not (slip.claim and slip.claim.key == claim.key)
        }
        # A credit that was given as a debit leaves that field empty.
        moved = {new[it.field.name].key for it in of_list.slips[record] if it.field.name in new}
        for slip in of_list.slips[record] if values else ():
            if slip.claim and slip.is_misplaced and slip.field.name not in new and slip.claim.key in moved:
                values[field_steps(slip.claim.field)] = None
        if values:
            edit = Edit(values=values)
            # Its misread value may have led it to a row that is not its own, and it to the wrong place.
            is_alone = record.row and of_list.on_row[record.row] == 1
            if is_alone and isinstance(path[-1], int) and (order := self._order_of(path[:-1])).follows_rows:
                edit.old, edit.slot = path, order.slot_for(first_row(record), None)
            yield Offer(edit, path, values_replaced=len(values))

    def _additions(self, parent: Record, given: Record) -> Iterator[Offer]:
        """What the reply has in `given`, for the same place in the answer's `parent`."""
        for child in given.children:
            rows = self._new_rows(child)
            array = self._array_for(parent, given, child) if rows else None
            if array is None:
                continue
            if twin := self._same_group(parent, array, child):
                yield from self._additions(twin, child)
                continue
            value = self._pruned(child)
            slot = self._order_of(array).slot_for(min(rows), value)
            if misread := self._misreading_at(array, slot.before, value):
                path, count = misread
                yield Offer(Edit(old=path, slot=slot, new=value), rows=rows, values_replaced=count)
            else:
                yield Offer(Edit(slot=slot, new=value), rows=rows, rows_added=self._count_new(child))

    def _new_rows(self, record: Record) -> frozenset[int]:
        if record in self._repeated:
            return frozenset()
        own = frozenset(row.row.id for row in rows_accounted_for(record)) & self._missing
        if is_group(record):
            return own.union(*map(self._new_rows, record.children))
        return own.union(*(self._new_rows(child) for child in record.children if not own))

    def _count_new(self, record: Record) -> int:
        children = [child for child in record.children if self._new_rows(child)]
        return sum(map(self._count_new, children)) if is_group(record) and children else 1

    def _pruned(self, record: Record) -> Value:
        """The record, without children that are not new."""
        value = value_at(self._reply, path := field_steps(record.field))
        if not is_group(record):
            return value
        children = {field_steps(child.field)[len(path) :]: child for child in record.children}

        def prune(item: Value, at: Path) -> Value:
            if type(item) is dict:
                return {key: prune(member, (*at, key)) for key, member in item.items()}
            if type(item) is not list or not any(
                children.get((*at, n), record).row for n in range(len(item))
            ):
                return item
            kept = (children.get((*at, number)) for number in range(len(item)))
            return [self._pruned(child) for child in kept if child and self._new_rows(child)]

        return prune(value, ())

    def _array_for(self, parent: Record, given: Record, child: Record) -> Path | None:
        """The answer's array that the reply's record belongs in. Without a schema its key may differ."""
        *steps, last = field_steps(child.field[len(given.field) :])
        base = field_steps(parent.field)
        holder = value_at(self._old.value, base)
        arrays = {path: item for path, item in members(holder) if type(item) is list}
        if not isinstance(last, int):
            return None
        if tuple(steps) in arrays:
            return (*base, *steps)
        if len(steps) == 1 and type(holder) is dict and holder.get(steps[0]) is None:
            shape = shape_of(self._old.schema)
            for step in base:
                shape = shape.member(step if isinstance(step, str) else None)
            if steps[0] in shape.keys or steps[0] in holder or not arrays:
                return (*base, *steps)
        keys = own_cells(value_at(self._reply, field_steps(child.field))).keys()
        fits = {
            path: len(keys & own_cells(array[0]).keys()) if array else 0.5 for path, array in arrays.items()
        }
        best = max(fits, key=fits.__getitem__, default=None)
        return (*base, *best) if best is not None and fits[best] else None

    def _same_group(self, parent: Record, array: Path, given: Record) -> Record | None:
        """The answer's own record for a group, such as an account, that the reply has new children of."""
        prefix = dotted_path(array) + "["
        siblings = [it for it in parent.children if it.field.startswith(prefix)] if given.children else []
        siblings = [it for it in siblings if _has_array(value_at(self._old.value, field_steps(it.field)))]
        if not (
            is_group(given)
            or any(is_group(it) or (it.row is given.row and not it.children) for it in siblings)
        ):
            return None
        printed = {claim.name: claim.key for claim in given.claims if claim.hits}

        def agrees(sibling: Record) -> bool:
            equal = [printed[it.name] == it.key for it in sibling.claims if it.hits and it.name in printed]
            return all(equal) and bool(equal or sibling.row is given.row or not sibling.claims)

        def distance(sibling: Record) -> tuple[bool, int]:
            rows = [first_row(child) for child in sibling.children]
            nearest = min((abs(row - first_row(given)) for row in rows), default=_FAR)
            return sibling.row is not given.row, nearest

        return min(filter(agrees, siblings), key=distance, default=None)

    def _order_of(self, array: Path) -> ArrayOrder:
        if array not in self._orders:
            elements = value_at(self._old.value, array) or []
            records = [self._old.answer.records.get(dotted_path((*array, at))) for at in range(len(elements))]
            settled = [(at, first_row(it)) for at, it in enumerate(records) if it and self._is_settled(it)]
            misread = [(at, first_row(it)) for at, it in enumerate(records) if it and it in self._misread]
            self._orders[array] = ArrayOrder(array, elements, settled, misread)
        return self._orders[array]

    def _is_settled(self, record: Record) -> bool:
        of_list = self._list_of.get(record)
        is_doubted = of_list and (record in of_list.slips or record in of_list.copies)
        return first_row(record) != _FAR and (not is_doubted or is_group(record))

    def _misreading_at(self, array: Path, before: int, value: Value) -> tuple[Path, int] | None:
        """A record that no row explains, at the new one's very place, and only a slip or two away from it."""
        new, at = own_cells(value), before
        while (record := self._old.answer.records.get(dotted_path((*array, at)))) and not self._is_settled(
            record
        ):
            of_list = self._list_of.get(record)
            if of_list and record in of_list.strays and record not in self._used:
                old = own_cells(of_list.value_of(record))
                differing = [path for path in new if path in old and old[path] != new[path]]
                if old.keys() == new.keys() and all(
                    is_misreading(str(old[path]), str(new[path])) for path in differing
                ):
                    self._used.add(record)
                    return (*array, at), len(differing)
            at += 1
        return None


def _has_array(value: Value) -> bool:
    return any(type(item) is list for _, item in members(value))


def first_row(record: Record) -> int:
    """The id of the row that it is asked about by: its own, or a group's first child's."""
    if is_group(record) or record.row is None:
        return min(map(first_row, record.children), default=_FAR)
    return record.row.row.id
