"""Reads lines in other scripts with Tesseract, where the operator has installed it."""

import os
import subprocess
from collections.abc import Sequence
from itertools import chain, repeat
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2
from PIL import Image, ImageOps

from chunkchef.service.reading.ocr.models import Pixels
from chunkchef.service.reading.ocr.script_check import Script

# The most used language of each script comes first.
LANGUAGES = {
    Script.CYRILLIC: "rus ukr bul srp bel kaz mkd",
    Script.GREEK: "ell",
    Script.ARABIC: "ara fas urd",
    Script.HEBREW: "heb",
    Script.KOREAN: "kor",
    Script.THAI: "tha",
    Script.DEVANAGARI: "hin mar nep",
    Script.VIETNAMESE: "vie",
    Script.OTHER: "ben tam tel kan mal guj pan sin khm lao mya amh kat hye",
}
_BORDER_PX = 6
_GOOD_CONFIDENCE = 0.7
_TIMEOUT_SECONDS = 240
_WORD_LEVEL = "5"
_ONE_LINE, _RAW_LINE = "7", "13"
_SWITCHES = ("tessedit_create_tsv", "tessedit_create_txt")
# Without this switch their syllables come apart; with it, Arabic words run together.
_SPACING_SWITCH = {"kor": ("preserve_interword_spaces",), "tha": ("preserve_interword_spaces",)}
# Marks of direction, and the borders of table cells.
_WITHOUT_LITTER = str.maketrans("", "", "\u200e\u200f|")


class TesseractPhrase(NamedTuple):
    text: str
    confidence: float


def languages_for(script: Script) -> list[str]:
    """Those that are installed. English is never added: with it, Tesseract too writes Latin look-alikes."""
    try:
        installed = _run(["--list-langs"]).split()
    except (OSError, subprocess.SubprocessError):
        return []
    return [language for language in LANGUAGES[script].split() if language in installed]


def read_strips(strips: Sequence[Pixels], languages: Sequence[str]) -> list[TesseractPhrase]:
    """One phrase for each strip. All are empty if Tesseract fails."""
    try:
        phrases = _read(strips, languages, _ONE_LINE)
        # Looking for the line, Tesseract often stumbles in a strip with one short word.
        doubted = [index for index, phrase in enumerate(phrases) if phrase.confidence < _GOOD_CONFIDENCE]
        retried = _read([strips[index] for index in doubted], languages, _RAW_LINE)
    except (OSError, subprocess.SubprocessError):
        return [TesseractPhrase("", 0.0)] * len(strips)
    for index, phrase in zip(doubted, retried, strict=True):
        phrases[index] = max(phrases[index], phrase, key=lambda one: (bool(one.text), one.confidence))
    return phrases


def _read(strips: Sequence[Pixels], languages: Sequence[str], mode: str) -> list[TesseractPhrase]:
    if not strips:
        return []
    with TemporaryDirectory() as folder:
        file = Path(folder, "strips.tif")
        first, *rest = map(_framed, strips)
        first.save(file, save_all=True, append_images=rest, dpi=(300, 300))
        switches = _SWITCHES + _SPACING_SWITCH.get(languages[0], ())
        settings = [part for name in switches for part in ("-c", f"{name}=1")]
        _run([str(file), str(file.with_suffix("")), "-l", "+".join(languages), "--psm", mode, *settings])
        table, text = (file.with_suffix(suffix).read_text("utf-8") for suffix in (".tsv", ".txt"))
    confidences: list[list[float]] = [[] for _ in strips]
    for row in table.split("\n"):
        if row.startswith(_WORD_LEVEL):
            _, page, *_, confidence, word = row.split("\t")
            confidences[int(page) - 1] += [float(confidence) / 100] * len(word.strip())
    # The table splits Korean and Thai into syllables, so the words are taken from the plain text.
    texts = chain(text.translate(_WITHOUT_LITTER).split("\f"), repeat(""))
    return [
        TesseractPhrase(" ".join(next(texts).split()), fmean(of_letters or [0])) for of_letters in confidences
    ]


def _framed(strip: Pixels) -> Image.Image:
    grey = cv2.cvtColor(strip, cv2.COLOR_BGR2GRAY)
    paper = int(grey[0, 0])
    framed = ImageOps.expand(Image.fromarray(grey), _BORDER_PX, paper)
    return ImageOps.invert(framed) if paper < grey.mean() else framed


def _run(arguments: list[str]) -> str:
    return subprocess.run(
        ["tesseract", *arguments],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
        timeout=_TIMEOUT_SECONDS,
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
    ).stdout.decode(errors="replace")
