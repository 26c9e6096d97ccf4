"""Finds the lines of text in a picture."""

import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from chunkchef.service.reading.ocr.models import DETECTOR, Pixels, run

_FIRST_LOOK_PIXELS = 1_000_000
_CLOSEST_LOOK_PIXELS = 12_000_000
# A long receipt is not shrunk to less than this across.
_NARROWEST_PX = 512
_MOST_ENLARGEMENT = 2.0
_TILE_PIXELS = 1_500_000
_TILE_MARGIN_PX = 64
_STRIDE_PX = 32
# The model marks the core of each line. Where cores are thinner than this it starts to miss lines.
_THIN_CORE_PX = 4.0
_GOOD_CORE_PX = 6.5
_SMALL_PRINT_PERCENTILE = 20
_CORE_PROBABILITY = 0.25
_LEAST_MEAN_PROBABILITY = 0.45
_GROWTH = 1.6
_LONG_LINE_ASPECT = 3.0
_LEAST_CONTRAST = 12


class Region(Struct, frozen=True, kw_only=True):
    """A slanted rectangle around a line, in the picture's pixels."""

    x: float
    y: float
    length: float
    height: float
    # Radians clockwise from the picture's x axis to the direction of writing.
    angle: float
    core_height: float

    @property
    def is_long(self) -> bool:
        return self.length >= _LONG_LINE_ASPECT * self.height

    @property
    def is_vertical(self) -> bool:
        return abs(math.sin(self.angle)) > abs(math.cos(self.angle))

    def point_at(self, distance: float) -> tuple[float, float]:
        """The point on the middle line that is so far from the region's start."""
        offset = distance - self.length / 2
        return self.x + offset * math.cos(self.angle), self.y + offset * math.sin(self.angle)


def find_regions(pixels: Pixels) -> list[Region]:
    """Looks once at a size that suits ordinary print, and again more closely if the print is small."""
    if int(pixels.max()) - int(pixels.min()) < _LEAST_CONTRAST:
        return []
    height, width = pixels.shape[:2]
    closest = min(math.sqrt(_CLOSEST_LOOK_PIXELS / (height * width)), _MOST_ENLARGEMENT)
    usual = max(math.sqrt(_FIRST_LOOK_PIXELS / (height * width)), _NARROWEST_PX / min(height, width))
    scale = min(usual, closest, 1.0 if max(height, width) > _NARROWEST_PX else _MOST_ENLARGEMENT)
    regions = _regions_at(pixels, scale)
    cores = [region.core_height for region in regions if region.is_long]
    small = float(np.percentile(cores, _SMALL_PRINT_PERCENTILE)) if cores else math.inf
    if small * scale < _THIN_CORE_PX and scale < closest:
        return _regions_at(pixels, min(closest, _GOOD_CORE_PX / small))
    return regions


def skew_of(regions: Sequence[Region]) -> float:
    """The slant that most of the text has, in radians clockwise."""
    lines = sorted((r.angle, r.length) for r in regions if r.is_long and not r.is_vertical)
    if not lines:
        return 0.0
    lengths = np.cumsum([length for _, length in lines])
    return lines[int(np.searchsorted(lengths, lengths[-1] / 2))][0]


def _regions_at(pixels: Pixels, scale: float) -> list[Region]:
    height, width = pixels.shape[:2]
    size = max(1, round(width * scale)), max(1, round(height * scale))
    resized = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    padded = cv2.copyMakeBorder(
        resized, 0, -size[1] % _STRIDE_PX, 0, -size[0] % _STRIDE_PX, cv2.BORDER_REPLICATE
    )
    return list(_regions_in(_probabilities(padded)[: size[1], : size[0]], scale))


def _probabilities(pixels: Pixels) -> NDArray[np.float32]:
    """Large pictures go through the model in overlapping bands, which bounds its memory."""
    height, width = pixels.shape[:2]
    if height * width <= _TILE_PIXELS:
        return np.asarray(run(DETECTOR, pixels)[0])
    axis = 0 if height >= width else 1
    middle = pixels.shape[axis] // 2 // _STRIDE_PX * _STRIDE_PX
    first = np.split(pixels, [middle + _TILE_MARGIN_PX], axis)[0]
    second = np.split(pixels, [middle - _TILE_MARGIN_PX], axis)[1]
    halves = (
        np.split(_probabilities(first), [middle], axis)[0],
        np.split(_probabilities(second), [_TILE_MARGIN_PX], axis)[1],
    )
    return np.concatenate(halves, axis)


def _regions_in(probabilities: NDArray[np.float32], scale: float) -> Iterator[Region]:
    cores = (probabilities > _CORE_PROBABILITY).astype(np.uint8)
    _, labels, extents, _ = cv2.connectedComponentsWithStats(cores, connectivity=4)
    for label, (left, top, width, height, _) in enumerate(extents[1:], 1):
        window = np.s_[top : top + height, left : left + width]
        mask = labels[window] == label
        if min(width, height) < 2 or probabilities[window][mask].mean() < _LEAST_MEAN_PROBABILITY:
            continue
        (x, y), (length, core), degrees = cv2.minAreaRect(cv2.findNonZero(mask.astype(np.uint8)))
        if length < core:
            length, core, degrees = core, length, degrees + 90
        length, core = length + 2, core + 2
        # The models were trained on lines shrunk by this measure.
        margin = 2 * _GROWTH * length * core / (2 * (length + core))
        yield Region(
            x=float(left + x + 0.5) / scale,
            y=float(top + y + 0.5) / scale,
            length=(length + margin) / scale,
            height=(core + margin) / scale,
            angle=math.radians((degrees + 90) % 180 - 90),
            core_height=(core - 1) / scale,
        )
