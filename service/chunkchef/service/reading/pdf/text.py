"""Reads the words of a text layer, asking PDFium about the two ends of a word and not about every letter."""

import ctypes
import math
import re
import struct
import unicodedata
from collections import defaultdict
from itertools import groupby

import pypdfium2
import pypdfium2_raw as pdfium
from msgspec import Struct

from chunkchef.service.reading.layout import Box, Word, has_right_to_left
from chunkchef.service.reading.pdf import calls
from chunkchef.service.reading.pdf.frames import Frame

ASCENT_EMS = 0.8
MAX_SKEW_DEGREES = 12
# Pieces closer than this, with no space written between them, are one word.
TOUCHING_EMS = 0.06
UNMAPPED = "\ufffd"
# PDFium writes either for a hyphen at the end of a line, and leaves out the line break.
_LINE_END_HYPHENS = "\x02\ufffe"
_TOKEN = re.compile(f"[^ \r\n\t\xa0\u2000-\u200b\u202f\u3000{_LINE_END_HYPHENS}]+[{_LINE_END_HYPHENS}]?")
_needs_cleaning = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u1680\u200c-\u200f\u2028-\u202e\u205f\ud800-\ufdff\ufe70-\ufeff\ufffe\uffff]"
).search
_CLEANING = {
    **dict.fromkeys([*range(0x20), *range(0x7F, 0xA0), 0xFFFF], UNMAPPED),
    **dict.fromkeys([0x1680, 0x200E, 0x200F, *range(0x2028, 0x202F), 0x205F, 0xFEFF]),
    **dict.fromkeys(map(ord, _LINE_END_HYPHENS + "\xad"), "-"),
    # Word's bullets, in the Symbol and Wingdings fonts.
    **dict.fromkeys([0xF0B7, 0xF0A7, 0xF0D8], "•"),
}
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc]+")
_is_bold_name = re.compile(rb"bold|black|heavy|demi|cmbx|-medi$", re.IGNORECASE).search
_FOUR_FLOATS = struct.Struct("4f").unpack_from
_SIX_FLOATS = struct.Struct("6f").unpack_from


class Direction(Struct, frozen=True, order=True):
    """Words of one direction are laid out together."""

    # Slanted like a watermark, or written in vertical columns: it says nothing of how the page stands.
    is_odd: bool
    quarters: int


class TextLayer(Struct, frozen=True, kw_only=True):
    # Each word is in the frame of its own direction.
    words: dict[Direction, list[Word]]
    # Laid over a scan by an earlier OCR.
    is_invisible: bool


class _Style(Struct, frozen=True, gc=False):
    direction: Direction
    frame: Frame
    top: float
    bottom: float
    bold: bool


class _Letter(Struct, frozen=True, gc=False):
    text: str
    box: Box
    style: _Style


def read_text(page: pypdfium2.PdfPage, bounds: Box) -> TextLayer:
    text_page = pdfium.FPDFText_LoadPage(page.raw)
    try:
        return _Reader(text_page, bounds).read()
    finally:
        pdfium.FPDFText_ClosePage(text_page)


class _Reader:
    def __init__(self, text_page: pdfium.FPDF_TEXTPAGE, bounds: Box) -> None:
        self._page = calls.handle_of(text_page)
        self._text = _characters(text_page)
        self._frames = [Frame(bounds=bounds, quarters=quarters) for quarters in range(4)]
        self._upright = Direction(False, 0)
        self._words: defaultdict[Direction, list[Word]] = defaultdict(list)
        self._floats = (ctypes.c_float * 6)()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._bold_fonts: dict[int | None, bool] = {}
        self._styles = self._invisible_styles = 0

    def read(self) -> TextLayer:
        page, text, floats, loose_box = self._page, self._text, self._floats, calls.loose_box
        is_plain = not _needs_cleaning(text) and not has_right_to_left(text)
        origin_x, upright = self._frames[0].bounds[0], self._words[self._upright]
        line = (math.nan, math.nan)
        top = bottom = em = 0.0
        is_upright = bold = False
        for token in _TOKEN.finditer(text):
            start, end = token.span()
            word = token[0]
            loose_box(page, start, floats)
            x0, y1, x1, y0 = _FOUR_FLOATS(floats)
            # Boxes of one height at one level are in one style, so most words need no more questions.
            if (y0, y1) != line:
                style = self._style(start, (x0, y0, x1, y1))
                top, bottom, bold, em = style.top, style.bottom, style.bold, style.bottom - style.top
                is_upright = style.direction is self._upright
                line = (y0, y1) if is_upright else (math.nan, math.nan)
            last_x0, last_y0 = x0, y0
            if end - start > 1:
                loose_box(page, end - 1, floats)
                last_x0, _, x1, last_y0 = _FOUR_FLOATS(floats)
            if (
                is_upright
                and -0.1 * em < last_y0 - y0 < 0.1 * em
                and 0 <= last_x0 - x0 <= 1.1 * em * (end - start - 1)
                and (is_plain or not (_needs_cleaning(word) or has_right_to_left(word)))
            ):
                left = x0 - origin_x
                if (
                    upright
                    and -em < 16 * (left - upright[-1].right) < em
                    and self._joins(start, upright[-1], top)
                ):
                    before = upright.pop()
                    word, left = before.text + word, before.left
                upright.append(Word(word, left, top, x1 - origin_x, bottom, bold))
            else:
                self._read_letters(start, end)
        words = {
            direction: kept
            for direction, words in self._words.items()
            if (kept := _without_doubles(_on_page(words, self._frames[direction.quarters])))
        }
        return TextLayer(words=words, is_invisible=2 * self._invisible_styles > self._styles)

    def _joins(self, start: int, before: Word, top: float) -> bool:
        """Whether only PDFium's guess at a space parts the word at `start` from one that it touches."""
        return abs(before.top - top) < 0.01 and bool(calls.is_generated(self._page, start - 1))

    def _style(self, index: int, box: Box) -> _Style:
        page = self._page
        calls.text_matrix(page, index, self._floats)
        a, b, c, d, _, _ = _SIX_FLOATS(self._floats)
        size = calls.font_size(page, index)
        if size < 0:
            a, b, size = -a, -b, -size
        direction = self._upright
        if b or a < 0:
            degrees = math.degrees(math.atan2(b, a))
            quarters = round(degrees / 90)
            is_odd = abs(degrees - 90 * quarters) > MAX_SKEW_DEGREES
            if is_odd or quarters % 4:
                direction = Direction(is_odd, quarters % 4)
        frame = self._frames[direction.quarters]
        left, top, right, bottom = frame.box(*box)
        em = size * abs(a * d - b * c) / (math.hypot(a, b) or 1) if b else size * abs(d)
        # Fonts that are drawn by procedures have sizes of their own, so there the box must do.
        if not direction.is_odd and bottom - top > 0.15 * em and right - left < 3 * em:
            calls.origin(page, index, ctypes.byref(self._x), ctypes.byref(self._y))
            x, y = self._x.value, self._y.value
            top = frame.box(x, y, x, y)[1] - ASCENT_EMS * em
            bottom = top + em
        shown = calls.text_object(page, index)
        mode = calls.render_mode(shown)
        self._styles += 1
        self._invisible_styles += mode == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
        bold = mode == pdfium.FPDF_TEXTRENDERMODE_FILL_STROKE or self._is_bold(calls.font_of(shown))
        return _Style(direction, frame, top, max(bottom, top + 0.1), bold)

    def _is_bold(self, font: calls.Handle) -> bool:
        if (bold := self._bold_fonts.get(font.value)) is None:
            name = ctypes.create_string_buffer(256)
            calls.font_name(font, name, ctypes.c_size_t(len(name)))
            bold = self._bold_fonts[font.value] = _is_bold_name(name.value) is not None
        return bold

    def _read_letters(self, start: int, end: int) -> None:
        """The slow way, for what is turned, written from right to left, or not one word after all."""
        pieces: list[list[_Letter]] = []
        style, last = None, (0.0, 0.0, 0.0, 0.0)
        for index in range(start, end):
            calls.loose_box(self._page, index, self._floats)
            x0, y1, x1, y0 = _FOUR_FLOATS(self._floats)
            level = (
                (x0, x1) == (last[0], last[2])
                if style and style.direction.quarters % 2
                else (y0, y1) == (last[1], last[3])
            )
            last = (x0, y0, x1, y1)
            if style is None or not level:
                style = self._style(index, last)
            letter = _Letter(self._text[index], style.frame.box(*last), style)
            if pieces and _follows(pieces[-1], letter):
                pieces[-1].append(letter)
            else:
                pieces.append([letter])
        if _stand_in_a_column(pieces):
            self._add_column([piece[0] for piece in pieces])
            return
        for piece in pieces:
            self._add(piece)

    def _add(self, letters: list[_Letter]) -> None:
        style = letters[0].style
        text = "".join([letter.text for letter in letters])
        if has_right_to_left(text):
            text = _in_logical_order(letters)
        if not (text := _cleaned(text)):
            return
        left, right = min(letter.box[0] for letter in letters), max(letter.box[2] for letter in letters)
        self._words[style.direction].append(Word(text, left, style.top, right, style.bottom, style.bold))

    def _add_column(self, letters: list[_Letter]) -> None:
        """Vertical writing is laid out like text that runs down the page: its lines go from right to left."""
        first, last = letters[0], letters[-1]
        box = self._frames[3].box_from(
            self._frames[0], (first.box[0], first.box[1], first.box[2], last.box[3])
        )
        if (text := _cleaned("".join([letter.text for letter in letters]))) and box[3] > box[1]:
            self._words[Direction(True, 3)].append(Word(text, *box))


def _characters(text_page: pdfium.FPDF_TEXTPAGE) -> str:
    """The page's text, with each character at PDFium's index for it."""
    count = max(pdfium.FPDFText_CountChars(text_page), 0)
    units = (ctypes.c_ushort * (2 * count + 1))()
    written = pdfium.FPDFText_GetText(text_page, 0, count, units)
    text = bytes(units)[: 2 * max(written - 1, 0)].decode("utf-16-le", "surrogatepass")
    if len(text) == count:
        return text
    page = calls.handle_of(text_page)
    return "".join([chr(min(calls.code_point(page, index), 0x10FFFF)) for index in range(count)])


def _follows(piece: list[_Letter], letter: _Letter) -> bool:
    before, style = piece[-1], letter.style
    if before.style.direction != style.direction:
        return False
    if style.direction.is_odd:
        return True
    em = max(style.bottom - style.top, before.style.bottom - before.style.top)
    # A footnote mark after a number must not become its last digit.
    shift = 0.15 if before.text.isdigit() and letter.text.isdigit() else 0.6
    if abs(style.bottom - before.style.bottom) > shift * em:
        return False
    return any(
        max(letter.box[0] - other.box[2], other.box[0] - letter.box[2]) < 0.6 * em for other in piece[:-30:-1]
    )


def _stand_in_a_column(pieces: list[list[_Letter]]) -> bool:
    if len(pieces) < 3 or any(len(piece) > 1 or piece[0].style.direction.quarters for piece in pieces):
        return False
    first, last = pieces[0][0].box, pieces[-1][0].box
    width = first[2] - first[0]
    return abs(last[0] - first[0]) < width and 0 < last[1] - first[1] < 1.5 * width * len(pieces)


def _in_logical_order(letters: list[_Letter]) -> str:
    """Goes by where the letters stand, as the order in the file and PDFium's repair of it both vary."""
    # The letters of a ligature share one box.
    glyphs = [
        (box, "".join([letter.text for letter in same]))
        for box, same in groupby(letters, lambda letter: letter.box)
    ]
    glyphs.sort(key=lambda glyph: -glyph[0][0] - glyph[0][2])
    backwards = "".join([text for _, text in glyphs])
    return re.sub(r"[A-Za-z\d]+(?:[.,:/+\-][A-Za-z\d]+)*", lambda run: run[0][::-1], backwards)


def _cleaned(text: str) -> str:
    if not _needs_cleaning(text):
        return text
    text = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace").translate(_CLEANING)
    return _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text).strip()


def _on_page(words: list[Word], frame: Frame) -> list[Word]:
    width, height = frame.size
    return [
        word
        for word in words
        if word.right > 0 and word.left < width and word.bottom > 0 and word.top < height
    ]


def _without_doubles(words: list[Word]) -> list[Word]:
    """Drops words that are printed again a hair away, for a bold look or a shadow."""
    seen: dict[tuple[str, float], list[Word]] = {}
    kept = []
    for word in words:
        same = seen.setdefault((word.text, word.top // 64), [])
        near = 0.15 * (word.bottom - word.top)
        for other in same:
            if -near < word.left - other.left < near and -near < word.top - other.top < near:
                break
        else:
            same.append(word)
            kept.append(word)
    return kept
