import io
import random
import struct
import zipfile

import docx
import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from pptx.enum.shapes import PROG_ID

from chunkchef.service.documents import write
from chunkchef.service.errors import ChunkChefError, LimitError, UnreadableError
from chunkchef.service.reading import Recognized, assemble
from tests.support.formats import document_of, png, reading_of, repacked, sample, saved, text_of

LETTER = """Northwind Traders Ltd

# Invoice INV_2024*7

Payable in thirty days.[^1]

Grüße, Счёт, 請求書

See our terms. Was ~~19.99~~ now 9.99 <https://example.com/terms>

Customer number 8841

1. Deliver

  a) By road

2. Assemble

| Item | Note | Amount |
|---|---|---|
| Bolt |  | 12.50 |
| Bolt | M8\\|M10 zinc | 3.00 |
| Total |  | 15.50 |

Before the scan.

Receipt 4711

After the scan.

[^1]: Counted from delivery.

Comment: Check the address.

IBAN DE02 1203 0000"""
SAMPLES = [
    *(f"letter.{suffix}" for suffix in ("docx", "doc", "odt", "rtf")),
    *(f"orders.{suffix}" for suffix in ("xlsx", "xls", "ods")),
    *(f"review.{suffix}" for suffix in ("pptx", "ppt", "odp")),
]
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def word_body(body, prolog=""):
    part = f"{prolog}<w:document {WORD}><w:body>{body}</w:body></w:document>"
    return repacked(saved(docx.Document()), {"word/document.xml": part})


@pytest.mark.parametrize("suffix", ["docx", "doc", "odt", "rtf"])
def test_a_letter_keeps_everything_but_its_tracked_deletion(suffix):
    assert text_of(sample(f"letter.{suffix}"), "wrong.pdf") == LETTER


@pytest.mark.parametrize("suffix", ["docx", "doc"])
def test_form_fields_stacked_headers_and_nested_tables(suffix):
    lines = text_of(sample(f"form.{suffix}")).split("\n")
    assert {
        "Express [x]",
        "Insured [ ]",
        "Currency CHF",
        "Area 10²",
        "| Region | 2023 Units | 2023 Sum | 2024 Units | 2024 Sum |",
        "| South |  |  | 3 | 31.50 |",
        "| Desk | legs, 4; top, 1 | 99.00 |",
    } <= set(lines)


@pytest.mark.parametrize("suffix", ["pptx", "ppt", "odp"])
def test_each_slide_is_a_page_with_its_notes_tables_and_scans(suffix):
    first, second, third = (write(page.blocks) for page in document_of(sample(f"review.{suffix}")).pages)
    assert (
        first.replace("- ", "") == "# Quarter review\n\nSales grew\n\nCosts fell\n\nNotes: Mention the audit"
    )
    assert second == "| Item | Note | Amount |\n|---|---|---|\n| Bolt |  | 12.50 |\n| Nut | zinc | 3.00 |"
    assert third == "# Receipt\n\nReceipt 4711"


def test_long_tables_and_content_controls_keep_their_order():
    def paragraph(text):
        return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"

    rows = "".join(
        f"<w:tr><w:tc>{paragraph('Bolt')}</w:tc><w:tc>{paragraph(n)}</w:tc></w:tr>" for n in range(1500)
    )
    control = f"<w:sdt><w:sdtContent>{paragraph('Between')}</w:sdtContent></w:sdt>"
    table = "|  |  |\n|---|---|\n" + "\n".join(f"| Bolt | {n} |" for n in range(1500))
    body = f"<w:tbl>{rows}</w:tbl>{control}<w:tbl>{rows}</w:tbl>{paragraph('End')}"
    assert text_of(word_body(body)) == f"{table}\n\nBetween\n\n{table}\n\nEnd"


def test_rtf_text_is_in_its_fonts_code_page():
    rtf = r"{\rtf1{\fonttbl{\f0\fcharset204 A;}{\f1\fcharset128 B;}}\f0\'d1\'f7\'b8\'f2 {\f1\'95\\}\u8364?}"
    assert text_of(rtf) == "Счёт 表€"


def test_a_repeated_scan_is_one_need_and_an_icon_none():
    letter = docx.Document()
    for picture in (png(600, 400), png(32, 32), png(600, 400)):
        letter.add_paragraph("Text")
        letter.add_picture(io.BytesIO(picture))
    reading = reading_of(saved(letter))
    (need,) = reading.needs

    def page(result):
        return assemble([reading], {need.key: result}).pages[0]

    assert write(page(Recognized(text="Scan")).blocks) == "Text\n\nScan\n\nText\n\nText\n\nScan"
    assert (write(page(Recognized()).blocks), page(Recognized()).error) == ("Text\n\nText\n\nText", "")
    assert page(Recognized(error="timed out")).error == "picture 1 on page 1 could not be read: timed out"


def test_a_book_has_a_page_for_each_chapter():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as book:
        book.writestr("mimetype", "application/epub+zip")
        book.writestr("META-INF/container.xml", '<container><rootfile full-path="a/b.opf"/></container>')
        items = '<item id="1" href="c%201.html"/><item id="2" href="gone.html"/>'
        book.writestr("a/b.opf", f'<package>{items}<itemref idref="1"/><itemref idref="2"/></package>')
        book.writestr("a/c 1.html", '<h1>One</h1><img src="../scan.png"/>')
        book.writestr("scan.png", png(600, 400))
    first, second = document_of(file.getvalue()).pages
    assert write(first.blocks) == "# One\n\nReceipt 4711"
    assert "gone.html is missing" in second.error


def test_ocr_always_reads_directly_and_says_so():
    document = document_of(sample("letter.docx"), ocr_always=True)
    assert document.text == LETTER
    assert "read directly" in document.warnings[0]


@pytest.mark.parametrize("name", ["orders.xlsx", "orders.xls", "orders.ods", "review.pptx", "review.ppt"])
def test_the_page_limit_applies(name):
    with pytest.raises(LimitError, match="MAX_PAGES"):
        reading_of(sample(name), max_pages=1)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_truncated_file_is_refused(name):
    data = sample(name)
    with pytest.raises(UnreadableError, match="truncated or damaged"):
        reading_of(data[: len(data) // 2], name)


@pytest.mark.parametrize("name", ["letter.doc", "orders.xls"])
def test_random_damage_never_gives_an_unexplained_error(name):
    generator, refusals = random.Random(1), 0
    for _ in range(30):
        data = bytearray(sample(name))
        for _ in range(30):
            data[generator.randrange(512, len(data))] = generator.randrange(256)
        try:
            assert reading_of(data).pages
        except ChunkChefError:
            refusals += 1
    assert refusals


def test_password_protected_files_are_named_as_such():
    word = bytearray(sample("letter.doc"))
    word[word.index(b"\xec\xa5") + 11] |= 1
    stream_name = "EncryptedPackage".encode("utf-16-le").ljust(64, b"\0") + b"\x22\0"
    wrapped = bytearray(sample("letter.doc"))
    entry = wrapped.index("WordDocument".encode("utf-16-le"))
    wrapped[entry : entry + 66] = stream_name
    writer = repacked(sample("letter.odt"), {"META-INF/manifest.xml": "<m><encryption-data/></m>"})
    for data in (word, wrapped, writer):
        with pytest.raises(UnreadableError, match="password-protected"):
            reading_of(data)


def test_zip_bombs_and_entities_are_refused():
    with pytest.raises(UnreadableError, match="zip bomb"):
        reading_of(word_body(" " * 20_000_000))
    with pytest.raises(UnreadableError, match="entities"):
        reading_of(word_body("&a;", '<!DOCTYPE d [<!ENTITY a "aaaa">]>'))


def test_charts_and_embedded_workbooks_are_read():
    deck = pptx.Presentation()
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    chart = CategoryChartData()
    chart.categories = ["North"]
    chart.add_series("Sales", [12.5])
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, chart)
    shapes.add_ole_object(io.BytesIO(sample("orders.xlsx")), PROG_ID.XLSX, 0, 999)
    lines = text_of(saved(deck)).split("\n")
    assert {"| North | 12.5 |", "| CHF | 0.95 |", "Receipt 4711"} <= set(lines)


def test_the_text_of_a_pasted_metafile_needs_no_ocr():
    def label(x, y, text):
        return struct.pack("<II28xiiIII", 84, 56 + 2 * len(text), x, y, len(text), 56, 0) + text.encode(
            "utf-16-le"
        )

    drawing = struct.pack("<II32x4s", 1, 44, b" EMF") + label(90, 5, "2.50") + label(0, 5, "Bolt")
    assert text_of(rf"{{\rtf1{{\pict\emfblip {drawing.hex()}}}}}") == "Bolt 2.50"


def test_a_pictures_description_is_kept_unless_it_names_a_file():
    document = docx.Document()
    for description in ("Signed by the buyer", r"C:\Scans\page one.png"):
        document.add_picture(io.BytesIO(png(9, 9)))._inline.docPr.set("descr", description)
    assert text_of(saved(document)) == "Signed by the buyer"


def test_ticks_and_signs_of_symbol_fonts_become_characters():
    run = '<w:r><w:rPr><w:rFonts w:ascii="{}"/></w:rPr><w:t>{}</w:t></w:r>'.format
    runs = run("Wingdings", "\uf0fc\uf071") + run("Symbol", "\uf071=9\uf0b0")
    assert text_of(word_body(f"<w:p>{runs}</w:p>")) == "✓☐θ=9°"


def test_a_charts_small_values_have_its_format():
    deck, chart = pptx.Presentation(), CategoryChartData(number_format="0.0%")
    chart.categories = ["North"]
    chart.add_series("Share", [0.086])
    deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, chart)
    part = deck.slides[0].shapes[0].chart.part
    # As Excel writes every value below 0.1.
    markup = part.blob.replace(b"0.086", b"8.5999999999999993E-2")
    assert text_of(repacked(saved(deck), {part.partname[1:]: markup})).endswith("| North | 8.6% |")
