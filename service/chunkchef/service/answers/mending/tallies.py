"""The counts and sums that a model may work out of a table's rows."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from decimal import Decimal
from itertools import product

from chunkchef.service.grounding.printed import want, whole_key
from chunkchef.service.grounding.printed.numbers import key_of
from chunkchef.service.grounding.rows import IndexedRow

_YEAR, _MONTH = len("2026"), len("2026-03")


def tallies_of(rows: Iterable[IndexedRow]) -> set[str]:
    """The size and each column's sum of every table, and of its rows of one month, year or word."""
    counts: Counter[Hashable] = Counter()
    sums: defaultdict[Hashable, Decimal] = defaultdict(Decimal)
    for row in rows:
        numbers, groups = [], {(row.table, "")}
        for column, word in enumerate(row.cells if row.names else row.cells[0].split()[::-1]):
            wanted = want(word)
            if wanted.numbers:
                numbers.append((column, Decimal(wanted.numbers[0])))
            else:
                groups.update((row.table, part) for part in _parts_of(word, wanted.dates))
        counts.update(groups)
        for group, (column, number) in product(groups, numbers):
            sums[group, column] += number
    return set(map(whole_key, counts.values())) | set(map(key_of, sums.values()))


def _parts_of(word: str, dates: tuple[str, ...]) -> Iterator[str]:
    """What rows may be grouped by. A date with two readings has each in a group of its own."""
    yield word
    for reading in (0, -1) if dates else ():
        yield from (f"{reading} {dates[reading][:size]}" for size in (_YEAR, _MONTH))
