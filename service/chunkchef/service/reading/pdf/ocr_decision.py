"""Decides whether a page shows text that its text layer does not hold."""

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf.frames import area_of, around, overlap
from chunkchef.service.reading.pdf.hidden_text import SCAN_SHARE
from chunkchef.service.reading.pdf.page_content import PageContent

# Shares of the page's area.
MIN_PICTURE_SHARE = 0.004
MAX_LOGO_SHARE = 0.05
# A logo lies wholly within these shares of the page's height from its top or its bottom.
LOGO_TOP_SHARE = 0.25
LOGO_BOTTOM_SHARE = 0.15
# A scanner's stamp or a page number does not make a text layer.
MIN_LAYER_WORDS = 12
# About what twenty letters take when drawn as outlines.
MIN_OUTLINE_SEGMENTS = 400


def needs_ocr(content: PageContent) -> bool:
    if content.is_garbled or content.is_patched:
        return True
    drawings, frame = content.drawings, content.frame
    if not drawings.pictures and not drawings.shapes:
        return False
    width, height = frame.size
    pictures = _visible([frame.box(*picture.box) for picture in drawings.pictures], width, height)
    shapes = _visible([frame.box(*box) for box in drawings.shapes], width, height)
    if not content.words and not content.asides:
        return bool(pictures) or drawings.shape_segments >= MIN_OUTLINE_SEGMENTS / 10
    if sum(map(area_of, pictures)) > SCAN_SHARE * width * height:
        if len(content.words) < MIN_LAYER_WORDS:
            return True
        if content.is_invisible:
            return False
    # Strips and tiles count together, as some programs cut a picture into hundreds.
    suspects = [box for box in pictures if not _may_be_logo(box, width, height)]
    if sum(map(area_of, suspects)) < MIN_PICTURE_SHARE * width * height:
        suspects = []
    if (
        shapes
        and drawings.shape_segments >= MIN_OUTLINE_SEGMENTS
        and not _may_be_logo(around(shapes), width, height)
    ):
        suspects += shapes
    if not suspects:
        return False
    from chunkchef.service.reading.pdf.text_in_pictures import shows_unread_text

    return shows_unread_text(content, around(suspects), suspects)


def _visible(boxes: list[Box], width: float, height: float) -> list[Box]:
    return [part for box in boxes if (part := overlap(box, (0, 0, width, height)))]


def _may_be_logo(box: Box, width: float, height: float) -> bool:
    left, top, right, bottom = box
    in_margin = bottom < LOGO_TOP_SHARE * height or top > (1 - LOGO_BOTTOM_SHARE) * height
    return in_margin and right - left < width / 2 and area_of(box) < MAX_LOGO_SHARE * width * height
