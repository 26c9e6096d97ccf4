"""Finds letters that are printed twice, as for a shadow, and that PDFium has shuffled into "77,,000000"."""

import re

from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.fast_calls import PagePointer
from chunkchef.service.reading.pdf.tokens import TokenIndex

# The second of "ll" or "ff" moves on by more.
MAX_SHIFT_EMS = 0.15
# Few words have two pairs in a row, or a pair of signs.
_looks_doubled = re.compile(r"(\S)\1(?!\1)(\S)\2|([-,$])\3\d").search
_PAIR = re.compile(r"(\S)(?=\1)")


def doubled_letters(text_page: PagePointer, text: str, index: TokenIndex) -> set[int]:
    """The second of each pair."""

    def doubles(first: int, end: int) -> set[int]:
        pairs = _PAIR.finditer(text, first, end)
        return {pair.end() for pair in pairs if _is_double(text_page, pair.end(), index)}

    if not _looks_doubled(" ".join([token[0].text for token, _ in index.pieced])) or not any(
        doubles(first, last + 1) for (word, first, last), _ in index.pieced if _looks_doubled(word.text)
    ):
        return set()
    return {at for _, first, last in index.tokens for at in doubles(first, last + 1)}


def _is_double(text_page: PagePointer, at: int, index: TokenIndex) -> bool:
    # The letters of a ligature share one box, and one object.
    if fast_calls.text_object(text_page, at - 1) == fast_calls.text_object(text_page, at):
        return False
    one, other = (index.frame.box(*fast_calls.letter_box(text_page, each)) for each in (at - 1, at))
    return abs(other[0] - one[0]) < min(MAX_SHIFT_EMS * (one[3] - one[1]), (one[2] - one[0]) / 2)
