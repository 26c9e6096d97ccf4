"""Rules to lattices: the boxes and grids that are drawn on a page, and the cells in them."""

from bisect import bisect_left, bisect_right
from itertools import pairwise

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.rules import Rule, Rules
from chunkchef.service.reading.layout.words import Word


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

    @property
    def is_grid(self) -> bool:
        """Whether it has several rows and several columns."""
        return len(self.xs) > 2 < len(self.ys)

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
    return [lattice for lattice in rules_to_lattices(rules) if lattice.is_grid]


def rules_to_lattices(rules: Rules) -> list[Lattice]:
    """From top to bottom. A plain box is a lattice of one cell."""
    if len(rules.level) * len(rules.upright) > tol.MAX_CROSSINGS:
        return []
    places = [place for place, _, _ in rules.level]
    groups: list[tuple[set[int], list[Rule]]] = []
    for rule in rules.upright:
        x, top, bottom = rule
        passed = range(
            bisect_left(places, top - tol.SAME_RULE_POINTS),
            bisect_right(places, bottom + tol.SAME_RULE_POINTS),
        )
        low, high = x - tol.SAME_RULE_POINTS, x + tol.SAME_RULE_POINTS
        met = {index for index in passed if rules.level[index][1] <= high and low <= rules.level[index][2]}
        if met:
            touching = [group for group in groups if not met.isdisjoint(group[0])]
            groups = [group for group in groups if met.isdisjoint(group[0])]
            upright = [other for _, others in touching for other in others]
            groups.append((met.union(*[level for level, _ in touching]), [*upright, rule]))
    lattices = [
        Lattice([rules.level[index] for index in level], upright)
        for level, upright in groups
        if len(level) > 1
    ]
    return sorted(
        [lattice for lattice in lattices if len(lattice.xs) > 1 < len(lattice.ys)],
        key=lambda lattice: lattice.ys[0],
    )


def _borders(along: list[Rule], across: list[Rule]) -> list[float]:
    """Where rules lie. A grid that is open at a side ends where the rules across it do."""
    ends = [min([start for _, start, _ in across]), max([end for _, _, end in across])]
    places = sorted({*ends, *[place for place, _, _ in along]})
    return places[:1] + [place for before, place in pairwise(places) if place - before > tol.SAME_RULE_POINTS]


def _middles(borders: list[float]) -> list[float]:
    return [(one + other) / 2 for one, other in pairwise(borders)]


def _covered(rules: list[Rule], borders: list[float], middles: list[float]) -> dict[float, set[int]]:
    """For each border, the indices of the middles that a rule on it passes."""
    covered: dict[float, set[int]] = {border: set() for border in borders}
    for place, start, end in rules:
        border = borders[bisect_right(borders, place) - 1]
        covered[border].update(range(bisect_left(middles, start), bisect_right(middles, end)))
    return covered
