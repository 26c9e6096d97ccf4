"""The PDFium functions that run once a word or once an object.

The binding's own versions check their arguments and release the interpreter lock, which costs several
times what these functions do. Here, pointers must be passed as `Handle` or by `ctypes.byref`.
"""

import ctypes
from typing import Any

import pypdfium2_raw as pdfium


class Handle(ctypes.c_void_p):
    """A pointer that ctypes hands on as it is, instead of making a number of it."""


def handle_of(pointer: Any) -> Handle:
    return ctypes.cast(pointer, Handle)


def _bare(function: Any, result: Any = ctypes.c_int) -> Any:
    bare = ctypes.cast(function, ctypes.PYFUNCTYPE(result))
    bare.argtypes = None  # type: ignore[assignment]
    return bare


loose_box = _bare(pdfium.FPDFText_GetLooseCharBox)
origin = _bare(pdfium.FPDFText_GetCharOrigin)
text_matrix = _bare(pdfium.FPDFText_GetMatrix)
font_size = _bare(pdfium.FPDFText_GetFontSize, ctypes.c_double)
code_point = _bare(pdfium.FPDFText_GetUnicode, ctypes.c_uint)
is_unmapped = _bare(pdfium.FPDFText_HasUnicodeMapError)
is_generated = _bare(pdfium.FPDFText_IsGenerated)
text_object = _bare(pdfium.FPDFText_GetTextObject, Handle)
font_of = _bare(pdfium.FPDFTextObj_GetFont, Handle)
font_name = _bare(pdfium.FPDFFont_GetBaseFontName, ctypes.c_size_t)
render_mode = _bare(pdfium.FPDFTextObj_GetTextRenderMode)

page_object = _bare(pdfium.FPDFPage_GetObject, Handle)
form_object = _bare(pdfium.FPDFFormObj_GetObject, Handle)
form_size = _bare(pdfium.FPDFFormObj_CountObjects)
object_type = _bare(pdfium.FPDFPageObj_GetType)
object_bounds = _bare(pdfium.FPDFPageObj_GetBounds)
object_matrix = _bare(pdfium.FPDFPageObj_GetMatrix)
segment_count = _bare(pdfium.FPDFPath_CountSegments)
segment_at = _bare(pdfium.FPDFPath_GetPathSegment, Handle)
segment_point = _bare(pdfium.FPDFPathSegment_GetPoint)
segment_type = _bare(pdfium.FPDFPathSegment_GetType)
fill_colour = _bare(pdfium.FPDFPageObj_GetFillColor)
draw_mode = _bare(pdfium.FPDFPath_GetDrawMode)
