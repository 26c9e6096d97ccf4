"""Debit and credit. A statement prints both without a sign, which a model then adds."""

import re
from bisect import bisect_left
from collections import Counter
from enum import Enum, auto
from functools import cached_property, lru_cache

from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import CACHED_NAMES
from chunkchef.service.grounding.printed.words import squeeze
from chunkchef.service.grounding.records import FieldValues
from chunkchef.service.grounding.rows import DIGIT, PIECE, Hit

_DEBIT = re.compile(
    r"debit|withdraw|(?:paid|money)out|outflow|^payments$|^charges|^soll|soll$|belastung|ausgang|ausgabe|"
    r"^cargos?$|^debe$|saida|дебет|расход|списан|借方|支出|出金|^(?:out|dr|dbit|d|s)$"
)
_CREDIT = re.compile(
    r"credit|deposit|(?:paid|money)in|inflow|^receipts$|^haben|haben$|gutschrift|eingang|einnahme|"
    r"^abonos?$|^haber$|entrada|кредит|приход|поступ|зачисл|[贷貸]方|收入|存入|入金|^(?:in|cr|crdt|c|h)$"
)
# A cell this short may say which side its row is on; a longer one describes the payment.
MAX_MARK_CHARS = 11


class BookingSide(Enum):
    DEBIT = auto()
    CREDIT = auto()


@lru_cache(maxsize=CACHED_NAMES)
def side_named(name: str) -> BookingSide | None:
    squeezed = squeeze(name)
    is_debit, is_credit = bool(_DEBIT.search(squeezed)), bool(_CREDIT.search(squeezed))
    return None if is_debit == is_credit else BookingSide.DEBIT if is_debit else BookingSide.CREDIT


class DebitsAndCredits:
    def __init__(self, index: ExcerptIndex) -> None:
        self._index = index

    def settle(self, values: FieldValues) -> None:
        if unsigned := [(row, claim) for row, claim in values if not claim.hits and claim.key[0] == "-"]:
            self._place_negated(unsigned, values)
        if own := side_named(values[0][1].name):
            self._contradict_other_side(own, values)

    def _place_negated(self, unsigned: FieldValues, values: FieldValues) -> None:
        """The answer makes one side negative: debit, or credit in a card's books."""
        placed = [claim for _, claim in values if claim.hits and claim.key[0] != "-"]
        positive = Counter(self._of(claim.hits[0]) for claim in placed)
        hits = [(claim, hit) for row, claim in unsigned for hit in self._index.unsigned_hits(row, claim)]
        # In a field named "debit" a minus is needless, so negative values must outnumber the positive.
        is_one_sided = bool(side_named(values[0][1].name))
        for side in BookingSide:
            negated = {claim: hit for claim, hit in reversed(hits) if self._of(hit) is side}
            # Money that only ever comes in is not negative.
            if len(negated) >= max(positive[side] + is_one_sided, 1) and (
                side is BookingSide.DEBIT or positive[BookingSide.DEBIT]
            ):
                for claim, hit in negated.items():
                    claim.hits = (hit,)
                for claim in (it for it in placed if it.key[0] == "+" and it.key != "+0"):
                    if self._of(claim.hits[0]) is side:
                        claim.contradict()
                return

    def _contradict_other_side(self, own: BookingSide, values: FieldValues) -> None:
        """A credit is not printed by the debit column."""
        on_own_side = {claim for _, claim in values if claim.hits and self._of(claim.hits[0]) is own}
        sides = {
            claim: set(map(self._of, (*claim.hits, *self._index.hits(row, claim))))
            for row, claim in values
            if claim.hits and claim not in on_own_side and self._index.wanted(claim).numbers
        }
        has_own = on_own_side or any(own in found for found in sides.values())
        for claim in (claim for claim, found in sides.items() if found == set(BookingSide) - {own}):
            hit = claim.hits[0]
            if has_own or (side_named(hit.column_name) and own in map(side_named, hit.row.names)):
                claim.contradict()

    def _of(self, hit: Hit) -> BookingSide | None:
        """The side of an amount, by its column's name, a mark in its row or its table's title."""
        row = hit.row
        if not row.names:
            return self._of_spaced_column(hit)
        marks = [cell for cell in row.cells if 0 < len(cell) <= MAX_MARK_CHARS]
        titles = [above.cells[0] for above in self._index.labels_above(row) if above.cells]
        return next(filter(None, map(side_named, (hit.column_name, *marks, *titles))), None)

    def _of_spaced_column(self, hit: Hit) -> BookingSide | None:
        above = bisect_left(self._spaced_headers, hit.row.at)
        if not above:
            return None
        names = PIECE.finditer(self._index.rows[self._spaced_headers[above - 1]].cells[0])
        return side_named(min(names, key=lambda name: max(name.start() - hit.end, hit.start - name.end()))[0])

    @cached_property
    def _spaced_headers(self) -> list[int]:
        """The lines that name both columns, in text that is laid out with spaces."""
        return [
            row.at
            for row in self._index.rows
            if len(row.cells) == 1
            and not DIGIT.search(row.cells[0])
            and set(map(side_named, PIECE.findall(row.cells[0]))) >= set(BookingSide)
        ]
