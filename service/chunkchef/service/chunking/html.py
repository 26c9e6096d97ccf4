"""HTML, read by its tags alone, so that offsets hold and tags left open do no harm."""

import re
from collections.abc import Iterator
from itertools import pairwise, takewhile

from msgspec.structs import replace

from chunkchef.service.chunking.blocks import MAX_LABEL_CHARS, Block, Heading, Paragraph, Row, Table
from chunkchef.service.chunking.outline import outline
from chunkchef.service.chunking.prose import split_prose
from chunkchef.service.chunking.units import Frame, Kind, Unit, trimmed

MAX_HEADER_ROWS = 4
MAX_HEADING_CHARS = 20_000
# Tables nested deeper than this only lay out a page.
MAX_CONTEXT_FRAMES = 24

_STRUCTURE = re.compile(
    r"<(?:(?P<table>table)[\s>]|h(?P<level>[1-6])\b[^<>]*>"
    r"|(?:p|div|li|ul|ol|dl|dt|pre|section|article|blockquote|figure|hr)[\s>/])",
    re.IGNORECASE,
)
_HEADING_END = re.compile(r"</h[1-6]\s*>|(?=<(?:h[1-6]|table|p)[\s>])|\Z", re.IGNORECASE)
_TABLE_TAG = re.compile(r"<(/?)(table|tr|thead)(?=[\s>])[^<>]*>", re.IGNORECASE)
_CELL = re.compile(r"<t([dh])(?=[\s>])[^<>]*>", re.IGNORECASE)
_ROW_SPAN = re.compile(r"rowspan=[\"']?(?:[2-9]|[1-9]\d)", re.IGNORECASE)
_BOLD = re.compile(r"\s*<(?:b|strong)>", re.IGNORECASE)
_FIGURE = re.compile(r"\W*\d")
_TAG = re.compile(r"<[^<>]*>")


def html_blocks(text: str, start: int, end: int) -> Iterator[Block]:
    at = start
    while match := _STRUCTURE.search(text, at, end):
        yield from _paragraph(text, start, match.start())
        start, at = match.span()
        if match["table"] or match["level"]:
            block = html_table(text, start, end) if match["table"] else _heading(text, match, end)
            yield block
            start = at = block.end
    yield from _paragraph(text, start, end)


def html_table(text: str, start: int, limit: int) -> Block:
    """The table that opens at `start`. One that is never closed ends with its last row."""
    starts: list[int] = []
    depth = head_rows = 0
    rows_end = end = last_tag_end = start + len("<table")
    for tag in _TABLE_TAG.finditer(text, start, limit):
        is_closing, name = bool(tag[1]), tag[2].lower()
        last_tag_end = tag.end()
        if name == "table":
            depth += -1 if is_closing else 1
            if not depth:
                rows_end, end = tag.span()
                break
        elif depth == 1 and name == "tr" and not is_closing:
            starts.append(tag.start())
        elif depth == 1 and name == "thead" and is_closing:
            head_rows = len(starts)
    else:
        rows_end = end = last_tag_end
    if not starts:
        return Paragraph(start=start, end=end)
    spans = [trimmed(text, *span) for span in pairwise([*starts, rows_end])]
    head_rows = head_rows or _count_header_rows(
        [text[first:last] for first, last in spans[: MAX_HEADER_ROWS + 1]]
    )
    header_end = spans[head_rows - 1][1] if head_rows else starts[0]
    header = text[start:header_end]
    width = max(len(_CELL.findall(text, *span)) for span in spans[: MAX_HEADER_ROWS + 1])
    rows = [_row(text, first, last, width) for first, last in spans[head_rows:]]
    return Table(
        start=start,
        header_end=header_end,
        end=end,
        header=header,
        columns=_words(header),
        rows=rows,
        closing="</table>",
    )


def _count_header_rows(rows: list[str]) -> int:
    """Where no `thead` says so: rows of `th`; or a first row in bold, or of words above figures."""
    if "<table" in rows[0].lower():
        return 0
    if marked := len(
        list(takewhile(lambda row: {kind.lower() for kind in _CELL.findall(row)} == {"h"}, rows))
    ):
        return min(marked, MAX_HEADER_ROWS)
    first, *others = (_cells(row) for row in rows)
    if len(first) < 2 or not others:
        return 0
    is_above_figures = not any(_FIGURE.match(_words(cell)) for cell in first) and any(
        _words(name) and _FIGURE.match(_words(cell))
        for row in others
        for name, cell in zip(first, row, strict=False)
    )
    return int(is_above_figures or all(map(_BOLD.match, first)))


def _row(text: str, start: int, end: int, width: int) -> Row:
    row = text[start:end]
    if width == 1 or "<table" in row.lower():
        # Such a table lays out a page, whose whole text may be in one cell.
        return Row(start=start, end=end, kind=Kind.BLOCK, split=_split_nesting_row)
    cells = _cells(row)
    label = _words(cells[0]) if cells else ""
    if 0 < len(label) <= MAX_LABEL_CHARS:
        if not any(map(_words, cells[1:])):
            return Row(start=start, end=end, kind=Kind.LEAD, label=label)
        if _ROW_SPAN.search(row, 0, row.find(cells[0], row.find(">") + 1)):
            return Row(start=start, end=end, label=label)
    return Row(start=start, end=end, first_cell=label[:MAX_LABEL_CHARS])


def _split_nesting_row(text: str, unit: Unit) -> Iterator[Unit]:
    if len(unit.context) > MAX_CONTEXT_FRAMES:
        return split_prose(text, unit)
    parts = outline(html_blocks(text, unit.start, unit.end), outer=unit.context)
    return (replace(part, closing=part.closing + unit.closing) for part in parts)


def _heading(text: str, opening: re.Match[str], limit: int) -> Heading:
    closing = _HEADING_END.search(text, opening.end(), min(limit, opening.end() + MAX_HEADING_CHARS))
    end, level = closing.end() if closing else opening.end(), opening["level"]
    frame = Frame(opening=f"<h{level}>", words=_words(text[opening.end() : end]), ending=f"</h{level}>\n")
    return Heading(start=opening.start(), end=end, level=int(level), frame=frame)


def _paragraph(text: str, start: int, end: int) -> Iterator[Paragraph]:
    start, end = trimmed(text, start, end)
    if start < end:
        words = _words(text[start:end])
        yield Paragraph(start=start, end=end, lines=[words] if words else [])


def _cells(row: str) -> list[str]:
    return _CELL.split(row)[2::2]


def _words(markup: str) -> str:
    return " ".join(_TAG.sub(" ", markup).split())
