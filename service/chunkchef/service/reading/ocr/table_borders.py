"""Finds the drawn lines of a scanned table or form, which part its cells where spacing does not."""

import cv2
import numpy as np

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.ocr.models import Pixels

_PIXELS_PER_POINT = 2
_NEIGHBOURHOOD_PX = 15
_LEAST_DARKNESS = 20
# Longer than any stroke of a letter, in ordinary type of about ten points.
_SHORTEST_RULE_PX = 30 * _PIXELS_PER_POINT + 1


def find_rules(pixels: Pixels, points_per_pixel: float, slope: float) -> list[Box]:
    """Their bounds in points, levelled as the layout levels the words."""
    scale = points_per_pixel * _PIXELS_PER_POINT
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    grey = cv2.resize(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA)
    level = cv2.warpAffine(
        grey, np.array([[1, slope, 0], [-slope, 1, 0]]), size, borderMode=cv2.BORDER_REPLICATE
    )
    ink = cv2.adaptiveThreshold(
        level, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, _NEIGHBOURHOOD_PX, _LEAST_DARKNESS
    )
    rules: list[Box] = []
    for shape in (1, _SHORTEST_RULE_PX), (_SHORTEST_RULE_PX, 1):
        strokes = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        extents = cv2.connectedComponentsWithStats(strokes)[2][1:, :4] / _PIXELS_PER_POINT
        rules += [(left, top, left + width, top + height) for left, top, width, height in extents.tolist()]
    return rules
