"""Places the values that a record's own row does not print: above it, around it, or nowhere."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from chunkchef.service.answers.evidence.fields import place_field
from chunkchef.service.answers.evidence.index import MAX_ROWS_READ, Index, hits_in
from chunkchef.service.answers.evidence.labels import FULL_LIKENESS, fit, label_beside, likeness
from chunkchef.service.answers.evidence.records import Claim, Record
from chunkchef.service.answers.evidence.rows import Hit, Role, Row
from chunkchef.service.answers.evidence.wrapping import find_wrapped

# A field that this share of the records have in their own row, or own lines, is looked for nowhere else.
MIN_OWN_SHARE = 0.5
# Records are rows, and not blocks of lines, if their best line holds this many values on average.
MIN_VALUES_A_ROW = 1.5
MAX_CONTINUATION_ROWS = 4
# Fewer records do not show which fields are a row's own, so a row like it is taken for another record.
MIN_RECORDS_TO_JUDGE = 3
MIN_FIELDS_TO_JUDGE = 4


class Surroundings:
    """For the records of one list, after their own rows have been read."""

    def __init__(self, records: Sequence[Record], index: Index) -> None:
        self._records = records
        self._index = index
        self._anchors = sorted({record.row.index for record in records if record.row})
        self._anchor_set = set(self._anchors)
        self._anchors_in_block = Counter(index.rows[at].block for at in self._anchors)
        in_rows = sum(bool(claim.hits) for record in records for claim in record.claims)
        self._are_rows = in_rows >= MIN_VALUES_A_ROW * sum(record.row is not None for record in records)
        self._used = {claim.hits[0] for record in records for claim in record.claims if claim.hits}
        self._from_labels: defaultdict[str, list[tuple[Row, Claim]]] = defaultdict(list)

    def place(self) -> None:
        in_row = self._fields_mostly_found()
        loose: list[tuple[Record, Row, Claim]] = []
        for record in self._records:
            row, lacking = record.row, [claim for claim in record.claims if not claim.hits]
            is_row = bool(lacking and row and self._is_row(record, row))
            if is_row and _shares_one_number(record, in_row):
                record.row = None
                for claim in record.claims:
                    claim.hits = ()
                continue
            for claim in lacking:
                if not row:
                    self._place_without_row(record, claim)
                elif is_row or (record.children and claim.name in in_row and self._is_among_rows(row)):
                    self._place_beside_row(row, claim, is_own=claim.name in in_row or _has_column(row, claim))
                elif not self._place_in_block(row, claim):
                    loose.append((record, row, claim))
            for claim in record.listed:
                if not (record.row and self._place_in_block(record.row, claim)):
                    place_field(claim, self._index, self._anchor_set)
        in_block = self._fields_mostly_found() if loose else ()
        for record, row, claim in loose:
            if claim.name not in in_block:
                self._place_above(row, claim, is_listed=False)
            elif not (claim.wanted.numbers or claim.wanted.dates):
                self._inherit(record, row, claim)
        self._drop_stale_labels()

    def _fields_mostly_found(self) -> set[str]:
        claims = [claim for record in self._records if record.row for claim in record.claims]
        asked, found = (
            Counter(claim.name for claim in claims),
            Counter(claim.name for claim in claims if claim.hits),
        )
        return {name for name, count in found.items() if count >= asked[name] * MIN_OWN_SHARE}

    def _is_row(self, record: Record, row: Row) -> bool:
        if record.children:
            return False
        if self._is_among_rows(row):
            return True
        return self._are_rows and sum(bool(claim.hits) for claim in record.claims) >= len(record.claims) / 2

    def _is_among_rows(self, row: Row) -> bool:
        return row.table is not None and self._anchors_in_block[row.block] > 1

    def _place_without_row(self, record: Record, claim: Claim) -> None:
        """No row holds any of its values whole, but they may be wrapped or spelt otherwise."""
        place_field(claim, self._index, self._anchor_set)
        if claim.hits and len(record.claims) == 1:
            record.row = claim.hits[0].row

    def _place_beside_row(self, row: Row, claim: Claim, *, is_own: bool) -> None:
        wanted = claim.wanted
        if not is_own and row.label >= 0 and (hits := hits_in(self._index.rows[row.label], wanted)):
            claim.hits = (hits[0],)
            self._from_labels[claim.name].append((row, claim))
            return
        below = list(self._continuation(row, is_own=is_own))
        claim.hits = tuple(hit for other in below for hit in hits_in(other, wanted))[:1]
        if not claim.hits and not wanted.numbers:
            above = (
                self._index.rows[row.index - 1 : row.index] if row.index - 1 not in self._anchor_set else []
            )
            claim.hits = find_wrapped(wanted, [*above, row, *self._continuation(row, is_own=False)])
        claim.hits = claim.hits or self._filled_down(row, claim)
        if not claim.hits and not is_own:
            # A currency may be printed with the sums alone.
            self._place_above(row, claim, is_listed=not wanted.signs)

    def _continuation(self, row: Row, *, is_own: bool) -> Iterator[Row]:
        """The rows below that no record has. For one of the row's own fields, only part rows."""
        for other in self._index.rows[row.index + 1 : row.index + 1 + MAX_CONTINUATION_ROWS]:
            if other.index in self._anchor_set or other.block != row.block:
                return
            if len(self._anchors) < MIN_RECORDS_TO_JUDGE and _is_like(other, row):
                return
            if is_own and (not row.table or _filled(other) * 2 > _filled(row) or other.cells()[-1]):
                return
            yield other

    def _filled_down(self, row: Row, claim: Claim) -> tuple[Hit, ...]:
        """A value printed once for several rows, as a date or merged cell, whose cell is left blank."""
        if not (row.table and row.table.names):
            return ()
        places = self._index.holders(claim.wanted.keys)
        above = bisect_left(places, row.index) - 1
        if above < 0 or row.index - places[above] > MAX_ROWS_READ:
            return ()
        source = self._index.rows[places[above]]
        if source.table is not row.table or source.role is not Role.DATA:
            return ()
        for hit in hits_in(source, claim.wanted):
            column = source.column_at(hit.start)
            between = self._index.rows[source.index + 1 : row.index + 1]
            is_amount = claim.wanted.numbers and any(row.cells()[:column])
            if not is_amount and all(_is_blank(other, source, column) for other in reversed(between)):
                return (hit,)
        return ()

    def _place_in_block(self, row: Row, claim: Claim) -> bool:
        """Between the records before and after; best in the same paragraph, and beside a fitting label."""
        sheet = self._index.ranges[row.sheet]
        before, after = bisect_left(self._anchors, row.index), bisect_right(self._anchors, row.index)
        within = range(
            max(self._anchors[before - 1] + 1 if before else 0, sheet.start),
            min(self._anchors[after] if after < len(self._anchors) else sheet.stop, sheet.stop),
        )

        def score(hit: Hit) -> tuple[float, ...]:
            label = round(fit(claim.name, hit, self._index.rows))
            return hit not in self._used, hit.row.block == row.block, label, -abs(hit.row.index - row.index)

        hits = [
            hit for hit in self._index.hits(claim.wanted, within, row.index) if not self._is_foreign(hit, row)
        ]
        claim.hits = (max(hits, key=score),) if hits else self._index.wrapped(claim.wanted, within)
        self._used.update(claim.hits)
        return bool(claim.hits)

    def _is_foreign(self, hit: Hit, row: Row) -> bool:
        """Whether it is in the paragraph of another record."""
        return hit.row.block != row.block and hit.row.block in self._anchors_in_block

    def _place_above(self, row: Row, claim: Claim, *, is_listed: bool) -> None:
        """In a heading, label, header or other text of the same file: the nearest above, or else below."""
        places, rows = self._index.places(claim.wanted), self._index.rows
        at = bisect_left(places, row.index)
        for other in (*reversed(places[max(at - MAX_ROWS_READ, 0) : at]), *places[at : at + MAX_ROWS_READ]):
            source = rows[other]
            is_sibling = is_listed and source.table is row.table and source.role is Role.DATA
            if source.sheet is not row.sheet or is_sibling or (is_listed and other in self._anchor_set):
                continue
            if hits := hits_in(source, claim.wanted):
                claim.hits = (hits[0],)
                self._from_labels[claim.name].append((row, claim))
                return

    def _inherit(self, record: Record, row: Row, claim: Claim) -> None:
        """Words that most records print themselves hold for those below, until their label comes again."""
        rows, places = self._index.rows, self._index.places(claim.wanted)
        above = bisect_left(places, row.index) - 1
        if above < 0 or (source := rows[places[above]]).sheet is not row.sheet:
            return
        last = next((child.row for child in record.children if child.row), row)
        for hit in hits_in(source, claim.wanted)[:1]:
            label = label_beside(hit).strip()
            between = source.start + hit.end, max(last.start, row.start + len(row.printed.text))
            if not any(map(str.isalpha, label)) or row.sheet.raw.find(label, *between) < 0:
                claim.hits = (hit,)
                self._from_labels[claim.name].append((row, claim))

    def _drop_stale_labels(self) -> None:
        """A row under "Unit 560" does not print unit 118, though an earlier or later label does."""
        for claims in self._from_labels.values():
            labels = {
                claim.hits[0].row.index: claim.wanted
                for row, claim in claims
                if claim.hits[0].row.index == row.label
            }
            order = sorted(labels)
            for row, claim in claims:
                current = bisect_left(order, row.index) - 1
                if current < 0 or labels[order[current]] == claim.wanted:
                    continue
                label, source = self._index.rows[order[current]], claim.hits[0].row
                is_in_force = label.sheet is row.sheet and not label.index <= source.index < row.index
                if (
                    is_in_force
                    and source.role is label.role
                    and (source.role is Role.LABEL or source.index in labels)
                ):
                    claim.hits = ()


def _shares_one_number(record: Record, own_fields: set[str]) -> bool:
    """Whether a single figure is all that ties the record to its row, as chance may to an invented one."""
    found = [claim for claim in record.claims if claim.hits]
    own = sum(claim.name in own_fields for claim in record.claims)
    return own >= MIN_FIELDS_TO_JUDGE and len(found) == 1 and bool(found[0].wanted.numbers)


def _has_column(row: Row, claim: Claim) -> bool:
    """Whether the row has a number under the field's own name."""
    names = (row.table and row.table.names) or ()
    return bool(claim.wanted.numbers) and any(
        likeness(claim.name, name) >= FULL_LIKENESS and row.has_number_in(at) for at, name in enumerate(names)
    )


def _is_like(row: Row, other: Row) -> bool:
    """Whether both have words, figures and gaps in the same columns."""
    first, second = ([(bool(cell), cell[:1].isalpha()) for cell in it.cells()] for it in (row, other))
    return first == second


def _filled(row: Row) -> int:
    return sum(map(bool, row.cells()))


def _is_blank(row: Row, source: Row, column: int) -> bool:
    """Whether `row` leaves the column as `source` filled it. HTML leaves a merged cell out."""
    if row.table is not source.table or row.role is Role.HEADER:
        return True
    cells = row.cells()
    return len(cells) < len(source.cells()) or "".join(cells[column : column + 1]) in ("", '"', "〃")
