"""Adds to a page what a second reading of it has and the first lacks, so that nothing comes twice.

A provider is shown the whole page, as a value typed on a scanned form means nothing without its label.
Its answer repeats the text layer in lines and tables of its own, so the two are compared word by word.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from chunkchef.service.documents import Block, Row, Table

# "2O417" is a misreading of "20417", but "15" is none of "12".
MIN_MISREAD_LIKENESS = 0.75
# A reading with fewer of the page's words does not repeat the page, so a like word in it is another word.
MIN_REPEATED_SHARE = 0.5
# Signs and spaces do not count: "1,284.50" is one word, and each Chinese or Japanese letter is one.
_WORD = re.compile(r"[\u3040-\u9fff]|\d+(?:[.,]\d+)+|[^\W_\u3040-\u9fff]+")
_SEPARATORS = str.maketrans("", "", ".,")


def with_additions(page: Sequence[Block], other: Sequence[Block], min_new_share: float = 0.0) -> list[Block]:
    """The page, and each row of `other` more than that share of whose words are new."""
    own = [(at, row, _words(row)) for at, block in enumerate(page) for row in block.rows]
    theirs = [(row, _words(row)) for block in other for row in block.rows]
    stock = _WordStock([(at, words) for at, _, words in own], [words for _, words in theirs])
    # By the id of each row that repeats the page, the number of the block that it repeats.
    repeats: dict[int, int] = {}
    lines = {tuple(words) for _, _, words in own}
    # The surest first, or a chart's "12" would use up that of "Rope 12 148.80".
    for row, words in sorted(theirs, key=lambda pair: (tuple(pair[1]) not in lines, -len(pair[1]))):
        if words and (at := stock.take(words, min_new_share)) is not None:
            repeats[id(row)] = at

    added: defaultdict[int, list[Block]] = defaultdict(list)
    after = -1 if repeats else len(page) - 1
    for block in other:
        new = {id(row) for row in block.rows if id(row) not in repeats and _words(row)}
        after = max([repeats[id(row)] for row in block.rows if id(row) in repeats], default=after)
        added[after] += _only(block, new)

    # "Name: Ida Voss" takes the place of a bare "Ida Voss", which it holds letter for letter.
    fuller = [words for row, words in theirs if id(row) not in repeats]
    kept = {id(row) for _, row, words in own if not (stock.holds(words) and _take_from(fuller, words))}
    return added[-1] + [made for at, block in enumerate(page) for made in _only(block, kept) + added[at]]


class _WordStock:
    """The page's words that the other reading has not repeated yet."""

    def __init__(self, own: list[tuple[int, list[str]]], theirs: list[list[str]]) -> None:
        self._left = Counter(word for _, words in own for word in words)
        self._block_of = {word: at for at, words in own for word in words}
        seen = Counter(word for words in theirs for word in words)
        missed, surplus = self._left - seen, seen - self._left
        repeats_page = missed.total() <= (1 - MIN_REPEATED_SHARE) * self._left.total()
        self._missed = list(missed) if repeats_page else []
        # One reading may have "ware- house" where the other has "warehouse".
        self._missed_text = "".join(word for _, words in own for word in words if word in missed)
        self._surplus = surplus

    def take(self, words: list[str], min_new_share: float) -> int | None:
        """The number of the block that the words repeat; None, and nothing is taken, if they are new."""
        wanted = Counter(words)
        found = Counter({word: min(count, self._left[word]) for word, count in wanted.items()})
        new = 0
        for word in (wanted - found).elements():
            if meant := self._misread_as(word, found):
                found[meant] += 1
            elif not (self._missed and word in self._surplus and word in self._missed_text):
                new += 1
        if new > min_new_share * len(words) or not +found:
            return None
        self._left.subtract(found)
        return self._block_of[max(+found, key=len)]

    def holds(self, words: list[str]) -> bool:
        return bool(words) and all(self._left[word] > 0 for word in words)

    def _misread_as(self, word: str, taken: Counter[str]) -> str | None:
        choices = [missed for missed in self._missed if self._left[missed] > taken[missed]]
        best = process.extractOne(
            word, choices, scorer=Levenshtein.normalized_similarity, score_cutoff=MIN_MISREAD_LIKENESS
        )
        return best[0] if best else None


def _words(row: Row) -> list[str]:
    return [word.translate(_SEPARATORS) for word in _WORD.findall(" ".join(row.cells).casefold())]


def _take_from(rows: list[list[str]], words: list[str]) -> bool:
    """Removes the words from the first row that has them all in this order."""
    for row in rows:
        rest = iter(row)
        if all(word in rest for word in words):
            for word in words:
                row.remove(word)
            return True
    return False


def _only(block: Block, row_ids: set[int]) -> list[Block]:
    """The block with just these rows, and a table's header; none if there are no such rows."""
    rows = [row for row in block.rows if id(row) in row_ids]
    if rows and isinstance(block, Table) and rows[0] is not block.header:
        rows.insert(0, block.header)
    return [replace(block, rows=rows)] if rows else []
