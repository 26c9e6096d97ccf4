"""A candidate's lines to columns."""

from bisect import bisect_right
from itertools import pairwise, repeat

from msgspec import Struct

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.headers import heads_of
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.rules import Rules

_HEADER = 1


class Column(Struct, gc=False, eq=False):
    left: float
    right: float
    # The lowest bit is set if it has a head, and bit n + 1 if line n of the body has a phrase here.
    lines: int
    values: int
    # How many of its phrases share an edge with those before them.
    flush: int = 0

    @property
    def has_head(self) -> bool:
        return bool(self.lines & _HEADER)

    @property
    def cells(self) -> int:
        return (self.lines >> 1).bit_count()

    @property
    def holds_values(self) -> bool:
        return tol.most(self.values, self.cells)

    def absorb(self, other: "Column") -> None:
        self.left, self.right = min(self.left, other.left), max(self.right, other.right)
        self.lines |= other.lines
        self.values += other.values


def lines_to_columns(header: list[Line], body: list[Line], rules: Rules) -> list[Column]:
    """From left to right."""
    lines = header + body
    columns, spanning = _founded(_founders(header, body), tol.LEVEL_EMS * lines[-1].em)
    levels = [line.middle for line in (lines[0], lines[len(lines) // 2], lines[-1])]

    def is_walled(left: Column, right: Column) -> bool:
        return any(rules.parts(left.right - 1, right.left + 1, level) for level in levels)

    walled = [is_walled(*pair) for pair in pairwise(columns)]
    columns = _with_heads_paired(columns, walled)
    kept = columns[:1]
    for column in columns[1:]:
        crossing = sum(phrase.left < kept[-1].right and column.left < phrase.right for phrase in spanning)
        # Where rules part the columns, a head without cells is the end of the one before: "Total  EUR".
        is_rest_of_head = not column.cells and kept[-1].has_head and tol.nearly_all(sum(walled), len(walled))
        is_near = column.left - kept[-1].right < tol.BLANK_LINE_EMS * lines[-1].em
        is_part = (is_rest_of_head and is_near) or _is_part_of(kept[-1], column, crossing, lines[-1].em)
        if is_part and not is_walled(kept[-1], column):
            kept[-1].absorb(column)
        else:
            kept.append(column)
    return kept


def _founders(header: list[Line], body: list[Line]) -> list[tuple[Phrase, int]]:
    """The phrases that show where the columns are, each with the bit of its line.

    Full lines and narrow phrases come first, so that a wide phrase cannot fuse two columns that it spans.
    """
    fullest = max([len(line.phrases) for line in header + body])
    full: list[tuple[Phrase, int]] = []
    sparse: list[tuple[Phrase, int]] = []
    figures = [line.phrases for line in body[: tol.NEIGHBOUR_LINES] if line.has_figure]
    for head in heads_of(header) if header else ():
        spans = any(sum(it.is_figure and it.distance_to(head) < 0 for it in row) > 1 for row in figures)
        (sparse if spans else full).append((head, _HEADER))
    split = [line for line in header + body if not line.is_lone]
    left, right = min([line.left for line in split]), max([line.right for line in split])
    # The labels of the totals at its end are set as they fit.
    end = max([index for index, line in enumerate(body, 1) if len(line.phrases) > 2], default=len(body))
    for index, line in enumerate(body, 1):
        if (
            index > end
            and header
            and len(line.phrases) == 2
            and line.phrases[1].is_amount
            and not line.phrases[0].is_value
        ):
            sparse.append((line.phrases[1], 1 << index))
        elif not line.is_lone or line.right < left or line.left > right:
            own = full if tol.most(len(line.phrases), fullest) else sparse
            own += zip(line.phrases, repeat(1 << index))
    return sorted(full, key=_width) + sorted(sparse, key=_width)


def _width(founder: tuple[Phrase, int]) -> float:
    return founder[0].right - founder[0].left


def _founded(founders: list[tuple[Phrase, int]], slack: float) -> tuple[list[Column], list[Phrase]]:
    """The columns, and the phrases that span several."""
    columns: list[Column] = []
    rights: list[float] = []
    spanning: dict[Phrase, int] = {}
    for phrase, bit in founders:
        left, right = phrase.left, phrase.right
        is_value = bit != _HEADER and (phrase.is_value or phrase.text == "-")
        first = end = bisect_right(rights, left)
        while end < len(columns) and columns[end].left < right:
            end += 1
        if end - first == 1:
            column = columns[first]
            column.lines |= bit
            column.values += is_value
            column.flush += -slack < left - column.left < slack or -slack < right - column.right < slack
            if left < column.left:
                column.left = left
            if right > column.right:
                column.right = rights[first] = right
        elif _are_apart(columns[first:end], under_value=is_value):
            spanning[phrase] = bit
        else:
            column = Column(left, right, bit, is_value)
            for other in columns[first:end]:
                column.absorb(other)
            columns[first:end], rights[first:end] = [column], [column.right]
    for phrase, bit in spanning.items():
        under = [column for column in columns if column.left < phrase.right and phrase.left < column.right]
        # Heads that touch name a column of values each. Any other text belongs where it starts.
        for column in under[:1] + [column for column in under[1:] if bit == _HEADER and column.holds_values]:
            column.lines |= bit
    return columns, list(spanning)


def _are_apart(columns: list[Column], *, under_value: bool) -> bool:
    """Whether one line fills two of them. Debits and credits are two columns too, though no row has both."""
    seen = 0
    for column in columns:
        if seen & column.lines:
            return True
        seen |= column.lines
    return not under_value and sum(column.values > 0 for column in columns) > 1


def _is_part_of(before: Column, column: Column, crossing: int, em: float) -> bool:
    """Whether a column is only the text after a wide space in some cells of the one before it."""
    shared = ((before.lines & column.lines) >> 1).bit_count()
    is_flush = column.cells >= tol.MIN_ROW_CELLS and tol.nearly_all(column.flush + 1, column.cells)
    # A stray text moves a column's edge, so in a long one fewer need share it.
    is_flush |= column.flush >= 2 * tol.MIN_ROW_CELLS and tol.most(column.flush, column.cells)
    if (column.has_head and before.has_head) or is_flush:
        return False
    if before.has_head and not before.holds_values and shared == column.cells:
        return crossing > 0 or not tol.most(shared, before.cells)
    is_narrow = column.left - before.right < tol.WIDEST_SPACE_EMS * em
    return (
        is_narrow
        and crossing >= min(before.cells, column.cells) > 0
        and not (before.values and column.values)
    )


def _with_heads_paired(columns: list[Column], walled: list[bool]) -> list[Column]:
    """Joins a head to cells that it does not overlap, as when it is set left and they are set right."""
    chains = [columns[:1]]
    for (one, other), is_walled in zip(pairwise(columns), walled, strict=True):
        head, cells = (one, other) if one.has_head else (other, one)
        is_free = head.has_head and not (cells.has_head or head.values or head.lines & cells.lines)
        if is_walled or not is_free or head.cells > cells.cells:
            chains.append([])
        chains[-1].append(other)
    paired: list[Column] = []
    for chain in chains:
        # Heads and cells come in turn. If their number is odd, the first or the last stays single.
        if len(chain) % 2 and len(chain) > 1 and _first_stays_single(chain, is_first=not paired):
            paired.append(chain.pop(0))
        for one, other in zip(chain[::2], chain[1::2], strict=False):
            one.absorb(other)
        paired += chain[::2]
    return paired


def _first_stays_single(chain: list[Column], *, is_first: bool) -> bool:
    if chain[0].has_head and chain[1].holds_values:
        return False
    # The names of the rows need no head.
    names_rows = is_first and not chain[0].has_head
    return names_rows or chain[1].left - chain[0].right > chain[-1].left - chain[-2].right
