"""The cells of an xlsx sheet, streamed.

They are picked out with a regular expression, which is about five times as fast as an XML parser's events.
"""

import html
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache
from typing import IO, NamedTuple

from chunkchef.service.limits import MIB
from chunkchef.service.reading import notation
from chunkchef.service.reading.office.number_formats import Formatter, general
from chunkchef.service.reading.sheets.sheet_page import CellStyle, Sheet
from chunkchef.service.reading.symbol_fonts import symbols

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
_FORMULA = re.compile(r"<(?:\w+:)?f(?=[\s/>])([^<>]*)>([^<]*)")
_VALUE_START = re.compile(r"<(?:\w+:)?v[\s/>]")
_INLINE_START = re.compile(r"<(?:\w+:)?is>")
_RUN_START = re.compile(r"<(?:\w+:)?r>")
_STRUCK_RUN = re.compile(r"""<(?:\w+:)?strike(?!\s+val=["'](?:0|false))""")
_RAISED_RUN = re.compile(r"""val=["']superscript""")
_HIDDEN = re.compile(r"""\bhidden=["'](?:1|true)""")


class OpenFormula(NamedTuple):
    """A formula that has no value, or the 0 that programs store when they cannot calculate."""

    row: int
    column: int
    # Empty where it is shared with another cell.
    text: str
    has_zero: bool
    style: CellStyle
    # The last row and column that an array formula fills.
    last: tuple[int, int]


def place_of(reference: str) -> tuple[int, int]:
    """The row and column of a reference such as B7, from 1."""
    match = _PLACE.match(reference)
    if not match:
        raise ValueError(f"{reference[:20]!r} is no cell")
    return int(match[2]), column_number(match[1])


@cache
def column_number(letters: str) -> int:
    return sum((ord(letter) - 64) * 26**power for power, letter in enumerate(reversed(letters.upper())))


def _marked_text(markup: str, is_struck: bool = False) -> str:
    """The text of a string's or cell's inner XML, still escaped. `is_struck`: the cell's own font is."""
    if "rPh" in markup:
        markup = _PHONETIC.sub("", markup)
    if not is_struck and "strike" not in markup and "superscript" not in markup:
        return "".join(_TEXT.findall(markup))
    pieces = []
    for run in _RUN_START.split(markup):
        text = "".join(_TEXT.findall(run))
        if _RAISED_RUN.search(run) and "&" not in text:
            text = notation.raised(text)
        is_run_struck = _STRUCK_RUN.search(run) if "rPr" in run else is_struck
        pieces.append(notation.struck(text) if is_run_struck else text)
    return notation.joined_runs(pieces)


def unescaped(text: str) -> str:
    return (_ESCAPE.sub(_unescaped, text) if "&" in text or "_x" in text or "<" in text else text).strip()


def _unescaped(escape: re.Match[str]) -> str:
    if escape[2]:
        return chr(int(escape[2], 16)).encode(errors="ignore").decode()
    return html.unescape(escape[0]) if escape[1] is None else escape[1]


class XlsxCells:
    def __init__(self, strings: Sequence[tuple[str, str]], styles: Sequence[CellStyle]) -> None:
        """`strings` are the shared ones: each is escaped text, or else inner XML."""
        # Of the sheet that was read last.
        self.open_formulas: list[OpenFormula] = []
        self.has_calculated_formula = False
        self._strings = [unescaped(_marked_text(rich) if rich else plain) for plain, rich in strings]
        self._rich_strings = {place: rich for place, (_, rich) in enumerate(strings) if rich}
        self._styles = styles
        # By a cell's attributes: what turns its value into text.
        self._converters: dict[str, Callable[[str], str]] = {}

    def read(self, stream: IO[bytes], sheet: Sheet) -> bytes:
        """Puts the cells in `sheet`, and returns the sheet's XML without them."""
        self.open_formulas, self.has_calculated_formula = [], False
        head = stream.read(BLOCK_BYTES)
        while not (start := _DATA_START.search(head)):
            if len(head) > MAX_ROW_BYTES or not (block := stream.read(len(head))):
                return head
            head += block
        rest = bytearray(head[start.end() :])
        self._fill(_whole_rows(stream, rest, start[1]), start[1].decode(), sheet)
        return head[: start.end()] + rest + stream.read(MAX_ROW_BYTES)

    def _fill(self, blocks: Iterator[str], prefix: str, sheet: Sheet) -> None:
        tokens = re.compile(
            r"""<c(?:\ r="([A-Z]{1,3})\d+"|(?=[\s/>]))([^<>]*+)>
                    (?:(?<=/>)|(?:<v>|<is><t>)([^<]*+)(?:</v>|</t></is>)</c>|((?:[^<]++|<(?!/?c[\s/>]))*+)</c>)
                |<(row)(?:\ r="(\d+)")?([\s/][^<>]*+)?>""".replace("<c", f"<{prefix}c")
            .replace("</c", f"</{prefix}c")
            .replace("?c[", f"?{prefix}c[")
            .replace("<(row", f"<{prefix}(row"),
            re.VERBOSE,
        )
        converters, rows = self._converters, sheet.grid.rows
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
                    if "hidden" in row_attributes and _HIDDEN.search(row_attributes):
                        sheet.hidden_rows.add(number)
                    continue
                if letters:
                    column = column_number(letters)
                else:
                    column, attributes = _placed(attributes, column + 1)
                if markup:
                    # Some programs store a number beside the text that is shown.
                    value = _marked_text(_INLINE_START.split(markup)[-1] if "is>" in markup else markup)
                    if formula := _FORMULA.search(markup):
                        self._note_formula(number, column, formula, value, attributes)
                if value:
                    convert = converters.get(attributes) or converters.setdefault(
                        attributes, self._converter(attributes)
                    )
                    if text := convert(value):
                        cells[column] = text
        if cells:
            rows.setdefault(number, cells).update(cells)

    def _note_formula(
        self, row: int, column: int, formula: re.Match[str], value: str, attributes: str
    ) -> None:
        if value not in ("", "0", "0.0"):
            self.has_calculated_formula = True
        # A formula's result may be the empty text.
        elif value or "str" not in attributes or not _VALUE_START.search(formula.string):
            settings = dict(_ATTRIBUTE.findall(formula[1]))
            is_array = settings.get("t") == "array" and ":" in settings.get("ref", "")
            last = place_of(settings["ref"].partition(":")[2]) if is_array else (row, column)
            style = self._style(attributes)
            self.open_formulas.append(
                OpenFormula(row, column, unescaped(formula[2]), bool(value), style, last)
            )

    def _style(self, attributes: str) -> CellStyle:
        place = int(dict(_ATTRIBUTE.findall(attributes)).get("s") or 0)
        return self._styles[place] if place < len(self._styles) else CellStyle()

    def _converter(self, attributes: str) -> Callable[[str], str]:
        kind, style = dict(_ATTRIBUTE.findall(attributes)).get("t", "n"), self._style(attributes)
        plain = self._plain_converter(kind, style)
        convert = (lambda value: symbols(plain(value), style.symbol_font)) if style.symbol_font else plain

        def struck(value: str) -> str:
            if kind == "s" and (rich := self._rich_strings.get(int(value))):
                return unescaped(_marked_text(rich, is_struck=True))
            text = convert(value)
            return text if notation.STRUCK_MARK in text else notation.struck(text)

        return struck if style.is_struck else convert

    def _plain_converter(self, kind: str, style: CellStyle) -> Callable[[str], str]:
        match kind:
            case "s":
                strings = self._strings
                return lambda value: strings[int(value)]
            case "b" if style.is_tick_box:
                return lambda value: notation.checkbox(value in ("1", "true")).strip()
            case "b":
                return lambda value: "TRUE" if value in ("1", "true") else "FALSE"
            case "d":
                return lambda value: value.removesuffix("Z").removesuffix("T00:00:00")
            case "n":
                return _number_converter(style.show_number)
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
