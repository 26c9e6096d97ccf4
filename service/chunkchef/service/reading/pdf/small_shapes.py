"""What a small path looks like: a square, a circle or a tick; solid, a border, or blank."""

import pypdfium2_raw as pdfium

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.colours import WHITE, blends_in
from chunkchef.service.reading.pdf.drawings import Drawn
from chunkchef.service.reading.pdf.frames import around

# Browsers draw a circle with about a hundred.
MAX_OUTLINE_SEGMENTS = 120
# An empty box may be tinted, with red, green and blue all at least this.
PALE_LEVEL = 160

_Point = tuple[float, float]


def _figures(mark: Drawn) -> list[list[_Point]]:
    """The corners and control points of each part that is drawn without lifting the pen, the widest first."""
    figures: list[list[_Point]] = []
    count = fast_calls.segment_count(mark.handle)
    for at in range(count if count <= MAX_OUTLINE_SEGMENTS else 0):
        segment = fast_calls.segment_at(mark.handle, at)
        if not figures or fast_calls.segment_type(segment) == pdfium.FPDF_SEGMENT_MOVETO:
            figures.append([])
        figures[-1].append(fast_calls.point_of(segment))
    return sorted(figures, key=lambda points: min(points)[0] - max(points)[0])


def _bounds(points: list[_Point]) -> Box:
    return around([(x, y, x, y) for x, y in points])


def _scaled(points: list[_Point]) -> list[_Point]:
    """To run from -1 to 1."""
    x0, y0, x1, y1 = _bounds(points)
    return [((2 * x - x0 - x1) / (x1 - x0 or 1), (2 * y - y0 - y1) / (y1 - y0 or 1)) for x, y in points]


def roundness_of(mark: Drawn) -> bool | None:
    """True for a circle, False for a square with sharp or rounded corners, None for any other shape."""
    figures = _figures(mark)
    points = [point for figure in figures for point in figure]
    # Two strokes from corner to corner have the points of a square.
    if not points or (len(points) == 4 and len(figures) > 1):
        return None
    is_framed = _roundness(figures[0]) is False and _bounds(figures[0]) == _bounds(points)
    return False if is_framed else _roundness(points)


def has_own_filling(mark: Drawn) -> bool:
    """Whether a square is one path with its tick, as the icons of web pages are."""
    outer, *inner = _figures(mark)
    return _roundness(outer) is False and any(_roundness(each) is None for each in inner if len(each) > 1)


def _roundness(figure: list[_Point]) -> bool | None:
    points = _scaled(figure)
    if len({(x > 0, y > 0) for x, y in points}) < 4:
        return None
    # A circle's control points lie a little outside it; a square's points all lie near its corners.
    if all(0.9 < x * x + y * y < 1.35 for x, y in points):
        return True
    return False if all(min(abs(x), abs(y)) > 0.3 and max(abs(x), abs(y)) > 0.7 for x, y in points) else None


def is_tick(mark: Drawn) -> bool:
    """A short stroke down and a longer one up, as opposed to an arrowhead."""
    if fast_calls.segment_count(mark.handle) != 3 or fast_calls.painting_of(mark.handle)[0]:
        return False
    (_, start), (middle, low), (_, end) = sorted(
        _scaled([point for figure in _figures(mark) for point in figure])
    )
    return -0.8 < middle < 0 and low * end == -1 and abs(start) < 0.7


def is_blank(mark: Drawn) -> bool:
    is_stroked = fast_calls.painting_of(mark.handle)[1]
    return not is_solid(mark) and blends_in(fast_calls.colour_of(mark.handle, stroked=is_stroked), WHITE)


def is_border(mark: Drawn) -> bool:
    return not is_blank(mark) and (fast_calls.painting_of(mark.handle)[1] or _is_ring(mark))


def is_solid(mark: Drawn) -> bool:
    is_filled = fast_calls.painting_of(mark.handle)[0]
    return is_filled and min(fast_calls.colour_of(mark.handle)[:3]) < PALE_LEVEL and not _is_ring(mark)


def _is_ring(mark: Drawn) -> bool:
    """A border may be painted as what lies between two squares."""
    return figure_count(mark.handle) > 1


def figure_count(path: fast_calls.Handle) -> int:
    """How often the pen is set down."""
    segments = [fast_calls.segment_at(path, at) for at in range(fast_calls.segment_count(path))]
    return list(map(fast_calls.segment_type, segments)).count(pdfium.FPDF_SEGMENT_MOVETO)
