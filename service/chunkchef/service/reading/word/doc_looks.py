"""The look of each run of text in a Word 97-2003 file, from its own properties and its styles'."""

import re
from collections.abc import Iterator
from functools import cached_property

from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.word.doc_structures import DocStructure, Properties, WordFile, number

ON = (b"\x01", b"\x81")
ENDS_ROW = 0x2417
CELL_END = "\x07"
PARAGRAPH_END = re.compile("[\r\x07\x0c]")
_IN_TABLE, _TABLE_DEPTH = 0x2416, 0x6649
_AS_STYLE, _UNLIKE_STYLE = b"\x80", b"\x81"
_CHARACTER_STYLE, _HIDDEN, _STRUCK, _DOUBLY_STRUCK, _RAISED = 0x4A30, 0x083C, 0x0837, 0x2A53, 0x2A48
# A colour has a number, and in newer files its red, green and blue too.
_COLOUR_NUMBER, _WHITE_NUMBER, _COLOUR, _WHITE = 0x2A42, b"\x08", 0x6870, b"\xff\xff\xff\0"
# Highlighting, and the old and new forms of a run's and a paragraph's shading.
_SHADINGS = (0x2A0C, 0x4866, 0xCA71, 0x442D, 0xC64D)
# In each of these forms: none, automatic, or white.
_NO_SHADING = re.compile(
    rb"\0?|\0\0|\0\x01|\xff\xff|.{4}(?:...\xff|\xff\xff\xff\0)(?:\0\0|\xff\xff)", re.DOTALL
)
# The lists of a row's cells' shadings, each with its first cell and the bytes of an entry.
_CELL_SHADINGS = {
    0xD609: (0, 2), 0xD612: (0, 10), 0xD616: (22, 10), 0xD60C: (44, 10),
    0xD670: (0, 10), 0xD671: (22, 10), 0xD672: (44, 10),
}  # fmt: skip
# The shading of a whole table, and that of some of a row's cells: the setting's last ten or two bytes.
_ROW_SHADINGS = {0xD660: 10, 0xD62D: 10, 0xD62E: 10, 0x7627: 2, 0x7628: 2}
# The code with which a table style shades cells.
_STYLE_SHADING = b"\x87\xd6"
# The option that gives the page, which is a shape, a colour that is not white.
_PAGE_COLOUR = re.compile(rb"\x81\x01(?!\xff\xff\xff\0)")


class DocLooks:
    def __init__(self, file: WordFile) -> None:
        self._file = file
        self._has_marked_styles = any(any(_look(style, {}).values()) for style in file.styles.values())

    def of(self, run: range, own: Properties) -> Iterator[tuple[range, Look]]:
        """The run's part in each paragraph. Nothing for plain text."""
        if not self._has_marked_styles and not (own and any(_look({}, own).values())):
            return
        character_style = (
            self._file.styles.get(number(own[_CHARACTER_STYLE]), {}) if _CHARACTER_STYLE in own else {}
        )
        start = run.start
        while start < run.stop and (end := PARAGRAPH_END.search(self._file.text, start)):
            inherited = self._file.paragraph_properties(end.start()) | character_style
            look = _look(inherited, own)
            if look["white"]:
                look["backdrop"] = self._may_have_backdrop(inherited | own, end.start())
            if any(look.values()):
                yield range(start, min(end.end(), run.stop)), look
            start = end.end()

    def _may_have_backdrop(self, settings: Properties, paragraph_end: int) -> bool:
        if any(not _NO_SHADING.fullmatch(settings[code]) for code in _SHADINGS if code in settings):
            return True
        is_on_paper = not table_depth(settings) or paragraph_end in self._ends_in_unshaded_cells
        return not is_on_paper or self._has_shape_or_page_colour

    @cached_property
    def _ends_in_unshaded_cells(self) -> set[int]:
        """Where the paragraphs of such cells end. A table within a cell is not looked into."""
        found: set[int] = set()
        if _STYLE_SHADING in self._file.block(DocStructure.STYLES):
            return found
        cells: list[list[int]] = [[]]
        for mark in PARAGRAPH_END.finditer(self._file.text):
            settings = self._file.paragraph_properties(mark.start())
            if table_depth(settings) != 1:
                continue
            if settings.get(ENDS_ROW) in ON:
                found.update(*(ends for place, ends in enumerate(cells) if not _is_shaded(settings, place)))
                cells = [[]]
                continue
            cells[-1].append(mark.start())
            if mark[0] == CELL_END:
                cells.append([])
        return found

    @cached_property
    def _has_shape_or_page_colour(self) -> bool:
        anchors = map(self._file.block, (DocStructure.SHAPE_ANCHORS, DocStructure.MARGIN_SHAPE_ANCHORS))
        return any(anchors) or bool(_PAGE_COLOUR.search(self._file.block(DocStructure.DRAWINGS)))


def table_depth(paragraph: Properties) -> int:
    return number(paragraph.get(_TABLE_DEPTH, b"")) or int(paragraph.get(_IN_TABLE) in ON)


def _is_shaded(row: Properties, cell: int) -> bool:
    shadings = [row[code][-size:] for code, size in _ROW_SHADINGS.items() if code in row]
    shadings += [
        row[code][(cell - first) * size :][:size]
        for code, (first, size) in _CELL_SHADINGS.items()
        if code in row and cell >= first
    ]
    return not all(map(_NO_SHADING.fullmatch, shadings))


def _look(inherited: Properties, own: Properties) -> Look:
    def is_on(code: int) -> bool:
        value = own.get(code, _AS_STYLE)
        if value in (_AS_STYLE, _UNLIKE_STYLE):
            return (inherited.get(code) in ON) == (value == _AS_STYLE)
        return value in ON

    colours = own if _COLOUR in own or _COLOUR_NUMBER in own else inherited
    is_white = (
        colours[_COLOUR] == _WHITE if _COLOUR in colours else colours.get(_COLOUR_NUMBER) == _WHITE_NUMBER
    )
    return Look(
        hidden=is_on(_HIDDEN),
        struck=is_on(_STRUCK) or is_on(_DOUBLY_STRUCK),
        raised=is_on(_RAISED),
        white=is_white,
    )
