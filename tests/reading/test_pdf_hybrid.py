import random
import string

import pytest
from PIL import Image, ImageFilter
from reportlab.lib.utils import ImageReader

from chunkchef.service.documents import write
from chunkchef.service.reading.pdf import own_words
from tests.support.pdfs import (
    SENTENCES,
    drawn,
    picture_of_sentences,
    read,
    scan,
    sentences,
    with_character_map,
)

TEXT = "\n".join(SENTENCES)
PRINTABLE = (string.ascii_letters + string.digits).encode()


def pages_for_ocr(reading):
    return [need.page for need in reading.needs]


def with_picture(picture, *place):
    def draw(canvas):
        sentences(canvas, top=560)
        canvas.drawImage(ImageReader(picture), *place)

    return drawn(draw)


def clipping():
    return picture_of_sentences().crop((80, 170, 700, 300))


def test_of_a_text_page_and_two_scans_only_the_scans_go_to_ocr(tmp_path):
    reading = read(tmp_path, drawn(sentences, scan, scan))

    assert [write(page.blocks) for page in reading.pages] == [TEXT, "", ""]
    assert pages_for_ocr(reading) == [2, 3]
    assert len({need.key for need in reading.needs}) == 2
    assert own_words(tmp_path / "file", reading.needs[0]) is None


def test_a_blank_page_is_neither_ocr_nor_an_error(tmp_path):
    reading = read(tmp_path, drawn(lambda canvas: canvas.rect(20, 20, 560, 760)))

    assert (write(reading.pages[0].blocks), reading.pages[0].error, reading.needs) == ("", "", ())


def test_a_scan_with_only_a_stamp_of_text_goes_to_ocr(tmp_path):
    def draw(canvas):
        scan(canvas)
        canvas.drawString(50, 20, "Scanned on 3 May")

    assert pages_for_ocr(read(tmp_path, drawn(draw))) == [1]


@pytest.mark.parametrize("hidden_by", ["render mode", "the picture"])
def test_a_scan_with_a_good_hidden_text_layer_needs_no_ocr(tmp_path, hidden_by):
    def draw(canvas):
        text = canvas.beginText(50, 700)
        text.setLeading(13)
        text.setTextRenderMode(3 if hidden_by == "render mode" else 0)
        text.textLines(TEXT)
        canvas.drawText(text)
        scan(canvas)

    reading = read(tmp_path, drawn(draw))

    assert (write(reading.pages[0].blocks), reading.needs) == (TEXT, ())


def test_a_logo_costs_no_ocr(tmp_path):
    assert not read(tmp_path, with_picture(clipping(), 380, 720, 190, 40)).needs


def test_a_photograph_costs_no_ocr(tmp_path):
    noise = Image.frombytes("L", (300, 200), random.Random(1).randbytes(60_000))
    photograph = noise.filter(ImageFilter.GaussianBlur(1)).point(lambda grey: 3 * grey - 256)

    assert not read(tmp_path, with_picture(photograph, 50, 200, 400, 260)).needs


@pytest.mark.parametrize("sideways", [False, True])
def test_a_picture_of_text_goes_to_ocr_and_the_text_layer_is_offered_beside_it(tmp_path, sideways):
    picture = clipping().rotate(90 * sideways, expand=True)

    reading = read(tmp_path, with_picture(picture, 50, 150, picture.width / 2, picture.height / 2))

    (need,) = reading.needs
    assert write(reading.pages[0].blocks) == TEXT
    assert [word.text for word in own_words(tmp_path / "file", need).words] == TEXT.split()


def test_a_picture_inside_a_nested_drawing_is_found(tmp_path):
    def draw(canvas):
        canvas.beginForm("clipping")
        canvas.drawImage(ImageReader(clipping()), 0, 0, 620, 130)
        canvas.endForm()
        sentences(canvas)
        canvas.translate(200, 300)
        canvas.scale(0.5, 0.5)
        canvas.doForm("clipping")

    assert pages_for_ocr(read(tmp_path, drawn(draw))) == [1]


@pytest.mark.parametrize("with_text_layer", [False, True])
def test_text_drawn_as_outlines_goes_to_ocr(tmp_path, with_text_layer):
    def draw(canvas):
        # Strokes the size of letters, each a curved shape of its own.
        for line in range(4):
            for place in range(50):
                canvas.roundRect(50 + 5 * place, 400 - 15 * line, 2, 7, 0.8, stroke=0, fill=1)
        if with_text_layer:
            sentences(canvas)

    assert pages_for_ocr(read(tmp_path, drawn(draw))) == [1]


@pytest.mark.parametrize(
    "meaning",
    [
        lambda code: chr(0xE000 + code),
        lambda code: "\ufffd",
        lambda code: chr(code - 29),
        lambda code: chr(97 + (code + 10) % 26),
        lambda code: chr(33 + code % 15),
        lambda code: chr(0xE0 + code % 23),
    ],
    ids=["private use", "unknown", "glyph numbers", "shifted", "signs", "another code page"],
)
def test_a_broken_character_map_goes_to_ocr_and_its_nonsense_is_dropped(tmp_path, meaning):
    reading = read(tmp_path, with_character_map(TEXT, {code: meaning(code) for code in PRINTABLE}))

    assert pages_for_ocr(reading) == [1]
    assert write(reading.pages[0].blocks) == ""


def test_when_only_the_digits_are_unmapped_the_words_are_kept_and_ocr_reads_the_rest(tmp_path):
    reading = read(tmp_path, with_character_map(TEXT, {code: chr(0xE000 + code) for code in b"0123456789"}))

    kept = [word.text for word in own_words(tmp_path / "file", reading.needs[0]).words]
    assert kept == TEXT.replace("1,284.50", "").split()


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "Szczegóły płatności przy wysyłce: wszystkie przedmioty zostały sprawdzone przez dział\n"
        "Faktura wystawiona zgodnie z przepisami, kwoty brutto podane przy kazdym wyrobie",
        "\n".join(f"WDB{number}XKZ QX-{number}7 PKG KGS 1{number}.50 *** ---- (n/a)" for number in range(30)),
    ],
    ids=["English", "Polish", "codes"],
)
def test_sound_text_is_not_taken_for_garbled(tmp_path, text):
    assert not read(tmp_path, with_character_map(text.encode("ascii", "ignore").decode(), {})).needs


def test_ocr_always_sends_every_page_whole(tmp_path):
    reading = read(tmp_path, drawn(sentences, scan), ocr_always=True)

    assert pages_for_ocr(reading) == [1, 2]
    assert own_words(tmp_path / "file", reading.needs[0]) is None
