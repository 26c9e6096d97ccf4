"""Tells the wide spaces of justified text from the gaps between cells."""

from itertools import pairwise

from chunkchef.service.reading.layout.lines import Line, Phrase, phrase_of, words_of
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.stretches import WRAP_GAP_EMS

MAX_SPACE_EMS = 2.5
FLUSH_EMS = 0.2
# How many words on either side of a gap show whether it is in a sentence.
SAMPLE_WORDS = 4


def close_spaces(lines: list[Line], rules: Rules) -> None:
    """A gap in a sentence is a space if the lines next to it run across it, and end where its line does."""
    for index, line in enumerate(lines):
        if len(line.phrases) == 1:
            continue
        widest = MAX_SPACE_EMS * line.em
        spaces = [
            phrase
            for before, phrase in pairwise(line.phrases)
            if phrase.left - before.right < widest
            and not (before.is_value and phrase.is_value)
            and _is_space(before, phrase, lines, index, rules)
        ]
        if spaces:
            phrases = line.phrases[:1]
            for phrase in line.phrases[1:]:
                phrases.append(phrase_of(phrases.pop().words + phrase.words) if phrase in spaces else phrase)
            line.phrases, line.has_value = phrases, any(phrase.is_value for phrase in phrases)


def is_paragraph(lines: list[Line]) -> bool:
    """Whether lines are justified text so narrow that its spaces are as wide as gutters."""
    first = lines[0]
    slack = FLUSH_EMS * first.em
    if any(
        abs(line.left - first.left) > slack or abs(line.right - first.right) > slack for line in lines[:-1]
    ):
        return False
    words = words_of(phrase for line in lines for phrase in line.phrases)
    ends_in_values = 2 * sum(line.phrases[-1].is_value for line in lines) >= len(lines)
    is_flush = len(lines) > 2 or abs(lines[-1].right - first.right) <= slack
    return (
        is_flush
        and not ends_in_values
        and 3 * sum(word.text[0].islower() for word in words) >= 2 * len(words)
    )


def _is_space(before: Phrase, phrase: Phrase, lines: list[Line], index: int, rules: Rules) -> bool:
    line, middle = lines[index], (before.right + phrase.left) / 2
    across: list[Phrase] = []
    ends = [each.right for each in line.phrases if each.left >= phrase.left]
    is_flush = False
    for other in lines[max(index - 1, 0) : index] + lines[index + 1 : index + 2]:
        if (
            abs(other.middle - line.middle) > (1 + WRAP_GAP_EMS) * line.em
            or not other.left < middle < other.right
        ):
            continue
        crossing = [each for each in other.phrases if each.left < before.right and phrase.left < each.right]
        # A space of the next line may happen to lie here too, but not a whole gutter.
        if not crossing and any(one.right < middle < two.left for one, two in pairwise(other.phrases)):
            return False
        across += crossing
        is_flush |= any(abs(each.right - end) < FLUSH_EMS * line.em for each in other.phrases for end in ends)
    if not (across and is_flush) or rules.parts(before.right, phrase.left, line.middle):
        return False
    words = [*before.words[-SAMPLE_WORDS:], *phrase.words[:SAMPLE_WORDS], *across[0].words]
    return len(words) > 2 * SAMPLE_WORDS - 2 and 2 * sum(word.text[0].islower() for word in words) >= len(
        words
    )
