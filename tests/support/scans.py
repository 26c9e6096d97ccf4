"""Draws pages as a scanner would see them."""

import io

from PIL import Image, ImageDraw, ImageFont

INVOICE = [
    (60, 40, "Harbour Supplies Ltd"),
    (60, 90, "Invoice number 20417"),
    *(
        (x, 170 + 44 * row, cell)
        for row, cells in enumerate(
            [
                ("Item", "Quantity", "Amount"),
                ("Rope", "12", "148.80"),
                ("Anchor", "1", "96.00"),
                ("Paint", "7", "61.25"),
            ]
        )
        for x, cell in zip((60, 300, 520), cells, strict=True)
    ),
]


def drawn(texts, size=(720, 400), type_px=26, mode="RGB", paper="white", ink="black"):
    image = Image.new(mode, size, paper)
    for x, y, text in texts:
        ImageDraw.Draw(image).text((x, y), text, ink, ImageFont.load_default(type_px))
    return image


def saved(image, kind="PNG", **options):
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def opened(picture):
    return Image.open(io.BytesIO(picture.data))
