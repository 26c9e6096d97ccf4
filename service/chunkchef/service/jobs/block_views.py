"""A page's stored rows as the API gives them, with the place of each cell. Pure."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from chunkchef.service.documents import (
    Block,
    Heading,
    Markup,
    Paragraph,
    Row,
    Table,
    WordBox,
    page_of,
    sheet_cell_of,
    span_of,
    unpack_boxes,
)
from chunkchef.service.documents.places import enclosing
from chunkchef.service.documents.serializer import row_span_of
from chunkchef.service.documents.slices import BlockPart, parts_in
from chunkchef.service.grounding.citations import box_from
from chunkchef.service.storage.stored_answers import PAGE_BYTES
from chunkchef.v1 import blocks_pb2 as pb
from chunkchef.v1.job_service_pb2 import ListBlocksResponse
from chunkchef.v1.result_pb2 import Box, TextSpan

_KINDS = {
    Heading: pb.BLOCK_KIND_HEADING,
    Paragraph: pb.BLOCK_KIND_PARAGRAPH,
    Table: pb.BLOCK_KIND_TABLE,
    Markup: pb.BLOCK_KIND_MARKUP,
}


def row_at(data: bytes, offset: int) -> int:
    """The last row of a slice that starts at or before the offset in the text."""
    parts = parts_in(data)
    starts = [row.start for part in parts for row in part.block.rows]
    return parts[0].first_row + max(bisect_right(starts, offset) - 1, 0)


def listed_blocks(slices: Sequence[bytes], page: range, wanted: range) -> bytes:
    """A ListBlocksResponse with `blocks` and `next_row`. The ranges are rows of the whole document."""
    reply, size, end = ListBlocksResponse(), 0, wanted.stop
    for part, at, row in _rows_in(slices, wanted):
        shown = _shown_row(part.block, row, at - page.start)
        size += shown.ByteSize()
        if size > PAGE_BYTES and reply.blocks:
            end = at
            break
        first = part.block_first_row - page.start
        if not reply.blocks or reply.blocks[-1].first_row != first:
            reply.blocks.add(
                kind=_KINDS[type(part.block)],
                first_row=first,
                row_count=part.block_row_count,
                header=_shown_row(part.block, part.header, first) if part.header else None,
                level=part.block.level if isinstance(part.block, Heading) else 0,
            )
            size += reply.blocks[-1].ByteSize()
        if not (part.header and at == part.block_first_row):
            reply.blocks[-1].rows.append(shown)
    reply.next_row = end - page.start if end < page.stop else 0
    return reply.SerializeToString()


def _rows_in(slices: Sequence[bytes], wanted: range) -> Iterator[tuple[BlockPart, int, Row]]:
    for part in (part for data in slices for part in parts_in(data)):
        for at, row in enumerate(part.block.rows, part.first_row):
            if at in wanted:
                yield part, at, row


def _shown_row(block: Block, row: Row, index: int) -> pb.DocumentRow:
    # Of a row that a page break cuts, the rest has its boxes on the next page.
    boxes = [box for box in unpack_boxes(row.boxes) if page_of(row, box.cell, box.start) == row.page]
    by_cell: defaultdict[int, list[WordBox]] = defaultdict(list)
    for box in boxes:
        by_cell[box.cell].append(box)
    shown = pb.DocumentRow(
        index=index,
        sheet_row=row.sheet_row,
        span=_span(row_span_of(block, row)),
        box=_box_around(boxes),
        text=row.verbatim.text if row.verbatim else "",
    )
    for at, text in enumerate(row.cells):
        words = by_cell[at]
        cell = shown.cells.add(
            text=text,
            cell=sheet_cell_of(block, row, at),
            span=_span(span_of(block, row, at, 0, len(text))),
            box=_box_around(words),
        )
        for word in words if len(words) > 1 else ():
            cell.words.add(text=text[word.start : word.end], box=_box_around([word]))
    return shown


def _span(ends: tuple[int, int]) -> TextSpan:
    return TextSpan(start=ends[0], end=ends[1])


def _box_around(words: list[WordBox]) -> Box | None:
    edges = enclosing([word[3:] for word in words])
    return box_from(edges) if edges else None
