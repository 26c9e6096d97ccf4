"""Shares a line between the engines: numbers and Latin words are ours, the rest is Tesseract's.

Each of them garbles the other's part, and ours even drops digits that stand among foreign letters.
"""

import re

import cv2
import numpy as np
from msgspec.structs import replace

from chunkchef.service.reading.ocr.line_reading import (
    STEP_PX,
    WORD_GAP_PX,
    OcrLine,
    OcrWord,
    ink_of,
    paper_of,
    read_strip,
    runs_of,
)
from chunkchef.service.reading.ocr.models import Pixels
from chunkchef.service.reading.ocr.script_check import Script

_SPACE_PX = 7
_ROWS_WITH_LETTERS = slice(7, 42)
_RULE_SHARE = 0.85
_MARGIN_PX = 12
_POSSIBLY_KNOWN, _MAYBE_KNOWN, _PROBABLY_KNOWN = 0.1, 0.4, 0.75
_SURE = 0.85
_SHORT_WORD_LETTERS = 2
_NUMBER = re.compile(r"\d[\d.,:/-]+")
# Without these, a word may as well be Cyrillic or Greek.
_TELLING_LETTER = re.compile(r"[DFGJLQRSUVWdfhijlqsvwz]")
_TELLING_DIGIT = re.compile(r"[1-9]|0[.,]0")


def without_rules(line: OcrLine) -> OcrLine:
    """Tesseract takes the borders of a table's cell for letters."""
    ink, strip = ink_of(line.strip), line.strip.copy()
    rows = ink.mean(axis=1) > _RULE_SHARE
    # Arabic and Devanagari letters are joined by a line.
    rows[_ROWS_WITH_LETTERS] = False
    rules = rows[:, np.newaxis] | (ink.mean(axis=0) > _RULE_SHARE)
    strip[cv2.dilate(rules.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0] = paper_of(line.strip)
    return replace(line, strip=strip)


def taken_apart(line: OcrLine) -> list[OcrWord]:
    """The phrases that we can read, and between them spans without text for all other ink."""
    phrases: list[tuple[bool, int, int]] = []
    for word in _inked_words(line):
        first, last = _known_part(line, word[0][0], word[-1][1])
        for start, end in word:
            is_known = first <= (start + end) / 2 < last
            goes_on = phrases and phrases[-1][0] == is_known and start - phrases[-1][2] < WORD_GAP_PX
            phrases.append((is_known, phrases.pop()[1] if goes_on else start, end))
    return [
        OcrWord(
            text=_read_alone(line, start, end).text if is_known else "", start=start, end=end, confidence=1.0
        )
        for is_known, start, end in phrases
    ]


def _read_alone(line: OcrLine, start: int, end: int) -> OcrLine:
    return read_strip(cut_out(line, start, end), line.region)


def cut_out(line: OcrLine, start: float, end: float) -> Pixels:
    """A part of the strip, with blank paper to its sides."""
    paper = paper_of(line.strip)
    part = line.strip[:, max(0, int(start) - _SPACE_PX // 2) : int(end) + _SPACE_PX // 2]
    return cv2.copyMakeBorder(part, 0, 0, _MARGIN_PX, _MARGIN_PX, cv2.BORDER_CONSTANT, value=paper)


def knownness(line: OcrLine, start: float, end: float) -> float:
    first = min(int(start) // STEP_PX, len(line.scripts) - 1)
    return float(line.scripts[first : max(first + 1, int(end) // STEP_PX), Script.KNOWN].mean())


def _inked_words(line: OcrLine) -> list[list[list[int]]]:
    """Each word as the starts and ends of its letters."""
    numbers = [span for span in line.spans if _NUMBER.fullmatch(span.text)]
    words: list[list[list[int]]] = []
    before = -_SPACE_PX
    for start, end in runs_of(np.asarray(ink_of(line.strip)[_ROWS_WITH_LETTERS].any(axis=0))):
        # The gaps around a narrow digit or a comma are no spaces.
        if start - before >= _SPACE_PX and not (
            words and any(n.start < before - 1 and start < n.end for n in numbers)
        ):
            words.append([])
        words[-1].append([start, end])
        before = end
    return words


def _known_part(line: OcrLine, start: int, end: int) -> tuple[float, float]:
    """From where to where a word is a number or Latin. A unit may be joined to it."""
    in_context = knownness(line, start, end)
    if in_context < _POSSIBLY_KNOWN:
        return start, start
    alone = _read_alone(line, start, end)
    if alone.confidence < _SURE or not all(_is_telling(span.text, line, in_context) for span in alone.spans):
        return start, start
    first, last = alone.spans[0].start, alone.spans[-1].end
    is_plainly_latin = len(_TELLING_LETTER.findall(alone.text)) > 1
    if knownness(alone, first, last) < (_MAYBE_KNOWN if is_plainly_latin else _PROBABLY_KNOWN):
        return start, start
    # The recognizer reads a lone Arabic alif as the digit 1.
    if len(alone.text) <= _SHORT_WORD_LETTERS and in_context < _PROBABLY_KNOWN:
        return start, start
    offset = max(0, start - _SPACE_PX // 2) - _MARGIN_PX
    return first + offset, last + offset


def _is_telling(word: str, line: OcrLine, in_context: float) -> bool:
    """Whether a word is more than look-alikes, such as 3TO for это or 000 for ООО."""
    if _TELLING_LETTER.search(word):
        return True
    if any(map(str.isalpha, word)) and in_context < _PROBABLY_KNOWN:
        return False
    is_group_of_thousands = word.isdigit() and re.search(rf"\d {word}", line.text)
    return bool(_TELLING_DIGIT.search(word) or is_group_of_thousands)
