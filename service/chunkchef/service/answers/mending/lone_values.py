"""The numbers, dates and identifiers outside any list that the chunk does not print."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from decimal import Decimal
from functools import cached_property

from chunkchef.service.answers.mending.fields import is_worked_out, names_deduction
from chunkchef.service.answers.mending.near_misses import is_figure, is_misreading
from chunkchef.service.documents import Role
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import label_fit
from chunkchef.service.grounding.lone_fields import MAX_ROWS_READ
from chunkchef.service.grounding.printed import want, whole_key
from chunkchef.service.grounding.printed.numbers import key_of
from chunkchef.service.grounding.records import AnswerClaims, Claim
from chunkchef.service.grounding.rows import Hit

# A label that has half of the words of a field's name, on the value's line, is worth about this much.
MIN_LABEL_FIT = 1.2
FULL_LABEL_FIT = 2.5
_YEAR, _MONTH = len("2026"), len("2026-03")


class LoneValues:
    def __init__(self, answer: AnswerClaims, index: ExcerptIndex, schema: str) -> None:
        self._answer = answer
        self._index = index
        self.unprinted = [
            claim
            for claim in answer.root.claims
            if not claim.hits
            and is_figure(index.wanted(claim))
            and not is_worked_out(schema, claim.field)
            and not self._is_accounted_for(claim)
        ]

    def may_replace(self, old: Claim, new: Claim) -> bool:
        """Any figure on the page is printed. This must be what `old` misread, or have the field's label."""
        if not new.hits:
            return False
        fit = label_fit(new.name, new.hits[0], self._index.rows)
        is_taken = any(other is not new and other.hits == new.hits for other in self._answer.root.claims)
        if is_taken:
            return fit >= FULL_LABEL_FIT
        return fit >= MIN_LABEL_FIT or is_misreading(old.value, new.value)

    def _is_accounted_for(self, claim: Claim) -> bool:
        """A discount without its minus; or zero, a count or a sum, if nothing is printed under its name."""
        numbers = self._index.wanted(claim).numbers
        if not numbers:
            return False
        negative = Claim(claim.field, claim.name, value := -Decimal(numbers[0]), whole_key(value))
        if value < 0 and names_deduction(claim.name):
            rows = sorted(self._index.holding(negative))[:MAX_ROWS_READ]
            if any(self._index.hits(self._index.rows[at], negative) for at in rows):
                return True
        return (numbers[0] == "+0" or not self._tallies.isdisjoint(numbers)) and not self._is_labelled(claim)

    def _is_labelled(self, claim: Claim) -> bool:
        rows = self._index.rows
        outside = [row for row in rows if row.role is not Role.RECORD or not row.names]
        return any(
            key != "+0" and label_fit(claim.name, Hit(row, column, *spans[0]), rows) >= FULL_LABEL_FIT
            for row in {*outside[:MAX_ROWS_READ], *outside[-MAX_ROWS_READ:]}
            for column, cell in enumerate(row.cells)
            for key, spans in self._index.printed_by(cell).numbers().items()
        )

    @cached_property
    def _tallies(self) -> set[str]:
        """The size and each column's sum of every table, and of its rows of one month, year or word."""
        counts: Counter[Hashable] = Counter()
        sums: defaultdict[Hashable, Decimal] = defaultdict(Decimal)
        for row in self._index.rows:
            if row.role is Role.RECORD:
                numbers, groups = [], [(row.table, "")]
                for column, word in enumerate(row.cells if row.names else row.cells[0].split()[::-1]):
                    wanted = want(word)
                    if wanted.numbers:
                        numbers.append((column, Decimal(wanted.numbers[0])))
                    else:
                        groups += [(row.table, part) for part in _parts_of(word, wanted.dates)]
                counts.update(set(groups))
                for group in set(groups):
                    for column, number in numbers:
                        sums[group, column] += number
        sizes = [*counts.values(), *map(len, self._answer.lists.values())]
        return {whole_key(size) for size in sizes} | set(map(key_of, sums.values()))


def _parts_of(word: str, dates: tuple[str, ...]) -> Iterator[str]:
    """What rows may be grouped by. A date with two readings has each in a group of its own."""
    yield word
    for reading in (0, -1) if dates else ():
        yield from (f"{reading} {dates[reading][:size]}" for size in (_YEAR, _MONTH))
