"""Fonts that do not say what their letters mean: those words go to OCR, and the others stay."""

from pathlib import Path

import pytest
import reportlab

from chunkchef.service.reading import Recognized, assemble
from tests.support.pdfs import SENTENCES, read, shown, stream, written

FONT = (Path(reportlab.__file__).parent / "fonts" / "Vera.ttf").read_bytes()
TEXT = "\n".join(SENTENCES)
# In this font, as in most, the space is the third glyph and the rest follow as in ASCII.
SHIFT = 29


def glyphs(text):
    return [ord(letter) - SHIFT for letter in text]


def page_with(lines, names):
    """Under a text that reads well, lines of glyph numbers. `names` are those whose meaning is given."""
    pairs = "".join(
        f"1 beginbfchar <{code:04X}> <{ord(name):04X}> endbfchar\n" for code, name in names.items()
    )
    drawn = " ".join(f"<{''.join(f'{code:04X}' for code in line)}> Tj T*" for line in lines)
    objects = [
        "<< /Type /Font /Subtype /Type0 /BaseFont /Own /Encoding /Identity-H /DescendantFonts [7 0 R]"
        f" {'/ToUnicode 10 0 R' if names else ''} >>",
        "<< /Type /Font /Subtype /CIDFontType2 /BaseFont /Own /CIDToGIDMap /Identity /DW 600"
        " /FontDescriptor 8 0 R /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >> >>",
        "<< /Type /FontDescriptor /FontName /Own /Flags 4 /FontFile2 9 0 R >>",
        stream(FONT.hex() + ">", "/Filter /ASCIIHexDecode"),
        stream(f"begincmap 1 begincodespacerange <0000> <FFFF> endcodespacerange\n{pairs}endcmap"),
    ]
    content = f"{shown(TEXT)} BT /F2 10 Tf 13 TL 50 600 Td {drawn} ET"
    return written(content, objects=objects).replace(b"/F1 5 0 R", b"/F1 5 0 R /F2 6 0 R")


def outcome(folder, data):
    """What is read below the good text, and whether OCR is asked for the rest."""
    reading = read(folder, data)
    text = assemble([reading], {need.key: Recognized() for need in reading.needs}).text
    assert text.startswith(TEXT)
    return text.removeprefix(TEXT).strip(), [need.keeps_text for need in reading.needs] == [True]


def test_no_word_is_kept_of_a_font_whose_space_shows_that_its_letters_are_renumbered(tmp_path):
    assert outcome(tmp_path, page_with([glyphs("Amount due"), glyphs("Total")], {})) == ("", True)


@pytest.mark.parametrize("sign", glyphs("-0"))
def test_a_thin_or_other_sign_with_a_low_number_is_no_space(tmp_path, sign):
    lines = [[sign, *map(ord, "12")], map(ord, "Total")]
    assert outcome(tmp_path, page_with(lines, {})) == ("Total", True)


def test_a_font_that_is_numbered_as_unicode_is_read(tmp_path):
    assert outcome(tmp_path, page_with([map(ord, "Zapłata")], {})) == ("Zapłata", False)


@pytest.mark.parametrize(("code", "expected"), [(0x100, ("Total", True)), (0xE9, ("Total\nToé", False))])
def test_a_word_with_a_letter_that_its_font_leaves_out_goes_to_ocr(tmp_path, code, expected):
    names = dict(zip(glyphs("Total"), "Total", strict=True))
    assert outcome(tmp_path, page_with([glyphs("Total"), [*glyphs("To"), code]], names)) == expected


def test_so_does_a_number_whose_last_part_is_one_such_letter(tmp_path):
    names = dict(zip(glyphs("15-"), "15-", strict=True))
    assert outcome(tmp_path, page_with([glyphs("15-2")], names)) == ("", True)
