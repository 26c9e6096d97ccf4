"""Which record a line goes with that not all records have, or that is mere words. In doubt, with none.

Oak desk           a title, above its record
Qty: 2             the record's core
Price: 7.00
Note: fragile      a further field, below it
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from chunkchef.service.documents import Role
from chunkchef.service.reading.outline.text_records.lines import LineKind, TextLine, has_descriptions

_UP, _DOWN = -1, 1
# Whether a line goes with the record whose first or last line so far is the second.
_Rule = Callable[[TextLine, TextLine], bool]


def widened(lines: Sequence[TextLine], cores: Sequence[range], regular: Sequence[LineKind]) -> list[range]:
    """A core runs from a record's first regular line to its last. There are at least two."""

    def reach(edge: int, step: int, *rules: _Rule) -> int:
        while 0 <= edge + step < len(lines):
            line, last = lines[edge + step], lines[edge]
            is_free = line.kind not in regular and line.row.role is not Role.SUM
            if not (is_free and line.section == last.section and any(rule(line, last) for rule in rules)):
                break
            edge += step
        return edge

    # What stands above a list's first record, as "Department: Sales" does, is no field of the one before.
    firsts = [it for last, it in pairwise(cores) if lines[last[0]].section != lines[it[0]].section]
    heads = {lines[it.start - 1].kind for it in (cores[0], *firsts) if it.start}

    def is_field(line: TextLine, _: TextLine) -> bool:
        return bool(line.kind and line.kind.label) and line.kind not in heads

    first, groups = regular[0], [lines[it.start : it.stop] for it in cores]
    # Figures alone have their description above them. So have labels, if every record has words there.
    are_bare = not (first.label or first.is_dated or has_descriptions(groups, first))
    are_titled = bool(first.label) and all(reach(it[0], _UP, _is_title) < it[0] for it in cores)
    above: list[_Rule] = [_is_title] if are_bare or are_titled else []
    below: list[_Rule] = [is_field] if above else [is_field, _is_words]
    if _are_paragraphs(lines, cores):
        above, below = [*above, _shares_paragraph], [_shares_paragraph]
    elif are_titled and reach(cores[-1][-1], _DOWN, _is_words) > cores[-1][-1]:
        # With words below the last record too, each may be either a title or the rest of a value.
        above = []
    spans = [range(reach(it[0], _UP, *above), reach(it[-1], _DOWN, *below) + 1) for it in cores]
    return _cut_to_size(spans, cores)


def _are_paragraphs(lines: Sequence[TextLine], cores: Sequence[range]) -> bool:
    """Whether no two records share a paragraph, and most lie within one."""
    are_apart = all(lines[last[-1]].block is not lines[it[0]].block for last, it in pairwise(cores))
    return are_apart and 2 * sum(lines[it[0]].block is lines[it[-1]].block for it in cores) > len(cores)


def _shares_paragraph(line: TextLine, edge: TextLine) -> bool:
    return line.block is edge.block


def _is_words(line: TextLine, edge: TextLine) -> bool:
    return line.kind is None and line.block is edge.block


def _is_title(line: TextLine, edge: TextLine) -> bool:
    """It may be the last line of the page before."""
    return _is_words(line, edge) or (line.kind is None and edge.kind is not None and line.page < edge.page)


def _cut_to_size(spans: list[range], cores: Sequence[range]) -> list[range]:
    """A shop's address may run into its first item, and its last into a greeting. Neither is much longer."""
    above = max(core.start - span.start for core, span in zip(cores[1:], spans[1:], strict=True))
    below = max(span.stop - core.stop for core, span in zip(cores[:-1], spans[:-1], strict=True))
    first = range(max(spans[0].start, cores[0].start - above - bool(above)), spans[0].stop)
    last = range(spans[-1].start, min(spans[-1].stop, cores[-1].stop + below + 1))
    return [first, *spans[1:-1], last]
