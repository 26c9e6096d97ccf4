"""The top and foot of a page: the few lines that show whether a document begins there, and of what kind."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from chunkchef.service.chunking import estimate_tokens
from chunkchef.service.documents import Block, Heading, Page, Row, Table
from chunkchef.service.jobs.dividing.choices import Choices
from chunkchef.service.reading.outline.text_kinds import names_final_sum, names_sum

# A page shows this share of what asking about it would take, within these bounds.
PAGE_SHARE = 0.08
MIN_PAGE_TOKENS = 50
MAX_PAGE_TOKENS = 160
# A mail or a Word file is one page, and its headers alone would fill the usual room.
LONE_PAGE_TOKENS = 400
# A call must hold a page, the two before it, and their headings.
_MIN_PAGES_IN_A_CALL = 4
_TOP_LINES = 40
_FOOT_LINES = 20
_TITLES = 3
# A table with no more rows than this is shown whole.
_SHOWN_ROWS = 3
_CHARS_PER_TOKEN = 3
_MOST_CHARS_PER_TOKEN = 6
# A longer line is shortened, so that this many fit.
_MIN_LINES = 3
_PAGE_MARK_CHARS = len("Seite 10 von 12")
_BLANK, _UNREAD, _GAP = "(blank)", "(could not be read)", "…"

_PAGE_MARK = re.compile(
    r"\b(?:page|seite|página|pagina|blatt|стр\w*\.?)\W{0,3}"
    r"(\d{1,4})\s*(?:of|von|de|di|van|sur|из|/)\s*(\d{1,4})\b",
    re.IGNORECASE,
)
# "Invoice No. 2026-14", "Rechnungsnummer: R/7".
_TITLE = re.compile(
    r"(?:tax )?(?P<kind>invoice|credit note|receipt|\w{0,12}rechnung|gutschrift"
    r"|facture|factura|fattura|factuur|сч[её]т)"
    r"s?\W{0,4}(?:(?:no|nr|n|nº|number|nummer)\b\W{0,5})?(?P<number>[a-z/-]{0,8}\d[\w/-]*)",
    re.IGNORECASE,
)


class Glimpse(Struct, frozen=True, kw_only=True):
    page: int
    # What the model is shown, under the line "# Page N".
    text: str
    tokens: float
    has_text: bool = False
    is_unread: bool = False
    # What the page says of itself, to hold against the model's answer: "Page 2 of 3", "Invoice No. 14".
    mark: tuple[int, int] | None = None
    title: tuple[str, str] | None = None


class _GlimpsedLine(NamedTuple):
    text: str
    is_heading: bool = False
    # It is the first row of a table whose other rows are left out, or its sum.
    is_of_list: bool = False


def glimpses_of(pages: Sequence[Page], choices: Choices) -> list[Glimpse]:
    return [_glimpse(page, _room(page, choices, is_lone=len(pages) == 1)) for page in pages]


def _room(page: Page, choices: Choices, *, is_lone: bool) -> int:
    if is_lone:
        return min(LONE_PAGE_TOKENS, choices.call_tokens)
    chars = sum(len(cell) for block in page.blocks for row in block.rows for cell in row.cells)
    # A page's text is sent, and much of it comes back as the answer.
    asking = choices.asking_tokens + 2 * chars / _CHARS_PER_TOKEN
    most = min(MAX_PAGE_TOKENS, choices.call_tokens // _MIN_PAGES_IN_A_CALL)
    return min(max(round(asking * PAGE_SHARE), MIN_PAGE_TOKENS), most)


def _glimpse(page: Page, room: int) -> Glimpse:
    most_tokens = room // _MIN_LINES
    lines = list(islice(_lines(page.blocks, 1, most_tokens), _TOP_LINES + _FOOT_LINES + 1))
    if len(lines) > _TOP_LINES + _FOOT_LINES:
        foot = list(islice(_lines(page.blocks, -1, most_tokens), _FOOT_LINES))
        lines[_TOP_LINES:] = [_GlimpsedLine(_GAP), *reversed(foot)]
    body = "\n".join(_shown(lines, room)) or (_UNREAD if page.error else _BLANK)
    text = f"# Page {page.number}\n{body}".encode(errors="replace").decode()
    mark = next(filter(None, (_PAGE_MARK.search(line.text) for line in lines)), None)
    return Glimpse(
        page=page.number,
        text=text,
        tokens=estimate_tokens(text),
        has_text=bool(lines),
        is_unread=bool(page.error) and not lines,
        mark=(int(mark[1]), int(mark[2])) if mark else None,
        title=_title_in(lines[:_TOP_LINES]),
    )


def _lines(blocks: Sequence[Block], step: int, most_tokens: int) -> Iterator[_GlimpsedLine]:
    """From the top, or with a `step` of -1 from the foot."""
    for block in blocks[::step]:
        is_list = isinstance(block, Table) and len(block.rows) > _SHOWN_ROWS and any(block.header.cells)
        rows: Sequence[Row | None] = block.rows
        if is_list:
            rows = [
                *block.rows[:2],
                None,
                *(row for row in block.rows[-1:] if any(map(names_sum, row.cells))),
            ]
        for row in rows[::step]:
            for line in [_GAP] if row is None else _lines_of(row)[::step]:
                if text := _shortened(line, most_tokens):
                    yield _GlimpsedLine(
                        text, isinstance(block, Heading), is_list and row is not block.rows[0]
                    )


def _lines_of(row: Row) -> list[str]:
    """A form's record is one row, and any of its lines may have the document's number."""
    return row.verbatim.text.split("\n") if row.verbatim else [" | ".join(filter(None, row.cells))]


def _shortened(whole: str, most_tokens: int) -> str:
    text = " ".join(whole.split())
    sample = text[: most_tokens * _MOST_CHARS_PER_TOKEN]
    if (tokens := estimate_tokens(sample)) > most_tokens or sample != text:
        chars = round(len(sample) * most_tokens / max(tokens, most_tokens))
        # A running footer often ends in its page number.
        end = max(chars // 3, _PAGE_MARK_CHARS)
        text = min(text, f"{text[: chars - chars // 3]}{_GAP}{text[-end:]}", key=len)
    # Only our own lines may begin with "#".
    return text.lstrip("# ")


def _shown(lines: Sequence[_GlimpsedLine], room: float) -> Iterator[str]:
    """The most telling lines that fit, in their order."""
    titles = [at for at, line in enumerate(lines[:_TOP_LINES]) if line.is_heading][:_TITLES]
    totals = [at for at, line in enumerate(lines) if any(map(names_final_sum, line.text.split(" | ")))]

    def rank(at: int) -> float:
        line = lines[at]
        if at in titles or _PAGE_MARK.search(line.text) or (_TITLE.search(line.text) and not line.is_of_list):
            return 0.5
        if at in totals[-1:]:
            return 0.75
        # The top tells more than the foot, and a number or a date more than a name.
        distance = min(at, 2 * (len(lines) - at))
        return distance / 2 if any(map(str.isdigit, line.text)) and not line.is_of_list else distance

    kept: set[int] = set()
    for at in sorted((at for at, line in enumerate(lines) if line.text != _GAP), key=rank):
        if (tokens := estimate_tokens(lines[at].text) + 1) <= room or not kept:
            room -= tokens
            kept.add(at)
    for at, line in enumerate(lines):
        if at in kept:
            yield line.text
        elif at - 1 in kept:
            yield _GAP


def _title_in(lines: Iterable[_GlimpsedLine]) -> tuple[str, str] | None:
    """Above the page's first list, whose rows may name other invoices."""
    for line in lines:
        if line.is_of_list:
            break
        if found := _TITLE.match(line.text):
            return found["kind"].casefold(), found["number"]
    return None
