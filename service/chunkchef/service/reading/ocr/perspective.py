"""In a photo taken from the side the lines fan out, which would put amounts into their neighbours' rows."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np
from msgspec import Struct

from chunkchef.service.documents import pack_boxes, unpack_boxes
from chunkchef.service.reading.layout import Word
from chunkchef.service.reading.ocr.detection import Region, skew_of

_LEAST_LINES = 5
# Radians. A line that is further off the page's slant is a stamp or a note.
_WIDEST_FAN = 0.2
# How much of the lines' differences in slant their height on the page must explain.
_LEAST_CORRELATION = 0.7
# In line heights, from one side of the text to the other. The layout bears less than this.
_LEAST_DRIFT = 0.25
# The detector understates the slant of short lines.
_SPREAD_FACTORS = (1.0, 0.9, 1.1, 1.2, 1.3, 1.4, 1.5, 1.6)


class Fan(Struct, frozen=True, kw_only=True):
    """Lines have the page's slope at (`x`, `y`), and gain `spread` for each unit further down."""

    x: float
    y: float
    slope: float
    spread: float

    def closed(self, word: Word) -> Word:
        """The word where it would stand if all lines were parallel."""
        down = self.shift((word.left + word.right) / 2, (word.top + word.bottom) / 2, -1)
        return Word(word.text, word.left, word.top + down, word.right, word.bottom + down)

    def opened(self, boxes: bytes, width: float, height: float) -> bytes:
        """Puts the boxes of such words back on the picture."""
        moved = []
        for box in unpack_boxes(boxes):
            down = self.shift((box.x + box.width / 2) * width, (box.y + box.height / 2) * height, 1)
            moved.append(box._replace(y=box.y + down / height))
        return pack_boxes(moved)

    def shift(self, x: float, y: float, direction: int) -> float:
        """How far down a point moves as the fan opens (1) or closes (-1)."""
        below = y - self.y - self.slope * (x - self.x)
        return below * (math.exp(direction * self.spread * (x - self.x)) - 1)


def fan_of(regions: Sequence[Region], scale: float) -> Fan | None:
    """In pixels times `scale`. None if the lines are as good as parallel."""
    skew = skew_of(regions)
    lines = [region for region in regions if region.is_long and abs(region.angle - skew) < _WIDEST_FAN]
    if len(lines) < _LEAST_LINES:
        return None
    xs, ys, slopes, lengths = np.array([(r.x, r.y, math.tan(r.angle), r.length) for r in lines]).T
    # The longer a line, the surer its slant.
    weights = lengths**2
    x, y, slope = (float(np.average(values, weights=weights)) for values in (xs, ys, slopes))
    depths = ys - y - slope * (xs - x)
    (of_depths, shared), (_, of_slopes) = np.cov(depths, slopes, aweights=weights, ddof=0)
    if shared**2 <= _LEAST_CORRELATION**2 * of_depths * of_slopes:
        return None
    spread = float(shared / of_depths)
    drift = abs(spread) * np.abs(depths).max() * (max(xs + lengths / 2) - min(xs - lengths / 2))
    bearable = _LEAST_DRIFT * median(line.height for line in lines)
    if drift < bearable:
        return None
    fans = [Fan(x=x, y=y, slope=slope, spread=spread * factor) for factor in _SPREAD_FACTORS]
    best = max(fans, key=lambda fan: _alignment(fan, regions, bearable))
    return Fan(x=x * scale, y=y * scale, slope=slope, spread=best.spread / scale)


def _alignment(fan: Fan, regions: Sequence[Region], tolerance: float) -> float:
    """About how many regions come to stand level with another."""
    levels = np.sort([r.y + fan.shift(r.x, r.y, -1) - fan.slope * r.x for r in regions])
    return float(np.exp(-((np.diff(levels) / tolerance) ** 2)).sum())
