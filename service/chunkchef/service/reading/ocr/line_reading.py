"""Reads one line: its words, where they stand along it, and what script it seems to be in."""

import math
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from statistics import fmean

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from chunkchef.service.reading.ocr.line_finding import Region
from chunkchef.service.reading.ocr.models import LINE_HEIGHT_PX, RECOGNIZER, Pixels, alphabet, run
from chunkchef.service.reading.ocr.script_check import Scores, script_probabilities

STEP_PX = 8
_NARROWEST_STRIP_PX = 32
# The recognizer learnt short words followed by grey. Without it, it takes commas for points and $ for S.
_SHORTEST_INPUT_PX, _NO_INPUT = 192, 127
# It reads blurred amounts better with all the grey that it learnt with, and when they are a little narrower.
_LEARNT_INPUT_PX, _NARROWING = 320, 0.85
_SURE_CHARACTER = 0.9
# With room for a currency at either end. Words gain nothing from a second look.
_AMOUNT = re.compile(r"\D{0,3}\d[\d.,]+\D{0,3}")
# Bounds the recognizer's memory. A full line of small print is about 2,500.
_WIDEST_STRIP_PX = 8_000
# A strip's top and bottom may hold rules and parts of the neighbouring lines.
_MIDDLE_ROWS = slice(LINE_HEIGHT_PX // 5, LINE_HEIGHT_PX * 4 // 5)
_BORDER_BLUR_PX = 5
_WIDEST_HALF_CHARACTER_PX = 20
_WIDEST_PITCH_PX = 26
# From the middle of one word's last letter to that of the next one's first, with one space between.
_SPACE_PITCHES = 2.6
_HALF_SPACE_PX = 5
# The recognizer sometimes writes no space for a gap as wide as this.
WORD_GAP_PX = 36
# It is shy of spaces altogether, so one that it thinks this likely is taken, except inside a number.
_LIKELY_SPACE = 0.12
_IN_NUMBERS = frozenset("0123456789.,:/-")


class OcrWord(Struct, frozen=True, kw_only=True):
    """A word, from `start` to `end` in the pixels of its line's strip."""

    text: str
    start: float
    end: float
    confidence: float


class OcrLine(Struct, frozen=True, kw_only=True):
    region: Region
    # The region, cut out and laid level.
    strip: Pixels
    spans: tuple[OcrWord, ...]
    # For each step along the strip, the probability of each `Script`.
    scripts: Scores

    @property
    def text(self) -> str:
        return " ".join([span.text for span in self.spans])

    @property
    def confidence(self) -> float:
        characters = sum(len(span.text) for span in self.spans)
        return sum(span.confidence * len(span.text) for span in self.spans) / (characters or 1)


class LineReader:
    """Reads regions of one picture, each only once."""

    def __init__(self, pixels: Pixels, cores: int) -> None:
        self._pixels = pixels
        self._cores = cores
        self._lines: dict[Region, OcrLine] = {}

    def __call__(self, region: Region) -> OcrLine:
        if region not in self._lines:
            self._lines[region] = read_strip(_without_borders(strip_of(self._pixels, region)), region)
        return self._lines[region]

    def all_of(self, regions: Iterable[Region]) -> list[OcrLine]:
        """A line to each core, since one line is too little work to share."""
        # Loads the recognizer, which each thread would otherwise do for itself.
        alphabet()
        with ThreadPoolExecutor(self._cores) as threads:
            return list(threads.map(self, regions))


def read_strip(strip: Pixels, region: Region) -> OcrLine:
    width = strip.shape[1]
    probabilities = _probabilities(strip, _SHORTEST_INPUT_PX)
    if width < _LEARNT_INPUT_PX and _is_doubtful_amount(probabilities):
        probabilities = _at_a_second_look(strip, probabilities)
    scripts = script_probabilities(probabilities[: math.ceil(width / STEP_PX)])
    spans = tuple(_spans(probabilities, inked_columns(strip)))
    return OcrLine(region=region, strip=strip, spans=spans, scripts=scripts)


def _probabilities(strip: Pixels, least_width: int) -> Scores:
    filling = max(0, least_width - strip.shape[1])
    return run(RECOGNIZER, np.pad(strip, ((0, 0), (0, filling), (0, 0)), constant_values=_NO_INPUT))


def _is_doubtful_amount(probabilities: Scores) -> bool:
    best = probabilities.argmax(axis=1)
    steps = _character_steps(best)
    text = "".join([alphabet()[letter] for letter in best[steps]])
    return bool(_AMOUNT.fullmatch(text) and probabilities[steps, best[steps]].min() < _SURE_CHARACTER)


def _at_a_second_look(strip: Pixels, first: Scores) -> Scores:
    narrow = cv2.resize(strip, None, fx=_NARROWING, fy=1, interpolation=cv2.INTER_CUBIC)
    second = _probabilities(narrow, _LEARNT_INPUT_PX)
    # Some steps are repeated, so that each stands where it does in the strip.
    second = second[(np.arange(0.5, len(second) / _NARROWING - 0.5) * _NARROWING).astype(int)]
    # In print that is narrow already, the zeros of 1000 could run together.
    return max(second, first, key=lambda scores: len(_character_steps(scores.argmax(axis=1))))


def _character_steps(best: NDArray[np.intp]) -> list[int]:
    """The steps at which a character other than a space starts, given the likeliest output of each."""
    starts = np.flatnonzero((best != 0) & (np.diff(best, prepend=0) != 0))
    return [step for step in starts.tolist() if not alphabet()[best[step]].isspace()]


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


def ink_of(strip: Pixels) -> NDArray[np.bool_]:
    """Ink is the rarer shade, be it dark or light."""
    _, light = cv2.threshold(cv2.cvtColor(strip, cv2.COLOR_BGR2GRAY), 0, 1, cv2.THRESH_OTSU)
    return np.asarray(light != (light.mean() > 0.5))


def paper_of(strip: Pixels) -> list[float]:
    return list(np.median(strip[~ink_of(strip)], axis=0).tolist())


def _without_borders(strip: Pixels) -> Pixels:
    """A cell's border would be read as I or 1. Unlike a letter, it runs through the whole strip."""
    borders = ink_of(strip).all(axis=0)
    if borders.any():
        strip[:, np.convolve(borders, np.ones(_BORDER_BLUR_PX), "same") > 0] = paper_of(strip)
    return strip


def inked_columns(strip: Pixels) -> NDArray[np.bool_]:
    return np.asarray(ink_of(strip)[_MIDDLE_ROWS].any(axis=0))


def _spans(probabilities: Scores, ink: NDArray[np.bool_]) -> list[OcrWord]:
    best = probabilities.argmax(axis=1)
    letters = alphabet()

    def is_parted(before: int, after: int) -> bool:
        is_number = _IN_NUMBERS.issuperset(letters[best[before]] + letters[best[after]])
        return (
            any(letters[letter].isspace() for letter in best[before:after])
            or _has_gap(ink[before * STEP_PX : after * STEP_PX])
            or (not is_number and probabilities[before + 1 : after, -1].max(initial=0) > _LIKELY_SPACE)
        )

    words: list[list[int]] = []
    for step in _character_steps(best):
        if not words or is_parted(words[-1][-1], step):
            words.append([])
        words[-1].append(step)
    return [
        OcrWord(
            text="".join([letters[letter] for letter in best[word]]),
            start=start,
            end=end,
            confidence=float(probabilities[word, best[word]].mean()),
        )
        for word, (start, end) in zip(words, _extents(words, ink), strict=True)
    ]


def _extents(words: list[list[int]], ink: NDArray[np.bool_]) -> Iterator[tuple[float, float]]:
    """Where each word's ink starts and ends, given the steps at which its letters were seen."""
    advances = [(after - before) * STEP_PX for word in words for before, after in pairwise(word)]
    pitch = min(fmean(advances or [_WIDEST_PITCH_PX]), _WIDEST_PITCH_PX)
    centres = [((word[0] + 0.5) * STEP_PX, (word[-1] + 0.5) * STEP_PX) for word in words]
    gaps = [(last, first) for (_, last), (first, _) in pairwise(centres)]
    borders = [0, *map(fmean, gaps), len(ink)]
    # A typewriter's space is as wide as the gap between two columns, so single spaces are narrowed.
    is_space = [False, *(first - last <= _SPACE_PITCHES * pitch for last, first in gaps), False]
    for index, (first, last) in enumerate(centres):
        before, after = borders[index : index + 2]
        left = int(max(before, first - _WIDEST_HALF_CHARACTER_PX))
        inked = left + np.flatnonzero(ink[left : int(min(after, last + _WIDEST_HALF_CHARACTER_PX))])
        start, end = float(inked.min(initial=int(first) - 2)), float(inked.max(initial=int(last) + 1) + 1)
        yield (
            min(start, before + _HALF_SPACE_PX) if is_space[index] else start,
            max(end, after - _HALF_SPACE_PX) if is_space[index + 1] else end,
        )


def runs_of(flags: NDArray[np.bool_]) -> list[list[int]]:
    """The start and end of each run of true values."""
    return list(np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist())


def _has_gap(ink: NDArray[np.bool_]) -> bool:
    return bytes(WORD_GAP_PX) in ink.tobytes()
