"""A value of an answer, with everything that it may be printed as."""

import re
import unicodedata
from decimal import Decimal

from msgspec import Struct

from chunkchef.service.grounding.printed.conventions import Conventions
from chunkchef.service.grounding.printed.dates import dates_in
from chunkchef.service.grounding.printed.locales import codes_of, signs_of
from chunkchef.service.grounding.printed.numbers import key_of, numbers_in, plain_key
from chunkchef.service.grounding.printed.words import squeeze

Scalar = str | int | float | Decimal

# Digits of this length are a reference, which may be printed in groups of any size.
MIN_REFERENCE_DIGITS = 6

_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₽₹₩₺₪₫₴]|[A-Z]{3}(?= )|(?<= )[A-Z]{3})"
AMOUNT = re.compile(
    rf"[-−+(]?(?P<before>{_CURRENCY})? ?-?(?!0\d)\d[\d.,' \u00a0\u202f]{{0,40}}(?P<after>{_CURRENCY}|%)?[-)]?"
)
DATE_LIKE = re.compile(r"(?=.{6,40}\Z)(?:\d{1,4}[\s./年년-]|\d\d?[^\W\d]{2}|[^\W\d]{3,12}\.? \d).*\d[日일.]?")
_TIMESTAMP = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ](\d\d):(\d\d)(?::[\d.]+)?(?:Z|[+-][\d:]+)?)?")
# What arithmetic in doubles leaves: 76.27999999999999 for 76.28.
_FLOAT_NOISE = re.compile(r"\.\d{10}")
_PERIOD = re.compile(r"(.{6,20}\d) (?:[-–—]|to) (.{5,20}\d)")
_UNKNOWN_CONVENTIONS = Conventions()


class Wanted(Struct, frozen=True, kw_only=True):
    # As the answer spells it.
    text: str
    # Empty if the value is not to be looked for as text.
    squeezed: str = ""
    numbers: tuple[str, ...] = ()
    # The sign or code that an amount was given with.
    currency: str = ""
    dates: tuple[str, ...] = ()
    # The hour and minute of a timestamp that is not at midnight.
    time: tuple[int, int] | None = None
    # Of a period: its last day. `dates` is its first.
    until: tuple[str, ...] = ()
    signs: tuple[str, ...] = ()

    @property
    def is_one_number(self) -> bool:
        return len(self.numbers) == 1 and not self.squeezed


def want(value: Scalar) -> Wanted:
    if isinstance(value, str):
        return _want_string(value.strip())
    text = str(value)
    key = key_of(value if isinstance(value, Decimal) else Decimal(text))
    numbers = (key, key_of(Decimal(f"{value:.12g}"))) if _FLOAT_NOISE.search(text) else (key,)
    return Wanted(text=text, squeezed=_reference(text), numbers=numbers)


def whole_key(value: Scalar) -> str:
    """What a cell that prints just this value is indexed under: a string itself, or a number's key."""
    if isinstance(value, str):
        return value.strip()
    if type(value) is int:
        return f"{value:+}"
    return plain_key(str(value)) or key_of(Decimal(str(value)))


def opposite(wanted: Wanted) -> Wanted | None:
    """A negative number without its sign."""
    numbers = tuple(f"+{key[1:]}" for key in wanted.numbers if key.startswith("-"))
    return Wanted(text=wanted.text, numbers=numbers) if numbers else None


def _want_string(text: str) -> Wanted:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if stamp := _TIMESTAMP.fullmatch(text):
        time = (int(stamp[2] or 0), int(stamp[3] or 0))
        return Wanted(text=text, dates=(stamp[1],), time=time if any(time) else None)
    if (amount := AMOUNT.fullmatch(text)) and (numbers := _numbers_spelt(text)):
        currency = (amount["before"] or amount["after"] or "").strip("%")
        # Three capitals beside a number may be a currency or part of a name, such as INV 100.
        if not currency.isalpha() or signs_of(currency):
            return Wanted(text=text, squeezed=_reference(text), numbers=numbers, currency=currency)
    if (period := _PERIOD.fullmatch(text)) and (until := _dates_spelt(period[2])):
        return Wanted(text=text, squeezed=squeeze(text), dates=_dates_spelt(period[1]), until=until)
    dates = _dates_spelt(text) if DATE_LIKE.fullmatch(text) else ()
    return Wanted(text=text, squeezed=squeeze(text), dates=dates, signs=_other_signs(text))


def _reference(text: str) -> str:
    return text if len(text) >= MIN_REFERENCE_DIGITS and text.isdigit() else ""


def _numbers_spelt(text: str) -> tuple[str, ...]:
    """The readings of `text` as one number. `$1,000` has only one."""
    if text.isascii() and text.isdigit():
        return (f"+{text}",)
    digits = sum(map(str.isdigit, text))
    return tuple(
        key
        for key, [(start, end), *_] in numbers_in(text, "." if text.lstrip("-−(")[:1] in "$£" else "").items()
        if sum(map(str.isdigit, text[start:end])) == digits
    )


def _dates_spelt(text: str) -> tuple[str, ...]:
    """The readings of `text` as one date."""
    whole = len(text.rstrip("."))
    return tuple(
        key
        for key, [(start, end), *_] in dates_in(text, _UNKNOWN_CONVENTIONS).items()
        if end - start >= whole
    )


def _other_signs(text: str) -> tuple[str, ...]:
    if len(text) == len("USD") and text.isascii() and text.isalpha():
        return signs_of(text.upper())
    return codes_of(text) if len(text) == 1 and unicodedata.category(text) == "Sc" else ()
