"""A document's rows in slices, so that a few rows of a long sheet are read back without the others."""

import zlib
from collections.abc import Iterator

from msgspec import Struct, msgpack
from msgspec.structs import replace

from chunkchef.service.documents.blocks import Block, Document, Row, Table

SLICE_ROWS = 500


class BlockPart(Struct, frozen=True, array_like=True):
    """Stored as it is. Rows are numbered from 0 through the whole document."""

    # With only this part's rows, so a table's first row need not be its header.
    block: Block
    first_row: int
    # Of the whole block.
    block_first_row: int
    block_row_count: int
    header: Row | None


class Slice(Struct, frozen=True, kw_only=True):
    """A row of the slices table."""

    first_row: int
    # Where that row stands in the document's text.
    start: int
    # A list of BlockPart, deflated, since it repeats the file's text.
    data: bytes


def slices_of(document: Document) -> tuple[Slice, ...]:
    return tuple(
        Slice(
            first_row=parts[0].first_row,
            start=parts[0].block.rows[0].start,
            data=zlib.compress(msgpack.encode(parts), 1),
        )
        for parts in _sliced(document.blocks)
    )


def parts_in(data: bytes) -> list[BlockPart]:
    return msgpack.decode(zlib.decompress(data), type=list[BlockPart])


def _sliced(blocks: list[Block]) -> Iterator[list[BlockPart]]:
    parts: list[BlockPart] = []
    at = 0
    for block in blocks:
        first, count = at, len(block.rows)
        header = block.header if isinstance(block, Table) else None
        while at < first + count:
            rows = block.rows[at - first : at - first + SLICE_ROWS - at % SLICE_ROWS]
            parts.append(BlockPart(replace(block, rows=rows), at, first, count, header))
            at += len(rows)
            if not at % SLICE_ROWS:
                yield parts
                parts = []
    if parts:
        yield parts
