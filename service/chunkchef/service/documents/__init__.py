"""The typed document that readers fill, how it is written as text, and excerpts of it."""

from chunkchef.service.documents.blocks import (
    NO_ROW,
    Block,
    Document,
    Heading,
    Markup,
    Page,
    Paragraph,
    Picture,
    Role,
    Row,
    Table,
    TextFormat,
    Verbatim,
)
from chunkchef.service.documents.encoding_doubt import EncodingDoubt
from chunkchef.service.documents.excerpts import Excerpt, RowsById
from chunkchef.service.documents.places import (
    Spot,
    WordBox,
    box_of,
    pack_boxes,
    page_of,
    sheet_cell_of,
    spot_of,
    spot_of_row,
    unpack_boxes,
)
from chunkchef.service.documents.serializer import span_of, write

__all__ = [
    "NO_ROW",
    "Block",
    "Document",
    "EncodingDoubt",
    "Excerpt",
    "Heading",
    "Markup",
    "Page",
    "Paragraph",
    "Picture",
    "Role",
    "Row",
    "RowsById",
    "Spot",
    "Table",
    "TextFormat",
    "Verbatim",
    "WordBox",
    "box_of",
    "pack_boxes",
    "page_of",
    "sheet_cell_of",
    "span_of",
    "spot_of",
    "spot_of_row",
    "unpack_boxes",
    "write",
]
