"""Which of several rows that print the same are a list's own: `delivered` is under "Delivered"."""

from collections.abc import Container
from functools import cache

from chunkchef.service.grounding.index import ExcerptIndex, RowSet
from chunkchef.service.grounding.printed.words import words_of
from chunkchef.service.grounding.rows import IndexedRow


class ListFit:
    def __init__(self, name: str, index: ExcerptIndex, of_other_lists: Container[IndexedRow]) -> None:
        self._index, self._of_other_lists = index, of_other_lists
        self._names = _singulars(name)
        self._fit_at = cache(lambda at: self.of(index.rows[at]))

    def of(self, row: IndexedRow) -> tuple[bool, bool]:
        """Whether a cell or heading is one of the words of the list's name, and whether the row is free."""
        texts = (cell for it in (row, *self._index.labels_above(row)) for cell in it.cells)
        is_named = any(words and words <= self._names for words in map(_singulars, texts))
        return is_named, row not in self._of_other_lists

    def best_of(self, rows: RowSet) -> RowSet:
        best = max(map(self._fit_at, rows))
        return {at for at in rows if self._fit_at(at) == best}


def _singulars(text: str) -> set[str]:
    return {word.removesuffix("s") for word in words_of(text)}
