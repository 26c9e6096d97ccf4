"""Reads one line: its words, where they stand along it, and what script it seems to be in."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from chunkchef.service.reading.ocr.detection import Region
from chunkchef.service.reading.ocr.models import LINE_HEIGHT_PX, RECOGNIZER, Pixels, alphabet, run
from chunkchef.service.reading.ocr.scripts import Scores, script_probabilities

STEP_PX = 8
_NARROWEST_STRIP_PX = 32
# Bounds the recognizer's memory. A full line of small print is about 2,500.
_WIDEST_STRIP_PX = 8_000
# A strip's top and bottom may hold rules and parts of the neighbouring lines.
_MIDDLE_ROWS = slice(LINE_HEIGHT_PX // 5, LINE_HEIGHT_PX * 4 // 5)
_WIDEST_HALF_CHARACTER_PX = 20
# The recognizer sometimes writes no space for a gap as wide as this.
_WORD_GAP_PX = 36


class Span(Struct, frozen=True, kw_only=True):
    """A word, from `start` to `end` in the pixels of its line's strip."""

    text: str
    start: float
    end: float
    confidence: float


class Line(Struct, frozen=True, kw_only=True):
    region: Region
    # The region, cut out and laid level.
    strip: Pixels
    spans: tuple[Span, ...]
    # For each step along the strip, the probability of each `Script`.
    scripts: Scores

    @property
    def text(self) -> str:
        return " ".join([span.text for span in self.spans])

    @property
    def confidence(self) -> float:
        characters = sum(len(span.text) for span in self.spans)
        return sum(span.confidence * len(span.text) for span in self.spans) / (characters or 1)


def read_line(pixels: Pixels, region: Region) -> Line:
    strip = strip_of(pixels, region)
    probabilities = run(RECOGNIZER, strip)
    spans = tuple(_spans(probabilities, inked_columns(strip)))
    return Line(region=region, strip=strip, spans=spans, scripts=script_probabilities(probabilities))


def strip_of(pixels: Pixels, region: Region) -> Pixels:
    # Cut at the picture's own scale first, because warping skips pixels when it shrinks.
    length, height = max(1, round(region.length)), max(1, round(region.height))
    cos, sin = math.cos(region.angle), math.sin(region.angle)
    along, across = (length - 1) / 2, (height - 1) / 2
    left, top = region.x - 0.5 - cos * along + sin * across, region.y - 0.5 - sin * along - cos * across
    level = cv2.warpAffine(
        pixels,
        np.array([[cos, -sin, left], [sin, cos, top]]),
        (length, height),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    width = round(length * LINE_HEIGHT_PX / height / STEP_PX) * STEP_PX
    size = min(max(width, _NARROWEST_STRIP_PX), _WIDEST_STRIP_PX), LINE_HEIGHT_PX
    return cv2.resize(
        level, size, interpolation=cv2.INTER_AREA if height > LINE_HEIGHT_PX else cv2.INTER_LINEAR
    )


def inked_columns(strip: Pixels) -> NDArray[np.bool_]:
    grey = cv2.cvtColor(strip, cv2.COLOR_BGR2GRAY)
    _, light = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)
    paper = light.mean() > 0.5
    return np.asarray((light[_MIDDLE_ROWS] != paper).any(axis=0))


def _spans(probabilities: Scores, ink: NDArray[np.bool_]) -> Iterator[Span]:
    best = probabilities.argmax(axis=1)
    steps = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    letters = alphabet()
    words: list[list[int]] = [[]]
    for step in steps.tolist():
        is_space = letters[best[step]].isspace()
        if words[-1] and (is_space or _has_gap(ink[words[-1][-1] * STEP_PX : step * STEP_PX])):
            words.append([])
        if not is_space:
            words[-1].append(step)
    words = [word for word in words if word]
    for index, word in enumerate(words):
        first, last = (word[0] + 0.5) * STEP_PX, (word[-1] + 0.5) * STEP_PX
        before = (words[index - 1][-1] + word[0] + 1) / 2 * STEP_PX if index else 0
        after = (word[-1] + words[index + 1][0] + 1) / 2 * STEP_PX if index + 1 < len(words) else len(ink)
        start = int(max(before, first - _WIDEST_HALF_CHARACTER_PX))
        end = int(min(after, last + _WIDEST_HALF_CHARACTER_PX))
        inked = start + np.flatnonzero(ink[start:end])
        yield Span(
            text="".join([letters[letter] for letter in best[word]]),
            start=float(inked.min(initial=int(first) - 2)),
            end=float(inked.max(initial=int(last) + 1) + 1),
            confidence=float(probabilities[word, best[word]].mean()),
        )


def _has_gap(ink: NDArray[np.bool_]) -> bool:
    return bytes(_WORD_GAP_PX) in ink.tobytes()
