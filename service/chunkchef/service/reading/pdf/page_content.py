"""Everything on one page, turned so that most of its text stands upright."""

from functools import partial
from itertools import accumulate

import pypdfium2
from msgspec import Struct

from chunkchef.service.documents import Block, Paragraph, Row, pack_boxes
from chunkchef.service.reading.layout import Box, Rules, Word, arrange
from chunkchef.service.reading.pdf.annotations import Annotations, AnnotationText
from chunkchef.service.reading.pdf.checkboxes import is_side_of, with_checkboxes
from chunkchef.service.reading.pdf.drawings import Drawings
from chunkchef.service.reading.pdf.files import page_of
from chunkchef.service.reading.pdf.frames import Frame
from chunkchef.service.reading.pdf.garbled_text import count_unmapped, is_garbled, is_unmapped
from chunkchef.service.reading.pdf.letters import Direction, WritingMode
from chunkchef.service.reading.pdf.shading import shaded_edges
from chunkchef.service.reading.pdf.sideways_heads import lines_of, stand_ins
from chunkchef.service.reading.pdf.visible_text import read_visible_text

COMMENT_LABEL = "Comment: "


class TurnedText(Struct, frozen=True, kw_only=True):
    """Words that run in another direction than the page's, in a frame of their own."""

    writing: WritingMode
    frame: Frame
    words: list[Word]


class PageContent(Struct, frozen=True, kw_only=True):
    page: pypdfium2.PdfPage
    frame: Frame
    words: list[Word]
    asides: list[TurnedText]
    comments: list[Word]
    drawings: Drawings
    checkboxes: list[Box]
    has_hidden_text: bool
    # A picture of text was pasted over some of the text layer.
    is_patched: bool
    is_invisible: bool
    # Words of the text layer were nonsense, and are left out.
    is_garbled: bool

    @property
    def turn(self) -> int:
        return int(90 * self.frame.quarters - self.page.get_rotation()) % 360

    def rules(self) -> list[Box]:
        frame = self.frame
        fills = [(frame.box(*box), colour) for box, colour in self.drawings.shading]
        rules = frame.boxes([rule.box for rule in self.drawings.rules])
        if self.checkboxes:
            rules = [rule for rule in rules if not is_side_of(rule, self.checkboxes)]
        return rules + shaded_edges(fills, frame.size[0])

    def all_words(self) -> list[Word]:
        turned = [self._upright(word, aside) for aside in self.asides for word in aside.words]
        return self.words + turned + self.comments

    def laid_out(self) -> list[Block]:
        """Sideways text and comments come after the rest."""
        # Words that stand in for column heads which are set on end, and the true box of each.
        heads: dict[Word, Word] = {}
        extras: list[Block] = []
        for aside in self.asides:
            if found_heads := self._column_heads(aside):
                heads |= found_heads
            elif aside.writing is WritingMode.SLANTED:
                extras.append(self._line("", [self._upright(word, aside) for word in aside.words]))
            else:
                extras += arrange(aside.words, (), self.frame.size, partial(self._upright, aside=aside))
        extras += [self._line(COMMENT_LABEL, [word]) for word in self.comments]
        on_page = (lambda word: heads.get(word, word)) if heads else None
        return arrange([*self.words, *heads], self.rules(), self.frame.size, on_page) + extras

    def _place(self, word: Word) -> Box:
        width, height = self.frame.size
        return word.left / width, word.top / height, word.right / width, word.bottom / height

    def _line(self, label: str, words: list[Word]) -> Paragraph:
        """The words in the order given."""
        starts = accumulate([len(word.text) + 1 for word in words], initial=len(label))
        boxes = [
            (0, start, start + len(word.text), *self._place(word))
            for start, word in zip(starts, words, strict=False)
        ]
        return Paragraph([Row([label + " ".join([word.text for word in words])], boxes=pack_boxes(boxes))])

    def _column_heads(self, aside: TurnedText) -> dict[Word, Word]:
        if aside.writing is not WritingMode.LEVEL or (aside.frame.quarters - self.frame.quarters) % 2 == 0:
            return {}
        lines = [self._upright(line, aside) for line in lines_of(aside.words)]
        return stand_ins(lines, self.words, Rules(self.rules()))

    def _upright(self, word: Word, aside: TurnedText) -> Word:
        return Word(
            word.text, *self.frame.box_from(aside.frame, (word.left, word.top, word.right, word.bottom))
        )


def read_content(document: pypdfium2.PdfDocument, number: int, *, has_layers: bool) -> PageContent:
    """The caller closes the content's page."""
    page = page_of(document, number)
    annotations = Annotations(document, page)
    if annotations.print_stamps():
        page.close()
        page = page_of(document, number)
    bounds = page.get_bbox()
    drawings = Drawings(page)
    layer = read_visible_text(page, bounds, drawings, annotations, has_layers=has_layers)
    groups, garbled = _legible(layer.words)
    shown = Direction(WritingMode.LEVEL, page.get_rotation() // 90)
    main = max(
        [shown, *[direction for direction in groups if direction.writing is WritingMode.LEVEL]],
        key=lambda direction: len(groups.get(direction, ())),
    )
    frame = Frame(bounds=bounds, quarters=main.quarters)
    words = groups.pop(main, [])
    if annotations.entries:
        words = _filled_in(words, annotations.entries, frame)
    words, checkboxes = with_checkboxes(words, drawings, frame)
    return PageContent(
        page=page,
        frame=frame,
        words=words,
        asides=[
            TurnedText(
                writing=direction.writing,
                frame=Frame(bounds=bounds, quarters=direction.quarters),
                words=groups[direction],
            )
            for direction in sorted(groups)
        ],
        comments=[
            Word(" ".join(note.text.split()), *frame.box(*note.bounds)) for note in annotations.comments
        ],
        drawings=drawings,
        checkboxes=checkboxes,
        has_hidden_text=layer.has_hidden_text,
        is_patched=layer.is_patched,
        is_invisible=layer.is_invisible,
        is_garbled=garbled,
    )


def _legible(groups: dict[Direction, list[Word]]) -> tuple[dict[Direction, list[Word]], bool]:
    """The words that can be trusted, and whether any could not."""
    texts = [word.text for words in groups.values() for word in words]
    unmapped = count_unmapped(texts)
    if 3 * unmapped > len(texts) or is_garbled(texts):
        return {}, True
    if not unmapped:
        return groups, False
    kept = {key: [word for word in words if not is_unmapped(word.text)] for key, words in groups.items()}
    return {key: words for key, words in kept.items() if words}, True


def _filled_in(words: list[Word], entries: list[AnnotationText], frame: Frame) -> list[Word]:
    """Adds the values of a form, unless the page has them printed in the same place already."""
    printed: dict[str, list[Word]] = {}
    for word in words:
        printed.setdefault(word.text, []).append(word)
    added = []
    for entry in entries:
        left, top, right, bottom = frame.box(*entry.bounds)
        if not all(
            any(
                left <= (word.left + word.right) / 2 <= right
                and top <= (word.top + word.bottom) / 2 <= bottom
                for word in printed.get(text, ())
            )
            for text in entry.text.split()
        ):
            added += entry.words(frame)
    return words + added
