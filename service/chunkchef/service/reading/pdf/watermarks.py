"""Tells a level watermark, such as a large SPECIMEN across a table, from the text that it lies on."""

from collections.abc import Callable
from itertools import groupby
from statistics import median_low

from chunkchef.service.reading.layout import Word

# Times the size of the page's usual type.
MIN_WATERMARK_SIZE = 1.5
# The share of its height, at its top and its bottom, that capitals leave free.
FREE_SHARE = 0.2


def without_watermarks(words: list[Word], is_pale: Callable[[Word], bool]) -> tuple[list[Word], list[Word]]:
    """The page's own words, and those of its watermarks."""
    if not words:
        return words, []
    least = MIN_WATERMARK_SIZE * median_low(
        [word.bottom - word.top for word in words[:: len(words) // 40 + 1]]
    )
    large = [word for word in words if word.bottom - word.top >= least]
    lines = [list(line) for _, line in groupby(large, lambda word: (round(word.top), round(word.bottom)))]
    found = [line for line in lines if _lies_on(line, words, least, is_pale)]
    # Its other lines may fall on blank paper.
    sizes = {round(line[0].bottom - line[0].top) for line in found if is_pale(line[0])}
    marks = [
        word
        for line in lines
        if line in found or (round(line[0].bottom - line[0].top) in sizes and is_pale(line[0]))
        for word in line
    ]
    gone = set(marks)
    return ([word for word in words if word not in gone] if marks else words), marks


def _lies_on(line: list[Word], words: list[Word], least_size: float, is_pale: Callable[[Word], bool]) -> bool:
    """Whether it is printed over other words, or is pale and stands between the columns of several rows."""
    free = FREE_SHARE * (line[0].bottom - line[0].top)
    top, bottom = 2 * (line[0].top + free / 2), 2 * (line[0].bottom - free)
    level = [
        word
        for word in words
        if top < word.top + word.bottom < bottom and word.bottom - word.top < least_size
    ]
    if any(mark.left < (word.left + word.right) / 2 < mark.right for mark in line for word in level):
        return True
    before = {round(word.bottom) for word in level if word.left < line[0].left}
    after = {round(word.bottom) for word in level if word.right > line[-1].right}
    return bool(before & after) and is_pale(line[0])
