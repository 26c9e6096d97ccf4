"""Mends words where the order in which a page is painted and the order on the page differ."""

from itertools import compress, count, pairwise, repeat
from operator import eq

from msgspec.structs import replace

from chunkchef.service.reading.layout import Word
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.drawings import Drawings
from chunkchef.service.reading.pdf.fast_calls import PagePointer

# The digits of one number are no further apart, and overlap by no more.
ABUTTING_EMS = 0.04


def with_letters_as_painted(text_page: PagePointer, text: str, drawings: Drawings) -> str:
    """Where each letter is an object, PDFium sorts them by place, and two that overlap give "vaules"."""
    if 2 * len(drawings.objects) < len(text):
        return text
    items = list(map(fast_calls.text_object, repeat(text_page), range(len(text))))
    following = dict(pairwise(drawings.objects))
    for at in compress(count(), map(eq, items, map(following.get, items[1:], repeat(-1)))):
        if (pair := text[at : at + 2]).isascii() and pair.isalnum():
            one, other = fast_calls.letter_box(text_page, at), fast_calls.letter_box(text_page, at + 1)
            x, y = (other[0] + other[2]) / 2, (other[1] + other[3]) / 2
            if one[0] < x < one[2] and one[1] < y < one[3]:
                text = text[:at] + pair[::-1] + text[at + 2 :]
    return text


def with_numbers_whole(words: list[Word]) -> list[Word]:
    """Joins digits that were painted later to those they touch, as when a form has "20" and gets "25"."""
    ends = sorted(
        (word.top, word.left, at)
        for at, word in enumerate(words)
        if word.text[-1].isdigit() or word.text[0].isdigit()
    )
    joined: dict[int, Word | None] = {}
    for (top, _, first), (other_top, left, second) in pairwise(ends):
        # Between neighbours in the file stands a space, or they would be one word already.
        if other_top - top < 1 and second != first + 1:
            before, word = joined.get(first) or words[first], words[second]
            is_number = before.text[-1].isdigit() and word.text[0].isdigit()
            if is_number and abs(left - before.right) < ABUTTING_EMS * word.em:
                joined[first] = None
                joined[second] = replace(before, text=before.text + word.text, right=word.right)
    return [kept for at, word in enumerate(words) if (kept := joined.get(at, word))] if joined else words
