"""The places of values in an answer: as steps, and as field names such as `items[3].qty`."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, TypeAlias

# JSON as answers hold it: a number is an `int` or a `Decimal`.
Value: TypeAlias = Any
Path: TypeAlias = tuple[str | int, ...]

CONTAINERS = (dict, list)
CACHED_KEYS = 1024

_PLAIN_KEY = re.compile(r'[^.\[\]"]+')
_STEP = re.compile(rf'\[([0-9]+)\]|\[("(?:[^"\\]|\\.)*")\]|({_PLAIN_KEY.pattern})')


def leaves(value: Value, path: Path = ()) -> Iterator[tuple[Path, Value]]:
    """Every string, number and boolean inside the value, with its path."""
    if type(value) in CONTAINERS:
        for step, item in value.items() if type(value) is dict else enumerate(value):
            yield from leaves(item, (*path, step))
    elif value is not None:
        yield path, value


def value_at(value: Value, path: Path) -> Value:
    """None if there is no such place."""
    for step in path:
        if type(value) is dict:
            value = value.get(step)
        elif type(value) is list and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def field_path(path: Iterable[str | int]) -> str:
    """Such as `items[3].qty`, or `rates["1.5"]` for a key that would be misread. The root is empty."""
    return dotted_path(path).removeprefix(".")


def dotted_path(path: Iterable[str | int]) -> str:
    """Such as `.items[3].qty`. With the first dot kept, two paths can be joined as they are."""
    return "".join([f"[{step}]" if isinstance(step, int) else dotted_key(step) for step in path])


@lru_cache(maxsize=CACHED_KEYS)
def dotted_key(key: str) -> str:
    return f".{key}" if _PLAIN_KEY.fullmatch(key) else f"[{json.dumps(key, ensure_ascii=False)}]"


def field_steps(field: str) -> Path:
    """Undoes `field_path`."""
    return tuple(
        int(index) if index else json.loads(quoted) if quoted else key
        for index, quoted, key in _STEP.findall(field)
    )
