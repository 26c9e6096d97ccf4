"""Where words end in a file that has no spaces. PDFium guesses by each gap alone; this looks at those around.

It misses gaps of up to a fifth of an em, and justified text has as little as an eighth. And it takes letters
that are spaced out a little for words.
"""

import re
from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low

from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.fast_calls import PagePointer
from chunkchef.service.reading.pdf.frames import Frame
from chunkchef.service.reading.pdf.tokens import MIN_FUSED_LETTERS, Token, TokenIndex

# Pieces closer than this, with no space written between them, are one word.
TOUCHING_EMS = 0.12
# Letters that are usually further apart are spaced out, and those that overlap by more are slanted.
MAX_USUAL_GAP_EMS = 0.05
MAX_SPACED_OUT_EMS = 0.2
# Words that have run together make a page's longest tokens.
PROBED_TOKENS = 8
_NEIGHBOURS = 6
# Two letters, or two parts of a number such as "$7" and "0,".
_is_one_kind = re.compile(r"[^\W\d]{2}|\d[\d\W]|\W\d").fullmatch


def is_in_word(text_page: PagePointer, text: str, at: int, frame: Frame, em: float, gap: float) -> bool:
    """Whether the gap before the letter `at`, where PDFium guessed a space, is like those between letters."""
    near = [
        each
        for each in range(max(at - _NEIGHBOURS, 0), min(at + _NEIGHBOURS, len(text)))
        if not text[each].isspace()
    ]
    if gap < TOUCHING_EMS:
        usual = _usual(gaps_between(text_page, near, frame, em))
        return gap < TOUCHING_EMS + usual or not -1 < usual < -MAX_USUAL_GAP_EMS
    # Most such gaps are narrow spaces, and the next two letters show it.
    if not _is_one_kind(text[at - 2 : at + 1 : 2]) or (
        text[at + 1 : at + 2].strip()
        and gaps_between(text_page, (at, at + 1), frame, em)[0] < MAX_USUAL_GAP_EMS
    ):
        return False
    return gap - MAX_USUAL_GAP_EMS < _usual(gaps_between(text_page, near, frame, em)) < MAX_SPACED_OUT_EMS


def is_stray_space(text_page: PagePointer, text: str, at: int, frame: Frame) -> bool:
    """Whether a space is painted under the ligature before it, as InDesign's "Defi cit", or further back.

    An italic f may reach over a true space too, and so may the next cell's text.
    """
    if at < 2 or text[at] != " ":
        return False
    first, last, space = frame.boxes(
        [fast_calls.letter_box(text_page, each) for each in range(at - 2, at + 1)]
    )
    return (space[0] + space[2]) / 2 < last[2 if first == last else 0]


def _usual(gaps: list[float]) -> float:
    return median_low(gaps) if len(gaps) > 2 else 0


def tight_word_starts(text_page: PagePointer, text: str, index: TokenIndex) -> set[int]:
    """The letters that start a word within a token."""
    if not index.pieced:
        return set()
    long = [token for token in index.tokens if token[2] - token[1] + 1 >= MIN_FUSED_LETTERS]
    longest = sorted(long, key=lambda token: token[1] - token[2])[:PROBED_TOKENS]
    if not any(_word_starts(text_page, text, index.frame, token) for token in longest):
        return set()
    return {at for token in index.tokens for at in _word_starts(text_page, text, index.frame, token)}


def _word_starts(text_page: PagePointer, text: str, frame: Frame, token: Token) -> list[int]:
    word, first, last = token
    # Within one object PDFium guesses well. And who writes a space beside a token would write one in it.
    if fast_calls.text_object(text_page, first) == fast_calls.text_object(text_page, last) or any(
        text[at : at + 1] == " " and not fast_calls.is_generated(text_page, at)
        for at in (first - 1, last + 1)
    ):
        return []
    gaps = gaps_between(text_page, range(first, last + 1), frame, word.em)
    if max(gaps) <= TOUCHING_EMS or median_low(gaps) > MAX_USUAL_GAP_EMS:
        return []
    return [at for at, gap in enumerate(gaps, first + 1) if gap > TOUCHING_EMS and not _is_at_point(text, at)]


def _is_at_point(text: str, at: int) -> bool:
    """The cents of an amount may be set by themselves."""
    return text[at] in ".," or (text[at - 1] in ".," and text[at - 2 : at + 1 : 2].isdigit())


def gaps_between(text_page: PagePointer, letters: Iterable[int], frame: Frame, em: float) -> list[float]:
    boxes = frame.boxes([fast_calls.letter_box(text_page, at) for at in letters])
    return [(box[0] - before[2]) / em for before, box in pairwise(boxes)]
