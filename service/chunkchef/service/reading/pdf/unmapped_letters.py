"""Finds the letters that the file does not name, for which PDFium gives their number in the font.

That is right in many files, so it is doubted only where the font shows it wrong: its space has another number
than 32, as in "7RWDO" for "Total", or it names its other letters, as in Word's "ϭϮ.ϱϬ" for "12.50".
"""

import re

from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer
from chunkchef.service.reading.pdf.letters import UNMAPPED

# PDFium gives a letter without strokes a thousandth of an em. A dash is far thicker.
MAX_BLANK_ASPECT = 0.01
# Up to here a font that names only some of its letters mostly numbers the rest as Unicode does.
_LAST_BYTE = "\xff"
# Not the code 2, which PDFium writes for a hyphen.
_SUSPECT = re.compile("[\x00\x01\x03-\x08\x0b\x0c\x0e-\x1f\u0100-\u1fff]")


def with_unmapped_marked(text_page: PagePointer, text: str) -> str:
    """The text with `UNMAPPED` for each such letter."""
    firsts = {text.index(letter) for letter in set(_SUSPECT.findall(text))}
    blanks = {at for at in firsts if text[at] < " " and _is_blank(text_page, at)}
    gaps = {at for at in firsts if text[at] > _LAST_BYTE and fast_calls.is_unmapped(text_page, at) == 1}
    if not (blanks or gaps):
        return text
    items = fast_calls.objects_of(text_page, range(len(text)))
    fonts: list[Handle] = fast_calls.ask_each(fast_calls.font_of, items)
    unmapped = {at for at in range(len(text)) if fast_calls.is_unmapped(text_page, at) == 1}
    named = {font for at, font in enumerate(fonts) if at not in unmapped and text[at].isalnum()}
    renumbered = {fonts[at] for at in blanks}
    letters = list(text)
    for at in unmapped:
        if fonts[at] in renumbered or (fonts[at] in named and text[at] > _LAST_BYTE):
            letters[at] = UNMAPPED
    return "".join(letters)


def _is_blank(text_page: PagePointer, at: int) -> bool:
    x0, y0, x1, y1 = fast_calls.ink_box(text_page, at)
    short, long = sorted((x1 - x0, y1 - y0))
    return short < MAX_BLANK_ASPECT * long
