"""Trains the network with which the built-in OCR tells scripts apart. Run it when the recognizer changes.

    python scripts/train_script_probe.py FONT_FOLDER...

The lines are drawn here, from the words of Babel's locale data. docs/ocr.md lists the fonts. It needs
fontconfig, and takes about ten minutes of one core.
"""

import io
import random
import string
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
from babel import Locale
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps

from chunkchef.service.reading.ocr.models import LINE_HEIGHT_PX, RECOGNIZER, alphabet, run
from chunkchef.service.reading.ocr.script_check import (
    WEIGHTS,
    Scores,
    Script,
    features_of,
    softmax,
    with_context,
)

# Each script's share of the lines, and its languages.
LANGUAGES = {
    Script.KNOWN: (36, "en en en de fr es pt pl cs tr ro sv hu zh zh_Hant ja"),
    Script.CYRILLIC: (14, "ru ru ru uk bg sr kk"),
    Script.GREEK: (7, "el"),
    Script.ARABIC: (6, "ar ar fa ur"),
    Script.HEBREW: (6, "he"),
    Script.KOREAN: (5, "ko"),
    Script.THAI: (4, "th"),
    Script.DEVANAGARI: (4, "hi mr"),
    Script.VIETNAMESE: (6, "vi"),
    Script.OTHER: (10, "bn ta te kn ml gu pa si km lo my am ka ka hy hy"),
}
FONT_LANGUAGES = {"zh": "zh-cn", "zh_Hant": "zh-tw"}
LINES = 6000
UPSIDE_DOWN_SHARE, NOT_WRITING_SHARE = 0.15, 0.07
CASES: list[Callable[[str], str]] = [str, str, str.lower, str.capitalize, str.upper, str.upper]
FONT_PX = 40
STATE_SIZE, HIDDEN_SIZE = 120, 192
EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY, DROPOUT = 25, 512, 2e-3, 0.05, 0.2

Sample = tuple[Scores, np.ndarray]
chance = random.Random(0)
noise = np.random.default_rng(0)


def fonts_by_language(folders: list[str]) -> dict[str, list[str]]:
    listing = subprocess.check_output(["fc-scan", "--format", "%{file}\t%{lang}\n", *folders], text=True)
    fonts = defaultdict(list)
    for line in sorted(set(listing.splitlines())):
        file, languages = line.split("\t")
        if Path(file).suffix in (".ttf", ".otf", ".ttc") and Path(file).stem not in (
            "D050000L",
            "StandardSymbolsPS",
        ):
            for language in languages.split("|"):
                fonts[language].append(file)
    return fonts


@cache
def words_of(language: str) -> list[str]:
    locale = Locale.parse(language)
    tables = (locale.territories, locale.currencies, locale.languages, locale.scripts)
    names = [name for table in tables for name in table.values()]
    names += [name for unit in locale.unit_display_names.values() for name in unit.values()]
    return sorted({word for name in names for word in name.split()})


def filler() -> str:
    """Numbers, codes and signs, as they stand between the words of any language."""
    return chance.choice(
        [
            f"{chance.uniform(0, 10 ** chance.randint(1, 5)):,.2f}",
            str(chance.randrange(10 ** chance.randint(1, 9))).zfill(chance.randint(1, 9)),
            f"{chance.randint(1, 28):02}/{chance.randint(1, 12):02}/{chance.randint(1990, 2040)}",
            "".join(chance.choices(string.ascii_uppercase + string.digits + "-", k=chance.randint(1, 9))),
            "".join(chance.choices(string.ascii_letters + string.punctuation, k=chance.randint(1, 6))),
            chance.choice("*.-_=#xX0|/") * chance.randint(1, 12),
            chance.choice(words_of("en")),
        ]
    )


def written_line(fonts: dict[str, list[str]]) -> tuple[Image.Image, np.ndarray]:
    """A line, and the script of each of its columns."""
    script = chance.choices(list(LANGUAGES), [share for share, _ in LANGUAGES.values()])[0]
    language = chance.choice(LANGUAGES[script][1].split())
    font = ImageFont.truetype(chance.choice(fonts[FONT_LANGUAGES.get(language, language)]), FONT_PX)
    latin = font if font.path in fonts["en"] else ImageFont.truetype(chance.choice(fonts["en"]), FONT_PX)
    case = chance.choice(CASES)
    height = round(FONT_PX * chance.uniform(1.0, 1.7))
    baseline = height / 2 + FONT_PX * chance.uniform(0.22, 0.42)
    image = Image.new("L", (60 * FONT_PX, height), 255)
    draw, labels = ImageDraw.Draw(image), np.zeros(image.width, int)
    x, end = FONT_PX * chance.uniform(0.1, 0.5), FONT_PX * chance.uniform(1, 11)
    filler_share = chance.choice([0, 0.3, 0.9 if script is Script.KNOWN else 0.5])
    while x < end:
        is_filler = chance.random() < filler_share
        word, face = (filler(), latin) if is_filler else (case(chance.choice(words_of(language))), font)
        draw.text((x, baseline), word, font=face, anchor="ls")
        width = face.getlength(word)
        is_known = set(word).issubset(alphabet()) if script is Script.VIETNAMESE else word.isascii()
        labels[int(x) : int(x + width)] = Script.KNOWN if is_known else script
        x += width + FONT_PX * chance.uniform(0.2, 0.6)
    if chance.random() < 0.15:
        draw.line((0, rule := chance.uniform(baseline, height), x, rule), width=chance.randint(1, 3))
    image, labels = image.crop((0, 0, int(x), height)), labels[: int(x)]
    if chance.random() < UPSIDE_DOWN_SHARE:
        return image.rotate(180), np.full_like(labels, Script.UPSIDE_DOWN)
    return image, labels


def not_writing() -> tuple[Image.Image, np.ndarray]:
    """Bars, squares, scribbles and shapes, which the detector sometimes takes for a line."""
    width, height = chance.randint(48, 400), LINE_HEIGHT_PX
    image = Image.new("L", (width, height), 255)
    draw, kind = ImageDraw.Draw(image), chance.randrange(5)
    if kind < 2:
        cells = noise.integers(0, 2, (chance.randint(4, 16) if kind else 1, width // chance.randint(2, 8)))
        image = Image.fromarray(cells.astype(np.uint8) * 255).resize(image.size, Image.Resampling.NEAREST)
    elif kind == 2:
        turns = np.cumsum(noise.normal(0.12, 0.12, width * 2))
        xs = np.linspace(0, width, len(turns)) + 9 * np.cos(turns)
        ys = height / 2 + np.sin(turns) * (12 + 9 * np.sin(turns * chance.random()))
        draw.line(list(zip(xs, ys, strict=True)), width=chance.randint(1, 4))
    else:
        for x in range(0, width, chance.randint(20, 60)):
            circle = (x + 20, chance.randint(18, 30), chance.randint(6, 22))
            fill = chance.choice([None, 0, 128])
            draw.regular_polygon(circle, chance.choice([3, 4, 4, 6, 20]), chance.choice([0, x]), fill, 0, 3)
    return image, np.zeros(width, int)


def worn(image: Image.Image) -> Image.Image:
    """The line after a printer, a scanner and a fax, at the recognizer's height."""
    width = max(16, round(image.width * LINE_HEIGHT_PX / image.height * chance.uniform(0.75, 1.2)))
    if chance.random() < 0.15:
        image = image.filter(chance.choice([ImageFilter.MinFilter(3), ImageFilter.GaussianBlur(1.5)]))
    if chance.random() < 0.15:
        gaps = noise.random((chance.choice([1, image.height // 3]), image.width // 3)) < chance.uniform(
            0.1, 0.3
        )
        image.paste(255, mask=Image.fromarray(gaps).resize(image.size))
    scale = chance.uniform(0.25, 1)
    image = image.resize((max(4, round(image.width * scale)), round(image.height * scale)))
    grain = noise.normal(0, chance.choice([0, 0, 6, 18]), (image.height, image.width))
    values = np.asarray(image) + grain
    if chance.random() < 0.2:
        values = (values > chance.uniform(120, 190)) * 255.0
    ink, paper = chance.choice([(0, 255), (chance.uniform(0, 120), chance.uniform(180, 255))])
    image = Image.fromarray((ink + values.clip(0, 255) / 255 * (paper - ink)).astype(np.uint8))
    if chance.random() < 0.08:
        image = ImageOps.invert(image)
    image.save(saved := io.BytesIO(), "JPEG", quality=chance.randint(30, 100))
    return Image.open(saved).resize((width, LINE_HEIGHT_PX)).convert("RGB")


def sample(fonts: dict[str, list[str]]) -> Sample:
    image, labels = not_writing() if chance.random() < NOT_WRITING_SHARE else written_line(fonts)
    features = features_of(run(RECOGNIZER, np.asarray(worn(image))))
    return features, labels[((np.arange(len(features)) + 0.5) * len(labels) / len(features)).astype(int)]


def trained(samples: list[Sample]) -> dict[str, Scores]:
    """Whitens the features, then fits one hidden layer with AdamW."""
    noise = np.random.default_rng(0)
    features = np.vstack([rows for rows, _ in samples])
    mean = features.mean(axis=0)
    variances, directions = np.linalg.eigh(np.cov(features[::3].T))
    variances = variances[-STATE_SIZE:] + variances[-STATE_SIZE:].min()
    projection = (directions[:, -STATE_SIZE:] / np.sqrt(variances)).astype(np.float32)
    inputs = np.vstack([with_context((rows - mean) @ projection) for rows, _ in samples])
    wanted = np.eye(len(Script), dtype=np.float32)[np.concatenate([labels for _, labels in samples])]
    shapes = {
        "hidden": (inputs.shape[1], HIDDEN_SIZE),
        "hidden_bias": (HIDDEN_SIZE,),
        "output": (HIDDEN_SIZE, len(Script)),
        "output_bias": (len(Script),),
    }
    weights = {name: noise.normal(0, 0.05, shape).astype(np.float32) for name, shape in shapes.items()}
    speeds, squares = dict.fromkeys(shapes, 0.0), dict.fromkeys(shapes, 1e-4)
    for epoch in range(EPOCHS):
        rate = LEARNING_RATE * (1 - epoch / EPOCHS)
        for batch in np.array_split(noise.permutation(len(inputs)), len(inputs) // BATCH):
            rows = inputs[batch]
            rows = rows * (noise.random(rows.shape, np.float32) > DROPOUT) / np.float32(1 - DROPOUT)
            hidden = np.maximum(rows @ weights["hidden"] + weights["hidden_bias"], 0)
            miss = (softmax(hidden @ weights["output"] + weights["output_bias"]) - wanted[batch]) / len(batch)
            hidden_miss = (miss @ weights["output"].T) * (hidden > 0)
            slopes = (rows.T @ hidden_miss, hidden_miss.sum(axis=0), hidden.T @ miss, miss.sum(axis=0))
            for name, slope in zip(shapes, slopes, strict=True):
                speeds[name] = 0.9 * speeds[name] + 0.1 * slope
                squares[name] = 0.99 * squares[name] + 0.01 * slope**2
                step = speeds[name] / (np.sqrt(squares[name]) + 1e-8)
                weights[name] -= rate * (step + WEIGHT_DECAY * weights[name])
    return {"mean": mean, "projection": projection, **weights}


if __name__ == "__main__":
    installed = fonts_by_language(sys.argv[1:])
    network = trained([sample(installed) for _ in range(LINES)])
    halved = {name: values.astype(np.float16) for name, values in network.items()}
    np.savez_compressed(WEIGHTS, allow_pickle=False, **halved)
