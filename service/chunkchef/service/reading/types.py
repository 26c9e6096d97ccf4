"""What readers take and give."""

from msgspec import Struct

from chunkchef.service.documents import Block, Page, Picture, TextFormat
from chunkchef.service.filetypes import FileType
from chunkchef.service.limits import Limits

PASSWORD_PROTECTED = "the file is password-protected; save a copy without the password"


class ReadOptions(Struct, frozen=True, kw_only=True):
    ocr_always: bool = False
    limits: Limits = Limits()
    # The size of the reader pool.
    workers: int = 1


class OcrNeed(Struct, frozen=True, kw_only=True):
    """Something that only OCR can read."""

    # Unique in the file and the same on every reading; results are stored under it.
    key: str
    page: int
    # A picture in the page, whose text is added to the page's. None: the whole page, whose text is replaced.
    picture: Picture | None = None


class Recognized(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What OCR made of one need. This is stored as it is, so fields may only be added."""

    # A provider's Markdown or HTML.
    text: str = ""
    # What the built-in engine read.
    blocks: list[Block] = []
    error: str = ""
    turn: int = 0


class Reading(Struct, frozen=True, kw_only=True):
    """A file, or a range of its pages, as far as it can be read without OCR."""

    file_type: FileType
    # Every page, also one that waits for OCR: that holds its text layer, if any, in case OCR fails.
    pages: tuple[Page, ...]
    needs: tuple[OcrNeed, ...] = ()
    format: TextFormat = TextFormat.MARKDOWN
    warnings: tuple[str, ...] = ()


class Split(Struct, frozen=True, kw_only=True):
    """A long PDF, to be read again range by range, side by side."""

    ranges: tuple[range, ...]
