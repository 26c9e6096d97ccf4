"""Finds the lists whose records each have one line that ends in an amount, and perhaps others.

Milk 2.40
Bananas
0.5 kg x 2.00 1.00
organic
"""

from collections.abc import Iterator, Sequence

from chunkchef.service.documents import Role
from chunkchef.service.reading.outline.text_kinds import is_prose, names_final_sum
from chunkchef.service.reading.outline.text_records.lines import Line, TextRecord, words_in

MAX_LINES_TO_NEXT_AMOUNT = 6
# Fewer such lines are a summary or the payments below a total, unless they have dates or a sum of their own.
MIN_LONG_LIST = 5


def priced_records(lines: Sequence[Line], taken: set[int]) -> Iterator[TextRecord]:
    for run in _runs(lines, taken):
        is_foot = _is_foot(lines, run[0])
        if len(run) >= MIN_LONG_LIST or (len(run) > 1 and not is_foot and _is_dated_or_summed(lines, run)):
            # The groups of one list share their columns.
            yield from _records(lines, run, taken, path="amounts below a total" if is_foot else "amounts")


def _runs(lines: Sequence[Line], taken: set[int]) -> Iterator[list[int]]:
    """The lines with amounts, up to a sum, a labelled line or a longer text."""
    run: list[int] = []
    for at, line in enumerate(lines):
        is_label = at in taken or bool(line.kind and line.kind.label)
        if run and (
            is_label or line.section != lines[run[-1]].section or at - run[-1] > MAX_LINES_TO_NEXT_AMOUNT
        ):
            yield run
            run = []
        if line.kind and line.kind.amounts and not (is_label or is_prose(line.text)):
            run.append(at)
    if run:
        yield run


def _is_foot(lines: Sequence[Line], first: int) -> bool:
    above = lines[max(first - MAX_LINES_TO_NEXT_AMOUNT, 0) : first + 1]
    return any(it.follows_table or (it.row.role is Role.SUM and names_final_sum(it.text)) for it in above)


def _is_dated_or_summed(lines: Sequence[Line], run: Sequence[int]) -> bool:
    below = lines[run[-1] : run[-1] + MAX_LINES_TO_NEXT_AMOUNT]
    return all((kind := lines[at].kind) and kind.is_dated for at in run) or any(
        it.row.role is Role.SUM and it.section == below[0].section for it in below
    )


def _records(lines: Sequence[Line], run: Sequence[int], taken: set[int], path: str) -> Iterator[TextRecord]:
    """A line between two records may go on from either or head a group, so it is a row of its own."""
    described = {at for at in run if words_in(lines[at].text)}
    # Figures alone have their description above them: one line of it, where others have theirs beside them.
    reach = 1 if described else MAX_LINES_TO_NEXT_AMOUNT
    end = None
    for at in run:
        start = at
        while at not in described and at - start < reach and _leads(lines, start) and start - 1 not in taken:
            start -= 1
        for between in range(start if end is None else end, start):
            if lines[between].block is lines[between - 1].block:
                yield TextRecord(path, [lines[between]], Role.FRAGMENT)
        # "2 x 1.20" under "Milk 2.40" only explains it.
        is_remark = bool(described) and at not in described and start == at
        yield TextRecord(path, lines[start : at + 1], Role.FRAGMENT if is_remark else Role.RECORD)
        end = at + 1


def _leads(lines: Sequence[Line], at: int) -> bool:
    """Whether mere words stand just above that line."""
    return at > 0 and lines[at - 1].kind is None and lines[at - 1].block is lines[at].block
