"""Form values, typed notes, stamps and comments, none of which are in a page's text layer."""

import ctypes
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2
import pypdfium2_raw as pdfium
from msgspec import Struct

from chunkchef.service.reading.layout import Box, Word
from chunkchef.service.reading.pdf.frames import Frame

TYPE_POINTS = 9.0
LETTER_EMS = 0.5
CHECKED, UNCHECKED = "[x]", "[ ]"
_NOT_SHOWN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_WITHOUT_TEXT = (pdfium.FPDF_ANNOT_LINK, pdfium.FPDF_ANNOT_POPUP)
# Drawn with a viewer's pen, they may tick a box, or strike text out or over.
_STROKES = (pdfium.FPDF_ANNOT_INK, pdfium.FPDF_ANNOT_LINE, pdfium.FPDF_ANNOT_POLYLINE)
_STAMPS = (pdfium.FPDF_ANNOT_STAMP, pdfium.FPDF_ANNOT_WATERMARK)
_COVERS = (
    pdfium.FPDF_ANNOT_SQUARE,
    pdfium.FPDF_ANNOT_CIRCLE,
    pdfium.FPDF_ANNOT_POLYGON,
    pdfium.FPDF_ANNOT_REDACT,
    pdfium.FPDF_ANNOT_FREETEXT,
)
_BOXES = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOICES = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)


class AnnotationText(Struct, frozen=True, kw_only=True):
    text: str
    # In PDF coordinates.
    bounds: Box
    alignment: int = 0

    def words(self, frame: Frame) -> list[Word]:
        """The text as it would be set in its rectangle."""
        left, top, right, bottom = frame.box(*self.bounds)
        lines = [" ".join(line.split()) for line in self.text.splitlines() if line.strip()]
        em = max(min(TYPE_POINTS, (bottom - top) / len(lines)), 1.0)
        if len(lines) == 1 and bottom - top < 4 * em:
            top = (top + bottom - em) / 2
        words = []
        for number, line in enumerate(lines):
            width = min(len(line) * LETTER_EMS * em, right - left)
            start = left + (right - left - width) * self.alignment / 2
            words.append(Word(line, start, top + number * em, start + width, top + (number + 1) * em))
        return words


class Annotations:
    def __init__(self, document: pypdfium2.PdfDocument, page: pypdfium2.PdfPage) -> None:
        # What stands at a place on the page, and what is only attached to one.
        self.entries: list[AnnotationText] = []
        self.comments: list[AnnotationText] = []
        # In PDF coordinates: where text may be painted over, and where it is struck out.
        self.covers: list[Box] = []
        self.strikes: list[Box] = []
        self._document, self._page = document, page
        self._stamps: set[int] = set()
        for index, annotation in self._each():
            kind = pdfium.FPDFAnnot_GetSubtype(annotation)
            if kind not in _WITHOUT_TEXT and not pdfium.FPDFAnnot_GetFlags(annotation) & _NOT_SHOWN:
                self._read(index, annotation, kind)

    def print_stamps(self) -> bool:
        """Makes stamps, signatures and strokes part of the page, which must then be loaded anew."""
        if not self._stamps:
            return False
        for index, annotation in self._each():
            # Flattening removes all annotations, so a box that paints text over is printed too.
            if index not in self._stamps and pdfium.FPDFAnnot_GetSubtype(annotation) not in _COVERS:
                pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_HIDDEN)
        return bool(
            pdfium.FPDFPage_Flatten(self._page.raw, pdfium.FLAT_NORMALDISPLAY) == pdfium.FLATTEN_SUCCESS
        )

    def _each(self) -> Iterator[tuple[int, Any]]:
        for index in range(pdfium.FPDFPage_GetAnnotCount(self._page.raw)):
            annotation = pdfium.FPDFPage_GetAnnot(self._page.raw, index)
            yield index, annotation
            pdfium.FPDFPage_CloseAnnot(annotation)

    def _read(self, index: int, annotation: Any, kind: int) -> None:
        is_field = kind == pdfium.FPDF_ANNOT_WIDGET
        text = self._value(index, annotation) if is_field else _entry(annotation, b"Contents")
        if kind in _STAMPS or (kind in _STROKES and not _is_marker_pen(annotation)):
            self._stamps.add(index)
        elif kind in _COVERS or (is_field and text):
            self.covers.append(_rectangle(annotation))
        elif kind == pdfium.FPDF_ANNOT_STRIKEOUT:
            self.strikes += _marked_boxes(annotation)
        if not text.strip():
            return
        alignment = ctypes.c_float()
        pdfium.FPDFAnnot_GetNumberValue(annotation, b"Q", alignment)
        entry = AnnotationText(text=text, bounds=_rectangle(annotation), alignment=int(alignment.value) % 3)
        (self.entries if is_field or kind == pdfium.FPDF_ANNOT_FREETEXT else self.comments).append(entry)

    def _value(self, index: int, widget: Any) -> str:
        """A field's stored value: the picture of it may be missing, stale or cut off."""
        form = self._document.formenv
        kind = pdfium.FPDFAnnot_GetFormFieldType(form, widget) if form else -1
        if kind in _BOXES:
            return CHECKED if pdfium.FPDFAnnot_IsChecked(form, widget) else UNCHECKED
        if kind in _CHOICES:
            chosen = [
                _string(pdfium.FPDFAnnot_GetOptionLabel, form, widget, option)
                for option in range(pdfium.FPDFAnnot_GetOptionCount(form, widget))
                if pdfium.FPDFAnnot_IsOptionSelected(form, widget, option)
            ]
            if chosen:
                return ", ".join(chosen)
        if kind in (*_CHOICES, pdfium.FPDF_FORMFIELD_TEXTFIELD):
            return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, widget)
        if kind != pdfium.FPDF_FORMFIELD_PUSHBUTTON:
            # A signature, or a field that lost its form when pages were merged: its picture is all there is.
            if pdfium.FPDFAnnot_HasKey(widget, b"AP"):
                self._stamps.add(index)
            else:
                return _entry(widget, b"V")
        return ""


def _is_marker_pen(annotation: Any) -> bool:
    """Text shows through its strokes, which PDFium may draw opaque."""
    opacity = ctypes.c_float(1)
    pdfium.FPDFAnnot_GetNumberValue(annotation, b"CA", opacity)
    return opacity.value < 1 or _entry(annotation, b"BM") not in ("", "Normal")


def _rectangle(annotation: Any) -> Box:
    pdfium.FPDFAnnot_GetRect(annotation, rect := pdfium.FS_RECTF())
    (x0, x1), (y0, y1) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
    return x0, y0, x1, y1


def _marked_boxes(annotation: Any) -> list[Box]:
    """One for each line of the text that it marks."""
    boxes = []
    for index in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
        pdfium.FPDFAnnot_GetAttachmentPoints(annotation, index, quad := pdfium.FS_QUADPOINTSF())
        xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
        boxes.append((min(xs), min(ys), max(xs), max(ys)))
    return boxes or [_rectangle(annotation)]


def _entry(annotation: Any, key: bytes) -> str:
    return _string(pdfium.FPDFAnnot_GetStringValue, annotation, key)


def _string(function: Callable[..., int], *arguments: Any) -> str:
    size = function(*arguments, None, 0)
    units = (pdfium.FPDF_WCHAR * (size // 2))()
    function(*arguments, units, size)
    return bytes(units).decode("utf-16-le", "replace").replace("\0", "")
