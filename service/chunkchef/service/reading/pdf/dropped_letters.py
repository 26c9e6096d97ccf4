"""Brings back the second f of "effect", which PDFium can take for the first one printed twice.

It does so where each letter is an object of its own, as browsers print them, and the two overlap by half.
"""

import ctypes
import math
import re

import pypdfium2_raw as pdfium

from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.drawings import Drawings
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer

# A letter that is printed again for a bold look moves by less than this share of its width.
MIN_STEP_SHARE = 0.25
# Of its font's height. An upright f takes a third.
MIN_WIDTH_SHARE = 0.4
# In italics, these are twice as wide as the room they take. PDFium puts a space where it dropped one.
_OVERHANGING_LETTER = re.compile(r"[fj](?=\s|$)")


def restore_dropped_letters(text_page: PagePointer, text: str, drawings: Drawings) -> bool:
    """Whether any were found. The text layer must then be loaded anew."""
    found = False
    for letter in _OVERHANGING_LETTER.finditer(text):
        if not overhangs(text_page, letter.start()):
            continue
        item = fast_calls.text_object(text_page, letter.start())
        after = drawings.order_of(item) + 1
        # Where each letter is printed twice for a bold look, the next letter is the second object.
        for twin in [twin for twin in drawings.objects[after : after + 2] if _is_next_letter(item, twin)][:1]:
            size = ctypes.c_float()
            pdfium.FPDFTextObj_GetFontSize(pointer := ctypes.cast(twin, pdfium.FPDF_PAGEOBJECT), size)
            # Objects of different sizes are never taken for the same.
            pdfium.FPDFTextObj_SetFontSize(pointer, size.value * 1.0001)
            found = True
    return found


def overhangs(text_page: PagePointer, index: int) -> bool:
    """Whether a narrow letter such as f reaches far into its neighbours, as it does in italics."""
    x0, y0, x1, y1 = fast_calls.letter_box(text_page, index)
    return x1 - x0 >= MIN_WIDTH_SHARE * (y1 - y0) and y1 - y0 >= MIN_WIDTH_SHARE * (x1 - x0)


def _is_next_letter(item: Handle, twin: Handle) -> bool:
    """Whether `twin` is of the same size, and overlaps `item` by half or more, but not nearly whole."""
    one, other = fast_calls.bounds_of(item), fast_calls.bounds_of(twin)
    x0, y0, x1, y1 = (moved - side for moved, side in zip(other, one, strict=True))
    step = max(abs(x0) / (one[2] - one[0] or 1), abs(y0) / (one[3] - one[1] or 1))
    return (
        math.isclose(x0, x1, abs_tol=0.01)
        and math.isclose(y0, y1, abs_tol=0.01)
        and MIN_STEP_SHARE < step <= 0.5
        and fast_calls.object_type(twin) == pdfium.FPDF_PAGEOBJ_TEXT
    )
