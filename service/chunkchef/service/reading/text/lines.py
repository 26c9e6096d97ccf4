"""Plain text as paragraphs of lines."""

import re

from chunkchef.service.documents import Block, Paragraph, Role, Row
from chunkchef.service.reading.long_lines import LINE

MAX_HEADER_LINES = 3

_PARAGRAPH = re.compile(rf"(?:{LINE.pattern})(?:\n[^\S\n\f]*+\S[^\n\f]*+)*+")
_DASHES = re.compile(r"[-=─═][-=─═][-=─═+| ]{6,}+")
_RULE = re.compile(rf"[ +|]*+{_DASHES.pattern}")
_COLUMN_GAP = re.compile(r"\S(?: {2,}+|\t++| ?\| ?)\S")
# "12.50" and "Date: today" are values.
_VALUE = re.compile(r"\d[.,/:-]\d|: ")
_DIGIT = re.compile(r"\d")


def text_blocks(text: str) -> list[Block]:
    """Paragraphs that are written back as `text`. Their long lines are still whole."""
    paragraphs: list[list[Row]] = []
    at = 0
    for lines in _PARAGRAPH.finditer(text):
        rows = [Row([line]) for line in lines[0].split("\n")]
        gap = text[at : lines.start()]
        if not paragraphs:
            rows[0].cells[0] = gap + rows[0].cells[0]
        elif gap != "\n\n":
            rows[0].gap = gap
        paragraphs.append(rows)
        at = lines.end()
    if paragraphs:
        paragraphs[-1][-1].cells[0] += text[at:]
    for rows in paragraphs if _DASHES.search(text) else ():
        _mark_column_names(rows)
    return [Paragraph(rows) for rows in paragraphs]


def _mark_column_names(rows: list[Row]) -> None:
    """Names over a rule of dashes. A later rule, as over the total, counts only under the same names."""
    known = ""
    for at in [at for at in range(1, len(rows)) if _RULE.fullmatch(rows[at].cells[0])]:
        names, rule = rows[at - 1].cells[0], rows[at].cells[0]
        # Further down, a line over a rule is more likely the last record. At the top, "2025  2026" are names.
        if at > 1 and (_DIGIT.search(names) or (at > MAX_HEADER_LINES and at == len(rows) - 1)):
            continue
        if known not in ("", names) or not _could_name_columns(names, rule):
            continue
        known, first = names, at - 1
        while first > max(at - MAX_HEADER_LINES, 0):
            above = rows[first - 1].cells[0]
            if _DIGIT.search(above) or not _could_name_columns(above, ""):
                break
            first -= 1
        for row in rows[first : at + 1]:
            row.role = Role.HEADER


def _could_name_columns(line: str, rule: str) -> bool:
    has_columns = bool(_COLUMN_GAP.search(line)) or len(rule.split()) > 1
    return has_columns and not _VALUE.search(line) and not _RULE.fullmatch(line)
