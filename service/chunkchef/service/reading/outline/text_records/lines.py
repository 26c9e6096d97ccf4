"""The lines of a text: what kind each is, and the values in it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from chunkchef.service.documents import Block, Page, Paragraph, Role, Row, Table
from chunkchef.service.reading.outline.furniture import is_furniture

# Between two records of a list, such as a subtotal and the name of the next group.
MAX_LINES_BETWEEN = 3

_LABEL = re.compile(r"(?:^[-*• ]*|(?<=[\s,;|] ))\**([^\W\d][^:,;|\d]{0,39}?)\**:\**(?=\s|$)")
_DATE = r"(?:\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?(?:[./-]\d{2,4}|\.)|\d\d?/\d\d?|\d\d? ?[A-Z][a-z]{2}\b)"
_SIGN = r"[$€£¥₽₹]"
_AMOUNT = rf"[-−+(]?(?:{_SIGN} ?-?\d[\d.,']*|\d[\d.,']*[.,]\d\d)(?: ?{_SIGN})?[-)]?"
_STARTS_WITH_DATE = re.compile(rf"\s*({_DATE})(?!\S)")
# Searching for this first spares most lines the next pattern, which takes far longer.
_MAY_END_IN_AMOUNT = re.compile(rf"[.,]\d\d|{_SIGN}")
# The 6 of "Cable 6 2.40" is part of the description, but that of "Cable 6 0.40 2.40" is a count.
# A tax class, a currency or a unit may follow: "2.40 A", "2.40 EUR/kg".
_ENDS_IN_AMOUNTS = re.compile(
    rf"(?<!\S)(?=[-−+(\d$€£¥₽₹])(?:(?P<count>\d+(?:[.,]\d+)?)(?: ?[^\W\d]{{1,3}})? +(?P<times>[xX×*@à]) +"
    rf"|(?P<pieces>\d+) +(?={_AMOUNT} +{_AMOUNT}))?"
    rf"(?P<amounts>{_AMOUNT}(?:\s+{_AMOUNT}){{0,7}})(?: +[A-Z*]{{1,3}})?(?: ?/[^\W\d]{{1,3}})?\s*$"
)
_AMOUNTS = re.compile(rf"(?<!\S){_AMOUNT}(?!\S)")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"(?<!\S)[^\W\d]{3,}(?!\S)")
_THREE_COLUMNS = re.compile(r"\S {2,}\S+(?: \S+)* {2,}\S")
# Looking a member up in its enum takes as long as a pattern does.
_HEADER, _FURNITURE, _SUM = Role.HEADER, Role.FURNITURE, Role.SUM

Span = tuple[int, int]
# Where a cell starts and ends in its line, and its name.
Part = tuple[int, int, str]


class LineKind(Struct, frozen=True, gc=False):
    """Lines of one kind begin with the same label, or have their figures in the same places."""

    label: str = ""
    is_dated: bool = False
    # "2 x 3.50" is of another kind than "Milk 3.50".
    has_factor: bool = False
    has_words: bool = False
    amounts: int = 0

    @property
    def code(self) -> str:
        return f"{self.is_dated:d}{self.has_factor:d}{self.has_words:d}{self.amounts}"


class TextLine(Struct, gc=False):
    row: Row
    block: Block
    page: int
    # The same for lines that have no page break, running header or other row between them.
    stretch: int
    text: str
    kind: LineKind | None
    # Where its date and its count stand, and where its amounts do.
    figures: list[Span]
    amounts: list[Span]
    # No record goes on over a heading or a table.
    section: int
    # Whether a table stands between it and the line before.
    follows_table: bool


class TextRecord(Struct, gc=False):
    # The same for all records of one list.
    path: str
    lines: Sequence[TextLine]
    role: Role = Role.RECORD
    # The kinds of line that all records of its list have.
    regular: Sequence[LineKind] = ()


def lines_in(pages: Sequence[Page]) -> Iterator[TextLine]:
    """Lines that are set in columns are left as they are, since their columns' titles say more."""
    section, stretch, is_in_columns, follows_table = 0, 0, False, False
    for page in pages:
        stretch += 1
        for block in page.blocks:
            if not isinstance(block, Paragraph) or block.sheet_columns:
                stretch += 1
                if not is_furniture(block):
                    section, is_in_columns = section + 1, False
                    follows_table = follows_table or isinstance(block, Table)
                continue
            rows = [] if is_in_columns else block.rows
            if len(rows) > MAX_LINES_BETWEEN and not _may_hold_records(block):
                # Its first lines are enough to part the records before it from those after.
                rows, section = rows[: MAX_LINES_BETWEEN + 1], section + 1
            for row in rows:
                text = row.cells[0]
                if row.role is _HEADER or ("  " in text and ":" not in text and _THREE_COLUMNS.search(text)):
                    is_in_columns = True
                    break
                if row.gap is not None and "\n" not in row.gap:
                    section += 1
                elif row.role is _FURNITURE and not _is_inside(row, block):
                    stretch += 1
                else:
                    yield TextLine(
                        row, block, page.number, stretch, text, *_read(row), section, follows_table
                    )
                    follows_table = False


def _is_inside(row: Row, paragraph: Paragraph) -> bool:
    """A line such as "no onion" that two pages share by chance has the list's lines on both sides."""
    body = [it for it in paragraph.rows if it is row or it.role is not Role.FURNITURE]
    return row is not body[0] and row is not body[-1]


def _may_hold_records(paragraph: Paragraph) -> bool:
    """False of most prose, whose lines then need not be looked at one by one."""
    text = "\n".join([row.cells[0] for row in paragraph.rows])
    return ":" in text or "  " in text or bool(_DIGIT.search(text))


def _read(row: Row) -> tuple[LineKind | None, list[Span], list[Span]]:
    """The `kind`, `figures` and `amounts` of a `TextLine`. Mere words, as in a description, have no kind."""
    line = row.cells[0]
    if ":" in line and (label := _LABEL.match(line)):
        return LineKind(label[1]), [], []
    if row.role is _SUM:
        return LineKind(" ".join(words_in(line))), [], [it.span() for it in _AMOUNTS.finditer(line)]
    date = _STARTS_WITH_DATE.match(line)
    start, figures = (date.end(), [date.span(1)]) if date else (0, [])
    may_end = _DIGIT.search(line.rstrip()[-len("0 €) EUR") :]) and _MAY_END_IN_AMOUNT.search(line, start)
    if not (ending := may_end and _ENDS_IN_AMOUNTS.search(line, start)):
        return LineKind(is_dated=True) if date else None, figures, []
    if ending["count"] or ending["pieces"]:
        figures.append(ending.span("count" if ending["count"] else "pieces"))
    amounts = [it.span() for it in _AMOUNTS.finditer(line, *ending.span("amounts"))]
    has_words = bool(line[start : ending.start("amounts")].strip())
    return LineKind("", bool(date), bool(ending["times"]), has_words, len(amounts)), figures, amounts


def count_labels(line: TextLine) -> int:
    return len(_LABEL.findall(line.text))


def words_in(line: str) -> list[str]:
    return _WORD.findall(line)


def has_word(line: str) -> bool:
    return _WORD.search(line) is not None


def has_descriptions(groups: Sequence[Sequence[TextLine]], kind: LineKind) -> bool:
    """Whether the words differ from line to line, as those of "Balance 12.50" do not."""
    words = {tuple(words_in(it.text)) for lines in groups for it in lines if it.kind == kind}
    return not kind.label and (len(words) > 1 or (len(groups) == 1 and words != {()}))


def parts_of(line: TextLine, number: int) -> list[Part]:
    """A value without a label is named by its line's `number` and its place there: "amount 2.1"."""
    text, kind = line.text, line.kind
    parts: list[Part] = []
    if kind is None:
        return _between(text, 0, len(text), "0")
    if labels := list(_LABEL.finditer(text)) if kind.label else []:
        for label, end in zip(labels, [*(it.start() for it in labels[1:]), len(text)], strict=True):
            parts += [
                (*label.span(1), ""),
                *_between(text, label.end(), len(text[:end].rstrip(" ,;|")), label[1]),
            ]
        return parts
    at, (words, *names) = 0, _names(number, len(line.figures), len(line.amounts), kind.is_dated)
    for (start, end), name in zip(line.figures + line.amounts, names, strict=True):
        if start > at + 1 or start > at == 0:
            parts += _between(text, at, start, words)
        parts.append((start, end, name))
        at = end
    return parts + _between(text, at, len(text), words) if at < len(text) else parts


@lru_cache
def _names(number: int, figures: int, amounts: int, is_dated: bool) -> list[str]:
    """Of a line's words, and then of each figure and amount."""
    # A line's total is its last amount, but a statement's balance, if printed, comes after the payment.
    places = range(1, figures + amounts + 1)[:: 1 if is_dated else -1]
    return [f"{'amount ' * (at > figures)}{number}.{place}" for at, place in enumerate([0, *places])]


def _between(line: str, start: int, end: int, name: str) -> list[Part]:
    piece = line[start:end].lstrip()
    return [(end - len(piece), end - len(piece) + len(piece.rstrip()), name)] if piece else []
