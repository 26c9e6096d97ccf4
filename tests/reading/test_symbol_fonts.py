"""A letter in a symbol font is the tick, box or sign that it shows, in each format that names fonts."""

import docx
import pptx
import pytest

from tests.reading.test_what_a_person_sees import letter
from tests.support.formats import repacked, sample, saved, text_of


def in_docx(font, text):
    document = docx.Document()
    document.add_paragraph("Paid ").add_run(text).font.name = font
    return saved(document)


def in_pptx(font, text):
    deck = pptx.Presentation()
    line = deck.slides.add_slide(deck.slide_layouts[1]).placeholders[1].text_frame.paragraphs[0]
    line.add_run().text = "Paid "
    run = line.add_run()
    run.text, run.font.name = text, font
    return saved(deck)


def in_rtf(font, text):
    fonts = rf"{{\fonttbl{{\f0 Times;}}{{\f1\fnil\fprq2{{\*\panose 05}}{font};}}}}"
    return rf"{{\rtf1\ansi{fonts}\f0 Paid {{\f1 {text}}}}}".encode("cp1252")


def in_odt(font, text):
    names = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "style", "text")
    )
    content = (
        f"<office:document-content {names}><office:automatic-styles>"
        f'<style:style style:name="T1"><style:text-properties style:font-name="{font}1"/></style:style>'
        "</office:automatic-styles><office:body><office:text>"
        f'<text:p>Paid <text:span text:style-name="T1">{text}</text:span></text:p>'
        "</office:text></office:body></office:document-content>"
    )
    return repacked(sample("unseen.odt"), {"content.xml": content})


def in_css(font, text):
    return f"""<html><meta charset="utf-8">Paid <span style="font-family:'{font}', serif">{text}</span>"""


def in_font_tag(font, text):
    return f'<html><meta charset="utf-8">Paid <font face="{font}">{text}</font>'


@pytest.mark.parametrize("write", [in_docx, in_pptx, in_rtf, in_odt, in_css, in_font_tag])
@pytest.mark.parametrize(
    ("font", "text", "shown"),
    [
        ("Wingdings", "þ", "☑"),
        ("Wingdings", "o", "☐"),
        ("Wingdings 2", "£", "☐"),
        ("Symbol", "³", "≥"),
        ("Symbol", "¯", "↓"),
        ("Wingdings", "today", "today"),
        ("Segoe UI Symbol", "o", "o"),
    ],
)
def test_a_lone_letter_is_what_its_font_shows(write, font, text, shown):
    assert text_of(write(font, text)) == f"Paid {shown}"


@pytest.mark.parametrize(
    "data",
    [
        in_docx("Wingdings 2", "\uf052"),
        in_odt("Wingdings", "\uf0fe"),
        in_rtf("Wingdings", r"\u-3842?"),
        in_rtf("Times", r'{\field{\*\fldinst SYMBOL 254 \\f "Wingdings" \\s 10}{\fldrslt}}'),
        letter(
            '<w:p><w:r><w:t xml:space="preserve">Paid </w:t></w:r>'
            r'<w:r><w:instrText> SYMBOL 254 \f "Wingdings" </w:instrText></w:r></w:p>'
        ),
    ],
    ids=["docx", "odt", "rtf", "rtf field", "docx field"],
)
def test_a_tick_may_be_a_private_code_or_a_field(data):
    assert text_of(data) == "Paid ☑"
