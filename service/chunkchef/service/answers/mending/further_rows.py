"""Records that take several rows of a table, as where the amounts stand on a description's last line."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile

from chunkchef.service.answers.mending.fields import HABIT_SHARE, ListField, ListFields, cells_of, is_claimed
from chunkchef.service.documents import Role
from chunkchef.service.grounding.alignment import MAX_RECORD_LINES
from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.multi_row_records import MAX_ROWS_TO_MAIN
from chunkchef.service.grounding.records import Claim, Record
from chunkchef.service.grounding.rows import Hit, IndexedRow

_ABOVE, _BELOW = -1, 1


class FurtherRows:
    """Those of one list. They are all above their main rows or all below, as the values show."""

    def __init__(self, records: Sequence[Record], fields: ListFields, index: ExcerptIndex) -> None:
        self._rows = index.rows
        self._main_rows = {record.row for record in records if record.row and record.row.names}
        self._side = self._side_of(fields)
        self._of_record = {it: self.of(it.row) for it in records if it.row} if self._side else {}

    def of(self, row: IndexedRow) -> list[IndexedRow]:
        if self._side == _ABOVE:
            beside = self._rows[max(row.at - MAX_RECORD_LINES, 0) : row.at][::-1]
        else:
            beside = self._rows[row.at + 1 : row.at + 1 + MAX_RECORD_LINES] if self._side else []
        return list(takewhile(lambda it: self._goes_with(it, row), beside))

    def passed_over(self, field: ListField) -> Iterator[tuple[Record, Claim | None, Hit]]:
        """Their cells that are the field's, where the record has no value or one from elsewhere."""
        claims = dict(field.values) if self._side else {}
        usual = self._usual_columns(field)
        for record, rows in self._of_record.items():
            claim = claims.get(record)
            is_foreign = claim and claim.hits and claim.hits[0].row not in (record.row, *rows)
            if claim is None or (usual and is_foreign):
                columns = usual or _blank_titled_columns(field, record)
                cells = (it for row in rows for it in cells_of(row) if it.cell in columns)
                yield from ((record, claim, it) for it in cells if it.text and not is_claimed(record, it))

    def _usual_columns(self, field: ListField) -> set[int]:
        """Where the field stands in these rows, if it is its habit to stand in them."""
        columns = [
            claim.hits[0].cell
            for record, claim in field.elsewhere
            if claim.hits and claim.hits[0].row in self._of_record.get(record, ())
        ]
        count = len(field.values)
        return set(columns) if len(columns) >= min(count * HABIT_SHARE, count - 1) else set()

    def _side_of(self, fields: ListFields) -> int | None:
        sides = Counter(
            _BELOW if place.at > row.at else _ABOVE
            for field in fields.looked_up.values()
            for record, claim in field.elsewhere
            if claim.hits and (row := record.row)
            if abs((place := claim.hits[0].row).at - row.at) <= MAX_ROWS_TO_MAIN
            and self._goes_with(place, row)
        )
        if sides:
            return sides.most_common(1)[0][0]
        # No value was taken from them, but a table cannot begin with the rest of a row.
        first = min((row.at for row in self._main_rows), default=0)
        above = [row.role for row in self._rows[max(first - 2, 0) : first]]
        return _ABOVE if above == [Role.HEADER, Role.FRAGMENT] else None

    def _goes_with(self, row: IndexedRow, main: IndexedRow) -> bool:
        """A description on a line of its own may be marked as a label, or be the record's heading."""
        if row.role is Role.HEADING:
            return row.at == main.at - 1
        is_free = row not in self._main_rows and row.role not in (Role.HEADER, Role.SUM)
        return is_free and bool(main.table) and row.table == main.table and not row.is_like(main)


def _blank_titled_columns(field: ListField, record: Record) -> set[int]:
    """Those under the field's name, if the main row leaves them all blank."""
    cells = field.titled_cells(record.row)
    return set() if any(it.text for it in cells) else {it.cell for it in cells}
