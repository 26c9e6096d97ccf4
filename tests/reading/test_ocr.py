import io
import random
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from reportlab.graphics.barcode import code128
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from chunkchef.service.documents import unpack_boxes, write
from chunkchef.service.limits import Limits
from chunkchef.service.reading import OcrNeed, ReadOptions, read, recognize, render_page
from chunkchef.service.reading.ocr.line_finding import Region, rejoined
from chunkchef.service.reading.ocr.line_reading import LineReader, read_strip
from chunkchef.service.reading.ocr.orientation import read_upright
from tests.support.programs import need_program, skip_or_fail
from tests.support.scans import INVOICE, drawn, opened, saved

FILES = Path(__file__).with_name("files")
ROWS = [
    "| Item | Quantity | Amount |",
    "| Rope | 12 | 148.80 |",
    "| Anchor | 1 | 96.00 |",
    "| Paint | 7 | 61.25 |",
]


@pytest.fixture
def ocr(tmp_path):
    def recognized(image, cores=1):
        (tmp_path / "file").write_bytes(image if isinstance(image, bytes) else saved(image))
        return recognize(tmp_path / "file", OcrNeed(key="a", page=1), Limits(), cores)

    return recognized


@pytest.fixture
def without_tesseract(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))


def need_language(language):
    if (
        language
        not in subprocess.check_output([need_program("tesseract"), "--list-langs"], text=True).split()
    ):
        skip_or_fail(f"needs Tesseract's language {language}")


def rows_of(result):
    return [line for line in write(result.blocks).splitlines() if line in ROWS]


def ink_outside_boxes(path, result):
    page = opened(render_page(path, 1, result.turn, Limits())).convert("L")
    ink = (np.asarray(page) < 100).sum()
    for box in [box for block in result.blocks for row in block.rows for box in unpack_boxes(row.boxes)]:
        assert box.right - box.left < 0.25
        assert box.bottom - box.top < 0.12
        corners = np.array([box.left, box.top, box.right, box.bottom]) * (page.size * 2)
        ImageDraw.Draw(page).rectangle(corners.tolist(), "white")
    return (np.asarray(page) < 100).sum() / ink


@pytest.mark.parametrize(("lying", "skew"), [(0, 0), (90, 0), (180, 0), (270, 2), (0, -4)])
def test_a_page_is_read_upright_and_its_boxes_fit_the_rendered_page(ocr, tmp_path, lying, skew):
    scan = drawn(INVOICE).rotate(skew, Image.Resampling.BICUBIC, fillcolor="white")
    result = ocr(scan.rotate(lying, expand=True))
    assert (result.error, result.turn, rows_of(result)) == ("", lying, ROWS)
    assert "Invoice number 20417" in write(result.blocks)
    assert ink_outside_boxes(tmp_path / "file", result) < 0.03


def test_a_page_reads_the_same_on_any_number_of_cores(ocr):
    scan = drawn(INVOICE).rotate(182, Image.Resampling.BICUBIC, fillcolor="white")
    alone = ocr(scan)
    assert rows_of(alone) == ROWS
    assert ocr(scan, cores=3) == alone


@pytest.mark.parametrize(("amount", "blur"), [("2,427.40", 2.4), ("6,647.44", 2.4), ("5,237.46", 2.8)])
def test_a_blurred_amount_keeps_its_decimal_point(amount, blur):
    strip = drawn([(4, 4, amount)], (162, 48), type_px=30, ink="grey").filter(ImageFilter.GaussianBlur(blur))
    assert read_strip(np.asarray(strip), Region(x=0, y=0, length=1, height=1, angle=0)).text == amount


def test_a_note_that_runs_up_the_margin_is_read(ocr):
    page = drawn(INVOICE)
    page.paste(drawn([(5, 4, "Registered in Leith")], (260, 40)).rotate(90, expand=True), (670, 20))
    result = ocr(page)
    assert result.turn == 0
    assert "Registered in Leith" in write(result.blocks)


def test_single_digits_in_close_rows_stay_in_their_rows(ocr):
    rows = list(zip(["Rope", "Paint", "Chain", "Nails", "Oars", "Sails"], "112141", strict=True))
    cells = [
        (x, 20 + 23 * index, cell)
        for index, row in enumerate(rows)
        for x, cell in zip((30, 400), row, strict=True)
    ]
    text = write(ocr(drawn(cells, (540, 200), type_px=22)).blocks)
    assert all(f"| {item} | {quantity} |" in text for item, quantity in rows)


def test_drawn_lines_part_cells_that_stand_close(ocr):
    rows = [("Rope", "1940", "metres"), ("Chain", "2055", "links"), ("Paint", "3170", "litres")]
    cells = [
        (x, 26 + 44 * at, cell)
        for at, row in enumerate(rows)
        for x, cell in zip((30, 200, 276), row, strict=True)
    ]
    page = drawn(cells, (420, 180))
    for x in (20, 150, 268, 400):
        ImageDraw.Draw(page).line((x, 20, x, 152), "black", 2)
    text = write(ocr(page.rotate(1.5, Image.Resampling.BICUBIC, fillcolor="white")).blocks)
    assert all(f"| {' | '.join(row)} |" in text for row in rows)


def test_a_long_receipt_keeps_every_line(ocr):
    lines = [(20, 30 + 233 * index, f"Article {1000 + index}") for index in range(20)]
    text = write(ocr(drawn(lines, (380, 4700), type_px=18)).blocks)
    assert [word for word in text.split() if word.isdigit()] == [str(1000 + index) for index in range(20)]


def test_small_print_on_a_large_sheet_is_read(ocr):
    lines = [(900, 900 + 17 * index, f"Clause {410 + index} applies to goods") for index in range(8)]
    text = write(ocr(drawn(lines, (2000, 2000), type_px=14)).blocks)
    assert all(line in text for _, _, line in lines)


def test_faint_small_print_on_a_large_sheet_is_read(ocr):
    lines = [(900, 300 + 19 * index, f"Article {4170 + index} costs {index}8.35") for index in range(8)]
    page = drawn(lines, (2480, 3508), type_px=17, ink="grey").filter(ImageFilter.GaussianBlur(1.1))
    assert write(ocr(page).blocks).split() == " ".join(line for _, _, line in lines).split()


def test_rows_stay_whole_in_a_photo_taken_from_the_side(ocr, tmp_path):
    items = [
        "Mooring rope",
        "Anchor chain",
        "Marine paint",
        "Copper nails",
        "Canvas sheet",
        "Signal flags",
    ] * 2
    rows = [(item, f"{110 + 7 * index}.50") for index, item in enumerate(items)]
    cells = [
        (x, 20 + 30 * at, cell) for at, row in enumerate(rows) for x, cell in zip((30, 450), row, strict=True)
    ]
    corners = np.float32([[0, 0], [560, 0], [560, 400], [0, 400]])
    seen = np.float32([[10, 60], [560, 10], [560, 470], [10, 420]])
    photo = cv2.warpPerspective(
        np.asarray(drawn(cells, (560, 400), type_px=22)),
        cv2.getPerspectiveTransform(corners, seen),
        (580, 480),
        borderValue=(255, 255, 255),
    )
    result = ocr(Image.fromarray(photo))
    assert [row for row in rows if f"| {' | '.join(row)} |" not in write(result.blocks)] == []
    assert ink_outside_boxes(tmp_path / "file", result) < 0.03


def test_rows_of_short_cells_stay_whole_on_a_wide_page_that_is_slightly_skewed(ocr):
    rows = [[str(1000 + 137 * at + 11 * column) for column in range(5)] for at in range(5)]
    cells = [
        (30 + 480 * column, 30 + 28 * at, cell)
        for at, row in enumerate(rows)
        for column, cell in enumerate(row)
    ]
    text = write(
        ocr(
            drawn(cells, (2060, 210), type_px=20).rotate(0.6, Image.Resampling.BICUBIC, fillcolor="white")
        ).blocks
    )
    assert [row for row in rows if f"| {' | '.join(row)} |" not in text] == []


def test_pieces_of_a_line_that_overlap_are_read_as_one():
    pieces = [
        Region(x=x, y=y, length=length, height=30, angle=0)
        for x, y, length in [(100, 50, 100), (190, 52, 110), (300, 50, 100), (150, 75, 200)]
    ]
    assert sorted((line.x - line.length / 2, line.length) for line in rejoined(pieces)) == [
        (50, 195),
        (50, 200),
        (250, 100),
    ]


def test_a_barely_marked_digit_is_read_once_and_a_speck_is_not():
    pixels = np.array(drawn([(20, 20, "Rope 27"), (300, 20, "1")], (480, 70)))
    pixels[34:37, 400:403] = 0
    # On the 7, twice on the 1, and on the speck.
    places = [(108, 36), (307, 32), (308, 41), (401, 35)]
    hints = [Region(x=x, y=y, length=6, height=5, angle=0, is_hint=True) for x, y in places]
    regions = [Region(x=68, y=37, length=108, height=34, angle=0), *hints]
    assert [line.text for line in read_upright(LineReader(pixels, 1), pixels, regions)] == ["Rope 27", "1"]


def test_print_that_shows_through_from_the_back_is_left_out(ocr, without_tesseract):
    terms = ["Goods sold are not returnable", "without this receipt, so please", "keep it away from the heat"]
    back = drawn([(20, 10 + 34 * at, line) for at, line in enumerate(terms * 2)], (420, 220), ink="gainsboro")
    page = drawn(INVOICE, (720, 600))
    page.paste(ImageOps.mirror(back).filter(ImageFilter.GaussianBlur(0.8)), (60, 370))
    result = ocr(page)
    assert (result.error, write(result.blocks).splitlines()[-4:]) == ("", ["|---|---|---|", *ROWS[1:]])


def test_blurred_amounts_keep_their_signs_and_spaces(ocr):
    amounts = ["5,80", "64,46", "$250", "12,25", "$ 42.00", "$300", "1.00 L", "5,49", "15.00 g", "$ 0.90"]
    page = drawn([(20, 14 + 30 * at, amount) for at, amount in enumerate(amounts)], (520, 330), type_px=15)
    assert write(ocr(page.filter(ImageFilter.GaussianBlur(0.9))).blocks).split() == " ".join(amounts).split()


def test_light_text_on_a_dark_ground_is_read(ocr):
    assert (
        write(ocr(drawn([(8, 4, "Total 96.00")], (160, 40), paper="navy", ink="white")).blocks)
        == "Total 96.00"
    )


def photo():
    blobs = np.random.default_rng(1).integers(0, 256, (30, 40, 3), np.uint8)
    return Image.fromarray(blobs).resize((600, 450)).filter(ImageFilter.GaussianBlur(3))


@pytest.mark.parametrize("image", [Image.new("RGB", (800, 600), "white"), Image.new("L", (1, 1)), photo()])
def test_a_picture_without_text_is_empty_and_no_error(ocr, image):
    result = ocr(image)
    assert (write(result.blocks), result.error, result.turn) == ("", "", 0)


def test_chinese_is_read(ocr, without_tesseract):
    result = ocr((FILES / "chinese.png").read_bytes())
    assert not result.error
    assert "北京星光贸易有限公司" in write(result.blocks)


def test_latin_words_that_could_be_greek_or_cyrillic_are_read(ocr, without_tesseract):
    words = ["TAX TOKEN", "KATHMANDU", "COMPOTE", "AMAZON OPEX"]
    result = ocr(drawn([(20, 20 + 40 * index, word) for index, word in enumerate(words)], (260, 190)))
    assert (result.error, write(result.blocks).split()) == ("", " ".join(words).split())


def test_logos_barcodes_and_stamps_are_not_taken_for_a_foreign_script(ocr, without_tesseract):
    page, chance = drawn(INVOICE, (720, 700)), random.Random(0)
    draw = ImageDraw.Draw(page)
    for x in range(60, 360, 7):
        draw.rectangle((x, 400, x + chance.randint(0, 4), 440), "black")
    for cell in range(625):
        x, y = 560 + cell % 25 * 4, 20 + cell // 25 * 4
        draw.rectangle((x, y, x + 3, y + 3), chance.choice(["black", "white"]))
    page.paste(
        drawn([(10, 20, "RECEIVED")], (150, 70), ink="red").rotate(18, expand=True, fillcolor="white"),
        (450, 430),
    )
    draw.ellipse((430, 390, 630, 590), outline="red", width=4)
    page.paste(photo().resize((240, 180)), (60, 490))
    result = ocr(page)
    assert (result.error, rows_of(result)) == ("", ROWS)


@pytest.mark.parametrize(
    ("script", "advice"),
    [
        ("cyrillic", "rus"),
        ("greek", "ell"),
        ("arabic", "ara"),
        ("hebrew", "heb"),
        ("korean", "kor"),
        ("thai", "tha"),
        ("devanagari", "hin"),
        ("vietnamese", "vie"),
        ("georgian", "Tesseract"),
    ],
)
def test_a_script_that_the_engine_lacks_is_an_error_that_says_what_to_use(
    ocr, without_tesseract, script, advice
):
    result = ocr((FILES / f"{script}.png").read_bytes())
    assert advice in result.error.partition("set `ocr` to a provider")[2]
    assert write(result.blocks) == "Invoice INV-2024-0117"


@pytest.mark.parametrize(
    ("script", "language", "lying", "phrases"),
    [
        ("cyrillic", "rus", 0, ["Поставщик: ООО Ромашка", "7701234567", "SvetoCopy 500 листов"]),
        ("cyrillic", "rus", 180, ["Поставщик: ООО Ромашка"]),
        ("arabic", "ara", 90, ["شركة النور", "1250.00"]),
        ("korean", "kor", 0, ["주식회사", "1,250,000 원"]),
    ],
)
def test_tesseract_reads_the_scripts_that_it_has(ocr, script, language, lying, phrases):
    need_language(language)
    result = ocr(Image.open(FILES / f"{script}.png").rotate(lying, expand=True))
    assert (result.error, result.turn) == ("", lying)
    assert [phrase for phrase in [*phrases, "INV-2024-0117"] if phrase not in write(result.blocks)] == []


@pytest.mark.parametrize("lying", [0, 90])
def test_a_text_layer_is_kept_and_only_the_picture_is_recognized(tmp_path, lying):
    own = "Reference O0Il1-O0Il1 is kept exactly as it was typed, although no eye could tell those apart."
    canvas = Canvas(buffer := io.BytesIO(), pagesize=(600, 600))
    canvas.drawString(30, 560, own)
    picture = drawn(INVOICE).rotate(lying, expand=True)
    canvas.drawImage(ImageReader(picture), 30, 80, picture.width / 2, picture.height / 2)
    code128.Code128("20417").drawOn(canvas, 450, 20)
    canvas.save()
    (path := tmp_path / "file").write_bytes(buffer.getvalue())
    (need,) = read(path, "", ReadOptions()).needs
    result = recognize(path, need, Limits())
    assert (
        result.error,
        rows_of(result),
        write(result.blocks).count(own),
        write(result.blocks).count("typed"),
    ) == (
        "",
        ROWS,
        1,
        1,
    )
