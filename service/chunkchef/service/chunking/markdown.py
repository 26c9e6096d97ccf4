"""Markdown: headings, pipe tables, fenced code, paragraphs, and the HTML tables of OCR providers."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from chunkchef.service.chunking.blocks import MAX_LABEL_CHARS, Block, Heading, Paragraph, Row, Table
from chunkchef.service.chunking.html import html_table
from chunkchef.service.chunking.prose import split_prose
from chunkchef.service.chunking.units import Frame, Kind, Unit

MAX_CAPTION_LINES = 8

_RULE = r"(?=[^\n]*\|)[ \t]*+\|?+[ \t]*+:?-++:?[ \t]*+(?:\|[ \t]*+:?-++:?[ \t]*+)*+\|?[ \t\r]*+$"
_STRUCTURE = re.compile(
    r"^ {0,3}(?P<hashes>#{1,6})[ \t]+(?P<title>[^\n]+)"
    r"|^ {0,3}(?P<fence>`{3,}+(?![^\n]*`)|~{3,})[^\n]*"
    rf"|^(?P<columns>(?=[^\n]*\|)[^\n]++)\n{_RULE}"
    r"|(?:\A|(?<=\n\n))(?P<underlined>[^\n]{1,200}+)\n(?P<underline>={3,}|-{3,})[ \t\r]*$"
    r"|(?P<html><(?i:table)[\s>])",
    re.MULTILINE,
)
_IS_RULE = re.compile(_RULE, re.MULTILINE)
_PARAGRAPH = re.compile(r"^[^\S\n]*+\S[^\n]*+(?:\n[^\S\n]*+\S[^\n]*+)*+|\S[^\n]*+", re.MULTILINE)
_ROW = re.compile(r"\n((?!#{1,6} )[^\n|]*+\|[^\n]*+)")
_LABEL_ROW = re.compile(rf"\| ?([^|\s][^|]{{0,{MAX_LABEL_CHARS}}}+)\|(?:(?: *\|)+|(?: ?\1\|){{2,}})\s*")


def markdown_blocks(text: str) -> Iterator[Block]:
    at = 0
    unclosed: set[str] = set()
    while match := _STRUCTURE.search(text, at):
        yield from _paragraphs(text, at, match.start())
        block = _code(text, match, unclosed) if match["fence"] else _block(text, match)
        yield block
        at = block.end
    yield from _paragraphs(text, at, len(text))


def _block(text: str, match: re.Match[str]) -> Block:
    start, end = match.span()
    if match["columns"]:
        return _table(text, match)
    if match["html"]:
        return html_table(text, start, len(text))
    level = len(match["hashes"]) if match["hashes"] else 1 if "=" in match["underline"] else 2
    title = (match["title"] or match["underlined"]).strip()
    frame = Frame(opening="#" * level + " ", words=title, ending="\n\n")
    return Heading(start=start, end=end, level=level, frame=frame)


def _code(text: str, opening: re.Match[str], unclosed: set[str]) -> Paragraph:
    fence, end = opening["fence"], opening.end()
    closer = re.compile(rf"^ {{0,3}}{fence}+[ \t\r]*$", re.MULTILINE)
    if fence not in unclosed and (closing := closer.search(text, end)):
        return Paragraph(start=opening.start(), end=closing.end(), split=_split_code)
    # A stray fence must not hide the structure of all that follows.
    unclosed.add(fence)
    return Paragraph(start=opening.start(), end=end)


def _paragraphs(text: str, start: int, end: int) -> Iterator[Paragraph]:
    for match in _PARAGRAPH.finditer(text, start, end):
        lines = match[0].rsplit("\n", MAX_CAPTION_LINES)[-MAX_CAPTION_LINES:]
        yield Paragraph(start=match.start(), end=match.end(), lines=[line.strip() for line in lines])


def _table(text: str, header: re.Match[str]) -> Table:
    rows: list[Row] = []
    columns, at = header["columns"], header.end()
    while match := _ROW.match(text, at):
        line, end = match[1], match.end()
        if text[end + 1 : end + 4] in ("|--", "| -", "|:-", "| :") and _starts_table(
            text, line, end, columns
        ):
            break
        if label := _LABEL_ROW.fullmatch(line):
            rows.append(Row(start=at + 1, end=end, kind=Kind.LEAD, label=label[1].strip()))
        elif line != columns:
            # The header again, as a row, is passed over where a cut falls: the next chunk has it anyway.
            rows.append(
                Row(start=at + 1, end=end, first_cell=line[1:MAX_LABEL_CHARS].partition("|")[0].strip())
            )
        at = end
    return Table(
        start=header.start(), header_end=header.end(), end=at, header=header[0], columns=columns, rows=rows
    )


def _starts_table(text: str, line: str, end: int, columns: str) -> bool:
    """Whether a rule follows the line. A row of single dashes is data with nothing filled in."""
    rule = _IS_RULE.match(text, end + 1)
    return bool(rule and (line == columns or ("---" in rule[0] and " " not in rule[0])))


def _split_code(text: str, unit: Unit) -> Iterator[Unit]:
    body = text.index("\n", unit.start)
    opening = text[unit.start : body]
    fence = text.rfind("\n", body, unit.end)
    closing = text[fence : unit.end]
    context = (*unit.context, Frame(words=opening))
    yield replace(unit, kind=Kind.LEAD, end=body, closing=closing, split=split_prose)
    yield from split_prose(text, replace(unit, start=body, end=fence, context=context, closing=closing))
    yield replace(unit, kind=Kind.TAIL, start=fence, context=context, split=None)
