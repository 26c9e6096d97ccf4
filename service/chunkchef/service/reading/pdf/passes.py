"""Finds text that is painted in several passes, as Windows' printer drivers do, band by band.

Each pass shows a strip of the text and leaves out the letters outside it, so 7.6 is a "7 6" over a "7.6".
PDFium drops the letters that come again, and gives "76.".
"""

from bisect import bisect
from itertools import pairwise
from operator import itemgetter

from msgspec import Struct

from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.clips import Cut, cuts_of
from chunkchef.service.reading.pdf.colours import Colour
from chunkchef.service.reading.pdf.drawings import Drawings
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer
from chunkchef.service.reading.pdf.frames import Frame
from chunkchef.service.reading.pdf.tokens import Token, TokenIndex

# What is cut off the head or foot of a strip. The last band may lack only the tops of the capitals.
MIN_CUT_POINTS = 0.5

Together = dict[Handle, frozenset[Handle]]


class Passes(Struct, frozen=True):
    # For each object, all that paint the same text.
    together: Together = {}
    # The tokens of texts whose letters come from more than one of them.
    tokens: set[Token] = set()


def strips_among(cuts: dict[Handle, Cut]) -> list[Handle]:
    return [item for item, (_, down) in cuts.items() if down > MIN_CUT_POINTS]


def passes_in(
    text_page: PagePointer, text: str, objects: list[Handle], index: TokenIndex, drawings: Drawings
) -> Passes:
    """`objects` paint the text's letters. PDFium may have dropped every letter of a strip."""
    texts = drawings.texts
    others = set(texts).difference(objects).union([objects[first] for _, first, _ in index.tokens])
    strips = strips_among(index.cuts | cuts_of(others.difference(index.objects), index.frame))
    found, together = Passes(), _under_strips(strips, texts, index.frame) if strips else {}
    tokens: dict[frozenset[Handle], set[Token]] = {}
    for token in index.tokens if together else ():
        for item in (objects[token[1]], objects[token[2]]):
            if item in together:
                tokens.setdefault(together[item], set()).add(token)
    for group, own in tokens.items():
        items = {at: objects[at] for _, first, last in own for at in range(first, last + 1)}
        if len({word.top for word, _, _ in own}) == 1 and _agree(text_page, text, items, index.frame):
            found.together.update(dict.fromkeys(group, group))
            found.tokens.update(own if len(group.intersection(items.values())) > 1 else ())
    return found


def _under_strips(strips: list[Handle], items: list[Handle], frame: Frame) -> Together:
    """Each strip with the texts of its font and colour that it lies on."""
    boxes = dict(zip(items, frame.boxes(fast_calls.bounds_of_each(items)), strict=True))
    levels = sorted(((top + bottom) / 2, item) for item, (_, top, _, bottom) in boxes.items())
    together: Together = {}
    for strip in filter(fast_calls.is_active, boxes.keys() & strips):
        left, top, right, bottom = boxes[strip]
        near = levels[bisect(levels, top, key=itemgetter(0)) : bisect(levels, bottom, key=itemgetter(0))]
        for _, item in near:
            start, _, end, _ = boxes[item]
            overlaps = 2 * (min(right, end) - max(left, start)) > min(right - left, end - start)
            if overlaps and item != strip and _look(item) == _look(strip):
                group = together.get(strip, frozenset([strip])) | together.get(item, {item})
                together |= dict.fromkeys(group, group)
    return together


def _look(item: Handle) -> tuple[Handle, Colour, bool]:
    return fast_calls.font_of(item), fast_calls.colour_of(item), fast_calls.is_active(item)


def _agree(text_page: PagePointer, text: str, items: dict[int, Handle], frame: Frame) -> bool:
    """Whether no two objects have different letters at one place, as "1,280" painted over "1,250" has."""
    letters = sorted((*frame.box(*fast_calls.letter_box(text_page, at))[::2], at) for at in items)
    return not any(
        items[one] != items[other] and text[one] != text[other] and start < (left + right) / 2
        for (left, right, one), (start, _, other) in pairwise(letters)
    )
