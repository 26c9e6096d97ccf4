"""The rows that no record accounts for, in tables from which others were taken."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from itertools import groupby

from chunkchef.service.documents import Role
from chunkchef.service.grounding.alignment import MAX_RECORD_LINES
from chunkchef.service.grounding.records import Record
from chunkchef.service.grounding.rows import DIGIT, IndexedRow

# A row is compared with this many of those taken from its table.
MAX_SAMPLED_ROWS = 50
# A record was taken from its main row if that prints this share of its values.
MIN_PRINTED_SHARE = 1 / 3
# One word of a list may stand in any table. It takes this many to make that the list's source.
MIN_LONE_VALUES = 3
# Lines of text are a list if this many taken ones look alike, and this share of all taken.
MIN_ALIKE_LINES = 2
MIN_ALIKE_SHARE = 0.2
MIN_ENDING_FIGURES = 2
# A label begins records if this many taken lines have it, and this share of its lines among them are cited.
MIN_LABELLED_LINES = 3
MIN_LABELLED_SHARE = 0.7
# Words printed this often are titles, where more than this share of the records have figures.
MIN_TITLE_REPEATS = 2
MIN_FIGURED_SHARE = 0.5

_WORD = re.compile(r"[^\W\d]+")
_LABEL = re.compile(r"\W{0,8}[^\W\d][^:\d]{1,40}(?::|\s(?=#?\d))")
_ENTRY_ROLES = (Role.RECORD, Role.TEXT)
_TAKEN_ROLES = (*_ENTRY_ROLES, Role.SUM)


def taken_rows(records: Iterable[Record]) -> set[int]:
    """The ids of the rows that records were taken from."""
    taken: defaultdict[Hashable, dict[int, int]] = defaultdict(dict)
    for record in records:
        if (row := record.row) and row.role in _TAKEN_ROLES:
            printed = sum([claim.hits[0].row is row for claim in record.claims if claim.hits])
            # A line with one value of several is a field, as "Count: 5" is.
            is_field = not row.table and printed == 1 < len(record.claims)
            is_block = not row.table and bool(record.further_rows) and _is_compact(record, row)
            if printed and (is_block or (printed >= len(record.claims) * MIN_PRINTED_SHARE and not is_field)):
                taken[row.table][row.row.id] = taken[row.table].get(row.row.id, 0) + printed
    return {
        id_
        for table, rows in taken.items()
        if table is None or len(rows) >= MIN_LONE_VALUES or max(rows.values()) > 1
        for id_ in rows
    }


def _is_compact(record: Record, row: IndexedRow) -> bool:
    return all(
        abs(claim.hits[0].row.at - row.at) < MAX_RECORD_LINES
        for claim in record.claims
        if claim.hits and DIGIT.search(claim.key)
    )


def uncited_rows(rows: Iterable[IndexedRow], cited: Container[int]) -> list[IndexedRow]:
    """Those that could be records."""
    return [
        row
        for row in rows
        if row.row.id not in cited and row.role in _TAKEN_ROLES and any(map(str.isalnum, "".join(row.cells)))
    ]


def rows_left_out(
    chunks: Sequence[Sequence[IndexedRow]], cited: Container[int], taken: Container[int]
) -> list[IndexedRow]:
    """`chunks` are the own rows of each chunk of one file, in order. `cited` and `taken` hold row ids."""
    rows = [row for chunk in chunks for row in chunk]
    if not (uncited := uncited_rows(rows, cited)):
        return []
    by_table: defaultdict[Hashable, list[IndexedRow]] = defaultdict(list)
    for row in rows:
        if row.row.id in taken and row.role is not Role.SUM:
            by_table[row.table].append(row)
    sums = _sums_like([row for row in rows if row.role is Role.SUM], cited, taken)
    uncited = _without_titles(uncited, [row for found in by_table.values() for row in found])
    taken_lines = by_table.pop(None, [])
    lines = {*_lines_like(taken_lines, chunks, cited), *_lines_labelled_like(taken_lines, rows, cited), *sums}
    samples = {table: found[:: len(found) // MAX_SAMPLED_ROWS + 1] for table, found in by_table.items()}
    return [row for row in uncited if row in lines or any(map(row.is_like, samples.get(row.table, ())))]


def _sums_like(sums: list[IndexedRow], cited: Container[int], taken: Container[int]) -> list[IndexedRow]:
    """Sums are records too where the answer has several with the same words."""
    if not any(row.row.id in taken for row in sums):
        return []
    kinds = {row: (row.table, *_WORD.findall(" ".join(row.cells))) for row in sums}
    counts = Counter(kind for row, kind in kinds.items() if row.row.id in taken)
    return [row for row in sums if row.row.id not in cited and counts[kinds[row]] >= MIN_ALIKE_LINES]


def _without_titles(uncited: list[IndexedRow], taken: list[IndexedRow]) -> list[IndexedRow]:
    """Where records have figures, the same words again and again are the titles in a form's boxes."""
    sample = taken[:: len(taken) // MAX_SAMPLED_ROWS + 1]
    if sum(any(row.filling().values()) for row in sample) <= len(sample) * MIN_FIGURED_SHARE:
        return uncited
    words = {row: text for row in uncited if not DIGIT.search(text := "".join(row.cells))}
    counts = Counter(words.values())
    return [row for row in uncited if row not in words or counts[words[row]] < MIN_TITLE_REPEATS]


def _lines_labelled_like(
    taken: list[IndexedRow], rows: Sequence[IndexedRow], cited: Container[int]
) -> list[IndexedRow]:
    """Where each record is a block of lines, one of them begins alike in all: "Claim no.: 17"."""
    counts = Counter(filter(None, map(_label_of, taken)))
    label, count = counts.most_common(1)[0] if counts else ("", 0)
    if count < max(MIN_LABELLED_LINES, len(taken) * MIN_PRINTED_SHARE):
        return []
    lines = [
        row for row in rows if row.table is None and row.role in _ENTRY_ROLES and _label_of(row) == label
    ]
    among = [row.row.id in cited for row in lines if taken[0].row.id <= row.row.id <= taken[-1].row.id]
    return lines if sum(among) >= len(among) * MIN_LABELLED_SHARE else []


def _label_of(row: IndexedRow) -> str:
    return match[0] if row.cells and (match := _LABEL.match(row.cells[0])) else ""


def _lines_like(
    taken: list[IndexedRow], chunks: Sequence[Sequence[IndexedRow]], cited: Container[int]
) -> Iterator[IndexedRow]:
    """Lines shaped like taken ones: next to those, or in a chunk that gave no record."""
    counts = Counter(row.line_shape() for row in taken)
    shapes = {
        shape
        for shape, count in counts.items()
        if count >= len(taken) * MIN_ALIKE_SHARE
        # One line that ends in several figures is a list's already.
        and (shape.endswith("9" * MIN_ENDING_FIGURES) or ("9" in shape and count >= MIN_ALIKE_LINES))
    }
    if not shapes:
        return
    entries = ([row for row in chunk if row.role is Role.RECORD] for chunk in chunks)
    starts = set(taken).union(*(rows for rows in entries if not any(row.row.id in cited for row in rows)))
    rows = [row for chunk in chunks for row in chunk if row.role not in (Role.FURNITURE, Role.HEADER)]
    # A figure in a description changes a line's shape, but not the amounts that it ends in.
    endings = tuple(tail for shape in shapes if len(tail := shape.rpartition("w")[2]) >= MIN_ENDING_FIGURES)

    def is_alike(row: IndexedRow) -> bool:
        shape = row.line_shape() if row.table is None and row.role in _ENTRY_ROLES else ""
        return shape in shapes or shape.endswith(endings)

    for are_alike, lines in groupby(rows, key=is_alike):
        if are_alike and not starts.isdisjoint(run := list(lines)):
            yield from run
