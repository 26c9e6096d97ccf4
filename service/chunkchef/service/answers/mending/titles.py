"""The titles and labels that say which field a printed value is for."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

from chunkchef.service.documents import Role
from chunkchef.service.grounding.debit_credit import BookingSide, side_named
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import (
    CACHED_NAMES,
    FULL_LIKENESS,
    english_words,
    is_label_of,
    likeness,
)
from chunkchef.service.grounding.printed import want
from chunkchef.service.grounding.rows import DIGIT, PIECE, Hit, IndexedRow

# A column is a field's if its title has about half of the words of the field's name.
MIN_TITLE_LIKENESS = 0.45

_LABELLED = re.compile(r"(?:^|\s\s)([^\d:\s][^\d:]{1,40}?(?::|(?=\s\s| \S*\d)))\s*(\S+(?: \S+)*)")
_TOTAL_WORDS = {"amount", "total", "subtotal"}
_DESCRIPTION = re.compile(r"(?i)\W*(?:name|description|item|product|article|bezeichnung|beschreibung)\W*")
# What a cell holds to say that it has no value.
_NO_VALUE = re.compile(
    r"(?i)[\W_0]*(?:n/?a|n\.a\.|none|null|nil|no|unknown|tb[ad]|not \w+|k\.? ?a\.?)?[\W_0]*"
)
# A rate, a masked number, or what a blank form says to write there.
_STAND_IN = re.compile(r"(?i)%$|[*•]{2}|x{4}|^[(\[<]\D*[)\]>]$")
_CENTS = re.compile(r"^\D*\d[\d.,]*[.,]\d\d\D*$")
_FIGURE_WORDS = "amount total net tax price quantity date due discount balance debit credit delivery"


class Titles:
    """A line of text has cells too, if it has wide gaps and stands below a line of titles."""

    def __init__(self, index: ExcerptIndex) -> None:
        self._index = index

    def cells(self, row: IndexedRow | None, chosen: Callable[[tuple[str, ...]], Sequence[int]]) -> list[Hit]:
        """Those under the titles that are `chosen`. A line has none if it does not line up with them."""
        if row and row.names:
            return [Hit(row, at, 0, len(row.cells[at])) for at in chosen(row.names)]
        titles = self._above_lines.get(row, []) if row else []
        if not (row and (columns := chosen(tuple([title[0] for title in titles])))):
            return []
        pieces = list(PIECE.finditer(row.cells[0]))
        spans = dict(enumerate(piece.span() for piece in pieces))
        if len(pieces) != len(titles):
            under = [[at for at, it in enumerate(titles) if _overlap(it, piece)] for piece in pieces]
            if any(len(own) != 1 for own in under):
                return []
            spans = {own[0]: piece.span() for own, piece in zip(under, pieces, strict=True)}
        return [Hit(row, 0, *spans.get(at, (0, 0))) for at in columns]

    @cached_property
    def _above_lines(self) -> dict[IndexedRow, list[re.Match[str]]]:
        above, titles = {}, list[re.Match[str]]()
        for row in self._index.rows:
            if own := titles_in(row):
                titles = own
            elif titles and not row.names and row.cells and "  " in row.cells[0]:
                above[row] = titles
        return above


def titles_in(row: IndexedRow) -> list[re.Match[str]]:
    """Those of a line with wide gaps and no figures."""
    line = "" if row.names or row.role is Role.FRAGMENT else "".join(row.cells)
    return list(PIECE.finditer(line)) if "  " in line.strip() and not DIGIT.search(line) else []


def _overlap(first: re.Match[str], second: re.Match[str]) -> bool:
    return first.start() < second.end() and second.start() < first.end()


@lru_cache(maxsize=CACHED_NAMES)
def title_fit(name: str, title: str) -> float:
    return max(likeness(name, title), FULL_LIKENESS * _stands_for(name, title))


def _stands_for(name: str, title: str) -> bool:
    """An amount has the titles of both the debit and the credit column, and a name that of a description."""
    is_amount = side_named(title) and likeness(name, "amount") >= FULL_LIKENESS
    return bool(is_amount or (_DESCRIPTION.fullmatch(name) and _DESCRIPTION.fullmatch(title)))


@lru_cache(maxsize=CACHED_NAMES)
def columns_named(name: str, titles: tuple[str, ...], least: float = FULL_LIKENESS) -> tuple[int, ...]:
    fits = [min(title_fit(name, title), FULL_LIKENESS) for title in titles]
    return tuple(at for at, fit in enumerate(fits) if fit == max(*fits, least))


@lru_cache(maxsize=CACHED_NAMES)
def columns_named_exactly(name: str, titles: tuple[str, ...]) -> tuple[int, ...]:
    """For a field with no value to go by. "Unit price" is not its unit, nor "Order date" its order."""
    exact = tuple(at for at, title in enumerate(titles) if is_label_of(name, title))
    return exact or tuple(
        at
        for at, it in enumerate(titles)
        if _stands_for(name, it) or (_names_line_total(name) and _names_line_total(it))
    )


def _names_line_total(text: str) -> bool:
    """True of "Amount", "Line total" and "Nettobetrag", but not of "Line" or "Tax amount"."""
    words = english_words(text) - {"line"}
    return bool(words) and words <= _TOTAL_WORDS


@lru_cache(maxsize=CACHED_NAMES)
def debit_columns(titles: tuple[str, ...]) -> tuple[int, ...]:
    """An invoice's "Charges" are no debits, as they have no credits beside them."""
    has_credit = BookingSide.CREDIT in map(side_named, titles)
    debits = (at for at, title in enumerate(titles) if side_named(title) is BookingSide.DEBIT)
    return tuple(at for at in debits if has_credit or titles[at].lower() == "debit")


def labelled_values(row: IndexedRow) -> Iterator[tuple[str, Hit]]:
    """Such as "Total: 12.50", be it a line, two cells or an element."""
    filled = [Hit(row, at, 0, len(cell)) for at, cell in enumerate(row.cells) if cell]
    # The `<date>` of one record among many is not the document's.
    if row.row.verbatim and row.names and row.role is not Role.RECORD:
        yield from ((place.column_name.rpartition(":")[2], place) for place in filled)
        return
    pairs = [(place.text, following) for place, following in pairwise(filled) if not DIGIT.search(place.text)]
    pairs += [(it[1], Hit(row, at.cell, *it.span(2))) for at in filled for it in _LABELLED.finditer(at.text)]
    # Words beside words are titles, unless the first ends in a colon.
    yield from (it for it in pairs if DIGIT.search(it[1].text) or (":" in it[0] and ":" not in it[1].text))


def has_value(cell: str) -> bool:
    return not _NO_VALUE.fullmatch(cell)


def could_fill(name: str, text: str) -> bool:
    """For a field with no value to go by. "See below" is none for an amount, nor "pending" for a number."""
    wanted = want(text)
    if not has_value(text) or _STAND_IN.search(text) or wanted.numbers[:1] == ("+0",):
        return False
    if likeness(name, "number"):
        return bool(DIGIT.search(text)) and not (wanted.dates or _CENTS.search(text))
    return not likeness(name, _FIGURE_WORDS) or bool(wanted.numbers or wanted.dates)
