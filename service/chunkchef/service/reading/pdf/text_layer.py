"""Reads the words of a text layer, asking PDFium about the two ends of a word and not about every letter."""

import ctypes
import math
import re
import struct
from collections import defaultdict
from typing import Any

import pypdfium2
import pypdfium2_raw as pdfium
from msgspec import Struct

from chunkchef.service.reading.layout import Box, Word, has_right_to_left
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.frames import Frame
from chunkchef.service.reading.pdf.letters import (
    DOWNWARDS,
    LINE_END_HYPHENS,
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

ASCENT_EMS = 0.8
MAX_SKEW_DEGREES = 12
# Pieces closer than this, with no space written between them, are one word.
TOUCHING_EMS = 0.12
LETTER_SPACING_EMS = 0.4
# With this many words printed twice, others will be printed in pieces, and out of order.
MIN_OVERPRINTED_WORDS = 3
OVERPRINTED_SHARE = 0.01
_TOKEN = re.compile(f"[^ \r\n\t\xa0\u2000-\u200b\u202f\u3000{LINE_END_HYPHENS}]+[{LINE_END_HYPHENS}]?")
_LINE = re.compile(r"[^\r\n]+")
_has_ideographs = re.compile("[\u3040-\u9fff]").search
_is_bold_name = re.compile(rb"bold|black|heavy|demi|cmbx|-medi$", re.IGNORECASE).search
_FOUR_FLOATS = struct.Struct("4f").unpack_from
_SIX_FLOATS = struct.Struct("6f").unpack_from


class TextLayer(Struct, frozen=True, kw_only=True):
    # Each word is in the frame of its own direction.
    words: dict[Direction, list[Word]]
    # Laid over a scan by an earlier OCR.
    is_invisible: bool


def read_text(page: pypdfium2.PdfPage, bounds: Box) -> TextLayer:
    text_page = pdfium.FPDFText_LoadPage(page.raw)
    try:
        return _TextLayerReader(text_page, bounds).read()
    finally:
        pdfium.FPDFText_ClosePage(text_page)


class _TextLayerReader:
    def __init__(self, text_page: Any, bounds: Box) -> None:
        self._page = fast_calls.handle_of(text_page)
        self._text = _characters(text_page)
        self._frames = [Frame(bounds=bounds, quarters=quarters) for quarters in range(4)]
        self._words: defaultdict[Direction, list[Word]] = defaultdict(list)
        self._floats = (ctypes.c_float * 6)()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._origin = ctypes.byref(self._x), ctypes.byref(self._y)
        self._bold_fonts: dict[int | None, bool] = {}
        self._styles = self._invisible_styles = 0

    def read(self) -> TextLayer:
        text, done = self._text, 0
        is_ascii = text.isascii()
        if not is_ascii and has_right_to_left(text):
            for line in _LINE.finditer(text):
                if has_right_to_left(line[0]):
                    self._read_words(done, line.start())
                    for direction, word in right_to_left_words(self._letters(*line.span())):
                        self._words[direction].append(word)
                    done = line.end()
        self._read_words(done, len(text))
        if not is_ascii and _has_ideographs(text):
            self._words[UPRIGHT], self._words[DOWNWARDS] = without_columns(
                self._words[UPRIGHT], self._frames[0]
            )
        shown = self._shown()
        words = {direction: _without_doubles(words) for direction, words in shown.items()}
        doubles = sum(len(shown[direction]) - len(words[direction]) for direction in shown)
        if doubles >= max(
            MIN_OVERPRINTED_WORDS, OVERPRINTED_SHARE * sum(map(len, shown.values()))
        ) and not has_right_to_left(text):
            self._words.clear()
            for direction, word in overprinted_words(self._letters(0, len(text))):
                self._words[direction].append(word)
            words = self._shown()
        return TextLayer(words=words, is_invisible=2 * self._invisible_styles > self._styles)

    def _shown(self) -> dict[Direction, list[Word]]:
        return {
            direction: shown
            for direction, words in self._words.items()
            if (shown := _on_page(words, self._frames[direction.quarters]))
        }

    def _read_words(self, first: int, last: int) -> None:
        page, floats, loose_box = self._page, self._floats, fast_calls.loose_box
        is_clean = not needs_cleaning(self._text, first, last)
        box_of, words = self._frames[0].box, self._words[UPRIGHT]
        line_low = line_high = reach = math.nan
        top = bottom = em = 0.0
        is_level = bold = False
        for token in _TOKEN.finditer(self._text, first, last):
            start, end = token.span()
            word, steps = token[0], end - start - 1
            loose_box(page, start, floats)
            x0, y1, x1, y0 = _FOUR_FLOATS(floats)
            left, high, right, low = box_of(x0, y0, x1, y1)
            # Boxes of one height at one level are in one style, so most words need no more questions.
            if low != line_low or high != line_high:
                style = self._style(start, (x0, y0, x1, y1))
                top, bottom, bold, em = style.top, style.bottom, style.bold, style.bottom - style.top
                box_of = style.frame.box
                left, line_high, right, low = box_of(x0, y0, x1, y1)
                line_low = low
                is_level, words = style.direction.writing is WritingMode.LEVEL, self._words[style.direction]
            is_whole = is_level and (is_clean or not needs_cleaning(word))
            if steps and is_whole:
                loose_box(page, end - 1, floats)
                x0, y1, x1, y0 = _FOUR_FLOATS(floats)
                last_left, _, right, last_low = box_of(x0, y0, x1, y1)
                is_whole = -em < 10 * (last_low - low) < em and 0 <= last_left - left <= 1.1 * em * steps
            if is_whole:
                words.append(Word(word, left, top, right, bottom, bold))
                if -em < left - reach < em * (TOUCHING_EMS if steps else LETTER_SPACING_EMS):
                    self._join(words, start)
                reach = right
            else:
                for number, (direction, piece) in enumerate(split_words(self._letters(start, end))):
                    self._words[direction].append(piece)
                    if number == 0:
                        self._join(self._words[direction], start)
                    reach = piece.right

    def _join(self, words: list[Word], start: int) -> None:
        """Joins the last two words if the space is a guess, and they touch or are spaced-out capitals."""
        if len(words) < 2 or fast_calls.is_generated(self._page, start - 1) != 1:
            return
        before, word = words[-2:]
        em = word.bottom - word.top
        around = self._text[max(start - 3, 0) : start + 1].strip()
        is_spaced_out = (
            len(word.text) == 1 and len(around) == 3 and around[::2].isalpha() and around.isupper()
        )
        widest = LETTER_SPACING_EMS if is_spaced_out else TOUCHING_EMS
        if (
            abs(before.top - word.top) < 0.02 * em
            and -2 * TOUCHING_EMS < (word.left - before.right) / em < widest
        ):
            words[-2:] = [
                Word(before.text + word.text, before.left, word.top, word.right, word.bottom, word.bold)
            ]

    def _style(self, index: int, box: Box) -> LetterStyle:
        page = self._page
        fast_calls.text_matrix(page, index, self._floats)
        a, b, c, d, _, _ = _SIX_FLOATS(self._floats)
        size = fast_calls.font_size(page, index)
        if size < 0:
            a, b, size = -a, -b, -size
        direction = UPRIGHT
        if b or a < 0:
            degrees = math.degrees(math.atan2(b, a))
            quarters = round(degrees / 90)
            writing = (
                WritingMode.SLANTED if abs(degrees - 90 * quarters) > MAX_SKEW_DEGREES else WritingMode.LEVEL
            )
            if writing is WritingMode.SLANTED or quarters % 4:
                direction = Direction(writing, quarters % 4)
        frame = self._frames[direction.quarters]
        left, top, right, bottom = frame.box(*box)
        em = size * abs(a * d - b * c) / (math.hypot(a, b) or 1) if b else size * abs(d)
        # Fonts that are drawn by procedures have sizes of their own, so there the box must do.
        if (
            direction.writing is WritingMode.LEVEL
            and not 0 < bottom - top < 0.05 * em
            and right - left < 3 * em
        ):
            fast_calls.origin(page, index, *self._origin)
            x, y = self._x.value, self._y.value
            top = frame.box(x, y, x, y)[1] - ASCENT_EMS * em
            bottom = top + em
        shown = fast_calls.text_object(page, index)
        mode = fast_calls.render_mode(shown)
        self._styles += 1
        self._invisible_styles += mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
        bold = mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE or self._is_bold(fast_calls.font_of(shown))
        return LetterStyle(direction, frame, top, max(bottom, top + 0.1), bold)

    def _is_bold(self, font: fast_calls.Handle) -> bool:
        if (bold := self._bold_fonts.get(font.value)) is None:
            name = ctypes.create_string_buffer(256)
            fast_calls.font_name(font, name, ctypes.c_size_t(len(name)))
            bold = self._bold_fonts[font.value] = _is_bold_name(name.value) is not None
        return bold

    def _letters(self, start: int, end: int) -> list[Letter]:
        """The slow way, for what is turned, written from right to left, or not one word after all."""
        letters: list[Letter] = []
        style, level = None, (0.0, 0.0)
        for index in range(start, end):
            fast_calls.loose_box(self._page, index, self._floats)
            x0, y1, x1, y0 = _FOUR_FLOATS(self._floats)
            if x0 == x1 and self._text[index] in " \r\n":
                # A space that PDFium guessed has no place of its own.
                continue
            if style is None or (
                y0 < y1 and level != ((x0, x1) if style.direction.quarters % 2 else (y0, y1))
            ):
                style = self._style(index, (x0, y0, x1, y1))
                level = (x0, x1) if style.direction.quarters % 2 else (y0, y1)
            letters.append(Letter(self._text[index], style.frame.box(x0, y0, x1, y1), style))
        return letters


def _characters(text_page: Any) -> str:
    """The page's text, with each character at PDFium's index for it."""
    count = max(pdfium.FPDFText_CountChars(text_page), 0)
    # A ctypes array would need a new class for each length.
    units = bytearray(4 * count + 2)
    written = pdfium.FPDFText_GetText(text_page, 0, count, ctypes.c_ushort.from_buffer(units))
    text = units[: 2 * max(written - 1, 0)].decode("utf-16-le", "surrogatepass")
    if len(text) == count:
        return text
    page = fast_calls.handle_of(text_page)
    return "".join([chr(min(fast_calls.code_point(page, index), 0x10FFFF)) for index in range(count)])


def _on_page(words: list[Word], frame: Frame) -> list[Word]:
    width, height = frame.size
    return [
        word
        for word in words
        if word.right > 0 and word.left < width and word.bottom > 0 and word.top < height
    ]


def _without_doubles(words: list[Word]) -> list[Word]:
    """Drops words that are printed again a hair away, for a bold look or a shadow."""
    seen: dict[tuple[str, float, float], list[Word]] = {}
    kept = []
    for word in words:
        same = seen.setdefault((word.text, word.top // 64, word.left // 256), [])
        near = 0.15 * (word.bottom - word.top)
        for other in same:
            if -near < word.left - other.left < near and -near < word.top - other.top < near:
                break
        else:
            same.append(word)
            kept.append(word)
    return kept
