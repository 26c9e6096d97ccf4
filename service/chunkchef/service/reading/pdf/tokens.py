"""The text layer's runs of letters between spaces, and how to find those at a place."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import repeat
from operator import itemgetter

from chunkchef.service.reading.layout import Box, Word
from chunkchef.service.reading.pdf import fast_calls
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
        self.objects: list[Handle] = list(map(fast_calls.text_object, repeat(text_page), map(_LAST, tokens)))
        # The long tokens whose first letter is painted by another object, each with that object.
        self.pieced: list[tuple[Token, Handle]] = [
            (token, opening)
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
        self.lines = [lines[level] for level in sorted(lines)]
        self._middles = [level / 2 for level in sorted(lines)]

    def lines_between(self, top: float, bottom: float) -> list[list[Token]]:
        """Those whose middle lies between the two."""
        return self.lines[bisect_left(self._middles, top) : bisect_right(self._middles, bottom)]

    def under(self, box: Box) -> Iterator[Token]:
        """The tokens through whose middle the box, in PDF coordinates, runs for more than a point."""
        left, top, right, bottom = self.frame.box(*box)
        left, right = left + 1, right - 1
        for line in self.lines_between(top, bottom):
            yield from [token for token in line if token[0].left < right and left < token[0].right]
