"""Whether a value is a misreading of what a text prints, and what kind of value it is."""

import re
from decimal import Decimal
from difflib import SequenceMatcher

from chunkchef.service.grounding.printed import Printed, Scalar, Wanted, want
from chunkchef.service.grounding.printed.words import Span, squeeze

# Any two shorter numbers or codes are a slip apart.
MIN_SLIP_CHARS = 3
MIN_WORDS_ALIKE = 0.85
MAX_IDENTIFIER_CHARS = 64
MAX_COMPARED_CHARS = 200

_WORD = re.compile(r"(?:^|\s)[^\W\d]?[^\W\dA-Z_]{3,}[.,]?(?:\s|$)")
_FIGURE_OR_AT = re.compile(r"[\d@]")
_TOKEN = re.compile(r"\S+")
_PLAIN_NUMBER = re.compile(r"[-+]\d+(?:\.\d+)?")


def is_identifier(value: Scalar) -> bool:
    """`INV-2026/17`, `DE89 3704 0044` and `1,200.50` are; `30 days` and `12 Main Street` are not."""
    return (
        isinstance(value, str)
        and len(value) <= MAX_IDENTIFIER_CHARS
        and _FIGURE_OR_AT.search(value) is not None
        and not _WORD.search(value)
    )


def is_figure(wanted: Wanted) -> bool:
    """A number, date or identifier, which a model copies. Words it may translate or choose."""
    return bool(wanted.numbers or wanted.dates) or is_identifier(wanted.text)


def near_misses(wanted: Wanted, printed: Printed) -> list[Span]:
    """The places that print the value but for a sign, one character, or two that changed places."""
    if wanted.numbers:
        numbers = printed.numbers().items()
        return [
            span
            for key, spans in numbers
            if any(_are_near_numbers(own, key) for own in wanted.numbers)
            for span in spans
        ]
    if wanted.dates:
        dates = printed.dates().items()
        return [
            span
            for key, spans in dates
            if any(_are_near_dates(own, key) for own in wanted.dates)
            for span in spans
        ]
    text, size = printed.text, len(wanted.text.split())
    if max(len(text), len(wanted.text)) > MAX_COMPARED_CHARS:
        return []
    tokens = [match.span() for match in _TOKEN.finditer(text)]
    stretches = {
        (0, len(text)),
        *((first[0], last[1]) for first, last in zip(tokens, tokens[size - 1 :], strict=False)),
    }
    return [span for span in sorted(stretches) if _are_near_texts(wanted, squeeze(text[slice(*span)]))]


def is_misreading(value: Scalar, right: Scalar) -> bool:
    return bool(near_misses(want(value), Printed(str(right))))


def _are_near_numbers(given: str, printed: str) -> bool:
    if not (_PLAIN_NUMBER.fullmatch(given) and _PLAIN_NUMBER.fullmatch(printed)):
        return False
    if given[1:] == printed[1:]:
        return given != printed
    places = [len(key.partition(".")[2]) for key in (given, printed)]
    first, second = Decimal(given), Decimal(printed)
    is_rounded = places[0] < places[1] and 2 * abs(first - second) <= Decimal(1).scaleb(-places[0])
    digits = [f"{number:+.{max(places)}f}".replace(".", "") for number in (first, second)]
    return not is_rounded and len(digits[0]) > MIN_SLIP_CHARS and _is_one_slip(*digits)


def _are_near_dates(given: str, printed: str) -> bool:
    year, month, day = (*given.split("-"), "", "")[:3]
    return _is_one_slip(given, printed) or (day != month and printed == f"{year}-{day}-{month}")


def _are_near_texts(wanted: Wanted, squeezed: str) -> bool:
    given = wanted.squeezed
    if given == squeezed or min(len(given), len(squeezed)) < MIN_SLIP_CHARS:
        return False
    if _is_one_slip(given, squeezed):
        return True
    matcher = SequenceMatcher(None, given, squeezed)
    return matcher.quick_ratio() >= MIN_WORDS_ALIKE and matcher.ratio() >= MIN_WORDS_ALIKE


def _is_one_slip(first: str, second: str) -> bool:
    if len(first) != len(second):
        return False
    match [at for at, (one, other) in enumerate(zip(first, second, strict=True)) if one != other]:
        case [_]:
            return True
        case [left, right]:
            return right == left + 1 and (first[left], first[right]) == (second[right], second[left])
    return False
