"""Learns one table's mapping from its examples, and decides for which rows it is proven."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence, Set
from functools import cached_property
from itertools import chain

from chunkchef.service.answers.copying.cells import pattern_of
from chunkchef.service.answers.copying.judgement import Reliance, reliance_of
from chunkchef.service.answers.copying.learning import Fit, Shown, fitting_rules
from chunkchef.service.answers.copying.records import RecordField, fields_of, levels_of
from chunkchef.service.answers.copying.samples import Example, ListKeys, Placed
from chunkchef.service.answers.copying.sources import (
    ABSENT,
    UNPROVEN,
    FieldRule,
    FieldSource,
    is_empty,
    is_same,
    parts_of,
)
from chunkchef.service.answers.copying.tables import ABOVE, ORDER, NamedCells, TableRow
from chunkchef.service.answers.copying.traits import WORD, TableTraits, Trait
from chunkchef.service.answers.schema_graph import Shape
from chunkchef.service.grounding.paths import Value

# A mapping must give back this many of the model's records for rows that it was not learned from.
MIN_HELD_OUT_AGREEING = 4
# If more than one record in this many is a digit off, that is no slip of the model's.
RECORDS_A_MISREADING = 16

_LEAD = "lead"


class Proof:
    """`lesson` are another file's examples. They show words and rules, but not what this file looks like."""

    def __init__(
        self,
        traits: TableTraits,
        route: ListKeys,
        shape: Shape,
        examples: Sequence[Example],
        *,
        held_out: Set[int],
        given: Set[RecordField],
        reliance: Reliance,
        outside: str,
        lesson: Sequence[Example] = (),
    ) -> None:
        """`given` are the groups' fields that stand outside the table, such as their sums.

        `reliance` is that of the answer's other parts. `outside` is the text around the table.
        """
        self.traits = traits
        self.route = route
        self._rows = {row.id: row for row in traits.table.rows}
        self._own, self._lesson = list(examples), set(lesson)
        self._held_out = held_out
        self._outside = outside
        # For each field, the rules that the examples leave possible. The first is the likeliest.
        self.rules: dict[RecordField, list[FieldRule]] = {}
        self.reliance = reliance
        self._agreeing: list[Example] = []
        # The examples for which the model did something else, its slips aside.
        self.deviating: list[Example] = []
        self._learn([*examples, *lesson], shape, given)

    @cached_property
    def holds(self) -> bool:
        """Whether the mapping passed its test, and each example that it fails is set apart by a trait."""
        tested = {it.row for it in self._agreeing if it.row in self._held_out and it not in self._lesson}
        if self.reliance is Reliance.JUDGEMENT or len(tested) < MIN_HELD_OUT_AGREEING:
            return False
        return all(self._excuses(example) for example in self.deviating)

    @cached_property
    def doubted(self) -> set[Trait]:
        """Traits that seem to set one example apart. That may be chance, until a second row shows it too."""
        asked = Counter(chain.from_iterable(map(self._of, {it.row: it for it in self._own}.values())))
        doubted: set[Trait] = set()
        for excuses in map(self._excuses, self.deviating):
            if not any(asked[it] >= min(len(self.holders.get(it, ())), 2) for it in excuses):
                doubted |= excuses
        return doubted

    @cached_property
    def set_apart(self) -> set[int]:
        """The positions of the rows that have all that sets several deviating examples apart."""
        excuses = {example.row: self._excuses(example) for example in self.deviating}.values()
        found: set[int] = set()
        for trait, count in Counter(chain.from_iterable(excuses)).items():
            if count > 1 and trait in self.holders:
                shared = set.intersection(*(it for it in excuses if trait in it))
                found |= set(self.holders[trait]).intersection(*(self.holders.get(it, ()) for it in shared))
        return found

    @cached_property
    def holders(self) -> dict[Trait, list[int]]:
        """The positions of the rows that have each trait, with those that this mapping adds."""
        further: defaultdict[Trait, list[int]] = defaultdict(list)
        if self._parted or self.reliance > Reliance.CELLS:
            for at, row in enumerate(self.traits.table.rows):
                for trait in chain(self._patterns(row.cells), self._surroundings(row.cells, row)):
                    further[trait].append(at)
        return further | self.traits.holders

    @cached_property
    def lacking(self) -> dict[Trait, int]:
        """How many more witnesses each unproven trait needs."""
        witnesses: defaultdict[Trait, set[Hashable]] = defaultdict(set)
        first_hand: set[Trait] = set()
        for example in self._agreeing:
            is_own = example not in self._lesson
            for trait in chain(self._of(example), self._surroundings(example.cells, self._in_place(example))):
                witnesses[trait].add((is_own, example.row))
                if example.is_first_hand and (is_own or trait[1] in (WORD, "wording")):
                    first_hand.add(trait)
        needed = ((it, self.traits.witnesses_needed(it) - len(witnesses[it])) for it in self.holders)
        return {trait: max(count, 1) for trait, count in needed if count > 0 or trait not in first_hand}

    def copies(self) -> tuple[dict[int, Placed], dict[Hashable, list[int]]]:
        """The records of the proven rows by their ids, and by cause the positions of those left undecided."""
        barred = set().union(*(self.holders[trait] for trait in self.lacking))
        undecided: defaultdict[Hashable, list[int]] = defaultdict(list)
        extremes = self.traits.extremes() if self.reliance is Reliance.WORDS else set()
        copies = {}
        for at, row in enumerate(self.traits.table.rows):
            if at in extremes:
                undecided[at].append(at)
            if at in barred or at in extremes or row.is_entangled:
                continue
            values = {}
            for field, rules in self.rules.items():
                values[field], rival = _disputed_value(rules, row.cells)
                if values[field] is UNPROVEN or rival:
                    undecided[field, rival].append(at)
                    break
            else:
                copies[row.id] = Placed(row.id, self.route, levels_of(values))
        return copies, undecided

    def was_misled(self, example: Example) -> bool:
        """Whether the sample showed another value above a blank cell than the table has, and that matters."""
        cells = self._rows[example.row].cells
        return any(example.cells.get(ABOVE + it) != cells.get(ABOVE + it) for it in self.carried)

    @cached_property
    def carried(self) -> set[str]:
        """The columns in which a blank cell may stand for the value above."""
        rules = chain.from_iterable(self.rules.values())
        return {part.column for rule in rules for part in parts_of(rule.source) if part.is_carried}

    def _learn(self, examples: Sequence[Example], shape: Shape, given: Set[RecordField]) -> None:
        plain = [
            it
            for it in examples
            if [placed.route for placed in it.records] == [self.route] and not it.is_joined
        ]
        records = [fields_of(example.records[0].levels) for example in plain]
        choices = [name for name, column in self.traits.columns.items() if column.is_choice] + [ORDER]
        fits: dict[RecordField, list[Fit]] = {}
        shown: dict[RecordField, list[Shown]] = {}
        for field in dict.fromkeys(chain.from_iterable(records)):
            shown[field] = [
                Shown(it.cells, None if field in given else record.get(field, ABSENT), self._is_held_out(it))
                for it, record in zip(plain, records, strict=True)
            ]
            fits[field] = fitting_rules(shown[field], choices)
        failed = set().union(*(of_field[0].wrong for of_field in fits.values()))
        agreeing = set(range(len(plain))).intersection(*(of_field[0].right for of_field in fits.values()))
        for field, of_field in fits.items():
            self.rules[field] = [fit.rule for fit in of_field if agreeing <= fit.right]
            is_groups_list = field[0] + 1 < len(self.route) and shown[field][0].value == []
            if field not in given and not is_groups_list:
                is_exact = all(self._is_entangled(plain[at]) for at in of_field[0].wrong)
                agreed = [shown[field][at] for at in agreeing]
                reliance = reliance_of(
                    field,
                    self.rules[field],
                    agreed,
                    self._shape_at(shape, field),
                    self._outside,
                    is_exact=is_exact,
                )
                self.reliance = max(self.reliance, reliance)
        slips = {at for at in failed if self._is_slip(plain[at].cells, records[at], given)}
        if len(slips) * RECORDS_A_MISREADING <= len(plain):
            failed -= slips
        self._agreeing = [plain[at] for at in sorted(agreeing)]
        fitting = {example for at, example in enumerate(plain) if at not in failed}
        self.deviating = [it for it in examples if it not in fitting and not self._is_entangled(it)]

    def _shape_at(self, shape: Shape, field: RecordField) -> Shape:
        level, path = field
        for step in (*chain.from_iterable((*keys, 0) for keys in self.route[: level + 1]), *path):
            shape = shape.member(step if isinstance(step, str) else None)
        return shape

    def _is_held_out(self, example: Example) -> bool:
        return example.row in self._held_out and example not in self._lesson

    def _is_entangled(self, example: Example) -> bool:
        return example not in self._lesson and self._rows[example.row].is_entangled

    def _is_slip(self, cells: NamedCells, record: dict[RecordField, Value], given: Set[RecordField]) -> bool:
        """Whether the record is the mapping's but for one digit."""
        pairs = [
            (rules[0].value(cells), record.get(it, ABSENT))
            for it, rules in self.rules.items()
            if it not in given
        ]
        differing = [
            (right, got) for right, got in pairs if right is not UNPROVEN and not is_same(right, got)
        ]
        if len(differing) != 1 or any(is_empty(it) or type(it) is bool for it in differing[0]):
            return False
        right, got = (it if type(it) is str else f"{it:.12f}" for it in differing[0])
        changed = [one + other for one, other in zip(right, got, strict=False) if one != other]
        return len(right) == len(got) and len(changed) == 1 and changed[0].isdigit()

    def _excuses(self, example: Example) -> set[Trait]:
        return self._of(example) - self._witnessed

    @cached_property
    def _witnessed(self) -> set[Trait]:
        return {trait for example in self._agreeing for trait in self._of(example)}

    def _of(self, example: Example) -> set[Trait]:
        place = self.traits.of_place(row) if (row := self._in_place(example)) else []
        return {*self.traits.of(example.cells), *self._patterns(example.cells), *place}

    def _in_place(self, example: Example) -> TableRow | None:
        """Its row, if the model saw the text that leads to it."""
        row = None if example in self._lesson else self._rows[example.row]
        return row if row and example.beside.issuperset(row.lead) else None

    @cached_property
    def _parted(self) -> set[str]:
        return {
            part.column for rules in self.rules.values() for part in parts_of(rules[0].source) if part.tokens
        }

    def _patterns(self, cells: NamedCells) -> Iterator[Trait]:
        """A part of a cell is the same part only in cells of one pattern."""
        return (
            (it, "pattern", pattern_of(cells.get(it) or cells.get(ABOVE + it, ""))) for it in self._parted
        )

    def _surroundings(self, cells: NamedCells, row: TableRow | None) -> Iterator[Trait]:
        """`row` is None if the model did not see the text that leads to it."""
        if row and self.reliance >= Reliance.TEXT:
            yield _LEAD, _LEAD, str(row.lead)
        if self.reliance is Reliance.WORDS:
            yield from self.traits.wordings(cells)


def _disputed_value(rules: Sequence[FieldRule], cells: NamedCells) -> tuple[Value, FieldSource | None]:
    """The value by the likeliest rule, and the source of the first other rule that gives another."""
    value = rules[0].value(cells)
    for rival in rules[1:]:
        if not is_same(rival.value(cells), value):
            return value, rival.source
    return value, None
