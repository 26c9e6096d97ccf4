"""Lines in a script that the recognizer lacks are read by Tesseract, or left out with an error."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import median

import cv2
import numpy as np
from msgspec.structs import replace

from chunkchef.service.reading.ocr import tesseract
from chunkchef.service.reading.ocr.line_reading import STEP_PX, OcrLine
from chunkchef.service.reading.ocr.mixed_lines import cut_out, knownness, taken_apart, without_rules
from chunkchef.service.reading.ocr.script_check import Scores, Script

# The recognizer scores a line in steps, about 2.5 to a letter; this is two letters.
_WINDOW_STEPS = 5
_SURE, _LIKELY, _POSSIBLE = 0.9, 0.5, 0.2
_READ_WELL = 0.8
_WIDEST_LETTER_PX = 32
_MOST_DOUBTS_WHEN_CLEAN = 0.05
_LEAST_SURE_STEPS_WHEN_WORN = 20
_LEAST_SURE_STEPS = 10
_LEAST_SURE_STEPS_OF_A_WORD = 3
# A little Greek on a Cyrillic page, say, is taken for Cyrillic that was misjudged.
_LEAST_SHARE_OF_SECOND_SCRIPT = 0.15
# Read with a neighbour's language, as Ukrainian with Russian, a page stays below this.
_LEAST_TESSERACT_CONFIDENCE = 0.75
_NARROWEST_WORD_PX = 24
_SHOW_THROUGH_CONTRAST = 0.3
_FIRST_FOREIGN = Script.CYRILLIC


def with_foreign_lines_read(lines: Sequence[OcrLine]) -> tuple[list[OcrLine], str]:
    """The lines that can be trusted, and an error if those are not all."""
    front = _without_show_through(lines)
    scripts = _scripts_in(front)
    if not scripts:
        return front, ""
    kept: list[OcrLine] = []
    doubted: defaultdict[Script, list[OcrLine]] = defaultdict(list)
    for line in lines:
        if _foreignness(line).max() < _POSSIBLE and line.confidence > _SURE:
            kept.append(line)
        else:
            doubted[scripts[int(line.scripts[:, scripts].sum(axis=0).argmax())]].append(line)
    errors = []
    for script, group in doubted.items():
        languages = tesseract.languages_for(script)
        if languages and (reread := _reread(group, languages)):
            kept += reread
        else:
            errors.append(_advice(script, was_tried=bool(languages)))
            kept += [line for line in group if _foreignness(line).max() < _LIKELY]
    return kept, "; ".join(errors)


def _without_show_through(lines: Sequence[OcrLine]) -> list[OcrLine]:
    """Print on the back of thin paper is faint and mirrored, and looks like an unknown script."""
    usual = median([_contrast(line) for line in lines if line.confidence > _SURE] or [0])
    return [
        line
        for line in lines
        if line.confidence > _SURE
        or line.scripts[:, Script.KNOWN].mean() > _LIKELY
        or _contrast(line) >= _SHOW_THROUGH_CONTRAST * usual
    ]


def _contrast(line: OcrLine) -> int:
    return int(np.ptp(cv2.cvtColor(line.strip, cv2.COLOR_BGR2GRAY)))


def _foreignness(line: OcrLine) -> Scores:
    foreign = line.scripts[:, _FIRST_FOREIGN:].sum(axis=1, keepdims=True)
    return np.asarray(cv2.blur(foreign, (1, _WINDOW_STEPS)), np.float32).ravel()


def _evidence(line: OcrLine) -> Scores:
    """For each script, the number of steps that are surely foreign and seem to be in it."""
    is_sure = _foreignness(line) > _SURE
    for span in line.spans:
        # A word that was read whole, such as TAX, proves nothing, although it could be Greek.
        is_whole = span.end - span.start <= _WIDEST_LETTER_PX * len(span.text)
        if is_whole and span.text.isascii() and span.confidence > _READ_WELL:
            is_sure[int(span.start) // STEP_PX : int(span.end) // STEP_PX + 1] = False
    return np.asarray(line.scripts[is_sure].sum(axis=0))


def _scripts_in(lines: Sequence[OcrLine]) -> list[Script]:
    steps, suspects, others = np.zeros(len(Script)), [], []
    for line in lines:
        evidence = _evidence(line)
        if evidence.sum() < _LEAST_SURE_STEPS_OF_A_WORD:
            others.append(line)
            continue
        suspects.append(line)
        # Each line votes whole, which evens out the confusion of single letters.
        steps[_FIRST_FOREIGN + evidence[_FIRST_FOREIGN:].argmax()] += evidence.sum()
    # A short shape may be an emblem or a smudge. In a line of text on a clean page, it is a word.
    is_in_text = any(s.confidence > _SURE and len(s.text) > 2 for line in suspects for s in line.spans)
    doubts = [span.confidence < _SURE for line in others for span in line.spans]
    is_clean = sum(doubts) <= _MOST_DOUBTS_WHEN_CLEAN * len(doubts)
    needed = (
        (_LEAST_SURE_STEPS_OF_A_WORD if is_in_text else _LEAST_SURE_STEPS)
        if is_clean
        else _LEAST_SURE_STEPS_WHEN_WORN
    )
    if steps.sum() < needed:
        return []
    return [script for script in Script if steps[script] >= _LEAST_SHARE_OF_SECOND_SCRIPT * steps.max()]


def _reread(lines: Sequence[OcrLine], languages: Sequence[str]) -> list[OcrLine]:
    """No lines, unless Tesseract finds the foreign words and is fairly sure of them."""
    parts = [(line, taken_apart(line)) for line in map(without_rules, lines)]
    strips = [cut_out(line, span.start, span.end) for line, spans in parts for span in spans if not span.text]
    phrases = iter(tesseract.read_strips(strips, languages))
    reread, certainty = [], 0.0
    for line, spans in parts:
        filled = []
        for span in spans:
            text, confidence = (span.text, 1.0) if span.text else next(phrases)
            is_foreign = (
                span.end - span.start >= _NARROWEST_WORD_PX
                and knownness(line, span.start, span.end) < _LIKELY
            )
            if is_foreign and not span.text:
                if not text:
                    return []
                certainty += (confidence - _LEAST_TESSERACT_CONFIDENCE) * len(text)
            # What is neither foreign nor legible is a speck or a rule.
            if text and (is_foreign or confidence > _LIKELY):
                filled.append(replace(span, text=text, confidence=1.0))
        reread.append(replace(line, spans=tuple(filled)))
    return reread if certainty > 0 else []


def _advice(script: Script, *, was_tried: bool) -> str:
    is_named = script is not Script.OTHER
    what = f"{script.name.title()} text" if is_named else "text in a script"
    example = f" ({tesseract.LANGUAGES[script].split()[0]}, for one)" if is_named else ""
    remedy = (
        "give Tesseract the page's own language"
        if was_tried
        else f"install Tesseract with its language{example}"
    )
    return f"it has {what} that the built-in OCR cannot read; set `ocr` to a provider, or {remedy}"
