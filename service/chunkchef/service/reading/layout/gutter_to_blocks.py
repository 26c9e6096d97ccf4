"""Whether what stands on the two sides of a gutter is two blocks, such as two addresses, or a table's rows.

Tearing a row apart is worse than merging two blocks, so one side at least must be a block of a known kind.
"""

import math
from bisect import bisect_left
from itertools import pairwise
from operator import attrgetter
from statistics import median_low

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.spelling import has_digit, has_letters, is_address_line, is_labelled

# The phrases that each line has on one side of a gutter, leaving out the lines that have none.
Side = list[list[Phrase]]

_left_edge = attrgetter("left")


def sides_of(lines: list[Line], gutter: float) -> tuple[Side, Side]:
    left: Side = []
    right: Side = []
    for line in lines:
        cut = bisect_left(line.phrases, gutter, key=_left_edge)
        if cut:
            left.append(line.phrases[:cut])
        if cut < len(line.phrases):
            right.append(line.phrases[cut:])
    return left, right


def _level_starts(lines: list[Line], gutter: float) -> list[Phrase]:
    """The phrases just right of a gutter that are level with the one before it, as a table's cells are."""
    return [
        start
        for line in lines
        for end, start in pairwise(line.phrases)
        if end.left < gutter <= start.left
        and abs(end.words[-1].bottom - start.words[0].bottom) < tol.LEVEL_EMS * end.em
    ]


def tears_off_amounts(lines: list[Line], gutter: float) -> bool:
    """Whether a gutter parts several amounts from their labels."""
    return sum(start.is_amount for start in _level_starts(lines, gutter)) > 1


def may_be_blocks(left: Side, right: Side) -> bool:
    """No block starts with a column of figures or marks, and none ends with the labels of the next."""
    if tol.most(sum([phrases[-1].is_label for phrases in left]), len(left)):
        return False
    return _starts_with_words(right) and _starts_with_words(left)


def _starts_with_words(side: Side) -> bool:
    return tol.most(
        len([each for each in side if not each[0].is_value and has_letters(each[0].text)]), len(side)
    )


def are_blocks(lines: list[Line], gutter: float) -> bool:
    left, right = sides_of(lines, gutter)
    if not may_be_blocks(left, right):
        return False
    if _is_letterhead(lines):
        return True
    if min(len(left), len(right)) == 1:
        return False
    starts_with_address, ends_with_fields = _is_address(left), _is_fields(right)
    # If more than an address stands at the left, the gutter is not the address's own.
    is_address = starts_with_address and _has_one_column(left)
    if starts_with_address and ends_with_fields:
        # They may be two addresses, which are parted in their turn.
        return True
    is_left = is_address or _is_fields(left) or _is_paragraph(left)
    is_right = ends_with_fields or _is_address(right) or _is_paragraph(right)
    # Each of two cards may have a title of its own.
    if (is_left and is_right) or _are_twins(left, right) or _are_twins(left[1:], right[1:]):
        return True
    if any(len(line.phrases) > tol.MIN_ROW_CELLS + 1 for line in lines):
        return False
    shared = len(_level_starts(lines, gutter))
    if is_left:
        is_text = _has_one_column(right) and shared < (len(lines) if is_address else len(right))
        return is_text or (_are_pairs(right) and (is_address or shared < len(lines)))
    if is_right:
        # Short words at the left may be the labels of an address's lines.
        is_text = ends_with_fields or any(has_digit(each[0].text) or each[0].is_prose for each in left)
        return shared < len(lines) and (_are_pairs(left) or (is_text and _has_one_column(left)))
    return _are_staggered(left, right, shared) and not _keep_step(_offsets(left, right), tol.SAME_LINE_EMS)


def are_out_of_step(lines: list[Line], gutter: float) -> bool:
    """Whether two tall texts keep steps of their own. The names of a table's groups are too few."""
    left, right = sides_of(lines, gutter)
    fewer, more = sorted([len(left), len(right)])
    is_tall = fewer >= 2 * tol.MIN_PROSE_LINES and tol.some(fewer, more)
    if not (is_tall and may_be_blocks(left, right)):
        return False
    offsets = _offsets(left, right)
    if _keep_step(offsets, math.inf):
        return False
    # A list of fields at the right, above the table, does not stand beside it.
    if not tol.some(sum(abs(offset) < tol.BLANK_LINE_EMS for offset in offsets), fewer):
        return False
    # What is typed on the blanks of a form stands now higher, now lower, but always near its own label.
    firsts = [phrases[0].words[0] for phrases in max(left, right, key=len)]
    step = median_low([(below.bottom - word.bottom) / word.em for word, below in pairwise(firsts)])
    return any(tol.some(abs(offset), step) for offset in offsets)


def _offsets(left: Side, right: Side) -> list[float]:
    """From each line of the shorter side down to the nearest of the other, in ems."""
    fewer, more = sorted([[phrases[0].words[0] for phrases in side] for side in (left, right)], key=len)
    return [min([other.bottom - word.bottom for other in more], key=abs) / word.em for word in fewer]


def _keep_step(offsets: list[float], most_ems: float) -> bool:
    """The values of a form keep step with their labels, although all may stand up to `most_ems` higher."""
    usual = median_low(offsets)
    alike = sum(abs(it - usual) < tol.LEVEL_EMS for it in offsets)
    return abs(usual) < most_ems and tol.nearly_all(alike, len(offsets))


def is_table_beside_totals(lines: list[Line], gutter: float) -> bool:
    """Heads over amounts at the left; at the right, labels with their amounts and no heads."""
    left, right = sides_of(lines, gutter)
    if min(len(left), len(right)) <= 1:
        return False
    heads, *rows = left
    is_table = len(heads) >= max(map(len, rows)) > 1 and all(row[-1].is_amount for row in rows)
    are_totals = all(len(each) == 2 and each[1].is_amount and not each[0].is_value for each in right)
    are_distinct = len({each[0].text for each in right}) == len(right)
    return is_table and not any(head.is_value for head in heads) and are_totals and are_distinct


def _has_one_column(side: Side) -> bool:
    return all(len(phrases) == 1 for phrases in side)


def _are_pairs(side: Side) -> bool:
    """Labels in plain type and without colons, each with its value. Bold captions may part them."""
    lines = [each for each in side if len(each) > 1 or not each[0].bold]
    return tol.nearly_all(sum(len(each) == 2 and not has_digit(each[0].text) for each in lines), len(lines))


def _are_staggered(left: Side, right: Side, shared: int) -> bool:
    """Whether each keeps to its own lines. So do centred cells, but with amounts, or far apart."""
    fewer = min(len(left), len(right))
    has_amount = any(each.is_amount for phrases in left + right for each in phrases)
    is_staggered = fewer >= tol.MIN_PROSE_LINES and not tol.most(shared, fewer)
    return is_staggered and not has_amount and _is_close(left) and _is_close(right)


def _label(phrase: Phrase) -> str:
    return phrase.text.partition(":")[0]


def _is_fields(side: Side) -> bool:
    """Labels with their values. A label that recurs is a table's, which has it once for each record."""
    labels, others = [], 0
    for first, *rest in side:
        if is_labelled(first.text) or (rest and first.bold > rest[0].bold and not has_digit(first.text)):
            labels.append(_label(first))
        elif rest and rest[0].is_label:
            # The line starts with the value of a label on the other side.
            return False
        else:
            others += bool(rest) or not first.is_prose
    return len(labels) >= max(others, 2) and tol.nearly_all(len(set(labels)), len(labels))


def _is_address(side: Side) -> bool:
    """A name, then a street and a town. In a table's column of addresses, every row has one."""
    top, *rest = [phrases[0] for phrases in side]
    short = [each.text for each in rest if len(each.words) <= tol.MAX_HEAD_WORDS and not each.is_value]
    if len(rest) < 2 or not 1 <= len([*filter(is_address_line, short)]) <= tol.MAX_NOTE_LINES:
        return False
    has_name = any(not (has_digit(each.text) or each.is_label) for each in (top, *rest))
    is_flush = tol.nearly_all(sum(each.is_aligned_with(rest[0]) for each in rest), len(rest))
    return has_name and is_flush and _is_close(side)


def _is_paragraph(side: Side) -> bool:
    """Wrapped text: it runs on in lower case, or no line has room for the next one's first word."""
    if not _has_one_column(side):
        return False
    texts = [phrases[0] for phrases in side if not phrases[0].bold]
    wraps = [(above, below) for above, below in pairwise(texts) if above.text[-1] != "."]
    if not wraps or not all(above.is_prose for above, _ in wraps):
        return False
    # Values that are set flush right are as long as each other, too.
    is_ragged = any(abs(each.left - texts[1].left) > tol.ALIGNED_EMS * each.em for each in texts[2:])
    if is_ragged and tol.most(sum(bool(has_digit(each.text)) for each in texts), len(texts)):
        return False
    if (
        len(wraps) >= tol.MIN_PROSE_LINES
        and texts[0].text[0].isupper()
        and all(below.text[0].islower() for _, below in wraps)
    ):
        return _is_close(side)
    end = max(each.right for each in texts) - tol.ALIGNED_EMS * texts[0].em
    is_full = all(above.right + below.words[0].right - below.left > end for above, below in wraps)
    is_sentence = texts[1].text[0].islower() or texts[1].text[-1] == "."
    return is_full and _is_close(side) and (len(texts) >= tol.MIN_PROSE_LINES or is_sentence)


def _is_close(side: Side) -> bool:
    """Whether most of its lines follow each other as those of a paragraph do."""
    gaps = [
        (below[0].words[0].top - above[0].words[0].bottom) / below[0].em for above, below in pairwise(side)
    ]
    return tol.most(sum(gap < tol.WRAP_GAP_EMS for gap in gaps), len(gaps))


def _are_twins(left: Side, right: Side) -> bool:
    """Whether both sides have the same labels, each with its value, as two cards of one form do."""
    starts = [[each[0].words[0].text for each in side if len(each[0].words) > 1] for side in (left, right)]
    if starts[0] == starts[1] and len(set(starts[0])) == len(left) >= tol.MIN_PROSE_LINES:
        # "Paid 120.00" beside "Paid 220.00"
        return True
    labels = [{_label(phrases[0]) for phrases in side if len(phrases) > 1} for side in (left, right)]
    return len(labels[0]) > 1 and labels[0] == labels[1] and len(right[0]) % len(left[0]) == 0


def _is_letterhead(lines: list[Line]) -> bool:
    """A few lines with no values, in which a title stands beside smaller type."""
    if len(lines) > tol.MAX_NOTE_LINES + 1 or any(line.has_value for line in lines):
        return False
    *others, largest = sorted([phrase.em for line in lines for phrase in line.phrases])
    return largest > tol.TITLE_SIZE * others[-1]
