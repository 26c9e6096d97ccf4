"""Reads a PDF's text layers, and names the pages that need OCR."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pypdfium2
import pypdfium2_raw as pdfium
from msgspec import Struct

from chunkchef.service.documents import Page
from chunkchef.service.errors import UnreadableError
from chunkchef.service.filetypes import FileType
from chunkchef.service.reading.layout import Box, Word
from chunkchef.service.reading.pdf.files import opened
from chunkchef.service.reading.pdf.layers import may_have_layers
from chunkchef.service.reading.pdf.ocr_decision import needs_ocr
from chunkchef.service.reading.pdf.page_content import read_content
from chunkchef.service.reading.types import OcrNeed, PageRanges, Reading, ReadOptions

# Fewer pages are read sooner than they are handed to another process.
MIN_RANGE_PAGES = 6
# More would keep other files waiting for the process.
MAX_RANGE_PAGES = 100
HIDDEN_TEXT = (
    "text that does not show was left out: it is painted over, cut off, hidden, too small or white on white"
)


class OwnWords(Struct, frozen=True, kw_only=True):
    """The text layer of a page that needs OCR for the rest, in points of the upright page."""

    words: list[Word]
    width: float
    height: float
    rules: list[Box]
    # Degrees clockwise that the rendered page must be turned to match the words.
    turn: int


def read_pdf(path: Path, options: ReadOptions, pages: range | None = None) -> Reading | PageRanges:
    """Reads the pages with these numbers, from 1. Without them: all, or the ranges to ask for instead."""
    with _opened_with_form(path) as document:
        count = len(document)
        options.limits.check("max_pages", count, f"the PDF has {count:,} pages")
        if pages is None:
            ranges = _ranges(count, options.workers)
            if len(ranges) > 1:
                return PageRanges(ranges=ranges)
            pages = ranges[0]
        has_layers = may_have_layers(path)
        read = [_read_page(document, number, options.ocr_always, has_layers) for number in pages]
        warnings = _attachment_warnings(document) if pages.start == 1 and not options.is_unpacked else ()
        return Reading(
            file_type=FileType.PDF,
            pages=tuple(page for page, _, _ in read),
            needs=tuple(need for _, need, _ in read if need),
            warnings=(HIDDEN_TEXT, *warnings) if any(has_hidden for _, _, has_hidden in read) else warnings,
        )


def own_words(path: Path, need: OcrNeed) -> OwnWords | None:
    """The words that OCR should leave as they are; None if it is to read the whole page."""
    if not need.keeps_text:
        return None
    with _opened_with_form(path) as document:
        content = read_content(document, need.page, has_layers=may_have_layers(path))
        width, height = content.frame.size
        return OwnWords(
            words=content.all_words(), width=width, height=height, rules=content.rules(), turn=content.turn
        )


@contextmanager
def _opened_with_form(path: Path) -> Iterator[pypdfium2.PdfDocument]:
    with opened(path) as document:
        form = document.get_formtype()
        if form == pdfium.FORMTYPE_XFA_FULL:
            raise UnreadableError(
                "the PDF is a dynamic XFA form; open it in Adobe Reader and print it to a new PDF"
            )
        if form != pdfium.FORMTYPE_NONE:
            document.init_forms()
        yield document


def _ranges(count: int, workers: int) -> tuple[range, ...]:
    """As many for each worker: three ranges would take two workers as long as four."""
    busy = max(min(workers, count // MIN_RANGE_PAGES), 1)
    parts = busy * max(math.ceil(count / (busy * MAX_RANGE_PAGES)), 1)
    return tuple(range(1 + count * part // parts, 1 + count * (part + 1) // parts) for part in range(parts))


def _read_page(
    document: pypdfium2.PdfDocument, number: int, ocr_always: bool, has_layers: bool
) -> tuple[Page, OcrNeed | None, bool]:
    """The page, what OCR is to do for it, and whether it has hidden text."""
    try:
        content = read_content(document, number, has_layers=has_layers)
    except UnreadableError as error:
        return Page(number=number, error=str(error)), None, False
    blocks = content.laid_out()
    need = None
    if ocr_always or needs_ocr(content):
        keeps_text = bool(blocks) and not ocr_always and not content.is_invisible
        key = f"page-{number}-rest" if keeps_text else f"page-{number}"
        need = OcrNeed(key=key, page=number, keeps_text=keeps_text)
    page = Page(number=number, blocks=blocks, turn=content.turn)
    content.page.close()
    return page, need, content.has_hidden_text


def _attachment_warnings(document: pypdfium2.PdfDocument) -> tuple[str, ...]:
    names = [document.get_attachment(index).get_name() for index in range(document.count_attachments())]
    return (f"files embedded in the PDF were not read: {', '.join(names)}",) if names else ()
