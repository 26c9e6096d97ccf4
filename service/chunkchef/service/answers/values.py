"""JSON values as answers hold them: a number is an `int` or a `Decimal`, so that it keeps its digits."""

import json
import re
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal, InvalidOperation
from itertools import chain
from typing import NamedTuple

import msgspec

from chunkchef.service.errors import ChunkChefError
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value

MAX_DEPTH = 100
MAX_NUMBER_DIGITS = 400

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_encode = msgspec.json.Encoder(decimal_format="number").encode


class NotJsonError(ChunkChefError):
    """The text is not JSON, or is JSON that cannot be read without loss. The message gives the cause."""


class TooDeepError(NotJsonError):
    """The text is nested deeper than `MAX_DEPTH`."""


class Extent(NamedTuple):
    # How many objects and arrays lie one inside another.
    depth: int
    nodes: int


def load(text: str) -> Value:
    """The value of a text that is JSON and nothing else."""
    start = len(text) - len(text.lstrip(" \t\r\n"))
    value, end = load_at(text, start)
    if text[end:].strip(" \t\r\n"):
        raise NotJsonError(f"more text follows the JSON at character {end}")
    return value


def load_at(text: str, start: int) -> tuple[Value, int]:
    """The JSON value that begins at `start`, and where it ends."""
    try:
        value, end = _DECODER.raw_decode(text, start)
        brackets = text.count("[", start, end) + text.count("{", start, end)
        is_deep = brackets > MAX_DEPTH and extent(value).depth > MAX_DEPTH
        if not is_deep and (not text.isascii() or _SURROGATE_ESCAPE.search(text, start, end)):
            _encode(value)
    except RecursionError:
        is_deep = True
    except json.JSONDecodeError as error:
        raise NotJsonError(str(error)) from None
    except UnicodeEncodeError:
        raise NotJsonError("a string holds half of a surrogate pair") from None
    except (ValueError, InvalidOperation):
        raise NotJsonError(f"a number has more than {MAX_NUMBER_DIGITS} digits") from None
    if is_deep:
        raise TooDeepError(f"it is nested more than {MAX_DEPTH} deep")
    return value, end


def dump(value: Value) -> str:
    encoded = _encode(value)
    if b"E-" in encoded and re.search(rb"\dE-\d+(?:[,\]}]|$)", encoded):
        encoded = _encode(_without_exponents(value))
    return encoded.decode()


def identity(value: Value) -> Hashable:
    """Equal for equal JSON: 1500 is 1500.0, true is not 1, and the order of keys does not count."""
    kind = type(value)
    if kind is dict:
        return frozenset([(key, identity(item)) for key, item in value.items()])
    if kind is list:
        return tuple([identity(item) for item in value])
    if kind is bool:
        return b"true" if value else b"false"
    scalar: Hashable = value
    return scalar


def same(first: Value, second: Value) -> bool:
    # Python takes true for 1. Equal spelling rules that out sooner than `identity` does.
    return bool(first == second) and (
        _encode(first) == _encode(second) or identity(first) == identity(second)
    )


def extent(value: Value) -> Extent:
    depth, nodes = 0, 1
    parents = [value] if type(value) in CONTAINERS else []
    while parents:
        children: list[Value] = []
        for parent in parents:
            children += parent.values() if type(parent) is dict else parent
        depth, nodes = depth + 1, nodes + len(children)
        parents = [child for child in children if type(child) is dict or type(child) is list]
    return Extent(depth, nodes)


def members(record: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """The scalars, nulls and arrays of an object and of the objects in it. Arrays are not entered."""
    if type(record) is dict:
        for key, item in record.items():
            yield from members(item, (*path, key))
    else:
        yield path, record


def is_flat(value: Value) -> bool:
    """Whether it is a scalar, or an object of scalars."""
    if type(value) is dict:
        return {dict, list}.isdisjoint(map(type, value.values()))
    return type(value) is not list


def are_flat(objects: Iterable[dict[str, Value]]) -> bool:
    return {dict, list}.isdisjoint(map(type, chain.from_iterable(map(dict.values, objects))))


def own_cells(record: Value) -> dict[Path, Hashable]:
    """The `identity` of each scalar of a record, those of its child arrays and nulls aside."""
    return {
        path: identity(item) for path, item in members(record) if item is not None and type(item) is not list
    }


def storable(text: str) -> str:
    """The text with halves of surrogate pairs, which no protobuf string can hold, written as escapes."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _without_exponents(value: Value) -> Value:
    """`Decimal` would write 0.00000012 as 1.2E-7."""
    if type(value) is dict:
        return {key: _without_exponents(item) for key, item in value.items()}
    if type(value) is list:
        return [_without_exponents(item) for item in value]
    if type(value) is Decimal and value.adjusted() < 0:
        return msgspec.Raw(format(value, "f"))
    return value


def _decimal(text: str) -> Decimal:
    number = Decimal(text)
    if len(text) > MAX_NUMBER_DIGITS or abs(number.adjusted()) > MAX_NUMBER_DIGITS:
        raise ValueError(text)
    return number


def _object(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    found = dict(pairs)
    if len(found) < len(pairs):
        # A repeat is compared with the first and then dropped, which keeps the time linear.
        found = {}
        for key, value in pairs:
            if key in found and not same(found[key], value):
                raise NotJsonError(f"the key {json.dumps(key[:80])} stands twice in one object")
            found.setdefault(key, value)
    return found


def _constant(name: str) -> Value:
    raise NotJsonError(f"{name} is not a JSON number")


_DECODER = json.JSONDecoder(parse_float=_decimal, parse_constant=_constant, object_pairs_hook=_object)
