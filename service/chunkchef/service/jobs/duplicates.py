"""Which of a job's invoices repeat an earlier one. Files finish in any order, and source order decides."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct

from chunkchef.service.answers import PackedAnswer
from chunkchef.service.grounding.printed.words import squeeze
from chunkchef.service.jobs.pieces import InvoiceMark
from chunkchef.service.recipes import INVOICE
from chunkchef.service.storage.stored_answers import LateFinding
from chunkchef.v1.answer_pb2 import ANSWER_STATE_READY, FINDING_KIND_DUPLICATE, Answer, Finding

# Each of these has its own run of numbers. An invoice and its receipt are one expense.
_SERIES = ("credit_note", "purchase_order")


class _Issuer(Struct):
    name: str | None = None
    tax_id: str | None = None


class _InvoiceHead(Struct):
    doc_type: str | None = None
    number: str | None = None
    supplier: _Issuer | None = None


class Duplicate(NamedTuple):
    late_finding: LateFinding
    # Until now nothing was wrong with it.
    was_ready: bool


def marks_of(packed: Sequence[PackedAnswer]) -> Iterator[InvoiceMark]:
    for number, each in enumerate(packed):
        head = Answer.FromString(each.head)
        if head.recipe != INVOICE or not head.is_json or head.HasField("chunk_index"):
            continue
        try:
            invoice = msgspec.json.decode(Answer.FromString(each.body).content, type=_InvoiceHead)
        except msgspec.MsgspecError:
            continue
        if invoice.supplier and (own := "".join((invoice.number or "").split()).casefold()):
            series = invoice.doc_type if invoice.doc_type in _SERIES else ""
            # Either will do: one copy may print a trading name, or another tax number.
            names = filter(
                None, (squeeze(invoice.supplier.tax_id or ""), squeeze(invoice.supplier.name or ""))
            )
            is_part = len(packed) > 1 and Answer.FromString(packed[-1].head).first_page > 1
            yield InvoiceMark(
                number=number,
                keys=tuple(f"{series} {name} {own}" for name in names),
                name=f"{head.name}, page {head.first_page}" if is_part else head.name,
                is_ready=each.state == ANSWER_STATE_READY,
            )


class Duplicates:
    def __init__(self) -> None:
        # An answer's place is its file's position and its own number.
        self._marks: dict[tuple[int, int], InvoiceMark] = {}
        self._holders: defaultdict[str, list[tuple[int, int]]] = defaultdict(list)
        self._originals: dict[tuple[int, int], tuple[int, int]] = {}

    def add(self, position: int, marks: Sequence[InvoiceMark]) -> list[Duplicate]:
        """The answers, of this file or of later ones, that now have an original, or an earlier one."""
        touched: set[tuple[int, int]] = set()
        for mark in marks:
            self._marks[place := (position, mark.number)] = mark
            for key in mark.keys:
                insort(holders := self._holders[key], place)
                touched.update(holders if holders[0] == place else [place])
        found = []
        for place in sorted(touched):
            mark, known = self._marks[place], self._originals.get(place)
            first = min(self._holders[key][0] for key in mark.keys)
            if first not in (place, known):
                self._originals[place] = first
                message = f"number: the same supplier and number as in {self._marks[first].name}"
                finding = Finding(kind=FINDING_KIND_DUPLICATE, field="number", message=message)
                found.append(
                    Duplicate(LateFinding(*place, finding), was_ready=mark.is_ready and known is None)
                )
        return found
