"""An answer's strings and numbers, sorted into records, which come from rows, and lone fields."""

from collections import defaultdict
from decimal import Decimal

from msgspec import Struct

from chunkchef.service.answers.evidence.rows import Hit, Row
from chunkchef.service.grounding.paths import Value, child_field
from chunkchef.service.grounding.printed import Wanted, want

# An object with this many members, all objects of the same keys, is a list of records by name.
MIN_KEYED_RECORDS = 4


class Claim(Struct, eq=False, gc=False):
    """One value of the answer."""

    field: str
    # Its path within its record, the same in all the records of a list.
    name: str
    wanted: Wanted
    # Where it stands: several pieces if it is wrapped over lines, none if it was not found.
    hits: tuple[Hit, ...] = ()


class Record(Struct, eq=False, kw_only=True):
    claims: list[Claim]
    # Items of its lists of plain values, which may each stand in a row of their own.
    listed: list[Claim]
    children: list["Record"]
    # Those of the record that holds it, which may label its group.
    parent_claims: list[Claim]
    row: Row | None = None


class Answer:
    def __init__(self, value: Value) -> None:
        self.claims: list[Claim] = []
        # The records of each list, by its path without indexes.
        self._lists: defaultdict[tuple[str, ...], list[Record]] = defaultdict(list)
        self._wanted: dict[tuple[type, str], Wanted] = {}
        self._root = Record(claims=[], listed=[], children=[], parent_claims=[])
        self._walk(value, "", "", (), self._root)
        self.lone_claims = self._root.claims

    def record_lists(self) -> list[list[Record]]:
        """Inner lists first, since an outer record is looked for beside its children."""
        return [self._lists[path] for path in sorted(self._lists, key=len, reverse=True)]

    def _walk(self, value: Value, field: str, name: str, path: tuple[str, ...], record: Record) -> None:
        if type(value) is dict and not _is_keyed_list(value):
            for key, item in value.items():
                self._walk(item, child_field(field, key), f"{name}.{key}", path, record)
        elif type(value) is dict or type(value) is list:
            for step, item in value.items() if type(value) is dict else enumerate(value):
                self._item(item, child_field(field, step), name, path, record)
        elif claim := self._claim(value, field, name):
            record.claims.append(claim)

    def _item(self, item: Value, field: str, name: str, path: tuple[str, ...], parent: Record) -> None:
        if type(item) not in (dict, list) and parent is not self._root:
            if claim := self._claim(item, field, name):
                parent.listed.append(claim)
            return
        inherited = [] if parent is self._root else parent.claims
        record = Record(claims=[], listed=[], children=[], parent_claims=inherited)
        path = (*path, name)
        self._lists[path].append(record)
        parent.children.append(record)
        if type(item) is list:
            for column, cell in enumerate(item):
                self._walk(cell, child_field(field, column), str(column), path, record)
        else:
            self._walk(item, field, "" if type(item) is dict else name, path, record)

    def _claim(self, value: Value, field: str, name: str) -> Claim | None:
        """Notes a string or number; gives it back unless it is blank, and so claims nothing."""
        if type(value) not in (str, int, Decimal):
            return None
        spelling = type(value), str(value)
        if (wanted := self._wanted.get(spelling)) is None:
            wanted = self._wanted[spelling] = want(value)
        self.claims.append(claim := Claim(field, name, wanted))
        return claim if wanted.text else None


def _is_keyed_list(members: dict[str, Value]) -> bool:
    first = next(iter(members.values()), None)
    return (
        type(first) is dict
        and len(members) >= MIN_KEYED_RECORDS
        and not first.keys() & {"value", "confidence"}
        and all(type(item) is dict and item.keys() == first.keys() for item in members.values())
    )
