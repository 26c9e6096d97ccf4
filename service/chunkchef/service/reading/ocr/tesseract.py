"""Reads lines in other scripts with Tesseract, where the operator has installed it."""

import io
import os
import subprocess
from collections.abc import Sequence

import cv2
import numpy as np
from PIL import Image, ImageOps

from chunkchef.service.reading.ocr.recognition import Line, Span
from chunkchef.service.reading.ocr.scripts import Script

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
_BORDER_PX = 12
_TIMEOUT_SECONDS = 240
_WORD_LEVEL = "5"


def read_lines(lines: Sequence[Line], script: Script) -> list[list[Span]] | None:
    """The words of each line. None if Tesseract is missing, fails, or has no language in this script."""
    installed = (_output_of(["--list-langs"]) or "").split()
    languages = [language for language in LANGUAGES[script].split() if language in installed]
    if not languages:
        return None
    if "eng" in installed:
        languages.append("eng")
    first, *rest = map(_framed, lines)
    first.save(strips := io.BytesIO(), "TIFF", save_all=True, append_images=rest, dpi=(300, 300))
    arguments = ["stdin", "stdout", "-l", "+".join(languages), "--psm", "7", "-c", "tessedit_create_tsv=1"]
    table = _output_of(arguments, strips.getvalue())
    if table is None:
        return None
    spans: list[list[Span]] = [[] for _ in lines]
    for row in table.split("\n"):
        if row.startswith(_WORD_LEVEL):
            _, page, *_, left, _, width, _, confidence, text = row.split("\t")
            start = int(left) - _BORDER_PX
            if text := text.strip(" \r\u200e\u200f"):
                span = Span(
                    text=text, start=start, end=start + int(width), confidence=float(confidence) / 100
                )
                spans[int(page) - 1].append(span)
    return spans


def _framed(line: Line) -> Image.Image:
    grey = cv2.cvtColor(line.strip, cv2.COLOR_BGR2GRAY)
    paper = int(np.median(grey))
    framed = ImageOps.expand(Image.fromarray(grey), _BORDER_PX, paper)
    return ImageOps.invert(framed) if paper < grey.mean() else framed


def _output_of(arguments: list[str], data: bytes = b"") -> str | None:
    try:
        return subprocess.run(
            ["tesseract", *arguments],
            input=data,
            capture_output=True,
            check=True,
            timeout=_TIMEOUT_SECONDS,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        ).stdout.decode(errors="replace")
    except (OSError, subprocess.SubprocessError):
        return None
