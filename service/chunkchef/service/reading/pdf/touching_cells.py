"""Parts a text that fills its cell from the next cell's, as in the "galva771-A" of a printed spreadsheet."""

from bisect import bisect

from msgspec.structs import replace

from chunkchef.service.reading.layout import Word
from chunkchef.service.reading.pdf import fast_calls
from chunkchef.service.reading.pdf.fast_calls import PagePointer
from chunkchef.service.reading.pdf.letter_gaps import TOUCHING_EMS
from chunkchef.service.reading.pdf.tokens import TokenIndex

# The cells of a column start at one place, which a program has measured out.
FLUSH_POINTS = 0.05


def with_cells_parted(text_page: PagePointer, words: list[Word], index: TokenIndex) -> list[Word]:
    """Where an upright word is painted in two parts, and the second is flush with several other words."""
    halves: dict[int, tuple[Word, Word]] = {}
    for (word, first, last), one, other in index.pieced:
        if len(word.text) != last - first + 1 or other != fast_calls.text_object(text_page, last - 1):
            continue
        items = fast_calls.objects_of(text_page, range(first, last + 1))
        cut = items.index(other)
        # A word with a kerned pair may be painted in parts too.
        if cut != items.count(one) or word.text[cut].islower():
            continue
        shift = word.left - fast_calls.letter_box(text_page, first)[0]
        right = fast_calls.letter_box(text_page, first + cut - 1)[2] + shift
        left = fast_calls.letter_box(text_page, first + cut)[0] + shift
        # Letters that follow each other exactly, as a typewriter's do, are flush with others by chance.
        if abs(left - right) > FLUSH_POINTS:
            halves[id(word)] = (
                replace(word, text=word.text[:cut], right=min(right, left)),
                replace(word, text=word.text[cut:], left=left),
            )
    if not halves:
        return words
    # A whole column may touch the one before it, as in "10.00Arden". Not so cents that are set by themselves.
    starts = [word.left for word in words] + [
        rest.left
        for start, rest in halves.values()
        if rest.left - start.right > TOUCHING_EMS * rest.em and rest.text[0].isupper()
    ]
    starts.sort()
    parted = {
        key: (start, rest)
        for key, (start, rest) in halves.items()
        if bisect(starts, rest.left + FLUSH_POINTS) - bisect(starts, rest.left - FLUSH_POINTS) > 1
    }
    return [part for word in words for part in parted.get(id(word), (word,))] if parted else words
