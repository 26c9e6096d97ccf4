"""Lines in a script that the recognizer lacks are read by Tesseract, or left out with an error."""

import re
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np
from msgspec.structs import replace

from chunkchef.service.reading.ocr import tesseract
from chunkchef.service.reading.ocr.recognition import STEP_PX, Line, Span
from chunkchef.service.reading.ocr.scripts import Scores, Script

# A letter takes about 2.5 steps.
_WINDOW_STEPS = 7
_SURE, _POSSIBLE = 0.9, 0.2
_LEAST_SURE_STEPS = 10
# Less than this beside another script is taken for a mix-up between the two.
_LEAST_SHARE_OF_SECOND_SCRIPT = 0.15
_LEAST_TESSERACT_CONFIDENCE = 0.6
_SURELY_KNOWN = 0.8
_SLACK_PX = 10
_FOREIGN_LETTER = re.compile(r"[ơưƠƯ\u0370-\u1fff\uac00-\ud7af]")
_FIRST_FOREIGN = Script.CYRILLIC


def with_foreign_lines_read(lines: Sequence[Line]) -> tuple[list[Line], str]:
    """The lines that can be trusted, and an error if those are not all."""
    evidence = [_evidence(line) for line in lines]
    scripts = _scripts_in(evidence)
    if not scripts:
        return list(lines), ""
    kept: list[Line] = []
    doubted: defaultdict[Script, list[Line]] = defaultdict(list)
    for line in lines:
        if _foreignness(line).max() < _POSSIBLE:
            kept.append(line)
        else:
            doubted[scripts[int(line.scripts[:, scripts].sum(axis=0).argmax())]].append(line)
    errors = []
    for script, group in doubted.items():
        readings = tesseract.read_lines(group, script)
        if readings is None or not _is_credible(group, readings):
            errors.append(_advice(script, was_tried=readings is not None))
            kept += [line for line in group if _foreignness(line).max() < 1 / 2]
        else:
            kept += map(_merged, group, readings)
    return kept, "; ".join(errors)


def _foreignness(line: Line) -> Scores:
    foreign = line.scripts[:, _FIRST_FOREIGN:].sum(axis=1, keepdims=True)
    return np.asarray(cv2.blur(foreign, (1, _WINDOW_STEPS)), np.float32).ravel()


def _evidence(line: Line) -> Scores:
    """For each script, the number of steps that are surely foreign and seem to be in it."""
    return np.asarray(line.scripts[_foreignness(line) > _SURE].sum(axis=0))


def _scripts_in(evidence: Sequence[Scores]) -> list[Script]:
    # Each line votes whole, which evens out the confusion of single letters.
    steps = np.zeros(len(Script))
    for of_line in evidence:
        steps[_FIRST_FOREIGN + of_line[_FIRST_FOREIGN:].argmax()] += of_line.sum()
    if steps.sum() < _LEAST_SURE_STEPS:
        return []
    return [script for script in Script if steps[script] >= _LEAST_SHARE_OF_SECOND_SCRIPT * steps.max()]


def _is_credible(lines: Sequence[Line], readings: Sequence[Sequence[Span]]) -> bool:
    """Whether Tesseract found the foreign words, and is fairly sure of them."""
    spans = [span for reading in readings for span in reading if _FOREIGN_LETTER.search(span.text)]
    missed = sum(_evidence(line).sum() for line, reading in zip(lines, readings, strict=True) if not reading)
    if not spans or missed >= _LEAST_SURE_STEPS:
        return False
    confidence = np.average([span.confidence for span in spans], weights=[len(span.text) for span in spans])
    return bool(confidence >= _LEAST_TESSERACT_CONFIDENCE)


def _merged(line: Line, theirs: Sequence[Span]) -> Line:
    """Tesseract's words, except for numbers and Latin words, which our recognizer reads better."""
    if not _evidence(line).any() and not any(_FOREIGN_LETTER.search(span.text) for span in theirs):
        return line
    spans = list(theirs)
    for ours in line.spans:
        steps = line.scripts[max(0, int(ours.start) // STEP_PX) : int(ours.end) // STEP_PX + 1]
        if ours.confidence < _SURE or steps[:, Script.KNOWN].mean() < _SURELY_KNOWN:
            continue
        rivals = [s for s in spans if min(s.end, ours.end) - max(s.start, ours.start) > _SLACK_PX / 2]
        if all(ours.start - _SLACK_PX <= s.start and s.end <= ours.end + _SLACK_PX for s in rivals):
            spans = [span for span in spans if span not in rivals] + [ours]
    return replace(line, spans=tuple(sorted(spans, key=lambda span: span.start)))


def _advice(script: Script, *, was_tried: bool) -> str:
    is_named = script is not Script.OTHER
    what = f"{script.name.title()} text" if is_named else "text in a script"
    language = f"({tesseract.LANGUAGES[script].split()[0]}, for one)" if is_named else ""
    remedy = (
        "Tesseract could not read it either; set `ocr` to a provider"
        if was_tried
        else f"set `ocr` to a provider, or install Tesseract with its language {language}"
    )
    return f"it has {what} that the built-in OCR cannot read; {remedy.strip()}"
