"""Holds an embedded e-invoice against its PDF. People check and pay by the page, programs by the XML."""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from functools import cached_property

from chunkchef.service.answers.rules.functions import is_iban
from chunkchef.service.answers.values import dump
from chunkchef.service.documents import Excerpt
from chunkchef.service.grounding.answer_grounding import ground_in
from chunkchef.service.grounding.citations import evidence_of, point_at
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.labels import label_beside, likeness
from chunkchef.service.grounding.lone_fields import hits_anywhere
from chunkchef.service.grounding.paths import Value
from chunkchef.service.grounding.printed import whole_key
from chunkchef.service.grounding.printed.words import squeeze
from chunkchef.service.grounding.records import Claim
from chunkchef.service.grounding.rows import Hit
from chunkchef.v1.answer_pb2 import FINDING_KIND_DIFFERS_FROM_PAGE, Finding
from chunkchef.v1.result_pb2 import EVIDENCE_MATCH_NOT_FOUND, Citation

# A label with all the words of a name and at most three others: "Total TTC", but not a sentence.
MIN_LABEL_LIKENESS = 0.85

# Unbroken, or in groups of four. A creditor's reference (RF) and id (ZZZ) have the same check digits.
_IBAN = re.compile(
    r"\b(?!RF)[A-Z]{2}[0-9]{2}(?!\s?ZZZ)(?:[A-Z0-9]{11,30}|(?:\s[A-Z0-9]{4}){2,7}(?:\s[A-Z0-9]{1,3})?)\b"
)
_AMOUNT = re.compile(r".*[.,][0-9]{2}\b")
_CODE = re.compile(r"[^\s|]*[0-9][^\s|]*(?<![.,;:])")
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9]{1,30}(?:\.[0-9]{1,30})?")


class PrintedInvoice:
    def __init__(self, file: str, pages: Excerpt, beginning: str) -> None:
        self._file = file
        self._index = ExcerptIndex(pages, beginning)

    def citations(self, invoice: Value) -> dict[str, Citation]:
        """By field, for the values that the pages print."""
        cited = evidence_of(ground_in(invoice, self._index), self._file).citations
        return {each.field: each for each in cited if each.match and each.match != EVIDENCE_MATCH_NOT_FOUND}

    def differences(self, invoice: Value, xml_texts: Collection[str]) -> Iterator[Finding]:
        """`xml_texts` are all that the XML says. What it says somewhere is not "another" value."""
        said = " ".join(map(squeeze, xml_texts))
        number, total = invoice["number"], Decimal(invoice["total"])

        printed, other = self._hits(number), self._other_number(said)
        if not printed or (other and not self._has_label("invoice number", printed)):
            yield self._finding("number", number, other)

        amounts = {abs(Decimal(text)) for text in xml_texts if _PLAIN_NUMBER.fullmatch(text)}
        printed, other = self._hits(total) + self._hits(-total), self._other_total(amounts | {abs(total)})
        if not printed or (other and not self._has_label("total", printed)):
            yield self._finding("total", total, other)

        if iban := invoice["iban"]:
            other = next((hit for hit in self._ibans() if squeeze(hit.text) not in said), None)
            if other or not (self._hits(iban) or squeeze(iban) in self._squeezed):
                yield self._finding("iban", iban, other)

    @cached_property
    def _squeezed(self) -> str:
        return "".join(squeeze(cell) for row in self._index.rows for cell in row.cells)

    def _hits(self, value: str | Decimal) -> list[Hit]:
        claim = Claim("", "", value, whole_key(value))
        return hits_anywhere(claim, self._index) or list(self._index.wrapped(claim))

    def _has_label(self, name: str, hits: list[Hit]) -> bool:
        return any(likeness(name, label_beside(hit)) >= MIN_LABEL_LIKENESS for hit in hits)

    def _matches(self, pattern: re.Pattern[str]) -> Iterator[Hit]:
        for row in self._index.rows:
            for column, cell in enumerate(row.cells):
                yield from (Hit(row, column, *found.span()) for found in pattern.finditer(cell))

    def _other_number(self, said: str) -> Hit | None:
        labelled = (hit for hit in self._matches(_CODE) if self._has_label("invoice number", [hit]))
        return next((hit for hit in labelled if squeeze(hit.text) not in said), None)

    def _other_total(self, amounts: set[Decimal]) -> Hit | None:
        """The last, since a page's or a group's total comes before the document's."""
        for row in reversed(self._index.rows):
            for column, cell in enumerate(row.cells):
                readings: dict[tuple[int, int], set[Decimal]] = {}
                for key, spans in self._index.printed_by(cell).numbers().items():
                    for span in spans if _PLAIN_NUMBER.fullmatch(key) else ():
                        readings.setdefault(span, set()).add(abs(Decimal(key)))
                for span, values in readings.items():
                    hit = Hit(row, column, *span)
                    if _AMOUNT.match(hit.text) and not values & amounts and self._has_label("total", [hit]):
                        return hit
        return None

    def _ibans(self) -> Iterator[Hit]:
        for hit in self._matches(_IBAN):
            # The last group may be the next word, such as "BIC".
            ends = (hit.start + group.end() for group in re.finditer(r"\S+", hit.text))
            shorter = (Hit(hit.row, hit.cell, hit.start, end) for end in ends)
            yield from [each for each in shorter if is_iban(each.text)][-1:]

    def _finding(self, field: str, value: Value, other: Hit | None) -> Finding:
        outcome = f"the page prints {other.text}" if other else "no page prints that"
        finding = Finding(
            kind=FINDING_KIND_DIFFERS_FROM_PAGE,
            field=field,
            message=f"{field}: the embedded e-invoice has {value}, but {outcome}",
            file=self._file,
        )
        if other:
            point_at(finding, self._file, other.spot())
            if field != "total":
                printed = "".join(other.text.split()) if field == "iban" else other.text
                finding.alternatives.extend([dump(value), dump(printed)])
        return finding
