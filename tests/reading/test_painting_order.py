import random

import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth

from chunkchef.service.reading.layout import Word
from chunkchef.service.reading.pdf.painting_order import with_pieces_joined
from chunkchef.service.reading.pdf.shadows import may_touch, without_doubles
from tests.support.pdfs import shown, text_of, written


@pytest.mark.parametrize(
    ("places", "expected"),
    [([50, 55, 60.6, 62.8, 62.7, 68.3], "values"), ([50, 55, 66.2, 60.6, 68.4, 74], "vaules")],
)
def test_letters_are_read_in_the_order_of_painting_only_where_they_overlap(tmp_path, places, expected):
    content = " ".join(shown(letter, x) for letter, x in zip("values", places, strict=True))

    assert text_of(tmp_path, written(content)) == expected


def letter_by_letter(*runs):
    """As wkhtmltopdf prints. Each run is a text, and how much too early it starts."""
    x, content = 50, []
    for text, early in runs:
        x -= early
        for letter in text:
            content.append(shown(letter, round(x, 2)))
            x += stringWidth(letter, "Helvetica", 10)
    return written(" ".join(content))


@pytest.mark.parametrize("early", [0, 1, 2, 2.5, 3.5, 5.7])
@pytest.mark.parametrize(
    ("before", "after"),
    [("net of $", "50.3"), ("up by +", "12.5%"), ("there were ", "no"), ("notes of ", "7")],
)
def test_a_run_of_single_letters_that_starts_too_early_is_read_as_painted(tmp_path, before, after, early):
    assert text_of(tmp_path, letter_by_letter((before, 0), (after, early))) == before + after


def test_two_spaces_after_a_sentence_are_not_lost(tmp_path):
    assert text_of(tmp_path, letter_by_letter(("is due.  ", 0), ("The", 5))) == "is due. The"


def test_a_space_that_takes_no_room_parts_nothing(tmp_path):
    assert text_of(tmp_path, letter_by_letter(("12 ", 0), ("50", 2.78))) == "1250"


def test_a_white_digit_does_not_change_places_with_the_one_painted_on_it(tmp_path):
    content = f"{shown('1', 50)} 1 g {shown('5', 55.6)} 0 g {shown('8', 55.5)}"

    assert text_of(tmp_path, written(content)) == "18"


@pytest.mark.parametrize(("spacing", "expected"), [(1.5, "85254-1781"), (0, "85254-178 1")])
def test_the_last_digit_of_a_spaced_out_number_stays_with_it(tmp_path, spacing, expected):
    end = 50 + stringWidth("85254-178", "Helvetica", 10) + 8 * spacing
    content = f"{spacing} Tc {shown('85254-178')} 0 Tc {shown('1', round(end + 1.9, 2))}"

    assert text_of(tmp_path, written(content)) == expected


@pytest.mark.parametrize(
    ("gap", "expected"), [(-0.3, "2025"), (0.3, "2025"), (0.5, "20 25"), (-0.5, "20 25")]
)
def test_digits_that_are_filled_in_later_join_those_they_touch(tmp_path, gap, expected):
    content = shown("20", 50) + " " + shown("Signed", 50, 600) + " " + shown("25", 61.12 + gap)

    assert text_of(tmp_path, written(content)) == f"{expected}\n\nSigned"


@pytest.mark.parametrize(
    ("left", "row"), [(100, "| Bolt galva | 771-A | 3.20 |"), (100.1, "| Bolt galva771-A |  | 3.20 |")]
)
def test_a_text_that_fills_its_cell_is_parted_from_one_that_is_flush_with_the_next_column(
    tmp_path, left, row
):
    rows = [("Part", "Code", "Price"), ("Nut", "770-A", "1.10"), ("Bolt galva", "771-A", "3.20")]
    content = " ".join(
        shown(cell, x, 700 - 14 * at)
        for at, cells in enumerate(rows)
        for cell, x in zip(cells, (55.6, left if at == 2 else 100, 200), strict=True)
    )

    assert row in text_of(tmp_path, written(content))


@pytest.mark.parametrize(
    ("line", "shift", "expected"),
    [
        ("Fee $7,000.00 55", 0.8, "Fee $7,000.00 55"),
        ("Fee $7,000.00 55", 1.2, "Fee $7,000.00 55"),
        ("123456789", 1.6, "123456789"),
        ("123456789", 1.9, "112233445566778899"),
    ],
)
def test_letters_with_a_shadow_are_read_once(tmp_path, line, shift, expected):
    content = " ".join(
        shown(letter, round(50 + stringWidth(line[:at], "Helvetica", 10) + away, 2), 700 - away / 2)
        for away in (shift, 0)
        for at, letter in enumerate(line)
    )

    assert text_of(tmp_path, written(content)) == expected


def test_a_spaced_out_amount_keeps_its_signs(tmp_path):
    content = f"BT /F1 10 Tf 50 700 Td [{' -170 '.join(f'({sign})' for sign in '$7,040.25')}] TJ ET"

    assert text_of(tmp_path, written(content)) == "$7,040.25"


def test_words_that_stand_clear_have_no_double_and_no_digits_to_join():
    chance, clear = random.Random(0), 0
    for _ in range(5000):
        em = chance.choice([3, 10, 20])
        places = [(chance.uniform(0, 4 * em), chance.choice([0, 0, chance.uniform(0, 4)])) for _ in range(3)]
        words = [Word("7", left, top, left + em / 2, top + em) for left, top in places]
        if not may_touch(words):
            clear += 1
            assert without_doubles(words) == with_pieces_joined(words) == words

    assert clear > 1000


@pytest.mark.parametrize(("early", "is_whole"), [(0, True), (0.7, True), (0.9, False)])
def test_hyphens_that_are_painted_later_join_the_parts_they_touch(tmp_path, early, is_whole):
    content = [
        shown("855", 50),
        shown("781", 70.01 - early),
        shown("Fax", y=600),
        shown("-", 66.68 - early, 700.01),
    ]

    assert text_of(tmp_path, written(" ".join(content))).startswith("855-781") == is_whole
