"""What is read is what a person sees: hidden text is left out, and text that shows is never lost."""

import io
import zlib

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from chunkchef.service.reading.pdf.layers import may_have_layers
from tests.support.pdfs import (
    RESOURCES,
    drawn,
    picture_of_sentences,
    read,
    saved,
    shown,
    stream,
    text_of,
    written,
)

TITLE = shown("Invoice 17", y=750)
TOTAL = shown("Total 1,250.00")
BOX = "48 695 90 16 re"
STATES = (
    "/ExtGState << /Clear << /ca 0 >> /Half << /ca 0.6 >> /Multiply << /BM /Multiply >> >>"
    " /Shading << /Dark << /ShadingType 2 /ColorSpace /DeviceGray /Coords [0 0 600 0]"
    " /Function << /FunctionType 2 /Domain [0 1] /C0 [0] /C1 [0.4] /N 1 >> >> >>"
)
LAYERS = "/OCProperties << /OCGs [6 0 R 7 0 R] /D << /OFF [6 0 R] >> >>"
OFF_AND_ON = ["<< /Type /OCG /Name (Off) >>", "<< /Type /OCG /Name (On) >>"]


def words(folder, content, **more):
    more.setdefault("resources", STATES)
    return " ".join(text_of(folder, written(f"{TITLE} {content}", **more)).replace("#", "").split()[2:])


@pytest.mark.parametrize(
    "content",
    [
        f"1 g {TOTAL}",
        f"0.97 g {TOTAL}",
        f"0 0 0 0 k {TOTAL}",
        f"/Clear gs {TOTAL}",
        f"3 Tr {TOTAL}",
        f"0 g {BOX} f {TOTAL}",
        f"0.8 0.9 1 rg {BOX} f {TOTAL}",
        f"0 g {BOX} f 1 g {BOX} f {TOTAL}",
        f"{TOTAL} 1 g {BOX} f",
        f"{TOTAL} 0 g {BOX} B",
        f"{TOTAL} 1 g 45 692 m 140 692 l 150 700 150 705 140 715 c 45 715 l f",
        f"{TOTAL} 1 g 48 700.5 90 12 re f",
        f"{TOTAL} q 90 0 0 16 48 695 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID FF> EI Q",
        f"48 720 90 16 re W n {TOTAL}",
        f"{TOTAL} 1 G 14 w 45 703 m 140 703 l S",
        f"{TOTAL} 1 G 12 w 1 J 52 703 m 70 704 100 702 112 703 c 100 703 70 704 52 703 c S",
        f"{TOTAL} q {BOX} W n /Dark sh Q",
        "BT /F1 0.5 Tf 50 700 Td (Total 1,250.00) Tj ET",
        "BT /F1 1.4 Tf 50 700 Td (1,250.00) Tj ET",
        f"0.05 0 0 0.05 50 600 cm {TOTAL}",
        f"0 0.05 -0.05 0 150 600 cm {TOTAL}",
        f"0.03 0.03 -0.03 0.03 150 600 cm {TOTAL}",
    ],
    ids=[
        "white",
        "nearly white",
        "no ink",
        "transparent",
        "unpainted",
        "black on black",
        "blue on blue",
        "white on a white box on black",
        "painted over",
        "blacked out",
        "under a rounded shape",
        "all but its feet covered",
        "under a blank picture",
        "clipped away",
        "under a white stroke",
        "scribbled over",
        "under a gradient",
        "tiny",
        "just too small",
        "scaled down",
        "tiny and turned",
        "tiny and slanted",
    ],
)
def test_text_that_does_not_show_is_left_out_with_a_warning(tmp_path, content):
    assert words(tmp_path, content) == ""
    (warning,) = read(tmp_path, written(f"{TITLE} {content}", resources=STATES)).warnings
    assert "does not show" in warning


@pytest.mark.parametrize(
    "content",
    [
        f"0.9 g {TOTAL}",
        f"0 0 0.4 rg {BOX} f 1 g {TOTAL}",
        f"q {BOX} W n /Dark sh Q 1 g {TOTAL}",
        f"q 90 0 0 16 48 695 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 20> EI Q 1 g {TOTAL}",
        f"18 w 40 703 m 200 703 l S 1 g {TOTAL}",
        f"1 g 0.3 w 2 Tr {TOTAL}",
        f"{TOTAL} /Multiply gs 1 1 0 rg {BOX} f",
        f"{TOTAL} /Half gs 1 1 0 rg {BOX} f",
        f"{TOTAL} 40 690 110 26 re 42 692 106 22 re f*",
        f"{TOTAL} 1 g {BOX} f 0 g {TOTAL}",
        f"48 702 90 16 re W n {TOTAL}",
        f"q 7 Tr {TOTAL} /Dark sh Q",
        "BT /F1 1.6 Tf 50 700 Td (Total 1,250.00) Tj ET",
        f"1 1 0 RG 8 w 50 703 m 112 703 l S {TOTAL}",
    ],
    ids=[
        "pale",
        "white on navy",
        "white on a gradient",
        "white on a picture",
        "white on a thick line",
        "outlined",
        "highlighted",
        "under a clear tint",
        "framed afterwards",
        "covered and printed again",
        "its feet cut off",
        "filled with a gradient",
        "small",
        "on a marker's stroke",
    ],
)
def test_text_that_shows_is_kept(tmp_path, content):
    assert words(tmp_path, content) == "Total 1,250.00"
    assert not read(tmp_path, written(f"{TITLE} {content}", resources=STATES)).warnings


def letter_by_letter(text):
    return "BT /F1 10 Tf 50 700 Td " + " ".join(f"({letter}) Tj" for letter in text) + " ET"


@pytest.mark.parametrize("printed", [shown, letter_by_letter])
@pytest.mark.parametrize(("old", "new"), [("1,250.00", "1,280.00"), ("120", "125"), ("14 May", "28 May")])
@pytest.mark.parametrize(("paper", "ink"), [(1, 0), (0, 1)])
def test_a_value_replaced_in_place_comes_whole_though_it_shares_letters(
    tmp_path, printed, old, new, paper, ink
):
    assert words(tmp_path, f"{printed(old)} {paper} g {BOX} f {ink} g {printed(new)}") == new


@pytest.mark.parametrize("line", ["(4,800) Tj 1 g (5,350) Tj", "1 g (5,350) Tj 0 g (4,800) Tj"])
def test_a_white_number_does_not_fuse_with_the_one_beside_it(tmp_path, line):
    assert words(tmp_path, f"BT /F1 10 Tf 50 700 Td {line} ET") == "4,800"


@pytest.mark.parametrize("rotate", [0, 90])
@pytest.mark.parametrize("drawn_at", [0, 90, 180, 270])
def test_hidden_and_struck_text_is_found_on_a_turned_and_cropped_page(tmp_path, rotate, drawn_at):
    def draw(canvas):
        canvas.translate(300, 400)
        canvas.rotate(drawn_at)
        canvas.drawString(0, 0, "10.00 now 20.00 30.00")
        canvas.line(0, 3, 25, 3)
        canvas.setFillGray(1)
        canvas.rect(75, -3, 40, 14, stroke=0, fill=1)

    document = pypdfium2.PdfDocument(drawn(draw))
    document[0].set_rotation(rotate)
    document[0].set_cropbox(20, 30, 590, 750)
    document.save(data := io.BytesIO())
    assert text_of(tmp_path, data.getvalue()) == "~~10.00~~ now 20.00"


def test_of_two_layers_in_one_place_the_one_that_is_on_is_read(tmp_path):
    content = f"/OC /Off BDC {shown('Summe 1,250')} EMC /OC /On BDC {shown('Total 1,280')} EMC"
    names = "/Properties << /Off 6 0 R /On 7 0 R >>"
    assert words(tmp_path, content, resources=names, catalog=LAYERS, objects=OFF_AND_ON) == "Total 1,280"


def test_a_nested_drawing_on_a_hidden_layer_is_left_out(tmp_path):
    form = stream(TOTAL, f"/Subtype /Form /OC 6 0 R /BBox [0 0 600 800] {RESOURCES}")
    names = "/XObject << /Old 8 0 R >>"
    assert words(tmp_path, "/Old Do", resources=names, catalog=LAYERS, objects=[*OFF_AND_ON, form]) == ""


@pytest.mark.parametrize(("objects", "has_layers"), [(LAYERS, True), ("/Pages 2 0 R", False)])
def test_a_list_of_layers_is_found_among_packed_objects(tmp_path, objects, has_layers):
    data = b"<< /Type /ObjStm /Filter /FlateDecode >>\nstream\n" + zlib.compress(objects.encode() * 9)
    assert may_have_layers(saved(tmp_path, data)) is has_layers


@pytest.mark.parametrize(("fill", "text"), [("/IC [1 1 1]", ""), ("/C [1 0 0]", "Total 1,250.00")])
def test_a_box_added_in_a_viewer_hides_text_only_if_it_is_filled(tmp_path, fill, text):
    box = f"<< /Subtype /Square /Rect [45 692 140 714] {fill} >>"
    assert words(tmp_path, TOTAL, page="/Annots [6 0 R]", objects=[box]) == text


def test_text_cut_off_at_its_cells_edge_leaves_the_next_cell_alone(tmp_path):
    def draw(canvas):
        canvas.grid([50, 130, 190, 250], [716, 700, 684, 668])
        rows = [
            ("Item", "Code", "Price"),
            ("Countersunk screws of brass", "B-17", "3.20"),
            ("Nut", "B-2", "1.10"),
        ]
        for y, row in zip((704, 688, 672), rows, strict=True):
            for (left, width), cell in zip(((50, 80), (130, 60), (190, 60)), row, strict=True):
                canvas.saveState()
                (clip := canvas.beginPath()).rect(left, y - 4, width, 16)
                canvas.clipPath(clip, stroke=0)
                canvas.drawString(left + 2, y, cell)
                canvas.restoreState()

    assert "| Countersunk scre | B-17 | 3.20 |" in text_of(tmp_path, drawn(draw))


def clipping():
    return ImageReader(picture_of_sentences().crop((96, 180, 400, 208)))


@pytest.mark.parametrize("hidden_by", ["render mode", "transparency"])
def test_the_invisible_transcript_of_a_pasted_scan_is_kept_but_not_invisible_text_beside_it(
    tmp_path, hidden_by
):
    def draw(canvas):
        canvas.drawString(50, 750, "As the carrier wrote to us on the third of May:")
        canvas.drawImage(clipping(), 48, 696, 152, 14)
        canvas.setFillAlpha(0 if hidden_by == "transparency" else 1)
        text = canvas.beginText(50, 700)
        text.setTextRenderMode(3 if hidden_by == "render mode" else 0)
        text.textLines("The delivery left\n\nUnseen words")
        canvas.drawText(text)

    assert text_of(tmp_path, drawn(draw)).endswith("May:\n\nThe delivery left")


def test_a_picture_of_text_pasted_over_text_replaces_it_and_goes_to_ocr(tmp_path):
    def draw(canvas):
        canvas.drawString(50, 750, "Invoice 17")
        canvas.drawString(50, 700, "Total 1,250.00")
        canvas.drawImage(clipping(), 48, 696, 152, 14)

    reading = read(tmp_path, drawn(draw))
    assert [row.cells for block in reading.pages[0].blocks for row in block.rows] == [["Invoice 17"]]
    assert [need.keeps_text for need in reading.needs] == [True]


def test_a_signature_with_a_clear_ground_hides_nothing(tmp_path):
    def draw(canvas):
        canvas.drawString(50, 700, "Total 1,250.00")
        canvas.drawImage(ImageReader(Image.new("RGBA", (9, 9))), 48, 690, 90, 30, mask="auto")

    assert text_of(tmp_path, drawn(draw)) == "Total 1,250.00"


def test_a_white_letter_far_larger_than_the_page_is_judged_by_its_part_on_it(tmp_path):
    assert words(tmp_path, "1 g BT /F1 90000 Tf -9000 -9000 Td (H) Tj ET") == ""


@pytest.mark.parametrize("line", ["(1,250) Tj /F1 0.5 Tf (000) Tj", "/F1 0.5 Tf (9) Tj /F1 10 Tf (1,250) Tj"])
def test_tiny_digits_do_not_fuse_with_a_number(tmp_path, line):
    assert words(tmp_path, f"BT /F1 10 Tf 50 700 Td {line} ET") == "1,250"


@pytest.mark.parametrize(("size", "is_kept"), [(0.85, True), (0.75, False)])
def test_a_sheet_shrunk_to_fit_the_page_is_read(tmp_path, size, is_kept):
    content = f"BT /F1 {size} Tf 50 700 Td (Rent is 1,250.00 a month) Tj ET"
    assert words(tmp_path, content) == "Rent is 1,250.00 a month" * is_kept


def test_a_page_with_nothing_but_tiny_type_is_read(tmp_path):
    assert text_of(tmp_path, written(f"0.05 0 0 0.05 50 600 cm {TOTAL}")) == "Total 1,250.00"


def test_old_letters_do_not_end_the_shorter_word_that_covers_them(tmp_path):
    old = " ".join(shown(piece, x) for piece, x in (("Mar", 50), ("ch", 69)))
    assert words(tmp_path, f"{old} 1 g {BOX} f 0 g {shown('April', 50.5)}") == "April"


def annotated(folder, kind, paint, **more):
    note = f"<< /Subtype {kind} /Rect [48 695 138 711] /AP << /N 7 0 R >> >>"
    look = stream(paint, f"/Subtype /Form /BBox [48 695 138 711] {RESOURCES}")
    return words(folder, TOTAL, page="/Annots [6 0 R]", objects=[note, look], **more)


@pytest.mark.parametrize("kind", ["/Ink", "/Line", "/PolyLine", "/Polygon", "/Circle", "/Redact"])
def test_any_shape_added_in_a_viewer_may_hide_text(tmp_path, kind):
    assert annotated(tmp_path, kind, f"{BOX} f") == ""
    assert annotated(tmp_path, kind, "50 697 m 130 697 l S") == "Total 1,250.00"


@pytest.mark.parametrize("kind", ["/Highlight", "/Ink /CA 0.4", "/Ink /BM /Multiply"])
def test_a_marker_pen_hides_nothing(tmp_path, kind):
    assert annotated(tmp_path, kind, f"1 1 0 rg {BOX} f") == "Total 1,250.00"


def test_a_filled_field_replaces_the_text_that_it_covers(tmp_path):
    field, paint = "/Widget /FT /Tx /T (total) /V (1,280.00)", f"1 g {BOX} f 0 g {shown('1,280.00')}"
    assert annotated(tmp_path, field, paint, catalog="/AcroForm << /Fields [6 0 R] >>") == "1,280.00"


def test_invisible_text_that_runs_off_the_page_is_no_transcript_of_a_rule(tmp_path):
    content = "BT 3 Tr /F1 60 Tf 500 690 Td (zyxwvuts) Tj 0 Tr ET 40 696 m 590 696 l S "
    assert text_of(tmp_path, written(content + shown("Amount due 12.50"))) == "Amount due 12.50"
