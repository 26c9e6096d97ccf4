"""Finds the columns of a stretch of lines, and puts every phrase in one of them."""

from bisect import bisect_right
from itertools import pairwise

from chunkchef.service.reading.layout.lines import PHRASE_GAP_EMS, Line, Phrase, has_digit, phrase_of
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.stretches import ALIGNED_EMS, OVERLAP_EMS, is_header
from chunkchef.service.reading.layout.words import Word

# A phrase with more is a sentence, not two heads that touch.
MAX_HEAD_WORDS = 7

# The phrases of one line, by the index of their column.
Cells = dict[int, list[Phrase]]


class Column:
    __slots__ = ("has_values", "left", "lines", "right")

    def __init__(self, left: float, right: float, lines: int, has_values: bool) -> None:
        self.left, self.right, self.has_values = left, right, has_values
        # Bit n is set if line n has a phrase here.
        self.lines = lines

    def absorb(self, other: "Column") -> None:
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.lines |= other.lines
        self.has_values |= other.has_values


def find_columns(lines: list[Line], rules: Rules) -> list[Column]:
    """Full lines and narrow phrases found the columns, so a wide phrase cannot fuse two that it spans."""
    split = [line for line in lines if len(line.phrases) > 1]
    leftmost, rightmost = min(line.left for line in split), max(line.right for line in split)
    top = lines[_first_split(lines)]
    most = max(len(line.phrases) for line in split)
    entries = [
        (
            2 * len(line.phrases) <= most,
            phrase.right - phrase.left,
            phrase.left,
            phrase.right,
            index,
            phrase.is_value,
        )
        for index, line in enumerate(lines)
        for phrase in line.phrases
        if len(line.phrases) > 1
        or phrase.right < leftmost
        or phrase.left > rightmost
        or _is_head_beside(line, top)
    ]
    entries.sort()
    columns: list[Column] = []
    rights: list[float] = []
    spanning: list[tuple[float, float]] = []
    for _, _, left, right, index, is_value in entries:
        first = end = bisect_right(rights, left)
        while end < len(columns) and columns[end].left < right:
            end += 1
        if end - first == 1:
            column = columns[first]
            column.lines |= 1 << index
            column.has_values |= is_value
            if left < column.left:
                column.left = left
            if right > column.right:
                column.right = rights[first] = right
        elif _stand_side_by_side(columns[first:end]) or (not is_value and _hold_values(columns[first:end])):
            spanning.append((left, right))
        else:
            column = Column(left, right, 1 << index, is_value)
            for other in columns[first:end]:
                column.absorb(other)
            columns[first:end], rights[first:end] = [column], [column.right]
    columns = _without_chance_gaps(columns, spanning, lines, rules)
    return _with_headers_joined(columns, lines, rules)


def _is_head_beside(line: Line, header: Line) -> bool:
    """Whether a lone phrase is a line of a tall head, between heads that are centred beside it."""
    return (
        abs(line.middle - header.middle) < (1 - OVERLAP_EMS) * header.em
        and is_header(header)
        and all(head.right < line.left or line.right < head.left for head in header.phrases)
    )


def _hold_values(columns: list[Column]) -> bool:
    """Debits and credits are two columns, though no row has both."""
    return sum(column.has_values for column in columns) > 1


def _stand_side_by_side(columns: list[Column]) -> bool:
    seen = 0
    for column in columns:
        if seen & column.lines:
            return True
        seen |= column.lines
    return False


def _first_split(lines: list[Line]) -> int:
    return next(index for index, line in enumerate(lines) if len(line.phrases) > 1)


def _header_mask(lines: list[Line]) -> int:
    """A bit for each line down to the end of what looks like a header."""
    top = _first_split(lines)
    mask = (2 << top) - 1
    for line in lines[top + 1 : top + 3]:
        if line.has_value or line.bold != lines[top].bold or lines[top].gap_to(line) > 0.7:
            break
        mask = mask * 2 + 1
    return mask


def _is_ruled(left: Column, right: Column, lines: list[Line], rules: Rules) -> bool:
    samples = (lines[0], lines[len(lines) // 2], lines[-1])
    return bool(rules.upright) and any(
        rules.parts(left.right - 1, right.left + 1, line.middle) for line in samples
    )


def _without_chance_gaps(
    columns: list[Column], spanning: list[tuple[float, float]], lines: list[Line], rules: Rules
) -> list[Column]:
    """Closes the gaps that few lines have and many cross, as wide spaces in justified text are."""
    if not spanning:
        return columns
    kept = columns[:1]
    header = _header_mask(lines)
    for column in columns[1:]:
        before = kept[-1]
        crossing = sum(left < before.right and column.left < right for left, right in spanning)
        headed = before.lines & column.lines & header
        if (
            not (headed or before.has_values or column.has_values)
            and crossing > (before.lines & column.lines).bit_count()
            and not _is_ruled(before, column, lines, rules)
        ):
            before.absorb(column)
        else:
            kept.append(column)
    return kept


def _with_headers_joined(columns: list[Column], lines: list[Line], rules: Rules) -> list[Column]:
    """Joins a header to values that it does not overlap, as when it is set left and they are set right."""
    share_lines = all(left.lines & right.lines for left, right in pairwise(columns))
    if share_lines or lines[_first_split(lines)].has_value:
        return columns
    ruled = [_is_ruled(left, right, lines, rules) for left, right in pairwise(columns)]
    in_grid = 2 * sum(ruled) >= len(ruled) - 1 and sum(ruled) > 1
    header = _header_mask(lines)

    def belong_together(index: int) -> bool:
        left, right = columns[index].lines, columns[index + 1].lines
        if left & right or ruled[index]:
            return False
        return any(
            # Below the values, the labels of totals may stand under the header.
            one & header
            and not other & header
            and (in_grid or not one & ~header & ((1 << other.bit_length()) - 1))
            for one, other in ((left, right), (right, left))
        )

    joined: list[Column] = []
    index = 0
    while index < len(columns):
        end = index
        while end < len(ruled) and belong_together(end):
            end += 1
        chain = columns[index : end + 1]
        odd_one = _odd_one_out(chain, index == 0 and not chain[0].lines & header) if len(chain) % 2 else None
        place = 0
        while place < len(chain):
            joined.append(chain[place])
            if place != odd_one:
                chain[place].absorb(chain[place + 1])
                place += 1
            place += 1
        index = end + 1
    return joined


def _odd_one_out(chain: list[Column], starts_with_row_labels: bool) -> int:
    """Of headers and values in turn, the one that stays single so that the pairs are closest."""
    if len(chain) == 3 and not chain[0].lines & chain[2].lines:
        # One of the two holds no values of the rows, only such as the labels of totals.
        return 2 if chain[0].lines < chain[2].lines else 0
    if starts_with_row_labels:
        return 0
    gaps = [right.left - left.right for left, right in pairwise(chain)]
    return min(range(0, len(chain), 2), key=lambda single: sum(gaps[:single:2]) + sum(gaps[single + 1 :: 2]))


def cells_of(lines: list[Line], columns: list[Column], rules: Rules) -> list[Cells]:
    rights = [column.right for column in columns]
    count = len(columns)
    placed = []
    for line in lines:
        cells: Cells = {}
        for phrase in line.phrases:
            first = end = bisect_right(rights, phrase.left)
            while end < count and columns[end].left < phrase.right:
                end += 1
            if end - first == 1:
                cells.setdefault(first, []).append(phrase)
            elif end == first:
                cells.setdefault(_nearest(phrase, first, columns, line, rules), []).append(phrase)
            else:
                for index, piece in _spread(phrase, range(first, end), columns, line, cells):
                    cells.setdefault(index, []).append(piece)
        placed.append(cells)
    return placed


def _nearest(phrase: Phrase, after: int, columns: list[Column], line: Line, rules: Rules) -> int:
    if after in (0, len(columns)):
        return max(after - 1, 0)
    left, right = columns[after - 1].right, columns[after].left
    if rules.parts(left, phrase.left, line.middle):
        return after
    if rules.parts(phrase.right, right, line.middle):
        return after - 1
    return after - 1 if phrase.left - left <= right - phrase.right else after


def _cut(words: list[Word], before: Column, column: Column, line: Line) -> int:
    """The first of `words` that is in `column`, if they are two tight cells; 0 if they are one text."""
    em = line.em
    slack = ALIGNED_EMS * em
    # Headers are less exactly flush with their values than these are with each other.
    flush = slack / 3 if line.has_value else em / 2
    if abs(words[-1].right - column.right) < flush:
        for at, word in enumerate(words[:-1], 1):
            if abs(word.right - before.right) < flush:
                return at
    cut = next((at for at, word in enumerate(words) if word.right > column.left + slack), 0)
    inside = [word for word in words[cut:] if word.left < column.right]
    if (
        not cut
        or not inside
        or words[cut].left < before.right - slack
        or inside[-1].right > column.right + 3 * em
    ):
        return 0
    is_wide = words[cut].left - words[cut - 1].right > 0.36 * em
    is_flush = min(abs(inside[0].left - column.left), abs(inside[-1].right - column.right)) < slack / 3
    # A value is a cell of its own, and so is a header over values.
    is_value = line.has_value and (
        (before.has_values and phrase_of(words[:cut]).is_value)
        or (column.has_values and phrase_of(words[cut:]).is_value)
    )
    is_head = not line.has_value and len(words) == 2 and before.has_values and column.has_values
    is_near = min(abs(inside[0].left - column.left), abs(inside[-1].right - column.right)) < 2 * slack
    return cut if is_wide or is_flush or is_head or (is_value and is_near) else 0


def _runs_on(words: list[Word], cut: int, column: Column, line: Line) -> bool:
    """Whether a cut would fall on an ordinary space in a sentence or a label."""
    gaps = [word.left - before.right for before, word in pairwise(words)]
    gap = gaps.pop(cut - 1)
    if not gaps or gap > min(1.2 * max(gaps), PHRASE_GAP_EMS * line.em):
        return False
    is_sentence = len(words) > MAX_HEAD_WORDS and not line.has_value and not has_digit(words[-1].text)
    if not is_sentence and (phrase_of(words[:cut]).is_value or has_digit(words[cut].text)):
        return False
    if abs(words[cut].left - column.left) < ALIGNED_EMS * line.em / 3:
        return False
    if line.has_value and words[cut].left < column.left - line.em:
        return True
    runs_on = any(word.text.isalpha() and word.text.islower() for word in words[cut - 1 : cut + 1])
    return is_sentence or (line.has_value and runs_on)


def _spread(
    phrase: Phrase, spanned: range, columns: list[Column], line: Line, taken: Cells
) -> list[tuple[int, Phrase]]:
    """Places a phrase that overlaps several columns: cut if it is really tight cells, else whole."""
    slack = ALIGNED_EMS * line.em
    pieces: list[tuple[int, Phrase]] = []
    words, home = phrase.words, spanned[0]
    for index in spanned[1:] if len(line.phrases) > 1 else ():
        cut = _cut(words, columns[index - 1], columns[index], line)
        if cut and not _runs_on(words, cut, columns[index], line):
            pieces.append((home, phrase_of(words[:cut])))
            words, home = words[cut:], index
    rest = phrase_of(words)
    free = [
        index
        for index in range(home, spanned.stop)
        if index not in taken and columns[index].left < rest.right
    ] or [home]
    is_short = len(rest.words) <= MAX_HEAD_WORDS
    if abs(rest.left - columns[free[0]].left) > slack and (rest.is_value or (free[0] > 0 and is_short)):
        flush_right = [index for index in free if abs(rest.right - columns[index].right) < slack]
        if flush_right or rest.is_value:
            free = flush_right or [max(free, key=lambda index: _overlap(rest, columns[index]))]
    return [*pieces, (free[0], rest)]


def _overlap(phrase: Phrase, column: Column) -> float:
    return min(phrase.right, column.right) - max(phrase.left, column.left)
