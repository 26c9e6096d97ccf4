"""The PDFium functions that run once a word or once an object.

The binding's own versions check their arguments and release the interpreter lock, which costs several
times what these functions do.
"""

import ctypes
import struct
from collections.abc import Iterable
from itertools import repeat, starmap
from typing import Any, NewType

import pypdfium2
import pypdfium2_raw as pdfium

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf.colours import BLACK, Colour

# The address of a page's object, or of a part of one such as its font. None where there is none.
Handle = int


# To a page or its text. ctypes hands it on as it is, so calls that take one need no declared types.
PagePointer = NewType("PagePointer", object)


def pointer_to(page: Any) -> PagePointer:
    return PagePointer(ctypes.byref(page.contents))


def _bare(function: Any, result: Any = ctypes.c_int, *arguments: Any) -> Any:
    bare = ctypes.cast(function, ctypes.PYFUNCTYPE(result))
    bare.argtypes = arguments or None  # type: ignore[assignment]
    return bare


_ADDRESS, _INT = ctypes.c_void_p, ctypes.c_int

# These take a `PagePointer` and an index; any other pointer must come from `byref`.
page_object = _bare(pdfium.FPDFPage_GetObject, _ADDRESS)
text_object = _bare(pdfium.FPDFText_GetTextObject, _ADDRESS)
loose_box = _bare(pdfium.FPDFText_GetLooseCharBox)
_ink_box = _bare(pdfium.FPDFText_GetCharBox)
origin = _bare(pdfium.FPDFText_GetCharOrigin)
text_matrix = _bare(pdfium.FPDFText_GetMatrix)
font_size = _bare(pdfium.FPDFText_GetFontSize, ctypes.c_double)
code_point = _bare(pdfium.FPDFText_GetUnicode, ctypes.c_uint)
is_generated = _bare(pdfium.FPDFText_IsGenerated)
is_unmapped = _bare(pdfium.FPDFText_HasUnicodeMapError)
_letter_colour = _bare(pdfium.FPDFText_GetFillColor)

# These take a `Handle`.
object_type = _bare(pdfium.FPDFPageObj_GetType, _INT, _ADDRESS)
set_active = _bare(pdfium.FPDFPageObj_SetIsActive, _INT, _ADDRESS, _INT)
form_size = _bare(pdfium.FPDFFormObj_CountObjects, _INT, _ADDRESS)
form_object = _bare(pdfium.FPDFFormObj_GetObject, _ADDRESS, _ADDRESS, ctypes.c_ulong)
render_mode = _bare(pdfium.FPDFTextObj_GetTextRenderMode, _INT, _ADDRESS)
font_of = _bare(pdfium.FPDFTextObj_GetFont, _ADDRESS, _ADDRESS)
font_name = _bare(pdfium.FPDFFont_GetBaseFontName, ctypes.c_size_t, _ADDRESS, _ADDRESS, ctypes.c_size_t)
is_embedded = _bare(pdfium.FPDFFont_GetIsEmbedded, _INT, _ADDRESS)
segment_count = _bare(pdfium.FPDFPath_CountSegments, _INT, _ADDRESS)
segment_at = _bare(pdfium.FPDFPath_GetPathSegment, _ADDRESS, _ADDRESS, _INT)
segment_type = _bare(pdfium.FPDFPathSegment_GetType, _INT, _ADDRESS)
clip_of = _bare(pdfium.FPDFPageObj_GetClipPath, _ADDRESS, _ADDRESS)
clip_size = _bare(pdfium.FPDFClipPath_CountPaths, _INT, _ADDRESS)
clip_segment_count = _bare(pdfium.FPDFClipPath_CountPathSegments, _INT, _ADDRESS, _INT)
clip_segment_at = _bare(pdfium.FPDFClipPath_GetPathSegment, _ADDRESS, _ADDRESS, _INT, _INT)
mark_count = _bare(pdfium.FPDFPageObj_CountMarks, _INT, _ADDRESS)
mark_at = _bare(pdfium.FPDFPageObj_GetMark, _ADDRESS, _ADDRESS, ctypes.c_ulong)
mark_name = _bare(pdfium.FPDFPageObjMark_GetName, _INT, _ADDRESS, _ADDRESS, ctypes.c_ulong, _ADDRESS)
_object_matrix = _bare(pdfium.FPDFPageObj_GetMatrix, _INT, _ADDRESS, _ADDRESS)

# With several pointers, declared types cost more than making an argument of the handle does.
_argument = _ADDRESS.from_param
_object_bounds = _bare(pdfium.FPDFPageObj_GetBounds)
_fill_colour = _bare(pdfium.FPDFPageObj_GetFillColor)
_stroke_colour = _bare(pdfium.FPDFPageObj_GetStrokeColor)
_segment_point = _bare(pdfium.FPDFPathSegment_GetPoint)
_stroke_width = _bare(pdfium.FPDFPageObj_GetStrokeWidth)
_picture_size = _bare(pdfium.FPDFImageObj_GetImagePixelSize)
_is_active = _bare(pdfium.FPDFPageObj_GetIsActive)
_draw_mode = _bare(pdfium.FPDFPath_GetDrawMode)

# What PDFium writes its answers to. A process reads one page at a time, as PDFium allows no more.
_answer = (ctypes.c_float * 6)()
_PLACES = [ctypes.byref(_answer, 4 * index) for index in range(4)]
_floats = struct.Struct("4f").unpack_from
_integers = struct.Struct("4I").unpack_from


def ask_each(function: Any, *arguments: Iterable[Any]) -> list[Any]:
    """Like `map`, but a fifth quicker, as all calls share one tuple of arguments."""
    return list(starmap(function, zip(*arguments, strict=False)))


def objects_of(text_page: PagePointer, indexes: Iterable[int]) -> list[Handle]:
    """The object that paints each of these letters."""
    return ask_each(text_object, repeat(text_page), indexes)


def bounds_of(item: Handle) -> Box:
    """In the coordinates of the page or form that holds the object."""
    return _floats(_answer) if _object_bounds(_argument(item), *_PLACES) else (0, 0, 0, 0)


def bounds_of_each(items: Iterable[Handle]) -> list[Box]:
    x0, y0, x1, y1 = _PLACES
    return [
        _floats(_answer) if _object_bounds(item, x0, y0, x1, y1) else (0, 0, 0, 0)
        for item in map(_argument, items)
    ]


def is_active(item: Handle) -> bool:
    _is_active(_argument(item), _PLACES[0])
    return bool(_integers(_answer)[0])


def matrix_of(item: Handle) -> pypdfium2.PdfMatrix:
    _object_matrix(item, _answer)
    return pypdfium2.PdfMatrix(*_answer)


def point_of(segment: Handle) -> tuple[float, float]:
    _segment_point(_argument(segment), _PLACES[0], _PLACES[1])
    return _answer[0], _answer[1]


def colour_of(item: Handle, *, stroked: bool = False) -> Colour:
    found = (_stroke_colour if stroked else _fill_colour)(_argument(item), *_PLACES)
    return _integers(_answer) if found else BLACK


def letter_colours(text_page: PagePointer, indexes: Iterable[int]) -> list[Colour]:
    red, green, blue, alpha = _PLACES
    return [
        _integers(_answer) if _letter_colour(text_page, index, red, green, blue, alpha) else BLACK
        for index in indexes
    ]


def painting_of(path: Handle) -> tuple[bool, bool]:
    """Whether the path is filled, and whether it is stroked."""
    _draw_mode(_argument(path), _PLACES[0], _PLACES[1])
    fill, stroke, _, _ = _integers(_answer)
    return fill > 0, stroke > 0


def pen_width(path: Handle) -> float:
    """Before the path's matrix scales it."""
    _stroke_width(_argument(path), _PLACES[0])
    return float(_answer[0])


def pixel_count(picture: Handle) -> int:
    found = _picture_size(_argument(picture), _PLACES[0], _PLACES[1])
    width, height, _, _ = _integers(_answer)
    return int(width * height) if found else 0


def letter_box(text_page: PagePointer, index: int) -> Box:
    """As wide as the letter and as high as its font, in PDF coordinates."""
    loose_box(text_page, index, _PLACES[0])
    x0, y1, x1, y0 = _floats(_answer)
    return x0, y0, x1, y1


def ink_box(text_page: PagePointer, index: int) -> Box:
    """Around the letter's strokes, in PDF coordinates."""
    x0, x1, y0, y1 = sides = [ctypes.c_double() for _ in range(4)]
    _ink_box(text_page, index, *map(ctypes.byref, sides))
    return x0.value, y0.value, x1.value, y1.value
