"""The fields outside any list whose values the chunk does not print, or prints otherwise."""

from collections.abc import Container
from decimal import Decimal
from functools import cached_property
from itertools import product

from chunkchef.service.answers.mending.fields import empty_fields, fields_in, is_worked_out, prints, stands_in
from chunkchef.service.answers.mending.near_misses import is_figure, is_misreading
from chunkchef.service.answers.mending.signs import names_deduction, with_other_sign
from chunkchef.service.answers.mending.state import Source
from chunkchef.service.answers.mending.titles import could_fill, has_value, labelled_values
from chunkchef.service.documents import Role
from chunkchef.service.grounding.labels import FULL_LIKENESS, is_label_of, label_beside, label_fit, likeness
from chunkchef.service.grounding.lone_fields import MAX_ROWS_READ, hits_anywhere
from chunkchef.service.grounding.printed import want, whole_key
from chunkchef.service.grounding.printed.words import squeeze
from chunkchef.service.grounding.records import AnswerClaims, Claim
from chunkchef.service.grounding.rows import DIGIT, Hit

# A label that has half of the words of a field's name, on the value's line, is worth about this much.
MIN_LABEL_FIT = 1.2
FULL_LABEL_FIT = 2.5


class LoneValues:
    def __init__(self, answer: AnswerClaims, source: Source, taken: Container[int]) -> None:
        index, schema = source.index, source.subject.schema
        self._answer, self._source, self._index, self._taken = answer, source, index, taken
        self._are_numbers = fields_in(schema).get((), {})
        self.empty = empty_fields(answer.root, (), source)
        figures = [
            it
            for it in answer.root.claims
            if is_figure(index.wanted(it)) and not is_worked_out(schema, it.field)
        ]
        self.unprinted = [it for it in figures if not it.hits and not self._is_accounted_for(it)]
        rivals = {it: place for it in figures if it.hits and (place := self._rival_of(it))}
        settled = [it for it in answer.root.claims if it.hits and it not in rivals]
        places = {it.field: place for it, place in rivals.items()}
        for name in self.empty:
            for label, place in self._behind(name):
                # A subtotal may have the tax in it, or lack a discount, and so is not the net.
                if squeeze(label) == squeeze(name) or not likeness("subtotal", label):
                    places.setdefault(name, place)
        # For each field that is null, or has another's value: what stands behind its own label.
        self.passed_over = {
            name: place for name, place in places.items() if not any(stands_in(it, place) for it in settled)
        }

    def may_replace(self, old: Claim | None, new: Claim) -> bool:
        """Any figure on the page is printed. This must be what `old` misread, or have the field's label."""
        if any(prints(place, new, self._index) for _, place in self._behind(new.name)):
            return True
        if not new.hits or old is None or old.hits:
            return False
        fit = label_fit(new.name, new.hits[0], self._index.rows)
        is_taken = any(other is not new and other.hits == new.hits for other in self._answer.root.claims)
        if is_taken:
            return fit >= FULL_LABEL_FIT
        return fit >= MIN_LABEL_FIT or is_misreading(old.value, new.value)

    def _behind(self, name: str) -> list[tuple[str, Hit]]:
        places = self._labelled + self._printed_sums if is_label_of(name, "total") else self._labelled
        return [it for it in places if is_label_of(name, it[0]) and self._could_be(name, it[1].text)]

    @cached_property
    def _printed_sums(self) -> list[tuple[str, Hit]]:
        """Where the answer's net plus its tax stands, which is the total whatever its label says."""
        numbers = [it for it in self._answer.root.claims if not isinstance(it.value, str)]
        nets, taxes = ([it for it in numbers if likeness(word, it.name)] for word in ("subtotal", "tax"))
        sums = {Decimal(net.key) + Decimal(tax.key) for net, tax in product(nets, taxes) if net is not tax}
        hits = (hit for it in sums for hit in hits_anywhere(Claim("", "", it, whole_key(it)), self._index))
        free = [it for it in hits if it.row.row.id not in self._taken]
        return [("total", it) for it in free if not any(stands_in(claim, it) for claim in nets)]

    def _could_be(self, name: str, text: str) -> bool:
        """The date behind "Delivery" is nothing for a number named `shipping`."""
        return could_fill(name, text) and bool(want(text).numbers or not self._are_numbers.get(name))

    def _rival_of(self, claim: Claim) -> Hit | None:
        """Its own label's value, if it has that of a subtotal, a tax or another field instead."""
        own = [] if is_label_of(claim.name, label_beside(claim.hits[0])) else self._behind(claim.name)
        own = [it for it in own if not self._is_interim(it[1], claim)]
        if not own or any(prints(place, claim, self._index) for _, place in own):
            return None
        claims = self._answer.root.claims
        names = ["subtotal", "tax", *self.empty, *(it.name for it in claims)]
        labels = (label for label, place in self._labelled if prints(place, claim, self._index))
        is_others = any(is_label_of(name, label) for label in labels for name in names)
        is_twin = not isinstance(claim.value, str) and sum(it.key == claim.key for it in claims) > 1
        return own[0][1] if is_others or is_twin else None

    def _is_interim(self, place: Hit, claim: Claim) -> bool:
        """A "Total" is a subtotal if another amount, such as the tax, and then the value follow it."""
        amounts = [it for _, it in self._labelled if want(it.text).numbers]
        last = max((it.row.at for it in amounts if prints(it, claim, self._index)), default=0)
        return not prints(place, claim, self._index) and any(
            place.row.at < it.row.at < last for it in amounts
        )

    @cached_property
    def _labelled(self) -> list[tuple[str, Hit]]:
        rows = [it for it in self._index.rows if it.role is not Role.RECORD or it.row.id not in self._taken]
        ends = rows[:MAX_ROWS_READ] + rows[MAX_ROWS_READ:][-MAX_ROWS_READ:]
        return [it for row in ends for it in labelled_values(row)]

    def _is_accounted_for(self, claim: Claim) -> bool:
        """A discount without its minus; or zero, a count or a sum, if nothing is printed under its name."""
        numbers = self._index.wanted(claim).numbers
        if not numbers:
            return False
        is_deduction = numbers[0][0] == "+" and names_deduction(claim.name)
        if is_deduction and with_other_sign(claim, self._answer.root, self._index):
            return True
        named = (it.text for label, it in self._labelled if likeness(claim.name, label) >= FULL_LIKENESS)
        is_tally = numbers[0] == "+0" or not self._tallies.isdisjoint(numbers)
        return is_tally and not any(DIGIT.search(text) and has_value(text) for text in named)

    @cached_property
    def _tallies(self) -> set[str]:
        sizes = {whole_key(len(records)) for records in self._answer.lists.values()}
        return sizes | self._source.tallies
