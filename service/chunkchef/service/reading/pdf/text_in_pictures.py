"""Looks at the pixels of pictures and shapes for lines of text, at a hundredth of the cost of OCR."""

import numpy as np
import pypdfium2_raw as pdfium
from numpy.typing import NDArray

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf.page_content import PageContent

PIXELS_PER_POINT = 1.5
MAX_SIDE_PIXELS = 1600
# The step in brightness, over two pixels, at the side of a letter's stroke.
MIN_CONTRAST = 50
# About ten letters.
WINDOW_PIXELS = 72
# A row of pixels through a line of text meets this many strokes in a window; one between lines, hardly any.
MIN_STROKES = 5
LINE_PIXELS = range(4, 32)
MIN_TEXT_WINDOWS = 4


def shows_unread_text(content: PageContent, area: Box, suspects: list[Box]) -> bool:
    """Whether any of `suspects`, which lie within `area`, shows text where the text layer has none."""
    width, height = content.frame.size
    left, top, right, bottom = area
    scale = min(PIXELS_PER_POINT, MAX_SIDE_PIXELS / max(right - left, bottom - top))
    if min(right - left, bottom - top) * scale < LINE_PIXELS.start + 2:
        return False
    bitmap = content.page.render(
        scale=scale,
        rotation=content.turn,
        crop=(left, height - bottom, width - right, top),
        may_draw_forms=False,
        draw_annots=False,
        grayscale=True,
        force_bitmap_format=pdfium.FPDFBitmap_Gray,
    )
    grey = bitmap.to_numpy().reshape(bitmap.height, bitmap.width).astype(np.int16)
    bitmap.close()

    def pixels(box: Box, margin: float) -> tuple[slice, slice]:
        x0, x1 = int((box[0] - margin - left) * scale), int((box[2] + margin - left) * scale)
        y0, y1 = int((box[1] - margin - top) * scale), int((box[3] + margin - top) * scale)
        return slice(max(y0, 0), max(y1, 0)), slice(max(x0, 0), max(x1, 0))

    unread = np.zeros(grey.shape, dtype=bool)
    for box in suspects:
        unread[pixels(box, 1)] = True
    for word in content.all_words():
        unread[pixels((word.left, word.top, word.right, word.bottom), 2)] = False
    return any(_text_windows(*pair) >= MIN_TEXT_WINDOWS for pair in ((grey, unread), (grey.T, unread.T)))


def _text_windows(grey: NDArray[np.int16], unread: NDArray[np.bool_]) -> int:
    """Counts bands of the height of a line that are full of strokes, with calm above and below."""
    darker = (grey[:, :-2] - grey[:, 2:] > MIN_CONTRAST) & unread[:, 2:]
    strokes = darker[:, 1:] & ~darker[:, :-1]
    counts = np.add.reduceat(strokes, np.arange(0, strokes.shape[1], WINDOW_PIXELS), axis=1, dtype=np.int16)
    # One window after the other, each from top to bottom, with calm at its ends.
    calm = 3
    profile = np.pad(counts.T, ((0, 0), (calm, calm))).ravel()
    changes = np.flatnonzero(np.diff(profile >= MIN_STROKES)) + 1
    starts, ends = changes[::2], changes[1::2]
    sums = np.concatenate(([0], np.cumsum(profile)))
    heights = ends - starts
    inside = (sums[ends] - sums[starts]) / heights
    above = np.minimum.reduce([profile[starts - step] for step in range(1, calm + 1)])
    below = np.minimum.reduce([profile[ends + step] for step in range(calm)])
    fits = (heights >= LINE_PIXELS.start) & (heights < LINE_PIXELS.stop)
    return int(np.count_nonzero(fits & (3 * np.maximum(above, below) < inside)))
