"""Gathers words into lines, and cuts lines into phrases at wide gaps. An em is the height of a word."""

import re
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct

from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.words import Word

# Just above the space of a typewriter face.
PHRASE_GAP_EMS = 0.68
SAME_LINE_EMS = 0.42
BULLET_GAP_EMS = 4.0

_BULLETS = frozenset("•◦▪▫■●○‣⁃·➢➤►")
_CURRENCY_SIGNS = frozenset("$€£¥₹₩₽")
# An amount, count, date or time, perhaps with a currency or a short unit.
_VALUE = re.compile(
    r"(?:[A-Z]{3} |[A-Z]{0,2}[$€£¥₹₩₽] ?|RM ?|[-+−–(△▲<>~] ?){0,3}[.,]?\d[\d.,'’/:\- ]*"
    r"(?:[%‰)*$€£¥₹₩₽] ?|[^\W\d]{1,3}[.²³]?){0,1}\)?"
)


class Phrase(Struct, gc=False, eq=False):
    """Words that stand close together, from left to right."""

    words: list[Word]
    left: float
    right: float
    text: str
    is_value: bool


class Line(Struct, gc=False, eq=False):
    phrases: list[Phrase]
    middle: float
    em: float
    bold: bool

    @property
    def left(self) -> float:
        return self.phrases[0].left

    @property
    def right(self) -> float:
        return self.phrases[-1].right

    @property
    def has_value(self) -> bool:
        return any(phrase.is_value for phrase in self.phrases)

    def gap_to(self, below: "Line") -> float:
        """The white space down to `below`, in ems; less than nothing if the two overlap."""
        return (below.middle - self.middle) * 2 / (self.em + below.em) - 1


def phrase_of(words: list[Word]) -> Phrase:
    text = words[0].text if len(words) == 1 else " ".join([word.text for word in words])
    return Phrase(words, words[0].left, words[-1].right, text, _VALUE.fullmatch(text) is not None)


def words_of(phrases: Iterable[Phrase]) -> list[Word]:
    return [word for phrase in phrases for word in phrase.words]


def find_lines(words: Iterable[Word], rules: Rules) -> list[Line]:
    groups: list[list[Word]] = []
    middle = em = 0.0
    for word in sorted(words, key=lambda word: word.top + word.bottom):
        word_middle, height = (word.top + word.bottom) / 2, word.bottom - word.top
        if groups and word_middle - middle <= SAME_LINE_EMS * (height + em) / 2:
            groups[-1].append(word)
            # A raised footnote mark comes first, but the line is where the text is.
            if em < height < 2 * em:
                middle, em = word_middle, height
        else:
            groups.append([word])
            middle, em = word_middle, height
    return [_line(layer, rules) for group in groups for layer in _layers(group)]


def _layers(words: list[Word]) -> list[list[Word]]:
    """Sorts a line from left to right. Texts printed over each other are kept apart, not shuffled."""
    words.sort(key=attrgetter("left"))
    before = words[0]
    for word in words[1:]:
        if before.right - word.left > word.bottom - word.top and abs(word.bottom - before.bottom) > 0.1 * (
            word.bottom - word.top
        ):
            parting = (word.top + word.bottom + before.top + before.bottom) / 2
            upper = [each for each in words if each.top + each.bottom < parting]
            lower = [each for each in words if each.top + each.bottom >= parting]
            return [upper, lower] if upper and lower else [words]
        before = word
    return [words]


def _line(words: list[Word], rules: Rules) -> Line:
    phrases: list[Phrase] = []
    ruled = rules.has_upright
    before = longest = words[0]
    start = 0
    for index in range(1, len(words)):
        word = words[index]
        gap, em = word.left - before.right, word.bottom - word.top
        if gap > PHRASE_GAP_EMS * em:
            apart = not _leads(before, word, index - start == 1) or rules.parts(
                before.right, word.left, word.top + em / 2
            )
        else:
            apart = ruled and rules.parts(before.right - 0.1 * em, word.left + 0.1 * em, word.top + em / 2)
        if apart:
            phrases.append(phrase_of(words[start:index]))
            start = index
        if len(word.text) > len(longest.text):
            longest = word
        before = word
    phrases.append(phrase_of(words[start:]))
    bold = words[0].bold and words[-1].bold and longest.bold
    return Line(phrases, (longest.top + longest.bottom) / 2, longest.bottom - longest.top, bold)


def _leads(sign: Word, word: Word, alone: bool) -> bool:
    """Whether `sign` is a bullet, or a currency sign set at the far left of its amount's cell."""
    if not alone or len(sign.text) > 1:
        return False
    if sign.text in _CURRENCY_SIGNS:
        return word.text[0] in "0123456789(-—–"
    return (
        sign.text in _BULLETS
        and word.text not in _BULLETS
        and word.left - sign.right < BULLET_GAP_EMS * (word.bottom - word.top)
    )
