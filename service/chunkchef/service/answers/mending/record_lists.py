"""One list of an answer, held against its rows: its misread records, its copies and its inventions."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence

from chunkchef.service.answers.mending import prompts
from chunkchef.service.answers.mending.fields import HABIT_SHARE, ListFields, cells_of, prints
from chunkchef.service.answers.mending.further_rows import FurtherRows
from chunkchef.service.answers.mending.slips import Slip, slips_in
from chunkchef.service.answers.mending.state import Source
from chunkchef.service.answers.mending.tallies import tallies_of
from chunkchef.service.answers.mending.titles import columns_named, has_value
from chunkchef.service.answers.mending.wanted_tables import fits_columns, is_element
from chunkchef.service.answers.values import identity
from chunkchef.service.documents import Role
from chunkchef.service.grounding.left_out import uncited_rows
from chunkchef.service.grounding.paths import Value, field_steps, value_at
from chunkchef.service.grounding.printed import whole_key
from chunkchef.service.grounding.records import Claim, ListPath, Record
from chunkchef.service.grounding.rows import Hit, IndexedRow

# A list sums its rows up if this share of the rows without a record of their own belong to one.
MIN_GATHERED_SHARE = 0.8
# A list gives several records for a row if more than this share of its rows have several.
MIN_SHARING_SHARE = 0.5
MIN_REPEATED_FIELDS = 3
# One row shows no habit.
MIN_HABIT_ROWS = 2


class RecordList:
    def __init__(
        self, records: Sequence[Record], path: ListPath, source: Source, known: Container[str]
    ) -> None:
        self.records = [record for record in records if record.claims]
        self._index, self._answer = source.index, source.answer
        self.on_row = Counter([record.row for record in self.records if record.row])
        # Records that equal an earlier one, from a row that prints them once.
        self.copies = self._copies()
        if self.copies and self._are_copies_counted():
            self.records, self.copies = [it for it in self.records if it not in self.copies], {}
        originals = [record for record in self.records if record not in self.copies]
        self.fields = ListFields(originals, path, source, known)
        # The rows that its records sum up, if it is a list such as the total for each payee.
        self.gathered = self._gathered_rows(source.subject.prompt)
        if self.gathered:
            self.fields.looked_up.clear()
        elif self._is_made_up():
            self.fields.looked_up = self.fields.copied
        self.slips: defaultdict[Record, list[Slip]] = defaultdict(list)
        self.further_rows = FurtherRows(originals, self.fields, source.index)
        for slip in slips_in(originals, self.fields, self.further_rows, source.index):
            self.slips[slip.record].append(slip)
        settled = {record.row for record in originals if record not in self.slips} if self.slips else set()
        # Records that no row explains.
        self.strays = {record for record in self.slips if not self._is_explained(record, settled)}
        self.explained = [it for it in originals if it not in self.strays]

    @property
    def comes_from_rows(self) -> bool:
        return bool(self.fields.looked_up)

    @property
    def shares_rows(self) -> bool:
        """Whether it is meant to give several records for a row, as one for each month's column."""
        rows = Counter([record.row for record in self.records if record not in self.copies])
        return sum(count > 1 for count in rows.values()) > max(len(rows) * MIN_SHARING_SHARE, 1)

    def own_lines(self) -> Iterator[IndexedRow]:
        """A number found in another record's line may have one of its own, with more of its record."""
        index = self._index
        for record, claim in (value for field in self.fields.looked_up.values() for value in field.elsewhere):
            if claim.hits and claim.hits[0].row in self.on_row and index.wanted(claim).numbers:
                others = (index.holding(it) for it in record.claims if it.key != claim.key)
                shared = Counter(at for rows in others for at in rows & index.holding(claim))
                yield from (
                    index.rows[at] for at, count in shared.items() if count > 1 and not index.rows[at].table
                )

    def untaken_cells(self) -> Iterator[tuple[Record, Hit]]:
        """One element of XML may hold several records. Each value under a field's name must be in one."""
        for row in (row for row in self.on_row if row.row.verbatim and len(set(row.names)) < len(row.names)):
            cells = {name: field.titled_cells(row) for name, field in self.fields.looked_up.items()}
            if (
                sum(len({it.column_name for it in own}) < len(own) for own in cells.values())
                >= MIN_REPEATED_FIELDS
            ):
                records = [record for record in self.records if record.row is row]
                claims = [claim for record in records for claim in record.claims]
                for name, cell in ((name, cell) for name, own in cells.items() for cell in own):
                    if not any(it.name == name and prints(cell, it, self._index) for it in claims):
                        yield records[0], cell

    def untaken_values(self) -> Iterator[tuple[Record, Hit]]:
        """Where each value of a form is a record: those of a label that nearly always gives one."""
        if len(self.on_row) == self.on_row.total() or not (self.comes_from_rows and self.shares_rows):
            return
        rows = {it.row: it for it in self.explained if it.row and it.row.row.verbatim and it.row.names}
        claimed = {(hit.row, hit.cell) for it in self.records for claim in it.claims for hit in claim.hits}
        columns: defaultdict[Hashable, list[Hit]] = defaultdict(list)
        for cell in (it for row in rows for it in cells_of(row) if it.column_name and has_value(it.text)):
            if cell.row.names.count(cell.column_name) == 1:
                columns[cell.row.table, cell.column_name].append(cell)
        for cells in columns.values():
            untaken = [it for it in cells if (it.row, it.cell) not in claimed]
            if len(cells) - len(untaken) >= max(
                min(len(cells) * HABIT_SHARE, len(cells) - 1), MIN_HABIT_ROWS
            ):
                yield from ((rows[it.row], it) for it in untaken)

    def value_of(self, record: Record) -> Value:
        return value_at(self._answer, field_steps(record.field))

    def _copies(self) -> dict[Record, Record]:
        """Each with its original."""
        if len(self.on_row) == self.on_row.total():
            return {}
        copies = {}
        originals: dict[Hashable, Record] = {}
        for record in self.records:
            row = record.row
            if row and self.on_row[row] > 1 and _is_entry(row) and not is_group(record):
                mark = row, record.field.rpartition("[")[0], identity(self.value_of(record))
                original = originals.setdefault(mark, record)
                if original is not record and any(
                    len(self._index.hits(row, it)) == 1 for it in record.claims
                ):
                    copies[record] = original
        return copies

    def _are_copies_counted(self) -> bool:
        """Whether each row has as many records as one of its cells says, as for "one label for each unit"."""
        columns = [
            {at for at, cell in enumerate(row.cells) if whole_key(count) in self._index.readings[cell]}
            for row, count in self.on_row.items()
        ]
        counting = set.intersection(*columns)
        if len(set(self.copies.values())) == 1:
            # A single line of two pieces that is given twice, each time with its quantity, is a copy.
            original = next(iter(self.copies.values()))
            counting -= {hit.cell for it in original.claims if it.key != "+1" for hit in it.hits}
            # Nor is the second of two lines counted by its position.
            if quantities := columns_named("quantity", original.row.names if original.row else ()):
                counting &= set(quantities)
        return bool(counting)

    def _gathered_rows(self, prompt: str) -> set[IndexedRow]:
        if any(record.children for record in self.records):
            return set()
        index, tables = self._index, {row.table for row in self.on_row}
        free = (row for row in index.rows if row not in self.on_row and row.table in tables)
        spare = {
            row.at for row in uncited_rows(free, index.repeated) if row.role is Role.RECORD or is_element(row)
        }
        has_unfound = any(field.unfound for field in self.fields.all.values())
        if not spare or (not has_unfound and all(map(self._has_own_numbers, self.records[:1]))):
            return set()
        groups: list[set[int]] = []
        seen, asks_sums = set(), prompts.SUMS.search(prompt)
        for record in self.records:
            labels = [it for it in record.claims if it.hits and not index.wanted(it).numbers]
            if (mark := tuple([label.key for label in labels])) in seen:
                return set()
            if labels and record.row:
                seen.add(mark)
                rows = frozenset.intersection(*(frozenset(index.holding(it)) for it in labels))
                # One of the rows may print their count by chance.
                is_count = {it.key for it in record.claims if it not in labels} == {whole_key(len(rows))}
                if is_count or not self._has_own_numbers(record):
                    groups.append(
                        {at for at in spare & rows if asks_sums or index.rows[at].cells != record.row.cells}
                    )
        gathered = set().union(*groups)
        several = sum(map(bool, groups))
        is_general = (
            several > 1 or 2 * several >= len(self.records) or (asks_sums and self._are_sums(gathered))
        )
        if is_general and len(gathered) >= len(spare) * MIN_GATHERED_SHARE:
            return {index.rows[at] for at in gathered}
        return set()

    def _are_sums(self, gathered: set[int]) -> bool:
        """Whether what is not printed is the sum of a column of those rows."""
        unfound = [value for field in self.fields.copied.values() for value in field.unfound]
        rows = [
            *(self._index.rows[at] for at in gathered),
            *{record.row for record, _ in unfound if record.row},
        ]
        return tallies_of(rows).issuperset(claim.key for _, claim in unfound)

    def _has_own_numbers(self, record: Record) -> bool:
        """Whether its numbers are those of its row. A sum is not, and neither is nothing."""
        numbers = [it for it in record.claims if self._index.wanted(it).numbers]
        return bool(numbers) and all(it.hits for it in numbers)

    def _is_made_up(self) -> bool:
        """Whether its fields are the columns of a table, which prints next to none of its values."""
        fields = self.fields.copied.values()
        if 2 * sum(len(field.unfound) for field in fields) <= sum(len(field.values) for field in fields):
            return False
        rows = {row.names for row in self._index.rows if row.role is Role.RECORD}
        return len(self.fields.looked_up) <= 1 and any(
            fits_columns(list(self.fields.copied), it) for it in rows
        )

    def _is_explained(self, record: Record, settled: Container[IndexedRow | None]) -> bool:
        if record.row is None or is_group(record):
            return record.row is not None
        if record.row in settled and not self.shares_rows:
            return False
        slips = [slip for slip in self.slips[record] if slip.claim]
        wrong = {slip.claim for slip in slips}
        held = [it for it in record.claims if it.name in self.fields.looked_up and it not in wrong]
        near = sum(
            slip.is_misplaced or any(self.fields.near_cells(record, slip.claim))
            for slip in slips
            if slip.claim
        )
        if len(held) + near > len(slips) - near:
            return True
        return len(held) >= len(slips) and self._single_out_a_row(held)

    def _single_out_a_row(self, claims: Iterable[Claim]) -> bool:
        """The row "A-1 | 7.50" has the words of "A-7" too, so a whole cell counts first."""
        index, words = self._index, (claim for claim in claims if isinstance(claim.value, str))
        holders = [set(index.with_whole_cell(claim) or index.holding(claim)) for claim in words]
        return bool(holders) and len(set.intersection(*holders)) == 1


def _is_entry(row: IndexedRow) -> bool:
    return row.role in (Role.RECORD, Role.SUM) or (row.role is Role.TEXT and row.line_shape().count("9") > 1)


def is_group(record: Record) -> bool:
    """Whether it gathers the records of other rows, as an account does."""
    return any(child.row not in (None, record.row) or is_group(child) for child in record.children)
