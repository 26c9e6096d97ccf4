"""A text in which values are looked for."""

import re
from collections.abc import Iterator

from chunkchef.service.grounding.printed.conventions import Conventions
from chunkchef.service.grounding.printed.dates import dates_in
from chunkchef.service.grounding.printed.locales import are_different_currencies
from chunkchef.service.grounding.printed.numbers import numbers_in
from chunkchef.service.grounding.printed.wanted import Scalar, Wanted, want
from chunkchef.service.grounding.printed.words import (
    Span,
    same_figures,
    squeeze,
    stands_alone,
    unsqueezed_offsets,
)

# Between the first and last day of a period: " to ", " End date: ".
MAX_PERIOD_GAP_CHARS = 16

_UNKNOWN_CONVENTIONS = Conventions()
_TIME = re.compile(r"(?<![\d:])(\d\d?)[:h.](\d\d)(?::\d\d)?(?: ?([ap])\.?m\b)?", re.IGNORECASE)
_NOON = 12
# Any figure but that of a lone count or amount.
_MAY_HOLD_DATE = re.compile(r"(?!\d{1,7}\Z|[\d,]+\.\d\d\Z).*?[\d年년]", re.DOTALL)
_CURRENCY_BEFORE = re.compile(r"([$€£¥₽₹]|\b[A-Z]{3}) ?\Z")
_CURRENCY_AFTER = re.compile(r" ?([$€£¥₽₹]|[A-Z]{3}\b)")


class Printed:
    """Each view of the text is worked out once, when first needed."""

    __slots__ = ("_conventions", "_dates", "_numbers", "_squeezed", "_unsqueezed", "text")

    def __init__(self, text: str, conventions: Conventions = _UNKNOWN_CONVENTIONS) -> None:
        self.text = text
        self._conventions = conventions
        self._numbers: dict[str, list[Span]] | None = None
        self._dates: dict[str, list[Span]] | None = None
        self._squeezed: str | None = None
        self._unsqueezed: list[int] | None = None

    def holds(self, value: Scalar) -> bool:
        """Whether the text prints `value`, exactly or normalized."""
        return bool(self.find(want(value)))

    def find(self, wanted: Wanted) -> list[Span]:
        """The places that print `wanted`. The list is not the caller's to change."""
        if wanted.numbers:
            spans = _spans_of_any(self.numbers(), wanted.numbers)
            if wanted.currency:
                spans = [span for span in spans if not self._is_in_other_currency(span, wanted.currency)]
            return spans or (self._find_text(wanted) if wanted.squeezed else [])
        spans = self._find_text(wanted)
        if wanted.dates and (not spans or "\n" in self.text):
            others = _spans_of_any(self.dates(), wanted.dates) if self._has_time(wanted.time) else []
            if wanted.until:
                lasts = _spans_of_any(self.dates(), wanted.until)
                others = [
                    (start, last)
                    for start, end in others
                    for first, last in lasts
                    if 0 < first - end <= MAX_PERIOD_GAP_CHARS
                ]
            starts = {start for start, _ in spans}
            return spans + [span for span in others if span[0] not in starts]
        return spans or [span for sign in wanted.signs for span in self._find_sign(sign)]

    def numbers(self) -> dict[str, list[Span]]:
        if self._numbers is None:
            self._numbers = numbers_in(self.text, self._conventions.decimal_mark)
        return self._numbers

    def dates(self) -> dict[str, list[Span]]:
        if self._dates is None:
            self._dates = dates_in(self.text, self._conventions) if _MAY_HOLD_DATE.match(self.text) else {}
        return self._dates

    def _find_text(self, wanted: Wanted) -> list[Span]:
        text, size = self.text, len(wanted.text)
        if self._squeezed is None:
            self._squeezed = squeeze(text)
        if wanted.squeezed not in self._squeezed:
            return []
        spans = [(at, at + size) for at in _offsets(text, wanted.text) if stands_alone(text, at, at + size)]
        if not wanted.squeezed or (spans and "\n" not in text):
            return spans
        offsets = list(_offsets(self._squeezed, wanted.squeezed))
        if len(offsets) <= len(spans):
            return spans
        if self._unsqueezed is None:
            self._unsqueezed = unsqueezed_offsets(text)
        exact = {at for start, end in spans for at in range(start, end)}
        for at in offsets:
            start, end = self._unsqueezed[at], self._unsqueezed[at + len(wanted.squeezed) - 1] + 1
            if (
                start not in exact
                and stands_alone(text, start, end)
                and same_figures(text[start:end], wanted.text)
            ):
                spans.append((start, end))
        return spans

    def _find_sign(self, sign: str) -> list[Span]:
        """A sign may touch its amount, but no letter: the `$` of `R$` is not a dollar."""
        pattern = rf"(?<![A-Za-zА-Яа-я]){re.escape(sign)}" + (
            r"(?![A-Za-zА-Яа-я])" if sign[-1].isalpha() else ""
        )
        return [match.span() for match in re.finditer(pattern, self.text)]

    def _is_in_other_currency(self, span: Span, currency: str) -> bool:
        before = _CURRENCY_BEFORE.search(self.text, max(span[0] - len("USD "), 0), span[0])
        beside = [match[1] for match in (before, _CURRENCY_AFTER.match(self.text, span[1])) if match]
        return bool(beside) and all(are_different_currencies(currency, other) for other in beside)

    def _has_time(self, time: tuple[int, int] | None) -> bool:
        return time is None or any(
            (int(hour) % _NOON + _NOON * (half.lower() == "p") if half else int(hour), int(minute)) == time
            for hour, minute, half in _TIME.findall(self.text)
        )


def _spans_of_any(found: dict[str, list[Span]], keys: tuple[str, ...]) -> list[Span]:
    if len(keys) == 1:
        return found.get(keys[0]) or []
    return sorted({span for key in keys for span in found.get(key, ())})


def _offsets(text: str, part: str) -> Iterator[int]:
    at = text.find(part) if part else -1
    while at >= 0:
        yield at
        at = text.find(part, at + 1)
