"""Which of a table's first lines are its header."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.lines import Line, wrap_gap_among
from chunkchef.service.reading.layout.phrases import Phrase, are_spread
from chunkchef.service.reading.layout.spelling import (
    COLONS,
    has_digit,
    has_reference,
    is_labelled,
    is_period,
    without_digits,
)


def header_at(lines: list[Line], index: int) -> list[Line]:
    """The lines of the header that starts at `lines[index]`, if the rows under it bear one out."""
    if lines[index].has_figure:
        return []
    end, limit = index + 1, min(index + tol.MAX_HEADER_LINES + tol.SAMPLE_ROWS, len(lines))
    while end < limit and lines[end].gap <= tol.TABLE_GAP_EMS:
        end += 1
    return lines[index : index + count_header_lines(lines[index:end], may_be_plain=False)]


def count_header_lines(lines: list[Line], *, may_be_plain: bool) -> int:
    """0 if the lines start with data. `may_be_plain`: a first line of words will do, with no other sign."""
    lines = lines[: tol.MAX_HEADER_LINES + tol.SAMPLE_ROWS]
    top = next((index for index, line in enumerate(lines) if not line.is_lone), None)
    if top is None or not all(map(_has_only_names, lines[: top + 1])):
        return 0
    # The cells of the first rows, which show where the figures stand.
    rows = [line for line in lines if line.has_figure][: tol.NEIGHBOUR_LINES]
    cells = [phrase for line in rows for phrase in line.phrases]
    if not all(_may_periods_head(line, cells) for line in lines[: top + 1]):
        return 0
    end = top + 1
    while (
        end < min(len(lines), tol.MAX_HEADER_LINES)
        and _has_only_names(lines[end])
        and _may_periods_head(lines[end], cells)
        and _goes_on(lines, end, cells)
    ):
        if is_under_letterhead(lines, top, end):
            return 0
        end += 1
    end = _next_rule(lines, top, end)
    heads, body = heads_of(lines[:end]), [line for line in lines[end:] if len(line.phrases) > 1]
    if not body:
        # Its rows may start on the next page.
        return end if lines[top].bold and len(heads) > tol.MIN_ROW_CELLS and are_spread(heads) else 0
    # A row's first line is interleaved with its amounts, and a page's title and number are too few.
    is_other = lines[end].gap < -tol.LEVEL_EMS or _are_too_few(heads, body[0].phrases)
    if len(heads) == 1 or (is_other and not lines[top].bold):
        return 0
    if end == top + 1 and are_labels_over_values(lines[top], lines[end]):
        return end
    is_bolder = lines[top].bold and not all(line.bold for line in body)
    # Plain words will also do between two rules, as in a band of colour, if the rows have none.
    may_be_plain |= lines[top].is_under_rule and lines[end].is_under_rule and not body[-1].is_under_rule
    below = _cells_under(heads, body)
    return end if stands_out(heads, below, is_bolder=is_bolder, may_be_plain=may_be_plain) else 0


def _next_rule(lines: list[Line], top: int, end: int) -> int:
    """Between two rules, heads may go on in lines with figures, as "Over / 15,000 / miles" does."""
    for index in range(end, min(len(lines), tol.MAX_HEADER_LINES + 1)):
        line = lines[index]
        if line.is_under_rule:
            rows = [each for each in lines[index:] if each.has_figure]
            is_ruled = lines[top].is_under_rule and len(rows) >= tol.NEIGHBOUR_LINES
            return index if is_ruled and _are_no_rows(lines[top:index], rows[: tol.NEIGHBOUR_LINES]) else end
        if (
            line.gap > tol.SET_OFF_EMS
            or line.bold != lines[top].bold
            or any(it.is_amount for it in line.phrases)
        ):
            break
    return end


def _are_no_rows(lines: list[Line], rows: list[Line]) -> bool:
    """A rule may also stand over a subtotal. But rows each name the first column, and end in figures."""
    cells = [phrase for row in rows for phrase in row.phrases]
    first = max(rows, key=lambda row: len(row.phrases)).phrases
    naming = sum(line.phrases[0].nearest(first) is first[0] for line in lines)
    words = [each for each in lines[-1].phrases if any(map(str.isalpha, each.text))]
    under = [each.nearest(cells) for each in words]
    return naming <= 1 < sum(each.is_figure and not any(map(str.isalpha, each.text)) for each in under)


def are_labels_over_values(above: Line, line: Line) -> bool:
    """Plain words, each close over a bold text, as the fields of a form are set."""
    if line.bold <= above.bold or line.gap > tol.SET_OFF_EMS or len(above.phrases) < tol.MIN_ROW_CELLS:
        return False
    return (
        1 < len(line.phrases) <= len(above.phrases)
        and not any(has_digit(each.text) or each.is_label for each in above.phrases)
        and all(each.is_aligned_with(*above.phrases) for each in line.phrases)
    )


def _are_too_few(heads: list[Phrase], cells: list[Phrase]) -> bool:
    """Heads that stand a space apart are one phrase, but they still cover the cells."""
    if 2 * len(heads) >= len(cells):
        return False
    return not all(cell.distance_to(cell.nearest(heads)) < 0 for cell in cells)


def is_under_letterhead(lines: list[Line], first: int, index: int) -> bool:
    """Whether `lines[index]` has more heads than the lines from `first` on, and is no lower tier of them.

    A header's tiers do not both name the first column with a gap between them, or a change to bold type.
    """
    line = lines[index]
    heads = {phrase.text for phrase in line.phrases}
    # Heads that recur stand in groups, which the line above names.
    if len(heads) < len(line.phrases) or any(len(each.phrases) >= len(heads) for each in lines[first:index]):
        return False
    following = lines[index + 1 : index + 1 + tol.MAX_HEADER_LINES]
    rows = [each for each in following if each.has_figure]
    starts = lines[first].phrases[0], line.phrases[0]
    if not rows or any(start.nearest(rows[0].phrases).left > rows[0].left for start in starts):
        return False
    # Padded rows stand as far apart as padded tiers.
    row_gap = max([each.gap for each in following[1:] if each.middle <= rows[:2][-1].middle], default=0)
    is_set_off = line.gap > max(tol.WRAP_GAP_EMS, row_gap + tol.TIGHTER_EMS)
    return is_set_off or (line.bold and not any(phrase.bold for phrase in lines[index - 1].phrases))


def heads_of(header: list[Line]) -> list[Phrase]:
    """One phrase for each column, from left to right: the fullest line's, and those that stand between."""
    fullest = max(reversed(header), key=lambda line: len(line.phrases))
    heads = fullest.phrases.copy()
    for line in reversed(header):
        # A head over several columns, or a note under them, may stand between two heads as well.
        may_span = fullest.middle - line.middle >= line.em or line.is_lone
        for phrase in line.phrases if line is not fullest else ():
            is_between = fullest.left < phrase.left < fullest.right
            if not (may_span and is_between) and all(phrase.distance_to(head) > 0 for head in heads):
                heads.append(phrase)
    return sorted(heads, key=lambda head: head.left)


def stands_out(
    heads: Sequence[Phrase], below: Iterable[list[Phrase]], *, is_bolder: bool, may_be_plain: bool
) -> bool:
    """Whether the heads differ from the cells below each of them as a header does."""
    labels, is_pair = sum(head.is_label for head in heads), len(heads) < tol.MIN_ROW_CELLS
    if 0 < labels < len(heads) <= 2 * labels + 1:
        # "Name: | Ida Voss | Town: | Leeds"
        return False
    if is_bolder or has_reference("\n".join([head.text for head in heads])):
        return is_bolder
    stems = [without_digits(head.text) for head in heads]
    for head, stem, cells in zip(heads, stems, below, strict=True):
        figures = sum(cell.is_value if is_pair else bool(has_digit(cell.text)) for cell in cells)
        blanks = sum(not cell.text.strip(".-") for cell in cells)
        if tol.nearly_all(figures, len(cells) - blanks) and (
            not has_digit(head.text) or is_period(head.text)
        ):
            return True
        # "Week 1 | Week 2" and "2024–25 | 2025–26"
        if stem != head.text and stems.count(stem) > 1 and any(cell.is_figure for cell in cells):
            return True
    return may_be_plain and not is_pair and not any(has_digit(head.text) for head in heads)


def _cells_under(heads: list[Phrase], body: list[Line]) -> Iterable[list[Phrase]]:
    below: dict[Phrase, list[Phrase]] = {head: [] for head in heads}
    for above, line in pairwise(body[:1] + body[: 2 * tol.NEIGHBOUR_LINES]):
        if above.has_figure and not line.has_value and above.gap_to(line) > above.gap + tol.BLANK_LINE_EMS:
            # These are the next table's heads.
            break
        for cell in line.phrases:
            below[cell.nearest(heads)].append(cell)
    yield from below.values()


def _is_over_figure(phrase: Phrase, cells: list[Phrase]) -> bool:
    return bool(cells) and phrase.nearest(cells).is_figure


def _has_only_names(line: Line) -> bool:
    """Unlike a line with figures, references, sentences, or labels and their values."""
    phrases = line.phrases
    # "Interest | -" is a row, but "Opening | + | - | Closing" are heads.
    blanks = phrases[-1:] if len(phrases) > tol.MIN_ROW_CELLS else phrases
    if line.has_figure or any(each.text == "-" for each in blanks):
        return False
    text = "\n".join([each.text for each in phrases])
    if has_digit(text) and has_reference(text):
        references = sum([has_reference(each.text) is not None for each in phrases])
        if not line.bold or (references > 1 and tol.most(references, len(phrases))):
            return False
    if (
        len(phrases) > 1
        and phrases[0].bold
        and all(each.bold == (at % 2 == 0) for at, each in enumerate(phrases))
    ):
        # Bold labels, each with its plain value.
        return False
    names = 0
    for each in phrases:
        if each.text[0] in COLONS:
            # "Name | :Ida Voss"
            return False
        names += len(each.words) <= tol.MAX_HEAD_WORDS and (not is_labelled(each.text) or each.is_label)
    return tol.most(names, len(phrases))


def _may_periods_head(line: Line, cells: list[Phrase]) -> bool:
    """Years and dates head figures. Anywhere else they are data."""
    return not line.has_value or all(_is_over_figure(each, cells) for each in line.phrases if each.is_value)


def _is_first_over_amounts(lines: list[Line], index: int, cells: list[Phrase]) -> bool:
    """Whether `lines[index]` is the first line of a header that names a column of amounts."""
    amounts = [cell for cell in cells if cell.is_amount]
    *above, own = [
        any(phrase.distance_to(cell) < 0 for phrase in line.phrases for cell in amounts)
        for line in lines[: index + 1]
    ]
    return own and not any(above)


def _goes_on(lines: list[Line], index: int, cells: list[Phrase]) -> bool:
    """Whether `lines[index]`, which may be part of a header, is one more line of that above it."""
    above, line, following = lines[index - 1], lines[index], lines[index + 1 : index + 1 + tol.MAX_NOTE_LINES]
    if line.gap < 0 or (following and following[0].gap < 0 and following[0].has_figure):
        # It is interleaved with the header, or else with the first row.
        return line.gap < 0
    count, fullest = len(line.phrases), max(len(each.phrases) for each in lines[:index])
    if line.gap <= tol.WRAP_GAP_EMS and any(it.gap < 0 and len(it.phrases) > fullest for it in following[:1]):
        # It begins a head that is centred beside the lower tier.
        return True
    over_figures = sum(_is_over_figure(phrase, cells) for phrase in line.phrases)
    are_groups = all(_is_over_figure(phrase, cells) for phrase in above.phrases)
    if (count > fullest and (line.bold or over_figures)) or _is_first_over_amounts(lines, index, cells):
        # The lower tier. Heads over groups of figures may stand well above it.
        return line.gap < (tol.TABLE_GAP_EMS if are_groups else tol.BLANK_LINE_EMS)
    # A rule parts the tiers of heads over groups of figures, but ends a header that names the first column.
    if line.gap > tol.BLANK_LINE_EMS or (line.is_under_rule and not (are_groups and over_figures > 1)):
        return False
    if (
        count < len(above.phrases)
        and line.left < above.phrases[0].right < above.phrases[1].left < line.phrases[0].right
    ):
        # The label of the first group.
        return False
    if over_figures == count:
        # Such as "EUR" or "(in millions)". No row has only words where the others have figures.
        return True
    if line.gap > tol.WRAP_GAP_EMS or above.bold != line.bold or not following:
        return line.bold and above.bold and line.gap <= wrap_gap_among([each.gap for each in lines[1:]])
    # The header ends at a wider gap, or at a rule that comes before any value.
    ending = next((each for each in following if each.is_under_rule or each.has_value), None)
    if line.gap < following[0].gap - tol.TIGHTER_EMS or (ending and ending.is_under_rule):
        return True
    # A lone text may be a group's label, and a full line of words a row.
    return count > 1 and (line.bold or (fullest >= tol.MIN_ROW_CELLS and over_figures > (count == fullest)))
