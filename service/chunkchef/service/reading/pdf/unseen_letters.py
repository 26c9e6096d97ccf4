"""Decides which letters do not show, by drawing the page with them and without them."""

import math
from collections.abc import Collection, Iterable
from itertools import product
from statistics import fmean

import pypdfium2
import pypdfium2_raw as pdfium
from msgspec import Struct
from PIL import Image, ImageChops

from chunkchef.service.reading.layout import Box
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.drawings import Drawings, switched_off
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer
from chunkchef.service.reading.pdf.frames import Frame, area_of, around, overlap
from chunkchef.service.reading.pdf.passes import Together
from chunkchef.service.reading.pdf.text_layer import LetterChanges
from chunkchef.service.reading.pdf.tokens import Token

PIXELS_PER_POINT = 2.0
MAX_PIXELS = 4_000_000
# A thin stroke gives no pixel its full contrast, so this is less than `colours.MIN_CONTRAST`.
MIN_PIXEL_CHANGE = 9
# A letter of whose width or height less than this shows cannot be read.
MIN_SHOWN_SHARE = 0.4
WHOLE_SHARE = 0.75
# The spread of brightness in a picture that shows print.
MIN_PRINT_CONTRAST = 50
# A smaller picture over text, in shares of the page, replaces it. A larger one is a scan of it.
MAX_PATCH_SHARE = 0.05
# Texts that lie on one another are tested in turns. What a fifth turn would test is kept.
MAX_TURNS = 4
# PDFium leaves out text that repeats one of so many objects before it.
_REPEATS_DROPPED = 5
_SAME_PLACE_POINTS = 3
_MOST_SPOTS_ACROSS = 20
# Beyond Latin, a font that the file lacks may be missing here too, and then draws nothing.
_LAST_LATIN = "\u024f"


class LetterCheck:
    def __init__(
        self,
        page: pypdfium2.PdfPage,
        text_page: PagePointer,
        text: str,
        objects: list[Handle],
        drawings: Drawings,
        changes: LetterChanges,
    ) -> None:
        self._changes = changes
        self._page, self._text_page, self._text, self._drawings = page, text_page, text, drawings
        self._objects = objects
        self._read = set(self._objects)
        self._texts = drawings.texts
        self._numbers = {item: at for at, item in enumerate(self._texts)}

    def check(self, tokens: Collection[Token], together: Together, frame: Frame) -> None:
        """Adds to the changes what does not show of these tokens. The passes of a text are judged as one."""
        inks = {
            at: on_page
            for _, first, last in tokens
            for at in range(first, last + 1)
            if (box := self._ink(at)) and (on_page := overlap(box, frame.bounds))
        }
        if not inks:
            return
        view = _PageView(self._page, frame, around(inks.values()))
        shown = view.drawn()
        parts: dict[int, _ShownPart] = {}
        for letters in self._turns(inks, together):
            passes = {item for at in letters for item in together.get(self._objects[at], ())}
            with switched_off(passes.union(self._with_repeats(letters))):
                change = ImageChops.difference(shown, view.drawn())
            change = change.point(3 * ([0] * MIN_PIXEL_CHANGE + [255] * (256 - MIN_PIXEL_CHANGE)))
            parts |= {at: view.shown_part(change, inks[at]) for at in letters}
        for _, first, last in tokens:
            self._judge({at: parts[at] for at in range(first, last + 1) if at in parts})
        self._keep_transcripts(tokens, inks, view)

    def _ink(self, index: int) -> Box | None:
        """The box around a letter's strokes, if drawing can tell whether it shows."""
        letter, item = self._text[index], self._objects[index]
        if (
            letter.isspace()
            or item not in self._numbers
            # Text that clips shows through what is painted after it.
            or fast_calls.render_mode(item) >= pdfium.FPDF_TEXTRENDERMODE_FILL_CLIP
            or (
                letter > _LAST_LATIN
                and letter.isalnum()
                and not fast_calls.is_embedded(fast_calls.font_of(item))
            )
        ):
            return None
        box = fast_calls.ink_box(self._text_page, index)
        return box if box[0] < box[2] else None

    def _turns(self, inks: dict[int, Box], together: Together) -> list[list[int]]:
        """Groups of letters in which no object lies on another, whose pixels would pass for its own."""
        letters: dict[Handle | frozenset[Handle], list[int]] = {}
        for at in sorted(inks):
            letters.setdefault(together.get(item := self._objects[at], item), []).append(at)
        turns: list[tuple[list[int], set[tuple[int, int]]]] = [([], set()) for _ in range(MAX_TURNS)]
        for own in letters.values():
            spots = {spot for at in own for spot in _spots(inks[at])}
            for members, taken in turns:
                if taken.isdisjoint(spots):
                    members += own
                    taken |= spots
                    break
        return [members for members, _ in turns if members]

    def _with_repeats(self, letters: list[int]) -> list[Handle]:
        """Text that is covered and then printed again shows, though the text layer has only the first."""
        numbers = {self._numbers[self._objects[at]] for at in letters}
        repeats = [
            item
            for at in numbers
            for item in self._texts[at + 1 : at + 1 + _REPEATS_DROPPED]
            if item not in self._read
            and math.dist(fast_calls.bounds_of(item), fast_calls.bounds_of(self._texts[at]))
            < _SAME_PLACE_POINTS
        ]
        return [self._texts[at] for at in numbers] + repeats

    def _judge(self, parts: dict[int, "_ShownPart"]) -> None:
        """Height is judged for the whole word, so that "12.50" with its foot cut off keeps its point."""
        heights = [part.height for at, part in parts.items() if part.width and self._text[at].isalnum()]
        height = fmean(heights or [1])
        for at, part in parts.items():
            is_spared = height < WHOLE_SHARE and not self._text[at].isalnum()
            if height < MIN_SHOWN_SHARE or (part.width < MIN_SHOWN_SHARE and not is_spared):
                self._changes.hidden.add(at)
        kept = [at for at in parts if at not in self._changes.hidden]
        for at in {*kept[:1], *kept[-1:]}:
            # A token of one pass may end in the middle of its word.
            if 0 < parts[at].width < WHOLE_SHARE and at not in self._changes.in_passes:
                self._changes.cut[at] = parts[at].start, parts[at].end

    def _keep_transcripts(self, tokens: Collection[Token], inks: dict[int, Box], view: "_PageView") -> None:
        """Unseen text is right where a picture or outlines show print in its place, as on a pasted scan."""
        drawings, bare = self._drawings, None
        for word, first, last in tokens:
            letters = self._changes.hidden.intersection(range(first, last + 1))
            if not letters:
                continue
            box, item = around([inks[at] for at in letters]), self._objects[min(letters)]
            is_unpainted = (
                fast_calls.render_mode(item) == pdfium.FPDF_TEXTRENDERMODE_INVISIBLE
                or not fast_calls.colour_of(item)[3]
            )
            if is_unpainted and word.right > view.frame.size[0] + word.em:
                # No transcript runs off the page. The unseen alphabet that Acrobat leaves behind does.
                self._changes.hidden.update(range(first, last + 1))
                continue
            pictures = [
                picture.box
                for picture in drawings.pictures
                if overlap(picture.box, box) and picture.order > drawings.order_of(item)
            ]
            if not (pictures or is_unpainted):
                continue
            if bare is None:
                with switched_off([item for item in self._texts if item in self._read]):
                    bare = view.drawn().convert("L")
            if not view.shows_print(bare, box):
                continue
            if is_unpainted or sum(map(area_of, pictures)) > MAX_PATCH_SHARE * math.prod(view.frame.size):
                self._changes.hidden -= letters
            else:
                self._changes.is_patched = True


class _ShownPart(Struct, frozen=True):
    # In shares of the letter's own.
    width: float
    height: float
    # From left to right in the frame.
    start: float = 0
    end: float = 0


class _PageView:
    """An area of the page, drawn so that the text of a frame stands upright."""

    def __init__(self, page: pypdfium2.PdfPage, frame: Frame, area: Box) -> None:
        self._page, self.frame = page, frame
        left, top, right, bottom = frame.box(*area)
        self._scale = scale = min(PIXELS_PER_POINT, math.sqrt(MAX_PIXELS / area_of(area)))
        self._left, self._top = int(left * scale), int(top * scale)
        self._size = math.ceil(right * scale) - self._left, math.ceil(bottom * scale) - self._top

    def drawn(self) -> Image.Image:
        bitmap = pypdfium2.PdfBitmap.new_native(*self._size, pdfium.FPDFBitmap_BGR)
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, *self._size)
        width, height = (round(side * self._scale) for side in self.frame.size)
        quarters = (self.frame.quarters - self._page.get_rotation() // 90) % 4
        view = bitmap, self._page, -self._left, -self._top, width, height, quarters, pdfium.FPDF_ANNOT
        pdfium.FPDF_RenderPageBitmap(*view)
        if self._page.formenv:
            pdfium.FPDF_FFLDraw(self._page.formenv, *view)
        picture: Image.Image = bitmap.to_pil()
        return picture

    def shown_part(self, change: Image.Image, ink: Box) -> _ShownPart:
        left, top, right, bottom = pixels = self._pixels(ink)
        if not (found := change.crop(pixels).getbbox()):
            return _ShownPart(0, 0)
        start, end = ((self._left + left + x) / self._scale for x in found[::2])
        width, height = (found[2] - found[0]) / (right - left), (found[3] - found[1]) / (bottom - top)
        return _ShownPart(width, height, start, end)

    def shows_print(self, grey: Image.Image, box: Box) -> bool:
        levels = [level for level, count in enumerate(grey.crop(self._pixels(box)).histogram()) if count]
        return levels[-1] - levels[0] >= MIN_PRINT_CONTRAST

    def _pixels(self, box: Box) -> tuple[int, int, int, int]:
        left, top, right, bottom = (side * self._scale for side in self.frame.box(*box))
        return (
            math.floor(left) - self._left,
            math.floor(top) - self._top,
            math.floor(right) + 1 - self._left,
            math.floor(bottom) + 1 - self._top,
        )


def _spots(ink: Box) -> Iterable[tuple[int, int]]:
    """Points of a grid inside a letter's box, short of its sides, which neighbours may share."""
    x0, y0, x1, y1 = ink
    step = 1 + int(max(x1 - x0, y1 - y0)) // _MOST_SPOTS_ACROSS
    return product(range(int(x0 + 1.5), int(x1 + 0.5), step), range(int(y0 + 1), int(y1 + 1), step))
