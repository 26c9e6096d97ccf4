"""Stands level words in for text that is set on end in a table, so that it is laid out in its cell."""

from itertools import groupby

from chunkchef.service.reading.layout import Rules, Word, find_lattices

MIN_COLUMN_HEADS = 2
MAX_HEAD_WORDS = 6


def lines_of(words: list[Word]) -> list[Word]:
    """Each line as one word, in the frame of its own direction."""
    return [_joined(list(line)) for _, line in groupby(words, lambda word: round(word.top))]


def stand_ins(lines: list[Word], level: list[Word], rules: Rules) -> dict[Word, Word]:
    """Each stand-in and its true box, all on the upright page. Nothing if the lines are not in a table."""
    lattices = find_lattices(rules)
    if all(any(lattice.holds(line) for lattice in lattices) for line in lines):
        cells = lines[:1]
        for line in lines[1:]:
            cells.append(_joined([cells.pop(), line]) if _share_a_cell(cells[-1], line, rules) else line)
        em = min(line.right - line.left for line in lines)
        return {_level(cell, (cell.top + cell.bottom + em) / 2, em): cell for cell in cells}
    top, bottom = min(line.top for line in lines), max(line.bottom for line in lines)
    beside = [word for word in level if top < word.bottom and word.top < bottom]
    is_row_of_heads = (
        len(lines) >= MIN_COLUMN_HEADS
        and all(line.text.count(" ") < MAX_HEAD_WORDS for line in lines)
        and max(line.top for line in lines) <= min(line.bottom for line in lines)
        and len(beside) <= 2 * MAX_HEAD_WORDS
    )
    bottom = max([word.bottom for word in beside], default=bottom)
    return {_level(line, bottom, line.right - line.left): line for line in lines if is_row_of_heads}


def _share_a_cell(one: Word, other: Word, rules: Rules) -> bool:
    top, bottom = max(one.top, other.top), min(one.bottom, other.bottom)
    left, right = sorted((word.left + word.right) / 2 for word in (one, other))
    return top < bottom and not rules.parts(left, right, (top + bottom) / 2)


def _joined(words: list[Word]) -> Word:
    return Word(
        " ".join([word.text for word in words]),
        min(word.left for word in words),
        min(word.top for word in words),
        max(word.right for word in words),
        max(word.bottom for word in words),
    )


def _level(word: Word, bottom: float, em: float) -> Word:
    return Word(word.text, word.left, bottom - em, word.right, bottom, True)
