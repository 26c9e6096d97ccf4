"""How a page's rows run: slanted in a scan, and fanning out in a photo taken from the side.

A small error puts amounts into their neighbours' rows, and the detector understates the slant of short
lines. So its angles are only the start of a search for the course along which the text lines up best.
"""

import math
from collections.abc import Sequence
from statistics import median
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.documents import pack_boxes, unpack_boxes
from chunkchef.service.reading.layout import Word
from chunkchef.service.reading.ocr.line_finding import Region, skew_of

# The nearest come first, as they win a tie.
_SLOPE_CORRECTIONS = sorted((step * 0.002 for step in range(-8, 9)), key=abs)
_SPREAD_FACTORS = (1.0, 0.9, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6)
_LEAST_LINES_OF_A_FAN = 5
# Radians. A line that is further off the page's slant is a stamp or a note.
_WIDEST_FAN = 0.2
_LEAST_GAIN_OF_A_FAN = 1.1
# In line heights.
_POINT_SPACING, _BIN_HEIGHT = 4, 0.04
_BLUR = np.hanning(13)


class RowFan(Struct, frozen=True, kw_only=True):
    """Lines have the page's slope at (`x`, `y`), and gain `spread` for each unit further down."""

    x: float
    y: float
    slope: float
    spread: float

    def closed(self, word: Word) -> Word:
        """The word where it would stand if all lines were parallel."""
        down = float(self.shift((word.left + word.right) / 2, (word.top + word.bottom) / 2, -1))
        return Word(word.text, word.left, word.top + down, word.right, word.bottom + down)

    def opened(self, boxes: bytes, width: float, height: float) -> bytes:
        """Puts the boxes of such words back on the picture."""
        moved = []
        for box in unpack_boxes(boxes):
            down = self.shift((box.left + box.right) / 2 * width, (box.top + box.bottom) / 2 * height, 1)
            moved.append(box._replace(top=box.top + down / height, bottom=box.bottom + down / height))
        return pack_boxes(moved)

    def shift(self, x: Any, y: Any, direction: int) -> Any:
        """How far down points move as the fan opens (1) or closes (-1)."""
        below = y - self.y - self.slope * (x - self.x)
        return below * np.expm1(direction * self.spread * (x - self.x))


def fan_of(regions: Sequence[Region], scale: float) -> RowFan:
    """In pixels times `scale`. Its spread is zero unless the rows clearly fan out."""
    skew = skew_of(regions)
    line_px = median(region.height for region in regions)
    xs, ys = np.array([point for region in regions for point in _points_along(region, line_px)]).T

    def alignment(fan: RowFan) -> float:
        levels = ys + fan.shift(xs, ys, -1) - fan.slope * xs
        counts = np.bincount(((levels - levels.min()) / (_BIN_HEIGHT * line_px)).round().astype(int))
        return float((np.convolve(counts, _BLUR) ** 2).sum())

    def best(starts: Sequence[RowFan]) -> RowFan:
        fans = (replace(fan, slope=fan.slope + more) for fan in starts for more in _SLOPE_CORRECTIONS)
        return max(fans, key=alignment)

    found = best([RowFan(x=0, y=0, slope=math.tan(skew), spread=0)])
    lines = [region for region in regions if region.is_long and abs(region.angle - skew) < _WIDEST_FAN]
    if len(lines) >= _LEAST_LINES_OF_A_FAN:
        fitted = _fitted(lines, line_px)
        fanned = best([replace(fitted, spread=fitted.spread * factor) for factor in _SPREAD_FACTORS])
        if alignment(fanned) > _LEAST_GAIN_OF_A_FAN * alignment(found):
            found = fanned
    return RowFan(x=found.x * scale, y=found.y * scale, slope=found.slope, spread=found.spread / scale)


def _points_along(region: Region, line_px: float) -> list[tuple[float, float]]:
    count = math.ceil(region.length / (_POINT_SPACING * line_px))
    return [region.point_at((index + 0.5) / count * region.length) for index in range(count)]


def _fitted(lines: Sequence[Region], line_px: float) -> RowFan:
    xs, ys, slopes, lengths = np.array([(r.x, r.y, math.tan(r.angle), r.length) for r in lines]).T
    # The longer a line, the surer its slant.
    weights = lengths**2
    x, y, slope = (float(np.average(values, weights=weights)) for values in (xs, ys, slopes))
    (of_depths, shared), _ = np.cov(ys - y - slope * (xs - x), slopes, aweights=weights, ddof=0)
    # Lines that all stand in one row say nothing of a spread.
    return RowFan(x=x, y=y, slope=slope, spread=float(shared / of_depths) if of_depths > line_px**2 else 0)
