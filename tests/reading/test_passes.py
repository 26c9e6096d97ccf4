"""Text that a printer driver paints band by band, each time without the letters outside the band."""

import pytest
from reportlab.pdfbase.pdfmetrics import stringWidth

from tests.support.pdfs import read, shown, text_of, written

# So many objects lie between two passes that PDFium does not take one for a repeat of the other.
OTHERS = " ".join(shown(f"Line{number}", y=500 - 30 * number) for number in range(6))


def strip(text, low, high, without="", x=50):
    """The part between two heights over the baseline."""
    parts = [
        f"{-stringWidth(letter, 'Helvetica', 1000)}" if letter in without else f"({letter})"
        for letter in text
    ]
    return f"q 0 {700 + low} 600 {high - low} re W n BT /F1 10 Tf {x} 700 Td [{' '.join(parts)}] TJ ET Q"


def first_line(folder, *parts):
    return text_of(folder, written(" ".join(parts))).splitlines()[0]


@pytest.mark.parametrize("between", ["", OTHERS], ids=["next", "later"])
@pytest.mark.parametrize("seam", [1.5, 3.5, 5])
@pytest.mark.parametrize("text", ["7.6", "120.0", "-1,204.50", "Net of tax 1.9", "K2-1901"])
def test_a_text_in_two_strips_comes_once_and_whole(tmp_path, text, seam, between):
    upper, lower = strip(text, seam, 20, ".,"), strip(text, -10, seam + 0.5, "-" if seam < 2 else "")
    assert first_line(tmp_path, upper, between, lower) == text
    assert not read(tmp_path, written(f"{upper} {between} {lower}")).warnings


def test_a_point_that_is_painted_over_and_then_again_is_kept(tmp_path):
    cover = "1 g 0 690 600 11.5 re f 0 g"
    assert first_line(tmp_path, shown("126.3"), OTHERS, cover, strip("126.3", -10, 1.5)) == "126.3"


@pytest.mark.parametrize(("cut", "is_found"), [(0.6, True), (0.4, False)])
def test_a_strip_may_lack_very_little(tmp_path, cut, is_found):
    top = 7.18
    line = first_line(tmp_path, strip("H.H", -10, 20, "."), OTHERS, strip("H.H", -10, top - cut))
    assert (line == "H.H") == is_found


def test_another_amount_in_the_same_place_is_no_pass(tmp_path):
    cover = "1 g 0 690 600 30 re f 0 g"
    assert first_line(tmp_path, shown("1,250"), cover, strip("1,280", -10, 6)) == "1,280"


def test_a_hidden_text_of_another_colour_is_no_pass(tmp_path):
    assert first_line(tmp_path, strip("1.9", -10, 6, "."), "1 g", shown("1.9"), "0 g") == "1 9"


def test_a_strip_is_found_under_a_pass_that_is_whole(tmp_path):
    hidden = f"1 g {shown('unseen', y=100)}"
    assert first_line(tmp_path, strip("7.6", 5, 20, "."), OTHERS, shown("7.6"), hidden) == "7.6"
