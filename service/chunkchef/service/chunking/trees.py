"""What XML and JSON have in common: nodes in nodes, opened only when one is too large for a chunk."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from chunkchef.service.chunking.prose import split_prose
from chunkchef.service.chunking.units import Frame, Kind, Unit

# A node with no list in it is a record, and so never cut, up to this size; less if it is one of a kind.
MAX_RECORD_CHARS = 4_000
MAX_LONE_RECORD_CHARS = 400
# The first short fields of a node, such as a number and a name, label everything in it.
MAX_LABEL_FIELDS = 4
MAX_LABEL_FIELD_CHARS = 120
MAX_DEPTH = 24


class Node(Struct, frozen=True, kw_only=True):
    name: str
    start: int
    end: int
    # What lies between its opening and its closing; nothing for a node that cannot be opened.
    inside: tuple[int, int] | None = None
    frame: Frame = Frame()
    closing: str = ""
    # How many levels of nodes it holds, and whether any of them is a list of records.
    height: int = 0
    holds_list: bool = False


Scanner = Callable[[str, int, int], list[Node]]


def parse_tree(text: str, scan: Scanner) -> Iterator[Unit]:
    return _children(text, Unit(kind=Kind.BLOCK, start=0, end=len(text)), scan, depth=0)


def _children(text: str, parent: Unit, scan: Scanner, depth: int) -> Iterator[Unit]:
    nodes = scan(text, parent.start, parent.end)
    counts = Counter(node.name for node in nodes)
    fields = takewhile(lambda node: _is_label(node, counts), nodes[: min(MAX_LABEL_FIELDS, len(nodes) - 1)])
    labels = len(list(fields)) if depth else 0
    context = parent.context
    for index, node in enumerate(nodes):
        is_flat_or_repeated = node.height == 1 or (node.height and counts[node.name] > 1)
        limit = MAX_RECORD_CHARS if is_flat_or_repeated else MAX_LONE_RECORD_CHARS
        is_record = node.inside and not node.holds_list and node.end - node.start <= limit
        is_lead = index < labels or node.name.startswith("?")
        yield Unit(
            kind=Kind.LEAD if is_lead else Kind.ROW if is_record else Kind.BLOCK,
            start=node.start,
            end=node.end,
            context=context,
            closing=parent.closing,
            split=partial(_open, node=node, scan=scan, depth=depth + 1),
        )
        if index < labels:
            context = (*context, Frame(words=text[node.start : node.end]))


def _is_label(node: Node, counts: Counter[str]) -> bool:
    return not node.height and counts[node.name] == 1 and node.end - node.start <= MAX_LABEL_FIELD_CHARS


def _open(text: str, unit: Unit, *, node: Node, scan: Scanner, depth: int) -> Iterator[Unit]:
    if not node.inside or depth > MAX_DEPTH:
        yield from split_prose(text, unit)
        return
    start, end = node.inside
    context, closing = (*unit.context, node.frame), node.closing + unit.closing
    yield replace(unit, kind=Kind.LEAD, end=start, closing=closing, split=split_prose)
    yield from _children(
        text, replace(unit, start=start, end=end, context=context, closing=closing), scan, depth
    )
    if end < unit.end:
        yield replace(unit, kind=Kind.TAIL, start=end, context=context, split=None)
