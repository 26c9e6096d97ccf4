"""The lines drawn on a page, which part rows and columns where spacing does not."""

from bisect import bisect_left
from collections.abc import Iterable

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.words import Box

# Where a rule lies, and where it starts and ends along its own direction.
Rule = tuple[float, float, float]


class Rules:
    def __init__(self, boxes: Iterable[Box]) -> None:
        level: list[Rule] = []
        upright: list[Rule] = []
        for left, top, right, bottom in boxes:
            if bottom - top <= tol.MAX_RULE_THICKNESS_POINTS:
                if right - left >= tol.MIN_RULE_LENGTH_POINTS:
                    level.append(((top + bottom) // 2 + 0.5, left, right))
            elif right - left <= tol.MAX_RULE_THICKNESS_POINTS and bottom - top >= tol.MIN_RULE_LENGTH_POINTS:
                upright.append(((left + right) // 2 + 0.5, top, bottom))
        self.level = _joined(level)
        self.upright = _joined(upright)

    def crosses(self, top: float, bottom: float, left: float, right: float) -> bool:
        """Whether a level rule between `top` and `bottom` runs all the way from `left` to `right`."""
        return bool(self.level) and _passes(self.level, top, bottom, left, right)

    def parts(self, left: float, right: float, y: float) -> bool:
        """Whether an upright rule stands between `left` and `right` at the height `y`."""
        return bool(self.upright) and _passes(self.upright, left, right, y, y)

    def runs_past(self, left: float, right: float, top: float, bottom: float) -> bool:
        """Whether an upright rule between `left` and `right` runs all the way from `top` to `bottom`."""
        return bool(self.upright) and _passes(self.upright, left, right, top, bottom)


def _passes(rules: list[Rule], low: float, high: float, start: float, end: float) -> bool:
    index, count = bisect_left(rules, (low,)), len(rules)
    while index < count and (rule := rules[index])[0] <= high:
        if rule[1] <= start and end <= rule[2]:
            return True
        index += 1
    return False


def _joined(pieces: list[Rule]) -> list[Rule]:
    pieces.sort()
    rules: list[Rule] = []
    for piece in pieces:
        if rules and (last := rules[-1])[0] == piece[0] and piece[1] <= last[2] + tol.SAME_RULE_POINTS:
            if piece[2] > last[2]:
                rules[-1] = (last[0], last[1], piece[2])
        else:
            rules.append(piece)
    return rules
