"""Lines up the elements that several runs gave for one array, so that each row can be voted on."""

from bisect import bisect_left
from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Iterator
from itertools import combinations, pairwise
from operator import getitem
from typing import NamedTuple

from chunkchef.service.answers.values import identity, own_cells
from chunkchef.service.grounding.paths import Value, leaves

# Of the rows that share a cell with a row, this many on each side of its place are compared with it.
NEIGHBOURS = 2
# Runs that read a row of three cells as xBC, AyC and ABz agree, pair by pair, in one cell and differ in two.
MAX_DIFFERING_PER_AGREEING = 2

Scalars = dict[Hashable, Hashable]
# An index for each run.
Places = tuple[int, ...]


class LinedUpRow:
    """One row, as the runs that have it gave it."""

    __slots__ = ("places", "token")

    def __init__(self, token: int, places: dict[int, int]) -> None:
        # Equal rows have one token. It is negative for a row whose versions may differ.
        self.token = token
        # Its index in each run that has it.
        self.places = places

    @property
    def is_exact(self) -> bool:
        return self.token >= 0


class _Stray(NamedTuple):
    """A row that one of two runs lacks, placed by the rows that they share."""

    row: LinedUpRow
    place: int
    gap: int
    place_in_other: int


def line_up(arrays: list[list[Value]], fuse_versions: bool) -> list[LinedUpRow]:
    """Every element in exactly one row, and no two of one run in the same; in the order that the runs give.

    Without `fuse_versions`, elements share a row only if their own scalars are all equal.
    """
    known: dict[Hashable, int] = {}
    runs = [[known.setdefault(identity(element), len(known)) for element in array] for array in arrays]
    counts = [Counter(tokens) for tokens in runs]
    repeated = {token for count in counts for token, times in count.items() if times > 1}
    is_shuffled = all(count == counts[0] for count in counts)
    if fuse_versions and not is_shuffled:
        for number, places in enumerate(list(_rows_in_step(arrays, runs, repeated)), 1):
            for tokens, place in zip(runs, places, strict=True):
                tokens[place] = -number
    rows = _equal_rows(runs, set() if is_shuffled else repeated)
    lacking = [row for row in rows if len(row.places) < len(arrays)]
    cells = {row: _cells(_value(row, arrays)) for row in lacking}
    links = [
        link
        for pair in combinations(range(len(arrays)), 2)
        for link in _links(rows, pair, cells)
        if fuse_versions or _are_one_record(link[1], link[2], arrays)
    ]
    if not links:
        return rows
    groups = {row: [row] for row in lacking}
    for _, first, second in sorted(links, key=lambda link: link[0]):
        kept, other = groups[first], groups[second]
        if not any(run in row.places for row in kept for version in other for run in version.places):
            kept += other
            groups.update(dict.fromkeys(other, kept))
    fused = [row for row in rows if row not in groups]
    for row in lacking:
        if groups[row][0] is row:
            fused += _fused(groups[row], cells)
    return _in_order(fused, len(arrays))


def _value(row: LinedUpRow, arrays: list[list[Value]]) -> Value:
    run, index = next(iter(row.places.items()))
    return arrays[run][index]


def _are_one_record(first: LinedUpRow, second: LinedUpRow, arrays: list[list[Value]]) -> bool:
    scalars = own_cells(_value(first, arrays))
    return first.token == second.token or (bool(scalars) and scalars == own_cells(_value(second, arrays)))


def _rows_in_step(arrays: list[list[Value]], runs: list[list[int]], repeated: set[int]) -> Iterator[Places]:
    """The places of differing versions, in stretches where all runs plainly go row for row.

    Among repeated rows this is the only sign of which misreading belongs to which.
    """
    indexes = [{token: index for index, token in enumerate(tokens)} for tokens in runs]
    anchors = [
        tuple(index[token] for index in indexes)
        for token in runs[0]
        if token not in repeated and all(token in index for index in indexes)
    ]
    starts = (0,) * len(runs)
    for ends in [*anchors, tuple(map(len, runs))]:
        lengths = {end - start for start, end in zip(starts, ends, strict=True)}
        if min(lengths) < 0:
            continue
        stretch = list(zip(*map(range, starts, ends), strict=True)) if len(lengths) == 1 else []
        starts = tuple(end + 1 for end in ends)
        differing = [places for places in stretch if len(set(map(getitem, runs, places))) > 1]
        if all(
            all(_are_borne_out([_cells(version) for version in map(getitem, arrays, places)]))
            and not _has_moved(set(map(getitem, runs, places)), places, indexes, repeated)
            for places in differing
        ):
            yield from differing


def _has_moved(tokens: set[int], places: Places, indexes: list[dict[int, int]], repeated: set[int]) -> bool:
    """Whether a run has one of these versions elsewhere. Repeated rows may be misread alike anywhere."""
    return tokens.isdisjoint(repeated) and any(
        index.get(token, place) != place
        for token in tokens
        for index, place in zip(indexes, places, strict=True)
    )


def _equal_rows(runs: list[list[int]], repeated: set[int]) -> list[LinedUpRow]:
    """Equal elements are matched first, in all runs, so that no row passes for a version of the next."""
    from rapidfuzz.distance import Levenshtein

    rows = [LinedUpRow(token, {0: index}) for index, token in enumerate(runs[0])]
    for run, tokens in enumerate(runs[1:], 1):
        unplaced = dict(enumerate(tokens))
        edits = Levenshtein.editops([row.token for row in rows], tokens, score_hint=1)
        for block in edits.as_matching_blocks():
            for offset in range(block.size):
                rows[block.a + offset].places[run] = block.b + offset
                del unplaced[block.b + offset]
        is_reordered = 2 * len(unplaced) > len(tokens)
        free: defaultdict[int, deque[LinedUpRow]] = defaultdict(deque)
        for row in rows:
            # A repeated row in another place is more likely another repeat than this one moved.
            if run not in row.places and (is_reordered or row.token not in repeated):
                free[row.token].append(row)
        for index, token in unplaced.items():
            if free.get(token):
                free[token].popleft().places[run] = index
            else:
                rows.append(LinedUpRow(token, {run: index}))
        if unplaced:
            rows = _in_order(rows, run + 1)
    return rows


def _in_order(rows: list[LinedUpRow], runs: int) -> list[LinedUpRow]:
    """Takes, again and again, the row that the fewest runs put after a row still to come."""
    queues = [deque(_of_run(rows, run)) for run in range(runs)]
    ordered: dict[LinedUpRow, None] = {}
    while heads := [queue[0] for queue in queues if queue]:
        row = heads[0]
        if len(row.places) > heads.count(row):
            row = min(heads, key=lambda head: len(head.places) - heads.count(head))
        ordered[row] = None
        for queue in queues:
            while queue and queue[0] in ordered:
                queue.popleft()
    return list(ordered)


def _of_run(rows: list[LinedUpRow], run: int) -> list[LinedUpRow]:
    return sorted([row for row in rows if run in row.places], key=lambda row: row.places[run])


def _cells(element: Value) -> Scalars:
    """What a child array holds can speak for two records being one, but never against it."""
    cells: Scalars = {}
    for path, value in leaves(element):
        if any(type(step) is int for step in path[1:]):
            cells[tuple(step for step in path if type(step) is str), identity(value)] = None
        else:
            cells[path] = identity(value)
    return cells


def _links(
    rows: list[LinedUpRow], runs: tuple[int, int], cells: dict[LinedUpRow, Scalars]
) -> Iterator[tuple[tuple[float, int], LinedUpRow, LinedUpRow]]:
    """Pairs of rows, one of each run, that may be versions of one. The likeliest have the lowest rank."""
    first, second = runs
    if not any(first in row.places and second not in row.places for row in cells):
        return
    first_rows = _of_run(rows, first)
    shared = [row.places[second] for row in first_rows if second in row.places]
    is_same_order = all(before < after for before, after in pairwise(shared))
    holders: defaultdict[Hashable, list[_Stray]] = defaultdict(list)
    for stray in _strays(_of_run(rows, second), second, first):
        for cell in (stray.row.token, *cells[stray.row].items()):
            holders[cell].append(stray)
    for stray in _strays(first_rows, first, second):
        own = cells[stray.row]
        nearby: dict[_Stray, None] = {}
        for cell in (stray.row.token, *own.items()):
            others = holders.get(cell, [])
            at = bisect_left(others, stray.place_in_other, key=lambda other: other.place)
            nearby.update(dict.fromkeys(others[max(at - NEIGHBOURS, 0) : at + NEIGHBOURS]))
        for other in nearby:
            is_far = is_same_order and abs(other.gap - stray.gap) > 1
            distance = abs(other.place - stray.place_in_other)
            if stray.row.token == other.row.token:
                yield (1 if is_far else -1, distance), stray.row, other.row
            elif not is_far and (likeness := _likeness(own, cells[other.row])):
                yield (-likeness, distance), stray.row, other.row


def _likeness(first: Scalars, second: Scalars) -> float:
    """Up to 1; or 0 if the two differ too much to be versions of one row."""
    agreeing = len(first.items() & second.items())
    differing = len(first.keys() & second.keys()) - agreeing
    return (
        agreeing / max(len(first), len(second)) if differing <= MAX_DIFFERING_PER_AGREEING * agreeing else 0
    )


def _strays(rows: list[LinedUpRow], run: int, other: int) -> Iterator[_Stray]:
    gap, shift, token = 0, 0, None
    for index, row in enumerate(rows):
        if other in row.places:
            # Nobody can tell where among equal rows a misread one stood, so they part no gaps.
            gap += row.token != token
            shift, token = row.places[other] - row.places[run], row.token
        else:
            yield _Stray(row, index, gap, index + shift)


def _are_borne_out(versions: list[Scalars]) -> list[bool]:
    """For each, whether the others confirm some of its cells, and no fewer than they dispute."""
    with_cell = Counter(cell for cells in versions for cell in cells.items())
    with_key = Counter(key for cells in versions for key in cells)
    return [
        2 * sum(with_cell[cell] > 1 for cell in cells.items())
        >= max(sum(with_key[key] > 1 for key in cells), 1)
        for cells in versions
    ]


def _fused(versions: list[LinedUpRow], cells: dict[LinedUpRow, Scalars]) -> list[LinedUpRow]:
    """Makes one row of the versions that bear each other out."""
    if len(versions) == 1:
        return versions
    places: dict[int, int] = {}
    apart = []
    for row, is_borne_out in zip(versions, _are_borne_out([cells[row] for row in versions]), strict=True):
        if is_borne_out or all(row.token == other.token for other in versions):
            places |= row.places
        else:
            apart.append(row)
    return [LinedUpRow(-1, dict(sorted(places.items()))), *apart] if places else apart
