"""Whether what stands on the two sides of a gutter is two blocks, such as two addresses, or a table's rows.

Tearing a row apart is worse than merging two blocks, so one side at least must be a block of a known kind.
"""

from itertools import pairwise

from chunkchef.service.reading.layout import tolerances as tol
from chunkchef.service.reading.layout.lines import Line
from chunkchef.service.reading.layout.phrases import Phrase
from chunkchef.service.reading.layout.spelling import has_digit, has_letters, is_address_line, is_labelled

# The phrases that each line has on one side of a gutter, leaving out the lines that have none.
Side = list[list[Phrase]]


def sides_of(lines: list[Line], gutter: float) -> tuple[Side, Side]:
    left = [own for line in lines if (own := [each for each in line.phrases if each.left < gutter])]
    return left, [own for line in lines if (own := [each for each in line.phrases if each.left >= gutter])]


def may_be_blocks(left: Side, right: Side) -> bool:
    """No block starts with a column of figures or marks, and none ends with the labels of the next."""
    for side in (left, right):
        if not tol.most(
            sum(bool(has_letters(first.text)) and not first.is_value for first, *_ in side), len(side)
        ):
            return False
    return not tol.most(sum(phrases[-1].is_label for phrases in left), len(left))


def are_blocks(lines: list[Line], gutter: float) -> bool:
    left, right = sides_of(lines, gutter)
    if not may_be_blocks(left, right):
        return False
    if min(len(left), len(right)) == 1:
        return _is_letterhead(lines)
    # What else stands at the left of the gutter is nearer to it than an address that starts the lines.
    is_left = (
        _is_fields(left)
        or _is_paragraph(left)
        or (_is_address(left) and all(len(each) == 1 for each in left))
    )
    is_right = _is_fields(right) or _is_paragraph(right) or _is_address(right)
    shared = len(left) + len(right) - len(lines)
    if (is_left and is_right) or _are_twins(left, right) or _is_letterhead(lines):
        return True
    if any(len(line.phrases) > tol.MIN_ROW_CELLS + 1 for line in lines) and not _is_fields(left):
        return False
    if not (is_left or is_right):
        # Cells that are centred beside wrapped ones keep to lines of their own too, but stand far apart.
        fewer, has_amount = (
            min(len(left), len(right)),
            any(each.is_amount for line in lines for each in line.phrases),
        )
        is_staggered = fewer >= tol.MIN_PROSE_LINES and not (has_amount or tol.most(shared, fewer))
        return is_staggered and _is_close(left) and _is_close(right)
    other = right if is_left else left
    if tol.nearly_all(
        sum(len(phrases) == 2 and not has_digit(phrases[0].text) for phrases in other), len(other)
    ):
        # Plain labels and their values. If every line is full, they may be a table's next two columns.
        return shared < len(lines) or (is_left and _is_address(left))
    # Short texts at the left may be the labels of an address's lines.
    may_be_labels = is_right and not any(has_digit(first.text) or first.is_prose for first, *_ in left)
    is_text = all(len(phrases) == 1 for phrases in other)
    return (
        is_text
        and shared < (len(other) if is_left else len(lines))
        and (not may_be_labels or _is_fields(right))
    )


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
    firsts = [phrases[0] for phrases in side]
    places = [
        each for each in firsts[1:] if is_address_line(each.text) and len(each.words) <= tol.MAX_HEAD_WORDS
    ]
    has_name = any(not (has_digit(each.text) or each.is_label) for each in firsts)
    is_flush = len(side) > 2 and tol.nearly_all(
        sum(each.is_aligned_with(firsts[1]) for each in firsts[1:]), len(side) - 1
    )
    return (
        is_flush
        and has_name
        and 1 <= sum(not each.is_value for each in places) <= tol.MAX_NOTE_LINES
        and _is_close(side)
    )


def _is_paragraph(side: Side) -> bool:
    """One wrapped text: no line has room for the next one's first word."""
    texts = [phrases[0] for phrases in side if not phrases[0].bold]
    if (
        len(texts) < 2
        or not all(each.is_prose for each in texts[:-1])
        or any(len(phrases) > 1 for phrases in side)
    ):
        return False
    end = max(each.right for each in texts) - tol.ALIGNED_EMS * texts[0].em
    is_full = all(above.right + below.words[0].right - below.left > end for above, below in pairwise(texts))
    return is_full and _is_close(side) and (len(texts) >= tol.MIN_PROSE_LINES or texts[1].text[0].islower())


def _is_close(side: Side) -> bool:
    """Whether most of its lines follow each other as those of a paragraph do."""
    gaps = [
        (below[0].words[0].top - above[0].words[0].bottom) / below[0].em for above, below in pairwise(side)
    ]
    return tol.most(sum(gap < tol.WRAP_GAP_EMS for gap in gaps), len(gaps))


def _are_twins(left: Side, right: Side) -> bool:
    """Whether both sides have the same labels, each with its value, as two cards of one form do."""
    labels = [{_label(phrases[0]) for phrases in side if len(phrases) > 1} for side in (left, right)]
    return len(labels[0]) > 1 and labels[0] == labels[1] and len(left[0]) == len(right[0])


def _is_letterhead(lines: list[Line]) -> bool:
    """A few lines with no values, in which a title stands beside smaller type."""
    *others, largest = sorted(phrase.em for line in lines for phrase in line.phrases)
    is_short = 1 < len(lines) <= tol.MAX_NOTE_LINES + 1 and not any(line.has_value for line in lines)
    return is_short and largest > tol.TITLE_SIZE * others[-1]
