"""Places a list's values in their records' own rows, each field in the column that it mostly stands in."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec import Struct

from chunkchef.service.answers.evidence.index import Index
from chunkchef.service.answers.evidence.labels import FULL_LIKENESS, fit, likeness
from chunkchef.service.answers.evidence.records import Claim, Record
from chunkchef.service.answers.evidence.rows import Hit, Role, Row, Table
from chunkchef.service.answers.evidence.sides import Side, Sides, side_named
from chunkchef.service.grounding.printed import Span, opposite

# A column is a field's own if the records whose row has a number there take it: all but this share,
# or all but one, and at least this many. One fewer will do if the column's name says so too.
MAX_STRAY_SHARE = 0.1
MIN_OWN_RECORDS = 3
# A field has at most a debit and a credit column.
MAX_OWN_COLUMNS = 2
# Of a value that a row prints again and again, only the first places are weighed.
MAX_PLACES = 64


class _Find(Struct, gc=False):
    """The places in its record's row that print a value."""

    row: Row
    claim: Claim
    spans: list[Span]
    columns: list[int]

    def hit(self, place: int = 0) -> Hit:
        return Hit(self.row, *self.spans[place])


class _Field:
    """One field in one table."""

    def __init__(self) -> None:
        self.finds: list[_Find] = []
        # Negative values, where the row prints them without the sign.
        self.unsigned: list[_Find] = []
        self.votes: Counter[int] = Counter()

    def settle(self, sides: Sides) -> list[_Find]:
        """The finds that stand where this field's do."""
        finds = [*self.finds, *self._signed_by_side(sides)]
        self.votes.update(column for find in finds for column in set(find.columns))
        if finds and (own_side := side_named(finds[0].claim.name)):
            finds = _on_side(finds, own_side, sides)
        if finds and (table := finds[0].row.table) and table.names:
            for column, votes in self.votes.most_common(MAX_OWN_COLUMNS):
                strays = {id(find) for find in _strays(finds, table.names, column, votes)}
                finds = [find for find in finds if id(find) not in strays]
        return finds

    def _signed_by_side(self, sides: Sides) -> list[_Find]:
        """Those on the one side that the answer makes negative: debit, or credit in a card's books."""
        if not self.unsigned:
            return []
        plain = Counter(sides.of(find.hit()) for find in self.finds if not opposite(find.claim.wanted))
        for side in Side:
            negated = [
                _find(find.row, find.claim, spans)
                for find in self.unsigned
                if (spans := [span for span in find.spans if sides.of(Hit(find.row, *span)) is side])
            ]
            # Money that only ever comes in is not negative.
            if len(negated) >= max(plain[side], 1) and (side is Side.DEBIT or plain[Side.DEBIT]):
                return negated
        return []


def place_in_rows(records: Sequence[Record], index: Index) -> None:
    fields: defaultdict[tuple[Table | None, str], _Field] = defaultdict(_Field)
    for record in records:
        if row := record.row:
            for claim in record.claims:
                if spans := row.printed.find(claim.wanted):
                    fields[row.table, claim.name].finds.append(_find(row, claim, spans))
                elif (unsigned := opposite(claim.wanted)) and (spans := row.printed.find(unsigned)):
                    fields[row.table, claim.name].unsigned.append(_find(row, claim, spans))
    used: set[tuple[int, int]] = set()
    for field in fields.values():
        for find in field.settle(index.sides):
            best = _best_place(find, field.votes, used, index.rows) if len(find.spans) > 1 else 0
            find.claim.hits = (find.hit(best),)
            used.add((find.row.index, find.spans[best][0]))


def drop_copies(records: Sequence[Record]) -> None:
    """A record that the answer gives twice, from a row that prints it once, is found only once."""
    by_row: defaultdict[int, list[Record]] = defaultdict(list)
    for record in records:
        if record.row and record.row.role is Role.DATA and len(record.claims) > 1 and not record.children:
            by_row[record.row.index].append(record)
    for sharers in (sharers for sharers in by_row.values() if len(sharers) > 1):
        seen: set[tuple[object, ...]] = set()
        for record in sharers:
            values = [(claim.name, claim.wanted, claim.hits) for claim in record.claims]
            mark = (*record.parent_claims[:1], *values, *(claim.wanted for claim in record.listed))
            if mark in seen:
                for claim in record.claims:
                    claim.hits = ()
            seen.add(mark)


def _find(row: Row, claim: Claim, spans: list[Span]) -> _Find:
    text, spans = row.printed.text, spans[:MAX_PLACES]
    lead = text.lstrip().startswith("|")
    return _Find(row, claim, spans, [text.count("|", 0, start) - lead for start, _ in spans])


def _on_side(finds: list[_Find], own: Side, sides: Sides) -> list[_Find]:
    """A credit is not printed by the debit column."""
    found = [
        {sides.of(find.hit(place)) for place in range(len(find.spans)) if find.claim.wanted.numbers}
        for find in finds
    ]
    if not any(own in each for each in found):
        return finds
    return [find for find, each in zip(finds, found, strict=True) if each != set(Side) - {own}]


def _strays(finds: list[_Find], names: list[str], column: int, votes: int) -> Iterator[_Find]:
    """The numbers found elsewhere in their row, although the field's own column has another."""
    if votes < MIN_OWN_RECORDS - 1 or column >= len(names):
        return
    strays = [
        find
        for find in finds
        if column not in find.columns and find.claim.wanted.numbers and find.row.has_number_in(column)
    ]
    share_allowed = (votes + len(strays)) * MAX_STRAY_SHARE
    if len(strays) <= share_allowed:
        yield from strays
    elif len(strays) == 1:
        # So few records prove little: a "Sale price" may stand in for the price.
        name, others = strays[0].claim.name, [names[at] for at in strays[0].columns if at < len(names)]
        elsewhere = max((likeness(name, other) for other in others), default=0)
        if elsewhere < FULL_LIKENESS and (
            votes >= MIN_OWN_RECORDS or likeness(name, names[column]) > elsewhere
        ):
            yield strays[0]


def _best_place(find: _Find, votes: Counter[int], used: set[tuple[int, int]], rows: Sequence[Row]) -> int:
    row, name = find.row, find.claim.name
    names = row.table.names if row.table else None

    def score(place: int) -> tuple[float, ...]:
        is_free, column = (row.index, find.spans[place][0]) not in used, find.columns[place]
        if not names:
            return fit(name, find.hit(place), rows), is_free
        return votes[column], likeness(name, names[column]) if column < len(names) else 0, is_free

    return max(range(len(find.spans)), key=score)
