"""Places a list's values in their records' own rows, each field in the column that it mostly stands in."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from chunkchef.service.answers.evidence.labels import fit, likeness
from chunkchef.service.answers.evidence.records import Claim, Record
from chunkchef.service.answers.evidence.rows import Hit, Row, Table
from chunkchef.service.answers.matching import Printed, Span

# A field keeps to a column if this many records, and this share of all, have it there.
MIN_SETTLED_RECORDS = 5
MIN_SETTLED_SHARE = 0.9
# Of a value that a row prints again and again, only the first places are weighed.
MAX_PLACES = 64


class _Votes:
    """For one field in one table, how many records have its value in each column."""

    def __init__(self) -> None:
        self.records = 0
        self.columns: defaultdict[int, int] = defaultdict(int)
        self._settled: int | None = None

    def settled(self) -> int:
        """The field's column, or -1."""
        if self._settled is None:
            column, count = max(self.columns.items(), key=lambda item: item[1])
            self._settled = (
                column if count >= max(MIN_SETTLED_RECORDS, self.records * MIN_SETTLED_SHARE) else -1
            )
        return self._settled


def place_in_rows(records: Sequence[Record], rows: Sequence[Row]) -> None:
    votes: defaultdict[tuple[Table | None, str], _Votes] = defaultdict(_Votes)
    found: list[tuple[Row, Claim, list[Span], list[int], _Votes]] = []
    for record in records:
        if row := record.row:
            text = row.printed.text
            lead = text.lstrip().startswith("|")
            for claim in record.claims:
                if spans := row.printed.find(claim.wanted)[:MAX_PLACES]:
                    columns = [text.count("|", 0, start) - lead for start, _ in spans]
                    vote = votes[row.table, claim.name]
                    vote.records += 1
                    for column in set(columns):
                        vote.columns[column] += 1
                    found.append((row, claim, spans, columns, vote))
    used: Counter[tuple[int, int]] = Counter()
    for row, claim, spans, columns, vote in found:
        best = _best_place(row, claim, spans, columns, vote, used, rows) if len(spans) > 1 else 0
        if vote.settled() in columns or not _is_contradicted(row, claim, vote.settled()):
            claim.hits = (Hit(row, *spans[best]),)
            used[row.index, spans[best][0]] += 1


def _best_place(
    row: Row,
    claim: Claim,
    spans: list[Span],
    columns: list[int],
    vote: _Votes,
    used: Counter[tuple[int, int]],
    rows: Sequence[Row],
) -> int:
    names = row.table.names if row.table else None

    def score(at: int) -> tuple[float, ...]:
        is_free, column = (row.index, spans[at][0]) not in used, columns[at]
        if not names:
            return fit(claim.name, Hit(row, *spans[at]), rows), is_free
        return (
            vote.columns[column],
            likeness(claim.name, names[column]) if column < len(names) else 0,
            is_free,
        )

    return max(range(len(spans)), key=score)


def _is_contradicted(row: Row, claim: Claim, column: int) -> bool:
    """Whether the field's own column holds another number. Nothing or zero there may mean debit or credit."""
    if column < 0 or not claim.wanted.numbers or not (row.table and row.table.names):
        return False
    cell = "".join(row.cells()[column : column + 1])
    return any(map(str.isdigit, cell)) and not Printed(cell).holds(0)
