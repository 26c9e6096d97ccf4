import pytest

from tests.support.pdfs import shown, text_of, written


@pytest.mark.parametrize(
    ("places", "expected"),
    [([50, 55, 60.6, 62.8, 62.7, 68.3], "values"), ([50, 55, 66.2, 60.6, 68.4, 74], "vaules")],
)
def test_letters_are_read_in_the_order_of_painting_only_where_they_overlap(tmp_path, places, expected):
    content = " ".join(shown(letter, x) for letter, x in zip("values", places, strict=True))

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
