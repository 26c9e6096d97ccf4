"""Joins a footnote mark or an exponent to its word: 250¹ is neither "2501" nor "250 1"."""

import re

from chunkchef.service.reading.layout import Word
from chunkchef.service.reading.notation import raised

# Of the type that it stands beside.
SIZE_SHARES = (0.4, 0.9)
RISE_EMS = (0.18, 0.7)
TOUCHING_EMS, SPACE_EMS = 0.18, 0.35
ASCENT_EMS = 0.8
# "1", "2,3", "(a)", "-6", "st", "**". A longer number is a value that happens to stand high.
_is_mark = re.compile(r"[(\[]?(?:[-+]?\d{1,2}(?:,\d{1,2})*|[^\W\d]{1,3})[)\]]?|[*†‡®™]+").fullmatch


def is_raised(top: float, bottom: float, base_top: float, base_bottom: float) -> bool:
    em, base_em = bottom - top, base_bottom - base_top
    rise = base_top + ASCENT_EMS * base_em - (top + ASCENT_EMS * em)
    return SIZE_SHARES[0] < em / base_em < SIZE_SHARES[1] and RISE_EMS[0] < rise / base_em < RISE_EMS[1]


def with_superscript(before: Word, word: Word) -> Word | None:
    """The two as one word, if either is the other's superscript."""
    is_after = word.bottom - word.top < before.bottom - before.top
    base, mark = (before, word) if is_after else (word, before)
    # A space parts "and ¹Note", but "250 1" would read as two numbers.
    widest = SPACE_EMS if is_after and base.text[-1].isdigit() else TOUCHING_EMS
    if not (
        is_raised(mark.top, mark.bottom, base.top, base.bottom)
        and abs(word.left - before.right) < widest * (base.bottom - base.top)
        and _is_mark(mark.text)
    ):
        return None
    # Unicode has no raised letters to speak of, and "1st" and "Total(a)" are plain as they are.
    text = raised(mark.text) if any(map(str.isdigit, mark.text)) else mark.text
    text = base.text + text if is_after else text + base.text
    return Word(text, before.left, base.top, word.right, base.bottom, base.bold)
