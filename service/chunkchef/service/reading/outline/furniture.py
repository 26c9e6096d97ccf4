"""Running headers, footers and page numbers: what printed pages repeat at their top and foot."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, islice, takewhile

from chunkchef.service.documents import Block, Page, Paragraph, Role, Row, Table

MAX_MARGIN_ROWS = 12
# A header or footer that is set in columns comes out as a table of at most this many rows, with its head.
MAX_RUNNING_TABLE_ROWS = 4

# Both take a text in lower case.
_names_page = re.compile(r"\b(?:page|seite|página|pagina|стр\w*\.?|blatt)\s*\d|\d\s*[页頁]").search
_is_page_mark = re.compile(
    r"\W*(?:\d{1,3}\s*(?:(?:of|von|de|sur|из|/)\s*\d+)?|continu\w+|fortsetzung|suite|продолжение)\W*"
).fullmatch


def mark_furniture(pages: Sequence[Page]) -> None:
    """A running header is furniture from its second page on: on its first, it may head what follows."""
    tops = [_margin(page, from_foot=False) for page in pages]
    feet = [_margin(page, from_foot=True) for page in pages]
    repeated = [_repeated_labels(page) for page in pages]
    for at, (top, foot) in enumerate(zip(tops, feet, strict=True)):
        before = slice(max(at - 1, 0), at)
        labels = tuple(chain(*repeated[before.start : at + 2]))
        _mark(top, _texts(tops[before]), labels)
        _mark(foot, _texts([*feet[before], *feet[at + 1 : at + 2]]), labels, spare_headings=True)


def is_furniture(block: Block) -> bool:
    return block.rows[0].role is Role.FURNITURE and all(row.role is Role.FURNITURE for row in block.rows)


def _margin(page: Page, *, from_foot: bool) -> list[Row]:
    """The rows between the page's edge and its first real table."""
    has_large_table = any(map(is_large_table, page.blocks))
    step = -1 if from_foot else 1
    blocks = takewhile(
        lambda block: not (is_large_table(block) if has_large_table else isinstance(block, Table)),
        page.blocks[::step],
    )
    return list(islice(chain.from_iterable(block.rows[::step] for block in blocks), MAX_MARGIN_ROWS))


def is_large_table(block: Block) -> bool:
    return isinstance(block, Table) and len(block.rows) > MAX_RUNNING_TABLE_ROWS


def _repeated_labels(page: Page) -> tuple[str, ...]:
    lines = (row.cells[0] for block in page.blocks if isinstance(block, Paragraph) for row in block.rows)
    counts = Counter(line[: line.index(":") + 1] for line in lines if ":" in line)
    return tuple(label for label, count in counts.items() if count > 1)


def _texts(margins: Iterable[list[Row]]) -> set[str]:
    return {" ".join(row.cells) for margin in margins for row in margin}


def _mark(
    margin: list[Row], running: set[str], labels: tuple[str, ...], *, spare_headings: bool = False
) -> None:
    """Among several cities "City: York" may come again by chance, unless furniture parts it from them."""
    is_beyond_furniture = False
    for row in reversed(margin):
        text = " ".join(row.cells)
        is_running = text in running and not (spare_headings and row.role is Role.HEADING)
        is_sure = is_running and (is_beyond_furniture or not text.startswith(labels))
        if is_sure or _is_page_mark(lower := text.lower()) or _names_page(lower):
            row.role = Role.FURNITURE
        is_beyond_furniture = row.role is Role.FURNITURE
