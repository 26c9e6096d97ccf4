"""Debit and credit. A statement prints both without a sign, which a model then adds."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from enum import Enum, auto
from functools import cached_property, lru_cache

from chunkchef.service.answers.evidence.labels import CACHED_NAMES, label_beside
from chunkchef.service.answers.evidence.rows import Hit, Role, Row
from chunkchef.service.grounding.printed.words import squeeze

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
_SPACED_CELL = re.compile(r"\S+(?: \S+)*")
_DIGIT = re.compile(r"\d")


class Side(Enum):
    DEBIT = auto()
    CREDIT = auto()


@lru_cache(maxsize=CACHED_NAMES)
def side_named(name: str) -> Side | None:
    squeezed = squeeze(name)
    is_debit, is_credit = bool(_DEBIT.search(squeezed)), bool(_CREDIT.search(squeezed))
    return None if is_debit == is_credit else Side.DEBIT if is_debit else Side.CREDIT


class Sides:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows

    def of(self, hit: Hit) -> Side | None:
        """The side of an amount, by its column's name, a mark in its row or its table's title."""
        row = hit.row
        names = [self._column_name(hit), *(cell for cell in row.cells() if 0 < len(cell) <= MAX_MARK_CHARS)]
        if row.table and row.label >= 0:
            names.append(self._rows[row.label].printed.text)
        return next(filter(None, map(side_named, names)), None)

    def _column_name(self, hit: Hit) -> str:
        row = hit.row
        if row.table:
            column, names = row.column_at(hit.start), row.table.names
            return label_beside(hit) if names is None else "".join(names[column : column + 1])
        above = bisect_left(self._spaced_headers, row.index)
        if not above or (header := self._rows[self._spaced_headers[above - 1]]).sheet is not row.sheet:
            return ""
        cells = _SPACED_CELL.finditer(header.printed.text)
        return min(cells, key=lambda cell: max(cell.start() - hit.end, hit.start - cell.end()))[0]

    @cached_property
    def _spaced_headers(self) -> list[int]:
        """The lines that name both columns, in text that is laid out with spaces."""
        return [
            row.index
            for row in self._rows
            if row.role is Role.LINE
            and not _DIGIT.search(text := row.printed.text)
            and set(map(side_named, _SPACED_CELL.findall(text))) >= set(Side)
        ]
