"""What readers take and give."""

import re
from functools import partial
from typing import Any

from msgspec import Struct, msgpack

from chunkchef.service.documents import Block, EncodingDoubt, Page, Picture, TextFormat
from chunkchef.service.filetypes import FileType
from chunkchef.service.limits import Limits

PASSWORD_PROTECTED = "the file is password-protected; save a copy without the password"
# What a provider writes for a part of the page that it did not read: "![img-0.jpeg](img-0.jpeg)".
PICTURE_LINK = re.compile(r"!\[([^\[\]\n]*)\]\(([^()\n]*)\)")


class ReadOptions(Struct, frozen=True, kw_only=True):
    ocr_always: bool = False
    # The job's `textEncoding`; empty if it has none.
    text_encoding: str = ""
    # The files embedded in this PDF are read on their own, so it need not warn of them.
    is_unpacked: bool = False
    limits: Limits = Limits()
    # The size of the reader pool.
    workers: int = 1


class OcrNeed(Struct, frozen=True, kw_only=True):
    """Something that only OCR can read."""

    # Unique in the file and the same on every reading; results are stored under it.
    key: str
    page: int
    # A picture in the page, whose text is added to the page's. None: the whole page.
    picture: Picture | None = None
    # The page has a good text layer, which OCR adds to. Otherwise OCR's text replaces the page's.
    keeps_text: bool = False


class Recognized(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What OCR made of one need. This is stored as it is, so fields may only be added."""

    # A provider's Markdown or HTML.
    text: str = ""
    # What the built-in engine read: by itself, or because `text` has a picture link.
    blocks: list[Block] = []
    error: str = ""
    turn: int = 0

    @property
    def has_picture_link(self) -> bool:
        return PICTURE_LINK.search(self.text) is not None


class Reading(Struct, frozen=True, kw_only=True):
    """A file, or a range of its pages, as far as it can be read without OCR."""

    file_type: FileType
    # Every page, also one that waits for OCR: that holds its text layer, if any, in case OCR fails.
    pages: tuple[Page, ...]
    needs: tuple[OcrNeed, ...] = ()
    format: TextFormat = TextFormat.MARKDOWN
    warnings: tuple[str, ...] = ()
    doubts: tuple[EncodingDoubt, ...] = ()

    def __reduce__(self) -> str | tuple[Any, ...]:
        """It goes from worker to worker through the event loop. Pickle takes five times as long."""
        try:
            return partial(msgpack.decode, type=Reading), (msgpack.encode(self),)
        except UnicodeEncodeError:
            # Half a surrogate pair, which only `assemble` replaces.
            return super().__reduce__()


class PageRanges(Struct, frozen=True, kw_only=True):
    """A long PDF, to be read again range by range, side by side."""

    ranges: tuple[range, ...]
