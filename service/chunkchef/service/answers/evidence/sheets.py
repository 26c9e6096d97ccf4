"""The text that a model was shown, and the way back from it to pages and boxes."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from msgspec import Struct

from chunkchef.service.answers.evidence.markup import view_of
from chunkchef.service.documents import PAGE_SEPARATOR, Chunk, Document, Page, WordBox
from chunkchef.service.grounding.printed import Printed, conventions_of

# A chunk is read by the habits of its own text and of this much of the document's beginning.
OPENING_CHARS = 2_000

# Left, top, right and bottom.
Edges = tuple[float, float, float, float]


class Source(Struct, frozen=True, kw_only=True):
    file: str
    document: Document
    # Look only in this chunk, and in the headings and header that it repeats.
    chunk: Chunk | None = None


class Sheet:
    """One source. Offsets are in `raw`, and equally in `view.text`."""

    def __init__(self, source: Source) -> None:
        self.file = source.file
        pages = source.document.page_starts()
        self._page_starts = [start for start, _ in pages]
        self._pages = [page for _, page in pages]
        chunk = source.chunk
        self.raw = chunk.text if chunk else source.document.text
        self._body_start = self.raw.rfind(self._stretch(chunk.start, chunk.end)) if chunk else 0
        self._shift = chunk.start - self._body_start if chunk else 0
        # What comes before is repeated from elsewhere, or is also in the chunk before.
        self.own_start = self._body_start + (chunk.shared if chunk else 0)
        self.view = view_of(self.raw, source.document.format)
        opening = self._stretch(0, min(chunk.start, OPENING_CHARS)) if chunk else ""
        self.conventions = conventions_of(f"{opening}\n{self.view.text}")
        self.printed = Printed(self.view.text, self.conventions)
        self._boxes: dict[int, _Boxes] = {}
        self._repeats: dict[tuple[int, int], int] = {}

    def locate(self, start: int, end: int) -> tuple[int, Edges | None]:
        """The page of a span, and its box if the reader knew positions."""
        origin = start + self._shift if start >= self._body_start else self._origin_of_repeat(start, end)
        index = max(bisect_right(self._page_starts, origin) - 1, 0)
        page = self._pages[index]
        if not page.boxes:
            return page.number, None
        if index not in self._boxes:
            self._boxes[index] = _Boxes(page)
        at = origin - self._page_starts[index]
        return page.number, self._boxes[index].around(at, at + end - start)

    def _origin_of_repeat(self, start: int, end: int) -> int:
        """Where a heading, header or label was last printed before the chunk."""
        if (start, end) not in self._repeats:
            line = self.raw.rfind("\n", 0, start) + 1, self.raw.find("\n", end)
            # A row that labels a group is repeated inside a note: "Continued after: Unit 118".
            in_note = max(self.raw.find(": ", line[0], start) + len(": "), line[0]), max(line[1], end)
            origins = (
                at + start - first
                for first, last in (line, in_note, (start, end))
                if (at := self._last_before_chunk(self.raw[first:last])) >= 0
            )
            self._repeats[start, end] = next(origins, 0)
        return self._repeats[start, end]

    def _last_before_chunk(self, text: str) -> int:
        end = self._body_start + self._shift
        for index in reversed(range(bisect_left(self._page_starts, end))):
            start = self._page_starts[index]
            if (at := self._pages[index].text.rfind(text, 0, end - start)) >= 0:
                return start + at
        return -1

    def _stretch(self, start: int, end: int) -> str:
        """`document.text[start:end]`, without joining a long document's pages for each of its chunks."""
        first, last = bisect_right(self._page_starts, start) - 1, bisect_right(self._page_starts, end)
        offset = self._page_starts[first]
        return PAGE_SEPARATOR.join([page.text for page in self._pages[first : last + 1]])[
            start - offset : end - offset
        ]


class _Boxes:
    """A page's word boxes, column by column."""

    def __init__(self, page: Page) -> None:
        fields = len(WordBox._fields)
        whole, real = memoryview(page.boxes).cast("I"), memoryview(page.boxes).cast("f")
        self._starts, self._ends = whole[0::fields].tolist(), whole[1::fields].tolist()
        self._rectangles = list(zip(*(real[at::fields].tolist() for at in range(2, fields)), strict=True))

    def around(self, start: int, end: int) -> Edges | None:
        words = self._rectangles[bisect_right(self._ends, start) : bisect_left(self._starts, end)]
        if len(words) == 1:
            x, y, width, height = words[0]
            return x, y, x + width, y + height
        return enclosing([(x, y, x + width, y + height) for x, y, width, height in words])


def enclosing(boxes: Sequence[Edges]) -> Edges | None:
    if not boxes:
        return None
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
