"""Finds the lists whose records each have one line that ends in an amount, and perhaps others.

Milk 2.40
Bananas
0.5 kg x 2.00 1.00
organic
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate

from chunkchef.service.documents import Role
from chunkchef.service.reading.outline.text_kinds import is_prose, may_name_total, names_final_sum
from chunkchef.service.reading.outline.text_records.lines import Span, TextLine, TextRecord, has_word

MAX_LINES_TO_NEXT_AMOUNT = 6
# Fewer such lines are a summary or the payments below a total, unless they have dates or a sum of their own.
MIN_LONG_LIST = 5
CENT = 0.01

_DIGITS = re.compile(r"\d+")


def priced_records(lines: Sequence[TextLine], taken: set[int]) -> Iterator[TextRecord]:
    last_kind = None
    for whole in _runs(lines, taken):
        run = _above_their_sum(lines, whole)
        kinds = Counter(kind for at in run if (kind := lines[at].kind))
        [(kind, _)], is_summed = kinds.most_common(1), len(run) < len(whole) or _is_summed(lines, run[-1])
        # Under a title and above a sum of its own, a list's next group may be of any length.
        goes_on = kind == last_kind and is_summed and _has_title(lines, run[0])
        is_foot = not goes_on and _is_foot(lines, run[0])
        is_short_list = len(run) > 1 and not is_foot and (is_summed or all(it.is_dated for it in kinds))
        if len(run) >= MIN_LONG_LIST or is_short_list or goes_on:
            last_kind = kind
            described = {at for at in run if has_word(lines[at].text)}
            is_bare = not described and 2 * sum(_leads(lines, at) for at in run) <= len(run)
            spans = {at: range(at, at + 1) for at in run} if is_bare else _spans(lines, run, described, taken)
            # The groups of one list share their path. A statement's summary and daily balances have others.
            path = "dated " * any(it.is_dated for it in kinds) + "bare " * is_bare + "amounts"
            yield from _records(lines, spans, path + " below a total" * is_foot)


def _runs(lines: Sequence[TextLine], taken: set[int]) -> Iterator[list[int]]:
    """The lines with amounts, up to a sum, a labelled line or a longer text."""
    run: list[int] = []
    for at, line in enumerate(lines):
        ends = at in taken or bool(line.kind and (line.kind.label or _is_total(lines, at)))
        if run and (
            ends or line.section != lines[run[-1]].section or at - run[-1] > MAX_LINES_TO_NEXT_AMOUNT
        ):
            yield run
            run = []
        if line.kind and line.kind.amounts and not (ends or is_prose(line.text)):
            run.append(at)
    if run:
        yield run


def _above_their_sum(lines: Sequence[TextLine], run: list[int]) -> list[int]:
    """A line near the end that has the sum of those above it is their total, in any language."""
    following = [it for it in lines[run[-1] + 1 : run[-1] + 2] if it.amounts]
    amounts = [_last_amount(line) for line in (*(lines[at] for at in run), *following)]
    sums = [0.0, *accumulate(amounts)]
    first = max(len(run) - MAX_LINES_TO_NEXT_AMOUNT, 2)
    totals = [
        at for at in range(first, len(amounts)) if amounts[at] and abs(amounts[at] - sums[at]) < CENT / 2
    ]
    # Items of 1.00, 2.00 and 3.00 have their total below them.
    return run if not totals or len(run) in totals else run[: totals[0]]


def _last_amount(line: TextLine) -> float:
    start, end = span = line.amounts[-1]
    return -_size_of(line, span) if "-" in line.text[start:end] else _size_of(line, span)


def _is_total(lines: Sequence[TextLine], at: int) -> bool:
    line = lines[at]
    if not (line.kind and line.kind.amounts) or line.kind.is_dated:
        return False
    below = lines[at + 1] if at + 1 < len(lines) else None
    goes_on = below and below.amounts and below.section == line.section and below.row.role is not Role.SUM
    return may_name_total(line.text, ends_list=not goes_on)


def _is_foot(lines: Sequence[TextLine], first: int) -> bool:
    return any(
        lines[at].follows_table or (lines[at].row.role is Role.SUM and names_final_sum(lines[at].text))
        for at in range(max(first - MAX_LINES_TO_NEXT_AMOUNT, 0), first + 1)
    )


def _has_title(lines: Sequence[TextLine], first: int) -> bool:
    above, line = lines[first - 1 : first + 1]
    is_after_figures = above.section == line.section and (above.amounts or above.row.role is Role.SUM)
    return not (is_after_figures or line.follows_table)


def _is_summed(lines: Sequence[TextLine], last: int) -> bool:
    return any(
        lines[at].section == lines[last].section and (lines[at].row.role is Role.SUM or _is_total(lines, at))
        for at in range(last, min(last + MAX_LINES_TO_NEXT_AMOUNT, len(lines)))
    )


def _spans(
    lines: Sequence[TextLine], run: Sequence[int], described: set[int], taken: set[int]
) -> dict[int, range]:
    """The lines of each record, by the one that has its amount."""
    # Figures alone have their description above them: one line of it, where others have theirs beside them.
    reach = 1 if described else MAX_LINES_TO_NEXT_AMOUNT
    spans: dict[int, range] = {}
    explaining = _explaining(lines, run, described)
    for at in (it for it in run if it not in explaining):
        start = at
        while at not in described and at - start < reach and _leads(lines, start) and start - 1 not in taken:
            start -= 1
        if at in described or start < at or not described:
            spans[at] = range(start, at + 1)
    for at, main in explaining.items():
        spans[main] = range(min(at, spans[main].start), max(at + 1, spans[main].stop))
    return spans


def _explaining(lines: Sequence[TextLine], run: Sequence[int], described: set[int]) -> dict[int, int]:
    """Tills print "2 x 1.20" below "Milk 2.40", or above. For each such line, the one with its product."""
    products = {at: product for at in run if (product := _product_of(lines[at]))}
    sides = [
        {
            at: at + step
            for at, product in products.items()
            if at + step in described and at + step not in products
            if abs(product - _size_of(lines[at + step], lines[at + step].amounts[-1])) <= CENT
        }
        for step in (-1, 1)
    ]
    return max(sides, key=len)


def _product_of(line: TextLine) -> float:
    if not (line.kind and line.kind.has_factor and line.kind.amounts == 1):
        return 0
    return _size_of(line, line.figures[-1]) * _size_of(line, line.amounts[0])


def _size_of(line: TextLine, span: Span) -> float:
    """Its last point or comma is taken for the decimal mark."""
    *whole, last = _DIGITS.findall(line.text, *span)
    return float(f"{''.join(whole)}.{last}" if whole else last)


def _records(lines: Sequence[TextLine], spans: dict[int, range], path: str) -> Iterator[TextRecord]:
    """A line between two records may go on from either or head a group, so it is a row of its own."""
    end = None
    for main, span in spans.items():
        for between in range(span.start if end is None else end, span.start):
            line, above = lines[between], lines[between - 1]
            # A page break cuts a paragraph in two.
            goes_on = line.block is above.block or (
                line.page > above.page and line.block is lines[main].block
            )
            if line.amounts or goes_on:
                yield TextRecord(path, [line], Role.FRAGMENT)
        kind = lines[main].kind
        yield TextRecord(path, lines[span.start : span.stop], regular=[kind] if kind else [])
        end = span.stop


def _leads(lines: Sequence[TextLine], at: int) -> bool:
    """Whether mere words stand just above that line."""
    return at > 0 and lines[at - 1].kind is None and lines[at - 1].block is lines[at].block
