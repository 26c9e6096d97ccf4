"""Which way up a page and its lines are."""

import math
from collections.abc import Iterator, Sequence
from statistics import median

import numpy as np
from msgspec.structs import replace

from chunkchef.service.reading.ocr.line_finding import Region, skew_of
from chunkchef.service.reading.ocr.line_reading import LineReader, OcrLine, inked_columns, runs_of, strip_of
from chunkchef.service.reading.ocr.models import Pixels
from chunkchef.service.reading.ocr.script_check import Script

_SAMPLED_LINES = 6
_SAMPLE_ASPECT = 10
_SURELY_UPRIGHT = 0.1
_SURE_DIGIT = 0.9
_DIGIT_MARGIN = 0.25
# In usual line heights.
_LARGEST_MARK, _DIGIT_WIDTH, _DIGIT_CLEARANCE = 0.6, 0.7, 0.25


def turn_of(read: LineReader, regions: Sequence[Region]) -> int:
    """Degrees clockwise that the page must be turned to stand upright."""
    words = [region for region in regions if region.is_word]
    vertical = [replace(r, angle=r.angle % math.pi) for r in words if r.is_vertical]
    level = [region for region in words if not region.is_vertical]
    is_sideways = sum(r.length for r in vertical) > sum(r.length for r in level)
    # The samples are whole lines, so that an upright page can reuse their readings.
    samples = sorted(
        vertical if is_sideways else level, key=lambda r: abs(math.log(r.length / r.height / _SAMPLE_ASPECT))
    )[:_SAMPLED_LINES]
    as_found = _wrongness(read.all_of(samples))
    is_flipped = as_found > _SURELY_UPRIGHT and as_found > _wrongness(read.all_of(map(_flipped, samples)))
    return (270 * is_sideways + 180 * is_flipped) % 360


def turned(pixels: Pixels, turn: int) -> Pixels:
    return np.ascontiguousarray(np.rot90(pixels, -turn // 90))


def read_upright(read: LineReader, pixels: Pixels, regions: Sequence[Region]) -> Iterator[OcrLine]:
    """Reads an upright page's regions, each in its own direction: a margin's note may run up the page."""
    skew = skew_of(regions)
    usual = median([region.height for region in regions if region.is_word] or [0])
    taken = [region for region in regions if not region.is_hint]
    regions = [_along_the_page(region, skew) for region in regions]
    # Nearly all of these readings are needed below, where they would be made one after the other.
    read.all_of(region for region in regions if not region.is_hint)
    for region in regions:
        is_mark = not region.is_word and region.height < _LARGEST_MARK * usual
        if region.is_hint or (is_mark and read(region).confidence < _SURE_DIGIT):
            yield from _lone_digit(read, region, usual, taken)
            continue
        if region.is_vertical and (digits := _column_of_digits(read, pixels, region, skew)):
            yield from digits
            continue
        line = read(region)
        if region.is_vertical or (region.is_long and _upside_down(line) > 0.5):
            line = min(line, read(_flipped(region)), key=lambda one: _wrongness([one]))
        yield line


def _along_the_page(region: Region, skew: float) -> Region:
    """A short region's own slant says little."""
    if region.is_vertical and not region.is_word:
        return replace(region, length=region.height, height=region.length, angle=skew)
    return region if region.is_vertical or region.is_long else replace(region, angle=skew)


def _lone_digit(read: LineReader, mark: Region, line_px: float, taken: list[Region]) -> list[OcrLine]:
    """Of a digit on its own, such as a quantity, the detector often marks just a part. Or it is a speck."""
    others = (region for region in taken if (region.x, region.y) != (mark.x, mark.y))
    if not line_px or any(other.distance_to(mark.x, mark.y) < _DIGIT_CLEARANCE * line_px for other in others):
        return []
    line = read(replace(mark, length=_DIGIT_WIDTH * line_px, height=line_px))
    if not _is_digit(line):
        return []
    taken.append(line.region)
    return [line]


def _is_digit(line: OcrLine) -> bool:
    return line.text.isdecimal() and line.confidence >= _SURE_DIGIT


def _column_of_digits(read: LineReader, pixels: Pixels, region: Region, skew: float) -> list[OcrLine]:
    """Single digits in close rows, such as quantities, look like one vertical line to the detector."""
    ink = inked_columns(strip_of(pixels, region))
    stretch = region.length / len(ink)
    lines = []
    for start, end in runs_of(ink):
        x, y = region.point_at((start + end) / 2 * stretch)
        height = (end - start) * stretch * (1 + 2 * _DIGIT_MARGIN)
        line = read(replace(region, x=x, y=y, length=region.height, height=height, angle=skew))
        if not _is_digit(line):
            return []
        lines.append(line)
    return lines


def _flipped(region: Region) -> Region:
    return replace(region, angle=region.angle + math.pi)


def _upside_down(line: OcrLine) -> float:
    return float(line.scripts[:, Script.UPSIDE_DOWN].mean())


def _wrongness(lines: Sequence[OcrLine]) -> float:
    """Confidence counts for little, as it is high in scripts that the recognizer cannot read at all."""
    return sum(_upside_down(line) + (1 - line.confidence) / 4 for line in lines) / (len(lines) or 1)
