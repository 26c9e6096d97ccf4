"""In plain text, a line of titles above a list says what the figures under each are."""

import re
from collections.abc import Iterator

from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import FULL_LIKENESS, likeness
from chunkchef.service.grounding.rows import DIGIT, Hit, IndexedRow

# A list of lines may have its titles this many rows above its first.
MAX_ROWS_TO_TITLES = 3

_SPACED_CELL = re.compile(r"\S+(?:\s\S+)*")
_FIGURE = re.compile(r"(?<!\S)[^\w\s]{0,2}\d\S*")


def titles_above(first: IndexedRow, index: ExcerptIndex) -> Iterator[list[re.Match[str]]]:
    """Those of each line without figures just above a list's first, the nearest first."""
    for row in reversed(index.rows[max(first.at - MAX_ROWS_TO_TITLES, 0) : first.at]):
        if not DIGIT.search(line := " ".join(row.cells)):
            yield list(_SPACED_CELL.finditer(line))


def title_of(name: str, first: IndexedRow, index: ExcerptIndex) -> re.Match[str] | None:
    titles = (title for line in titles_above(first, index) if len(line) > 1 for title in line)
    return next((title for title in titles if likeness(name, title[0]) >= FULL_LIKENESS), None)


def figure_under(title: re.Match[str], row: IndexedRow) -> Hit | None:
    """One that is flush with the title's left or right end."""
    figures = _FIGURE.finditer(row.cells[0]) if row.cells else ()
    flush = (it for it in figures if it.start() == title.start() or it.end() == title.end())
    return next((Hit(row, 0, *figure.span()) for figure in flush), None)
