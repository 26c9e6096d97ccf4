"""Finds the lines of text in a picture."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from chunkchef.service.reading.ocr.models import DETECTOR, Pixels, run

_USUAL_PIXELS, _MOST_PIXELS = 1_000_000, 9_000_000
# A long receipt is not shrunk to less than this across.
_NARROWEST_PX = 512
_MOST_ENLARGEMENT = 2.0
_TILE_PIXELS = 1_500_000
_TILE_MARGIN_PX = 64
_STRIDE_PX = 32
_FAINT_EDGE, _SHARP_EDGE = 12, 48
_SMALLEST_WORD_PX, _LEGIBLE_WORD_PX = 7, 9
_LEAST_WORD_FILL = 0.4
_LEAST_WORD_STROKES = 4
_LEAST_SMALL_WORDS = 8
# The model marks the core of each line.
_CORE_PROBABILITY = 0.25
_LEAST_MEAN_PROBABILITY = 0.45
_GROWTH = 1.6
_WORD_ASPECT, _LONG_LINE_ASPECT = 1.6, 3.0
# Lines under 15 pixels high run together or are overlooked, so the picture is scaled to make them 24.
_LOWEST_LINE_PX, _GOOD_LINE_PX = 15, 24
_LINES_AROUND = 8
# In line heights.
_LEAST_OVERLAP, _MOST_OFFSET = 0.25, 0.25


class Region(Struct, frozen=True, kw_only=True):
    """A slanted rectangle around a line, in the picture's pixels."""

    x: float
    y: float
    length: float
    height: float
    # Radians clockwise from the picture's x axis to the direction of writing.
    angle: float
    # The model barely marked it, as it does a lone 1 or a speck.
    is_hint: bool = False

    @property
    def is_word(self) -> bool:
        """Otherwise it may be a single character, whose shape says nothing of its direction."""
        return not self.is_hint and self.length >= _WORD_ASPECT * self.height

    @property
    def is_long(self) -> bool:
        return not self.is_hint and self.length >= _LONG_LINE_ASPECT * self.height

    @property
    def is_vertical(self) -> bool:
        return abs(math.sin(self.angle)) > abs(math.cos(self.angle))

    def distance_to(self, x: float, y: float) -> float:
        """The distance to the region, which is zero for a point inside."""
        cos, sin, dx, dy = math.cos(self.angle), math.sin(self.angle), x - self.x, y - self.y
        return max(0, abs(dx * cos + dy * sin) - self.length / 2, abs(dy * cos - dx * sin) - self.height / 2)

    def point_at(self, distance: float) -> tuple[float, float]:
        """The point on the middle line that is so far from the region's start."""
        offset = distance - self.length / 2
        return self.x + offset * math.cos(self.angle), self.y + offset * math.sin(self.angle)


def find_regions(pixels: Pixels, cores: int) -> list[Region]:
    """Shows the model only the part that is not blank, at the smallest scale that suits the print."""
    grey = cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY)
    edges = cv2.morphologyEx(grey, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    left, top, width, height = cv2.boundingRect((edges > _FAINT_EDGE).astype(np.uint8))
    if not width:
        return []
    scale = _scale_for(grey, edges, np.s_[top : top + height, left : left + width])
    regions = _regions_within(pixels, (left, top, width, height), _STRIDE_PX / scale, scale, cores)
    regions = _at_a_closer_look(pixels, regions, scale, cores)
    return rejoined([r for r in regions if not r.is_hint]) + [r for r in regions if r.is_hint]


def _at_a_closer_look(pixels: Pixels, regions: list[Region], scale: float, cores: int) -> list[Region]:
    """Looks again at a larger scale if the lines that were found are low, as blurred small print is."""
    line_px = median([region.height for region in regions if region.is_long] or [math.inf])
    if line_px * scale >= _LOWEST_LINE_PX:
        return regions
    ends = [
        region.point_at(distance)
        for region in regions
        if not region.is_hint
        for distance in (0, region.length)
    ]
    bounds, margin = cv2.boundingRect(np.array(ends, np.float32)), _LINES_AROUND * line_px
    area = (bounds[2] + 2 * margin) * (bounds[3] + 2 * margin)
    closer = min(_GOOD_LINE_PX / line_px, _MOST_ENLARGEMENT, math.sqrt(_MOST_PIXELS / area))
    return _regions_within(pixels, bounds, margin, closer, cores) if closer > scale else regions


def _regions_within(
    pixels: Pixels, bounds: Sequence[int], margin: float, scale: float, cores: int
) -> list[Region]:
    x, y, width, height = bounds
    left, top = max(0, round(x - margin)), max(0, round(y - margin))
    part = pixels[top : round(y + height + margin), left : round(x + width + margin)]
    regions = _regions_at(part, scale, cores)
    return [replace(region, x=region.x + left, y=region.y + top) for region in regions]


def rejoined(regions: Sequence[Region]) -> list[Region]:
    """Dotted or broken print is found in pieces that overlap, whose shared letters would be read twice."""
    skew = skew_of(regions)
    cos, sin = math.cos(skew), math.sin(skew)
    whole = [region for region in regions if region.is_vertical and region.is_word]
    growing: list[Region] = []
    level = [region for region in regions if not (region.is_vertical and region.is_word)]
    for piece in sorted(level, key=lambda r: r.x * cos + r.y * sin - r.length / 2):
        for index, line in enumerate(growing):
            dx, dy = piece.x - line.x, piece.y - line.y
            along, across = dx * cos + dy * sin, dy * cos - dx * sin
            low, high = sorted((line.height, piece.height))
            overlap = (line.length + piece.length) / 2 - along
            if overlap > _LEAST_OVERLAP * low and abs(across) < _MOST_OFFSET * low and high < 2 * low:
                gain = max(0, piece.length - overlap)
                x, y = line.x + gain / 2 * cos, line.y + gain / 2 * sin
                growing[index] = Region(x=x, y=y, length=line.length + gain, height=high, angle=skew)
                break
        else:
            growing.append(piece)
    return whole + growing


def _scale_for(grey: Pixels, edges: Pixels, inked: tuple[slice, slice]) -> float:
    if max(edges.shape) <= _NARROWEST_PX:
        return min(_MOST_ENLARGEMENT, _NARROWEST_PX / max(edges.shape))
    usual = min(1.0, max(math.sqrt(_USUAL_PIXELS / edges.size), _NARROWEST_PX / min(edges.shape)))
    wanted = max(usual, _LEGIBLE_WORD_PX / _small_print_height(grey[inked], edges[inked]))
    return min(wanted, _MOST_ENLARGEMENT, math.sqrt(_MOST_PIXELS / edges.size))


def _small_print_height(grey: Pixels, edges: Pixels) -> float:
    """Judged from blobs that are shaped like words, since the model does not say what it overlooked."""
    blobs = cv2.morphologyEx(
        (edges > _SHARP_EDGE).astype(np.uint8), cv2.MORPH_CLOSE, np.ones((1, 3), np.uint8)
    )
    extents = cv2.connectedComponentsWithStats(blobs)[2][1:]
    _, _, widths, heights, areas = extents.T
    is_solid = (heights >= _SMALLEST_WORD_PX) & (areas > _LEAST_WORD_FILL * widths * heights)
    candidates = extents[is_solid & (widths > 2 * heights) & (widths < 12 * heights)].tolist()
    heights = np.sort([h for x, y, w, h, _ in candidates if _has_letters(grey[y + h // 2, x : x + w])])
    # The very smallest are words without tall letters, or no words at all.
    rank = max(_LEAST_SMALL_WORDS, len(heights) // 5)
    return float(heights[rank]) if rank < len(heights) else math.inf


def _has_letters(row: Pixels) -> bool:
    """Tells a word from a dash or a single stroke, which is of one shade along its middle."""
    return bool(np.count_nonzero(np.diff(row > row.mean())) >= 2 * _LEAST_WORD_STROKES)


def skew_of(regions: Sequence[Region]) -> float:
    """The slant that most of the text has, in radians clockwise."""
    lines = sorted((r.angle, r.length) for r in regions if r.is_long and not r.is_vertical)
    if not lines:
        return 0.0
    lengths = np.cumsum([length for _, length in lines])
    return lines[int(np.searchsorted(lengths, lengths[-1] / 2))][0]


def _regions_at(pixels: Pixels, scale: float, cores: int) -> list[Region]:
    height, width = pixels.shape[:2]
    size = max(1, round(width * scale)), max(1, round(height * scale))
    resized = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    padded = cv2.copyMakeBorder(
        resized, 0, -size[1] % _STRIDE_PX, 0, -size[0] % _STRIDE_PX, cv2.BORDER_REPLICATE
    )
    return list(_regions_in(_probabilities(padded, cores)[: size[1], : size[0]], scale))


def _probabilities(pixels: Pixels, cores: int) -> NDArray[np.float32]:
    """Large pictures go through the model in overlapping bands, which bounds its memory."""
    height, width = pixels.shape[:2]
    if height * width <= _TILE_PIXELS:
        return np.asarray(run(DETECTOR, pixels, cores)[0])
    axis = 0 if height >= width else 1
    middle = pixels.shape[axis] // 2 // _STRIDE_PX * _STRIDE_PX
    first = np.split(pixels, [middle + _TILE_MARGIN_PX], axis)[0]
    second = np.split(pixels, [middle - _TILE_MARGIN_PX], axis)[1]
    halves = (
        np.split(_probabilities(first, cores), [middle], axis)[0],
        np.split(_probabilities(second, cores), [_TILE_MARGIN_PX], axis)[1],
    )
    return np.concatenate(halves, axis)


def _regions_in(probabilities: NDArray[np.float32], scale: float) -> Iterator[Region]:
    marked = (probabilities > _CORE_PROBABILITY).astype(np.uint8)
    _, labels, extents, _ = cv2.connectedComponentsWithStats(marked, connectivity=4)
    for label, (left, top, width, height, _) in enumerate(extents[1:], 1):
        window = np.s_[top : top + height, left : left + width]
        mask = labels[window] == label
        is_hint = bool(min(width, height) < 2 or probabilities[window][mask].mean() < _LEAST_MEAN_PROBABILITY)
        if is_hint and width > _WORD_ASPECT * height + 2:
            continue
        (x, y), (length, core), degrees = cv2.minAreaRect(cv2.findNonZero(mask.astype(np.uint8)))
        if length < core:
            length, core, degrees = core, length, degrees + 90
        length, core = length + 1, core + 1
        # The models were trained on lines shrunk by this measure.
        margin = 2 * _GROWTH * length * core / (2 * (length + core))
        yield Region(
            x=float(left + x + 0.5) / scale,
            y=float(top + y + 0.5) / scale,
            length=(length + margin) / scale,
            height=(core + margin) / scale,
            angle=math.radians((degrees + 90) % 180 - 90),
            is_hint=is_hint,
        )
