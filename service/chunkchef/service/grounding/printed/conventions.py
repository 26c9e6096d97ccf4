"""How a document writes numbers and dates, which settles what `1.234` and `03/04/2026` mean in it."""

import re
from collections import Counter

from msgspec import Struct

SAMPLE_CHARS = 20_000
# A habit holds if it is seen this often, and this many times as often as its opposite.
MIN_SIGHTINGS = 2
MIN_LEAD = 10
MAX_YEARS = 4
MONTHS_A_YEAR = 12

_FIGURE = re.compile(r"[\d.,/-]{4,}")
_DECIMAL_MARK = re.compile(r"(?<![\d.,])(?:\d+|\d{1,3}(?:[.,]\d{3})+)([.,])\d\d(?![.,]?\d|\.)")
_DAY_AND_MONTH = re.compile(r"(?<![\d./-])([0-3]?\d)([./-])([0-3]?\d)\2((?:\d\d){1,2})(?!\d)")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?![.,]?\d)")


class Conventions(Struct, frozen=True, kw_only=True):
    """What is not known is left open, and then either reading matches."""

    decimal_mark: str = ""
    day_first: bool | None = None
    # The years that a date printed without one may be in.
    years: tuple[int, ...] = ()


def conventions_of(text: str) -> Conventions:
    # Searching only the figures takes a fraction of the time.
    sample = " ".join(_FIGURE.findall(text[:SAMPLE_CHARS]))
    marks = Counter(_DECIMAL_MARK.findall(sample))
    # One date with its year in full is proof enough, whereas 10-25-30 may be a bank's code.
    pairs = [
        (int(first), int(second))
        for first, _, second, year in _DAY_AND_MONTH.findall(sample)
        for _ in range(MIN_SIGHTINGS if _YEAR.match(year) else 1)
    ]
    day_first = sum(first > MONTHS_A_YEAR >= second for first, second in pairs)
    month_first = sum(second > MONTHS_A_YEAR >= first for first, second in pairs)
    return Conventions(
        decimal_mark={True: ".", False: ",", None: ""}[_is_habit(marks["."], marks[","])],
        day_first=_is_habit(day_first, month_first),
        years=tuple(int(year) for year, _ in Counter(_YEAR.findall(sample)).most_common(MAX_YEARS)),
    )


def _is_habit(sightings: int, opposite: int) -> bool | None:
    """False if the opposite is the habit, and None if neither is."""
    fewer, more = sorted((sightings, opposite))
    return sightings > opposite if more >= max(MIN_SIGHTINGS, fewer * MIN_LEAD) else None
