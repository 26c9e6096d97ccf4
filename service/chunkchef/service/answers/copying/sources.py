"""A mapping's parts: where a field comes from, and how it is spelled. They are data, never code."""

from collections.abc import Callable, Hashable, Mapping
from datetime import date
from decimal import Decimal
from enum import Enum
from functools import lru_cache

from msgspec import Struct

from chunkchef.service.answers.copying.cells import (
    CACHED_CELLS,
    dates_of,
    figures_of,
    magnitude_of,
    tokens_of,
)
from chunkchef.service.answers.copying.tables import ABOVE, BEYOND_GROUP, NamedCells
from chunkchef.service.grounding.paths import Value


class NoValue(Enum):
    # The record has no such key.
    ABSENT = 0
    # The sample does not show what the field is for this row.
    UNPROVEN = 1


ABSENT, UNPROVEN = NoValue.ABSENT, NoValue.UNPROVEN

SPELLINGS: dict[str, Callable[[str], str]] = {
    "as printed": str,
    "single spaces": lambda text: " ".join(text.split()),
    "no spaces": lambda text: "".join(text.split()),
    "upper case": str.upper,
    "lower case": str.lower,
}
DATE_LAYOUTS = ("%Y-%m-%d", "%d.%m.%Y", "%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%Y-%m-%dT00:00:00")

# What a source makes of a row: a case, whose outcome is learned from the sample, and a value.
# Without a case the value stands. Without a value the outcome does. With both, the outcome is its sign.
CellReading = tuple[Hashable, Value]
_UNREADABLE: CellReading = None, UNPROVEN


class CellPart(Struct, frozen=True):
    column: str
    # Whether a blank cell stands for the value above it.
    is_carried: bool = False
    # The first and the last of its tokens, counted from the end if negative. None for the whole cell.
    tokens: tuple[int, int] | None = None

    def text(self, cells: NamedCells) -> str | None:
        cell = cells.get(self.column, "")
        if self.is_carried and (cell := cells.get(ABOVE + self.column, cell)) == BEYOND_GROUP:
            return None
        if self.tokens is None or not cell:
            return cell
        spans, (first, last) = tokens_of(cell), self.tokens
        if max(first, last) >= len(spans) or min(first, last) < -len(spans):
            return None
        return cell[spans[first][0] : spans[last][1]] or None


class TextSource(Struct, frozen=True):
    part: CellPart
    spelling: str

    def read(self, cells: NamedCells) -> CellReading:
        if (text := self.part.text(cells)) is None:
            return _UNREADABLE
        return (None, SPELLINGS[self.spelling](text)) if any(map(str.isalnum, text)) else (text, None)


class NumberSource(Struct, frozen=True):
    # Two for a debit and a credit column, of which a row must fill one.
    parts: tuple[CellPart, ...]
    decimal_mark: str
    # The power of ten that it is multiplied by, as for cents or percent.
    scale: int = 0
    # A column or label that the sign depends on, beside the cell's own marks.
    signed_by: str = ""

    def read(self, cells: NamedCells) -> CellReading:
        texts, found, zero = [], [], None
        for at, part in enumerate(self.parts):
            if (text := part.text(cells)) is None:
                return _UNREADABLE
            texts.append(text)
            figures = figures_of(text)
            if figures is None or (number := magnitude_of(figures.digits, self.decimal_mark)) is None:
                if any(map(str.isalnum, text)):
                    return _UNREADABLE
            elif number:
                found.append(((at, figures.marks, cells.get(self.signed_by)), number.scaleb(self.scale)))
            else:
                zero = number
        if len(found) > 1:
            return _UNREADABLE
        return found[0] if found else (tuple(texts), None) if zero is None else (None, zero)


class DateSource(Struct, frozen=True):
    part: CellPart
    # As `dates_of` names it.
    reading: tuple[int, int, str]
    layout: str

    def read(self, cells: NamedCells) -> CellReading:
        text = self.part.text(cells)
        return _UNREADABLE if text is None else _read_date(text, self.reading, self.layout)


@lru_cache(maxsize=CACHED_CELLS)
def _read_date(text: str, reading: tuple[int, int, str], layout: str) -> CellReading:
    if not any(map(str.isalnum, text)):
        return text, None
    try:
        return None, date.fromisoformat(dates_of(text)[reading]).strftime(layout)
    except (KeyError, ValueError):
        return _UNREADABLE


class ChoiceSource(Struct, frozen=True):
    """One value for each word of a column, such as true for `Y`; or for each sign, or for a blank."""

    column: str
    by_marks: bool = False

    def read(self, cells: NamedCells) -> CellReading:
        cell = cells.get(self.column, "")
        return (figures.marks if self.by_marks and (figures := figures_of(cell)) else cell), None


class ConstantSource(Struct, frozen=True):
    def read(self, _cells: NamedCells) -> CellReading:
        return (), None


FieldSource = TextSource | NumberSource | DateSource | ChoiceSource | ConstantSource


class FieldRule(Struct, frozen=True):
    source: FieldSource
    outcomes: Mapping[Hashable, Value]
    # Of a number: whether it is written as a string, and with how many decimals at least.
    is_quoted: bool = False
    decimals: int = 0

    def value(self, cells: NamedCells) -> Value:
        case, value = self.source.read(cells)
        if case is not None:
            outcome = self.outcomes.get(case, UNPROVEN)
            if value is None or outcome is UNPROVEN:
                return outcome
            value = value if outcome > 0 else value.copy_negate()
        return self._spelt(value) if type(value) is Decimal else value

    def _spelt(self, number: Decimal) -> Value:
        whole, _, fraction = f"{number:f}".partition(".")
        fraction = fraction.rstrip("0").ljust(self.decimals, "0")
        text = f"{whole}.{fraction}" if fraction else whole
        return text if self.is_quoted else Decimal(text) if fraction else int(text)


def parts_of(source: FieldSource) -> tuple[CellPart, ...]:
    if isinstance(source, NumberSource):
        return source.parts
    return (source.part,) if isinstance(source, TextSource | DateSource) else ()


def is_same(first: Value, second: Value) -> bool:
    """Python takes true for 1."""
    return bool(first == second) and (type(first) is bool) == (type(second) is bool)


def is_empty(value: Value) -> bool:
    return value is ABSENT or value in (None, "", [], {})
