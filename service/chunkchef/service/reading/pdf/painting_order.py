"""Mends words where the order in which a page is painted and the order on the page differ."""

import math
from collections.abc import Iterator
from itertools import compress, count, pairwise
from operator import eq, sub

import pypdfium2_raw as pdfium
from msgspec.structs import replace

from chunkchef.service.reading.layout import Word, has_right_to_left
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.drawings import Drawings
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer
from chunkchef.service.reading.pdf.letter_gaps import MAX_USUAL_GAP_EMS, gaps_between
from chunkchef.service.reading.pdf.letters import STRUCK, needs_cleaning
from chunkchef.service.reading.pdf.superscripts import with_superscript
from chunkchef.service.reading.pdf.tokens import TokenIndex

# The digits of one number are no further apart, and overlap by no more.
ABUTTING_EMS = 0.04
# Other letters may.
MAX_KERNING_EMS = 0.08
_NOTHING_POINTS = 0.01
# How many objects later a letter comes than the one before it, with a space or two between them.
_OVER_SPACES = frozenset((2, 3))
_BACK = frozenset((-1, -2))


class PaintedText:
    """A page's text, with what PDFium loses where each letter is an object of its own.

    It sorts them by place, so two that overlap give "vaules" or "5$0.3". And it drops the spaces and guesses
    them from the gaps, so a word that is set a little early gives "wereno".
    """

    def __init__(self, text_page: PagePointer, text: str, drawings: Drawings) -> None:
        self._page, self._drawings = text_page, drawings
        self.text = text
        # The letters before which a space is painted, and the text has none.
        self.after_lost_spaces: list[int] = []
        self._is_by_letter = 2 * len(drawings.objects) >= len(text)
        if not self._is_by_letter:
            return
        items = fast_calls.objects_of(text_page, range(len(text)))
        orders = drawings.orders_of(items)
        odd = list(_steps(orders, _BACK | _OVER_SPACES))
        if any(orders[at + 1] < orders[at] for at in odd):
            self._exchange(items, orders)
            odd = list(_steps(orders, _OVER_SPACES))
        self.after_lost_spaces = [at + 1 for at in odd if self._follows_space(items[at + 1])]

    def _exchange(self, items: list[Handle], orders: list[int]) -> None:
        for at in _steps(orders, _BACK):
            is_next = orders[at] - orders[at + 1] == 1 or self._follows_space(items[at])
            if is_next and self._are_exchanged(at):
                self.text = self.text[:at] + self.text[at : at + 2][::-1] + self.text[at + 2 :]
                items[at : at + 2], orders[at : at + 2] = items[at : at + 2][::-1], orders[at : at + 2][::-1]

    def word_starts(self, index: TokenIndex) -> set[int]:
        """The letters within tokens before which a narrow space is painted, as an object of its own."""
        starts: set[int] = set()
        order_of = self._drawings.order_of
        for (word, first, last), one, other in () if self._is_by_letter else index.pieced:
            if order_of(other) - order_of(one) > 1:
                items = fast_calls.objects_of(self._page, range(first, last + 1))
                steps = _steps(self._drawings.orders_of(items), _OVER_SPACES)
                starts.update(
                    first + at + 1
                    for at in steps
                    if self._follows_space(items[at + 1])
                    and gaps_between(self._page, (first + at, first + at + 1), index.frame, word.em)[0]
                    > MAX_USUAL_GAP_EMS
                )
        return starts

    def follows_space(self, at: int) -> bool:
        """Whether the space that PDFium guessed before this letter is painted too."""
        items = fast_calls.objects_of(self._page, (at - 2, at))
        before, own = self._drawings.orders_of(items)
        return own - before in _OVER_SPACES and self._follows_space(items[1])

    def _follows_space(self, item: Handle) -> bool:
        if (order := self._drawings.order_of(item)) < 1:
            return False
        before = self._drawings.objects[order - 1]
        x0, y0, x1, y1 = fast_calls.bounds_of(before)
        if x1 - x0 + y1 - y0 > _NOTHING_POINTS or fast_calls.object_type(before) != pdfium.FPDF_PAGEOBJ_TEXT:
            return False
        # A soft hyphen or a joiner is painted as a space that takes no room.
        return math.dist((x0, y0), fast_calls.matrix_of(item).get()[4:]) > _NOTHING_POINTS

    def _are_exchanged(self, at: int) -> bool:
        """Whether this letter and the next lie on one another, and are not a hidden one and a shown one."""
        pair = self.text[at : at + 2]
        one, other = fast_calls.letter_box(self._page, at), fast_calls.letter_box(self._page, at + 1)
        x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
        return (
            " " not in pair
            and not needs_cleaning(pair)
            and not has_right_to_left(pair)
            and (one[0] < x < one[2] and one[1] < y < one[3])
            and eq(*fast_calls.letter_colours(self._page, (at, at + 1)))
        )


def _steps(orders: list[int], sizes: frozenset[int]) -> Iterator[int]:
    """The letters whose next is painted so many objects later."""
    return compress(count(), map(sizes.__contains__, map(sub, orders[1:], orders)))


def with_pieces_joined(words: list[Word]) -> list[Word]:
    """Joins what was painted later to what it touches: "25" to a form's "20", or another font's hyphens."""
    levels, level = {}, -math.inf
    for top in sorted({word.top for word in words}):
        levels[top] = level = level if top - level < 1 else top
    lines: dict[float, list[tuple[float, int]]] = {level: [] for level in levels.values()}
    for at, word in enumerate(words):
        lines[levels[word.top]].append((word.left, at))
    joined: dict[int, Word | None] = {}
    for line in lines.values():
        for (_, first), (left, second) in pairwise(sorted(line)):
            # Between neighbours in the file stands a space, or they would be one word already.
            if second != first + 1:
                before, word = joined.get(first) or words[first], words[second]
                gap = (left - before.right) / (word.bottom - word.top)
                if gap < ABUTTING_EMS and (made := _as_one(before, word, gap)):
                    joined[first], joined[second] = None, made
    return [kept for at, word in enumerate(words) if (kept := joined.get(at, word))] if joined else words


def _as_one(before: Word, word: Word, gap: float) -> Word | None:
    is_number = before.text[-1].isdigit() and word.text[0].isdigit()
    if -gap >= (ABUTTING_EMS if is_number else MAX_KERNING_EMS):
        return None
    text = before.text + word.text
    if STRUCK in text or has_right_to_left(text):
        return None
    # A footnote mark has its top where the word has, but not its foot.
    is_level = abs(word.bottom - before.bottom) < 1
    return replace(before, text=text, right=word.right) if is_level else with_superscript(before, word)
