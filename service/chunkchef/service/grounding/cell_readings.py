"""What the cells of an excerpt print. Each distinct text is parsed once, when first asked about."""

import re
from functools import cached_property

from chunkchef.service.grounding.printed import Printed, Span
from chunkchef.service.grounding.printed.conventions import Conventions, conventions_of
from chunkchef.service.grounding.printed.numbers import plain_key, sole_number
from chunkchef.service.grounding.printed.wanted import AMOUNT, DATE_LIKE
from chunkchef.service.grounding.rows import PIECE, IndexedRow

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


class CellReadings(dict[str, dict[str, list[Span]]]):
    """For a cell's text: the keys of the values that it prints as a whole, and where."""

    def __init__(self, rows: list[IndexedRow], beginning: str) -> None:
        self._rows = rows
        self._beginning = beginning
        self._printed: dict[str, Printed] = {}

    def __missing__(self, cell: str) -> dict[str, list[Span]]:
        whole = [(0, len(cell))]
        self[cell] = found = {cell: whole}
        if key := plain_key(cell):
            found[key] = whole
        elif "  " in cell:
            # What stands between wide gaps in a line is a cell too.
            for piece in PIECE.finditer(cell):
                at = piece.start()
                for key, spans in self[piece[0]].items():
                    start, end = spans[0]
                    found.setdefault(key, []).append((at + start, at + end))
        elif AMOUNT.fullmatch(cell):
            found |= sole_number(cell, self._conventions.decimal_mark)
        elif not _ISO_DATE.fullmatch(cell) and DATE_LIKE.fullmatch(cell):
            found |= {key: whole for key, spans in self.printed_by(cell).dates().items() if spans == whole}
        return found

    def printed_by(self, cell: str) -> Printed:
        if (printed := self._printed.get(cell)) is None:
            printed = self._printed[cell] = Printed(cell, self._conventions)
        return printed

    @cached_property
    def _conventions(self) -> Conventions:
        return conventions_of("\n".join([self._beginning, *(" | ".join(row.cells) for row in self._rows)]))
