"""Finds the letters that are too small for a person to see."""

from collections.abc import Collection

from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.fast_calls import PagePointer
from chunkchef.service.reading.pdf.letters import MIN_TYPE_POINTS
from chunkchef.service.reading.pdf.tokens import TokenIndex

# A sheet that is shrunk to fit one page, under a title in full size, has type as small as this.
MIN_SHRUNK_TYPE_POINTS = 0.8


def tiny_letters(text_page: PagePointer, indexes: Collection[TokenIndex]) -> set[int]:
    """Type that most of the page is set in is read with the zoom, and so may be smaller."""
    lines = [line for index in indexes for line in index.lines if line[0][0].em < MIN_TYPE_POINTS]
    tokens = [token for line in lines for token in line]
    others = sum(len(index.tokens) for index in indexes) - len(tokens)
    if len(tokens) > others:
        tokens = [token for token in tokens if others and token[0].em < MIN_SHRUNK_TYPE_POINTS]
    return {
        at
        for word, first, last in tokens
        for at in range(first, last + 1)
        # Larger letters may touch it, and a font that is drawn by procedures may be larger than it says.
        if _longer_side(text_page, at) < 2 * word.em
    }


def _longer_side(text_page: PagePointer, index: int) -> float:
    x0, y0, x1, y1 = fast_calls.letter_box(text_page, index)
    return max(x1 - x0, y1 - y0)
