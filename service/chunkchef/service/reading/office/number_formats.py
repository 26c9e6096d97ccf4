"""Shows a number as a spreadsheet does under a format code such as `#,##0.00;(#,##0.00)`."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from chunkchef.service.reading.office.date_formats import CALENDAR_TOKEN, DATE_TOKEN, date_formatter

Formatter = Callable[[float], str]

# The codes that files only number. Those that depend on the reader's country are given as ISO dates.
BUILT_IN_CODES = {
    1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 5: "#,##0;(#,##0)", 6: "#,##0;(#,##0)",
    7: "#,##0.00;(#,##0.00)", 8: "#,##0.00;(#,##0.00)", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?",
    13: "# ??/??", 14: "yyyy-mm-dd", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM",
    19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm", 32: "h:mm", 33: "h:mm:ss",
    37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
    41: "#,##0;(#,##0);-", 42: "#,##0;(#,##0);-", 43: "#,##0.00;(#,##0.00);-", 44: "#,##0.00;(#,##0.00);-",
    45: "mm:ss", 46: "[h]:mm:ss", 47: "mm:ss.0", 48: "##0.0E+0",
    **dict.fromkeys([*range(27, 32), *range(34, 37), *range(50, 59)], "yyyy-mm-dd"),
}  # fmt: skip

MAX_CODE_CHARS = 255
_TOKEN = re.compile(
    rf'"[^"]*"?|[\\_*].|general|standard|e[+-](?=[0#?])|{DATE_TOKEN}|{CALENDAR_TOKEN}|\[[^\]]*\]|.',
    re.IGNORECASE | re.DOTALL,
)
_IS_DATE = re.compile(DATE_TOKEN, re.IGNORECASE)
_CONDITION = re.compile(r"\[(<>|[<>]=?|=)\s*(-?\d+(?:\.\d+)?)\]")
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
    "=": operator.eq, "<>": operator.ne,
}  # fmt: skip
_DIGITS = ("0", "#", "?")
_GENERAL = ("general", "standard")
# Spreadsheets round halves up, and to them 2.675 is a half although in binary it is a little less.
_NUDGE = 1 + 2**-51
_EXACT_BELOW = 1e21
# More digits than this, counting those after the point, would show the nudge and binary's noise.
_SURE_DIGITS = 13
_DECIMALS = Context(prec=1000, rounding=ROUND_HALF_UP)
_FRACTION = re.compile(r"/(?:([?#]+)|([1-9]\d*))$")


def general(value: float) -> str:
    """Spreadsheets keep 15 digits; whole numbers, which may be identifiers, keep all of theirs."""
    if value.is_integer() and abs(value) < _EXACT_BELOW:
        return str(int(value))
    text = f"{value:.15G}"
    return f"{value:.20f}".rstrip("0") if "E-0" in text and len(text) < 12 else text


@lru_cache(maxsize=1024)
def formatter(code: str, from_1904: bool = False) -> Formatter:
    if code.lower() in ("", *_GENERAL) or len(code) > MAX_CODE_CHARS:
        return general
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    # The section for text says nothing about numbers.
    if "@" in sections[-1]:
        sections.pop()
    if not sections:
        return general
    shows = [_section(tokens, from_1904) for tokens in sections[:3]]
    conditions = [next(filter(None, map(_CONDITION.fullmatch, tokens)), None) for tokens in sections[:3]]
    is_calendar = any(token[0] in "yYdD" for token in sections[0])
    positive = shows[0]
    zero = shows[2] if len(shows) > 2 else positive

    def signed(show: Formatter, value: float) -> str:
        text = show(abs(value))
        return f"-{text}" if value < 0 and text != show(0.0) else text

    def by_sign(value: float) -> str:
        if not math.isfinite(value) or (value < 0 and is_calendar):
            return general(value)
        if value >= 0:
            return positive(value) if value else zero(value)
        return shows[1](-value) if len(shows) > 1 and has_sign else signed(shows[1 % len(shows)], value)

    def by_condition(value: float) -> str:
        for show, condition, tokens in zip(shows, conditions, sections, strict=False):
            if condition is None or _COMPARISONS[condition[1]](value, float(condition[2])):
                return show(abs(value)) if "-" in tokens or "(" in tokens else signed(show, value)
        return general(value)

    # Where only its colour or its digits tell a negative number from a positive one, we write the sign.
    has_sign = len(shows) > 1 and not _marks(shows[1]) <= _marks(positive)
    return by_condition if any(conditions) else by_sign


def _marks(show: Formatter) -> set[str]:
    """What a section writes besides the number, such as a minus, brackets or "DR"."""
    return set(show(1.0)).difference("0123456789., ")


def _section(tokens: list[str], from_1904: bool) -> Formatter:
    if any(_IS_DATE.fullmatch(token) for token in tokens):
        show_date = date_formatter(tokens, _literal, from_1904)
        return lambda value: show_date(value) or general(value)
    if any(token.lower() in _GENERAL for token in tokens):
        return lambda value: "".join(
            general(value) if token.lower() in _GENERAL else _literal(token) for token in tokens
        ).strip()
    places = [place for place, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        text = _literals(tokens).strip()
        # A format that hides a value does not make it any less there.
        return lambda value: text or (general(value) if value else "")
    start, end = places[0], places[-1] + 1
    if start and tokens[start - 1] == ".":
        start -= 1
    if over := re.match(r"[^/]*/[1-9]\d*", "".join(token[0] for token in tokens[start:])):
        end = max(end, start + over.end())
    scale = 100.0 ** tokens.count("%")
    while (
        "." in tokens[start:end] and tokens[(point := tokens.index(".", start)) - 1] == "," and point > start
    ):
        scale /= 1000
        del tokens[point - 1]
        end -= 1
    if tokens[end:] == ["."]:
        del tokens[end]
    while end < len(tokens) and tokens[end] == ",":
        scale /= 1000
        del tokens[end]
    before, after = _literals(tokens[:start]).lstrip(), _literals(tokens[end:]).rstrip()
    digits = _digits(tokens[start:end])
    if not before and not after and scale == 1:
        return digits
    return lambda value: f"{before}{digits(value * scale)}{after}".strip()


def _digits(tokens: list[str]) -> Formatter:
    if fraction := _FRACTION.search("".join(tokens)):
        return _fraction(10 ** len(fraction[1]) - 1 if fraction[1] else int(fraction[2]), bool(fraction[2]))
    point = tokens.index(".") if "." in tokens else len(tokens)
    for place, token in enumerate(tokens):
        if token.lower() in ("e+", "e-"):
            places = sum(token in _DIGITS for token in tokens[point:place])
            return lambda value: f"{value * _NUDGE:.{places}E}"
    whole, part = [token for token in tokens[:point] if token != ","], tokens[point + 1 :]
    grouping = "," if "," in tokens[:point] else ""
    places, fixed_places = sum(token in _DIGITS for token in part), part.count("0")
    least_digits = sum(token in _DIGITS for token in whole[whole.index("0") :]) if "0" in whole else 0
    has_inserts = any(token not in _DIGITS for token in whole)
    has_part_inserts = places < len(part)
    if least_digits == 1 and places == fixed_places and not has_inserts and not has_part_inserts:
        return _rounded(places, grouping)
    rounded = _rounded(places)

    def show(value: float) -> str:
        left, _, right = rounded(value).partition(".")
        left, right = left.lstrip("0").zfill(least_digits), right.rstrip("0").ljust(fixed_places, "0")
        if has_inserts:
            left = _spread(left[::-1], whole[::-1], backwards=True)[::-1].lstrip()
        elif grouping and left:
            left = f"{int(left):0{len(left) + (len(left) - 1) // 3},}"
        if has_part_inserts:
            right = _spread(right, part, backwards=False)
        return f"{left}.{right}" if right else left

    return show


def _rounded(places: int, grouping: str = "") -> Formatter:
    layout, sure_below = f"{grouping}.{places}f", 10.0 ** (_SURE_DIGITS - places)
    step = Decimal(10) ** -places
    return lambda value: format(
        value * _NUDGE if value < sure_below else _DECIMALS.quantize(Decimal(general(value)), step), layout
    )


def _spread(digits: str, tokens: Sequence[str], *, backwards: bool) -> str:
    """Sets digits into a pattern such as `000-000`. What is left over goes on at its end."""
    pieces, used = [], 0
    for token in tokens:
        if token in _DIGITS:
            pieces.append(digits[used : used + 1])
            used += 1
        else:
            pieces.append(_literal(token)[:: -1 if backwards else 1])
    return "".join(pieces) + digits[used:]


def _fraction(denominator: int, is_fixed: bool) -> Formatter:
    def show(value: float) -> str:
        nearest = Fraction(value).limit_denominator(denominator)
        below = denominator if is_fixed else nearest.denominator
        whole, above = divmod(round(value * below) if is_fixed else nearest.numerator, below)
        return f"{whole or ''} {above}/{below}".strip() if above else str(whole)

    return show


def _literals(tokens: Sequence[str]) -> str:
    return "".join(map(_literal, tokens))


def _literal(token: str) -> str:
    if len(token) == 1:
        return token
    match token[0]:
        case '"':
            return token.strip('"')
        case "\\":
            return token[1]
        case "[":
            # A currency and its country, as in [$€-407]; or else a colour or a condition.
            return token[2:-1].partition("-")[0] if token[1] == "$" else ""
        case "_" | "*":
            return ""
    return token
