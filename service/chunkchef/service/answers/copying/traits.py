"""What could make a model treat a row otherwise than its neighbours.

A row is copied only if each of its traits was seen in rows that the model answered just as the mapping does.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import chain, combinations
from statistics import median_high

from chunkchef.service.answers.copying.cells import (
    CACHED_CELLS,
    dates_of,
    day_order_of,
    decimal_mark_of,
    figures_of,
    has_two_readings,
    magnitude_of,
    masked,
    pattern_of,
)
from chunkchef.service.answers.copying.tables import ABOVE, ORDER, LongTable, NamedCells, TableRow, is_own
from chunkchef.service.grounding.printed.locales import signs_of
from chunkchef.service.grounding.printed.words import squeeze, words_of

# A column has few words, or few patterns, if this many fill nearly all of its cells.
MAX_FEW = 24
NEARLY_ALL = 0.9
# A column with no more values than this is a choice, such as a status. Each is asked about twice.
MAX_CHOICES = 6
# Among many words, one counts if this share of the rows has it, or if it is this much rarer than is usual.
MIN_COMMON_SHARE = 0.15
MIN_RARITY = 4
# A word is named by the prompt if the two begin with this many equal letters: VOID, voided.
STEM_LETTERS = 4
MIN_PLACEHOLDER_NINES = 4

# Words that set a row apart whatever the prompt says, by how they begin. "n/a" is squeezed.
_TELLING = (
    "void canc annu anul stor reve reje decl fail refu retu dupl dele inva pend corr adju "
    "tota subt sum summ sald bala carr brou forw open clos uber zwis none null unkn na tbd "
    "not non nich kein nsf boun unpa excl igno erro hold test ungu ruck gelo fehl vorg "
    "отме анну стор итог всег 作废 取消 撤销 冲正 合计 小计 無効 合計 小計 취소 합계"
)
_PLURAL = re.compile(r"(?<=\w{3})e?s$")
_CENTURY = re.compile(r"(?<!\d)(\d\d)\d\d(?!\d)")
_CURRENCY_SIGNS = frozenset("$€£¥₽₹")
_SYMBOL = re.compile(r"[^\w\s]")
_CODE = re.compile(r"\d{3,}")
# The letter of a code such as Y2409088. Where there are many, they are as random as its digits.
_INITIAL = re.compile(r"^[A-Z](?=\d{5})")
_NINES = re.compile(r"9+")
_LEADING_NINES = re.compile(r"9+(?:([.,' ’\u00a0\u202f])999(?=\1))*")
_LEADING_ZERO = re.compile(r"\D*0\d")
_NOT_ZERO = re.compile(r"[1-9]")
_AMOUNT = re.compile(r"9[.,]99(?![.,]?9)")
_MAYBE_DATE = re.compile(r"9[./-] ?99?[./-] ?99")

SHAPE, WORD = "shape", "word"
_BLANKS, _NOTICE, _PAIR = "blanks", "notice", "pair"
# A column, a kind such as `SHAPE` or `WORD`, and what the cell has of that kind.
Trait = tuple[str, str, str]
# A cell with its digits masked, and what that hides of its shape. Cells of one form have the same traits.
_Form = tuple[str, str]


class ColumnTraits:
    def __init__(self, column: str, cells: list[str], stems: set[str], codes: set[str]) -> None:
        self.column = column
        self.cells = cells
        self.counts = Counter(cells)
        self._stems, self._codes = stems, codes
        self.is_choice = len(self.counts) <= MAX_CHOICES
        common = sum(count for _, count in self.counts.most_common(MAX_CHOICES))
        self._has_few_values = common >= len(cells) * NEARLY_ALL and len(self.counts) <= MAX_FEW
        initials = {match[0] for cell in self.counts if (match := _INITIAL.match(cell))}
        self._has_any_initial = len(initials) > MAX_CHOICES
        self._forms = {cell: self._form(cell) for cell in self.counts}
        self._form_counts = Counter(map(self._forms.__getitem__, cells))
        self._traits: dict[_Form, list[Trait]] = {}

    def of(self, cell: str) -> list[Trait]:
        form = self._forms.get(cell) or self._form(cell)
        if (traits := self._traits.get(form)) is None:
            text, detail = form
            kinds = [(SHAPE, _shape(text) + detail)]
            kinds += [("pattern", pattern_of(text))] if self._has_few_patterns else []
            kinds += [(WORD, word) for word in _words(text) if self._is_telling(word)]
            kinds += [(WORD, f"={_NINES.sub('9', text)}")] if self._is_telling_as_a_whole(text) else []
            traits = self._traits[form] = [(self.column, *kind) for kind in kinds]
        return traits

    def holders(self) -> dict[Trait, list[int]]:
        """The positions of the rows that have each trait."""
        by_form: defaultdict[_Form, list[int]] = defaultdict(list)
        for at, cell in enumerate(self.cells):
            by_form[self._forms[cell]].append(at)
        found: defaultdict[Trait, list[int]] = defaultdict(list)
        for positions in by_form.values():
            for trait in self.of(self.cells[positions[0]]):
                found[trait] += positions
        return found

    def named_choices(self) -> set[str]:
        """The values of a choice that have a telling word, or one that the prompt names."""
        cells = self.counts if self.is_choice and len(self.counts) > 1 else ()
        return {it for it in cells if any(self._is_named(word) for word in _words(it))}

    def decimal_marks(self) -> set[str]:
        found = (figures_of(text) for text, _ in self._form_counts if not _MAYBE_DATE.search(text))
        return {decimal_mark_of(figures.digits) for figures in found if figures} - {""}

    def day_orders(self) -> set[str]:
        return {order for _, detail in self._form_counts for order in ("dm", "md") if f" {order}" in detail}

    def size_of(self, cell: str) -> Decimal | str | None:
        """What an amount or a date is ordered by."""
        if (figures := figures_of(cell)) and (number := magnitude_of(figures.digits, "")) is not None:
            return number
        return min(dates_of(cell).values(), default=None)

    def _form(self, cell: str) -> _Form:
        text = masked(_INITIAL.sub("X", cell) if self._has_any_initial else cell)
        if "9" not in text:
            return text, ""
        detail = f" ={cell}" if self._has_few_values else ""
        if self._codes:
            detail += "".join(f" ={code}" for code in _CODE.findall(cell) if code in self._codes)
        if _MAYBE_DATE.search(text):
            # Which century "68" is in may depend on how high it is.
            decade = (
                cell[-2] if text.endswith("99") and not text.endswith("999") and "9999" not in text else ""
            )
            # 9999-12-31 and 1900-01-01 may stand for no date.
            century = year[1] if (year := _CENTURY.search(cell)) and _is_date(text) else ""
            return text, f" {day_order_of(cell)}{decade}{century}{detail}"
        if not _NOT_ZERO.search(cell):
            return text, f" zero{detail}"
        # 99999 may stand for no value.
        if cell == text and text.count("9") >= MIN_PLACEHOLDER_NINES:
            return text, f" nines{detail}"
        return text, f" padded{detail}" if cell[0] == "0" and _LEADING_ZERO.match(cell) else detail

    def _is_telling(self, word: str) -> bool:
        if self._has_few_words or word in self._standing_out or word in _CURRENCY_SIGNS:
            return True
        return self._is_named(word) or (len(word) == len("EUR") and bool(signs_of(word.upper())))

    def _is_named(self, word: str) -> bool:
        return not self._stems.isdisjoint(_stems_of(word))

    def _is_telling_as_a_whole(self, text: str) -> bool:
        """`not paid` is new after `paid` and `not due`, and so is `Total` after `Total Energies`."""
        named = [self._is_named(word) for word in words_of(text) if not word.isdigit()]
        if not named or not self._has_few_words:
            return bool(named) and all(named)
        is_rare = (self._texts[_NINES.sub("9", text)] + 1) * MIN_RARITY <= self._usual_text_count
        return self._has_few_values or is_rare or any(named)

    @cached_property
    def _has_few_patterns(self) -> bool:
        patterns: Counter[str] = Counter()
        for (text, _), count in self._form_counts.items():
            patterns[pattern_of(text)] += count
        common = sum(count for _, count in patterns.most_common(MAX_CHOICES))
        return common >= len(self.cells) * NEARLY_ALL

    @cached_property
    def _texts(self) -> Counter[str]:
        texts: Counter[str] = Counter()
        for (text, _), count in self._form_counts.items():
            texts[_NINES.sub("9", text)] += count
        del texts[""]
        return texts

    @cached_property
    def _usual_text_count(self) -> int:
        return median_high(self._texts.values() or [0])

    @cached_property
    def _has_few_words(self) -> bool:
        return sum(count for _, count in self._texts.most_common(MAX_FEW)) >= self._texts.total() * NEARLY_ALL

    @cached_property
    def _standing_out(self) -> set[str]:
        """The common words, and the rare ones if they are few, as VOID among the names of regular payees."""
        counts: Counter[str] = Counter()
        for (text, _), count in self._form_counts.items():
            counts.update(dict.fromkeys(_words(text), count))
        usual = sorted(counts.values())[len(counts) // 2] if counts else 0
        rare = {word for word, count in counts.items() if (count + 1) * MIN_RARITY <= usual}
        common = {word for word, count in counts.items() if count >= len(self.cells) * MIN_COMMON_SHARE}
        symbols = {word for word in counts if not word.isalnum()}
        return common.union(*(words for words in (rare, symbols) if len(words) <= MAX_FEW))


class TableTraits:
    def __init__(self, table: LongTable, instructions: str) -> None:
        """`instructions` are the prompt and the schema."""
        self.table = table
        stems = {stem for word in words_of(instructions) for stem in _stems_of(word)}
        stems.update(_TELLING.split())
        codes = set(_CODE.findall(instructions))
        names = dict.fromkeys(chain.from_iterable(row.cells for row in table.rows))
        self.columns = {
            name: ColumnTraits(name, [row.cells.get(name, "") for row in table.rows], stems, codes)
            for name in names
            if name != ORDER and not name.startswith(ABOVE)
        }
        # The positions of the rows that have each trait.
        self.holders: dict[Trait, list[int]] = defaultdict(list)
        for at, row in enumerate(table.rows):
            self.holders[ORDER, SHAPE, row.cells[ORDER]].append(at)
        for column in self.columns.values():
            self.holders.update(column.holders())
        self._own = [column for name, column in self.columns.items() if is_own(name)]
        self._sparse = [column.column for column in self._own if "" in column.counts]
        blanks = Counter(self._blank_columns(row.cells) for row in table.rows)
        common = sum(count for _, count in blanks.most_common(MAX_CHOICES))
        self._has_few_blank_sets = common >= len(table.rows) * NEARLY_ALL
        self._named = {it.column: named for it in self._own if (named := it.named_choices())}
        self._has_notices = len({row.notice for row in table.rows}) > 1
        for at, row in enumerate(table.rows):
            for trait in (*self._of_blanks(row.cells), *self._of_pairs(row.cells), *self.of_place(row)):
                self.holders[trait].append(at)
        self._decimal_marks = set().union(*(column.decimal_marks() for column in self._own))
        self._day_orders = set().union(*(column.day_orders() for column in self._own))

    def of(self, cells: NamedCells) -> list[Trait]:
        traits = [trait for name, column in self.columns.items() for trait in column.of(cells.get(name, ""))]
        return [(ORDER, SHAPE, cells[ORDER]), *traits, *self._of_blanks(cells), *self._of_pairs(cells)]

    def of_place(self, row: TableRow) -> list[Trait]:
        """The text before a part of the table may say that its rows are cancelled, or in thousands."""
        return [(_NOTICE, _NOTICE, row.notice)] if self._has_notices else []

    def witnesses_needed(self, trait: Trait) -> int:
        if trait[1] == _PAIR:
            return 1
        column = self.columns.get(trait[0])
        return 2 if column is None or trait[1] == SHAPE or column.is_choice else 1

    def open_readings(self, cells: NamedCells) -> set[str]:
        """`date` and `number`, if the row has one that could be read in two ways."""
        kinds = set()
        for column in self._own:
            cell = cells.get(column.column, "")
            if self._day_orders and day_order_of(cell) == "?":
                kinds.add("date")
            elif self._decimal_marks and (figures := figures_of(cell)) and has_two_readings(figures.digits):
                kinds.add("number")
        return kinds

    def settled_readings(self, cells: NamedCells) -> set[str]:
        """`date` and `number`, if the row shows how those are to be read."""
        kinds = set()
        for column in self._own:
            cell = cells.get(column.column, "")
            if day_order_of(cell) in ("dm", "md"):
                kinds.add("date")
            elif (figures := figures_of(cell)) and decimal_mark_of(figures.digits):
                kinds.add("number")
        return kinds

    def needing_neighbours(self) -> set[int]:
        """The ids of the rows that can be read only in their place, since the table changes its style."""
        styles = {"date": self._day_orders, "number": self._decimal_marks}
        mixed = {kind for kind, found in styles.items() if len(found) > 1}
        return (
            {row.id for row in self.table.rows if mixed & self.open_readings(row.cells)} if mixed else set()
        )

    def wordings(self, cells: NamedCells) -> Iterator[Trait]:
        """Each text and code as a whole, for a field that could depend on any of it."""
        for name, column in self.columns.items():
            cell = cells.get(name, "")
            is_code = cell.isdigit() and 2 * len(column.counts) < len(column.cells)
            yield name, "wording", cell if is_code else _NINES.sub("9", masked(cell))

    def extremes(self) -> set[int]:
        """The positions of the least and the greatest amounts and dates, for each shape and each choice."""
        choices = [column.cells for column in self._own if column.is_choice] or [[""] * len(self.table.rows)]
        found: set[int] = set()
        for column in (column for column in self._own if not column.is_choice):
            sizes = {cell: column.size_of(cell) for cell in column.counts}
            marks = {cell: it.marks if (it := figures_of(cell)) else "" for cell in column.counts}
            groups = defaultdict(list)
            for number, choice in enumerate(choices):
                for at, cell in enumerate(column.cells):
                    if (size := sizes[cell]) is not None:
                        groups[number, choice[at], marks[cell], type(size)].append((size, at))
            found.update(pick(group)[1] for group in groups.values() for pick in (min, max))
        return found

    def _of_blanks(self, cells: NamedCells) -> list[Trait]:
        """A row with both a debit and a credit, or with neither, has no new cell and yet is of a new kind."""
        if len(self._sparse) <= 1:
            return []
        blank = self._blank_columns(cells)
        return [(_BLANKS, _BLANKS, "|".join(blank) if self._has_few_blank_sets else str(len(blank)))]

    def _of_pairs(self, cells: NamedCells) -> tuple[Trait, ...]:
        """A prompt may speak of open transfers, when the sample has only open cheques and paid transfers."""
        return _pairs(
            tuple([f"{it}={cells[it]}" for it, named in self._named.items() if cells.get(it) in named])
        )

    def _blank_columns(self, cells: NamedCells) -> tuple[str, ...]:
        return tuple([column for column in self._sparse if not cells.get(column)])


@lru_cache(maxsize=CACHED_CELLS)
def _pairs(choices: tuple[str, ...]) -> tuple[Trait, ...]:
    return tuple((one, _PAIR, other) for one, other in combinations(sorted(choices), 2))


def _stems_of(word: str) -> set[str]:
    return {word[:STEM_LETTERS], _PLURAL.sub("", word)[:STEM_LETTERS]}


def _is_date(text: str) -> bool:
    return bool(_MAYBE_DATE.search(text)) and len(text) <= len("99/99/9999 99:99:99")


def _shape(text: str) -> str:
    """Of a masked cell. A number keeps its marks and decimals, and a text its spelling and any amount."""
    if not text:
        return ""
    if _is_date(text):
        return _NINES.sub("9", text) + ("" if "9999" in text else " short")
    if figures := figures_of(text):
        digits = figures.digits
        return figures.marks.replace("#", _LEADING_NINES.sub("9", digits, 1) if digits[0] == "9" else digits)
    case = "A" if text.isupper() else "a" if text.islower() else "Aa" if text.lower() != text else "-"
    figures_in = " 9.99" if _AMOUNT.search(text) else " 9" * ("9" in text)
    return case + figures_in + " gap" * ("  " in text)


def _words(text: str) -> set[str]:
    words = {word for word in words_of(text) if not word.isdigit()}.union(_SYMBOL.findall(text))
    return words | {short} if len(text) <= len("n.a.") and (short := squeeze(text)).isalpha() else words
