"""Tables that gave no record, although they look like the records that are wanted."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from chunkchef.service.answers.mending.state import Coverage
from chunkchef.service.answers.schema_graph import CACHED_SCHEMAS, Shape, shape_of
from chunkchef.service.documents import Role
from chunkchef.service.grounding.labels import likeness
from chunkchef.service.grounding.left_out import uncited_rows
from chunkchef.service.grounding.paths import dotted_key
from chunkchef.service.grounding.records import ListPath
from chunkchef.service.grounding.rows import IndexedRow

# A column is a field's if its title has about half of the words of the field's name.
MIN_TITLE_LIKENESS = 0.45
# The share of a list's fields that must have a column: if it has records from elsewhere, and if it has none.
MIN_SHARE_BESIDE_RECORDS = 0.75
MIN_SHARE_IF_EMPTY = 0.5
MIN_NAMED_FIELDS = 2
# Without fitting titles, it takes this many rows to be a list, unless a sum follows them.
MIN_UNTITLED_ROWS = 3
# Words and amounts are in any table. It takes a third kind of column to know one by them.
MIN_COLUMN_KINDS = 3
SAMPLED_ROWS = 9
# A schema may refer to itself, so only this many of its places are searched for lists.
MAX_SCHEMA_PLACES = 500

_WORDS = re.compile(r"[^\W\d]+(?:[ .,&'-]+[^\W\d]+)*\.?")
_DIGITS = re.compile(r"\d+(?:,\d{3})*")
_ANY_RECORDS = re.compile(
    r"$|.*(?:items|rows|records|lines|entries|transactions|results|data)$", re.IGNORECASE
)


class WantedList(NamedTuple):
    names: tuple[str, ...] = ()
    # How many of its fields are numbers.
    numbers: int = 0


class WantedRows(NamedTuple):
    # For a list that has records from other tables, and for one that has none.
    further: list[IndexedRow]
    unanswered: list[IndexedRow]


def fits_columns(
    names: Sequence[str], titles: Sequence[str], share: float = MIN_SHARE_BESIDE_RECORDS
) -> bool:
    fits = [[likeness(name, title) >= MIN_TITLE_LIKENESS for title in titles] for name in names]
    matched = min(sum(map(any, fits)), sum(map(any, zip(*fits, strict=True))))
    return matched >= max(len(names) * share, MIN_NAMED_FIELDS)


def wanted_rows(
    rows: Sequence[IndexedRow], coverages: Sequence[Coverage], schema: str, whole: bool
) -> WantedRows:
    """Unless `rows` and `coverages` are those of a `whole` file, an empty list may be filled elsewhere."""
    filled = {path: names for coverage in coverages for path, names in coverage.lists.items()}
    empty = [wanted for path, wanted in _lists_in(schema).items() if path not in filled]
    keys = (key for coverage in coverages for key in coverage.empty_keys)
    if not filled and not empty and any(map(_ANY_RECORDS.match, keys)):
        empty = [WantedList()]
    found, empty = WantedRows([], []), empty if whole else []
    cited = {id_ for coverage in coverages for id_ in coverage.cited}
    # Lines have no titles, so they count only where nothing else gave a record.
    searched = rows if empty and not filled else [row for row in rows if row.table]
    if not (empty or any(filled.values())) or not (tables := list(_untouched_tables(searched, cited))):
        return found
    taken = frozenset().union(*(coverage.taken for coverage in coverages))
    sources = _by_table(row for row in rows if row.row.id in taken and row.table)
    kinds = [_kinds_of_columns(table) for table in sources.values()]
    for table in tables:
        if any(fits_columns(wanted.names, table[0].names, MIN_SHARE_IF_EMPTY) for wanted in empty):
            found.unanswered.extend(table)
        elif any(fits_columns(names, table[0].names) for names in filled.values()) or _has_columns(
            table, kinds
        ):
            found.further.extend(table)
    if not filled and not found.unanswered:
        summed = {row for row, following in pairwise(rows) if following.role is Role.SUM}
        # A row or two may hold the fields outside lists, if there are any.
        has_lone_values = any(coverage.lone_values for coverage in coverages)
        fitting = [
            table
            for table in tables
            for least in [MIN_UNTITLED_ROWS if has_lone_values and table[-1] not in summed else 1]
            if any(_fits_by_shape(wanted, table, least) for wanted in empty)
        ]
        if fitting:
            found.unanswered.extend(sorted(fitting, key=len)[-1])
    return found


def _untouched_tables(rows: Sequence[IndexedRow], cited: set[int]) -> Iterator[list[IndexedRow]]:
    """The records of each table of which no row is cited, and each run of uncited lines that look alike."""
    touched = {row.table for row in rows if row.row.id in cited and row.role is Role.RECORD}
    tables = _by_table(
        row
        for row in uncited_rows(rows, cited)
        if (row.table not in touched and row.role is Role.RECORD) or not (row.table or row.role is Role.SUM)
    )
    lines = tables.pop(None, [])
    yield from tables.values()
    cited_lines = (row for row in rows if row.row.id in cited and not row.table and row.role is Role.RECORD)
    endings = {row.line_shape()[-2:] for row in cited_lines}
    for (_, ending), run in groupby(lines, lambda row: (id(row.block), row.line_shape()[-2:])):
        if ending not in endings:
            yield list(run)


def _by_table(rows: Iterable[IndexedRow]) -> dict[Hashable, list[IndexedRow]]:
    tables: defaultdict[Hashable, list[IndexedRow]] = defaultdict(list)
    for row in rows:
        tables[row.table].append(row)
    return tables


def _kinds_of_columns(table: Sequence[IndexedRow]) -> Counter[str]:
    """How many columns mostly have cells of each pattern, such as `9/9/9` or `a9`."""
    patterns: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in table[:: len(table) // SAMPLED_ROWS + 1]:
        for column, cell in enumerate(row.cells):
            if cell:
                patterns[column][_DIGITS.sub("9", _WORDS.sub("a", cell)).lstrip("-")] += 1
    return Counter(counts.most_common(1)[0][0] for counts in patterns.values())


def _has_columns(table: Sequence[IndexedRow], kinds: Sequence[Counter[str]]) -> bool:
    """Whether the table goes on from one that was taken, under other titles or none."""
    if not table[0].table or len(table) < MIN_UNTITLED_ROWS:
        return False
    own = _kinds_of_columns(table)
    return any(len(wanted) >= MIN_COLUMN_KINDS and wanted <= own for wanted in kinds)


def _fits_by_shape(wanted: WantedList, table: list[IndexedRow], least_rows: int) -> bool:
    """For a table without titles, or with titles in a language that we do not know."""
    if wanted.names and not wanted.numbers:
        return False
    least = max(wanted.numbers - 1, 1) if table[0].table else max(wanted.numbers, 2)
    shapes = (row.line_shape() for row in table)
    return sum(shape.count("9") >= least for shape in shapes) >= max(len(table) / 2, least_rows)


@lru_cache(maxsize=CACHED_SCHEMAS)
def _lists_in(schema: str) -> dict[ListPath, WantedList]:
    """The arrays of objects that the schema describes."""
    fields: defaultdict[ListPath, dict[str, bool]] = defaultdict(dict)
    places: list[tuple[Shape, ListPath, str]] = [(shape_of(schema), (), "")]
    for at, (shape, path, name) in enumerate(places):
        if at >= MAX_SCHEMA_PLACES:
            break
        if shape.is_derived:
            continue
        if "array" in shape.types:
            places.append((shape.member(None), (*path, name), ""))
        elif shape.keys:
            places += [(shape.member(key), path, name + dotted_key(key)) for key in shape.keys]
        elif path and name and not shape.is_choice and "boolean" not in shape.types:
            fields[path][name] = not shape.types.isdisjoint(("number", "integer"))
    return {path: WantedList(tuple(names), sum(names.values())) for path, names in fields.items()}
