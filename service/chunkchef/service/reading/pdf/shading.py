"""The edges of shaded rows, which part them as rules do."""

from collections.abc import Iterable

from chunkchef.service.reading.layout import Box, Rules
from chunkchef.service.reading.pdf.colours import WHITE, Colour

ROW_POINTS = (6.0, 100.0)
# Narrower shading marks a word, or one line of a cell.
MIN_WIDTH_SHARE = 0.4


def shaded_edges(fills: Iterable[tuple[Box, Colour]], page_width: float) -> list[Box]:
    """`fills` are the boxes on the upright page, with their colours."""
    tops, bottoms = set(), set()
    for (left, top, right, bottom), colour in fills:
        if colour != WHITE and ROW_POINTS[0] <= bottom - top <= ROW_POINTS[1]:
            tops.add((round(left), round(top), round(right), colour))
            bottoms.add((round(left), round(bottom), round(right), colour))
    # No edge shows between two strips of one colour.
    edges = Rules([(left, y, right, y) for left, y, right, _ in tops ^ bottoms]).level
    return [(left, y, right, y) for y, left, right in edges if right - left > MIN_WIDTH_SHARE * page_width]
