"""Joins answers that are not JSON. A table that runs through them gets its header once.

Only a table's first line is read, to compare it. Its rows stay as the model wrote them.
"""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, takewhile

from chunkchef.service.answers.chunk_answers import ChunkAnswer
from chunkchef.service.answers.unwrapping import fenced_blocks
from chunkchef.service.documents import Role
from chunkchef.service.grounding.printed import Printed
from chunkchef.service.thinking import without_thinking

# So many of a chunk's first rows are searched for what looks like the answer's header.
ROWS_SEARCHED = 3

_RULE = re.compile(r"(?=.*\|)[ |:]*+-[-|: ]*+")
_COLUMN_NAME = re.compile(r"[^\W\d][\w ]{0,39}")
_DELIMITERS = ("\t", ";", ",", "|")
_QUOTED = re.compile(r'"[^"]*"')
_MARKUP = ("# ", "##", "- ", "* ", "**", "```", "{", "[")
_TABLE_LANGUAGES = ("csv", "tsv")
_TEXT_LANGUAGES = ("", "markdown", "md", "text", "txt", "plaintext")


@dataclass(kw_only=True)
class _AnsweredTable:
    # The text between it and the table before.
    lead: str = ""
    # As the model wrote them. The header is empty for CSV that begins with data; Markdown's has its rule.
    header: str
    rows: list[str]
    # The cells of its first line.
    cells: list[str]
    # Empty for Markdown.
    delimiter: str = ""

    @property
    def text(self) -> str:
        return "\n".join(filter(None, (self.header, *self.rows)))

    @property
    def names(self) -> list[str]:
        return [cell.strip().strip("*").casefold() for cell in self.cells]

    def runs_on_in(self, other: "_AnsweredTable") -> bool:
        if self.delimiter != other.delimiter:
            return False
        if not other.header:
            return len(self.cells) == len(other.cells)
        # Lines with nothing under them may be equal answers that merely have a comma.
        return self.names == other.names and bool(self.rows or other.rows or not self.delimiter)


def join_texts(answers: Sequence[ChunkAnswer]) -> str:
    texts = [unwrapped(answer.content or "") for answer in answers]
    if len(texts) == 1:
        return texts[0]
    blocks: list[str | _AnsweredTable] = []
    running: _AnsweredTable | None = None
    has_run_on = False
    for answer, text in zip(answers, texts, strict=True):
        tables, rest = _tables(text, answer)
        for table in tables:
            if table is tables[0] and running and running.runs_on_in(table):
                has_run_on = True
                if table.lead == running.lead or not _is_title(table.lead, answer):
                    running.rows += table.rows
                    blocks.append("" if table.lead == running.lead else table.lead)
                    continue
            blocks += [table.lead, table]
            running = table
        blocks.append(rest)
    if has_run_on:
        texts = [block if isinstance(block, str) else block.text for block in blocks]
    return "\n\n".join(filter(None, texts))


def unwrapped(content: str) -> str:
    text = without_thinking(content) or content.strip()
    blocks = fenced_blocks(text)
    if len(blocks) != 1:
        return text
    block = blocks[0]
    before, after = text[: block.start].strip(), text[block.end :].strip()
    is_table = block.language in _TABLE_LANGUAGES or (
        block.language in _TEXT_LANGUAGES and any(map(_RULE.fullmatch, block.body.split("\n", 2)[1:2]))
    )
    if is_table or (block.language in _TEXT_LANGUAGES and not before and not after):
        return "\n\n".join(filter(None, (before, block.body, after)))
    return text


def _is_title(lead: str, answer: ChunkAnswer) -> bool:
    """Whether the text above a table makes it another table, rather than being the model's small talk."""
    title = lead.rpartition("\n")[2]
    return title.startswith(("#", "**")) or (bool(title) and Printed(answer.excerpt.text()).holds(title))


def _tables(text: str, answer: ChunkAnswer) -> tuple[list[_AnsweredTable], str]:
    """An answer's tables, and the text after the last."""
    lines = text.replace("\r\n", "\n").split("\n")
    tables = []
    lead_start = position = 0
    while position < len(lines):
        found = _markdown_table(lines, position) or _csv_table(lines, position, answer)
        if found is None:
            position += 1
            continue
        table, end = found
        table.lead = "\n".join(lines[lead_start:position]).strip()
        tables.append(table)
        lead_start = position = end
    return tables, "\n".join(lines[lead_start:]).strip("\n")


def _markdown_table(lines: list[str], start: int) -> tuple[_AnsweredTable, int] | None:
    if start + 1 == len(lines) or "|" not in lines[start] or not _RULE.fullmatch(lines[start + 1]):
        return None
    end = start + 2
    while end < len(lines) and "|" in lines[end]:
        end += 1
    cells = lines[start].strip().strip("|").split("|")
    return _AnsweredTable(
        header="\n".join(lines[start : start + 2]), rows=lines[start + 2 : end], cells=cells
    ), end


def _csv_table(lines: list[str], start: int, answer: ChunkAnswer) -> tuple[_AnsweredTable, int] | None:
    """CSV runs from the start of the answer, or from after a blank line or a colon, to a blank line."""
    line = lines[start].strip()
    before = lines[start - 1].strip() if start else ""
    if (
        not line
        or line.endswith((":", ".", "!", "?"))
        or line.startswith(_MARKUP)
        or before[-1:] not in ("", ":")
    ):
        return None
    delimiter = max(_DELIMITERS, key=_QUOTED.sub("", line).count)
    if delimiter not in line and (start or len(lines) == 1 or not _COLUMN_NAME.fullmatch(line.strip('"'))):
        return None
    reader = csv.reader(
        (lines[at] + "\n" for at in range(start, len(lines))), delimiter=delimiter, strict=True
    )
    rows: list[str] = []
    first: list[str] = []
    end = start
    # What cannot be read as CSV stays as text.
    with suppress(csv.Error):
        for cells in takewhile(bool, reader):
            first = first or [cell.strip() for cell in cells]
            rows.append("\n".join(lines[end : start + reader.line_num]))
            end = start + reader.line_num
    if not rows or (delimiter not in line and len(rows) == 1):
        return None
    header = "" if _is_data(first, answer) else rows.pop(0)
    return _AnsweredTable(header=header, rows=rows, cells=first, delimiter=delimiter), end


def _is_data(cells: list[str], answer: ChunkAnswer) -> bool:
    """Whether one of the chunk's first records prints most of the cells."""
    records = (it for _, it in answer.excerpt.own_rows() if it.role is Role.RECORD)
    return any(
        2 * sum(map(Printed("  ".join(record.cells)).holds, cells)) > len(cells)
        for record in islice(records, ROWS_SEARCHED)
    )
