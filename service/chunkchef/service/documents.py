"""What the stages hand to each other. These are stored as they are, so fields may only be added."""

from collections.abc import Iterable
from enum import StrEnum
from struct import Struct as Packing
from typing import NamedTuple

from msgspec import Struct

PAGE_SEPARATOR = "\n\n"
_WORD_BOX = Packing("<2I4f")


class TextFormat(StrEnum):
    MARKDOWN = "markdown"
    HTML = "html"
    XML = "xml"
    TEXT = "text"


class WordBox(NamedTuple):
    """Where `Page.text[start:end]` stands, in fractions of the upright page from its top left."""

    start: int
    end: int
    x: float
    y: float
    width: float
    height: float


def pack_boxes(boxes: Iterable[tuple[int, int, float, float, float, float]]) -> bytes:
    """Packs `WordBox` values, which must be in the order of the text."""
    pack = _WORD_BOX.pack
    return b"".join([pack(*box) for box in boxes])


def unpack_boxes(packed: bytes) -> list[WordBox]:
    return list(map(WordBox._make, _WORD_BOX.iter_unpack(packed)))


class Page(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A page, sheet or slide. A format without pages has one."""

    number: int
    text: str = ""
    by_ocr: bool = False
    error: str = ""
    # Empty where the reader knows no positions.
    boxes: bytes = b""
    # Degrees clockwise that the file's own picture of the page must be turned to stand upright.
    turn: int = 0


class Document(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: TextFormat
    pages: tuple[Page, ...]
    warnings: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """The whole text, joined anew on each use. Chunks' offsets refer to it."""
        return PAGE_SEPARATOR.join([page.text for page in self.pages if page.text])

    def page_starts(self) -> list[tuple[int, Page]]:
        """Each page that has text, with its offset in `text`."""
        starts, offset = [], 0
        for page in self.pages:
            if page.text:
                starts.append((offset, page))
                offset += len(page.text) + len(PAGE_SEPARATOR)
        return starts

    def excerpt(self, start: int, end: int) -> tuple[int, "Document"]:
        """A document without boxes whose text covers `text[start:end]`, and where in `text` it begins."""
        # Wider than a separator, so both ends fall in a page.
        start, end = start - len(PAGE_SEPARATOR) - 1, end + len(PAGE_SEPARATOR) + 1
        met = [(at, page) for at, page in self.page_starts() if at < end and at + len(page.text) > start]
        pages = [Page(number=page.number, text=page.text[max(start - at, 0) : end - at]) for at, page in met]
        return max(start, met[0][0]), Document(format=self.format, pages=tuple(pages))


class Chunk(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a model is shown: `Document.text[start:end]` with the headings and header it stands under."""

    text: str
    start: int
    end: int
    # `Document.text[start:start + shared]` also ends the chunk before: at most one row or short block.
    shared: int = 0

    def moved(self, by: int) -> "Chunk":
        return Chunk(text=self.text, start=self.start + by, end=self.end + by, shared=self.shared)


class Picture(Struct, frozen=True, kw_only=True):
    data: bytes
    media_type: str
