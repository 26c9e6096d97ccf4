"""Whether a cell holds words, a date or an amount."""

import re
from enum import Enum, auto

# A row's cells, trimmed.
CellTexts = list[str]

MAX_FIGURE_CHARS = 40


class CellKind(Enum):
    EMPTY = auto()
    WORDS = auto()
    YEAR = auto()
    DATE = auto()
    AMOUNT = auto()


FIGURES = (CellKind.DATE, CellKind.AMOUNT)
_FIGURE = re.compile(
    r"""(?P<YEAR>(?:19|20)\d\d)
    |(?P<DATE>(?:\d{1,4}[-./]\d\d?[-./]\d{1,4}|\d\d?[- ]\w{3}[- ]\d{2,4})(?:[ T]\d.*)?
        |\d{4}-\d\d|[A-Z][a-z]{2}-\d\d)
    |(?P<AMOUNT>\W{0,4}(?:[A-Z]{3}\s|[A-Z]{1,2}\$)?\W{0,2}\d[\d.,'’\s]*\W{0,3}(?:\s[A-Z]{3}|kr\.?|zł|Kč)?)""",
    re.VERBOSE,
)


def kind_of(cell: str) -> CellKind:
    if not cell:
        return CellKind.EMPTY
    match = _FIGURE.fullmatch(cell) if len(cell) <= MAX_FIGURE_CHARS else None
    return CellKind[str(match.lastgroup)] if match else CellKind.WORDS


def has_figure(row: CellTexts) -> bool:
    return any(kind_of(cell) in FIGURES for cell in row)


def filled(row: CellTexts) -> int:
    return len(row) - row.count("")
