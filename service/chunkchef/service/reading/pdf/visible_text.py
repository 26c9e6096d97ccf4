"""The text layer as a person sees it: without what is hidden, and with what is struck out marked."""

from contextlib import closing
from functools import cached_property

import pypdfium2
import pypdfium2_raw as pdfium
from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.reading.layout import Box, Word, has_right_to_left
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.annotations import Annotations
from chunkchef.service.reading.pdf.colours import is_pale
from chunkchef.service.reading.pdf.drawings import Drawings, switched_off
from chunkchef.service.reading.pdf.dropped_letters import restore_dropped_letters
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer
from chunkchef.service.reading.pdf.frames import Frame
from chunkchef.service.reading.pdf.hidden_text import doubtful_tokens
from chunkchef.service.reading.pdf.letter_gaps import tight_word_starts
from chunkchef.service.reading.pdf.letters import STRUCK, UPRIGHT, Direction, WritingMode
from chunkchef.service.reading.pdf.painting_order import PaintedText, with_pieces_joined
from chunkchef.service.reading.pdf.passes import Together, passes_in, strips_among
from chunkchef.service.reading.pdf.shadows import doubled_letters
from chunkchef.service.reading.pdf.struck_text import struck_letters
from chunkchef.service.reading.pdf.text_layer import LetterChanges, TextLayer, characters, read_layer
from chunkchef.service.reading.pdf.tiny_type import tiny_letters
from chunkchef.service.reading.pdf.tokens import TokenIndex
from chunkchef.service.reading.pdf.touching_cells import with_cells_parted
from chunkchef.service.reading.pdf.unmapped_letters import with_unmapped_marked
from chunkchef.service.reading.pdf.watermarks import without_watermarks

MAX_REREADINGS = 3


class VisibleText(Struct, frozen=True, kw_only=True):
    # Each word is in the frame of its own direction.
    words: dict[Direction, list[Word]]
    # Laid over a scan by an earlier OCR.
    is_invisible: bool
    # Some words may touch or overlap.
    is_crowded: bool
    has_hidden_text: bool
    # A picture of text was pasted over some of it.
    is_patched: bool


def read_visible_text(
    page: pypdfium2.PdfPage, bounds: Box, drawings: Drawings, annotations: Annotations, *, has_layers: bool
) -> VisibleText:
    # PDFium drops a letter that repeats one in its place, so "1,250" painted over would leave just the 8
    # of the "1,280" that replaces it. So objects with hidden letters are set aside, and the rest read anew.
    parts: list[VisibleText] = []
    aside: set[Handle] = set()
    for is_last in [False] * MAX_REREADINGS + [True]:
        with switched_off(aside), closing(_TextPage(page, bounds, drawings)) as text_page:
            text_page.look(annotations, has_layers=has_layers)
            hiding = set() if is_last else text_page.narrow_to_hiding_objects()
            parts.append(text_page.visible())
        if not hiding:
            break
        aside |= hiding
    words: dict[Direction, list[Word]] = {}
    for part in reversed(parts):
        for direction, found in part.words.items():
            words.setdefault(direction, []).extend(found)
    if not parts[-1].is_invisible and (parts[0].is_crowded or len(parts) > 1):
        words = {direction: with_pieces_joined(found) for direction, found in words.items()}
    return replace(parts[0], words=words, is_invisible=parts[-1].is_invisible)


class _TextPage:
    """PDFium's letters of a page, and how they look different on it."""

    def __init__(self, page: pypdfium2.PdfPage, bounds: Box, drawings: Drawings) -> None:
        self._page, self._bounds, self._drawings = page, bounds, drawings
        self.changes = LetterChanges()
        self._has_hidden_text = False
        self._together: Together = {}
        self._load()
        if restore_dropped_letters(self.handle, self.text, drawings):
            self.close()
            self._load()
        self._painted = PaintedText(self.handle, self.text, drawings)
        self.text: str = self._painted.text
        self._read()

    def _load(self) -> None:
        self._raw = pdfium.FPDFText_LoadPage(self._page.raw)
        self.handle = fast_calls.pointer_to(self._raw)
        self.text = with_unmapped_marked(self.handle, characters(self._raw))

    def _read(self) -> None:
        self._layer = read_layer(self.handle, self._painted, self._bounds, self.changes)
        self._indexes = {
            direction: TokenIndex(
                self.handle, tokens, Frame(bounds=self._bounds, quarters=direction.quarters)
            )
            for direction, tokens in self._layer.tokens.items()
        }

    @cached_property
    def _objects(self) -> list[Handle]:
        return fast_calls.objects_of(self.handle, range(len(self.text)))

    def close(self) -> None:
        pdfium.FPDFText_ClosePage(self._raw)

    def look(self, annotations: Annotations, *, has_layers: bool) -> None:
        """Finds the changes."""
        handle, text, drawings = self.handle, self.text, self._drawings
        for direction, index in self._indexes.items():
            doubtful = doubtful_tokens(handle, index, drawings, annotations.covers, has_layers=has_layers)
            if (doubtful or strips_among(index.cuts)) and not has_right_to_left(text):
                passes = passes_in(handle, text, self._objects, index, drawings)
                self._together |= passes.together
                self.changes.in_passes.update(*[range(first, last + 1) for _, first, last in passes.tokens])
                doubtful |= passes.tokens if doubtful else set()
            if doubtful:
                from chunkchef.service.reading.pdf.unseen_letters import LetterCheck

                check = LetterCheck(self._page, handle, text, self._objects, drawings, self.changes)
                check.check(doubtful, self._together, index.frame)
            if direction.writing is WritingMode.LEVEL:
                self.changes.struck |= struck_letters(handle, text, index, drawings, annotations.strikes)
                if not self._layer.is_invisible:
                    self.changes.word_starts |= tight_word_starts(handle, text, index)
                    self.changes.word_starts |= self._painted.word_starts(index)
                    self.changes.doubled |= doubled_letters(handle, text, index)
        # The sizes and places of an earlier OCR's letters are guesses.
        if not self._layer.is_invisible:
            self.changes.hidden |= tiny_letters(handle, self._indexes.values())
        self._has_hidden_text = any(text[at].isalnum() for at in self.changes.hidden)

    def narrow_to_hiding_objects(self) -> set[Handle]:
        """The objects that have hidden letters. If there are any, all others are hidden from now on."""
        hidden = self.changes.hidden
        hiding = {self._objects[at] for at in hidden}
        hiding.update(*[self._together.get(item, ()) for item in hiding])
        if hiding:
            hidden.update([at for at, item in enumerate(self._objects) if item and item not in hiding])
        return hiding

    def visible(self) -> VisibleText:
        if self.changes != LetterChanges():
            self._read()
        layer = self._layer
        if UPRIGHT in layer.words and UPRIGHT in self._indexes and not layer.is_invisible:
            parted = with_cells_parted(self.handle, layer.words[UPRIGHT], self._indexes[UPRIGHT])
            layer = replace(layer, words=layer.words | {UPRIGHT: parted})
        return VisibleText(
            words=_watermarks_apart(self.handle, layer),
            is_invisible=layer.is_invisible,
            is_crowded=layer.is_crowded,
            has_hidden_text=self._has_hidden_text,
            is_patched=self.changes.is_patched,
        )


def _watermarks_apart(text_page: PagePointer, layer: TextLayer) -> dict[Direction, list[Word]]:
    """A level watermark goes with the slanted ones, which come after the rest of the page."""

    def is_printed_pale(word: Word) -> bool:
        firsts = [
            first
            for tokens in layer.tokens.values()
            for other, first, _ in tokens
            if other.left == word.left and other.top == word.top
        ]
        return any(map(is_pale, fast_calls.letter_colours(text_page, firsts)))

    groups = dict(layer.words)
    for direction, words in layer.words.items():
        # The sizes of an earlier OCR's words are guesses.
        if direction.writing is WritingMode.LEVEL and not layer.is_invisible:
            groups[direction], marks = without_watermarks(words, is_printed_pale)
            if marks:
                slanted = Direction(WritingMode.SLANTED, direction.quarters)
                groups[slanted] = groups.get(slanted, []) + [
                    # The rules of the table under it do not strike it out.
                    replace(mark, text=mark.text.replace(STRUCK, ""))
                    for mark in marks
                ]
    return groups
