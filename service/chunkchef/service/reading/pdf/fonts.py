"""What a font's name says: whether it is bold, and which of its letters show as boxes, ticks and signs."""

import ctypes
import re

from msgspec import Struct

from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.fast_calls import Handle

# Some programs store a symbol font's letters from here on, in the private use area.
_SYMBOL_AREA = 0xF000
_SIGNS = {
    b"wingdings": dict(zip("opqr¨xýþûü", "☐☐☐☐☐☒☒☑✗✓", strict=True)),
    b"wingdings2": dict(zip("£QSTROP", "☐☒☒☒☑✗✓", strict=True)),
    b"webdings": dict(zip("cra", "☐✗✓", strict=True)),
}
# In the font named Symbol. PDFium knows these where they are not moved.
_MOVED_MATHS = {
    chr(_SYMBOL_AREA + ord(letter)): sign
    for letter, sign in zip(
        "0123456789%()+,./<=>-£³°±´¸m®ÒâÓãÔä", "0123456789%()+,./<=>−≤≥°±×÷µ→®®©©™™", strict=True
    )
}
_is_symbol = re.compile(rb"(?:\w{6}\+)?symbol").match
_symbol_family = re.compile(rb"wingdings\d?|webdings").search
_is_bold_name = re.compile(rb"bold|black|heavy|demi|cmbx|-medi$").search


class FontLook(Struct, frozen=True):
    bold: bool
    # What shows for a letter, where that is something else.
    signs: dict[str, str]


def look_of(font: Handle) -> FontLook:
    written = ctypes.create_string_buffer(256)
    fast_calls.font_name(font, written, len(written))
    name = written.value.lower()
    family = _symbol_family(name.translate(None, b" -"))
    signs = _SIGNS.get(family[0], {}) if family else {}
    moved = {chr(_SYMBOL_AREA + ord(letter)): sign for letter, sign in signs.items()}
    return FontLook(_is_bold_name(name) is not None, _MOVED_MATHS if _is_symbol(name) else signs | moved)
