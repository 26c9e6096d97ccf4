from pathlib import Path

import pytest
from PIL import Image

from tests.support.pdfs import HEIGHT, WIDTH, drawn, sentences

BLUE, GREEN = (20, 90, 220), (0, 140, 70)
MARGIN_PX = 150


def table(canvas):
    rows = [("Item", "Qty", "Amount"), ("Bolts", "12", "30.00"), ("Nuts", "5", "4.50"), ("Pins", "2", "1.20")]
    for y, row in zip((300, 280, 260, 240), rows, strict=True):
        for x, cell in zip((50, 250, 350), row, strict=True):
            canvas.drawString(x, y, cell)


def colours_around(picture, x, y):
    scale = (picture.width - 2 * MARGIN_PX) / WIDTH
    left, top = MARGIN_PX + (x - 3) * scale, (HEIGHT - y - 10) * scale
    return {
        colour
        for _, colour in picture.crop((left, top, left + 40 * scale, top + 14 * scale)).getcolors(99999)
    }


def test_each_cell_of_the_chosen_page_is_boxed_in_the_colour_of_its_rows_role(cli):
    Path("list.pdf").write_bytes(drawn(sentences, table))

    assert cli("inspect", "list.pdf", "--page", 2, "-o", "page.png").status == 0

    with Image.open("page.png") as picture:
        found = [
            colours_around(picture, *place) & {BLUE, GREEN} for place in ((350, 300), (350, 260), (150, 260))
        ]
    assert found == [{BLUE}, {GREEN}, set()]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["list.pdf", "--page", 3, "-o", "page.png"], "no page 3"),
        (["list.csv", "-o", "page.png"], "only PDF and picture files"),
        (["list.pdf", "-o", "page.pdf"], ".png"),
        (["scan.png", "-o", "./scan.png"], "overwrite"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_its_cause(cli, arguments, cause):
    Path("list.pdf").write_bytes(drawn(table))
    Path("list.csv").write_text("a,b\n1,2\n")
    Image.new("L", (40, 40)).save("scan.png")

    ran = cli("inspect", *arguments)

    assert (ran.status > 0, cause in ran.err, Path("page.png").exists()) == (True, True, False)
