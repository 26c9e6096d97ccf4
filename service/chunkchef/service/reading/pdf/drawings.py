"""What a page shows besides text: rules, pictures, and shapes that may be letters."""

import ctypes
import struct
from collections.abc import Iterable
from itertools import compress, repeat

import pypdfium2
import pypdfium2_raw as pdfium

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf import fast_calls

THIN_POINTS = 4.0
# A rectangle has five.
MAX_BOX_SEGMENTS = 5
# A path that is longer is a drawing, not a table's grid.
MAX_GRID_SEGMENTS = 2000
_FOUR_FLOATS = struct.Struct("4f").unpack_from
_FOUR_INTEGERS = struct.Struct("4I").unpack_from
_WHITE = (255, 255, 255, 255)

_Matrix = pypdfium2.PdfMatrix | None


class Drawings:
    """All boxes are in PDF coordinates: least x, least y, greatest x, greatest y."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self.rules: list[Box] = []
        # Shaded boxes, with a number for the colour of each.
        self.fills: list[tuple[Box, int]] = []
        self.pictures: list[Box] = []
        self.shapes: list[Box] = []
        self.shape_segments = 0
        self._floats = (ctypes.c_float * 6)()
        self._places = [ctypes.byref(self._floats, 4 * index) for index in range(4)]
        count = pdfium.FPDFPage_CountObjects(page.raw)
        self._walk(map(fast_calls.page_object, repeat(fast_calls.handle_of(page.raw)), range(count)), None)

    def _walk(self, objects: Iterable[fast_calls.Handle], matrix: _Matrix) -> None:
        items = list(objects)
        kinds = list(map(fast_calls.object_type, items))
        floats, places, bounds = self._floats, self._places, fast_calls.object_bounds
        # Most objects are text, and are passed over without a line of Python.
        for item, kind in compress(
            zip(items, kinds, strict=True), map(pdfium.FPDF_PAGEOBJ_TEXT.__ne__, kinds)
        ):
            if kind == pdfium.FPDF_PAGEOBJ_FORM:
                inside = map(
                    fast_calls.form_object,
                    repeat(item),
                    map(ctypes.c_ulong, range(fast_calls.form_size(item))),
                )
                self._walk(inside, self._matrix(item, matrix))
                continue
            bounds(item, *places)
            box = _FOUR_FLOATS(floats)
            if matrix:
                box = matrix.on_rect(*box)
            if kind == pdfium.FPDF_PAGEOBJ_PATH:
                self._add_path(item, box, matrix)
            elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(box)

    def _matrix(self, item: fast_calls.Handle, outer: _Matrix) -> pypdfium2.PdfMatrix:
        fast_calls.object_matrix(item, self._floats)
        own = pypdfium2.PdfMatrix(*self._floats)
        return own.multiply(outer) if outer else own

    def _add_path(self, path: fast_calls.Handle, box: Box, matrix: _Matrix) -> None:
        x0, y0, x1, y1 = box
        if (x1 - x0 <= THIN_POINTS) != (y1 - y0 <= THIN_POINTS) and (
            x1 - x0 + y1 - y0 > 3 * THIN_POINTS or fast_calls.segment_count(path) <= MAX_BOX_SEGMENTS
        ):
            self.rules.append(box)
            return
        segments = fast_calls.segment_count(path)
        if segments <= MAX_BOX_SEGMENTS:
            if x1 - x0 > THIN_POINTS:
                self._add_box(path, box)
        elif (
            segments > MAX_GRID_SEGMENTS
            or y1 - y0 < 3 * THIN_POINTS
            or not self._add_grid(path, segments, matrix)
        ):
            self.shapes.append(box)
            self.shape_segments += segments

    def _add_box(self, path: fast_calls.Handle, box: Box) -> None:
        x0, y0, x1, y1 = box
        is_stroked = ctypes.c_int()
        fast_calls.draw_mode(path, self._places[0], ctypes.byref(is_stroked))
        if is_stroked:
            self.rules += [(x0, y0, x1, y0), (x0, y1, x1, y1), (x0, y0, x0, y1), (x1, y0, x1, y1)]
        else:
            fast_calls.fill_colour(path, *self._places)
            if (colour := _FOUR_INTEGERS(self._floats)) != _WHITE:
                self.fills.append((box, hash(colour)))

    def _add_grid(self, path: fast_calls.Handle, count: int, outer: _Matrix) -> bool:
        """Takes the sides of a path that has only level and upright ones."""
        sides, before = [], (0.0, 0.0)
        for index in range(count):
            segment = fast_calls.segment_at(path, index)
            kind = fast_calls.segment_type(segment)
            if kind == pdfium.FPDF_SEGMENT_BEZIERTO:
                return False
            fast_calls.segment_point(segment, *self._places[:2])
            x, y = self._floats[:2]
            if kind == pdfium.FPDF_SEGMENT_LINETO:
                if abs(x - before[0]) > 1 and abs(y - before[1]) > 1:
                    return False
                sides.append((*before, x, y))
            before = (x, y)
        matrix = self._matrix(path, outer)
        self.rules += [matrix.on_rect(*side) for side in sides]
        return True
