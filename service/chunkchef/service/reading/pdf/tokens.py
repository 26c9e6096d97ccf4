"""The text layer's runs of letters between spaces, and how to find those at a place."""

import math
from bisect import bisect_left, bisect_right
from functools import cached_property
from operator import itemgetter

from chunkchef.service.reading.layout import Box, Word
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.clips import Cut, cuts_of
from chunkchef.service.reading.pdf.fast_calls import Handle, PagePointer
from chunkchef.service.reading.pdf.frames import Frame

# A word, and PDFium's indexes of its first and its last letter.
Token = tuple[Word, int, int]
# A token this long may be two that run together, as a hidden "4,800" and a shown "5,350" do.
MIN_FUSED_LETTERS = 7
_LAST = itemgetter(2)


class TokenIndex:
    """The tokens that run in one direction, in its frame."""

    def __init__(self, text_page: PagePointer, tokens: list[Token], frame: Frame) -> None:
        self.tokens, self.frame = tokens, frame
        # The object that paints each token's last letter.
        self.objects: list[Handle] = fast_calls.objects_of(text_page, map(_LAST, tokens))
        # The long tokens whose first letter is painted by another object, each with the two.
        self.pieced: list[tuple[Token, Handle, Handle]] = [
            (token, opening, item)
            for token, item in zip(tokens, self.objects, strict=True)
            if token[2] - token[1] + 1 >= MIN_FUSED_LETTERS
            and (opening := fast_calls.text_object(text_page, token[1])) != item
        ]
        lines: dict[float, list[Token]] = {}
        last, line = math.nan, []
        for token in tokens:
            if (word := token[0]).top != last:
                last, line = word.top, lines.setdefault(word.top + word.bottom, [])
            line.append(token)
        self._levels = sorted(lines)
        self.lines = [lines[level] for level in self._levels]

    @cached_property
    def cuts(self) -> dict[Handle, Cut]:
        """Of the objects that are named above, and clipped."""
        return cuts_of({*self.objects, *[item for _, item, _ in self.pieced]}, self.frame)

    def lines_between(self, top: float, bottom: float) -> list[list[Token]]:
        """Those whose middle lies between the two."""
        return self.lines[bisect_left(self._levels, 2 * top) : bisect_right(self._levels, 2 * bottom)]

    def under(self, box: Box) -> list[Token]:
        """The tokens through whose middle the box, in PDF coordinates, runs for more than a point."""
        left, top, right, bottom = self.frame.box(*box)
        left, right, lines = left + 1, right - 1, self.lines_between(top, bottom)
        return [token for line in lines for token in line if token[0].left < right and left < token[0].right]
