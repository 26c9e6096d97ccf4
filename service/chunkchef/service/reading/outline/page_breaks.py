"""What goes on over a printed page's end: a table, and the headings that it stands under."""

from collections.abc import Sequence
from itertools import pairwise

from chunkchef.service.documents import Block, Heading, Page, Role, Table
from chunkchef.service.reading.outline.furniture import is_furniture, is_large_table
from chunkchef.service.reading.outline.text_kinds import is_prose, names_final_sum, names_sum

# A page that opens with this many short lines of its own has a letterhead, and may be another document.
MIN_LETTERHEAD_LINES = 3


def link_pages(pages: Sequence[Page]) -> set[int]:
    """Gives each table that goes on the id of its first part. Returns the pages that start afresh."""
    fresh = set()
    for before, page in pairwise(page for page in pages if page.blocks):
        ending, beginning = _body(before), _body(page)
        last = next((block for block in reversed(ending) if isinstance(block, Table)), None)
        first = next((block for block in beginning if _is_next_part(last, block)), None)
        runs_to_the_foot = last and first and last is ending[-1] and not _ends_in_sum(last)
        if not runs_to_the_foot and _has_letterhead(beginning):
            fresh.add(page.number)
        elif last and isinstance(first, Table):
            between = [block for block in (*ending, *beginning) if _is_between(last, block, first)]
            has_ended = any(isinstance(block, Heading) or is_large_table(block) for block in between)
            if not has_ended and not (between and is_closed(last)):
                first.id = last.id
    return fresh


def is_closed(table: Table) -> bool:
    """Whether it ends in its total, and not in a sum that is carried on."""
    return any(map(names_final_sum, table.rows[-1].cells))


def _body(page: Page) -> list[Block]:
    return [block for block in page.blocks if not is_furniture(block)]


def _is_next_part(table: Table | None, block: Block) -> bool:
    """Columns may change their order from page to page."""
    return bool(
        table and isinstance(block, Table) and sorted(block.header.cells) == sorted(table.header.cells)
    )


def _ends_in_sum(table: Table) -> bool:
    return any(map(names_sum, table.rows[-1].cells))


def _is_between(first: Block, block: Block, last: Block) -> bool:
    return first.rows[0].id < block.rows[0].id < last.rows[0].id


def _has_letterhead(blocks: Sequence[Block]) -> bool:
    """Counts the lines above the first prose or table with a header. A table without one holds fields."""
    lines = 0
    for block in blocks:
        own = [row for row in block.rows if row.role not in (Role.FURNITURE, Role.HEADER)]
        is_list = isinstance(block, Table) and (any(block.header.cells) or is_large_table(block))
        if is_list or any(is_prose(row.cells[0]) for row in own):
            break
        lines += len(own)
    return lines >= MIN_LETTERHEAD_LINES
