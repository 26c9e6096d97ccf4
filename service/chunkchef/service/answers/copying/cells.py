"""What one cell's text looks like, and the number or date that it spells."""

import re
from decimal import Decimal, getcontext
from functools import lru_cache
from typing import NamedTuple

from chunkchef.service.grounding.printed.conventions import MONTHS_A_YEAR, Conventions
from chunkchef.service.grounding.printed.dates import dates_in
from chunkchef.service.grounding.printed.numbers import numbers_in, plain_key
from chunkchef.service.grounding.printed.words import Span

CACHED_CELLS = 16_384
# Beside a number: a sign, a currency or a unit. With more than this, the cell is text.
MAX_MARK_CHARS = 8

_NINES = str.maketrans("012345678", "999999999")
_FIGURES = re.compile(r"(\D*?)((?:(?<![^\W\d])\.)?\d(?:[\d.,'’ \u00a0\u202f]*\d)?)(\D*)")
_NUMERIC_DATE = re.compile(r"(?<![\d./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_DIGITS = re.compile(r"\d+")
# Words in a row are one token: where a first name ends is a judgement.
_TOKEN = re.compile(r"([^\W\d_]+(?:[ '’&.]+[^\W\d_]+)*)|(\d+(?:[.,]\d+)*)|\S")
_TWO_READINGS = re.compile(r"\d{1,3}[.,]\d{3}")


class Figures(NamedTuple):
    """`($1,200.50)` is the digits `1,200.50` with the marks `($#)`."""

    digits: str
    marks: str


def masked(cell: str) -> str:
    """Each digit as a 9."""
    return cell.translate(_NINES)


@lru_cache(maxsize=CACHED_CELLS)
def figures_of(cell: str) -> Figures | None:
    """None unless the cell is one run of figures, with little beside it."""
    match = _FIGURES.fullmatch(cell)
    if match is None or len(match[1] + match[3]) > MAX_MARK_CHARS:
        return None
    return Figures(match[2], f"{match[1]}#{match[3]}")


@lru_cache(maxsize=CACHED_CELLS)
def magnitude_of(digits: str, decimal_mark: str) -> Decimal | None:
    """`decimal_mark` settles only what could be read in two ways."""
    # Arithmetic would round it.
    if len(digits) > getcontext().prec:
        return None
    if key := plain_key(digits):
        return Decimal(key)
    found = numbers_in(digits, decimal_mark)
    keys = [key for key, spans in found.items() if (0, len(digits)) in spans]
    return Decimal(keys[0]) if len(keys) == 1 else None


def has_two_readings(digits: str) -> bool:
    """As `1.234` has."""
    return bool(_TWO_READINGS.fullmatch(digits))


def decimal_mark_of(digits: str) -> str:
    """The mark that these figures show their writer to use, if they do."""
    at = max(digits.rfind("."), digits.rfind(","))
    if at < 0 or has_two_readings(digits) or (number := magnitude_of(masked(digits), "")) is None:
        return ""
    return digits[at] if "." in str(number) else {".": ",", ",": "."}[digits[at]]


def day_order_of(cell: str) -> str:
    """`dm` for 25/03/2026, `md` for 03/25/2026 and `?` for 03/04/2026. Empty for any other spelling."""
    if not (match := _NUMERIC_DATE.search(cell)):
        return ""
    return "dm" if int(match[1]) > MONTHS_A_YEAR else "md" if int(match[3]) > MONTHS_A_YEAR else "?"


@lru_cache(maxsize=CACHED_CELLS)
def dates_of(cell: str) -> dict[tuple[int, int, str], str]:
    """Each reading of a cell that is one date, as in `2026-03-05`.

    A reading is known by which of the cell's figures are its day and its year, and by the century if that
    is not printed.
    """
    figures, end = _DIGITS.findall(cell), len(cell.rstrip("."))
    readings = {}
    for day_first in (None, False):
        for date, spans in dates_in(cell, Conventions(day_first=day_first)).items():
            if len(date) < len("2026-03-05") or not any(not start and stop >= end for start, stop in spans):
                continue
            if len(figures) == 1:
                readings[0, 0, ""] = date
            days = [at for at, it in enumerate(figures) if it.zfill(2) == date[-2:]]
            years = [at for at, it in enumerate(figures) if it in (date[:4], date[2:4])]
            for day_at, year_at in ((day, year) for day in days for year in years if day != year):
                readings[day_at, year_at, date[:4].removesuffix(figures[year_at])] = date
    return readings


@lru_cache(maxsize=CACHED_CELLS)
def tokens_of(cell: str) -> tuple[Span, ...]:
    return tuple([match.span() for match in _TOKEN.finditer(cell)])


def pattern_of(cell: str) -> str:
    """`a - 9` for `Alder Foods - 4711`."""
    return _TOKEN.sub(lambda match: "a" if match[1] else "9" if match[2] else match[0], cell)
