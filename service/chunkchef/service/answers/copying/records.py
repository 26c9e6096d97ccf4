"""A record and its groups as one flat set of fields, and back."""

from collections.abc import Iterator, Mapping, Sequence

from chunkchef.service.answers.copying.sources import ABSENT
from chunkchef.service.grounding.paths import CONTAINERS, Path, Value

# A level, as in `Placed.levels`, and a path within its element.
RecordField = tuple[int, Path]


def fields_of(levels: Sequence[Value]) -> dict[RecordField, Value]:
    """An empty list or object is one value."""
    return {
        (level, path): value for level, element in enumerate(levels) for path, value in _flat(element, ())
    }


def _flat(value: Value, path: Path) -> Iterator[tuple[Path, Value]]:
    if type(value) in CONTAINERS and value:
        for step, item in value.items() if type(value) is dict else enumerate(value):
            yield from _flat(item, (*path, step))
    else:
        yield path, value


def levels_of(fields: Mapping[RecordField, Value]) -> tuple[Value, ...]:
    levels: dict[int, Value] = {}
    for (level, path), value in fields.items():
        if value is not ABSENT:
            levels[level] = with_value(levels.get(level), path, value)
    return tuple(levels[level] for level in sorted(levels))


def with_value(holder: Value, path: Path, value: Value) -> Value:
    """Makes the objects and lists on the way. `holder` is changed if it is one of them."""
    if not path:
        return type(value)() if type(value) in CONTAINERS else value
    step, rest = path[0], path[1:]
    if isinstance(step, str):
        holder = holder if type(holder) is dict else {}
        holder[step] = with_value(holder.get(step), rest, value)
        return holder
    holder = holder if type(holder) is list else []
    holder += [None] * (step + 1 - len(holder))
    holder[step] = with_value(holder[step], rest, value)
    return holder
