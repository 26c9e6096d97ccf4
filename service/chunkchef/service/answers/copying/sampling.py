"""Chooses the rows to ask about, and makes excerpts of them."""

import math
import random
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

from chunkchef.service.answers.copying.tables import ABOVE, LongTable, Survey, TableRow
from chunkchef.service.answers.copying.traits import SHAPE, TableTraits, Trait
from chunkchef.service.documents import Excerpt, Role

# One row in this many is held out, within these bounds.
ROWS_A_HELD_OUT = 50
MIN_HELD_OUT, MAX_HELD_OUT = 6, 16
# The table's first rows are shown together, in case a record takes several.
FIRST_ROWS = 3
# For each witness, the best of this many rows is taken.
MAX_CANDIDATES = 40
# An excerpt has this share of a full chunk's rows, so that its answer takes that share of the time.
CHUNK_SHARE = 1 / 20
MIN_EXCERPT_ROWS = 8
# Each call pays for the prompt again, so many rows make longer excerpts rather than more.
MAX_EXCERPTS = 8
# A blank in fewer of a column's cells than this is shown with the value above it.
MAX_RARE_BLANK_SHARE = 0.05


def held_out(table: LongTable) -> set[int]:
    """Positions: one from each stretch of the table, by chance, since rows may alternate."""
    count = min(max(len(table.rows) // ROWS_A_HELD_OUT, MIN_HELD_OUT), MAX_HELD_OUT)
    step, chance = (len(table.rows) - FIRST_ROWS - 1) / count, random.Random(len(table.rows))
    return {FIRST_ROWS + int((at + chance.random()) * step) for at in range(count)}


def first_sample(traits: TableTraits, known: Set[Trait] | None) -> set[int]:
    """Positions. `known` are the words that another file's sample has shown, if there is one."""
    rows, testing = traits.table.rows, held_out(traits.table)
    if known is None:
        chosen = {*range(FIRST_ROWS), len(rows) - 1, *testing}
        lacking = {trait: traits.witnesses_needed(trait) for trait in traits.holders}
    else:
        chosen = {0, len(rows) - 1, *spread(sorted(testing), MIN_HELD_OUT)}
        lacking = dict.fromkeys(traits.holders.keys() - known, 1)
    chosen.update(at for at, row in enumerate(rows) if row.is_entangled)
    seen = Counter(it for at in chosen for it in (*traits.of(rows[at].cells), *traits.of_place(rows[at])))
    lacking = {trait: count - seen[trait] for trait, count in lacking.items()}
    if known is None:
        # Nothing is learned from the held-out rows, so each shape needs another.
        learned = {trait for at in chosen - testing for trait in traits.of(rows[at].cells)}
        lacking.update({it: max(lacking[it], 1) for it in lacking.keys() - learned if it[1] == SHAPE})
    return chosen | witnesses(traits.holders, lacking, chosen)


def witnesses(
    holders: Mapping[Trait, Sequence[int]], lacking: Mapping[Trait, int], asked: Set[int]
) -> set[int]:
    """Few further positions that show each trait as often as it lacks."""
    left = {trait: count for trait, count in lacking.items() if count > 0}
    shown_by: dict[int, list[Trait]] = {}
    for trait in left:
        for at in holders[trait]:
            shown_by.setdefault(at, []).append(trait)
    chosen: set[int] = set()
    for trait in sorted(left, key=lambda trait: (len(holders[trait]), trait)):
        free = (
            [at for at in holders[trait] if at not in asked and at not in chosen] if left[trait] > 0 else []
        )
        candidates = spread(sorted(set(free)), MAX_CANDIDATES)
        while left[trait] > 0 and candidates:
            best = max(candidates, key=lambda at: sum(left[it] > 0 for it in shown_by[at]))
            candidates.remove(best)
            candidates.reverse()
            chosen.add(best)
            left.update({it: left[it] - 1 for it in shown_by[best]})
    return chosen


def spread(positions: Sequence[int], count: int) -> list[int]:
    """That many, from the first to the last."""
    if len(positions) <= count:
        return list(positions)
    return [positions[at * (len(positions) - 1) // (count - 1)] for at in range(count)]


class Excerpting:
    """Each excerpt is a stretch of the document with most rows taken out, so all keep their surroundings."""

    def __init__(self, survey: Survey, traits: Sequence[TableTraits]) -> None:
        self._survey = survey
        self._traits = traits
        self._places = {row.id: (of, at) for of in traits for at, row in enumerate(of.table.rows)}
        self._full_chunk = max(Counter(survey.chunk_of[id_] for id_ in survey.rows).values())

    def excerpts(
        self, ids: Set[int], typed: Set[int], carried: Set[str] = frozenset(), least: int = 1
    ) -> tuple[Excerpt, ...]:
        """`typed` are the rows likely to give a record. A blank in `carried` needs its value above."""
        count = len(ids & typed)
        most = max(self._full_chunk * CHUNK_SHARE, MIN_EXCERPT_ROWS)
        size = math.ceil(count / min(max(math.ceil(count / most), least), MAX_EXCERPTS))
        return tuple(
            self._survey.index.excerpt(self._with_context(stretch, carried))
            for stretch in self._stretches(sorted(ids), typed, size)
        )

    def _stretches(self, ids: Sequence[int], typed: Set[int], size: int) -> Iterator[list[int]]:
        stretch: list[int] = []
        count, last = 0, None
        for id_ in ids:
            row = self._survey.rows.get(id_)
            is_tied = bool(row and last and row.is_entangled and last.is_entangled and last.id + 1 == id_)
            if row and id_ in typed and count >= size and not is_tied:
                yield stretch
                stretch, count = [], 0
            stretch.append(id_)
            count, last = count + (id_ in typed), row
        yield stretch

    def _with_context(self, ids: Iterable[int], carried: Set[str]) -> set[int]:
        survey, shown = self._survey, set(ids)
        for id_ in sorted(shown & survey.rows.keys()):
            shown.update(self._holders(id_, carried))
        for traits in self._traits:
            places = sorted(self._places[it][1] for it in shown if self._places.get(it, (None,))[0] is traits)
            shown.update(row.id for row in _anchors(traits, places))
        shown.update(survey.beginning, *(survey.rows[id_].lead for id_ in shown & survey.rows.keys()))
        # A label that is only repeated is shown as a note, in which the model may not know it for one.
        above = (outer for id_ in shown for outer in survey.index.above(survey.index.rows[id_]))
        return shown | {outer.id for outer in above if outer.role is not Role.RECORD}

    def _holders(self, id_: int, carried: Set[str]) -> Iterator[int]:
        """The rows whose values its blank cells may stand for."""
        traits, at = self._places[id_]
        rows = traits.table.rows
        for name, column in traits.columns.items():
            is_rare = column.counts[column.cells[at]] <= len(rows) * MAX_RARE_BLANK_SHARE
            if ABOVE + name in rows[at].cells and (is_rare or name in carried):
                yield next(rows[it].id for it in range(at, -1, -1) if ABOVE + name not in rows[it].cells)


def _anchors(traits: TableTraits, positions: Sequence[int]) -> Iterator[TableRow]:
    """The nearest rows that show how to read a date such as 03/04/2026, if none of these does."""
    rows = traits.table.rows
    unsettled = set().union(*(traits.open_readings(rows[at].cells) for at in positions))
    unsettled -= set().union(*(traits.settled_readings(rows[at].cells) for at in positions))
    for row in (*rows[positions[0] :], *rows[: positions[0]][::-1]) if unsettled else ():
        if settled := unsettled & traits.settled_readings(row.cells):
            yield row
            if not (unsettled := unsettled - settled):
                return
