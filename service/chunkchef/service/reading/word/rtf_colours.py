"""Which of an RTF file's colours are white, and what besides shading may lie behind its text."""

import re
from functools import cached_property

_COLOUR_TABLE = re.compile(rb"\\colortbl([^{}]*)")
_WHITE = re.compile(rb"\\red255\s*\\green255\s*\\blue255")
_FLOATING_SHAPE = re.compile(rb"\\(?:shp|do|background)(?![a-z])")
_SHADED_TABLE_STYLE = re.compile(rb"\\tscell(?:cbpat|pct)[1-9]")


class RtfColours:
    def __init__(self, data: bytes) -> None:
        self._data = data
        colours = table[1].split(b";") if (table := _COLOUR_TABLE.search(data)) else []
        self.whites = {number for number, colour in enumerate(colours) if _WHITE.search(colour)}

    def shades(self, word: str, number: int | None) -> bool:
        """A shading word gives a colour's number, or how dense a pattern is."""
        return bool(number) and (word.endswith("shdng") or number not in self.whites)

    @cached_property
    def has_floating_shape(self) -> bool:
        return bool(_FLOATING_SHAPE.search(self._data))

    @cached_property
    def has_shaded_table_style(self) -> bool:
        return bool(_SHADED_TABLE_STYLE.search(self._data))
