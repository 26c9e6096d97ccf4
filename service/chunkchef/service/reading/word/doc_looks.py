"""The look of each run of text in a Word 97-2003 file, from its own properties and its styles'."""

import re
from collections.abc import Iterator
from functools import cached_property

from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.word.doc_structures import DocStructure, Properties, WordFile, number

ON = (b"\x01", b"\x81")
IN_TABLE = 0x2416
PARAGRAPH_END = re.compile("[\r\x07\x0c]")
_AS_STYLE, _UNLIKE_STYLE = b"\x80", b"\x81"
_CHARACTER_STYLE, _HIDDEN, _STRUCK, _DOUBLY_STRUCK, _RAISED = 0x4A30, 0x083C, 0x0837, 0x2A53, 0x2A48
# A colour has a number, and in newer files its red, green and blue too.
_COLOUR_NUMBER, _WHITE_NUMBER, _COLOUR, _WHITE = 0x2A42, b"\x08", 0x6870, b"\xff\xff\xff\0"
# Highlighting, and the old and new forms of a run's and a paragraph's shading.
_SHADINGS = (0x2A0C, 0x4866, 0xCA71, 0x442D, 0xC64D)
# In each of these forms: none, automatic, or white.
_NO_SHADING = (b"\0", b"\0\0", b"\0\x01", b"\0\0\0\xff\0\0\0\xff\0\0", b"\0\0\0\xff\xff\xff\xff\0\0\0")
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
                look["backdrop"] = self._may_have_backdrop(inherited | own)
            if any(look.values()):
                yield range(start, min(end.end(), run.stop)), look
            start = end.end()

    def _may_have_backdrop(self, settings: Properties) -> bool:
        is_shaded = any(settings[code] not in _NO_SHADING for code in _SHADINGS if code in settings)
        return is_shaded or settings.get(IN_TABLE) in ON or self._has_shape_or_page_colour

    @cached_property
    def _has_shape_or_page_colour(self) -> bool:
        anchors = map(self._file.block, (DocStructure.SHAPE_ANCHORS, DocStructure.MARGIN_SHAPE_ANCHORS))
        return any(anchors) or bool(_PAGE_COLOUR.search(self._file.block(DocStructure.DRAWINGS)))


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
