"""The dates that a text prints, in digits or with month names, under keys such as `2026-03-05`."""

import re
from collections.abc import Iterator

from chunkchef.service.grounding.printed.conventions import MONTHS_A_YEAR, Conventions
from chunkchef.service.grounding.printed.locales import month_of
from chunkchef.service.grounding.printed.words import Span

MAX_DAY = 31
DATE_REACH_CHARS = 26

_NAME = r"(?P<month>[^\W\d_]{3,12})\.?"
_DAY = r"(?P<day>[0-3]?\d)(?:st|nd|rd|th|er|º|°|-?го)?"
_GAP = r"[\s,./-]{0,3}"
_YEAR = rf"(?:{_GAP}(?:del?\s)?(?P<year>\d{{4}}|(?<=[\s'/-])\d\d(?![.,:]\d))(?!\d))?"
_WORD = re.compile(_NAME)
_NUMERIC = re.compile(r"(?<!\d)(?<!\d[./])(\d{1,4})([./-]) ?(\d\d?)(?:\2 ?(\d{4}|\d\d?)|\.)?(?!\d|[.,]\d)")
_COMPACT = re.compile(r"(?<![\d.,])((?:19|20)\d\d)([01]\d)([0-3]\d)(?:\d{4}|\d{6})?(?!\d)")
_FULL_YEAR = re.compile(r"(?<![\d./-])(?:19|20)\d\d(?![\d-]|[./]\d)|(?<=[^\W\d][/-])(?:19|20)\d\d")
_HAN_DIGITS = str.maketrans("〇零○一二三四五六七八九", "000123456789")
_SMALL = r"(\d\d?|[23]?十\d?)"
_EAST_ASIAN = re.compile(
    rf"(?:(\d{{4}})|令和(\d\d?))\s?[年년]\s?{_SMALL}\s?[月월]\s?(?:{_SMALL}\s?[日일号])?"
)
_NAMED = (
    re.compile(rf"(?<![\d.,]){_DAY}»?{_GAP}(?:(?:de|of|day of)\s)?{_NAME}{_YEAR}", re.IGNORECASE),
    re.compile(rf"\b{_NAME}[\s/-]{{0,2}}{_DAY}(?!\d|[.:]\d\d(?!\d)){_YEAR}", re.IGNORECASE),
    re.compile(rf"(?<!\d)(?P<year>\d{{4}})\.?[\s/-]{_NAME}[\s/-]{_DAY}(?!\d)", re.IGNORECASE),
    re.compile(rf"\b{_NAME}[\s,/-]{{1,2}}(?:de\s)?(?P<year>(?:19|20)\d\d)(?P<day>)(?!\d)"),
)

# Year, month and day as printed. Either the year or the day may be empty.
_Reading = tuple[str, int, str]


def dates_in(text: str, conventions: Conventions) -> dict[str, list[Span]]:
    """Where each date stands. A spelling with several readings is listed under each."""
    found: dict[str, list[Span]] = {}
    for span, (year, month, day) in _readings(text, conventions.day_first):
        if 1 <= month <= MONTHS_A_YEAR and 1 <= int(day or 1) <= MAX_DAY:
            rest = f"{month:02}-{int(day):02}" if day else f"{month:02}"
            for full_year in _years(year, conventions):
                spans = found.setdefault(f"{full_year}-{rest}", [])
                if not spans or spans[-1][1] <= span[0] or spans[-1][0] >= span[1]:
                    spans.append(span)
    return found


def is_in_worded_date(text: str, at: int) -> bool:
    """Whether the figure at that offset is the day or month of a date such as `5 March 2026`."""
    if not _FULL_YEAR.search(text, max(at - len("2026年 12月 "), 0), at + DATE_REACH_CHARS):
        return False
    first = max(at - DATE_REACH_CHARS, 0)
    near = text[first : at + DATE_REACH_CHARS]
    return any(
        start <= at - first < end and len(year) == len("2026") and day
        for (start, end), (year, _, day) in (*_east_asian_readings(near), *_named_readings(near))
    )


def _years(printed: str, conventions: Conventions) -> tuple[int, ...]:
    if len(printed) == len("26"):
        return (2000 + int(printed), 1900 + int(printed))
    return (int(printed),) if printed else conventions.years


def _readings(text: str, day_first: bool | None) -> Iterator[tuple[Span, _Reading]]:
    for match in _NUMERIC.finditer(text):
        for reading in _numeric_readings(match, day_first):
            yield match.span(), reading
    for match in _COMPACT.finditer(text):
        yield match.span(), (match[1], int(match[2]), match[3])
    yield from _east_asian_readings(text)
    if _WORD.search(text):
        yield from _named_readings(text)


def _east_asian_readings(text: str) -> Iterator[tuple[Span, _Reading]]:
    if "年" in text or "년" in text:
        for match in _EAST_ASIAN.finditer(text.translate(_HAN_DIGITS)):
            # The first year of the Reiwa era was 2019.
            year = match[1] or str(2018 + int(match[2]))
            yield match.span(), (year, int(_with_tens(match[3])), _with_tens(match[4] or ""))


def _with_tens(figures: str) -> str:
    tens, ten, ones = figures.partition("十")
    return (tens or "1") + (ones or "0") if ten else figures


def _named_readings(text: str) -> Iterator[tuple[Span, _Reading]]:
    dated: set[int] = set()
    yearless = []
    for pattern in _NAMED:
        for match in pattern.finditer(text):
            if month := month_of(match["month"]):
                year = match["year"] or ""
                if year:
                    yield match.span(), (year, month, match["day"])
                if len(year) == len("2026"):
                    dated.add(match.start("month"))
                else:
                    # Two digits after a day and month need not be a year.
                    end = max(match.end("day"), match.end("month"))
                    yearless.append((match.start("month"), (match.start(), end), ("", month, match["day"])))
    yield from ((span, reading) for at, span, reading in yearless if at not in dated)


def _numeric_readings(match: re.Match[str], day_first: bool | None) -> Iterator[_Reading]:
    first, mark, second, third = match.groups("")
    if len(first) == len("2026"):
        if third or mark != ".":
            yield first, int(second), third
        return
    is_decimal = not third and mark == "." and not match[0].endswith(".")
    is_range = not third and mark == "-" and len(first + second) < len("0305")
    if len(first) > len("31") or len(third) == 1 or is_decimal or is_range:
        return
    is_ambiguous = max(int(first), int(second)) <= MONTHS_A_YEAR
    if is_ambiguous and day_first is None and mark == ".":
        day_first = True
    if not is_ambiguous or day_first is not False:
        yield third, int(second), first
    if not is_ambiguous or day_first is not True:
        yield third, int(first), second
    if len(first) == len(third) and (day_first is None or not is_ambiguous) and mark != ".":
        yield first, int(second), third
