"""Places the values that a record's main row does not print.

Each field is sought ever farther away, until most of its values are found. The rest are then held to
that reach: an amount that the other records have in their own rows is not found in a distant one.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial

from chunkchef.service.grounding.index import ExcerptIndex
from chunkchef.service.grounding.lone_fields import place_lone_field
from chunkchef.service.grounding.other_rows import MIN_RECORDS_TO_JUDGE, ClaimInRecord, OtherRows, word_before
from chunkchef.service.grounding.records import Record
from chunkchef.service.grounding.rows import Hit

# Most of a field's values: this share, or all but one.
MOST_SHARE = 0.8
# One value may stand near its row by chance.
MIN_FOUND_OUTSIDE = 2
# A record with this many fields that rows print needs more than one number in common with its row.
MIN_FIELDS_TO_JUDGE = 4

# By the field's name and the kind of record: its table or, among lines of text, the names of its fields.
_Fields = dict[tuple[str, Hashable], list[ClaimInRecord]]


def place_in_surroundings(records: Sequence[Record], index: ExcerptIndex) -> None:
    fields: _Fields = defaultdict(list)
    for record in records:
        if row := record.row:
            kind = row.table or tuple([claim.name for claim in record.claims])
            for claim in record.claims:
                fields[claim.name, kind].append(ClaimInRecord(claim, record, row))
    in_rows = {name for (name, _), values in fields.items() if _are_most_found(values, least=1)}
    for record in (record for record in records if record.row and _is_invented(record, in_rows)):
        record.row = None
        for claim in record.claims:
            claim.contradict()
    other_rows = OtherRows(records, index)
    scattered = {field for field, values in fields.items() if not _place_close_by(values, other_rows)}
    gathering = set()
    for (name, kind), values in fields.items():
        if (name, kind) in scattered:
            _search(values, other_rows.anywhere)
            found = {value.claim.key for value in values if value.claim.hits}
            if len(found) >= MIN_RECORDS_TO_JUDGE and not values[0].row.table:
                gathering.add(kind)
    # Where records gather their values from all over a text, no line is truly theirs.
    gathered = {field: values for field, values in fields.items() if field[1] in gathering}
    for values in (values for field, values in gathered.items() if field not in scattered):
        _search(values, partial(other_rows.in_other_passage, words_before=_words_before(values)))
    for record in {value.record for values in gathered.values() for value in values}:
        record.further_rows += other_rows.printed_again(record)
    _place_spread_records(fields, other_rows)
    # No row holds any value of these whole, but they may be wrapped.
    for claim in (claim for record in records if not record.row for claim in record.claims):
        if not claim.is_contradicted:
            place_lone_field(claim, index, other_rows.owners)


def _place_close_by(values: list[ClaimInRecord], other_rows: OtherRows) -> bool:
    """Whether most of the field's values are in or around their records' rows."""
    is_settled = _are_most_found(values, least=1)
    # Among lines of text, one record of a kind does not show that its kind takes two lines.
    nearby = partial(other_rows.nearby, in_entries=bool(values[0].row.table) or len(values) > 1)
    for find in (other_rows.above, nearby, other_rows.in_joined_row):
        if not is_settled:
            _search(values, find)
            if find == other_rows.above:
                other_rows.contradict_other_groups(values)
            is_settled = _are_most_found(values, least=MIN_FOUND_OUTSIDE)
    if is_settled:
        _place_exceptions(values, other_rows)
    return is_settled


def _place_exceptions(values: list[ClaimInRecord], other_rows: OtherRows) -> None:
    """Unlike the others, a record may have the value in a note below, or share an earlier record's."""
    cited = {value.claim.hits[0].row for value in values if value.claim.hits}
    _search(values, other_rows.filled_down)
    _search(values, partial(other_rows.in_rest_of_row, cited=cited))
    earlier = None
    for value in sorted(values, key=lambda value: value.row.at):
        if value.claim.hits:
            earlier = value
        elif earlier and not value.claim.is_contradicted and other_rows.still_holds(earlier, value):
            value.claim.hits = earlier.claim.hits


def _place_spread_records(fields: _Fields, other_rows: OtherRows) -> None:
    """Records that are laid out unlike the others of their table. A misreading seldom hits two values."""
    missing: defaultdict[Record, list[ClaimInRecord]] = defaultdict(list)
    for values in fields.values():
        unfound = [value for value in values if not (value.claim.hits or value.claim.is_contradicted)]
        for value in unfound if len(unfound) < len(values) else ():
            missing[value.record].append(value)
    for values in missing.values():
        if values[0].row.table and len(values) > 1:
            _search(values, partial(other_rows.nearby, in_entries=False))
            if sum(bool(value.claim.hits) for value in values) > 1:
                _search([it for it in values if isinstance(it.claim.value, str)], other_rows.anywhere)


def _words_before(values: list[ClaimInRecord]) -> set[str]:
    return {word_before(value.claim.hits[0]) for value in values if value.claim.hits} - {""}


def _search(values: list[ClaimInRecord], find: Callable[[ClaimInRecord], tuple[Hit, ...]]) -> None:
    for value in values:
        if not (value.claim.hits or value.claim.is_contradicted):
            value.claim.hits = find(value)


def _are_most_found(values: list[ClaimInRecord], least: int) -> bool:
    found = sum(bool(value.claim.hits) for value in values)
    return found >= max(least, min(len(values) * MOST_SHARE, len(values) - 1))


def _is_invented(record: Record, in_rows: set[str]) -> bool:
    """Whether a single number is all that ties the record to its row, as chance may."""
    found = [claim.value for claim in record.claims if claim.hits]
    if len(found) > 1 or any(isinstance(value, str) for value in found) or record.children:
        return False
    return sum(claim.name in in_rows for claim in record.claims) >= MIN_FIELDS_TO_JUDGE
