"""What a page shows besides text: rules, fills, pictures, and shapes that may be letters or ticks."""

import math
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count, repeat, starmap

import pypdfium2
import pypdfium2_raw as pdfium
from msgspec import Struct

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.colours import Colour
from chunkchef.service.reading.pdf.fast_calls import Handle, ask_each

THIN_POINTS = 4.0
# A rectangle has five.
MAX_BOX_SEGMENTS = 5
# A path that is longer is a drawing, not a table's grid.
MAX_GRID_SEGMENTS = 2000
# The most that a check box or a tick measures, either way.
MAX_MARK_POINTS = 24.0

# Further from any order than a step that matters, and quicker to subtract than NaN.
_NO_ORDER = -100
_TEXT: int = pdfium.FPDF_PAGEOBJ_TEXT
_PATH: int = pdfium.FPDF_PAGEOBJ_PATH
# In a string of the kinds of objects, one byte for each.
_NOT_TEXT = re.compile(b"[^%c]" % _TEXT)
_Matrix = pypdfium2.PdfMatrix | None


class Drawn(Struct, frozen=True, gc=False):
    """One object of the page."""

    box: Box
    handle: Handle
    # It is painted over the objects of a lower order.
    order: int


class Drawings:
    """All boxes are in PDF coordinates: least x, least y, greatest x, greatest y."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        # Level and upright lines, among them the sides of boxes and grids.
        self.rules: list[Drawn] = []
        # Those that may be one side of a check box.
        self.short_rules: list[Drawn] = []
        # What is no rule, but may strike text out: slanted lines, short dashes and pictures of a line.
        self.other_lines: list[Drawn] = []
        # What is no fill or picture, but may cover text: gradients and the strokes of a broad pen.
        self.other_paint: list[Drawn] = []
        # Filled paths of any shape, and those of them that are plain rectangles.
        self.fills: list[tuple[Drawn, Colour]] = []
        self.shading: list[tuple[Box, Colour]] = []
        self.pictures: list[Drawn] = []
        self.shapes: list[Box] = []
        self.shape_segments = 0
        # Paths small enough to be a check box or a tick.
        self.marks: list[Drawn] = []
        # Each nested drawing, which PDF calls a form, and the objects in it.
        self.forms: list[tuple[Handle, list[Handle]]] = []
        # Every object but the forms, in the order of painting.
        self.objects: list[Handle] = []
        self._kinds = bytearray()
        numbers = range(pdfium.FPDFPage_CountObjects(page.raw))
        self._walk(ask_each(fast_calls.page_object, repeat(fast_calls.pointer_to(page.raw)), numbers), None)

    @cached_property
    def texts(self) -> list[Handle]:
        return [item for item, kind in zip(self.objects, self._kinds, strict=True) if kind == _TEXT]

    @cached_property
    def first_text(self) -> float:
        return self._kinds.index(_TEXT) if _TEXT in self._kinds else math.inf

    @cached_property
    def _order(self) -> dict[Handle, int]:
        return dict(zip(self.objects, count(), strict=False))

    def order_of(self, item: Handle) -> int:
        return self._order.get(item, -1)

    def orders_of(self, items: Iterable[Handle]) -> list[int]:
        """What is no object comes long before all that are."""
        return list(map(self._order.get, items, repeat(_NO_ORDER)))

    def _walk(self, items: list[Handle], matrix: _Matrix) -> None:
        kinds = bytes(ask_each(fast_calls.object_type, items))
        done = 0
        for _ in range(kinds.count(pdfium.FPDF_PAGEOBJ_FORM)):
            at = kinds.index(pdfium.FPDF_PAGEOBJ_FORM, done)
            self._add_objects(items[done:at], kinds[done:at], matrix)
            self._add_form(items[at], matrix)
            done = at + 1
        self._add_objects(items[done:], kinds[done:], matrix)

    def _add_objects(self, items: list[Handle], kinds: bytes, matrix: _Matrix) -> None:
        first = len(self.objects)
        self.objects += items
        self._kinds += kinds
        others = [found.start() for found in _NOT_TEXT.finditer(kinds)]
        boxes = fast_calls.bounds_of_each([items[at] for at in others])
        for at, box in zip(others, starmap(matrix.on_rect, boxes) if matrix else boxes, strict=True):
            if kinds[at] == _PATH:
                width, height = box[2] - box[0], box[3] - box[1]
                is_thin = (width <= THIN_POINTS) != (height <= THIN_POINTS)
                if is_thin and (
                    width + height > 3 * THIN_POINTS
                    or fast_calls.segment_count(items[at]) <= MAX_BOX_SEGMENTS
                ):
                    self.rules.append(rule := Drawn(box, items[at], first + at))
                    if width + height <= MAX_MARK_POINTS:
                        self.short_rules.append(rule)
                else:
                    self._add_path(Drawn(box, items[at], first + at), matrix)
            elif kinds[at] == pdfium.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(picture := Drawn(box, items[at], first + at))
                if min(box[2] - box[0], box[3] - box[1]) <= THIN_POINTS / 2:
                    self.other_lines.append(picture)
            elif kinds[at] == pdfium.FPDF_PAGEOBJ_SHADING:
                self.other_paint.append(Drawn(box, items[at], first + at))

    def _add_form(self, form: Handle, outer: _Matrix) -> None:
        first, numbers = len(self.objects), range(fast_calls.form_size(form))
        self._walk(ask_each(fast_calls.form_object, repeat(form), numbers), _matrix_of(form, outer))
        self.forms.append((form, self.objects[first:]))

    def _add_path(self, path: Drawn, matrix: _Matrix) -> None:
        x0, y0, x1, y1 = path.box
        width, height = x1 - x0, y1 - y0
        segments = fast_calls.segment_count(path.handle)
        if min(width, height) > THIN_POINTS / 2 and max(width, height) <= MAX_MARK_POINTS:
            self.marks.append(path)
        if segments > MAX_BOX_SEGMENTS:
            self._add_shape(path, segments, matrix)
        elif width > THIN_POINTS:
            self._add_box(path, segments, matrix)
        elif max(width, height) > 2 * min(width, height):
            self.other_lines.append(path)

    def _add_box(self, path: Drawn, segments: int, matrix: _Matrix) -> None:
        x0, y0, x1, y1 = path.box
        is_filled, is_stroked = fast_calls.painting_of(path.handle)
        if is_filled:
            self.fills.append((path, colour := fast_calls.colour_of(path.handle)))
            if not is_stroked:
                self.shading.append((path.box, colour))
        if is_stroked and (segments == 2 or (segments == 4 and _is_cross(path.handle))):
            (self.other_paint if _is_broad(path.handle, matrix) else self.other_lines).append(path)
        elif is_stroked:
            if _is_broad(path.handle, matrix):
                self.other_paint.append(path)
            sides = (x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)
            self.rules += map(Drawn, sides, repeat(path.handle), repeat(path.order))

    def _add_shape(self, path: Drawn, segments: int, matrix: _Matrix) -> None:
        is_low = path.box[3] - path.box[1] < 3 * THIN_POINTS
        if segments > MAX_GRID_SEGMENTS or is_low or not self._add_grid(path, segments, matrix):
            self.shapes.append(path.box)
            self.shape_segments += segments
        if min(path.box[2] - path.box[0], path.box[3] - path.box[1]) > THIN_POINTS:
            is_filled, is_stroked = fast_calls.painting_of(path.handle)
            if is_filled:
                self.fills.append((path, fast_calls.colour_of(path.handle)))
            elif is_stroked and _is_broad(path.handle, matrix):
                self.other_paint.append(path)

    def _add_grid(self, path: Drawn, segments: int, outer: _Matrix) -> bool:
        """Takes the sides of a path that has only level and upright ones."""
        sides, before = [], (0.0, 0.0)
        for index in range(segments):
            segment = fast_calls.segment_at(path.handle, index)
            kind = fast_calls.segment_type(segment)
            if kind == pdfium.FPDF_SEGMENT_BEZIERTO:
                return False
            x, y = fast_calls.point_of(segment)
            if kind == pdfium.FPDF_SEGMENT_LINETO:
                if abs(x - before[0]) > 1 and abs(y - before[1]) > 1:
                    return False
                sides.append((*before, x, y))
            before = (x, y)
        matrix = _matrix_of(path.handle, outer)
        self.rules += [Drawn(matrix.on_rect(*side), path.handle, path.order) for side in sides]
        return True


@contextmanager
def switched_off(objects: Collection[Handle]) -> Iterator[None]:
    """Meanwhile they are neither drawn nor read. Those that are off already stay off."""
    objects = list(filter(fast_calls.is_active, objects))
    for item in objects:
        fast_calls.set_active(item, 0)
    try:
        yield
    finally:
        for item in objects:
            fast_calls.set_active(item, 1)


def _is_broad(path: Handle, outer: _Matrix) -> bool:
    """Whether its pen is a marker's or a white-out's."""
    if (width := fast_calls.pen_width(path)) <= 1:
        return False
    matrix = _matrix_of(path, outer)
    return width * math.hypot(matrix.a, matrix.b) > THIN_POINTS


def _is_cross(path: Handle) -> bool:
    """Whether its four points are those of two slanted strokes."""
    segments = [fast_calls.segment_at(path, at) for at in range(4)]
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = map(fast_calls.point_of, segments)
    is_lifted = fast_calls.segment_type(segments[2]) == pdfium.FPDF_SEGMENT_MOVETO
    return is_lifted and (x1 - x0) * (y1 - y0) * (x3 - x2) * (y3 - y2) < 0


def _matrix_of(item: Handle, outer: _Matrix) -> pypdfium2.PdfMatrix:
    own = fast_calls.matrix_of(item)
    return own.multiply(outer) if outer else own
