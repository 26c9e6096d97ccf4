"""The cells of an xlsx sheet, streamed.

They are picked out with a regular expression, which is about five times as fast as an XML parser's events.
"""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import IO

from chunkchef.service.limits import MIB
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office.number_formats import Formatter, general

BLOCK_BYTES = MIB
# No row of 16,384 cells that a spreadsheet wrote comes near this.
MAX_ROW_BYTES = 64 * MIB
REMEMBERED_VALUES = 4_096

_DATA_START = re.compile(rb"<(\w+:|)sheetData(?:\s[^<>]*)?(?<!/)>")
_ATTRIBUTE = re.compile(r"""(\w+)\s*=\s*["']([^"']*)""")
_PLACE = re.compile(r"\$?([A-Za-z]{1,3})\$?(\d+)")
_TEXT = re.compile(r"<(?:\w+:)?[tv](?:\s[^<>]*)?(?<!/)>((?:[^<]++|<!\[CDATA\[.*?\]\]>)*+)", re.DOTALL)
_PHONETIC = re.compile(r"<(?:\w+:)?rPh\b.*?(?:</(?:\w+:)?rPh>|\Z)", re.DOTALL)
_ESCAPE = re.compile(r"<!\[CDATA\[(.*?)\]\]>|&#?\w+;|_x([0-9A-Fa-f]{4})_", re.DOTALL)
_FORMULA = re.compile(r"<(?:\w+:)?f(?:\s[^<>]*)?>([^<]+)<")


def place_of(reference: str) -> tuple[int, int]:
    """The row and column of a reference such as B7, from 1."""
    match = _PLACE.match(reference)
    if not match:
        raise ValueError(f"{reference[:20]!r} is no cell")
    return int(match[2]), column_number(match[1])


@cache
def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def text_of(markup: str) -> str:
    """The text of a string's or cell's inner XML."""
    if "rPh" in markup:
        markup = _PHONETIC.sub("", markup)
    return unescaped("".join(_TEXT.findall(markup)))


def unescaped(text: str) -> str:
    return (_ESCAPE.sub(_unescaped, text) if "&" in text or "_x" in text or "<" in text else text).strip()


def _unescaped(escape: re.Match[str]) -> str:
    if escape[2]:
        return chr(int(escape[2], 16)).encode(errors="ignore").decode()
    return html.unescape(escape[0]) if escape[1] is None else escape[1]


class XlsxCells:
    def __init__(self, strings: Sequence[str], formatters: Sequence[Formatter]) -> None:
        self.has_uncalculated = False
        self._strings = strings
        self._formatters = formatters
        # By a cell's attributes: what turns its value into text.
        self._converters: dict[str, Callable[[str], str]] = {}

    def read(self, stream: IO[bytes], grid: CellGrid) -> bytes:
        """Puts the cells in `grid`, and returns the sheet's XML without them."""
        head = stream.read(BLOCK_BYTES)
        while not (start := _DATA_START.search(head)):
            if len(head) > MAX_ROW_BYTES or not (block := stream.read(len(head))):
                return head
            head += block
        rest = bytearray(head[start.end() :])
        self._fill(_whole_rows(stream, rest, start[1]), start[1].decode(), grid)
        return head[: start.end()] + rest + stream.read(MAX_ROW_BYTES)

    def _fill(self, blocks: Iterator[str], prefix: str, grid: CellGrid) -> None:
        tokens = re.compile(
            r"""<c(?:\ r="([A-Z]{1,3})\d+"|(?=[\s/>]))([^<>]*+)>
                    (?:(?<=/>)|(?:<v>|<is><t>)([^<]*+)(?:</v>|</t></is>)</c>|((?:[^<]++|<(?!/?c[\s/>]))*+)</c>)
                |<(row)(?:\ r="(\d+)"[^<>]*+|([\s/][^<>]*+)?)>""".replace("<c", f"<{prefix}c")
            .replace("</c", f"</{prefix}c")
            .replace("?c[", f"?{prefix}c[")
            .replace("<(row", f"<{prefix}(row"),
            re.VERBOSE,
        )
        converters, rows = self._converters, grid.rows
        cells: dict[int, str] = {}
        number = column = 0
        for block in blocks:
            for letters, attributes, value, markup, row, row_number, row_attributes in tokens.findall(block):
                if row:
                    if cells:
                        rows.setdefault(number, cells).update(cells)
                    cells, column = {}, 0
                    number = int(
                        row_number or dict(_ATTRIBUTE.findall(row_attributes)).get("r") or number + 1
                    )
                    continue
                if letters:
                    column = column_number(letters)
                else:
                    column, attributes = _placed(attributes, column + 1)
                if markup and not (value := "".join(_TEXT.findall(_PHONETIC.sub("", markup)))):
                    value, attributes = self._uncalculated(markup, attributes), 't="str"'
                if value:
                    convert = converters.get(attributes) or converters.setdefault(
                        attributes, self._converter(attributes)
                    )
                    if text := convert(value):
                        cells[column] = text
        if cells:
            rows.setdefault(number, cells).update(cells)

    def _uncalculated(self, markup: str, attributes: str) -> str:
        """A formula that no spreadsheet has calculated yet has no value, so it stands itself."""
        formula = _FORMULA.search(markup)
        if not formula or "str" in attributes:
            return ""
        self.has_uncalculated = True
        return f"={formula[1]}"

    def _converter(self, attributes: str) -> Callable[[str], str]:
        named = dict(_ATTRIBUTE.findall(attributes))
        match named.get("t", "n"):
            case "s":
                strings = self._strings
                return lambda value: strings[int(value)]
            case "b":
                return lambda value: "TRUE" if value in ("1", "true") else "FALSE"
            case "d":
                return lambda value: value.removesuffix("Z").removesuffix("T00:00:00")
            case "n":
                style = int(named.get("s") or 0)
                return _number_converter(
                    self._formatters[style] if style < len(self._formatters) else general
                )
        return unescaped


@lru_cache(maxsize=64)
def _number_converter(show: Formatter) -> Callable[[str], str]:
    def convert(value: str) -> str:
        if show is general and value.isdecimal():
            return value
        try:
            return show(float(value))
        except ValueError:
            return unescaped(value)

    # Dates take long to write, and a sheet has few different ones.
    return convert if show is general else lru_cache(REMEMBERED_VALUES)(convert)


def _placed(attributes: str, next_column: int) -> tuple[int, str]:
    """For a cell whose place is not its first attribute: its column, and its other attributes."""
    named = dict(_ATTRIBUTE.findall(attributes))
    column = place_of(named["r"])[1] if "r" in named else next_column
    return column, f't="{named.get("t", "n")}" s="{named.get("s", "0")}"'


def _whole_rows(stream: IO[bytes], rest: bytearray, prefix: bytes) -> Iterator[str]:
    """Blocks of whole rows. Leaves in `rest` what it has read beyond the last."""
    row_end, data_end = b"</%srow>" % prefix, b"</%ssheetData" % prefix
    while (end := rest.find(data_end)) < 0:
        if (cut := rest.rfind(row_end)) > 0:
            yield rest[:cut].decode(errors="replace")
            del rest[:cut]
        block = stream.read(max(BLOCK_BYTES, len(rest)))
        if not block or len(rest) > MAX_ROW_BYTES:
            raise ValueError("a sheet's rows do not end")
        rest += block
    yield rest[:end].decode(errors="replace")
    del rest[:end]
