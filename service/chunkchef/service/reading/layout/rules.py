"""The lines drawn on a page, which part rows and columns where spacing does not."""

from bisect import bisect_left
from collections.abc import Iterable

from chunkchef.service.reading.layout.words import Box

MAX_THICKNESS_POINTS = 4.0
MIN_LENGTH_POINTS = 6.0
# Borders that are drawn cell by cell leave gaps this small.
MAX_BREAK_POINTS = 3.5

# Where a rule lies, and where it starts and ends along its own direction.
Rule = tuple[float, float, float]


class Rules:
    def __init__(self, boxes: Iterable[Box]) -> None:
        level: list[Rule] = []
        upright: list[Rule] = []
        for left, top, right, bottom in boxes:
            if bottom - top <= MAX_THICKNESS_POINTS:
                if right - left >= MIN_LENGTH_POINTS:
                    level.append(((top + bottom) // 2 + 0.5, left, right))
            elif right - left <= MAX_THICKNESS_POINTS and bottom - top >= MIN_LENGTH_POINTS:
                upright.append(((left + right) // 2 + 0.5, top, bottom))
        self.level = _joined(level)
        self.upright = _joined(upright)

    def crosses(self, top: float, bottom: float, left: float, right: float) -> bool:
        """Whether a level rule between `top` and `bottom` runs all the way from `left` to `right`."""
        return bool(self.level) and _passes(self.level, top, bottom, left, right)

    def parts(self, left: float, right: float, y: float) -> bool:
        """Whether an upright rule stands between `left` and `right` at the height `y`."""
        return bool(self.upright) and _passes(self.upright, left, right, y, y)


def _passes(rules: list[Rule], low: float, high: float, start: float, end: float) -> bool:
    for index in range(bisect_left(rules, (low,)), len(rules)):
        place, rule_start, rule_end = rules[index]
        if place > high:
            break
        if rule_start <= start and end <= rule_end:
            return True
    return False


def _joined(pieces: list[Rule]) -> list[Rule]:
    pieces.sort()
    rules: list[Rule] = []
    for piece in pieces:
        if rules and (last := rules[-1])[0] == piece[0] and piece[1] <= last[2] + MAX_BREAK_POINTS:
            if piece[2] > last[2]:
                rules[-1] = (last[0], last[1], piece[2])
        else:
            rules.append(piece)
    return rules
