"""Gathers words into lines, and cuts lines into phrases at wide gaps. An em is the height of a word."""

import re
from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct

from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.words import Word

# Just above the space of a typewriter face.
PHRASE_GAP_EMS = 0.68
# In a row of cells, a gap that is wider than any usual space is enough.
CELL_GAP_EMS = 0.42
TOUCHING_EMS = 0.15
MAX_JUSTIFIED_GAP_EMS = 3.0
SAME_LINE_EMS = 0.42
BULLET_GAP_EMS = 4.0
# Just above two spaces of a typewriter face.
REMARK_GAP_EMS = 1.3

# How far a typewriter's space may be from a letter's width, with no, one or two numbers beside it.
_SPACE_SLACK = (0.15, 0.035, 0.015)
_BULLETS = frozenset("•◦▪▫■●○‣⁃·➢➤►")
_is_in_symbol_font = re.compile("[\uf020-\uf0ff]").match
_is_remark = re.compile(r"\([A-Z]+\)").fullmatch
_CURRENCY_SIGNS = frozenset("$€£¥₹₩₽")
# An amount, count, date or time, perhaps with a currency or a short unit.
_VALUE = re.compile(
    r"(?:[A-Z]{3} |[A-Z]{0,2}[$€£¥₹₩₽] ?|RM ?|[-+−–(△▲<>~] ?){0,3}[.,]?\d(?:[\d.,'’/:\- ]*\d)?[.,\- ]{0,3}"
    r"(?:[%‰)*$€£¥₹₩₽] ?|[^\W\d]{1,3}[.²³]?)?\)?"
)


has_right_to_left = re.compile(
    "[\u05d0-\u05f4\u0620-\u064a\u066e-\u06d3\u06fa-\u07ff\u08a0-\u08c9\ufb1d-\ufdff\ufe70-\ufefc]"
).search
has_cents = re.compile(r"[^.,]*(?:[.,]\d{3})*[.,]\d\d(?![\d.,])").match
is_list_marker = re.compile(
    r"\(?(?:\d{1,2}(?:\.\d{1,2})*\.?|\d{1,3}\)|[^\W\d][.)]|[ivx]{1,6}[.)])|[^\w\s]"
).fullmatch
has_digit = re.compile(r"\d").search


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
    left: float
    right: float
    has_value: bool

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
    lines: list[Line] = []
    for group in groups:
        for layer in _layers(group) if len(group) > 1 else [group]:
            line = _line(layer, rules)
            if line.has_value and lines and _is_centred_beside(line, lines[-1]):
                lines[-1].phrases += line.phrases
                lines[-1].right, lines[-1].has_value = line.right, True
            else:
                lines.append(line)
    return lines


def _is_centred_beside(value: Line, text: Line) -> bool:
    """Whether a lone value stands half a line below the lone text that it belongs to."""
    is_pair = len(value.phrases) == len(text.phrases) == 1 and not text.has_value
    return is_pair and value.left > text.right and text.gap_to(value) < -0.2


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
    before = longest = words[0]
    ruled = len(words) > 1 and rules.parts(before.left, words[-1].right, (before.top + before.bottom) / 2)
    cuts, narrow_cuts = [0], []
    for index in range(1, len(words)):
        word = words[index]
        em = word.bottom - word.top
        gap = (word.left - before.right) / em
        if (gap > MAX_JUSTIFIED_GAP_EMS and len(before.text) > 1) or (
            ruled and _is_walled(before, word, rules)
        ):
            cuts.append(index)
        elif gap > CELL_GAP_EMS and not (
            _leads(before, word, index - cuts[-1] == 1)
            or (gap < REMARK_GAP_EMS and _is_remark(word.text) and before.text.isalpha())
        ):
            if gap > PHRASE_GAP_EMS:
                if not _is_justified(words, index):
                    cuts.append(index)
            elif _is_cell_gap(words, index):
                narrow_cuts.append(index)
        if len(word.text) > len(longest.text):
            longest = word
        before = word
    if narrow_cuts and len(cuts) + len(narrow_cuts) > 2:
        cuts = sorted(cuts + narrow_cuts)
    cuts.append(len(words))
    if len(cuts) > 2:
        phrases = [phrase_of(words[start:end]) for start, end in pairwise(cuts)]
        has_value = True in [phrase.is_value for phrase in phrases]
    else:
        phrases = [phrase_of(words)]
        has_value = phrases[0].is_value
    bold = words[0].bold and words[-1].bold and longest.bold
    middle, em = (longest.top + longest.bottom) / 2, longest.bottom - longest.top
    return Line(phrases, middle, em, bold, words[0].left, words[-1].right, has_value)


def _is_walled(before: Word, word: Word, rules: Rules) -> bool:
    em = word.bottom - word.top
    end = before.right - 0.1 * em
    if word.left - before.right <= TOUCHING_EMS * em:
        # Text that is too long for its cell runs past the rule, and into the next cell's.
        end = min(before.left + em, end)
    return rules.parts(end, word.left + 0.1 * em, word.top + em / 2)


def _equal_gaps(words: list[Word], index: int) -> list[Word]:
    """The words around the gap before `words[index]` that are all as far apart."""
    gap = words[index].left - words[index - 1].right
    first, last = index - 1, index
    while first > max(index - 6, 0) and abs(words[first].left - words[first - 1].right - gap) < 0.12 * gap:
        first -= 1
    while (
        last < min(index + 5, len(words) - 1)
        and abs(words[last + 1].left - words[last].right - gap) < 0.12 * gap
    ):
        last += 1
    return words[first : last + 1]


def _is_justified(words: list[Word], index: int) -> bool:
    if not (words[index].text[0].isalpha() or words[index - 1].text[0].isalpha()):
        return False
    run = _equal_gaps(words, index)
    return len(run) > 3 and 2 * sum(word.text[0].islower() for word in run) >= len(run)


def _is_cell_gap(words: list[Word], index: int) -> bool:
    before, word = words[index - 1], words[index]
    # In a typewriter face a space is as wide as a letter. So are the digits of any face.
    gap = word.left - before.right
    one, other = ((each.right - each.left) / len(each.text) for each in (before, word))
    slack = _SPACE_SLACK[bool(has_digit(before.text)) + bool(has_digit(word.text))]
    if abs(one - other) < 0.025 * one and abs(gap - one) < slack * one:
        return False
    # The spaces of scripts from Hebrew on are often this wide.
    if max(before.text[-1], word.text[0]) >= "\u0590" and (before.text[-1] + word.text[0]).isalnum():
        return False
    if (before.text.isalpha() and word.text.islower()) or _is_justified(words, index):
        return False
    run = _equal_gaps(words, index)
    return len(run) < 5 or any(has_digit(word.text) for word in run)


def _leads(sign: Word, word: Word, alone: bool) -> bool:
    """Whether `sign` is a bullet, or a currency sign set at the far left of its amount's cell."""
    if not alone or len(sign.text) > 1:
        return False
    if sign.text in _CURRENCY_SIGNS:
        return word.text[0] in "0123456789(-—–"
    return (
        (sign.text in _BULLETS or bool(_is_in_symbol_font(sign.text)))
        and len(word.text) > 1
        and word.left - sign.right < BULLET_GAP_EMS * (word.bottom - word.top)
    )
