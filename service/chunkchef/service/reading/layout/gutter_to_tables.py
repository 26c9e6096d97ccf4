"""Whether a gutter parts two tables that stand side by side, such as a pay slip's earnings and deductions.

They share their lines, as the columns of one table do, so it takes the rules or two other signs to part them.
"""

from itertools import pairwise

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.gutter_to_blocks import Side, sides_of
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.rules import Rules
from chunkchef.service.reading.layout.spelling import has_letters


def are_tables(lines: list[Line], gutter: float, width: float, rules: Rules) -> bool:
    """At the right there may also be a text, if the rules of the table at the left stop short of it."""
    left, right = sides_of(lines, gutter)
    (left_heads, left_rows), (right_heads, right_rows) = _heads_and_rows(left), _heads_and_rows(right)
    if not (left_rows and len(right) > 1):
        return False
    # Two groups of years share the names at their left.
    has_all_columns = max(map(len, right)) >= min(map(len, left_rows))
    are_repeated = has_all_columns and _are_repeated(left_heads, right_heads)
    is_named = are_repeated or _starts_with_names(right_rows or right)
    if is_named and left_heads and _is_ruled_alone(left_heads, left_rows, right, rules):
        return True
    if not (right_rows and (are_repeated or (_is_list(left_rows) and _is_list(right_rows)))):
        return False
    # "Current | YTD" twice, or no heads that would make one table of them.
    are_alike = not (left_heads and right_heads) or left_heads[-1][-1].text == right_heads[-1][-1].text
    is_wide = width > min(_narrowest_gap(left_rows), _narrowest_gap(right_rows)) + lines[0].em
    # A list of cheques that is set in one table, two to a row, may end unevenly too.
    return is_wide if are_repeated else are_alike + is_wide + _are_uneven(left_rows, right_rows) > 1


def _heads_and_rows(side: Side) -> tuple[Side, Side]:
    """The lines over the first that has a figure beside a text, and all of that kind."""
    is_row = [len(phrases) > 1 and any(each.is_figure for each in phrases[1:]) for phrases in side]
    rows = [phrases for phrases, own in zip(side, is_row, strict=True) if own]
    heads = side[: is_row.index(True)] if rows else []
    return (heads if any(len(phrases) > 1 for phrases in heads) else []), rows


def _are_repeated(left: Side, right: Side) -> bool:
    """Whether the lowest heads at the right start as those at the left do, from the first to the last."""
    if not (left and right and len(left[-1]) > 1):
        return False
    return [each.text for each in left[-1]] == [each.text for each in right[-1][: len(left[-1])]]


def _starts_with_names(side: Side) -> bool:
    """Unlike units or states, which recur from row to row."""
    names = {first.text for first, *_ in side if not first.is_value and has_letters(first.text)}
    return tol.nearly_all(len(names), len(side))


def _is_list(rows: Side) -> bool:
    """Names with their figures. At the right, a third table may follow."""
    return _starts_with_names(rows) and all(phrases[1].is_value for phrases in rows)


def _is_ruled_alone(heads: Side, rows: Side, right: Side, rules: Rules) -> bool:
    """Whether the rule under the heads runs over all of their columns, and ends before the other side."""
    first, last, em = rows[0][0], rows[0][-1], rows[0][0].em
    top, bottom = heads[-1][0].words[0].middle, first.words[0].middle
    beyond = min(phrases[0].left for phrases in right) + em
    is_ruled = rules.crosses(top, bottom, first.right, last.left)
    return is_ruled and not rules.crosses(top, bottom, last.left, beyond)


def _narrowest_gap(rows: Side) -> float:
    return min(other.left - one.right for phrases in rows for one, other in pairwise(phrases))


def _are_uneven(left: Side, right: Side) -> bool:
    """Whether one side runs out of rows before the other or the totals, or keeps a step of its own."""
    fewer, more = sorted([[phrases[0].words[0] for phrases in side] for side in (left, right)], key=len)
    is_level = [
        any(abs(one.bottom - other.bottom) < tol.LEVEL_EMS * one.em for other in fewer) for one in more
    ]
    has_no_hole = is_level[:-1] == sorted(is_level[:-1], reverse=True)
    return not all(is_level) and (has_no_hole or not tol.most(sum(is_level), len(fewer)))
