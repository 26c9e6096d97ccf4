"""Words to lines."""

import math
from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.phrases import (
    Phrase,
    are_column_numbers,
    cut_after,
    has_figure,
    is_walled,
    phrase_of,
    words_of,
    words_to_phrases,
)
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.spelling import has_digit, is_count
from chunkchef.service.reading.layout.words import Word

_left_edge = attrgetter("left")


class Line(Struct, gc=False, eq=False):
    phrases: list[Phrase]
    middle: float
    em: float
    bold: bool
    left: float
    right: float
    has_value: bool
    # The white space up to the line above, in ems.
    gap: float = math.inf
    # Whether a rule parts it from the line above. One under a word or an amount alone does not.
    is_under_rule: bool = False
    # It has one phrase, and no other text stands beside it, half a line higher or lower.
    is_lone: bool = False
    has_figure: bool = False

    def gap_to(self, below: "Line") -> float:
        return (below.middle - self.middle) * 2 / (self.em + below.em) - 1


def words_to_lines(words: Iterable[Word], rules: Rules) -> list[Line]:
    """From top to bottom."""
    lines = [_line(layer, rules) for level in _levels(words) for layer in _layers(level)]
    # The lines without values since the last row, which may be the heads of the next.
    worded: list[Line] = []
    for index, line in enumerate(lines):
        if len(line.phrases) > 1 and not (index and _has_gutters_of(line, lines[index - 1])):
            _close_chance_gaps(lines, index, rules)
        line.is_lone = len(line.phrases) == 1
        line.has_figure = line.has_value and has_figure(line.phrases)
        if not line.has_value:
            worded.append(line)
        elif worded:
            for heads in worded[-tol.NEIGHBOUR_LINES :]:
                _part_heads(heads, line)
            worded = []
    for after, (above, line) in enumerate(pairwise(lines), 2):
        line.gap = above.gap_to(line)
        if line.has_figure and not above.has_figure:
            # Under a head for each column, "1 | 2 | 3 | 4" is a row.
            below = (each for row in lines[after : after + tol.NEIGHBOUR_LINES] for each in row.phrases)
            are_heads = len(above.phrases) <= tol.MIN_ROW_CELLS and are_column_numbers(line.phrases, below)
            line.has_figure = not (are_heads or _ends_heads(above, line))
        if line.gap < -tol.LEVEL_EMS and _stand_apart(above, line):
            above.is_lone = line.is_lone = False
        if rules.level:
            left, right = line.left, line.right
            if len(line.phrases) == 1:
                left, right = min(above.left, left), max(above.right, right)
            line.is_under_rule = rules.crosses(above.middle, line.middle, left + line.em, right - line.em)
    return lines


def wrap_gap_among(gaps: Iterable[float]) -> float:
    """The widest at which a line may go on from the one above. Some tables set all their lines far apart."""
    least = min(gaps, default=0) + tol.EXACT_EMS
    return least if tol.WRAP_GAP_EMS < least < tol.WRAP_GAP_EMS + tol.SET_OFF_EMS else tol.WRAP_GAP_EMS


def _ends_heads(above: Line, line: Line) -> bool:
    """Whether its numbers end the heads above, as in "Over / 90", beside short heads that start on it."""
    values = [phrase for phrase in line.phrases if phrase.is_value]
    if (
        line.gap > tol.WRAP_GAP_EMS
        or above.bold != line.bold
        or not all(is_count(each.text) for each in values)
    ):
        return False
    short = [each for each in line.phrases if each.right < above.left and not has_digit(each.text)]
    return len(short) > 1 and all(each.distance_to(each.nearest(above.phrases)) < 0 for each in values)


def _part_heads(line: Line, row: Line) -> None:
    """Cuts heads that stand a space apart, if each of a row's amounts ends where one of their words does."""
    slack = tol.EXACT_EMS * row.em
    if abs(line.right - row.right) > slack or len(line.phrases) >= len(row.phrases):
        return
    ends = [phrase.right for phrase in row.phrases if phrase.is_sum]
    last = {word for word in words_of(line.phrases) if any(abs(word.right - end) < slack for end in ends)}
    if len(last) == len(ends) > 1:
        line.phrases = [piece for phrase in line.phrases for piece in cut_after(phrase, last)]
        line.is_lone = False


def _stand_apart(above: Line, line: Line) -> bool:
    return all(one.distance_to(other) > 0 for one in above.phrases for other in line.phrases)


def _levels(words: Iterable[Word]) -> list[list[Word]]:
    # Most words have the top and the bottom of the one before.
    runs: list[list[Word]] = []
    top = bottom = math.nan
    for word in words:
        if word.top != top or word.bottom != bottom:
            top, bottom = word.top, word.bottom
            runs.append([])
        runs[-1].append(word)
    levels: list[list[Word]] = []
    middle = em = before = 0.0
    for run in sorted(runs, key=lambda run: run[0].top + run[0].bottom):
        own, height = (run[0].top + run[0].bottom) / 2, run[0].bottom - run[0].top
        reach = tol.SAME_LINE_EMS * (height + em) / 2
        if own == before and height <= em:
            levels[-1] += run
        # A title beside them may have started the line, but it does not part a label from its value.
        elif levels and own - middle <= (2 * reach if own - before < reach / 2 else reach):
            levels[-1] += run
            # A raised footnote mark comes first, but the line is where the text is.
            if em < height < 2 * em:
                middle, em = own, height
        else:
            levels.append(run)
            middle, em = own, height
        before = own
    return levels


def _layers(words: list[Word]) -> list[list[Word]]:
    """Sorts a line from left to right. Texts printed over each other are kept apart, not shuffled."""
    is_level = words[0].top + words[0].bottom == words[-1].top + words[-1].bottom
    words.sort(key=_left_edge)
    for before, word in () if is_level else pairwise(words):
        if before.right > word.left and before.right - word.left > word.em:
            parting = (word.middle + before.middle) / 2
            if abs(word.middle - before.middle) > tol.LEVEL_EMS * word.em:
                upper = [each for each in words if each.middle < parting]
                return [upper, [each for each in words if each.middle >= parting]]
    return [words]


def _line(words: list[Word], rules: Rules) -> Line:
    phrases = words_to_phrases(words, rules)
    first, last = words[0], words[-1]
    is_uniform = first is last or (first.top == last.top and not first.bold)
    longest = first if is_uniform else max(words, key=lambda word: len(word.text))
    bold = first.bold and last.bold and longest.bold
    has_value = True in [phrase.is_value for phrase in phrases]
    top, bottom = longest.top, longest.bottom
    return Line(phrases, (top + bottom) / 2, bottom - top, bold, first.left, last.right, has_value)


def _has_gutters_of(line: Line, above: Line) -> bool:
    """Whether its gaps are wide, and each lies under one of the line above. So it is for most rows."""
    own, upper, least = line.phrases, above.phrases, tol.PHRASE_GAP_EMS * line.em
    if len(own) != len(upper) or above.left > own[0].right or above.right < own[-1].left:
        return False
    for at in range(1, len(own)):
        left, right = own[at - 1].right, own[at].left
        if right - left < least or upper[at - 1].right >= right or upper[at].left <= left:
            return False
    return True


def _close_chance_gaps(lines: list[Line], index: int, rules: Rules) -> None:
    """Closes the narrow gaps that the next line's text runs across, and that lines nearby do not have."""
    line = lines[index]
    widest = tol.WIDEST_SPACE_EMS * line.em
    phrases = line.phrases[:1]
    for before, phrase in pairwise(line.phrases):
        if (
            phrase.left - before.right < widest
            and _is_chance_gap(before.right, phrase.left, lines, index)
            and not (phrase.is_amount or is_walled(before.words[-1], phrase.words[0], rules))
            # In "T O T A L  D U E" it is all that parts the words.
            and len(before.words[-1].text + phrase.words[0].text) > 2
        ):
            phrases[-1] = phrase_of(phrases[-1].words + phrase.words)
        else:
            phrases.append(phrase)
    if len(phrases) < len(line.phrases):
        line.phrases, line.has_value = phrases, any(phrase.is_value for phrase in phrases)


def _is_chance_gap(left: float, right: float, lines: list[Line], index: int) -> bool:
    line, crossing, sharing, is_next_crossing = lines[index], 0, 0, False
    is_narrow = right - left < tol.PHRASE_GAP_EMS * line.em
    for other in lines[max(index - tol.NEIGHBOUR_LINES, 0) : index + tol.NEIGHBOUR_LINES + 1]:
        if other is not line and other.left <= left and right <= other.right:
            for before, phrase in pairwise(other.phrases):
                if before.right < right and left < phrase.left:
                    if not is_narrow:
                        return False
                    sharing += 1
                    break
            else:
                crossing += 1
                pitch = (1 + tol.WRAP_GAP_EMS) * (line.em + other.em) / 2
                is_next_crossing |= abs(other.middle - line.middle) < pitch
    return is_next_crossing and crossing > sharing
