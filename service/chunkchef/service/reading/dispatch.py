"""Hands a file to the reader of its format, which is imported only then."""

from collections.abc import Sequence
from pathlib import Path

from chunkchef.service.documents import Picture
from chunkchef.service.errors import UnreadableError
from chunkchef.service.filetypes import FileType, detect
from chunkchef.service.limits import Limits
from chunkchef.service.reading.types import (
    PASSWORD_PROTECTED,
    OcrNeed,
    PageRanges,
    Reading,
    ReadOptions,
    Recognized,
)

_REFUSALS = {
    FileType.EMPTY: "the file is empty",
    FileType.UNKNOWN: "the file is of an unknown type: it is not a document, picture, mail or archive",
    FileType.LOCKED_OFFICE: PASSWORD_PROTECTED,
    FileType.DAMAGED_OFFICE: "the Office file is truncated or damaged",
}


def read(path: Path, name: str, options: ReadOptions, pages: range | None = None) -> Reading | PageRanges:
    """Reads all that needs no OCR. `pages` is one of the `PageRanges` that an earlier call gave."""
    file_type = detect(path, name)
    if file_type is FileType.PDF:
        from chunkchef.service.reading.pdf import read_pdf

        return read_pdf(path, options, pages)
    if file_type is FileType.PICTURE:
        from chunkchef.service.reading.pictures import read_picture

        return read_picture(path, options)
    from chunkchef.service.reading.open_file import READERS, OpenFile

    if file_type not in READERS:
        raise UnreadableError(_REFUSALS.get(file_type, f"the file is a {file_type} archive, not a document"))
    return OpenFile(path, name, file_type, options.limits, options.text_encoding).read(
        ocr_always=options.ocr_always
    )


def recognize(path: Path, need: OcrNeed, limits: Limits, cores: int = 1) -> Recognized:
    """Reads a need with the built-in engine. The text is the same on any number of cores."""
    from chunkchef.service.reading import ocr

    return ocr.recognize(path, need, limits, cores)


def picture_of(path: Path, need: OcrNeed, limits: Limits) -> Picture:
    """A need as a picture that a vision provider takes."""
    from chunkchef.service.reading import pictures

    return pictures.picture_of(path, need, limits)


def render_page(path: Path, page: int, turn: int, limits: Limits) -> Picture:
    from chunkchef.service.reading import pictures

    return pictures.render_page(path, page, turn, limits)


def pdf_of_pages(path: Path, pages: Sequence[int]) -> bytes:
    from chunkchef.service.reading import pdf

    return pdf.pdf_of_pages(path, pages)


def uncopyable_pages(path: Path, pages: Sequence[int]) -> set[int]:
    from chunkchef.service.reading import pdf

    return pdf.uncopyable_pages(path, pages)
