import io
import pickle

import pypdfium2
import pytest
from PIL import ImageOps
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont

from chunkchef.service.documents import unpack_boxes, write
from chunkchef.service.errors import LimitError, UnreadableError
from chunkchef.service.limits import Limits
from chunkchef.service.reading import PageRanges, ReadOptions, assemble
from chunkchef.service.reading.pdf import pdf_of_pages, read_pdf, render
from tests.support.pdfs import (
    HEIGHT,
    RESOURCES,
    SENTENCES,
    WIDTH,
    drawn,
    read,
    saved,
    sentences,
    shown,
    stream,
    text_of,
    with_character_map,
    written,
)

TABLE = "| Item | Qty | Amount |\n|---|---|---|\n| Bolts | 12 | 30.00 |\n| Nuts |  | 4.50 |"


def table(canvas):
    for y, (item, quantity, amount) in zip(
        (300, 282, 264),
        [("Item", "Qty", "Amount"), ("Bolts", "12", "30.00"), ("Nuts", "", "4.50")],
        strict=True,
    ):
        canvas.drawString(50, y, item)
        canvas.drawRightString(250, y, quantity)
        canvas.drawRightString(350, y, amount)


def numbered(count):
    return drawn(*[lambda canvas: canvas.drawString(50, 700, f"Sheet {canvas.getPageNumber()}")] * count)


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("drawn_at", [0, 90, 180, 270])
def test_a_turned_page_is_read_upright_and_its_boxes_cover_the_ink(tmp_path, rotate, drawn_at):
    def turned(canvas):
        canvas.translate(WIDTH / 2, HEIGHT / 2)
        canvas.rotate(drawn_at)
        canvas.translate(-250, -200)
        table(canvas)

    document = pypdfium2.PdfDocument(drawn(turned))
    document[0].set_rotation(rotate)
    document[0].set_cropbox(20, 30, WIDTH - 10, HEIGHT - 50)
    document.save(data := io.BytesIO())

    (page,) = read(tmp_path, data.getvalue()).pages

    assert write(page.blocks) == TABLE
    assert page.turn == (drawn_at - rotate) % 360
    ink = ImageOps.invert(render(tmp_path / "file", 1, 800).rotate(-page.turn, expand=True).convert("L"))
    for box in [box for block in page.blocks for row in block.rows for box in unpack_boxes(row.boxes)]:
        left, right = (round(x * ink.width) for x in (box.left, box.right))
        top, bottom = (round(y * ink.height) for y in (box.top, box.bottom))
        assert ink.crop((left, top, right, bottom)).getbbox()
        ink.paste(0, (left - 2, top - 2, right + 2, bottom + 2))
    assert ink.getbbox() is None


def test_a_margin_note_and_a_watermark_stay_out_of_the_table(tmp_path):
    def draw(canvas):
        table(canvas)
        canvas.rotate(35)
        canvas.drawString(250, 130, "DRAFT COPY")
        canvas.rotate(55)
        canvas.drawString(250, -20, "Form 7 of 2025")

    assert text_of(tmp_path, drawn(draw)) == f"{TABLE}\n\nForm 7 of 2025\n\nDRAFT COPY"


def test_column_heads_set_on_end_head_their_columns(tmp_path):
    def draw(canvas):
        canvas.drawString(50, 700, "Depot")
        for y, row in ((682, ("North", "10.00", "2.00")), (664, ("South", "20.00", "4.00"))):
            for x, cell in zip((50, 150, 200), row, strict=True):
                canvas.drawString(x, y, cell)
        canvas.rotate(90)
        canvas.drawString(698, -165, "Gross pay")
        canvas.drawString(698, -215, "Tax")

    assert text_of(tmp_path, drawn(draw)).startswith(
        "| Depot | Gross pay | Tax |\n|---|---|---|\n| North | 10.00"
    )


def test_text_printed_twice_for_a_bold_look_comes_once(tmp_path):
    def draw(canvas):
        table(canvas)
        canvas.translate(0.4, 0.2)
        table(canvas)

    assert text_of(tmp_path, drawn(draw)) == TABLE


@pytest.mark.parametrize("degrees", [0, 90])
def test_a_number_drawn_in_pieces_stays_whole_and_its_footnote_mark_is_no_digit_of_it(tmp_path, degrees):
    def draw(canvas):
        canvas.rotate(degrees)
        canvas.translate(0, -10 * degrees)
        x = 50
        for digit in "5,926.11":
            canvas.drawString(x, 700, digit)
            x += canvas.stringWidth(digit) - 0.7
        canvas.setFontSize(6)
        canvas.drawString(x + 0.7, 703, "2")

    assert text_of(tmp_path, drawn(draw)) == "5,926.11²"


def test_a_word_hyphenated_over_two_lines_keeps_both_parts_on_their_lines(tmp_path):
    def draw(canvas):
        canvas.drawString(50, 700, "paid in instal-")
        canvas.drawString(50, 688, "ments by June")

    assert text_of(tmp_path, drawn(draw)) == "paid in instal-\nments by June"


def test_rules_part_cells_that_nearly_touch_and_keep_wrapped_rows_together(tmp_path):
    def draw(canvas):
        canvas.grid([48, 79, 200, 260], [712, 696, 668, 652])
        for y, row in (
            (700, ("Code", "Name", "Price")),
            (686, ("10024", "Hinge", "3.10")),
            (672, ("", "Brass", "")),
            (656, ("10025", "Latch", "2.00")),
        ):
            for x, cell in zip((50, 80.5, 205), row, strict=True):
                canvas.drawString(x, y, cell)

    assert text_of(tmp_path, drawn(draw)).endswith("| 10024 | Hinge Brass | 3.10 |\n| 10025 | Latch | 2.00 |")


def test_form_values_stand_beside_their_labels(tmp_path):
    def draw(canvas):
        form = canvas.acroForm
        for y, label in ((700, "Company:"), (670, "Country:"), (640, "Exempt:"), (610, "Audited:")):
            canvas.drawString(50, y, label)
        form.textfield(name="company", value="Müller & Co", x=150, y=694, width=200, height=18)
        form.choice(
            name="country", value="DE", options=[("Germany", "DE")], x=150, y=664, width=200, height=18
        )
        form.checkbox(name="exempt", checked=True, x=150, y=637, size=12)
        form.checkbox(name="audited", checked=False, x=150, y=607, size=12)
        form.textfield(name="internal", value="unseen", x=150, y=500, annotationFlags="hidden")

    lines = [" ".join(line.split()) for line in text_of(tmp_path, drawn(draw)).splitlines() if line]

    assert lines == ["Company: Müller & Co", "Country: Germany", "Exempt: [x]", "Audited: [ ]"]


def test_typed_notes_and_comments_are_kept(tmp_path):
    def draw(canvas):
        sentences(canvas)
        canvas.freeTextAnnotation("Paid on 3 May", "/Helv 10 Tf", Rect=(50, 740, 200, 760))
        canvas.textAnnotation("Check the\nweight", Rect=(400, 690, 420, 710))

    expected = ["Paid on 3 May", "\n".join(SENTENCES), "Comment: Check the weight"]
    assert text_of(tmp_path, drawn(draw)).split("\n\n") == expected


def test_a_stamp_and_a_field_that_has_no_picture_of_its_value_are_read(tmp_path):
    data = written(
        shown("Total:"),
        page="/Annots [6 0 R 7 0 R]",
        catalog="/AcroForm << /Fields [6 0 R] >>",
        objects=[
            "<< /Subtype /Widget /FT /Tx /T (total) /V (19.90) /Rect [100 695 200 711] >>",
            "<< /Subtype /Stamp /Rect [50 400 150 420] /AP << /N 8 0 R >> >>",
            stream(shown("APPROVED", 2, 5), f"/Subtype /Form /BBox [0 0 100 20] {RESOURCES}"),
        ],
    )

    assert text_of(tmp_path, data) == "Total:  19.90\n\nAPPROVED"


def test_a_dynamic_form_fails_instead_of_giving_its_placeholder_page(tmp_path):
    catalog = "/NeedsRendering true /AcroForm << /Fields [] /XFA 6 0 R >>"
    with pytest.raises(UnreadableError, match="XFA"):
        read(tmp_path, written(shown("Please wait..."), catalog=catalog, objects=[stream("<xdp/>")]))


def test_right_to_left_text_comes_in_logical_order(tmp_path):
    letters = dict(zip(b"abcdefg", "שלוםסךה", strict=True))
    # As it stands on the page, from left to right.
    line = "1,200.50 fe INV-7 dcba"

    assert text_of(tmp_path, with_character_map(line, letters)) == "שלום INV-7 סך 1,200.50"


def test_japanese_is_read_in_lines_and_in_vertical_columns(tmp_path):
    registerFont(UnicodeCIDFont("HeiseiMin-W3"))

    def draw(canvas):
        canvas.setFont("HeiseiMin-W3", 10)
        canvas.drawString(50, 750, "請求書の合計")
        for x, column in ((300, "吾輩は猫である"), (285, "名前はまだ無い")):
            for number, letter in enumerate(column):
                canvas.drawString(x, 700 - 10 * number, letter)

    assert text_of(tmp_path, drawn(draw)) == "請求書の合計\n\n吾輩は猫である\n名前はまだ無い"


def test_a_long_file_is_split_into_ranges_that_give_all_1005_pages(tmp_path):
    path, options = saved(tmp_path, numbered(1005)), ReadOptions(workers=2)

    split = read_pdf(path, options)

    assert isinstance(split, PageRanges)
    document = assemble([read_pdf(path, options, pages) for pages in split.ranges], {})
    assert [(page.number, write(page.blocks)) for page in document.pages] == [
        (n, f"Sheet {n}") for n in range(1, 1006)
    ]


@pytest.mark.parametrize(
    ("pages", "workers", "sizes"),
    [(12, 4, [6, 6]), (200, 2, [100, 100]), (204, 2, [51] * 4), (102, 1, [51, 51])],
)
def test_each_worker_gets_as_many_pages(tmp_path, pages, workers, sizes):
    split = read_pdf(saved(tmp_path, numbered(pages)), ReadOptions(workers=workers))

    assert list(map(len, split.ranges)) == sizes


@pytest.mark.parametrize("text", ["Müller", "half a pair: \ud800"])
def test_a_reading_reaches_another_process_whole(tmp_path, text):
    reading = read_pdf(saved(tmp_path, numbered(2)), ReadOptions(ocr_always=True))
    reading.pages[1].blocks[0].rows[0].cells[0] = text

    assert reading.needs
    assert pickle.loads(pickle.dumps(reading)) == reading


def test_more_pages_than_the_limit_are_refused(tmp_path):
    assert len(read(tmp_path, numbered(3), limits=Limits(max_pages=3)).pages) == 3
    with pytest.raises(LimitError, match=r"4 pages.*CHUNKCHEF_MAX_PAGES"):
        read(tmp_path, numbered(4), limits=Limits(max_pages=3))


def test_a_password_protected_file_fails_with_that_cause(tmp_path):
    with pytest.raises(UnreadableError, match="password"):
        read(tmp_path, drawn(table, encrypt="secret"))


def test_a_file_with_only_an_owner_password_opens_and_can_be_cut(tmp_path):
    data = drawn(table, encrypt=StandardEncryption("", ownerPassword="secret", canCopy=0, strength=128))

    assert text_of(tmp_path, data) == TABLE
    assert text_of(tmp_path, pdf_of_pages(saved(tmp_path, data), [1])) == TABLE


@pytest.mark.parametrize("share", [0.01, 0.3, 0.6, 0.9, 0.99])
def test_a_truncated_file_fails_with_that_cause(tmp_path, share):
    data = numbered(20)
    with pytest.raises(UnreadableError, match="truncated"):
        read(tmp_path, data[: int(len(data) * share)])


def test_a_file_cut_off_in_a_later_revision_is_not_passed_off_as_its_first(tmp_path):
    with pytest.raises(UnreadableError, match="truncated"):
        read(tmp_path, drawn(table) + b"90 0 obj\n<< /Length 90000 >>\nstream\n" + b"x" * 20_000)


@pytest.mark.parametrize("padding", [b"\0" * 20_000, b"\r\n<html></html>"], ids=["zeros", "markup"])
def test_padding_after_the_end_does_no_harm(tmp_path, padding):
    assert text_of(tmp_path, drawn(table) + padding) == TABLE


def test_a_damaged_page_is_named_and_the_others_are_read(tmp_path):
    data = numbered(2).replace(b"/Count 2", b"/Count 3")

    assert [(write(page.blocks), page.error) for page in read(tmp_path, data).pages] == [
        ("Sheet 1", ""),
        ("Sheet 2", ""),
        ("", "page 3 is damaged"),
    ]


def test_embedded_files_are_named_in_a_warning(tmp_path):
    document = pypdfium2.PdfDocument(drawn(table))
    document.new_attachment("factur-x.xml").set_data(b"<invoice/>")
    document.save(data := io.BytesIO())

    (warning,) = read(tmp_path, data.getvalue()).warnings

    assert "factur-x.xml" in warning


def test_chosen_pages_are_cut_out_in_order(tmp_path):
    assert text_of(tmp_path, pdf_of_pages(saved(tmp_path, numbered(5)), [2, 5])) == "Sheet 2\n\nSheet 5"


def test_a_page_is_drawn_at_the_size_asked_for_and_a_missing_one_is_refused(tmp_path):
    path = saved(tmp_path, numbered(1))

    assert render(path, 1, 1000).size == (750, 1000)
    with pytest.raises(UnreadableError, match="no page 2"):
        render(path, 2, 1000)


def test_text_printed_in_several_passes_keeps_its_digits_in_order(tmp_path):
    # The name is printed twice, and the point of 1.9 after its digits.
    line = "[(Northwind ) 4779 (Northwind) -5000 (1) -278 (9) 834 (.)] TJ T*"

    text = text_of(tmp_path, written(f"BT /F1 10 Tf 20 TL 50 700 Td {line} {line} {line} ET"))

    assert text.count("Northwind") == text.count("1.9") == 3


def test_an_accent_printed_over_a_letter_joins_it_but_an_apostrophe_does_not(tmp_path):
    content = r"BT /F1 10 Tf 50 700 Td [(Geb) -110 (\250) 443 (uhr d\264achat)] TJ ET"

    reading = read(tmp_path, written(content, font="/Encoding /WinAnsiEncoding"))

    assert write(reading.pages[0].blocks) == "Gebühr d´achat"
