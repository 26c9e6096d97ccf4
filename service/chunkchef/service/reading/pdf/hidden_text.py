"""Finds the text that may not show: white on white, painted over, cut off, or on a hidden layer.

This goes by colours and boxes, and is quick. `unseen_letters` then decides by drawing the page.
"""

import ctypes
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, pairwise

import pypdfium2_raw as pdfium

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.clips import Cut, cuts_of
from chunkchef.service.reading.pdf.colours import WHITE, Colour, blends_in
from chunkchef.service.reading.pdf.drawings import Drawings
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer, ask_each
from chunkchef.service.reading.pdf.tokens import Token, TokenIndex

# A picture of this share of the page is a scan, and text under it is its transcript.
SCAN_SHARE = 0.5
# So much may be cut off the ends of a line, and off its accents and tails, without hiding a letter.
CLIP_SLACK_POINTS = (1.0, 3.0)
_INVISIBLE: int = pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
_LAYER_MARK = "OC\0".encode("utf-16-le")


def doubtful_tokens(
    text_page: PagePointer, index: TokenIndex, drawings: Drawings, notes: Sequence[Box], *, has_layers: bool
) -> set[Token]:
    """`notes` are the boxes of annotations that may cover text."""
    # A token is judged by its last letter, and one in pieces by its first too.
    tokens = index.tokens + [token for token, _, _ in index.pieced]
    objects = index.objects + [item for _, item, _ in index.pieced]
    letters = [token[2] for token in index.tokens] + [token[1] for token, _, _ in index.pieced]
    # One letter of each object is enough to ask about.
    samples = dict(zip(objects, letters, strict=True))
    inks = dict(zip(samples, fast_calls.letter_colours(text_page, samples.values()), strict=True))
    colours = set(inks.values())
    modes = ask_each(fast_calls.render_mode, samples)
    doubtful = set(compress(samples, map(_INVISIBLE.__eq__, modes))) if _INVISIBLE in modes else set()
    if not all(alpha for _, _, _, alpha in colours):
        doubtful.update(item for item, ink in inks.items() if not ink[3])
    unpainted = sum(map(doubtful.__contains__, objects)) if doubtful else 0
    if unpainted == len(tokens) or (2 * unpainted > len(tokens) and (drawings.pictures or drawings.shapes)):
        # What an earlier OCR laid over a scan.
        return set()
    doubtful.update(_cut_off(index.cuts))
    if has_layers:
        doubtful.update(filter(_is_on_layer, samples))
    for form, inside in drawings.forms:
        if has_layers or not fast_calls.colour_of(form)[3] or _cut_off(cuts_of([form], index.frame)):
            doubtful.update(inside)
    found = set(compress(tokens, map(doubtful.__contains__, objects))) if doubtful else set()
    found.update(
        _without_contrast(zip(tokens, map(inks.__getitem__, objects), strict=True), colours, index, drawings)
    )
    found.update(_covered(text_page, index, drawings))
    found.update(token for box in notes for token in index.under(box))
    # What is hidden may end in the first letters of the next token.
    return found | {after for before, after in pairwise(index.tokens) if before in found} if found else found


def _without_contrast(
    inked: Iterable[tuple[Token, Colour]], inks: set[Colour], index: TokenIndex, drawings: Drawings
) -> Iterator[Token]:
    """White text counts as seen on a dark fill, as in a table's header."""
    colours = {WHITE, *[colour for _, colour in drawings.fills]}
    doubtful = {ink for ink in inks if any(blends_in(ink, colour) for colour in colours)}
    if not doubtful:
        return
    has_white = any(blends_in(ink, WHITE) for ink in doubtful)
    matters = {colour: has_white or any(blends_in(ink, colour) for ink in doubtful) for colour in colours}
    # By the index of each token's first letter.
    grounds: dict[int, Colour] = {}
    for fill, colour in drawings.fills:
        if grounds or (matters[colour] and colour != WHITE):
            for token in index.under(fill.box):
                grounds[token[1]] = colour
    if not (grounds or has_white):
        return
    blends = {(ink, colour) for ink in doubtful for colour in colours if blends_in(ink, colour)}
    for token, ink in inked:
        if ink in doubtful and (ink, grounds.get(token[1], WHITE)) in blends:
            yield token


def _covered(text_page: PagePointer, index: TokenIndex, drawings: Drawings) -> Iterator[Token]:
    scan_area = SCAN_SHARE * math.prod(index.frame.size)
    covers = [fill for fill, colour in drawings.fills if colour[3] > WHITE[3] / 2] + [
        picture
        for picture in drawings.pictures
        if (picture.box[2] - picture.box[0]) * (picture.box[3] - picture.box[1]) < scan_area
    ]
    for cover in covers + drawings.other_paint:
        if cover.order > drawings.first_text:
            for token in index.under(cover.box):
                # PDFium sorts letters by place, so the old "March" may end the new "April" as "Aprilch".
                first = fast_calls.text_object(text_page, token[1])
                last = fast_calls.text_object(text_page, token[2])
                if drawings.order_of(first) < cover.order or drawings.order_of(last) < cover.order:
                    yield token


def _cut_off(cuts: dict[Handle, Cut]) -> list[Handle]:
    most_across, most_down = CLIP_SLACK_POINTS
    return [item for item, (across, down) in cuts.items() if across > most_across or down > most_down]


def _is_on_layer(item: Handle) -> bool:
    for at in range(fast_calls.mark_count(item)):
        name, size = ctypes.create_string_buffer(len(_LAYER_MARK)), ctypes.c_ulong()
        mark = fast_calls.mark_at(item, at)
        fast_calls.mark_name(mark, name, len(name), ctypes.byref(size))
        if name.raw == _LAYER_MARK:
            return True
    return False
