"""Words to rules: a row of dots or dashes is a drawn line to the eye, and no text."""

import re
from bisect import bisect_left, bisect_right
from itertools import groupby

from msgspec.structs import replace

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.words import Box, Word

_SIGNS = frozenset(".-_=*")
_ENOUGH = f"{{{tol.MIN_TYPED_RULE_CHARACTERS},}}"
_DOTS = re.compile(f"([.·]{_ENOUGH}|[.…]*……[.…]*)")
_is_dashes = re.compile(f"[-_=*~+─━═—–]{_ENOUGH}").fullmatch
_may_have_rules = re.compile(
    f"……|[-_=*~─━═—–.·](?: ?[-_=*~+─━═—–.·]){{{tol.MIN_TYPED_RULE_CHARACTERS - 1}}}"
).search


def words_to_typed_rules(words: list[Word]) -> tuple[list[Word], list[Box]]:
    """The words that are text, and the rules that the others draw.

    Dots are never text. Dashes beside text are: they mark an empty cell, a blank to fill or a masked number.
    """
    if not _may_have_rules(" ".join([word.text for word in words])):
        return words, []
    text: list[Word] = []
    drawn: list[Word] = []
    dashes: list[Word] = []
    for sign, group in groupby(words, lambda word: word.text if word.text in _SIGNS else ""):
        run = list(group)
        if sign:
            # Typed with spaces between them.
            (text if len(run) < tol.MIN_TYPED_RULE_CHARACTERS else drawn if sign == "." else dashes).extend(
                run
            )
            continue
        for word in run:
            if word.text.isalnum():
                text.append(word)
            elif _DOTS.search(word.text):
                for piece in _cut_at_dots(word):
                    (drawn if _DOTS.match(piece.text) else text).append(piece)
            else:
                (dashes if _is_dashes(word.text) else text).append(word)
    middles = sorted([word.middle for word in text]) if dashes else []
    for word in dashes:
        reach = tol.SAME_LINE_EMS * word.em
        is_alone = bisect_left(middles, word.middle - reach) == bisect_right(middles, word.middle + reach)
        (drawn if is_alone else text).append(word)
    # Dots and underscores sit on the baseline, in the lower half of their box.
    levels = [(word, (word.middle + word.bottom) / 2) for word in drawn]
    return text, [(word.left, y, word.right, y) for word, y in levels]


def _cut_at_dots(word: Word) -> list[Word]:
    """ "Total......12.00" in three. A letter is taken to be half an em wide, and the dots fill the rest."""
    texts = [text for text in map(str.strip, _DOTS.split(word.text)) if text]
    width = word.right - word.left
    letter = max(word.em / 2, width / len(word.text)) if len(texts) > 1 else 0
    widths = [0.0 if _DOTS.match(text) else letter * len(text) for text in texts]
    scale = min(1.0, (width - word.em) / (sum(widths) or 1))
    dots = (width - scale * sum(widths)) / (widths.count(0) or 1)
    pieces, left = [], word.left
    for text, own in zip(texts, widths, strict=True):
        pieces.append(replace(word, text=text, left=left, right=left + (scale * own if own else dots)))
        left = pieces[-1].right
    return pieces
