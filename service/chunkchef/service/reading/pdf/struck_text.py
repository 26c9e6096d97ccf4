"""Finds the letters that a line is drawn through, as opposed to under, over or behind."""

from collections.abc import Iterator, Sequence

import pypdfium2_raw as pdfium

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.clips import cuts_of
from chunkchef.service.reading.pdf.colours import WHITE, blends_in
from chunkchef.service.reading.pdf.drawings import Drawings, Drawn
from chunkchef.service.reading.pdf.fast_calls import PagePointer
from chunkchef.service.reading.pdf.frames import around
from chunkchef.service.reading.pdf.small_shapes import figure_count
from chunkchef.service.reading.pdf.tokens import Token, TokenIndex

# How far from the middle of the type a line may run, which is 0.3 em above the baseline.
MAX_OFFSET_EMS = 0.17
MAX_LARGEST_OFFSET_POINTS = 8.0
# A line that runs further past its words may be a table's or a form's.
MAX_OVERHANG_POINTS = 8.0
# Such long lines cancel rows only if they are drawn over them, and over less than this share of the page's.
MAX_CANCELLED_SHARE = 0.4
MAX_SLANTED_HEIGHT_EMS = 1.6
# Two rectangles, for a double line.
MAX_LINE_SEGMENTS = 10
MAX_CUT_POINTS = 1.0


def struck_letters(
    text_page: PagePointer, text: str, index: TokenIndex, drawings: Drawings, marked: Sequence[Box]
) -> set[int]:
    """`marked` are the boxes of strike-out annotations."""
    struck: list[tuple[Token, Box]] = [(token, box) for box in marked for token in index.under(box)]
    cancelled: list[list[tuple[Token, Box]]] = []
    for line, tokens in _crossings(index, [*drawings.rules, *drawings.other_lines], text):
        left, top, right, bottom = index.frame.box(*line.box)
        em = max(word.bottom - word.top for word, _, _ in tokens)
        if (
            not em / 3 < right - left
            or bottom - top > MAX_SLANTED_HEIGHT_EMS * em
            or not _is_visible_line(line)
            or _is_side(line)
            # A chart's lines may run on unseen, through its title and labels.
            or any(down > MAX_CUT_POINTS for _, down in cuts_of([line.handle], index.frame).values())
        ):
            continue
        start, end = min(word.left for word, _, _ in tokens), max(word.right for word, _, _ in tokens)
        crossed = [(token, line.box) for token in tokens]
        if max(start - left, right - end) <= MAX_OVERHANG_POINTS:
            struck += crossed
        elif len(tokens) > 1 and all(
            drawings.order_of(fast_calls.text_object(text_page, first)) < line.order for _, first, _ in tokens
        ):
            cancelled.append(crossed)
    if len(cancelled) < MAX_CANCELLED_SHARE * len(index.lines):
        struck += [pair for crossed in cancelled for pair in crossed]
    return {at for token, box in struck for at in _letters_in(text_page, index, token, box)}


def _crossings(index: TokenIndex, lines: list[Drawn], text: str) -> Iterator[tuple[Drawn, list[Token]]]:
    """Each line that runs through the middle of some words, and those words."""
    frame = index.frame
    across, along = (0, 1) if frame.quarters % 2 else (1, 0)
    # A table's borders come in hundreds of pieces, at a few heights.
    levels: dict[float, list[Drawn]] = {}
    for line in lines:
        box = line.box
        if box[along + 2] - box[along] > box[across + 2] - box[across]:
            levels.setdefault(box[across] + box[across + 2], []).append(line)
    for level in levels.values():
        _, top, _, bottom = frame.box(*level[0].box)
        y = (top + bottom) / 2
        near = [
            token
            for tokens in index.lines_between(y - MAX_LARGEST_OFFSET_POINTS, y + MAX_LARGEST_OFFSET_POINTS)
            if abs((word := tokens[0][0]).top + word.bottom - 2 * y)
            <= 2 * MAX_OFFSET_EMS * (word.bottom - word.top)
            for token in tokens
        ]
        for line in _joined(level, along) if near else ():
            left, _, right, _ = frame.box(*line.box)
            tokens = [token for token in near if token[0].left < right - 1 and left + 1 < token[0].right]
            if any(letter.isalnum() for _, first, last in tokens for letter in text[first : last + 1]):
                yield line, tokens


def _joined(pieces: list[Drawn], along: int) -> list[Drawn]:
    """A border that is drawn cell by cell is one long line."""
    lines: list[Drawn] = []
    for piece in sorted(pieces, key=lambda piece: piece.box[along]):
        if lines and piece.box[along] <= lines[-1].box[along + 2] + 1:
            lines[-1] = Drawn(around([lines[-1].box, piece.box]), lines[-1].handle, lines[-1].order)
        else:
            lines.append(piece)
    return lines


def _is_visible_line(drawn: Drawn) -> bool:
    """Small print in outlines is as low as a rule, but has many more segments."""
    (x0, y0, x1, y1), line = drawn.box, drawn.handle
    if fast_calls.object_type(line) == pdfium.FPDF_PAGEOBJ_IMAGE:
        # TeX draws lines so. A strip of a ground or a scan has many more pixels.
        return fast_calls.pixel_count(line) == 1
    if min(x1 - x0, y1 - y0) > 0 and fast_calls.segment_count(line) > MAX_LINE_SEGMENTS:
        return False
    is_filled, is_stroked = fast_calls.painting_of(line)
    return (is_filled or is_stroked) and not blends_in(fast_calls.colour_of(line, stroked=is_stroked), WHITE)


def _is_side(line: Drawn) -> bool:
    """Of a frame, or of the box around a bent line, such as one from a label to what it names."""
    x0, y0, x1, y1 = line.box
    return (x0 == x1 or y0 == y1) and fast_calls.segment_count(line.handle) > 2 * figure_count(line.handle)


def _letters_in(text_page: PagePointer, index: TokenIndex, token: Token, box: Box) -> Iterator[int]:
    left, _, right, _ = index.frame.box(*box)
    for at in range(token[1], token[2] + 1):
        start, _, end, _ = index.frame.box(*fast_calls.letter_box(text_page, at))
        if left < (start + end) / 2 < right:
            yield at
