"""CSV and its kin: tells them from running text, and finds the separator and their tables."""

import csv
import re
from collections import Counter
from itertools import dropwhile

from chunkchef.service.documents import Block
from chunkchef.service.reading.cells.kinds import CellKind, CellTexts, filled, has_figure, kind_of
from chunkchef.service.reading.cells.tables import MAX_PREAMBLE_ROWS, CellArea, find_tables
from chunkchef.service.reading.open_file import OpenFile

# Of two that fit equally, the earlier wins: the later is more likely to be a part of the values.
SEPARATORS = "\t;|,"
SAMPLE_LINES = 300
SAMPLE_CHARS = 262_144
MIN_REGULAR_SHARE = 0.8
MAX_LABEL_WORDS = 5
# Keeps the time linear in a file that is full of stray quotes.
MAX_READINGS = 4

_DECLARATION = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_COMMA_IN_NUMBER = re.compile(r"(?<=\d),(?=\d{2,3}\b)")
_DECIMAL = re.compile(r"\W{0,2}\d[\d.]*(?:,\d+)?\W{0,2}")
# How exports keep a spreadsheet from dropping leading zeros.
_TEXT_FORMULA = re.compile(r'="([^"]*)"')

csv.field_size_limit(2**31 - 1)


def as_tables(text: str, opened: OpenFile, first_row: int = 1, *, named: bool) -> list[Block]:
    """No blocks if `text` is no table. If its name says that it is one, less proof is needed.

    `first_row` is the number that a spreadsheet gives to the text's first line.
    """
    if declaration := _DECLARATION.match(text):
        separator, text = declaration[1], text[declaration.end() :]
    else:
        lines = _lines(text[:SAMPLE_CHARS], SAMPLE_LINES)[:SAMPLE_LINES]
        used = "".join(lines)
        samples = {mark: list(filter(any, _rows(lines, mark))) if mark in used else [] for mark in SEPARATORS}
        separator = max(samples, key=lambda mark: _fit(samples[mark]))
        if not _is_table(samples[separator], lines, separator, named):
            return []
    rows = _rows(_lines(text), separator)
    if '="' in text:
        rows = [
            [match[1] if (match := _TEXT_FORMULA.fullmatch(cell)) else cell for cell in row] for row in rows
        ]
    width = max(map(len, rows), default=0)
    opened.expect_text(len(rows) * width)
    return find_tables(CellArea(rows, range(first_row, first_row + len(rows)), range(1, width + 1)))


def _lines(text: str, most_cuts: int = -1) -> list[str]:
    return [f"{line}\n" for line in text.split("\n", most_cuts)]


def _rows(lines: list[str], separator: str) -> list[CellTexts]:
    """A stray quote spoils no line but its own: those that it swallowed are read again."""
    rows: list[CellTexts] = []
    done, spare_lines = 0, MAX_READINGS * len(lines)
    while (start := done) < len(lines):
        rest = map(lines.__getitem__, range(start, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for row in reader:
                rows.append(list(map(str.strip, row)))
                done = start + reader.line_num
        except csv.Error:
            reached = start + reader.line_num
            spare_lines -= reached - done
            end = done + 1 if spare_lines > 0 else reached
            rows += [_lone_row(line, separator) for line in lines[done:end]]
            done = end
    return rows


def _lone_row(line: str, separator: str) -> CellTexts:
    """Quotes count only around a whole cell, with or without spaces outside them."""
    mark = re.escape(separator)
    cells = re.findall(f' *"((?:[^"]|"")*)" *{mark}|([^{mark}]*){mark}', line.rstrip("\n") + separator)
    return [(quoted.replace('""', '"') or bare).strip() for quoted, bare in cells]


def _usual_width(rows: list[CellTexts]) -> tuple[int, int]:
    """The most common number of cells, and how many rows have it."""
    widths = Counter(len(row) for row in rows if filled(row) > 1)
    return max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))


def _fit(rows: list[CellTexts]) -> float:
    split = sum(len(row) > 1 and filled(row) > 1 for row in rows)
    # Splitting at the wrong mark leaves the right one, and its quotes, inside the cells.
    torn = sum(
        any(cell.count('"') % 2 or "\t" in cell or cell.count(";") > 1 for cell in row) for row in rows
    )
    return split and (split + _usual_width(rows)[1] - torn / 2) / len(rows)


def _is_table(rows: list[CellTexts], lines: list[str], separator: str, named: bool) -> bool:
    width, regular = _usual_width(rows)
    if not width or (separator == "," and _is_column_of_decimals(lines)):
        return False
    body = list(dropwhile(lambda row: len(row) < width, rows))
    text = "".join(lines)
    is_spaced = separator in ",;" and 2 * text.count(f"{separator} ") > text.count(separator)
    has_labels = not has_figure(body[0]) and all(len(cell.split()) <= MAX_LABEL_WORDS for cell in body[0])
    has_figures = any(_is_column_of_figures(body[1:], column) for column in range(width))
    split = sum(len(row) > 1 for row in body)
    if named and not is_spaced:
        return 2 * split >= len(body)
    if is_spaced and any(row[-1].endswith((".", "!", "?")) for row in body[:2]) and not has_figures:
        return False
    if is_spaced and not has_figures and not (named and has_labels and regular == len(body) > 1):
        return False
    if named:
        return True
    if len(body) < 2 or len(rows) - len(body) > min(MAX_PREAMBLE_ROWS, 2 * len(body)):
        return False
    if has_labels and has_figures:
        return split >= MIN_REGULAR_SHARE * len(body)
    if separator == "," and 2 * len(_COMMA_IN_NUMBER.findall(text)) > text.count(",") and width < 4:
        return False
    return regular >= MIN_REGULAR_SHARE * len(body) and (has_labels or has_figures or separator == "\t")


def _is_column_of_decimals(lines: list[str]) -> bool:
    values = [value for line in lines[1:] if (value := line.strip())]
    return "," not in lines[0] and all(map(_DECIMAL.fullmatch, values))


def _is_column_of_figures(rows: list[CellTexts], column: int) -> bool:
    kinds = [kind_of(row[column]) for row in rows if column < len(row) and row[column]]
    return 2 * len(kinds) > len(rows) and kinds.count(CellKind.WORDS) <= (1 - MIN_REGULAR_SHARE) * len(kinds)
