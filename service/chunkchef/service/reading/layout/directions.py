"""Words as they stand, from left to right, to the order in which Arabic and Hebrew are read."""

from itertools import groupby

from chunkchef.service.reading.layout.phrases import Phrase, phrase_of
from chunkchef.service.reading.layout.spelling import has_right_to_left
from chunkchef.service.reading.layout.words import Word


def runs_right_to_left(words: list[Word]) -> bool:
    letters = [bool(has_right_to_left(word.text)) for word in words if any(map(str.isalpha, word.text))]
    return 2 * sum(letters) >= len(letters) > 0


def in_reading_order(phrase: Phrase, page_runs_right_to_left: bool) -> Phrase:
    """Each word's own letters are in that order already."""
    if len(phrase.words) == 1 or not has_right_to_left(phrase.text):
        return phrase
    backwards = page_runs_right_to_left or runs_right_to_left(phrase.words)
    # Numbers and signs go with a word in Latin letters before them, and else with the text around them.
    directions: list[bool] = []
    for word in phrase.words:
        if any(map(str.isalpha, word.text)):
            directions.append(has_right_to_left(word.text) is not None)
        else:
            directions.append(directions[-1] if directions else backwards)
    runs = [
        [word for _, word in run][:: -1 if right_to_left else 1]
        for right_to_left, run in groupby(zip(directions, phrase.words, strict=True), lambda pair: pair[0])
    ]
    return phrase_of([word for run in (runs[::-1] if backwards else runs) for word in run])
