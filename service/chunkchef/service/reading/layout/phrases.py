"""A line's words to phrases, which end at wide gaps and at upright rules."""

import math
from collections.abc import Container, Iterable
from itertools import pairwise

from msgspec import Struct

from chunkchef.service.reading.layout import spelling
from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.spelling import COLONS, CURRENCY_SIGNS, has_cents, has_digit, is_value
from chunkchef.service.reading.layout.words import Word


class Phrase(Struct, gc=False, eq=False):
    """Words that stand close together, from left to right."""

    words: list[Word]
    left: float
    right: float
    text: str
    is_value: bool
    em: float
    bold: bool

    @property
    def is_amount(self) -> bool:
        return self.is_value and has_cents(self.text) is not None

    @property
    def is_sum(self) -> bool:
        """An amount, also in whole dollars or thousands."""
        return self.is_value and spelling.has_sum(self.text) is not None

    @property
    def is_figure(self) -> bool:
        """A value other than a year or a date, which may also head a column."""
        return self.is_value and not spelling.is_period(self.text)

    @property
    def is_label(self) -> bool:
        return self.text.endswith(COLONS)

    @property
    def is_prose(self) -> bool:
        if self.is_value or self.right - self.left < tol.MIN_PROSE_EMS * self.em:
            return False
        return self.text.count(" ") + 1 >= tol.MIN_PROSE_WORDS or bool(spelling.has_ideographs(self.text))

    def distance_to(self, other: "Phrase") -> float:
        """The white space between the two, seen from above; less than 0 if one stands over the other."""
        return max(self.left - other.right, other.left - self.right)

    def nearest(self, others: list["Phrase"]) -> "Phrase":
        found, least, left, right = others[0], math.inf, self.left, self.right
        for other in others:
            before, after = left - other.right, other.left - right
            if before < least and after < least:
                found, least = other, before if before > after else after
        return found

    def is_aligned_with(self, *others: "Phrase") -> bool:
        """Whether it shares its left edge, its right edge or its centre with any of them."""
        slack = tol.ALIGNED_EMS * self.em
        for other in others:
            left, right = self.left - other.left, self.right - other.right
            if -slack < left < slack or -slack < right < slack or -slack < (left + right) / 2 < slack:
                return True
        return False


def phrase_of(words: list[Word]) -> Phrase:
    first, last = words[0], words[-1]
    text = first.text if len(words) == 1 else " ".join([word.text for word in words])
    return Phrase(
        words, first.left, last.right, text, is_value(text) is not None, first.bottom - first.top, first.bold
    )


def cut_after(phrase: Phrase, ends: Container[Word]) -> list[Phrase]:
    """In pieces, of which each but the last ends with one of these words."""
    cuts = [index for index, word in enumerate(phrase.words[:-1], 1) if word in ends]
    if not cuts:
        return [phrase]
    return [phrase_of(phrase.words[start:end]) for start, end in pairwise([0, *cuts, len(phrase.words)])]


def has_figure(phrases: list[Phrase]) -> bool:
    # Amounts stand at the right, and dates at the left.
    for phrase in reversed(phrases):
        # Among words, "(1)" is the mark of a footnote.
        if phrase.is_value and not spelling.is_period(phrase.text):
            is_mark = phrase.text[0] == "(" and spelling.is_footnote_mark(phrase.text)
            if not is_mark or all(each.is_value for each in phrases[1:]):
                return True
    return False


def are_column_numbers(phrases: list[Phrase], below: Iterable[Phrase]) -> bool:
    """Whether their figures are "1 | 2 | 3 | 4", as the heads of weeks are, over figures of another kind."""
    figures = [each.text for each in phrases if each.is_figure]
    if len(figures) <= tol.MIN_ROW_CELLS or not all(map(spelling.is_count, figures)):
        return False
    is_unlike = any(each.is_figure and not spelling.is_count(each.text) for each in below)
    return is_unlike and all(other == one + 1 for one, other in pairwise(map(int, figures)))


def are_spread(phrases: list[Phrase]) -> bool:
    """Whether a gap between them is wider than the spaces of a justified heading."""
    return any(one.distance_to(other) > tol.BLANK_LINE_EMS * one.em for one, other in pairwise(phrases))


def words_of(phrases: Iterable[Phrase]) -> list[Word]:
    return [word for phrase in phrases for word in phrase.words]


def words_to_phrases(words: list[Word], rules: Rules) -> list[Phrase]:
    """Cells of text that stand closer than that are cut later, once the table has shown its columns."""
    if len(words) == 1:
        return [phrase_of(words)]
    before = words[0]
    has_walls = rules.parts(before.left, words[-1].right, (before.top + before.bottom) / 2)
    cuts, narrow, narrow_gap = [0], [], tol.NARROW_GAP_EMS
    for index, word in enumerate(words[1:], 1):
        gap = (word.left - before.right) / (word.bottom - word.top)
        if gap <= narrow_gap:
            if has_walls and is_walled(before, word, rules):
                cuts.append(index)
        elif (
            (gap > tol.WIDEST_SPACE_EMS and len(before.text) > 1 < len(word.text))
            or (has_walls and is_walled(before, word, rules))
            or (word.text in CURRENCY_SIGNS and _leads_an_amount(words, index))
        ):
            cuts.append(index)
        elif not _is_space(words, index, gap, is_first := index - cuts[-1] == 1):
            if (
                gap > tol.PHRASE_GAP_EMS
                or before.bold > word.bold
                or _is_beside_value(before, word, is_first)
            ):
                cuts.append(index)
            elif word.text[0].isupper():
                narrow.append(index)
        before = word
    # Heads often stand closer than their cells do.
    if (
        narrow
        and (len(cuts) > 1 or len(narrow) >= tol.MIN_ROW_CELLS)
        and not has_digit("".join([each.text for each in words]))
    ):
        cuts = sorted(cuts + narrow)
    if len(cuts) == 1:
        return [phrase_of(words)]
    return [phrase_of(words[start:end]) for start, end in pairwise([*cuts, len(words)])]


def is_walled(before: Word, word: Word, rules: Rules) -> bool:
    em = word.bottom - word.top
    slack = tol.LEVEL_EMS * em
    end = before.right - slack
    if word.left - before.right <= slack:
        # Text that is too long for its cell runs past the rule, and into the next cell's.
        end = min(before.left + em, end)
    # The stem of an "l" that is drawn as an outline looks like a rule, but ends at the baseline.
    return rules.runs_past(end, word.left + slack, word.top + em / 2, word.bottom - tol.EXACT_EMS * em)


def _is_space(words: list[Word], index: int, gap: float, is_first: bool) -> bool:
    """Whether the wide gap before `words[index]` is within a phrase. `is_first`: after its first word."""
    one, other = words[index - 1], words[index]
    before, word = one.text, other.text
    if one.bold <= other.bold and is_typed_space(one, other):
        return not (word[-1].isdigit() and has_cents(before) and has_cents(word))
    if (len(before) == 1 or len(word) == 1) and _is_beside_sign(before, word, gap, is_first):
        return True
    # "Sales  (S)" and "nails,  screws"
    if (before[-1] == "," or (word[0] == "(" and word[1:2].isalpha())) and gap < 2 * tol.PHRASE_GAP_EMS:
        return True
    may_be_prose = gap <= tol.WIDEST_SPACE_EMS and (before[0].islower() or word[0].islower())
    return may_be_prose and _is_justified(words, index)


def _is_beside_sign(before: str, word: str, gap: float, is_first: bool) -> bool:
    """Whether one of two words is a sign that belongs to the other."""
    if word in COLONS or (is_first and before in CURRENCY_SIGNS + "(" and word[0] in "0123456789(-—–"):
        return True
    if (is_first and spelling.is_bullet(before)) or (word in "%)" and is_value(before)):
        return gap <= tol.WIDEST_SPACE_EMS
    return is_first and before in "+-−" and has_cents(word) is not None and gap < 2 * tol.PHRASE_GAP_EMS


def _leads_an_amount(words: list[Word], index: int) -> bool:
    """Whether a currency sign after a figure is the next column's, as in "$  120 $  95"."""
    signs = [at for at, word in enumerate(words) if word.text in CURRENCY_SIGNS]
    if signs[-1] == len(words) - 1 or not (
        is_value(words[index - 1].text) and is_value(words[index + 1].text)
    ):
        return False
    # In a typewriter face, "120 $  19" has the same gaps.
    is_first_leading = not (signs[0] and is_value(words[signs[0] - 1].text))
    return is_first_leading or not is_typed_space(words[index - 1], words[index])


def _is_beside_value(before: Word, word: Word, is_first: bool) -> bool:
    """A value is a cell of its own, but its currency or unit is part of it."""
    follows_value = is_value(before.text) and (is_first or has_cents(before.text))
    is_one = is_value(f"{before.text} {word.text}") and not (follows_value and is_value(word.text))
    return bool(follows_value or has_cents(word.text)) and not is_one


def is_typed_space(before: Word, word: Word) -> bool:
    """Whether the words are in a typewriter face, in which every letter is as wide, and one space apart."""
    pitch = (word.left - before.left) / (len(before.text) + 1)
    # Some programs spread the letters, and a word's box then ends that much before its last place.
    spread = word.left - before.right - pitch
    slack = tol.EXACT_EMS * (word.bottom - word.top)
    if (
        not -slack <= spread < pitch
        or abs(word.right - word.left + spread - pitch * len(word.text)) > 2 * slack
    ):
        return False
    if spread < slack:
        return True
    # The digits of any face are equally wide, so between two numbers a spread would explain every gap.
    # So would it between "$0" and any two letters.
    is_like_sum = before.text[0] in CURRENCY_SIGNS and len(before.text) == len(word.text)
    is_chance = is_value(before.text) and (is_value(word.text) or is_like_sum)
    return not (tol.some(spread, pitch) or is_chance)


def _is_justified(words: list[Word], index: int) -> bool:
    """Whether the gap before `words[index]` is one of several equal ones in running text."""
    word = words[index]
    gap, slack = word.left - words[index - 1].right, tol.LEVEL_EMS * (word.bottom - word.top)
    first = last = index
    floor, ceiling = max(index - tol.MIN_PROSE_WORDS, 1), min(index + tol.MIN_PROSE_WORDS, len(words) - 1)
    while first > floor and abs(words[first - 1].left - words[first - 2].right - gap) <= slack:
        first -= 1
    while last < ceiling and abs(words[last + 1].left - words[last].right - gap) <= slack:
        last += 1
    run = words[first - 1 : last + 1]
    capitals = [each for each in run if not each.text[0].islower()]
    # The heads "from | from | from | from" are as evenly spaced.
    is_sentence = len(run) >= tol.MIN_PROSE_WORDS and run[0].text != run[1].text
    return is_sentence and not tol.most(len(capitals), len(run))
