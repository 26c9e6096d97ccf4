"""The rows that no record cites, in tables from which others were taken."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from chunkchef.service.answers.evidence.index import Index, hits_in
from chunkchef.service.answers.evidence.records import Claim, Record
from chunkchef.service.answers.evidence.rows import Hit, Role, Row, Table
from chunkchef.service.grounding.printed import Wanted
from chunkchef.service.grounding.printed.words import squeeze, words_of

# A column is usual if this share of the cited rows fill it.
USUAL_SHARE = 0.9
# A row that lacks this share of the usual columns is a note, a sum or the rest of a wrapped row.
MAX_LACKING_SHARE = 0.4
MAX_SAMPLED_ROWS = 200
# Lines of text are a table if this many cited ones look alike.
MIN_ALIKE_LINES = 2
# The same row on this many pages is part of the page's frame.
MIN_FURNITURE_PAGES = 3

_SUM_WORDS = (
    "total totals subtotal subtotals sum balance forward vat tax gst rounding summe zwischensumme gesamt "
    "gesamtbetrag gesamtsumme nettobetrag rechnungsbetrag ubertrag saldo mwst ust totale totales totaal "
    "subtotaal suma soma iva tva btw solde report итого итог всего ндс остаток 合計 小計 合计 小计 总计 總計 "
    "anfangssaldo endsaldo kontostand saldovortrag оборот обороты 余额 残高 消費 합계 소계 المجموع"
)
_SUM_COMPANIONS = (
    "grand sub net gross amount due page carried brought opening closing for of incl excl sales invoice "
    "netto brutto general geral sous ht ttc a pagar payer к оплате по 費税 eur usd gbp "
    "previous new beginning starting ending start end b f c alter neuer am vom initial final anterior atual "
    "actual inicial ancien nouveau precedent au crediteur debiteur входящии исходящии на начало конец за "
    "период периода 期初 初余 期末 末余"
)
_SUMS = frozenset(_SUM_WORDS.split())
_SUM_PHRASE = _SUMS | frozenset(_SUM_COMPANIONS.split())
_FIGURES = re.compile(r"\S*\d\S*")
_WORDS = re.compile(r"[^9\s]+(?:\s+[^9\s]+)*")
_DIGIT = re.compile(r"\d")


def skipped_rows(rows: Sequence[Row], lists: Sequence[Sequence[Record]], cited: set[int]) -> list[Row]:
    taken: defaultdict[Table | None, dict[int, Row]] = defaultdict(dict)
    for records in lists:
        for table, found in _rows_by_table(records).items():
            # One value of a list of words may stand in any table; it takes more to make that its source.
            if table is None or len(found) > 2 or any(count > 1 for count in found.values()):
                taken[table].update({at: rows[at] for at in found})
    lines = taken.pop(None, {})
    patterns = {table: _Pattern(list(found.values())) for table, found in taken.items()}
    skipped = [
        row
        for row in rows
        if row.role is Role.DATA
        and row.index not in cited
        and row.table in patterns
        and patterns[row.table].fits(row)
    ]
    skipped += _skipped_lines(rows, lines, cited)
    # Judged by its middle, since the line of an HTML row takes in a little of the tags around it.
    own = [row for row in skipped if row.start + len(row.printed.text) // 2 >= row.sheet.own_start]
    return _without_furniture(sorted(own, key=lambda row: row.index))


def collapsed_rows(lists: Sequence[Sequence[Record]], keys: Sequence[str], index: Index) -> Iterator[int]:
    """The rows that print a record's values for all those keys, just as its own row does."""
    names = {f".{key}" for key in keys}
    kept: dict[tuple[Wanted, ...], list[Claim]] = {}
    for record in (record for records in lists for record in records if names):
        claims = [
            claim
            for claim in record.claims
            if claim.name in names and claim.hits and claim.hits[0].row is record.row
        ]
        if len(claims) == len(names):
            kept[tuple(claim.wanted for claim in claims)] = claims
    for claims in kept.values():
        holders = index.holders(frozenset().union(*(claim.wanted.keys for claim in claims)))
        yield from (at for at in holders if all(_prints_alike(index.rows[at], claim) for claim in claims))


def _prints_alike(row: Row, claim: Claim) -> bool:
    return any(_cell_at(hit) == _cell_at(claim.hits[0]) for hit in hits_in(row, claim.wanted))


def _cell_at(hit: Hit) -> tuple[int, str]:
    """The column of a table, and what its cell holds beside the value."""
    text, table = hit.row.printed.text, hit.row.table
    rest = text[: hit.start].rpartition("|")[2] + text[hit.end :].partition("|")[0]
    return hit.row.column_at(hit.start) if table and table.names else 0, squeeze(rest) if table else ""


def _rows_by_table(records: Sequence[Record]) -> dict[Table | None, Counter[int]]:
    """How many values were found in each row."""
    found: defaultdict[Table | None, Counter[int]] = defaultdict(Counter)
    for record in records:
        if (row := record.row) and row.role in (Role.DATA, Role.LINE):
            held = sum(bool(claim.hits) and claim.hits[0].row is row for claim in record.claims)
            if held and held >= len(record.claims) / 3:
                found[row.table][row.index] += held
    return found


class _Pattern:
    """What the cited rows of a table have in common."""

    def __init__(self, cited: Sequence[Row]) -> None:
        sample = [row.cells() for row in cited[:: len(cited) // MAX_SAMPLED_ROWS + 1]]
        filled = Counter(column for cells in sample for column, cell in enumerate(cells) if cell)
        figures = Counter(
            column for cells in sample for column, cell in enumerate(cells) if _DIGIT.search(cell)
        )
        least = len(sample) * USUAL_SHARE
        self._usual = {column: figures[column] >= least for column, count in filled.items() if count >= least}

    def fits(self, row: Row) -> bool:
        cells = dict(enumerate(row.cells()))
        words = [_letters(cell) for cell in cells.values()]
        first_words = next(filter(None, words), set())
        # "Total Care shampoo" fills every column, and says more than a sum's label does.
        is_named_sum = bool(_SUMS & first_words) and first_words <= _SUM_PHRASE
        if row.table and row.table.names is None:
            return not is_named_sum
        lacking = sum(
            not (_DIGIT.search(cells.get(column, "")) if has_figures else cells.get(column))
            for column, has_figures in self._usual.items()
        )
        is_sum = any(_SUMS & cell for cell in words) if lacking else is_named_sum
        return any(cells.values()) and not is_sum and lacking <= len(self._usual) * MAX_LACKING_SHARE


def _skipped_lines(rows: Sequence[Row], taken: dict[int, Row], cited: set[int]) -> Iterator[Row]:
    """Lines that go on from cited ones and have words and figures in the same order."""
    shapes = {at: _shape(row) for at, row in taken.items()}
    counts = Counter(shapes.values())
    seen = set(cited)
    for at, shape in shapes.items():
        if counts[shape] < MIN_ALIKE_LINES or "9" not in shape:
            continue
        for step in (-1, 1):
            other = at + step
            while 0 <= other < len(rows) and other not in seen and _is_alike(rows[other], rows[at], shape):
                seen.add(other)
                yield rows[other]
                other += step


def _is_alike(row: Row, cited: Row, shape: str) -> bool:
    is_beside = row.role is Role.LINE and row.block == cited.block
    return is_beside and _shape(row) == shape and not _SUMS & _letters(row.printed.text)


def _shape(row: Row) -> str:
    return "".join(_WORDS.sub("w", _FIGURES.sub("9", row.printed.text)).split())


def _letters(text: str) -> set[str]:
    return {word for word in words_of(text) if not word.isdigit()}


def _without_furniture(rows: Sequence[Row]) -> list[Row]:
    pages: defaultdict[tuple[Table | None, str], set[int]] = defaultdict(set)
    for row in rows:
        pages[row.table, row.printed.text].add(row.sheet.locate(row.start, row.start + 1)[0])
    return [row for row in rows if len(pages[row.table, row.printed.text]) < MIN_FURNITURE_PAGES]
