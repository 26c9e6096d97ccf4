"""What the rows that print a record of one chunk's answer say about it."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator

from chunkchef.service.answers.chunk_answers import Version
from chunkchef.service.answers.values import is_flat, members, own_cells
from chunkchef.service.documents import Paragraph, Role, Row, Table
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value
from chunkchef.service.grounding.printed import Printed

_ENTRY_ROLES = (Role.RECORD, Role.SUM, Role.FRAGMENT)
_FIGURES = re.compile(r"\d+(?:[.,]\d+)*")


def is_one_row(parent: Version) -> bool:
    row = _main_row(parent)
    if row is None or row.role not in _ENTRY_ROLES:
        return False
    if children := list(children_of(parent)):
        return all((other := _main_row(child)) is None or other is row for child in children)
    # {"person": "Ann", "amounts": [4, 5]} gathers rows; {"item": "Bolt", "qty": 3, "tags": [...]} is one.
    listed = [it for it in _elements_of(parent) if it.value is not None]
    if len(own_cells(parent.value)) > 1 or len(listed) <= 1:
        return True
    # So is {"item": "Shirt", "options": ["red", "small"]}, if a row has a cell for each.
    counts = Counter(it.value for it in listed)
    rows = [row, *filter(None, map(_main_row, listed))] if len(listed) <= len(row.cells) else []
    return any(all(_count_cells(it, value) >= count for value, count in counts.items()) for it in rows)


def _count_cells(row: Row, value: Value) -> int:
    return sum(Printed(cell).holds(value) for cell in row.cells)


def has_own_heading(parent: Version) -> bool:
    """Whether the chunk's own text names the record, other than in the rows that it gathers."""
    row = _main_row(parent)
    if row is None or row.id in parent.answer.repeated:
        return False
    children = list(children_of(parent))
    if not children:
        return row.role is not Role.RECORD
    return not any(_main_row(child) is row for child in children)


def is_named_anew(parent: Version, known: dict[Path, Hashable]) -> bool:
    """Whether a value that is not `known` is printed above its children, as a new invoice's number is."""
    first_child = min((id_ for child in children_of(parent) for id_ in row_ids(child)), default=0)
    own = (row for _, row in parent.rows() if row.id not in parent.answer.repeated)
    above = Printed("  ".join(cell for row in own if row.id < first_child for cell in row.cells))
    return any(
        type(item) is str and path not in known and above.holds(item) for path, item in members(parent.value)
    )


def text_of(version: Version) -> str:
    return "  ".join(cell for _, row in version.rows() for cell in row.cells)


def row_ids(version: Version) -> set[int]:
    return {row.id for _, row in version.rows()}


def _main_row(version: Version) -> Row | None:
    return next((row for _, row in version.rows()), None)


def prints(version: Version, value: Value) -> bool:
    text = text_of(version) if value is not None else ""
    # A price of 12.00 does not print the identifier 12.
    return Printed(text).holds(value) if type(value) is str else str(value) in _FIGURES.findall(text)


def list_of(version: Version) -> Hashable:
    """Equal for records from rows with the same columns or keys, and from lines with the same words."""
    block, row = version.rows()[0]
    if isinstance(block, Table) and row.role is Role.RECORD:
        return frozenset(block.header.cells)
    if row.verbatim:
        return tuple(row.verbatim.names)
    if isinstance(block, Paragraph) and block.rows[0].role is Role.HEADER:
        return block.rows[0].cells[0]
    return "".join(filter(str.isalpha, "".join(row.cells)))


def children_of(parent: Version) -> Iterator[Version]:
    """The records in its lists."""
    return (it for it in _elements_of(parent) if type(it.value) in CONTAINERS)


def _elements_of(parent: Version) -> Iterator[Version]:
    for path, item in members(parent.value):
        if type(item) is list:
            yield from map(Version(item, parent.answer, (*parent.path, *path)).child, range(len(item)))


def has_lists(value: Value) -> bool:
    is_nested = type(value) is dict and not is_flat(value)
    return is_nested and any(type(item) is list for _, item in members(value))
