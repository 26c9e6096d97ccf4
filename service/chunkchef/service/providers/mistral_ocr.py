"""A call to Mistral's OCR endpoint."""

import re

import msgspec
from msgspec import Struct

from chunkchef.service.providers.faults import Fault, inner_fault
from chunkchef.service.providers.profiles import PROFILES
from chunkchef.service.providers.types import Endpoint, Load, Receipt
from chunkchef.service.providers.wire.common import (
    ANY_JSON,
    HttpRequest,
    Json,
    ReplyEvents,
    bearer,
    data_url,
    decode,
)
from chunkchef.v1.options_pb2 import NEURAL_CLIENT_TYPE_MISTRAL

DEFAULT_MODEL = "mistral-ocr-latest"
# The link to a larger picture stays in the text, so that the picture is read in another way.
MAX_LOGO_SHARE = 0.02
_PLACEHOLDER = re.compile(r"!?\[([^\[\]\n]+)\]\(\1\)")
_TABLE_ID = re.compile(r"tbl-\d+\.\w+")
_BLANK_LINES = re.compile(r"\n{3,}")


class _OcrItem(Struct):
    id: str
    content: str = ""
    # Of a picture, in the pixels of the page's dimensions.
    top_left_x: float | None = None
    top_left_y: float | None = None
    bottom_right_x: float | None = None
    bottom_right_y: float | None = None


class _Dimensions(Struct):
    width: float = 0
    height: float = 0


class _OcrPage(Struct):
    index: int
    markdown: str
    images: list[_OcrItem] | None = None
    tables: list[_OcrItem] | None = None
    header: str | None = None
    footer: str | None = None
    dimensions: _Dimensions | None = None


class _OcrResponse(Struct):
    pages: list[_OcrPage] | None = None


_DECODER = msgspec.json.Decoder(_OcrResponse)


class MistralOcrCall:
    model_calls = 0

    def __init__(self, data: bytes, media_type: str, pages: int) -> None:
        self._data = data
        self._media_type = media_type
        self._pages = pages

    def load(self) -> Load:
        return Load(pages=self._pages)

    def request(self, endpoint: Endpoint) -> HttpRequest:
        kind = "image_url" if self._media_type.startswith("image/") else "document_url"
        document = {"type": kind, kind: data_url(self._data, self._media_type)}
        body: Json = {"model": endpoint.model or DEFAULT_MODEL, "document": document}
        if kind == "document_url" and self._media_type != "application/pdf":
            # An office file is refused unless its pictures are either returned whole or not at all.
            body["image_limit"] = 0
        return HttpRequest(path="/ocr", headers=bearer(endpoint.api_key), body=body)

    async def result(self, events: ReplyEvents, receipt: Receipt) -> dict[int, str]:
        body = b"".join([event async for event in events])
        pages = decode(body, _DECODER).pages
        if pages is None:
            raise inner_fault(decode(body, ANY_JSON), PROFILES[NEURAL_CLIENT_TYPE_MISTRAL])
        receipt.usage.ocr_pages, receipt.has_final_counts = len(pages), True
        return {page.index: text for page in pages if (text := _text(page)) is not None}

    def fall_back(self, fault: Fault) -> bool:
        return False


def _is_logo(picture: _OcrItem, page: _Dimensions | None) -> bool:
    width = (picture.bottom_right_x or 0) - (picture.top_left_x or 0)
    height = (picture.bottom_right_y or 0) - (picture.top_left_y or 0)
    return page is not None and 0 < width * height < MAX_LOGO_SHARE * page.width * page.height


def _text(page: _OcrPage) -> str | None:
    """The whole page, or None if the reply lacks a table that the page refers to."""
    tables = {table.id: table.content for table in page.tables or ()}
    logos = {picture.id for picture in page.images or () if _is_logo(picture, page.dimensions)}
    named = set(_PLACEHOLDER.findall(page.markdown))
    if any(_TABLE_ID.fullmatch(name) for name in named - tables.keys()):
        return None

    def filled(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if name in tables:
            return f"\n\n{tables[name]}\n\n"
        return "" if name in logos else placeholder[0]

    unplaced = [content for name, content in tables.items() if name not in named]
    parts = [page.header, _PLACEHOLDER.sub(filled, page.markdown), *unplaced, page.footer]
    return _BLANK_LINES.sub("\n\n", "\n\n".join(filter(None, parts))).strip()
