"""Opens a PDF, draws its pages and cuts pages out of it."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pypdfium2
import pypdfium2_raw as pdfium

from chunkchef.service.errors import UnreadableError

if TYPE_CHECKING:
    from PIL.Image import Image

TAIL_BYTES = 2048
# PDFium reads a file in pieces of 512 bytes, with three system calls each. One this small is loaded whole.
MAX_LOADED_BYTES = 1_000_000
# PDFium has no call that lists layers, but it saves dictionaries uncompressed and always spelt like this.
_has_field_or_layer = re.compile(rb"/(?:Subtype/Widget|Type/OCG)").search
_TRUNCATED = "the PDF is truncated: its end is missing, as after a broken download"


@contextmanager
def opened(path: Path) -> Iterator[pypdfium2.PdfDocument]:
    try:
        is_small = path.stat().st_size <= MAX_LOADED_BYTES
        document = pypdfium2.PdfDocument(path.read_bytes() if is_small else path)
    except pypdfium2.PdfiumError as error:
        raise UnreadableError(_cause(path, error.err_code)) from None
    try:
        # PDFium pieces together what is left of such a file, and the rest would be lost unnoticed.
        if not pdfium.FPDF_DocumentHasValidCrossReferenceTable(document.raw) and not _has_end(path):
            raise UnreadableError(_TRUNCATED)
        yield document
    finally:
        document.close()


def _cause(path: Path, code: int | None) -> str:
    if code == pdfium.FPDF_ERR_PASSWORD:
        return "the PDF is password-protected; send a copy without the password"
    if code == pdfium.FPDF_ERR_SECURITY:
        return "the PDF is protected by a certificate or rights management; send an unprotected copy"
    return "the PDF is damaged or has no pages" if _has_end(path) else _TRUNCATED


def _has_end(path: Path) -> bool:
    return b"%%EOF" in path.read_bytes().rstrip(b"\0 \r\n")[-TAIL_BYTES:]


def page_of(document: pypdfium2.PdfDocument, number: int) -> pypdfium2.PdfPage:
    if not 1 <= number <= len(document):
        raise UnreadableError(f"the PDF has no page {number}")
    try:
        page: pypdfium2.PdfPage = document[number - 1]
    except pypdfium2.PdfiumError:
        raise UnreadableError(f"page {number} is damaged") from None
    return page


def render(path: Path, page: int, longest_side_px: int) -> "Image":
    """The page as a viewer shows it, with the values of its form."""
    with opened(path) as document:
        document.init_forms()
        if document.formenv:
            pdfium.FPDF_RemoveFormFieldHighlight(document.formenv)
        loaded = page_of(document, page)
        # Sizes are rounded up.
        bitmap = loaded.render(scale=(longest_side_px - 0.01) / max(loaded.get_size()))
        picture: Image = bitmap.to_pil().convert("RGB")
        return picture


def pdf_of_pages(path: Path, pages: Sequence[int]) -> bytes:
    """A PDF of just these pages, numbered from 1."""
    with opened(path) as document:
        return _copy(document, pages)


def uncopyable_pages(path: Path, pages: Sequence[int]) -> set[int]:
    """Those that would look different in `pdf_of_pages`.

    A form's values, and which layers are hidden, are kept in the document, and a page's copy has neither.
    """
    found = set()
    with opened(path) as document:
        for number in pages:
            try:
                if _has_field_or_layer(_copy(document, [number])):
                    found.add(number)
            except UnreadableError:
                found.add(number)
    return found


def _copy(document: pypdfium2.PdfDocument, pages: Sequence[int]) -> bytes:
    with pypdfium2.PdfDocument.new() as part:
        try:
            part.import_pages(document, [number - 1 for number in pages])
        except pypdfium2.PdfiumError:
            raise UnreadableError("the PDF is damaged: its pages cannot be copied") from None
        saved = io.BytesIO()
        part.save(saved)
        return saved.getvalue()
