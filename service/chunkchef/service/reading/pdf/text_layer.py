"""Reads the words of a text layer, asking PDFium about the two ends of a word and not about every letter."""

import ctypes
import math
import re
import struct
from collections import defaultdict
from functools import cache
from itertools import chain, pairwise
from typing import Any

import pypdfium2_raw as pdfium
from msgspec import Struct

from chunkchef.service.reading.layout import Box, Word, has_right_to_left
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.dropped_letters import overhangs
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer
from chunkchef.service.reading.pdf.fonts import look_of
from chunkchef.service.reading.pdf.frames import Frame
from chunkchef.service.reading.pdf.letter_gaps import (
    MAX_SPACED_OUT_EMS,
    TOUCHING_EMS,
    is_in_word,
    is_stray_space,
)
from chunkchef.service.reading.pdf.letters import (
    DOWNWARDS,
    LINE_END_HYPHENS,
    STRUCK,
    UPRIGHT,
    Direction,
    Letter,
    LetterStyle,
    WritingMode,
    needs_cleaning,
    overprinted_words,
    right_to_left_words,
    split_words,
    without_columns,
)
from chunkchef.service.reading.pdf.painting_order import ABUTTING_EMS, PaintedText
from chunkchef.service.reading.pdf.shadows import may_touch, without_doubles
from chunkchef.service.reading.pdf.superscripts import ASCENT_EMS, with_superscript
from chunkchef.service.reading.pdf.tokens import Token

MAX_SKEW_DEGREES = 12
LETTER_SPACING_EMS = 0.4
# A typewriter's space is 0.6.
SPACE_WIDTH_EMS = 0.65
# What a letter that is cut off at a border is kept away from it.
CUT_MARGIN_POINTS = 1.5
# With this many words printed twice, others will be printed in pieces, and out of order.
MIN_OVERPRINTED_WORDS = 3
OVERPRINTED_SHARE = 0.01
_TOKEN = re.compile(f"[^ \r\n\t\xa0\u2000-\u200b\u202f\u3000{LINE_END_HYPHENS}]+[{LINE_END_HYPHENS}]?")
# Stands in for a hidden letter, and parts tokens as a space does.
_HIDDEN = "\u200b"
_CLOSING_SIGNS = ",.;:)"
_STROKED: int = pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE
_LEVEL = WritingMode.LEVEL
_LINE = re.compile(r"[^\r\n]+")
_has_ideographs = re.compile("[\u3040-\u9fff]").search
_FOUR_FLOATS = struct.Struct("4f").unpack_from
_SIX_FLOATS = struct.Struct("6f").unpack_from


class TextLayer(Struct, frozen=True, kw_only=True):
    # Each word is in the frame of its own direction.
    words: dict[Direction, list[Word]]
    # The same before pieces were joined and doubles dropped, with the letters that each came from.
    tokens: dict[Direction, list[Token]]
    # Some words may touch or overlap.
    is_crowded: bool
    # Laid over a scan by an earlier OCR.
    is_invisible: bool


class LetterChanges(Struct, kw_only=True):
    """How the page looks different from its text layer. Letters are named by PDFium's indexes."""

    hidden: set[int] = set()
    struck: set[int] = set()
    # Printed a hair away from the same letter before them.
    doubled: set[int] = set()
    # Of words that are painted in several passes.
    in_passes: set[int] = set()
    # After a gap for which the text has no space.
    word_starts: set[int] = set()
    # Letters of which only a part shows, as at the edge of a cell, and that part's left and right.
    cut: dict[int, tuple[float, float]] = {}
    # Some are hidden by a picture with print in it.
    is_patched: bool = False


def read_layer(
    text_page: PagePointer, painted: PaintedText, bounds: Box, changes: LetterChanges
) -> TextLayer:
    return _TextLayerReader(text_page, painted, bounds, changes).read()


class _TextLayerReader:
    def __init__(
        self, text_page: PagePointer, painted: PaintedText, bounds: Box, changes: LetterChanges
    ) -> None:
        text = painted.text
        if changes.hidden:
            text = "".join([_HIDDEN if at in changes.hidden else letter for at, letter in enumerate(text)])
        self._page, self._painted, self._text, self._changes = text_page, painted, text, changes
        self._tokens: defaultdict[Direction, list[Token]] = defaultdict(list)
        self._frames = [Frame(bounds=bounds, quarters=quarters) for quarters in range(4)]
        self._words: defaultdict[Direction, list[Word]] = defaultdict(list)
        self._floats = (ctypes.c_float * 6)()
        self._answer = ctypes.byref(self._floats)
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._x_answer, self._y_answer = ctypes.byref(self._x), ctypes.byref(self._y)
        self._look_of = cache(look_of)
        # How each style's letters are painted.
        self._modes: list[int] = []
        self._in_passes: list[Letter] = []

    def read(self) -> TextLayer:
        text, done = self._text, 0
        is_ascii = text.isascii()
        if not is_ascii and has_right_to_left(text):
            for line in _LINE.finditer(text):
                if has_right_to_left(line[0]):
                    self._read_words(done, line.start())
                    for direction, word in right_to_left_words(self._letters(*line.span())):
                        self._words[direction].append(word)
                        self._tokens[direction].append((word, line.start(), line.end() - 1))
                    done = line.end()
        self._read_words(done, len(text))
        for direction, word in overprinted_words(self._in_passes):
            self._words[direction].append(word)
        if not is_ascii and _has_ideographs(text):
            self._words[UPRIGHT], self._words[DOWNWARDS] = without_columns(
                self._words[UPRIGHT], self._frames[0]
            )
        shown = self._shown()
        is_crowded = any(map(may_touch, shown.values()))
        words = {key: without_doubles(found) for key, found in shown.items()} if is_crowded else shown
        doubles = sum(len(shown[key]) - len(words[key]) for key in shown if key.writing is _LEVEL)
        if doubles >= max(
            MIN_OVERPRINTED_WORDS, OVERPRINTED_SHARE * sum(map(len, shown.values()))
        ) and not has_right_to_left(text):
            self._words.clear()
            for direction, word in overprinted_words(self._letters(0, len(text))):
                self._words[direction].append(word)
            words = self._shown()
        return TextLayer(
            words=words,
            tokens={key: found for key, found in self._tokens.items() if found},
            is_crowded=is_crowded,
            is_invisible=2 * self._modes.count(pdfium.FPDF_TEXTRENDERMODE_INVISIBLE) > len(self._modes),
        )

    def _shown(self) -> dict[Direction, list[Word]]:
        return {
            direction: shown
            for direction, words in self._words.items()
            if (shown := _on_page(words, self._frames[direction.quarters]))
        }

    def _read_words(self, first: int, last: int) -> None:
        page, floats, answer, loose_box = self._page, self._floats, self._answer, fast_calls.loose_box
        is_clean = not needs_cleaning(self._text, first, last)
        changes = self._changes
        changed = changes.struck | changes.doubled | changes.in_passes | changes.cut.keys()
        box_of, words, tokens = self._frames[0].box, self._words[UPRIGHT], self._tokens[UPRIGHT]
        line_low = line_high = reach = math.nan
        top = bottom = em = 0.0
        direction, is_plain, is_upright, bold = UPRIGHT, True, True, False
        page_left, _, _, page_top = self._frames[0].bounds
        starts = sorted(changes.word_starts.union(self._painted.after_lost_spaces))
        cuts = [first, *[at for at in starts if first < at < last], last]
        for token in chain.from_iterable(_TOKEN.finditer(self._text, *part) for part in pairwise(cuts)):
            start, end = token.span()
            word, steps = token[0], end - start - 1
            loose_box(page, start, answer)
            x0, y1, x1, y0 = _FOUR_FLOATS(floats)
            # Most text is upright, and a call costs more than the sums.
            if is_upright:
                left, high, right, low = x0 - page_left, page_top - y1, x1 - page_left, page_top - y0
            else:
                left, high, right, low = box_of(x0, y0, x1, y1)
            nearest = MAX_SPACED_OUT_EMS if steps else LETTER_SPACING_EMS
            # Boxes of one height at one level are in one style, so most words need no more questions.
            if low != line_low or high != line_high:
                style = self._style(start, (x0, y0, x1, y1))
                top, bottom, bold, em = style.top, style.bottom, style.bold, style.bottom - style.top
                if style.direction is not direction:
                    direction, box_of, is_upright = style.direction, style.frame.box, not style.frame.quarters
                    words, tokens = self._words[direction], self._tokens[direction]
                    left, high, right, low = box_of(x0, y0, x1, y1)
                line_low, line_high, nearest = low, high, 1.0
                is_plain = direction.writing is _LEVEL and not style.signs
            is_whole = is_plain and (is_clean or not needs_cleaning(word))
            if changed and not changed.isdisjoint(range(start, end)):
                if start in changes.in_passes:
                    self._in_passes += self._letters(start, min(end + 1, last))
                    continue
                is_whole = False
            if steps and is_whole:
                loose_box(page, end - 1, answer)
                x0, y1, x1, y0 = _FOUR_FLOATS(floats)
                if is_upright:
                    last_left, right, last_low = x0 - page_left, x1 - page_left, page_top - y0
                else:
                    last_left, _, right, last_low = box_of(x0, y0, x1, y1)
                is_level = last_low == low or -em < 10 * (last_low - low) < em
                is_whole = is_level and 0.0 <= last_left - left <= 1.1 * em * steps
                if (
                    is_whole
                    and word[-1] in _CLOSING_SIGNS
                    and (bare := word.rstrip(_CLOSING_SIGNS))[-1:].isdigit()
                ):
                    # The 1 of "2501," or "2501....." may be a footnote mark.
                    is_whole = (
                        abs(box_of(*fast_calls.letter_box(page, start + len(bare) - 1))[3] - low) < em / 10
                    )
            if is_whole:
                # A bold face is often just as high as the plain one that follows it.
                is_bold = bold and self._is_bold(fast_calls.text_object(page, start))
                words.append(made := Word(word, left, top, right, bottom, is_bold))
                tokens.append((made, start, end - 1))
                if -em < left - reach < em * nearest:
                    self._join(words, start, direction)
                reach = right
            else:
                for number, (own, piece) in enumerate(split_words(self._letters(start, end))):
                    self._words[own].append(piece)
                    self._tokens[own].append((piece, start, end - 1))
                    self._join(self._words[own], None if number else start, own)
                    reach = piece.right

    def _join(self, words: list[Word], start: int | None, direction: Direction) -> None:
        """Makes one of the last two words if they are one. `start` is None if no space is between them."""
        if len(words) < 2:
            return
        before, word = words[-2:]
        em = word.bottom - word.top
        gap = (word.left - before.right) / em
        if abs(before.top - word.top) >= 0.02 * em:
            if joined := with_superscript(before, word):
                words[-2:] = [joined]
        elif before.text.endswith(STRUCK) and word.text.startswith(STRUCK) and 0 < gap < SPACE_WIDTH_EMS:
            if start is None or self._is_one_text(start):
                text = f"{before.text.removesuffix(STRUCK)} {word.text.removeprefix(STRUCK)}"
                words[-2:] = [Word(text, before.left, word.top, word.right, word.bottom, word.bold)]
        elif -2 * TOUCHING_EMS < gap < LETTER_SPACING_EMS and self._is_in_word(gap, word, start, direction):
            text = before.text + word.text
            words[-2:] = [Word(text, before.left, word.top, word.right, word.bottom, word.bold)]

    def _is_one_text(self, start: int) -> bool:
        """Whether the file has this word and the one before it as one text, and not as two close cells."""
        before, own = (fast_calls.text_object(self._page, at) for at in (start - 2, start))
        return before == own or not fast_calls.is_generated(self._page, start - 1)

    def _is_in_word(self, gap: float, word: Word, start: int | None, direction: Direction) -> bool:
        """A space that PDFium guessed parts neither letters that touch, nor spaced-out ones."""
        if start is None:
            return gap < TOUCHING_EMS
        page, text = self._page, self._text
        around = text[max(start - 3, 0) : start + 1].strip()
        frame = self._frames[direction.quarters]
        if _HIDDEN not in around and fast_calls.is_generated(page, start - 1) != 1:
            return abs(gap) < ABUTTING_EMS and is_stray_space(page, text, start - 1, frame)
        if gap >= TOUCHING_EMS / 4 and any(
            text[at] == "f" and overhangs(page, at) for at in (max(start - 2, 0), start)
        ):
            # An italic f reaches over half of the space after it.
            return False
        are_capitals = len(word.text) == 1 and len(around) == 3 and around[::2].isalpha() and around.isupper()
        is_close = are_capitals or is_in_word(page, text, start, frame, word.em, gap)
        return is_close and not self._painted.follows_space(start)

    def _style(self, index: int, box: Box) -> LetterStyle:
        page = self._page
        fast_calls.text_matrix(page, index, self._answer)
        a, b, c, d, _, _ = _SIX_FLOATS(self._floats)
        size = fast_calls.font_size(page, index)
        if size < 0.0:
            a, b, size = -a, -b, -size
        direction = _direction_of(a, b) if b or a < 0.0 else UPRIGHT
        frame = self._frames[direction.quarters]
        em = size * abs(a * d - b * c) / (math.hypot(a, b) or 1) if b else size * abs(d)
        left, top, right, bottom = frame.box(*box)
        # Fonts that are drawn by procedures have sizes of their own, so there the box must do.
        if direction.writing is _LEVEL and not 0.0 < bottom - top < 0.05 * em and right - left < 3.0 * em:
            fast_calls.origin(page, index, self._x_answer, self._y_answer)
            x, y = self._x.value, self._y.value
            top = frame.box(x, y, x, y)[1] - ASCENT_EMS * em
            bottom = top + em
        shown = fast_calls.text_object(page, index)
        mode, look = fast_calls.render_mode(shown), self._look_of(fast_calls.font_of(shown))
        self._modes.append(mode)
        bottom = bottom if bottom > top + 0.1 else top + 0.1
        return LetterStyle(direction, frame, top, bottom, look.bold or mode == _STROKED, look.signs)

    def _is_bold(self, shown: Handle) -> bool:
        return self._look_of(fast_calls.font_of(shown)).bold or fast_calls.render_mode(shown) == _STROKED

    def _letters(self, start: int, end: int) -> list[Letter]:
        """The slow way, for what is turned, written from right to left, or not one word after all."""
        letters: list[Letter] = []
        style, level = None, (0.0, 0.0)
        for index in range(start, end):
            x0, y0, x1, y1 = fast_calls.letter_box(self._page, index)
            if index in self._changes.hidden or (x0 == x1 and self._text[index] in " \r\n"):
                # A space that PDFium guessed has no place of its own.
                continue
            if index in self._changes.doubled and index - 1 not in self._changes.hidden:
                continue
            if style is None or (
                y0 < y1 and level != ((x0, x1) if style.direction.quarters % 2 else (y0, y1))
            ):
                style = self._style(index, (x0, y0, x1, y1))
                level = (x0, x1) if style.direction.quarters % 2 else (y0, y1)
            box = style.frame.box(x0, y0, x1, y1)
            if shown := self._changes.cut.get(index):
                box = _shown_part(box, *shown)
            text = style.signs.get(self._text[index], self._text[index])
            letters.append(Letter(text, box, style, index in self._changes.struck))
        return letters


def _direction_of(across: float, up: float) -> Direction:
    degrees = math.degrees(math.atan2(up, across))
    quarters = round(degrees / 90)
    is_slanted = abs(degrees - 90 * quarters) > MAX_SKEW_DEGREES
    return Direction(WritingMode.SLANTED if is_slanted else _LEVEL, quarters % 4)


def _shown_part(box: Box, start: float, end: float) -> Box:
    left, top, right, bottom = box
    if right - end > start - left:
        return left, top, max(end - CUT_MARGIN_POINTS, left), bottom
    return min(start + CUT_MARGIN_POINTS, right), top, right, bottom


def characters(text_page: Any) -> str:
    """The page's text, with each character at PDFium's index for it."""
    count = max(pdfium.FPDFText_CountChars(text_page), 0)
    # A ctypes array would need a new class for each length.
    units = bytearray(4 * count + 2)
    written = pdfium.FPDFText_GetText(text_page, 0, count, ctypes.c_ushort.from_buffer(units))
    text = units[: 2 * max(written - 1, 0)].decode("utf-16-le", "surrogatepass")
    if len(text) == count:
        return text
    page = fast_calls.pointer_to(text_page)
    return "".join([chr(min(fast_calls.code_point(page, index), 0x10FFFF)) for index in range(count)])


def _on_page(words: list[Word], frame: Frame) -> list[Word]:
    width, height = frame.size
    return [
        word
        for word in words
        if word.right > 0.0 and word.left < width and word.bottom > 0.0 and word.top < height
    ]
