"""Whether rows were left out on purpose. A prompt chooses rows by something that sets them apart."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import groupby

from chunkchef.service.answers.mending import prompts
from chunkchef.service.documents import Role
from chunkchef.service.grounding.printed import want
from chunkchef.service.grounding.printed.words import words_of
from chunkchef.service.grounding.rows import DIGIT, IndexedRow

NEARLY_ALL = 0.8
# A model that stops, or skips a chunk, leaves a gap of this many rows or more. If it took at least this
# many, and nearly all outside such gaps, it meant to take all.
MIN_GAP_ROWS = 10
MIN_TAKEN_BESIDE_GAPS = 10
# Something new in a column says little if more than this share of the taken rows have something new there.
MAX_NOVEL_SHARE = 0.02
# Rows beyond the range of the taken ones were chosen by it, if chance does that at most once in this many.
MIN_ODDS = 100
# A row's word is named by the prompt if the two begin with this many equal letters: VOID, voided.
STEM_LETTERS = 4
MIN_SHARING_ROWS = 2
CACHED_CELLS = 4096

_MONTH = len("2026-03")
_LETTER = re.compile(r"[^\W\d_]")

# A column, and something that a row has in it.
_Trait = tuple[Hashable, str]
_Columns = dict[Hashable, list[Decimal]]


class Selection:
    """The rows of one table that have a record, and those that have none."""

    def __init__(
        self, rows: Sequence[IndexedRow], taken: Container[int], prompt: str, groups: "_Groups"
    ) -> None:
        self._groups = groups
        self._rows = rows
        self._taken = [row for row in rows if row.row.id in taken]
        self._left = [row for row in rows if row.row.id not in taken]
        self._runs = [(took, len(list(run))) for took, run in groupby(rows, lambda row: row.row.id in taken)]
        self._prompt = prompt
        self.has_taken = bool(self._taken)
        self.left_ids = {row.row.id for row in self._left}

    @property
    def took_nearly_all(self) -> bool:
        taken, left = len(self._taken), len(self._left)
        if taken >= MIN_TAKEN_BESIDE_GAPS:
            left = sum(size for took, size in self._runs if not took and size < MIN_GAP_ROWS)
            # Rows picked here and there leave long gaps too, but no long runs.
            taken = sum(size for took, size in self._runs if took and size > 1)
        is_most = 2 * taken > len(self._taken) and taken >= (taken + left) * NEARLY_ALL
        return is_most or (len(self._left) == 1 < len(self._taken))

    @property
    def is_choice(self) -> bool:
        """Whether a few rows were picked from among the others, which no careless model does."""
        is_scattered = len(self._runs) > 2 or not self._runs[0][0]
        return 0 < len(self._taken) < len(self._left) and is_scattered and not self.took_nearly_all

    @cached_property
    def set_apart(self) -> set[int]:
        """The ids of the rows without a record that differ in kind from those with one."""
        if len(self._taken) in prompts.counts_asked_for(self._prompt) or self._lie_beyond():
            return self.left_ids
        taken, left = ([set(_traits(row)) for row in rows] for rows in (self._taken, self._left))
        counts = Counter(trait for traits in taken for trait in traits)
        novel = Counter(column for traits in taken for column in {it[0] for it in traits if counts[it] == 1})
        common = {trait for trait, count in counts.items() if count == len(taken) > 1}
        shared = set.intersection(*left) if len(left) >= MIN_SHARING_ROWS else set()
        stems = {word[:STEM_LETTERS] for word in words_of(self._prompt) if len(word) >= STEM_LETTERS}

        def is_telling(trait: _Trait) -> bool:
            is_rare = novel[trait[0]] <= len(taken) * MAX_NOVEL_SHARE
            return trait not in counts and (is_rare or trait in shared or trait[1][:STEM_LETTERS] in stems)

        return self._in_unchosen_groups() | {
            row.row.id
            for row, traits in zip(self._left, left, strict=True)
            if not common <= traits or any(map(is_telling, traits))
        }

    def _in_unchosen_groups(self) -> set[int]:
        """The prompt names the group of all taken rows, or else only groups of which none was taken."""
        prompt = set(words_of(self._prompt))
        named = {row: self._groups.words_above(row) & prompt for row in self._rows}
        everywhere = set.intersection(*named.values())
        taken = [named[row] - everywhere for row in self._taken]
        none_named, all_named = not any(taken), all(taken)
        return {
            row.row.id
            for row in self._left
            if taken and (none_named if named[row] - everywhere else all_named)
        }

    def _lie_beyond(self) -> bool:
        """Whether a column's numbers or dates part the two kinds of rows, and not just by their order."""
        fewer = min(len(self._left), len(self._taken), MIN_ODDS // 2)
        is_unlikely = math.comb(min(len(self._rows), MIN_ODDS), fewer) >= MIN_ODDS
        is_telling = is_unlikely and len(self._runs) > 2 and len(self._left) >= MIN_SHARING_ROWS
        may_be_numbers = is_telling or prompts.BOUNDS.search(self._prompt)
        if may_be_numbers and self._are_parted_by(_numbers):
            return True
        return bool(prompts.PERIOD.search(self._prompt)) and self._are_parted_by(_days)

    def _are_parted_by(self, measures: Callable[[Sequence[IndexedRow]], _Columns]) -> bool:
        taken, left = measures(self._taken), measures(self._left)
        return any(
            len(numbers) == len(self._left)
            and (max(numbers) < min(taken[column]) or min(numbers) > max(taken[column]))
            for column, numbers in left.items()
            if column in taken
        )


class _Groups:
    """What names a row's group: its headings and labels, and the line above records that are lines too."""

    def __init__(self, rows: Sequence[IndexedRow]) -> None:
        self._rows = rows
        self._labels = {row.row.id: row for row in rows if row.role in (Role.LABEL, Role.HEADING)}

    def words_above(self, row: IndexedRow) -> set[str]:
        titles, under = [self._lines_above.get(row, "")], row.row.under
        while label := self._labels.get(under):
            titles += label.cells
            under = label.row.under
        words = (word for title in titles for word in words_of(title))
        return {word for word in words if len(word) >= STEM_LETTERS or (word.isdigit() and len(word) > 1)}

    @cached_property
    def _lines_above(self) -> dict[IndexedRow, str]:
        above, line = {}, ""
        for row in self._rows:
            if row.row.verbatim and row.role is Role.RECORD:
                above[row] = line
            elif row.role is not Role.FURNITURE:
                line = " ".join(row.cells)
        return above


def selections_in(
    rows: Sequence[IndexedRow], taken: Container[int], left_out: Container[int], prompt: str
) -> Iterator[Selection]:
    """One for each table with rows left out."""
    tables: defaultdict[Hashable, list[IndexedRow]] = defaultdict(list)
    for row in rows:
        if row.row.id in taken or row.row.id in left_out:
            tables[row.table].append(row)
    groups = _Groups(rows)
    for table in tables.values():
        if any(row.row.id not in taken for row in table):
            yield Selection(table, taken, prompt, groups)


def _cells(row: IndexedRow) -> Iterator[tuple[Hashable, str]]:
    """Wide gaps part a line's words. Its figures are counted from its end, where the amounts are."""
    if row.names:
        yield from zip(row.names if row.row.verbatim else range(len(row.cells)), row.cells, strict=True)
        return
    line = " ".join(row.cells)
    texts = (" ".join(it for it in piece.split() if not DIGIT.search(it)) for piece in line.split("  "))
    yield from ((("words", at), text) for at, text in enumerate(filter(None, texts)))
    yield from enumerate(word for word in reversed(line.split()) if DIGIT.search(word))


def _traits(row: IndexedRow) -> Iterator[_Trait]:
    for column, cell in _cells(row):
        kind, parts, _ = _reading(cell)
        yield (column, "kind"), kind
        yield from ((column, part) for part in parts)


def _numbers(rows: Sequence[IndexedRow]) -> _Columns:
    """By column, with and without their signs."""
    numbers: defaultdict[Hashable, list[Decimal]] = defaultdict(list)
    for row in rows:
        for column, cell in _cells(row):
            if (number := _reading(cell)[2]) is not None:
                numbers[column].append(number)
                numbers[column, "size"].append(abs(number))
    return numbers


def _days(rows: Sequence[IndexedRow]) -> _Columns:
    """As numbers such as 20260314, by column and by whether the day or the month is read first."""
    days: defaultdict[Hashable, list[Decimal]] = defaultdict(list)
    for row in rows:
        for column, cell in _cells(row):
            for reading in (0, -1) if (dates := want(cell).dates) else ():
                days[column, reading].append(Decimal("".join(filter(str.isdigit, dates[reading]))))
    return days


@lru_cache(maxsize=CACHED_CELLS)
def _reading(cell: str) -> tuple[str, tuple[str, ...], Decimal | None]:
    """A cell's kind; its words, or its date's month; and its number."""
    wanted = want(cell)
    if wanted.numbers:
        number = Decimal(wanted.numbers[0])
        return "-" if number < 0 else "+" if number else "0", (), number
    if wanted.dates:
        return "/", tuple(date[:_MONTH] for date in wanted.dates if len(wanted.dates) == 1), None
    return "a" if cell else "", tuple(word for word in words_of(cell) if _LETTER.match(word)), None
