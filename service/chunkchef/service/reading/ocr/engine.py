"""The built-in engine: from a page's pixels to its laid-out text."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import cv2
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.documents import Row
from chunkchef.service.errors import LimitError, UnreadableError
from chunkchef.service.filetypes import FileType, detect
from chunkchef.service.limits import Limits
from chunkchef.service.reading.layout import Word, lay_out
from chunkchef.service.reading.ocr.foreign_scripts import with_foreign_lines_read
from chunkchef.service.reading.ocr.line_finding import find_regions, skew_of
from chunkchef.service.reading.ocr.line_reading import LineReader, OcrLine
from chunkchef.service.reading.ocr.models import Pixels
from chunkchef.service.reading.ocr.orientation import read_upright, turn_of, turned
from chunkchef.service.reading.ocr.perspective import fan_of
from chunkchef.service.reading.ocr.table_borders import find_rules
from chunkchef.service.reading.pdf import OwnWords, own_words
from chunkchef.service.reading.pictures import image_of
from chunkchef.service.reading.types import OcrNeed, Recognized

# A4 at 300 dots to the inch. A picture file may be of a poster, so it keeps more.
_PDF_PIXELS, _PICTURE_PIXELS = 8_700_000, 25_000_000
_LEAST_CONFIDENCE = 0.5
_LEAST_ILLEGIBLE_LINES = 4
_ILLEGIBLE = "most of its text is illegible to the built-in OCR; scan it again or set `ocr` to a provider"
_TYPE_SHARE_OF_REGION = 0.8
# Regions of one size of type differ by this much with their letters, and would pass for headings.
_HEIGHT_NOISE = 1.35
_USUAL_REGION_POINTS = 12
_LEVEL_SLOPE = 0.005


class _UprightLines(Struct, frozen=True, kw_only=True):
    """A picture's lines, once it is turned upright."""

    lines: list[OcrLine]
    pixels: Pixels
    turn: int
    slope: float
    error: str


def recognize(path: Path, need: OcrNeed, limits: Limits, cores: int) -> Recognized:
    """A picture without text gives empty text. With an error, the text is what could be trusted."""
    cv2.setNumThreads(cores)
    is_pdf_page = need.picture is None and detect(path, "") is FileType.PDF
    try:
        image = image_of(path, need, limits, _PDF_PIXELS if is_pdf_page else _PICTURE_PIXELS)
        own = own_words(path, need) if is_pdf_page else None
    except (UnreadableError, LimitError) as error:
        return Recognized(error=str(error))
    pixels = cv2.cvtColor(np.asarray(image), cv2.COLOR_RGB2BGR)
    return _beside_own_words(pixels, own, cores) if own else _laid_out(_read_lines(pixels, cores))


def _laid_out(upright: _UprightLines) -> Recognized:
    if not upright.lines:
        return Recognized(error=upright.error)
    # A picture's true size is unknown, so its usual type is taken to be of ordinary size.
    scale = min(1.0, _USUAL_REGION_POINTS / _usual_height(upright.lines))
    height, width = (side * scale for side in upright.pixels.shape[:2])
    fan = fan_of([line.region for line in upright.lines], scale)
    rules = [] if fan.spread else find_rules(upright.pixels, scale, fan.slope)
    words = [fan.closed(word) for word in _words(upright.lines, scale)]
    blocks = lay_out(words, width, height, rules, fan.slope)
    recognized = Recognized(blocks=blocks, turn=upright.turn, error=upright.error)
    for row in _rows(recognized):
        row.boxes = fan.opened(row.boxes, width, height)
    return recognized


def _beside_own_words(pixels: Pixels, own: OwnWords, cores: int) -> Recognized:
    """Keeps a good text layer, and reads only what else the page shows."""
    pixels = turned(pixels, own.turn)
    scale = pixels.shape[1] / own.width
    for word in own.words:
        _erase(pixels, *(round(side * scale) for side in (word.left, word.top, word.right, word.bottom)))
    upright = _read_lines(pixels, cores)
    found = list(_words(upright.lines, 1 / scale))
    is_in_line = not found or (not upright.turn and abs(upright.slope) < _LEVEL_SLOPE)
    blocks = lay_out([*own.words, *(found if is_in_line else ())], own.width, own.height, own.rules)
    page = Recognized(blocks=blocks, turn=own.turn, error=upright.error)
    if is_in_line:
        return page
    picture = replace(_laid_out(upright), turn=(own.turn + upright.turn) % 360)
    return _joined(page, picture) if _length(page) >= _length(picture) else _joined(picture, page)


def _joined(main: Recognized, rest: Recognized) -> Recognized:
    """The main part decides which way is up. The rest keeps its boxes if it agrees."""
    if rest.turn != main.turn:
        for row in _rows(rest):
            row.boxes = b""
    return replace(main, blocks=main.blocks + rest.blocks)


def _rows(recognized: Recognized) -> list[Row]:
    return [row for block in recognized.blocks for row in block.rows]


def _length(recognized: Recognized) -> int:
    return sum(len(cell) for row in _rows(recognized) for cell in row.cells)


def _erase(pixels: Pixels, left: int, top: int, right: int, bottom: int) -> None:
    """Paints a word over in the median colour of the rows above and below it."""
    patch = pixels[max(0, top - 1) : max(0, bottom + 2), max(0, left - 2) : max(0, right + 3)]
    if patch.size:
        rim = np.sort(patch[[0, -1]].reshape(-1, 3), axis=0)
        cv2.rectangle(patch, (0, 0), patch.shape[1::-1], rim[len(rim) // 2].tolist(), cv2.FILLED)


def _read_lines(pixels: Pixels, cores: int) -> _UprightLines:
    regions = find_regions(pixels, cores)
    read = LineReader(pixels, cores)
    if turn := turn_of(read, regions):
        pixels = turned(pixels, turn)
        regions, read = find_regions(pixels, cores), LineReader(pixels, cores)
    lines, error = with_foreign_lines_read(list(read_upright(read, pixels, regions)))
    long = [line for line in lines if line.region.is_long]
    illegible = sum(line.confidence < _LEAST_CONFIDENCE for line in long)
    if not error and illegible >= max(_LEAST_ILLEGIBLE_LINES, len(long) / 2):
        error = _ILLEGIBLE
    return _UprightLines(
        lines=[line for line in lines if line.confidence >= _LEAST_CONFIDENCE],
        pixels=pixels,
        turn=turn,
        slope=math.tan(skew_of(regions)),
        error=error,
    )


def _usual_height(lines: Sequence[OcrLine]) -> float:
    return median([line.region.height for line in lines for _ in line.spans] or [0])


def _words(lines: Sequence[OcrLine], scale: float) -> Iterator[Word]:
    usual = _usual_height(lines)
    for line in lines:
        region = line.region
        is_usual = usual / _HEIGHT_NOISE < region.height < usual * _HEIGHT_NOISE
        half = (usual if is_usual else region.height) * _TYPE_SHARE_OF_REGION / 2
        stretch = region.length / line.strip.shape[1]
        # The layout reads from left to right, so a line that runs otherwise goes as one phrase.
        is_level = math.cos(region.angle) > abs(math.sin(region.angle))
        pieces = [(span.text, span.start, span.end) for span in line.spans]
        for text, start, end in pieces if is_level else [(line.text, pieces[0][1], pieces[-1][2])]:
            (x1, y1), (x2, y2) = region.point_at(start * stretch), region.point_at(end * stretch)
            if region.is_vertical:
                box = (x1 + x2) / 2 - half, min(y1, y2), (x1 + x2) / 2 + half, max(y1, y2)
            else:
                box = min(x1, x2), (y1 + y2) / 2 - half, max(x1, x2), (y1 + y2) / 2 + half
            left, top, right, bottom = (side * scale for side in box)
            yield Word(text, left, top, right, bottom)
