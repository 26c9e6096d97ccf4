"""Where words start and end, in files that hold no spaces, and the letters that ligatures stand for."""

import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth

from tests.support.pdfs import shown, text_of, with_character_map, written

LINE = "Payment of the total amount is due within 30 days"


def set_apart(pieces, gaps):
    """Each piece is an object, and its gap in ems follows it."""
    x, objects = 50, []
    for piece, gap in zip(pieces, gaps, strict=False):
        objects.append(shown(piece, x))
        x += stringWidth(piece, "Helvetica", 10) + 10 * gap
    return written(" ".join(objects))


def by_letter(line, in_word, between):
    gaps = [gap for word in line.split() for gap in [in_word] * (len(word) - 1) + [between]]
    return set_apart(line.replace(" ", ""), gaps)


@pytest.mark.parametrize("gap", [0.13, 0.16, 0.2])
def test_tightly_set_words_stay_apart(tmp_path, gap):
    assert text_of(tmp_path, set_apart(LINE.split(), [gap] * 10)) == LINE
    assert text_of(tmp_path, by_letter(LINE, 0, gap)) == LINE


def test_pieces_that_nearly_touch_are_one_word(tmp_path):
    assert text_of(tmp_path, set_apart(["Pay", "ment"], [0.11] * 2)) == "Payment"


@pytest.mark.parametrize("pieces", [["1,250", ".00"], ["1,250.", "00"]])
def test_cents_that_are_set_by_themselves_stay_with_their_amount(tmp_path, pieces):
    assert text_of(tmp_path, set_apart(pieces, [0.13] * 2)) == "1,250.00"


@pytest.mark.parametrize("spacing", [0.06, 0.13, 0.19])
def test_letters_that_are_spaced_out_a_little_stay_words(tmp_path, spacing):
    line = "Payment of the total amount"
    assert text_of(tmp_path, by_letter(line, spacing, 0.28 + 2 * spacing)) == line


def test_words_stay_apart_where_slanted_letters_reach_over_the_spaces(tmp_path):
    pieces = " -280 ".join(f"({word})" for word in LINE.split())
    assert text_of(tmp_path, written(f"BT /F1 10 Tf 1 0 0.25 1 50 700 Tm [{pieces}] TJ ET")) == LINE


@pytest.mark.parametrize(
    ("text", "meanings", "expected"),
    [
        ("sta1 o2ce 3nd", {49: "ff", 50: "ffi", 51: "ﬁ"}, "staff office find"),
        (
            "1me quan1ty le2er se3ng A4er por5olio",
            dict(enumerate("ƟƩƫŌƞ", 49)),
            "time quantity letter setting After portfolio",
        ),
        ("1saka 1SAKA K1BE", {49: "Ō"}, "Ōsaka ŌSAKA KŌBE"),
    ],
)
def test_a_ligature_gives_its_letters(tmp_path, text, meanings, expected):
    assert text_of(tmp_path, with_character_map(text, meanings)) == expected


def test_a_column_that_nearly_touches_the_amounts_before_it_is_not_fused_with_them(tmp_path):
    start = 50 + stringWidth("10.00", "Helvetica", 10) + 1.4
    rows = [("10.00", "Arden Foods"), ("22.50", "Birch Motors"), ("31.75", "Cobalt Labs")]
    objects = [
        shown(amount, 50, 700 - 14 * at) + " " + shown(name, start, 700 - 14 * at)
        for at, (amount, name) in enumerate(rows)
    ]

    assert text_of(tmp_path, written(" ".join(objects))).split("\n") == [" ".join(row) for row in rows]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("[(De1) 278 ( cit)] TJ", "Deficit"),
        ("[(De1) 400 ( ) -122 (cit)] TJ", "Deficit"),
        ("[(Defici) 1500 ( ) -1222 (t)] TJ", "Deficit"),
        ("[(De1) 278 ( ) -100 (cit)] TJ", "Defi cit"),
        ("[(De1 ) 278 (cit)] TJ", "Defi cit"),
        ("[(720) 278 ( 450)] TJ", "720 450"),
    ],
    ids=["under a ligature", "in its middle", "far back", "a gap", "after it", "under a digit"],
)
def test_a_space_that_is_painted_out_of_the_way_parts_nothing(tmp_path, content, expected):
    data = with_character_map("", {49: "fi"}, content=f"BT /F1 10 Tf 50 700 Td {content} ET")
    assert text_of(tmp_path, data) == expected


@pytest.mark.parametrize(("gap", "expected"), [(0.06, "ISO 26262"), (0.04, "ISO26262")])
def test_a_narrow_space_that_is_an_object_of_its_own_parts_words(tmp_path, gap, expected):
    end = 50 + stringWidth("ISO", "Helvetica", 10)
    content = [shown("ISO"), shown(" ", end), shown("26262", end + 10 * gap), shown(LINE, y=600)]
    assert text_of(tmp_path, written(" ".join(content))) == f"{expected}\n\n{LINE}"
