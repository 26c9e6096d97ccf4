"""Turns word boxes, from a text layer or from OCR alike, into blocks. `page` shows the chain of steps."""

from chunkchef.service.reading.layout.continuation import carry_headers
from chunkchef.service.reading.layout.lattices import find_lattices
from chunkchef.service.reading.layout.page import arrange, lay_out
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.spelling import has_right_to_left
from chunkchef.service.reading.layout.words import Box, Word

__all__ = [
    "Box",
    "Rules",
    "Word",
    "arrange",
    "carry_headers",
    "find_lattices",
    "has_right_to_left",
    "lay_out",
]
