"""Makes scans whose text is known: invoices and letters in several fonts, sizes, resolutions and wear."""

import io
import random
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import reportlab
from babel import Locale
from PIL import Image, ImageDraw, ImageFilter, ImageFont

# Like Helvetica, Times, Courier, Verdana, Times Italic and Helvetica Bold.
FONTS = ["_a______.pfb", "_er_____.pfb", "com_____.pfb", "Vera.ttf", "_ei_____.pfb", "_ab_____.pfb"]
DRAWN_DPI = 300
PAGE_POINTS = 595, 842


class Scanner(NamedTuple):
    name: str
    dpi: int
    blur: float
    noise: float
    is_black_and_white: bool = False


SCANNERS = [
    Scanner("office", 300, 0.6, 4),
    Scanner("coarse", 150, 0.6, 8),
    Scanner("fax", 200, 0.7, 22, is_black_and_white=True),
    Scanner("screen", 100, 0, 0),
    Scanner("phone", 200, 1.2, 12),
]


class Scan(NamedTuple):
    name: str
    data: bytes
    strings: list[str]


# Points from the left and from the top, and the text there.
Placed = tuple[float, float, str]


def phrase(chance: random.Random, letters: int) -> str:
    locale = Locale(chance.choice(["en", "de", "fr", "es"]))
    names = sorted({*locale.territories.values(), *locale.currencies.values(), *locale.languages.values()})
    words = [word for name in names for word in name.split() if word.isalpha() and max(word) <= "ÿ"]
    return " ".join(chance.choices(words, k=letters))[:letters].rpartition(" ")[0] or "Freight"


def amount(chance: random.Random) -> str:
    written = f"{chance.uniform(0, 10 ** chance.randint(1, 5)):,.2f}"
    return chance.choice([written, f"${written}", written.translate(str.maketrans(",.", ".,"))])


def invoice(chance: random.Random, points: float) -> Iterator[Placed]:
    for row in range(4):
        yield 50, 60 + 1.4 * points * row, phrase(chance, 30)
        yield 400, 60 + 1.4 * points * row, f"{chance.choice(['INV', 'PO', 'KD'])}-{chance.randrange(10**8)}"
    for row in range(14):
        top = 200 + 1.8 * points * row
        yield 50, top, phrase(chance, 28)
        yield 270, top, f"{chance.randint(1, 28):02}/{chance.randint(1, 12):02}/{chance.randint(2000, 2040)}"
        yield 380, top, amount(chance)
        yield 480, top, amount(chance)
    yield 50, 780, phrase(chance, 70)


def letter(chance: random.Random, points: float) -> Iterator[Placed]:
    for row in range(24):
        yield 50, 80 + 1.3 * points * row, f"{phrase(chance, 30)} {amount(chance)} {phrase(chance, 30)}"


def scanned(page: Image.Image, scanner: Scanner, chance: random.Random) -> bytes:
    page = page.rotate(chance.uniform(-1.5, 1.5), Image.Resampling.BILINEAR, fillcolor=255)
    width, height = (side * scanner.dpi // DRAWN_DPI for side in page.size)
    page = page.resize((width, height), Image.Resampling.LANCZOS)
    shades = np.asarray(page.filter(ImageFilter.GaussianBlur(scanner.blur))) * 0.8 + 35
    shades += np.random.default_rng(chance.randrange(1000)).normal(0, scanner.noise, shades.shape)
    saved = io.BytesIO()
    if scanner.is_black_and_white:
        Image.fromarray(shades > 160).convert("L").save(saved, "PNG")
    else:
        Image.fromarray(shades.clip(0, 255).astype(np.uint8)).save(saved, "JPEG", quality=70)
    return saved.getvalue()


def made_scans(count: int, seed: int) -> Iterator[Scan]:
    chance = random.Random(seed)
    scale = DRAWN_DPI / 72
    kinds = zip(cycle([invoice, invoice, letter, invoice]), cycle(FONTS), cycle(SCANNERS))
    for kind, font_file, scanner in islice(kinds, count):
        points = chance.randint(8, 11)
        font = ImageFont.truetype(Path(reportlab.__file__).with_name("fonts") / font_file, points * scale)
        page = Image.new("L", (round(PAGE_POINTS[0] * scale), round(PAGE_POINTS[1] * scale)), 255)
        texts = list(kind(chance, points))
        for left, top, text in texts:
            ImageDraw.Draw(page).text((left * scale, top * scale), text, 0, font)
        name = f"{kind.__name__}, {points} pt, {scanner.name}"
        yield Scan(name, scanned(page, scanner, chance), [text for _, _, text in texts])
