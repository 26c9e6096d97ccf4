"""A page's coordinates as seen by a reader of text that runs in one of the four directions."""

from collections.abc import Iterable

from msgspec import Struct

from chunkchef.service.reading.layout import Box


class Frame(Struct, frozen=True, kw_only=True):
    # The visible page in PDF coordinates, whose y runs upwards: least x, least y, greatest x, greatest y.
    bounds: Box
    # Quarter turns clockwise that set the text upright, whatever the page's /Rotate says.
    quarters: int = 0

    @property
    def size(self) -> tuple[float, float]:
        left, bottom, right, top = self.bounds
        return (top - bottom, right - left) if self.quarters % 2 else (right - left, top - bottom)

    def box(self, x0: float, y0: float, x1: float, y1: float) -> Box:
        """Left, top, right and bottom of a rectangle given like `bounds`."""
        left, bottom, right, top = self.bounds
        if not self.quarters:
            return x0 - left, top - y1, x1 - left, top - y0
        if self.quarters == 1:
            return y0 - bottom, x0 - left, y1 - bottom, x1 - left
        if self.quarters == 2:
            return right - x1, y0 - bottom, right - x0, y1 - bottom
        return top - y1, right - x1, top - y0, right - x0

    def boxes(self, rectangles: list[Box]) -> list[Box]:
        left, _, _, top = self.bounds
        if self.quarters:
            return [self.box(*rectangle) for rectangle in rectangles]
        return [(x0 - left, top - y1, x1 - left, top - y0) for x0, y0, x1, y1 in rectangles]

    def box_from(self, other: "Frame", box: Box) -> Box:
        left, top, right, bottom = box
        width, height = other.size
        for _ in range((self.quarters - other.quarters) % 4):
            left, top, right, bottom = height - bottom, left, height - top, right
            width, height = height, width
        return left, top, right, bottom


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def overlap(one: Box, other: Box) -> Box | None:
    left, right = max(one[0], other[0]), min(one[2], other[2])
    top, bottom = max(one[1], other[1]), min(one[3], other[3])
    return (left, top, right, bottom) if left < right and top < bottom else None


def area_of(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])
