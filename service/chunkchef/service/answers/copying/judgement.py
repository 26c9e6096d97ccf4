"""What a field may depend on that its rule does not name. A sample cannot show a rare exception."""

from collections.abc import Sequence
from enum import IntEnum

from chunkchef.service.answers.copying.learning import Shown
from chunkchef.service.answers.copying.records import RecordField
from chunkchef.service.answers.copying.sources import (
    ChoiceSource,
    ConstantSource,
    FieldRule,
    is_empty,
    parts_of,
)
from chunkchef.service.answers.copying.tables import NamedCells, is_own, title_of
from chunkchef.service.answers.mending.near_misses import is_identifier
from chunkchef.service.answers.schema_graph import Shape
from chunkchef.service.grounding.labels import likeness
from chunkchef.service.grounding.paths import Value, dotted_path
from chunkchef.service.grounding.printed import Printed
from chunkchef.service.grounding.printed.locales import signs_of
from chunkchef.service.grounding.printed.words import squeeze


class Reliance(IntEnum):
    # On the cells that its rule names.
    CELLS = 0
    # Also on the text before the table, so each part of the table is checked under its own.
    TEXT = 1
    # Also on any word or size in the row, so only rows are copied that have no word unseen.
    WORDS = 2
    # On what nothing can show. No row is copied.
    JUDGEMENT = 3


def reliance_of(
    field: RecordField,
    rules: Sequence[FieldRule],
    agreed: Sequence[Shown],
    shape: Shape,
    outside: str,
    *,
    is_exact: bool,
) -> Reliance:
    """`rules` give all the values in `agreed`. `is_exact` if the first also fails no other example."""
    if not agreed:
        return Reliance.JUDGEMENT
    name, rule = dotted_path(field[1]), rules[0]
    if any(isinstance(it.source, ConstantSource) for it in rules):
        reliance = _of_constant(name, rules, agreed[0], shape, outside)
    elif isinstance(rule.source, ChoiceSource):
        values = {repr(value) for value in rule.outcomes.values()}
        is_named = likeness(name, title_of(rule.source.column)) or len(values) == shape.choice_count
        reliance = Reliance.CELLS if is_named and len(values) == len(rule.outcomes) else Reliance.WORDS
    else:
        reliance = Reliance.CELLS
    reliance = max(reliance, Reliance.WORDS) if shape.is_derived else reliance
    return Reliance.JUDGEMENT if reliance is Reliance.WORDS and not is_exact else reliance


def _of_constant(name: str, rules: Sequence[FieldRule], shown: Shown, shape: Shape, outside: str) -> Reliance:
    value = shown.value
    columns = [part.column for rule in rules for part in parts_of(rule.source)]
    if is_empty(value):
        columns = [column for column, cell in shown.cells.items() if is_own(column) and not cell]
    is_printed_text = type(value) is str and bool(value and columns)
    if is_printed_text or any(likeness(name, title_of(column)) for column in columns):
        return Reliance.CELLS
    # Of such a field only the sign is worked out, so it stays empty until a row prints a further amount.
    if is_empty(value) and shape.derives("", "sign"):
        return Reliance.CELLS
    # A code that the file does not print was chosen for these rows, as a ledger account or a currency may be.
    is_printed_code = is_identifier(value) and squeeze(str(value)) in squeeze(outside)
    if shape.choice_count == 1 or is_printed_code or _is_printed_currency(value, shown.cells, outside):
        return Reliance.TEXT
    # A flag that the sample never raised is there for the rows that do.
    return Reliance.JUDGEMENT if type(value) is bool else Reliance.WORDS


def _is_printed_currency(value: Value, cells: NamedCells, outside: str) -> bool:
    """By its code or sign: around the table, in a column's title, or beside the amounts."""
    if not (type(value) is str and signs_of(value)):
        return False
    return Printed("  ".join([outside, *cells.values()])).holds(value)
