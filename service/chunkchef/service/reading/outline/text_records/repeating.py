"""Finds the records that each have the same kinds of line, in the same order.

Claim no.: 17                 01.03. Harbor Freight
Paid: 120.00         or       -12.50 487.50
                              02.03. Rent
Claim no.: 18                 -400.00 87.50
Paid: 0.00
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from chunkchef.service.documents import Role
from chunkchef.service.reading.outline.text_records.lines import (
    MAX_LINES_BETWEEN,
    LineKind,
    TextLine,
    TextRecord,
    has_descriptions,
)
from chunkchef.service.reading.outline.text_records.widening import widened

MAX_LINES_A_RECORD = 24
# A kind of line is regular if this share of the records have it once.
MIN_REGULAR_SHARE = 0.7
# The most frequent kinds of line are each tried as what every record has.
MAX_KINDS_TRIED = 6
SAMPLED_RECORDS = 8


def repeating_records(lines: Sequence[TextLine], taken: set[int]) -> Iterator[TextRecord]:
    """Adds the places of their lines to `taken`."""
    counts = Counter(line.kind for line in lines if line.kind)
    for kind, _ in counts.most_common(MAX_KINDS_TRIED):
        anchors = [at for at, line in enumerate(lines) if line.kind == kind and at not in taken]
        if kinds := _regular_kinds(lines, anchors):
            regular = _in_record_order(kinds, lines, anchors)
            path = " / ".join(it.label or it.code for it in regular)
            for span in _spans(lines, regular):
                if taken.isdisjoint(span):
                    taken.update(span)
                    yield TextRecord(path, lines[span.start : span.stop], regular=regular)


def _regular_kinds(lines: Sequence[TextLine], anchors: Sequence[int]) -> list[LineKind]:
    """Those that come once in each round, which runs from an anchor to the next. None, if it is no list."""
    rounds = [lines[start:end] for start, end in pairwise(anchors) if end - start <= MAX_LINES_A_RECORD]
    # A letterhead's "Date:" may make a round of its own.
    least = min(len(rounds) * MIN_REGULAR_SHARE, max(len(rounds) - 1, 2))
    if not rounds or sum(len(it) > 1 for it in rounds) < least:
        return []
    once = Counter(kind for it in rounds for kind, n in Counter(x.kind for x in it).items() if n == 1)
    # The first round may lack a line, and then does not show where that goes.
    fullest = max(rounds, key=lambda lines: sum(once[it.kind] >= least for it in lines if it.kind))
    regular = list(dict.fromkeys(it.kind for it in fullest if it.kind and once[it.kind] >= least))
    if len(rounds) == 1:
        # Of two records, what only stands between them belongs to neither.
        around = lines[max(anchors[0] - len(rounds[0]), 0) : anchors[-1] + len(rounds[0])]
        regular = [kind for kind in regular if sum(line.kind == kind for line in around) > 1]
    # "Milk 2.40" and "2 x 1.50 3.00" each have a total, and so belong to different records.
    with_totals = [
        it for it in regular if it.amounts > it.has_factor and (it.has_factor or has_descriptions(rounds, it))
    ]
    return regular if len(regular) > 1 and len(with_totals) <= 1 else []


def _in_record_order(
    kinds: list[LineKind], lines: Sequence[TextLine], anchors: Sequence[int]
) -> list[LineKind]:
    """The anchor may be any line of its record, so each kind is tried as the first."""
    start, last = max(anchors[0] - MAX_LINES_A_RECORD, 0), anchors[:SAMPLED_RECORDS][-1]
    beginning = lines[start : last + MAX_LINES_A_RECORD]
    orders = [kinds[first:] + kinds[:first] for first in range(len(kinds))]
    return max(orders, key=lambda order: _fit(beginning, order))


def _fit(lines: Sequence[TextLine], order: Sequence[LineKind]) -> tuple[int, int, int]:
    """With the right kind first, the most records are whole and in one paragraph, and the least is left."""
    cores = _cores(lines, order)
    whole = [it for it in cores if len(it) == len(order)]
    in_one = sum(lines[it[0]].block is lines[it[-1]].block for it in whole)
    return len(whole) + in_one, -len(cores), -whole[0][0] if whole else 0


def _spans(lines: Sequence[TextLine], regular: Sequence[LineKind]) -> list[range]:
    """Each record's lines: those from its first regular one to its last, and the others that go with them."""
    cores = list(_with_whole_neighbours(lines, _cores(lines, regular), len(regular)))
    spans = widened(lines, cores, regular) if len(cores) > 1 else []
    # What heads each invoice of a stack is no list.
    listed = {span for pair in pairwise(spans) if are_neighbours(lines, *pair) for span in pair}
    sound = [it for it in spans if it in listed and _is_compact(lines[it.start : it.stop])]
    # Nor is each page's foot with the next one's head.
    whole = sum(len(it) > 1 and lines[it[0]].page == lines[it[-1]].page for it in sound)
    return sound if whole >= max(len(spans) * MIN_REGULAR_SHARE, 2) else []


def _cores(lines: Sequence[TextLine], regular: Sequence[LineKind]) -> list[list[int]]:
    """The regular lines of each record."""
    places = {kind: place for place, kind in enumerate(regular)}
    runs: list[list[int]] = []
    last = len(regular)
    for at, line in enumerate(lines):
        if line.kind and (place := places.get(line.kind)) is not None:
            if place <= last or line.section != lines[runs[-1][-1]].section:
                runs.append([])
            runs[-1].append(at)
            last = place
    return runs


def _with_whole_neighbours(
    lines: Sequence[TextLine], cores: Sequence[list[int]], size: int
) -> Iterator[range]:
    """A record may lack some lines. But a letterhead's "Date:" is none, nor "Cash 20.00" below the total."""
    chains: list[list[list[int]]] = []
    for core in (it for it in cores if 2 * len(it) >= size):
        between = lines[chains[-1][-1][-1] + 1 : core[0]] if chains else []
        if not chains or any(line.row.role is Role.SUM for line in between):
            chains.append([])
        chains[-1].append(core)
    for chain in (it for it in chains if max(map(len, it)) == size):
        yield from (range(core[0], core[-1] + 1) for core in chain)


def are_neighbours(lines: Sequence[TextLine], first: range, second: range) -> bool:
    between = lines[first.stop : second.start + 1]
    return len(between) - 1 <= MAX_LINES_BETWEEN and not any(it.follows_table for it in between)


def _is_compact(record: Sequence[TextLine]) -> bool:
    """It has no list of its own, and no paragraph of other text."""
    kinds = [line.kind for line in record if line.kind]
    blocks = {id(line.block) for line in record}
    return (
        len(record) <= MAX_LINES_A_RECORD
        and len(set(kinds)) == len(kinds)
        and blocks == {id(it.block) for it in record if it.kind or it.page < record[-1].page}
    )
