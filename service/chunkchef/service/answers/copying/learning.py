"""Finds the rules that give one field's values in a sample. All that fit are kept: any may be true."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from itertools import combinations, product
from typing import NamedTuple

from chunkchef.service.answers.copying.cells import dates_of, figures_of, magnitude_of, tokens_of
from chunkchef.service.answers.copying.sources import (
    DATE_LAYOUTS,
    SPELLINGS,
    UNPROVEN,
    CellPart,
    ChoiceSource,
    ConstantSource,
    DateSource,
    FieldRule,
    FieldSource,
    NumberSource,
    TextSource,
    is_empty,
    is_same,
)
from chunkchef.service.answers.copying.tables import ABOVE, BEYOND_GROUP, ORDER, NamedCells, is_own
from chunkchef.service.grounding.paths import Value

# How often the sample must show what a blank or a sign stands for, and what a word does.
MIN_CASE_ROWS = 2
MIN_CHOICE_ROWS = 3
# Sources are proposed from this many rows at most, and parts from cells with up to this many tokens.
MAX_PROPOSING_ROWS = 24
MAX_CELL_TOKENS = 24
# Cents, percent, thousands and millions.
SCALES = (0, 2, -2, 3, 6)

_QUOTED_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?", re.ASCII)


class Shown(NamedTuple):
    """What the model made of one row, for one field."""

    cells: NamedCells
    value: Value
    # No source is proposed from such a row. It only tests them.
    is_held_out: bool


class Fit(NamedTuple):
    rule: FieldRule
    # The positions of the rows whose value it gives, and of those for which it gives another.
    right: frozenset[int]
    wrong: frozenset[int]


def fitting_rules(shown: Sequence[Shown], choices: Sequence[str]) -> list[Fit]:
    """The best first. `choices` are the columns with a handful of values."""
    shown = [it._replace(cells=_within_group(it.cells)) for it in shown]
    learning = [it for it in shown if not it.is_held_out and not is_empty(it.value)]
    learning = learning[:: len(learning) // MAX_PROPOSING_ROWS + 1]
    sources = list(dict.fromkeys(source for it in learning for source in _sources_of(it)))
    fits = [_fit(source, shown) for source in (*sources, ConstantSource())]
    if not any(len(fit.right) == len(shown) for fit in fits):
        fits += [_fit(source, shown) for source in _signed(sources, choices)]
    if all(fit.wrong for fit in fits):
        columns = [column for column in shown[0].cells if is_own(column)]
        worded = [ChoiceSource(column) for column in choices]
        found = (_fit(it, shown) for it in (*worded, *(ChoiceSource(it, by_marks=True) for it in columns)))
        fits += [fit for fit in found if not fit.wrong and 2 * len(fit.right) > len(shown)]
    # The held-out rows stand for the table. The others were chosen for being unusual.
    usual = {at for at, it in enumerate(shown) if it.is_held_out}
    return sorted(fits, key=lambda fit: (-len(fit.right & usual), -len(fit.right)))


def _within_group(cells: NamedCells) -> NamedCells:
    """A value that was not carried into another group does not show that none is carried."""
    return {column: cell for column, cell in cells.items() if cell != BEYOND_GROUP}


def _sources_of(shown: Shown) -> Iterator[FieldSource]:
    for column in shown.cells:
        if column == ORDER or column.startswith(ABOVE):
            continue
        for is_carried in (False, True) if is_own(column) else (False,):
            whole = CellPart(column, is_carried)
            if not (cell := whole.text(shown.cells)):
                continue
            found = list(_spelling(whole, cell, shown.value))
            for tokens, text in () if found else _parts(cell):
                found += _spelling(CellPart(column, is_carried, tokens), text, shown.value)
            yield from found


def _parts(cell: str) -> Iterator[tuple[tuple[int, int], str]]:
    spans = tokens_of(cell)
    count = len(spans)
    for first in range(count if count <= MAX_CELL_TOKENS else 0):
        for last in range(first, count):
            text = cell[spans[first][0] : spans[last][1]]
            for tokens in product((first, first - count), (last, last - count)):
                yield tokens, text


def _spelling(part: CellPart, text: str, value: Value) -> Iterator[FieldSource]:
    """The sources that could make `value` of `text`."""
    if type(value) is str:
        spellings = [name for name, spell in SPELLINGS.items() if spell(text) == value]
        yield from (TextSource(part, name) for name in spellings)
        if value[:1].isdigit() and len(value) >= len("2026-03-05"):
            sources = (DateSource(part, *it) for it in product(dates_of(text), DATE_LAYOUTS))
            whole = {part.column: text}
            yield from (
                it
                for it in sources
                if DateSource(CellPart(part.column), it.reading, it.layout).read(whole)[1] == value
            )
    # A part that is read as a number takes no words along.
    is_bare = part.tokens is None or not any(map(str.isalpha, text))
    if is_bare and (number := _number(value)) is not None and (figures := figures_of(text)):
        for mark, scale in product(".,", SCALES if number else (0,)):
            magnitude = magnitude_of(figures.digits, mark)
            if magnitude is not None and magnitude.scaleb(scale) == abs(number):
                yield NumberSource((part,), mark, scale)


def _signed(sources: Sequence[FieldSource], choices: Sequence[str]) -> Iterator[NumberSource]:
    """Two columns as one number, and a number whose sign another column or a label gives."""
    numbers = [it for it in sources if isinstance(it, NumberSource) and it.parts[0].tokens is None]
    for one, other in combinations((it for it in numbers if not it.parts[0].is_carried), 2):
        if one.parts != other.parts and (one.decimal_mark, one.scale) == (other.decimal_mark, other.scale):
            yield NumberSource(one.parts + other.parts, one.decimal_mark, one.scale)
    for it, column in product(numbers, choices):
        yield NumberSource(it.parts, it.decimal_mark, it.scale, column)


def _number(value: Value) -> Decimal | None:
    is_number = type(value) in (int, Decimal) or (type(value) is str and _QUOTED_NUMBER.fullmatch(value))
    return Decimal(value) if is_number else None


def _fit(source: FieldSource, shown: Sequence[Shown]) -> Fit:
    rule = FieldRule(source, _outcomes(source, shown), *_number_spelling(shown))
    values = [rule.value(it.cells) for it in shown]
    right = frozenset(at for at, it in enumerate(shown) if is_same(values[at], it.value))
    wrong = frozenset(at for at, value in enumerate(values) if value is not UNPROVEN) - right
    return Fit(rule, right, wrong)


def _number_spelling(shown: Sequence[Shown]) -> tuple[bool, int]:
    numbers = [it.value for it in shown if _number(it.value) is not None]
    is_quoted = 2 * sum(type(number) is str for number in numbers) > len(numbers)
    return is_quoted, min((len(str(number).partition(".")[2]) for number in numbers), default=0)


def _outcomes(source: FieldSource, shown: Sequence[Shown]) -> dict[Hashable, Value]:
    """For each case that the sample shows often enough, what it mostly gave."""
    seen: defaultdict[Hashable, list[Value]] = defaultdict(list)
    is_free = isinstance(source, ChoiceSource | ConstantSource)
    for it in shown:
        case, value = source.read(it.cells)
        if case is not None and value is None:
            # A blank cell may stand for nothing, for zero or for itself, but for no value from elsewhere.
            is_plain = is_empty(it.value) or _number(it.value) == 0 or it.value == case
            seen[case].append(it.value if is_free or is_plain else None)
        elif case is not None and (number := _number(it.value)):
            seen[case].append(1 if number > 0 else -1)
    is_worded = isinstance(source, ChoiceSource) or (isinstance(source, NumberSource) and source.signed_by)
    outcomes = {}
    for case, values in seen.items():
        if len(values) >= (MIN_CHOICE_ROWS if is_worded else MIN_CASE_ROWS):
            commonest = Counter(map(repr, values)).most_common(1)[0][0]
            outcomes[case] = next(value for value in values if repr(value) == commonest)
    return outcomes
