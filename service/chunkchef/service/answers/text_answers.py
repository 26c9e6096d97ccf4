"""Joins answers that are not JSON. A table that runs through them gets its header once.

A table is a run of lines whose first is set in cells. Only that line is read, to compare it with the one
that opens the table before. The rows stay as the model wrote them.
"""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from chunkchef.service.answers.chunk_answers import ChunkAnswer
from chunkchef.service.answers.unwrapping import fenced_blocks
from chunkchef.service.documents import Role
from chunkchef.service.grounding.printed import Printed
from chunkchef.service.thinking import without_thinking

# So many of a chunk's first rows are searched for what looks like the answer's header.
ROWS_SEARCHED = 3

_SEPARATORS = "\t;,|"
_QUOTED = re.compile(r'"[^"]*"')
# A quoted cell may hold line breaks.
_LINE = re.compile(r'^(?:(?<![^\n\t;,])(?:"[^"]*+")++(?![^\n\t;,])|.)*+', re.MULTILINE)
_PROSE = re.compile(r"(?:# |##|- |\* |\*\*|```|[{\[]).*|.*[:.!?]")
_COLUMN_NAME = re.compile(r'"?[^\W\d][\w ]{0,39}"?')
_UNDERLINE = re.compile(r"(?=.*\|)[ |:]*+-[-|: ]*+")
_TEXT_LANGUAGES = ("", "markdown", "md", "text", "txt", "plaintext")


class _AnsweredTable(NamedTuple):
    # The text between it and the table before.
    lead: str
    # Empty for a single column.
    separator: str
    lines: list[str]

    @property
    def first_cells(self) -> list[str]:
        """The cells of its first line."""
        line = _QUOTED.sub(lambda cell: cell[0].replace(self.separator or '"', " "), self.lines[0])
        return [cell.strip(' "*').casefold() for cell in line.strip(" |").split(self.separator or "\n")]


def join_texts(answers: Sequence[ChunkAnswer]) -> str:
    texts = [unwrapped(answer.content or "") for answer in answers]
    blocks: list[list[str]] = []
    running: _AnsweredTable | None = None
    has_run_on = False
    for answer, text in zip(answers, texts, strict=True):
        tables, rest = _tables(text)
        if tables and running and (rows := _further_rows(running, tables[0], answer)) is not None:
            has_run_on = True
            if (lead := tables[0].lead) == running.lead or not _is_title(lead, answer):
                running.lines.extend(rows)
                blocks.append([] if lead == running.lead else [lead])
                del tables[0]
        for running in tables:
            blocks += [[running.lead], running.lines]
        blocks.append([rest])
    return "\n\n".join(filter(None, map("\n".join, blocks) if has_run_on else texts))


def unwrapped(content: str) -> str:
    text = without_thinking(content) or content.strip()
    blocks = fenced_blocks(text)
    if len(blocks) != 1:
        return text
    before, after = text[: blocks[0].start()].strip(), text[blocks[0].end() :].strip()
    language, body = blocks[0]["language"].strip().lower(), blocks[0]["body"].strip("\r\n")
    is_alone_or_table = not (before or after) or _is_underlined(body.split("\n", 2))
    if language in ("csv", "tsv") or (language in _TEXT_LANGUAGES and is_alone_or_table):
        return "\n\n".join(filter(None, (before, body, after)))
    return text


def _further_rows(running: _AnsweredTable, table: _AnsweredTable, answer: ChunkAnswer) -> list[str] | None:
    """The table's lines without the header that it repeats. None if it is another table."""
    if running.separator != table.separator or len(running.first_cells) != len(table.first_cells):
        return None
    if _is_underlined(table.lines):
        return table.lines[2:] if running.first_cells == table.first_cells else None
    if _is_data(table.first_cells, answer):
        return table.lines
    # Lines with nothing under them may be equal answers that merely have a comma.
    has_rows = len(running.lines) > 1 or len(table.lines) > 1
    return table.lines[1:] if running.first_cells == table.first_cells and has_rows else None


def _is_title(lead: str, answer: ChunkAnswer) -> bool:
    """Whether the text above a table makes it another table, rather than being the model's small talk."""
    title = lead.rpartition("\n")[2]
    return title.startswith(("#", "**")) or (bool(title) and Printed(answer.excerpt().text()).holds(title))


def _is_data(cells: list[str], answer: ChunkAnswer) -> bool:
    """Whether one of the chunk's first records or sentences prints most of the cells."""
    records = (it for _, it in answer.excerpt().own_rows() if it.role in (Role.RECORD, Role.TEXT))
    return any(
        2 * sum(map(Printed("  ".join(record.cells)).holds, cells)) > len(cells)
        for record in islice(records, ROWS_SEARCHED)
    )


def _tables(text: str) -> tuple[list[_AnsweredTable], str]:
    """An answer's tables, and the text after the last."""
    lines = _LINE.findall(text.replace("\r\n", "\n"))
    tables = []
    lead_start = start = 0
    while start < len(lines):
        end = start + 1
        if (separator := _separator_at(lines, start)) is not None:
            while end < len(lines) and lines[end] and (separator != "|" or "|" in lines[end]):
                end += 1
            lead, lead_start = "\n".join(lines[lead_start:start]).strip(), end
            tables.append(_AnsweredTable(lead, separator, lines[start:end]))
        start = end
    return tables, "\n".join(lines[lead_start:]).strip("\n")


def _separator_at(lines: list[str], at: int) -> str | None:
    """None unless a table begins there: underlined, or at the start, after a blank line or after a colon."""
    line, before = lines[at].strip(), lines[at - 1].strip() if at else ""
    if "|" in line and _is_underlined(lines[at : at + 2]):
        return "|"
    if _PROSE.fullmatch(line) or before[-1:] not in ("", ":"):
        return None
    if (separator := max(_SEPARATORS, key=_QUOTED.sub("", line).count)) in line:
        return separator
    return "" if not at and any(lines[1:2]) and _COLUMN_NAME.fullmatch(line) else None


def _is_underlined(lines: list[str]) -> bool:
    return len(lines) > 1 and bool(_UNDERLINE.fullmatch(lines[1]))
