"""Compares an answer with its label, value by value."""

import json
import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from typing import Any, Literal

# Two records are one if they agree in this share of the smaller one's values.
SAME_RECORD_SHARE = 0.5
# A value that many records hold, such as a currency, suggests only this many on each side as partners.
NEIGHBOURS = 10


class Truth(Enum):
    """Python takes True for 1."""

    FALSE = False
    TRUE = True


@dataclass(frozen=True)
class Mistake:
    kind: Literal["wrong", "missed", "invented"]
    field: str
    """Its place in the label; of an invented record, in the answer."""
    expected: Any
    given: Any


@dataclass
class Comparison:
    # Both count by field, such as `items[].qty`.
    compared: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)
    records: int = 0
    mistakes: list[Mistake] = field(default_factory=list)

    def add(self, expected: Any, given: Any, name: str = "", place: str = "") -> None:
        shapes = {type(it) for it in (expected, given) if it is not None}
        if shapes == {dict}:
            expected, given = expected or {}, given or {}
            for key in expected | given:
                self.add(expected.get(key), given.get(key), _joined(name, key), _joined(place, key))
        elif shapes == {list}:
            self._add_records(expected or [], given or [], name, place)
        elif shapes:
            self.compared[name] += 1
            self.right[name] += expected == given
            if expected != given:
                self.mistakes.append(Mistake("wrong", place, expected, given))

    def _add_records(self, expected: list[Any], given: list[Any], name: str, place: str) -> None:
        partners = line_up(expected, given)
        for at, record in enumerate(expected):
            if at in partners:
                self.records += 1
                self.add(record, given[partners[at]], f"{name}[]", f"{place}[{at}]")
                continue
            for inner_place, inner in _with_inner_records(record, f"{place}[{at}]"):
                self.records += 1
                self.mistakes.append(Mistake("missed", inner_place, inner, None))
        for at in sorted(set(range(len(given))) - set(partners.values())):
            for inner_place, inner in _with_inner_records(given[at], f"{place}[{at}]"):
                self.mistakes.append(Mistake("invented", inner_place, None, inner))


def parsed(text: str | bytes) -> Any:
    """JSON in the form that is compared: a list holds records, a tuple plain values, and empty is None."""
    return _comparable(json.loads(text, parse_float=Decimal, parse_int=Decimal))


def compare(expected: Any, given: Any) -> Comparison:
    comparison = Comparison()
    comparison.add(expected, given)
    return comparison


def line_up(expected: Sequence[Any], given: Sequence[Any]) -> dict[int, int]:
    """Each expected record's partner, by position: equal ones first, then the most alike."""
    wanted, offered = ([frozenset(_values(record)) for record in side] for side in (expected, given))
    equals: dict[object, deque[int]] = defaultdict(deque)
    for at, values in enumerate(offered):
        equals[values].append(at)
    partners = {at: equals[values].popleft() for at, values in enumerate(wanted) if equals[values]}
    free = {at for left in equals.values() for at in left}
    holders = defaultdict(list)
    for at in sorted(free):
        for value in offered[at]:
            holders[value].append(at)

    pairs = []
    for at, values in enumerate(wanted):
        if at in partners:
            continue
        likely = at * len(offered) // len(wanted)
        for other in {it for value in values for it in _near(holders[value], likely)}:
            shared, sizes = len(values & offered[other]), (len(values), len(offered[other]))
            if shared >= SAME_RECORD_SHARE * min(sizes):
                pairs.append((-shared / max(sizes), abs(other - likely), at, other))
    for *_, at, other in sorted(pairs):
        if at not in partners and other in free:
            partners[at] = other
            free.remove(other)
    return partners


def _near(positions: list[int], position: int) -> list[int]:
    middle = bisect_left(positions, position)
    return positions[max(middle - NEIGHBOURS, 0) : middle + NEIGHBOURS]


def _comparable(value: Any) -> Any:
    match value:
        case bool():
            return Truth(value)
        case str():
            return unicodedata.normalize("NFC", " ".join(value.split())) or None
        case dict():
            return {key: kept for key, it in value.items() if (kept := _comparable(it)) is not None} or None
        case list() if any(isinstance(it, dict | list) for it in value):
            # A row that is a list has its positions as its fields.
            rows = ({str(at): it for at, it in enumerate(r)} if isinstance(r, list) else r for r in value)
            return list(map(_comparable, rows))
        case list():
            return tuple(map(_comparable, value)) or None
    return value


def _values(node: Any, name: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(node, dict):
        for key, inner in node.items():
            yield from _values(inner, _joined(name, key))
    elif isinstance(node, list):
        for inner in node:
            yield from _values(inner, name)
    elif node is not None:
        yield name, node


def _with_inner_records(node: Any, place: str, is_record: bool = True) -> Iterator[tuple[str, Any]]:
    if is_record:
        yield place, node
    if isinstance(node, dict):
        for key, inner in node.items():
            yield from _with_inner_records(inner, _joined(place, key), is_record=False)
    elif isinstance(node, list):
        for at, inner in enumerate(node):
            yield from _with_inner_records(inner, f"{place}[{at}]")


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
