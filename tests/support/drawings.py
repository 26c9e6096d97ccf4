"""Pages for the layout, drawn as text."""

import re

from msgspec.structs import replace

from chunkchef.service.documents import write
from chunkchef.service.reading.layout import Word, lay_out

WIDTH, HEIGHT = 600, 800
EM, LETTER, SPACE = 10, 5, 3


def words_of(picture, pitch=12):
    """Words placed as in a drawing made of text. Bold ones are marked with an asterisk in front."""
    words = []
    for number, line in enumerate(picture.strip("\n").split("\n")):
        for phrase in re.finditer(r"\S+(?: \S+)*", line):
            left, top, bold = phrase.start() * LETTER, 20 + number * pitch, phrase[0].startswith("*")
            for word in re.finditer(r"[^ *]+", phrase[0]):
                start, end = left + word.start() * LETTER, left + word.end() * LETTER + LETTER - SPACE
                words.append(Word(word[0], start, top, end, top + EM, bold))
    return words


def markdown(picture, pitch=12):
    return text_of(words_of(picture, pitch))


def typed(picture):
    """Every letter and space is 6 points wide."""
    return text_of(
        [
            Word(word[0], 6 * word.start(), 12 * number, 6 * word.end(), 12 * number + 10)
            for number, line in enumerate(picture.split("\n"))
            for word in re.finditer(r"\S+", line)
        ]
    )


def text_of(*parts, rules=()):
    return write(lay_out([word for part in parts for word in part], WIDTH, HEIGHT, rules))


def at(top, picture, pitch=12, em=10):
    """The words of a drawing whose first line is at `top`."""
    shift = top - 20
    return [
        replace(word, top=word.top + shift, bottom=word.top + shift + em) for word in words_of(picture, pitch)
    ]


def rows(text):
    lines = [line for line in text.split("\n") if line.startswith("| ")]
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines]
