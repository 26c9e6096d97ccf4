"""An answer's strings and numbers, sorted into records, which come from rows, and lone fields."""

from collections import defaultdict
from decimal import Decimal
from itertools import chain

from msgspec import Struct

from chunkchef.service.grounding.paths import CONTAINERS, Value, dotted_key
from chunkchef.service.grounding.printed import Scalar, whole_key
from chunkchef.service.grounding.rows import Hit, IndexedRow

# An object with this many members, all objects of the same keys, is a list of records by name.
MIN_KEYED_RECORDS = 4

# A list's path without indexes, such as (".invoices", ".lines"): the lines of all invoices are one list.
ListPath = tuple[str, ...]

_SCALARS = frozenset((str, int, Decimal, float))


class Claim(Struct, eq=False, gc=False):
    """One value of the answer, which claims to be printed."""

    # Its dotted path in the answer, and within its record: `.items[3].qty` and `.qty`.
    field: str
    name: str
    value: Scalar
    # From `whole_key`: "Bolt", or "+12.5" for 12.50. Empty for a blank string, which claims nothing.
    key: str
    # Where it stands: several pieces if it is wrapped over lines, none if it was not found.
    hits: tuple[Hit, ...] = ()
    # Its record's row says otherwise, so it is looked for nowhere else.
    is_contradicted: bool = False

    def contradict(self) -> None:
        self.hits, self.is_contradicted = (), True


# The values of one field, each with its record's row.
FieldValues = list[tuple[IndexedRow, Claim]]


class Record(Struct, eq=False, gc=False):
    """An element of an array."""

    # Its dotted path in the answer.
    field: str
    claims: list[Claim]
    # The claims of the records around it, the outermost first: for a line, its invoice's number and date.
    outer_claims: tuple[list[Claim], ...]
    children: list["Record"]
    # The row that prints most of it, and others that go on from there or are joined to it.
    row: IndexedRow | None = None
    further_rows: tuple[IndexedRow, ...] = ()

    def values(self) -> tuple[str, ...]:
        """The same for equal records in equal groups."""
        claims = chain(self.claims, *self.outer_claims) if self.outer_claims else self.claims
        return tuple([f"{claim.name}={claim.key}" for claim in claims])

    def unplace(self) -> None:
        self.row = None
        for claim in self.claims:
            claim.hits, claim.is_contradicted = (), False

    def first_child_row(self) -> IndexedRow | None:
        return next((child.row for child in self.children if child.row), None)


class AnswerClaims:
    def __init__(self, answer: Value) -> None:
        # In the answer's order.
        self.claims: list[Claim] = []
        # The claims of the root are the lone fields.
        self.root = Record("", [], (), [])
        # By dotted path: each record, and which of `claims` lie in each object or array.
        self.records = {"": self.root}
        self.ranges: dict[str, range] = {}
        self.lists: defaultdict[ListPath, list[Record]] = defaultdict(list)
        self._add(answer, "", "", (), self.root)

    def record_lists(self) -> list[tuple[ListPath, list[Record]]]:
        """Inner lists first, since an outer record is looked for beside its children."""
        return sorted(self.lists.items(), key=lambda it: len(it[0]), reverse=True)

    def _add(self, value: Value, field: str, name: str, list_path: ListPath, record: Record) -> None:
        if type(value) in _SCALARS:
            self.claims.append(claim := Claim(field, name, value, whole_key(value)))
            if claim.key:
                record.claims.append(claim)
        elif type(value) in CONTAINERS:
            first = len(self.claims)
            if type(value) is dict and not _is_keyed_list(value):
                for key, item in value.items():
                    step = dotted_key(key)
                    self._add(item, field + step, name + step, list_path, record)
            elif type(value) is list and not name and record is not self.root:
                # An array in an array is a row, and its items are the cells.
                for column, cell in enumerate(value):
                    self._add(cell, f"{field}[{column}]", f"[{column}]", list_path, record)
            else:
                self._add_records(value, field, name, (*list_path, name), record)
            self.ranges[field] = range(first, len(self.claims))

    def _add_records(self, items: Value, field: str, name: str, path: ListPath, parent: Record) -> None:
        outer = () if parent is self.root else (*parent.outer_claims, parent.claims)
        for step, item in items.items() if type(items) is dict else enumerate(items):
            inner = field + dotted_key(step) if type(step) is str else f"{field}[{step}]"
            self.records[inner] = record = Record(inner, [], outer, [])
            self.lists[path].append(record)
            parent.children.append(record)
            self._add(item, inner, "" if type(item) in CONTAINERS else name, path, record)


def _is_keyed_list(members: dict[str, Value]) -> bool:
    first = next(iter(members.values()), None)
    return (
        type(first) is dict
        and len(members) >= MIN_KEYED_RECORDS
        and not first.keys() & {"value", "confidence"}
        and all(type(item) is dict and item.keys() == first.keys() for item in members.values())
    )
