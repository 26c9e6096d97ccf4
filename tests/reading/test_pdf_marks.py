"""What a page says by drawing: lines through text, ticks, watermarks and raised marks."""

import re

import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.pdfmetrics import stringWidth

from tests.support.dashboards import chromium
from tests.support.pdfs import SENTENCES, drawn, shown, stream, text_of, with_character_map, written

PRICES = shown("249.00 199.00")
ROWS = "\n".join(f"Item {number} costs {number}.50" for number in range(4))


def words(folder, content, **more):
    return " ".join(text_of(folder, written(content, **more)).lstrip("#").split())


@pytest.mark.parametrize(
    "line",
    [
        "50 703 m 80.6 703 l S",
        "50 702 30.6 0.6 re f",
        "1 0 0 RG 48 704 m 82 704 l S",
        "50 702 m 80.6 702 l 50 704 m 80.6 704 l S",
        "49 699 m 81 708 l S",
        "50 699 m 80 708 l 50 708 m 80 699 l S",
        "q 30.6 0 0 0.6 50 702.7 cm BI /W 1 /H 1 /BPC 1 /IM true /F /AHx ID 00> EI Q",
        "[2 1] 0 d 50 703 m 80.6 703 l S",
        "q 0 0 600 703.2 re W n 50 703 m 80.6 703 l S Q",
    ],
    ids=["stroked", "filled", "red", "double", "slanted", "crossed", "a picture", "dashed", "cut a little"],
)
def test_a_line_through_a_price_marks_it(tmp_path, line):
    assert words(tmp_path, f"{PRICES} {line}") == "~~249.00~~ 199.00"


@pytest.mark.parametrize(
    "line",
    [
        "50 698.5 m 80.6 698.5 l S",
        "50 700.5 m 80.6 700.5 l S",
        "50 706 m 80.6 706 l S",
        "1 G 50 703 m 80 703 l S",
        "46 703 m 50 712 l 82 712 l S",
        "q 0 0 600 701.4 re W n 50 703 m 80 703 l S Q",
        "q 0 0 600 699 re W n 49 697 m 81 709 l S Q",
    ],
    ids=["underline", "on the baseline", "along the top", "white", "bent", "clipped", "slanted and clipped"],
)
def test_other_lines_do_not(tmp_path, line):
    assert words(tmp_path, f"{PRICES} {line}") == "249.00 199.00"


def test_only_the_letters_under_the_line_are_marked(tmp_path):
    assert words(tmp_path, f"{shown('1215 or two more')} 50 703 m 61 703 l S 86 703 m 128 703 l S") == (
        "~~12~~15 or ~~two more~~"
    )


def test_a_strike_out_added_in_a_viewer_marks_its_text(tmp_path):
    note = "<< /Subtype /StrikeOut /Rect [50 697 81 709] /QuadPoints [50 709 81 709 50 697 81 697] >>"
    assert words(tmp_path, PRICES, page="/Annots [6 0 R]", objects=[note]) == "~~249.00~~ 199.00"


def test_a_long_line_cancels_a_row_but_a_forms_misplaced_lines_do_not(tmp_path):
    lines = [f"30 {703 - 13 * row} m 400 {703 - 13 * row} l S" for row in range(4)]
    assert "0.50 ~~Item 1 costs 1.50~~ Item 2" in words(tmp_path, f"{shown(ROWS)} {lines[1]}")
    assert "~" not in words(tmp_path, f"{lines[1]} {shown(ROWS)}")
    assert "~" not in words(tmp_path, f"{shown(ROWS)} {' '.join(lines)}")


def square(canvas, x, y):
    canvas.rect(x, y, 9, 9)


def four_lines(canvas, x, y):
    for ends in ((0, 0, 9, 0), (0, 9, 9, 9), (0, 0, 0, 9), (9, 0, 9, 9)):
        canvas.line(x + ends[0], y + ends[1], x + ends[2], y + ends[3])


def rounded(canvas, x, y):
    canvas.roundRect(x, y, 9, 9, 2)


def circle(canvas, x, y):
    canvas.circle(x + 4.5, y + 4.5, 4.5)


def cross(canvas, x, y):
    canvas.lines([(x, y, x + 9, y + 9), (x, y + 9, x + 9, y)])


def tick(canvas, x, y):
    (path := canvas.beginPath()).moveTo(x + 1.5, y + 4.5)
    path.lineTo(x + 4, y + 1.5)
    path.lineTo(x + 8, y + 8)
    canvas.drawPath(path)


def tick_in_two_strokes(canvas, x, y):
    canvas.line(x + 2, y + 4.5, x + 4, y + 2)
    canvas.line(x + 4, y + 2, x + 8, y + 8)


def dot(canvas, x, y):
    canvas.circle(x + 4.5, y + 4.5, 2, stroke=0, fill=1)


def inner_square(canvas, x, y):
    canvas.rect(x + 2, y + 2, 5, 5, stroke=0, fill=1)


def letter(canvas, x, y):
    canvas.drawString(x + 1.2, y + 1, "X")


def dingbat(canvas, x, y):
    canvas.setFont("ZapfDingbats", 9)
    canvas.drawString(x + 1, y + 1, "✔")
    canvas.setFont("Helvetica", 10)


def small_v(canvas, x, y):
    canvas.drawString(x + 2, y + 2, "v")


def picture(canvas, x, y):
    canvas.drawImage(ImageReader(Image.new("L", (4, 4))), x + 1, y + 1, 7, 7)


def white_on_black(canvas, x, y):
    for grey, inset in ((0, 0), (1, 1.3)):
        canvas.setFillGray(grey)
        canvas.rect(x + inset, y + inset, 9 - 2 * inset, 9 - 2 * inset, stroke=0, fill=1)
    canvas.setFillGray(0)


@pytest.mark.parametrize("outline", [square, four_lines, rounded, circle, white_on_black])
@pytest.mark.parametrize(
    "mark", [cross, tick, tick_in_two_strokes, dot, inner_square, letter, dingbat, small_v, picture]
)
def test_drawn_boxes_are_read_as_ticked_or_empty(tmp_path, outline, mark):
    def draw(canvas):
        for y, label in ((700, "Sweep"), (682, "Flush"), (664, "Seal")):
            outline(canvas, 50, y - 1)
            canvas.drawString(66, y, label)
        mark(canvas, 50, 681)

    assert " ".join(text_of(tmp_path, drawn(draw)).split()) == "[ ] Sweep [x] Flush [ ] Seal"


def test_a_box_after_its_label_is_not_joined_to_the_next_label(tmp_path):
    def draw(canvas):
        for x, label in ((50, "Yes"), (110, "No")):
            canvas.drawString(x, 700, label)
            square(canvas, x + 38, 699)
        cross(canvas, 88, 699)

    assert text_of(tmp_path, drawn(draw)) == "Yes  [x]  No  [ ]"


def test_a_tick_without_a_box_is_kept(tmp_path):
    def draw(canvas):
        canvas.drawString(50, 700, "Paid")
        tick(canvas, 100, 699)

    assert text_of(tmp_path, drawn(draw)).split() == ["Paid", "✓"]


def boxes_for_a_date(canvas, x, y):
    for place in range(3):
        square(canvas, x - 10 * place, y)


def chart_key(canvas, x, y):
    canvas.setFillColorRGB(*((0.7, 0.8, 0.9) if y > 690 else (0.8, 0.1, 0.1)))
    canvas.rect(x, y, 9, 9, stroke=0, fill=1)
    canvas.setFillGray(0)


def narrow_cell(canvas, x, y):
    square(canvas, x, y)
    canvas.rect(x + 9, y, 90, 9)


@pytest.mark.parametrize("shape", [circle, dot, inner_square, boxes_for_a_date, chart_key, narrow_cell])
def test_bullets_keys_and_cells_are_no_check_boxes(tmp_path, shape):
    def draw(canvas):
        for y, label in ((700, "North"), (682, "South")):
            shape(canvas, 50, y - 1)
            canvas.drawString(66, y, label)

    assert text_of(tmp_path, drawn(draw)).split() == ["North", "South"]


@pytest.mark.parametrize("step", [(0, -18), (90, 0)], ids=["column", "row"])
@pytest.mark.parametrize(("greys", "boxes"), [((0, 1, 0.5), []), ((0, 1, 0), ["[x]", "[ ]", "[x]"])])
@pytest.mark.parametrize("inset", [0, 0.8])
def test_squares_of_several_colours_are_a_charts_keys(tmp_path, inset, step, greys, boxes):
    def draw(canvas):
        for number, grey in enumerate(greys):
            x, y = 50 + number * step[0], 700 + number * step[1]
            canvas.setFillGray(grey)
            canvas.rect(x + inset, y - 1 + inset, 7 - 2 * inset, 7 - 2 * inset, stroke=0, fill=1)
            canvas.rect(x, y - 1, 7, 7)
            canvas.setFillGray(0)
            canvas.drawString(x + 14, y, "Region")

    assert re.findall(r"\[.\]", text_of(tmp_path, drawn(draw))) == boxes


@pytest.mark.parametrize("has_letter", [False, True], ids=["a smaller square", "a letter"])
def test_boxes_that_are_ticked_in_several_colours_are_no_keys(tmp_path, has_letter):
    def draw(canvas):
        for y, grey in ((700, 0), (682, None), (664, 0.5)):
            canvas.setFillGray(grey or 0)
            canvas.rect(50, y - 1, 10, 10, fill=has_letter and grey is not None)
            if grey is not None and has_letter:
                canvas.setFillGray(1)
                canvas.drawString(52, y + 1, "x")
            elif grey is not None:
                canvas.rect(52, y + 1, 6, 6, stroke=0, fill=1)
            canvas.setFillGray(0)
            canvas.drawString(66, y, "Brakes")

    assert re.findall(r"\[.\]", text_of(tmp_path, drawn(draw))) == ["[x]", "[ ]", "[x]"]


def price_list(canvas):
    for number, row in enumerate([("Item", "Qty", "Amount"), *[("Wall plug", "20", "11.00")] * 5]):
        for x, cell in zip((50, 330, 400), row, strict=True):
            canvas.drawString(x, 700 - 16 * number, cell)


@pytest.mark.parametrize(
    ("x", "size", "grey"),
    [(60, 60, 0.85), (60, 18, 0), (130, 40, 0.8)],
    ids=["pale", "black", "between columns"],
)
def test_a_level_watermark_comes_after_the_table(tmp_path, x, size, grey):
    def draw(canvas):
        price_list(canvas)
        canvas.setFont("Helvetica-Bold", size)
        canvas.setFillGray(grey)
        canvas.drawString(x, 650, "A COPY")

    assert text_of(tmp_path, drawn(draw)) == text_of(tmp_path, drawn(price_list)) + "\n\nA COPY"


def test_a_large_pale_title_beside_an_address_stays_in_its_place(tmp_path):
    def draw(canvas):
        for number, sentence in enumerate(SENTENCES):
            canvas.drawString(250, 760 - 13 * number, sentence)
        price_list(canvas)
        canvas.setFont("Helvetica-Bold", 36)
        canvas.setFillGray(0.7)
        canvas.drawString(50, 735, "INVOICE")

    text = text_of(tmp_path, drawn(draw))
    assert text.index("INVOICE") < text.index("Wall plug")


def raised(text, size=6, rise=4):
    return f"/F1 {size} Tf {rise} Ts ({text}) Tj /F1 10 Tf 0 Ts"


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (f"(Fee 250) Tj {raised(1)}", "Fee 250¹"),
        (f"(Fee 250) Tj {raised(12, 8, 3)} (, net) Tj", "Fee 250¹², net"),
        (f"(Fee 250) Tj {raised(1)} (\\).) Tj", "Fee 250¹)."),
        (f"(Fee 250 ) Tj {raised(1)}", "Fee 250¹"),
        (f"(12 m) Tj {raised(2)} ( of 10) Tj {raised(-6)}", "12 m² of 10⁻⁶"),
        (f"(See ) Tj {raised(1)} (250) Tj", "See ¹250"),
        (f"(1) Tj {raised('st')} ( May) Tj", "1st May"),
        (f"(Order ) Tj {raised(20417)}", "Order 20417"),
        (f"(Box 7 ) Tj {raised(12, 7, 1)}", "Box 7 12"),
    ],
)
def test_a_raised_mark_stays_raised_on_its_word(tmp_path, line, text):
    assert words(tmp_path, f"BT /F1 10 Tf 50 700 Td {line} ET") == text


@pytest.mark.parametrize("bold_by", [0, 0.3])
def test_an_italic_ff_printed_letter_by_letter_keeps_both(tmp_path, bold_by):
    def draw(canvas):
        canvas.setFont("Times-Italic", 10)
        line = "staff effect if off"
        for at, sign in enumerate(line):
            for shift in {0, bold_by}:
                canvas.drawString(50 + stringWidth(line[:at], "Times-Italic", 10) + shift, 700, sign)

    assert text_of(tmp_path, drawn(draw)) == "staff effect if off"


def test_a_page_printed_by_a_browser_reads_as_it_looks(tmp_path):
    html = """<style>body { font: 13px sans-serif; print-color-adjust: exact }</style>
        <p>Due <span style="position: relative">14 March<span
           style="position: absolute; left: 0; background: white; width: 90px">28 April</span></span>
        <p>Was <s>249.00</s> now <mark>199.00</mark> <u>net</u> <span style="color: white">151.17</span>
        <p style="background: linear-gradient(#123, #456); color: white">Fee 250<sup>1</sup>, paid
        <p><input type=checkbox checked> Sweep <input type=checkbox> Flush
        <p><input type=radio> Cash <input type=radio checked> Card
        <p><input type=checkbox disabled checked> Gas <input type=checkbox disabled> Oil
        <p style="letter-spacing: 2px">Payment of the total"""
    with chromium() as browser:
        (tab := browser.new_page()).set_content(html)
        text = text_of(tmp_path, tab.pdf(print_background=True))

    assert " ".join(text.replace("|", " ").replace("---", " ").split()) == (
        "Due 28 April Was ~~249.00~~ now 199.00 net Fee 250¹, paid [x] Sweep [ ] Flush [ ] Cash [x] Card"
        " [x] Gas [ ] Oil Payment of the total"
    )


def test_a_questionnaire_of_hundreds_of_boxes_keeps_each(tmp_path):
    def draw(canvas):
        for row in range(50):
            for column in range(6):
                square(canvas, x := 30 + 90 * column, y := 760 - 14 * row)
                canvas.drawString(x + 14, y + 1, f"Q{row}-{column}")
                if row % 6 == column:
                    cross(canvas, x, y)

    text = text_of(tmp_path, drawn(draw))

    assert (text.count("[x]"), text.count("[ ]"), "[x] Q7-1" in text) == (50, 250, True)


def test_a_box_in_a_column_of_boxes_after_labels_is_not_joined_to_a_label_that_has_none(tmp_path):
    def draw(canvas):
        for y, labels in ((700, ("Gas", "Oil")), (684, ("Coal", "Wood")), (668, ("Peat", "Sun"))):
            canvas.drawString(50, y, labels[0])
            square(canvas, 100, y - 1)
            canvas.drawString(122, y, labels[1])
            if y > 668:
                square(canvas, 180, y - 1)
        cross(canvas, 100, 667)

    assert "| Peat | [x] | Sun |" in text_of(tmp_path, drawn(draw))


LABELS = f"{shown('Sweep', 66)} {shown('Flush', 66, 682)}"


def test_a_line_through_one_small_digit_marks_it(tmp_path):
    assert words(tmp_path, "BT /F1 7 Tf 50 700 Td (Qty 1 2) Tj ET 62.8 701.8 3.9 0.4 re f") == "Qty ~~1~~ 2"


@pytest.mark.parametrize("kind", ["Ink", "Line"])
def test_strokes_added_in_a_viewer_strike_out_and_tick(tmp_path, kind):
    note = f"<< /Subtype /{kind} /Rect [40 670 100 720] /AP << /N 7 0 R >> >>"
    look = stream(
        "66 703 m 96 703 l S 51.5 685 m 54 682 l 58 689 l S", "/Subtype /Form /BBox [40 670 100 720]"
    )
    content = f"{LABELS} 50 699 9 9 re S 50 681 9 9 re S"
    assert words(tmp_path, content, page="/Annots [6 0 R]", objects=[note, look]) == "[ ] ~~Sweep~~ [x] Flush"


@pytest.mark.parametrize(
    "boxes",
    [
        "50 699 9 9 re S 50 681 9 9 re 50 681 m 59 690 l 50 690 m 59 681 l S",
        "50 699 9 9 re 51 700 7 7 re f* 50 681 9 9 re 51 685 m 54 682 l 58 688 l 57 689 l 54 684 l f*",
    ],
    ids=["crossed", "cut out"],
)
def test_a_box_that_is_one_path_with_its_tick_is_ticked(tmp_path, boxes):
    assert words(tmp_path, f"{LABELS} {boxes}") == "[ ] Sweep [x] Flush"


@pytest.mark.parametrize(
    ("face", "letters", "signs"),
    [
        ("Wingdings-Regular", r"o \250 x \376 \374", "☐ ☐ ☒ ☑ ✓"),
        ("ABCDEF+Wingdings#202", r"\243 R T P", "☐ ☑ ☒ ✓"),
        ("Webdings", "c a", "☐ ✓"),
        ("Wingdings3", "o x", "o x"),
        ("Helvetica", "o x R", "o x R"),
    ],
)
def test_the_letters_of_a_symbol_font_are_read_as_they_show(tmp_path, face, letters, signs):
    assert words(tmp_path, shown(letters), face=face, font="/Encoding /WinAnsiEncoding") == signs


def test_a_logo_of_four_squares_is_no_check_box(tmp_path):
    squares = " ".join(f"{x} {y} 4 4 re" for x in (50, 55) for y in (699, 704))
    assert words(tmp_path, f"{LABELS} {squares} f") == "Sweep Flush"


def test_a_struck_row_keeps_its_close_cells_apart(tmp_path):
    def draw(canvas):
        canvas.grid([50, 93, 120, 160], [712, 697, 682, 667])
        rows = [("Item", "Qty", "Price"), ("Bolt long", "4", "3.20"), ("Nut", "5", "1.10")]
        for y, row in zip((701, 686, 671), rows, strict=True):
            for x, cell in zip((52, 95, 122), row, strict=True):
                canvas.drawString(x, y, cell)
        canvas.line(52, 689, 142, 689)

    assert "| ~~Bolt long~~ | ~~4~~ | ~~3.20~~ |" in text_of(tmp_path, drawn(draw))


def test_a_raised_digit_that_is_painted_last_is_no_digit_of_its_number(tmp_path):
    mark = "BT /F1 7 Tf 66.7 702.3 Td (4) Tj ET"

    assert words(tmp_path, f"{shown('750')} {shown('Net', 50, 600)} {mark}") == "750⁴ Net"


def test_marks_and_struck_prices_stay_apart_on_a_page_with_words_printed_twice(tmp_path):
    lines = "\n".join("ABCDEFG")
    bold = f"{shown(lines, 50, 790)} {shown(lines, 50.3, 790)}"
    fee = f"BT /F1 10 Tf 50 680 Td (250) Tj {raised(1)} ET"
    prices = f"{shown('1915', 50, 650)} 0.5 w 50 653 m 61 653 l S"

    assert words(tmp_path, f"{bold} {fee} {prices}") == "A B C D E F G 250¹ ~~19~~ 15"


def test_the_stem_of_a_letter_in_outline_parts_no_cells(tmp_path):
    def title(foot):
        stem = f"72.5 {foot} 1 {712 - foot} re f"
        return text_of(tmp_path, written(f"{stem} BT /F1 16 Tf 40 700 Td (Total sales) Tj ET"))

    assert (title(700), title(695)) == ("Total sales", "Total  sales")


def test_the_signs_of_the_symbol_font_are_read_where_the_file_has_them_as_private_codes(tmp_path):
    data = with_character_map("a b5 7c", {97: "\uf0b3", 98: "\uf02d", 99: "\uf0b0"})
    assert text_of(tmp_path, data.replace(b"/Helvetica", b"/ABCDEF+SymbolMT")) == "≥ −5 7°"
