"""Finds the grids that a page's rules make, and the cells in them."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

from chunkchef.service.reading.layout.rules import MAX_BREAK_POINTS, Rule, Rules
from chunkchef.service.reading.layout.words import Word

# Rules this close are one border, drawn double or a little off.
SAME_BORDER_POINTS = 3.5
# More crossings than this are graph paper or a drawing.
MAX_CROSSINGS = 50_000


class Lattice:
    """Rules that touch each other. A band is the space between two level borders."""

    def __init__(self, level: list[Rule], upright: list[Rule]) -> None:
        self.xs = _borders(upright, level)
        centres = _middles(self.xs)
        floors = _covered(level, _borders(level, upright), centres)
        # A rule within one column is an underline, or parts the lines of one cell.
        self.ys = ys = [
            y for index, y in enumerate(floors) if len(floors[y]) > 1 or index in (0, len(floors) - 1)
        ]
        # For each band, the columns that have a rule above them.
        self.ceilings = [floors[y] for y in ys[:-1]]
        walls = _covered(upright, self.xs, _middles(ys))
        inner = list(enumerate(walls.values()))[1:-1]
        # For each band, the columns at which its cells start, and then the number of columns.
        self.starts = [
            [0, *[column for column, bands in inner if band in bands], len(centres)]
            for band in range(len(ys) - 1)
        ]

    def holds(self, word: Word) -> bool:
        return (
            self.xs[0] < word.right
            and word.left < self.xs[-1]
            and self.ys[0] < word.bottom
            and word.top < self.ys[-1]
        )

    def span(self, band: int, column: int) -> range:
        """The columns of the cell that holds this one."""
        starts = self.starts[band]
        index = bisect_right(starts, column)
        return range(starts[index - 1], starts[index])

    def is_open_above(self, band: int, column: int) -> bool:
        """Whether a cell goes on from the band above."""
        return (
            band > 0
            and column not in self.ceilings[band]
            and self.span(band, column) == self.span(band - 1, column)
        )


def find_lattices(rules: Rules) -> list[Lattice]:
    """Those of at least two rows and columns, from top to bottom."""
    if len(rules.level) * len(rules.upright) > MAX_CROSSINGS:
        return []
    places = [place for place, _, _ in rules.level]
    groups: list[tuple[set[int], list[Rule]]] = []
    for rule in rules.upright:
        x, top, bottom = rule
        passed = range(
            bisect_left(places, top - MAX_BREAK_POINTS), bisect_right(places, bottom + MAX_BREAK_POINTS)
        )
        low, high = x - MAX_BREAK_POINTS, x + MAX_BREAK_POINTS
        met = {index for index in passed if rules.level[index][1] <= high and low <= rules.level[index][2]}
        if met:
            touching = [group for group in groups if not met.isdisjoint(group[0])]
            groups = [group for group in groups if met.isdisjoint(group[0])]
            upright = [other for _, others in touching for other in others]
            groups.append((met.union(*[level for level, _ in touching]), [*upright, rule]))
    lattices = [
        Lattice([rules.level[index] for index in level], upright)
        for level, upright in groups
        if len(level) > 2
    ]
    return sorted(
        [lattice for lattice in lattices if len(lattice.xs) > 2 < len(lattice.ys)],
        key=lambda lattice: lattice.ys[0],
    )


def _borders(along: list[Rule], across: list[Rule]) -> list[float]:
    """Where rules lie. A grid that is open at a side ends where the rules across it do."""
    ends = [min([start for _, start, _ in across]), max([end for _, _, end in across])]
    places = sorted({*ends, *[place for place, _, _ in along]})
    return places[:1] + [place for before, place in pairwise(places) if place - before > SAME_BORDER_POINTS]


def _middles(borders: list[float]) -> list[float]:
    return [(one + other) / 2 for one, other in pairwise(borders)]


def _covered(rules: list[Rule], borders: list[float], middles: list[float]) -> dict[float, set[int]]:
    """For each border, the indices of the middles that a rule on it passes."""
    covered: dict[float, set[int]] = {border: set() for border in borders}
    for place, start, end in rules:
        border = borders[bisect_right(borders, place) - 1]
        covered[border].update(range(bisect_left(middles, start), bisect_right(middles, end)))
    return covered
