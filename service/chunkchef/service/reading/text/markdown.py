"""Markdown: its headings, pipe tables, fenced code and HTML tables. All else stays as it came."""

import re

from chunkchef.service.documents import Block, Markup, Role, Row, Verbatim
from chunkchef.service.reading import plain_blocks
from chunkchef.service.reading.long_lines import short_lines
from chunkchef.service.reading.text.lines import text_blocks

# "|---|:-:|", "--- | ---", or "----+----" as databases print it.
_RULE = r"(?=[^\n]*[|+])[ \t|:+]*+[-=–—][-=–— \t\r|:+]*+$"
_STRUCTURE = re.compile(
    r"^ {0,3}(?P<hashes>#{1,6})[ \t]+(?P<title>[^\n]+)"
    r"|^ {0,3}(?P<fence>`{3,}+(?![^\n]*`)|~{3,})[^\n]*"
    rf"|^(?P<columns>[^\n|]*+\|[^\n]*+)\n{_RULE}"
    r"|(?:\A|(?<=\n\n))(?P<underlined>[^\n]{1,200}+)\n(?P<underline>={3,}|-{3,})[ \t\r]*$"
    r"|(?P<html>(?i:<table(?:\s[^<>]*+)?>\s*+<(?:t[rhdb]|caption|col|!--)))",
    re.MULTILINE,
)
_CLOSING_HASHES = re.compile(r" #++\s*+$")
_ROW = re.compile(rf"\n(?!#{{1,6}} )([^\n|]*+\|[^\n]*+)(?=\n({_RULE})|)", re.MULTILINE)
_CELL_BORDER = re.compile(r"(?<!\\)\|")
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_TABLE_TAG = re.compile(r"<(/?)(?:(table)|t[rdh])(?=[\s>])[^<>]*>", re.IGNORECASE)
_BLANK_LINES = re.compile(r"\s*\n")

_Found = tuple[list[Block], int]


def markdown_blocks(text: str) -> list[Block]:
    blocks: list[Block] = []
    # Where the text starts that is in no block yet, and where to look for the next.
    start = at = 0
    unclosed: set[str] = set()
    while match := _STRUCTURE.search(text, at):
        if match["fence"]:
            found, at = _code(text, match, unclosed)
        elif match["columns"]:
            found, at = _pipe_table(text, match)
        elif match["html"]:
            found, at = _html_table(text, match.start())
        else:
            found, at = _heading(match), match.end()
        if found:
            blocks += _paragraphs(text[start : match.start()]) + found
            start = at
    return blocks + _paragraphs(text[start:])


def _paragraphs(text: str) -> list[Block]:
    blank = _BLANK_LINES.match(text)
    return text_blocks(text[blank.end() if blank else 0 :].rstrip())


def _heading(match: re.Match[str]) -> list[Block]:
    if match["hashes"]:
        return plain_blocks.heading(len(match["hashes"]), _CLOSING_HASHES.sub("", match["title"]))
    return plain_blocks.heading(1 if "=" in match["underline"] else 2, match["underlined"])


def _code(text: str, opening: re.Match[str], unclosed: set[str]) -> _Found:
    fence, at = opening["fence"], opening.end()
    closer = re.compile(rf"^ {{0,3}}{fence}+[ \t\r]*$", re.MULTILINE)
    if fence in unclosed or not (closing := closer.search(text, at)):
        # A stray fence must not hide the structure of all that follows.
        unclosed.add(fence)
        return [], at
    rows = [Row([], Role.OPENING, verbatim=Verbatim(opening[0], closing=closing[0]))]
    for start, end in short_lines(text, at, closing.start()):
        line = text[start:end]
        rows.append(Row([line], gap=text[at:start], verbatim=Verbatim(line, [""], [(0, len(line))])))
        at = end
    rows.append(Row([], Role.CLOSING, gap=text[at : closing.start()], verbatim=Verbatim(closing[0])))
    return [Markup(rows)], closing.end()


def _pipe_table(text: str, header: re.Match[str]) -> _Found:
    columns, at = header["columns"], header.end()
    first_rule = header[0][len(columns) + 1 :]
    rows: list[list[str]] = []
    while row := _ROW.match(text, at):
        line, rule = row.groups()
        # A rule under the line starts the next table, but "| - | - |" is a row with nothing filled in.
        if rule and (line == columns or ("---" in rule and (" " not in rule or rule == first_rule))):
            break
        rows.append(_cells(line))
        at = row.end()
    return plain_blocks.table(_cells(columns), rows), at


def _cells(line: str) -> list[str]:
    line = line.strip().removeprefix("|")
    if "\\|" in line:
        cells = [cell.replace("\\|", "|") for cell in _CELL_BORDER.split(line)]
    else:
        cells = line.split("|")
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    if "<" in line:
        cells = [_LINE_BREAK.sub("\n", cell) for cell in cells]
    return [cell.strip() for cell in cells]


def _html_table(text: str, start: int) -> _Found:
    """One that is never closed ends with its last cell."""
    from chunkchef.service.reading.web.html import html_blocks

    depth, end = 0, start
    for tag in _TABLE_TAG.finditer(text, start):
        end = tag.end()
        if tag[2]:
            depth += -1 if tag[1] else 1
        if not depth:
            break
    else:
        end = len(text) if (line_end := text.find("\n", end)) < 0 else line_end
    return html_blocks(text[start:end]), end
