"""Whether a lone line just above or below a candidate is part of one of its cells.

`fullest` is the candidate's line with the most phrases, which stands for its columns.
"""

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.rules import Rules


def holds_above(line: Line, top: Line, fullest: Line, rules: Rules, *, is_headed: bool) -> bool:
    if not line.is_lone or line.em >= tol.HEADING_SIZE * top.em:
        return False
    if share_walls(line, top, fullest, rules) or _heads_a_group(line, top, rules):
        return True
    is_alike = abs(line.em - top.em) < tol.EXACT_EMS * line.em and line.bold == top.bold
    if not is_alike or top.gap > tol.WRAP_GAP_EMS or top.is_under_rule:
        return False
    is_in_cell = len(cells_at(line.phrases[0], fullest)) == 1
    if line.left < fullest.phrases[0].right:
        # Over the first column stands a title, unless it is the start of the text under it.
        return is_in_cell and top.gap < tol.SET_OFF_EMS and (line.bold or top.phrases[0].text.islower())
    return is_headed or is_in_cell


def _heads_a_group(line: Line, top: Line, rules: Rules) -> bool:
    """Whether the rule under a line runs over several heads, but not over the whole table."""
    if top.gap >= tol.BLANK_LINE_EMS or len(line.phrases[0].words) > 2 * tol.MAX_HEAD_WORDS:
        return False
    reaches = [(min(line.left, head.left), max(line.right, head.right)) for head in top.phrases]
    underlined = [rules.crosses(line.middle, top.middle, *reach) for reach in reaches]
    return sum(underlined) > 1 and (not underlined[0] or top.phrases[0].is_value)


def holds_below(bottom: Line, line: Line, fullest: Line, recent: list[Phrase], rules: Rules) -> bool:
    """`recent` are the phrases of the candidate's last lines."""
    if not line.is_lone:
        return False
    if share_walls(bottom, line, fullest, rules):
        return True
    if line.gap > tol.WRAP_GAP_EMS or line.em >= tol.HEADING_SIZE * bottom.em or line.is_under_rule:
        return False
    phrase, cells = line.phrases[0], cells_at(line.phrases[0], fullest)
    is_in_cell = len(cells) == 1 and phrase.left > cells[0].left - line.em
    # Across the columns, it is a paragraph unless it goes on with a text or is indented like another.
    goes_on = any(each.is_prose and each.is_aligned_with(phrase) for each in bottom.phrases)
    is_indented = phrase.left > fullest.left + line.em / 2 and phrase.is_aligned_with(*recent)
    return is_in_cell or goes_on or is_indented


def cells_at(phrase: Phrase, fullest: Line) -> list[Phrase]:
    """The cells that stand over or under a phrase."""
    return [each for each in fullest.phrases if each.left < phrase.right and phrase.left < each.right]


def share_walls(above: Line, line: Line, fullest: Line, rules: Rules) -> bool:
    """Whether an upright rule inside the table runs past both lines."""
    return rules.runs_past(fullest.phrases[0].right, fullest.phrases[-1].left, above.middle, line.middle)
