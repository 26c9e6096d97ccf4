"""Tables that gave no record, although they look like the records that are wanted."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence, Set
from itertools import groupby, pairwise
from typing import NamedTuple

from chunkchef.service.answers.mending.fields import fields_in
from chunkchef.service.answers.mending.state import Coverage
from chunkchef.service.answers.mending.titles import MIN_TITLE_LIKENESS, has_value, title_fit, titles_in
from chunkchef.service.documents import Role
from chunkchef.service.grounding.left_out import uncited_rows
from chunkchef.service.grounding.rows import IndexedRow

# The share of a list's fields that must have a column: if it has records from elsewhere, and if it has none.
MIN_SHARE_BESIDE_RECORDS = 0.75
MIN_SHARE_IF_EMPTY = 0.5
MIN_NAMED_FIELDS = 2
# Without fitting titles, it takes this many rows to be a list, unless a sum follows them.
MIN_UNTITLED_ROWS = 3
# Words and amounts are in any table. It takes a third kind of column to know one by them.
MIN_COLUMN_KINDS = 3
SAMPLED_ROWS = 9

_WORDS = re.compile(r"[^\W\d]+(?:[ .,&'-]+[^\W\d]+)*\.?")
_DIGITS = re.compile(r"\d+(?:,\d{3})*")
_AMOUNT = re.compile(r"(?<![\d.,])\d{1,3}(?:[.,]?\d{3}){0,4}[.,]\d\d(?=[^\d%]{0,4}$)")
ANY_RECORDS = re.compile(
    r"$|.*(?:items|rows|records|lines|entries|transactions|results|data)$", re.IGNORECASE
)


class WantedRows(NamedTuple):
    # For a list that has records from other tables, and for one that has none.
    further: list[IndexedRow]
    unanswered: list[IndexedRow]


def fits_columns(
    names: Collection[str], titles: Sequence[str], share: float = MIN_SHARE_BESIDE_RECORDS
) -> bool:
    fits = [[title_fit(name, title) >= MIN_TITLE_LIKENESS for title in titles] for name in names]
    matched = min(sum(map(any, fits)), sum(map(any, zip(*fits, strict=True))))
    return matched >= max(len(names) * share, MIN_NAMED_FIELDS)


def wanted_rows(
    rows: Sequence[IndexedRow], coverages: Sequence[Coverage], schema: str, whole: bool
) -> WantedRows:
    """Unless `rows` and `coverages` are those of a `whole` file, an empty list may be filled elsewhere."""
    filled = {path: names for coverage in coverages for path, names in coverage.lists.items()}
    empty = [names for path, names in fields_in(schema).items() if path and path not in filled]
    keys = [key for coverage in coverages for key in coverage.empty_keys if ANY_RECORDS.match(key)]
    # The names of groups whose lists are empty are no records.
    has_records = any(len(names) > 1 or not any("[" in key for key in keys) for names in filled.values())
    if keys and not (has_records or empty):
        empty = [{}]
    found, empty = WantedRows([], []), empty if whole else []
    cited = {id_ for coverage in coverages for id_ in coverage.cited}
    taken = frozenset().union(*(coverage.taken for coverage in coverages))
    # A total or a discount that was read from the foot of a table does not excuse an empty list.
    touching = cited if has_records else taken
    tables = list(_untouched_tables(rows, cited, touching)) if empty or any(filled.values()) else []
    if not tables:
        return found
    sources = _by_table(row for row in rows if row.row.id in taken and row.table)
    kinds = [_kinds_of_columns(table) for table in sources.values() if any(it[0].table for _, it in tables)]
    for titles, table in tables:
        if any(fits_columns(wanted, titles, MIN_SHARE_IF_EMPTY) for wanted in empty):
            found.unanswered.extend(table)
        elif any(fits_columns(names, titles) for names in filled.values()) or _has_columns(table, kinds):
            found.further.extend(table)
    if empty and not (has_records or found.unanswered):
        summed = {row for row, following in pairwise(rows) if following.role is Role.SUM}
        # A row or two without titles may hold the fields outside lists, if there are any.
        has_lone_values = any(coverage.lone_values for coverage in coverages)
        fitting = [
            (titles, table)
            for titles, table in tables
            for is_list in [any(titles) or table[-1] in summed or not has_lone_values]
            if any(_fits_by_shape(wanted, table, 1 if is_list else MIN_UNTITLED_ROWS) for wanted in empty)
        ]
        best = max(reversed(fitting), key=lambda it: len(it[1]), default=None)
        found.unanswered.extend(
            row for it in fitting if it is best or (best and it[0] == best[0] != ()) for row in it[1]
        )
        if not best and any(any(wanted.values()) for wanted in empty) and keys:
            found.unanswered.extend(_with_amounts([row for _, table in tables for row in table]))
    return found


def _with_amounts(rows: Sequence[IndexedRow]) -> list[IndexedRow]:
    """The rows that end in one, if several differ. A receipt has no table, but an item every few lines."""
    amounts = {row: match[0] for row in rows if (match := _AMOUNT.search(" ".join(row.cells).rstrip()))}
    return list(amounts) if len(set(filter(has_value, amounts.values()))) >= MIN_UNTITLED_ROWS else []


def _untouched_tables(
    rows: Sequence[IndexedRow], cited: Set[int], touching: Set[int]
) -> Iterator[tuple[Sequence[str], list[IndexedRow]]]:
    """The titles and records of each table without a `touching` row, and of each run of alike lines."""
    uncited = [row for row in uncited_rows(rows, cited) if row.role is not Role.SUM]
    entries = [row for row in rows if row.role is Role.RECORD and row.row.id in touching] if uncited else []
    touched = {row.table for row in entries}
    tables = _by_table(row for row in uncited if row.table and (row.role is Role.RECORD or is_element(row)))
    yield from ((table[0].names, table) for key, table in tables.items() if key not in touched)
    above = {row: line for line, row in pairwise(rows) if row.row.id not in cited}
    lines = (row for row in uncited if not row.table)
    for (_, ending), run in groupby(lines, lambda row: (id(row.block), row.line_shape()[-2:])):
        table = list(run)
        titles = titles_in(above[table[0]]) if ending == "99" and table[0] in above else []
        if titles or None not in touched:
            yield tuple(title[0] for title in titles), table


def is_element(row: IndexedRow | None) -> bool:
    """Whether it is one of XML or JSON that could hold a record, even if no other is like it."""
    return bool(row and row.row.verbatim and len(row.names) >= MIN_COLUMN_KINDS)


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


def _fits_by_shape(wanted: Mapping[str, bool], table: list[IndexedRow], least_rows: int) -> bool:
    """For a table without titles, or with titles in a language that we do not know."""
    if wanted and not any(wanted.values()):
        return False
    numbers = sum(wanted.values())
    least = max(numbers - 1, 1) if table[0].table else max(numbers, 2)
    shapes = (row.line_shape() for row in table)
    return sum(shape.count("9") >= least for shape in shapes) >= max(len(table) / 2, least_rows)
