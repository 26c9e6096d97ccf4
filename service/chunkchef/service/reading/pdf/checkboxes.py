"""Check boxes, radio buttons and ticks that are drawn as shapes, as words: [x], [ ] and ✓."""

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from itertools import pairwise
from operator import itemgetter
from typing import Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.reading.layout import Box, Word
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.annotations import CHECKED, UNCHECKED
from chunkchef.service.reading.pdf.colours import Colour
from chunkchef.service.reading.pdf.drawings import MAX_MARK_POINTS, Drawings, Drawn
from chunkchef.service.reading.pdf.frames import Frame, area_of, around, overlap
from chunkchef.service.reading.pdf.small_shapes import (
    has_own_filling,
    is_blank,
    is_border,
    is_solid,
    is_tick,
    roundness_of,
)

T = TypeVar("T")

# A hollow bullet is smaller.
MIN_SIDE_POINTS = 6.0
MAX_ASPECT = 1.25
# Sides that differ by no more are of one box, or of boxes of one size.
SAME_POINTS = 2.0
# A tick or a cross has fewer segments than the picture in an icon.
MAX_TICK_SEGMENTS = 12
# A box this near its label is one phrase with it, and no column of its own.
MAX_LABEL_GAP_EMS = 1.5
# More small shapes than this are a drawing, a chart, or letters in outline.
MAX_MARKS = 1000
# A white square that takes this much of a black one leaves only a border of it.
MIN_HOLLOW_SHARE = 0.4
_TICK_LETTERS = frozenset("xXv×✓✔✕✖✗✘√●•■")
_BOX_LETTERS = frozenset("☐□❑❏")


class _Filling(Enum):
    EMPTY = auto()
    TICK = auto()
    # Dark all over, or holding some other shape. Without an empty box like it, it is a bullet or an icon.
    OTHER = auto()


class _Outline(Struct, kw_only=True):
    box: Box
    is_round: bool
    is_solid: bool = False
    has_border: bool = False
    # A browser draws one box as a fill and a border.
    parts: list[Drawn] = []

    @property
    def side(self) -> int:
        return round(self.box[2] - self.box[0])


class _ByLevel(Generic[T]):
    """Finds what stands at the height of a box, so that a form of hundreds of boxes stays quick."""

    def __init__(self, items: list[T], box_of: Callable[[T], Box]) -> None:
        middles = [(top + bottom) / 2 for _, top, _, bottom in map(box_of, items)]
        self._items = sorted(zip(middles, items, strict=True), key=itemgetter(0))

    def near(self, box: Box) -> list[T]:
        first = bisect(self._items, box[1] - SAME_POINTS, key=itemgetter(0))
        end = bisect(self._items, box[3] + SAME_POINTS, key=itemgetter(0))
        return [item for _, item in self._items[first:end]]


def with_checkboxes(words: list[Word], drawings: Drawings, frame: Frame) -> tuple[list[Word], list[Box]]:
    """The words with one more for each box, and the boxes, whose sides are no table's rules."""
    if len(drawings.marks) > MAX_MARKS or not words:
        return words, []
    marks = [Drawn(frame.box(*mark.box), mark.handle, mark.order) for mark in drawings.marks]
    outlines = [*_outlines(marks), *_ruled_outlines(drawings, frame)]
    ticks = [mark for mark in marks if is_tick(mark)]
    boxed = [word for word in words if word.text in _BOX_LETTERS] if marks or outlines else []
    if not (outlines or ticks or boxed):
        return words, []
    outlines += [
        _Outline(box=(word.left, word.top, word.right, word.bottom), is_round=False) for word in boxed
    ]
    words_by_level = _ByLevel(words, lambda word: (word.left, word.top, word.right, word.bottom))
    marks_by_level = _ByLevel(marks, lambda mark: mark.box)
    outlines_by_level = _ByLevel(outlines, lambda outline: outline.box)
    rules = frame.boxes([rule.box for rule in drawings.rules]) if outlines else []
    rules_by_level = _ByLevel(rules, lambda rule: rule)
    pictures_by_level = _ByLevel(frame.boxes([each.box for each in drawings.pictures]), lambda box: box)
    filled = [
        (outline, filling)
        for outline in outlines
        if (
            filling := _filling(
                outline,
                marks_by_level.near(box := outline.box),
                words_by_level.near(box),
                pictures_by_level.near(box),
            )
        )
        and not _is_in_comb(outline, outlines_by_level.near(box))
        and not _is_cell(box, rules_by_level.near(box))
    ]
    filled = _without_keys(filled, marks_by_level)
    kinds = {(outline.is_round, outline.side, filling is _Filling.EMPTY) for outline, filling in filled}
    found = {
        outline.box: UNCHECKED if filling is _Filling.EMPTY else CHECKED
        for outline, filling in filled
        if _is_checkbox(outline, filling, kinds)
    }
    for mark in ticks:
        if not any(overlap(mark.box, outline.box) for outline in outlines_by_level.near(mark.box)):
            found[mark.box] = "✓"
    made = {
        box: word
        for box, text in found.items()
        if (word := _word_on_line(text, box, words_by_level.near(box), found))
    }
    # Where most boxes of a column stand after their labels, so does one whose line ends in a text.
    after_labels = Counter[int]()
    for box, word in made.items():
        after_labels[round(box[0])] += 1 if word.right == box[2] else -1
    made |= {
        box: replace(word, right=box[2]) for box, word in made.items() if after_labels[round(box[0])] > 0
    }
    signs = _TICK_LETTERS | _BOX_LETTERS
    kept = [word for word in words if not (word.text in signs and any(_holds(box, word) for box in made))]
    return kept + list(made.values()), sorted(made, key=itemgetter(1))


def is_side_of(rule: Box, boxes: list[Box]) -> bool:
    """`boxes` are as `with_checkboxes` gives them, from the top down."""
    first, last = (bisect(boxes, y, key=itemgetter(1)) for y in (rule[1] - MAX_MARK_POINTS, rule[1] + 1))
    return any(
        left - 1 <= rule[0] and rule[2] <= right + 1 and rule[3] <= bottom + 1
        for left, _, right, bottom in boxes[first:last]
    )


def _outlines(marks: list[Drawn]) -> list[_Outline]:
    """The squares and circles, but for those inside another."""
    found: list[_Outline] = []
    for mark in sorted(marks, key=lambda mark: mark.box[0] - mark.box[2]):
        if not _is_square(mark.box) or (is_round := roundness_of(mark)) is None:
            continue
        outer = next(
            (
                other
                for other in found
                if other.box[1] < mark.box[3] and mark.box[1] < other.box[3] and overlap(other.box, mark.box)
            ),
            None,
        )
        if outer is None:
            found.append(outer := _Outline(box=mark.box, is_round=is_round))
        is_inlay = outer.is_solid and is_blank(mark) and all(part.order < mark.order for part in outer.parts)
        if is_inlay and MIN_HOLLOW_SHARE < area_of(mark.box) / area_of(outer.box) < 1:
            outer.is_solid, outer.has_border = False, True
        elif (
            max(abs(one - other) for one, other in zip(outer.box, mark.box, strict=True))
            <= SAME_POINTS / 2 + 0.1
        ):
            outer.parts.append(mark)
            outer.is_solid = is_solid(mark) or outer.is_solid
            outer.has_border = outer.has_border or is_border(mark)
    # A pale square without a border is a table's shading or a chart's key.
    return [outline for outline in found if outline.is_solid or outline.has_border]


def _ruled_outlines(drawings: Drawings, frame: Frame) -> Iterator[_Outline]:
    """The squares that are drawn as four short lines."""
    short = frame.boxes([rule.box for rule in drawings.short_rules])
    level = sorted({box for box in short if box[2] - box[0] > box[3] - box[1]})
    for upper, lower in pairwise(level):
        if abs(upper[0] - lower[0]) < 1 and _is_square(box := around([upper, lower])):
            wider = (box[0] - SAME_POINTS, box[1] - SAME_POINTS, box[2] + SAME_POINTS, box[3] + SAME_POINTS)
            sides = [side for side in short if side[3] - side[1] > side[2] - side[0] and overlap(side, wider)]
            if len(sides) == 2 and all(overlap(side, wider) == side for side in sides):
                yield _Outline(box=box, is_round=False)


def _is_square(box: Box) -> bool:
    short, long = sorted((box[2] - box[0], box[3] - box[1]))
    return short >= MIN_SIDE_POINTS and long <= MAX_ASPECT * short


def _filling(
    outline: _Outline, marks: list[Drawn], words: list[Word], pictures: list[Box]
) -> _Filling | None:
    """None if it holds text, as a numbered circle or the box for one digit does."""
    left, top, right, bottom = outline.box
    texts = {
        word.text
        for word in words
        if word.left < right - 1 and left + 1 < word.right and top < (word.top + word.bottom) / 2 < bottom
    } - _BOX_LETTERS
    if texts:
        return _Filling.TICK if texts <= _TICK_LETTERS else None
    inside = [
        mark
        for mark in marks
        if left < (mark.box[0] + mark.box[2]) / 2 < right
        and top < (mark.box[1] + mark.box[3]) / 2 < bottom
        and not any(mark is part for part in outline.parts)
        and (outline.is_solid or not is_blank(mark))
    ]
    if not inside:
        has_picture = any(overlap(picture, outline.box) == picture for picture in pictures)
        is_filled = outline.is_solid or has_picture or any(map(has_own_filling, outline.parts))
        return _Filling.OTHER if is_filled else _Filling.EMPTY
    is_plain = sum(fast_calls.segment_count(mark.handle) for mark in inside) <= MAX_TICK_SEGMENTS
    return _Filling.TICK if is_plain else _Filling.OTHER


def _is_in_comb(outline: _Outline, outlines: list[_Outline]) -> bool:
    """Boxes that stand side by side with no room for a label take one letter each, as for a date."""
    left, top, right, bottom = outline.box
    reach = (right - left) / 2
    wider = (left - reach, top + reach / 2, right + reach, bottom - reach / 2)
    return any(other is not outline and overlap(other.box, wider) for other in outlines)


def _is_cell(box: Box, rules: list[Box]) -> bool:
    """Whether a rule carries its top on to the left or the right, as in a row of a table."""
    left, top, right, _ = box
    for start, upper, end, lower in rules:
        is_at_top = top - 1 < upper and lower < top + SAME_POINTS
        if is_at_top and (
            start < left - SAME_POINTS < left - 1 < end or start < right + 1 < right + SAME_POINTS < end
        ):
            return True
    return False


def _without_keys(
    filled: list[tuple[_Outline, _Filling]], marks: _ByLevel[Drawn]
) -> list[tuple[_Outline, _Filling]]:
    """A chart's keys stand in a row or a column, and hold nothing but squares, of different colours."""

    def lines(outline: _Outline) -> list[tuple[int, int, int]]:
        return [(way, round(outline.box[way]), outline.side) for way in (0, 1)]

    colours: dict[tuple[int, int, int], set[Colour]] = {}
    for outline, filling in filled:
        if colour := _colour_as_key(outline, filling, marks):
            for line in lines(outline):
                colours.setdefault(line, set()).add(colour)
    return [pair for pair in filled if all(len(colours.get(line, ())) < 2 for line in lines(pair[0]))]


def _colour_as_key(outline: _Outline, filling: _Filling, marks: _ByLevel[Drawn]) -> Colour | None:
    """That of a square which is filled to its border, and holds no letter or smaller shape."""
    if filling is _Filling.EMPTY or outline.is_round:
        return None
    parts = [mark for mark in marks.near(outline.box) if overlap(mark.box, outline.box)]
    solids = sorted(filter(is_solid, parts), key=lambda mark: mark.order)
    has_letter = filling is _Filling.TICK and len(parts) == len(outline.parts)
    if not solids or has_letter or any(roundness_of(mark) is not False for mark in parts):
        return None
    is_full = outline.side - (solids[-1].box[2] - solids[-1].box[0]) < 2 * SAME_POINTS
    return fast_calls.colour_of(solids[-1].handle) if is_full else None


def _is_checkbox(outline: _Outline, filling: _Filling, kinds: set[tuple[bool, int, bool]]) -> bool:
    """Circles, and squares that are only filled, count where the page has them both empty and not."""
    if not outline.is_round and filling is not _Filling.OTHER:
        return True
    return {False, True} == {
        is_empty
        for is_round, side, is_empty in kinds
        if is_round == outline.is_round and abs(side - outline.side) <= SAME_POINTS
    }


def _word_on_line(text: str, box: Box, words: list[Word], boxes: Iterable[Box]) -> Word | None:
    """A word in the box's place, on the line of the nearest word. None if no line is there."""
    left, top, right, bottom = box
    level = [word for word in words if word.top < bottom and top < word.bottom and not _holds(box, word)]
    level = [word for word in level if abs(word.top + word.bottom - top - bottom) < 1.2 * (bottom - top)]
    if not level:
        return None
    nearest = min(level, key=lambda word: max(word.left - right, left - word.right))
    em, gap = nearest.bottom - nearest.top, nearest.left - right
    # In "Yes [x]  No [ ]" a box is last on the line, so each belongs to the label before it.
    last = max(other[2] for other in boxes if other[1] < bottom and top < other[3])
    is_before_label = 0 <= gap < MAX_LABEL_GAP_EMS * em and any(word.left > last - 1 for word in level)
    return Word(text, left, nearest.top, nearest.left - em / 4 if is_before_label else right, nearest.bottom)


def _holds(box: Box, word: Word) -> bool:
    return box[0] < (word.left + word.right) / 2 < box[2] and box[1] < (word.top + word.bottom) / 2 < box[3]
