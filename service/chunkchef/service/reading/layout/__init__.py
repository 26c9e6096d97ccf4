"""Turns word boxes, from a text layer or from OCR alike, into Markdown."""

from chunkchef.service.reading.layout.continuation import carry_headers
from chunkchef.service.reading.layout.lines import has_right_to_left
from chunkchef.service.reading.layout.page import arrange, lay_out, pack_places
from chunkchef.service.reading.layout.words import Box, Word

__all__ = ["Box", "Word", "arrange", "carry_headers", "has_right_to_left", "lay_out", "pack_places"]
