"""Everything on one page, turned so that most of its text stands upright."""

import pypdfium2
from msgspec import Struct

from chunkchef.service.documents import PAGE_SEPARATOR
from chunkchef.service.reading.layout import Box, Word, arrange, pack_places
from chunkchef.service.reading.pdf.annotations import Annotations, Entry
from chunkchef.service.reading.pdf.drawings import Drawings
from chunkchef.service.reading.pdf.files import page_of
from chunkchef.service.reading.pdf.frames import Frame
from chunkchef.service.reading.pdf.garbling import is_garbled, is_unmapped
from chunkchef.service.reading.pdf.text import Direction, read_text

COMMENT_LABEL = "Comment: "


class Aside(Struct, frozen=True, kw_only=True):
    """Words that run in another direction than the page's, in a frame of their own."""

    frame: Frame
    words: list[Word]


class Content(Struct, frozen=True, kw_only=True):
    page: pypdfium2.PdfPage
    frame: Frame
    words: list[Word]
    asides: list[Aside]
    comments: list[Word]
    drawings: Drawings
    is_invisible: bool
    # Words of the text layer were nonsense, and are left out.
    is_garbled: bool

    @property
    def turn(self) -> int:
        return int(90 * self.frame.quarters - self.page.get_rotation()) % 360

    def rules(self) -> list[Box]:
        box = self.frame.box
        return [box(*rule) for rule in self.drawings.rules]

    def all_words(self) -> list[Word]:
        turned = [self._upright(word, aside) for aside in self.asides for word in aside.words]
        return self.words + turned + self.comments

    def laid_out(self) -> tuple[str, bytes]:
        """The Markdown and its packed boxes. Sideways text and comments come after the rest."""
        text, places = arrange(self.words, self.rules())
        extras = []
        for aside in self.asides:
            more, found = arrange(aside.words, ())
            extras.append((more, [(start, end, self._upright(word, aside)) for start, end, word in found]))
        for word in self.comments:
            comment = COMMENT_LABEL + word.text
            extras.append((comment, [(len(COMMENT_LABEL), len(comment), word)]))
        for more, found in extras:
            text += PAGE_SEPARATOR if text else ""
            places += [(start + len(text), end + len(text), word) for start, end, word in found]
            text += more
        return text, pack_places(places, *self.frame.size)

    def _upright(self, word: Word, aside: Aside) -> Word:
        return Word(
            word.text, *self.frame.box_from(aside.frame, (word.left, word.top, word.right, word.bottom))
        )


def read_content(document: pypdfium2.PdfDocument, number: int) -> Content:
    """The caller closes the content's page."""
    page = page_of(document, number)
    annotations = Annotations(document, page)
    if annotations.print_stamps():
        page.close()
        page = page_of(document, number)
    bounds = page.get_bbox()
    layer = read_text(page, bounds)
    groups, garbled = _legible(layer.words)
    shown = Direction(False, page.get_rotation() // 90)
    main = max(
        [shown, *[direction for direction in groups if not direction.is_odd]],
        key=lambda direction: len(groups.get(direction, ())),
    )
    frame = Frame(bounds=bounds, quarters=main.quarters)
    words = groups.pop(main, [])
    return Content(
        page=page,
        frame=frame,
        words=_filled_in(words, annotations.entries, frame) if annotations.entries else words,
        asides=[
            Aside(frame=Frame(bounds=bounds, quarters=direction.quarters), words=groups[direction])
            for direction in sorted(groups)
        ],
        comments=[
            Word(" ".join(note.text.split()), *frame.box(*note.bounds)) for note in annotations.comments
        ],
        drawings=Drawings(page),
        is_invisible=layer.is_invisible,
        is_garbled=garbled,
    )


def _legible(groups: dict[Direction, list[Word]]) -> tuple[dict[Direction, list[Word]], bool]:
    """The words that can be trusted, and whether any could not."""
    texts = [word.text for words in groups.values() for word in words]
    unmapped = [text for text in texts if is_unmapped(text)] if is_unmapped(" ".join(texts)) else []
    if 3 * len(unmapped) > len(texts) or is_garbled(texts):
        return {}, True
    if not unmapped:
        return groups, False
    kept = {key: [word for word in words if not is_unmapped(word.text)] for key, words in groups.items()}
    return {key: words for key, words in kept.items() if words}, True


def _filled_in(words: list[Word], entries: list[Entry], frame: Frame) -> list[Word]:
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
