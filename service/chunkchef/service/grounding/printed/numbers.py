"""The numbers that a text prints, however it spells them. Each is known by a key such as `-1234.5`."""

import re
from decimal import Decimal
from functools import lru_cache

from chunkchef.service.grounding.printed.dates import is_in_worded_date
from chunkchef.service.grounding.printed.words import UNSPACED, Span

MAX_DIGITS = 60
CACHED_SPELLINGS = 8192

_GAPS = " \u00a0\u202f\u2009"
_MINUS = r"\-−–‐‑－▲△"
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₽₹₩₺₪₫₴￥]|[A-Z]{3}|RM|kr\.?|zł|руб\.?)"
_FIGURES = re.compile(r"\d+(?:[.,'’٫٬．，]\d+)*")
_PLAIN = re.compile(
    r"-?(?:(?:0|[1-9]\d{0,29})(?:\.\d\d?|\.\d{4,30})?|[1-9]\d{0,2}(?:,\d{3}){1,9}\.\d\d?)", re.ASCII
)
_SPACED = re.compile(rf"(?<![\d.,/:])\d{{1,3}}(?:[{_GAPS}]\d{{3}})+(?:[.,]\d+)?(?!\d)")
_SPACED_HINT = re.compile(rf"\d[{_GAPS}]\d\d\d")
_NEXT_NUMBER = re.compile(rf" (?:{_CURRENCY} ?)?\d")
_CELL_START = re.compile(rf"(?:[|:] ?|  |{_CURRENCY} ?)[{_MINUS}]?\Z")
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,'])\d{2,3})??(?:([.,'])\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}")
_SIGN_BEFORE = re.compile(
    rf"(?:(?:(?<![^\W{UNSPACED}])|(?<=\bEUR|\bCHF|\bUSD))(?<![{_MINUS}])"
    rf"(?P<minus>[{_MINUS}])(?P<gap> )?|(?P<bracket>\())"
    rf"(?:{_CURRENCY}[{_GAPS}]?)?\Z"
)
_BRACKET_AFTER = re.compile(rf"[{_GAPS}]?(?:{_CURRENCY}|%)?\)")
_SIGN_AFTER = re.compile(rf"(?P<minus>[{_MINUS}](?![\w{_MINUS}]))| ?(?:CR|DR|Cr|Dr|DB|S|D|-)(?![^ |\n])")
_PREFIX_OF_CODE = re.compile(rf"[^\W\d_{UNSPACED}]")
_PREFIX_OF_NUMBER = re.compile(rf"(?<![^\W\d])(?:{_CURRENCY}|[xX]|No|Nr|Rs|Rp)\Z")
_EXPONENT = re.compile(r"[eE][-+]?\d{1,2}(?!\w)")
_DATE_OR_TIME = re.compile(r"\d{1,4}([-/])\d\d?\1\d{2,4}|\d\d?:\d\d(?::\d\d)?")
_REST_OF_PHONE = re.compile(r"\) ?\d{3,4}[ -]\d{4}")
_SIGN_REACH_CHARS = len("- руб. ")
_NO_DIGITS = re.compile(r"\D+")
_ALL_BUT_DIGITS = bytes(code for code in range(128) if not chr(code).isdigit())
_TO_NINES = str.maketrans("012345678", "999999999")
_OTHER_NUMERAL = re.compile(r"[^\D0-9]|[〇一二三四五六七八九十]")
_PLAIN_MARKS = str.maketrans("’٫٬．，", "'.,.,", _GAPS)


def key_of(number: Decimal) -> str:
    if not number.is_finite() or abs(number.adjusted()) > MAX_DIGITS:
        return f"+{number}"
    whole, _, fraction = f"{number.copy_abs():f}".partition(".")
    return ("-" if number < 0 else "+") + _magnitude(whole, fraction)


def digits_of(text: str) -> str | None:
    """Just its digits, which rules most texts out without reading them. None if it may have other digits."""
    if text.isascii():
        return text.encode().translate(None, _ALL_BUT_DIGITS).decode()
    return None if _OTHER_NUMERAL.search(text) else _NO_DIGITS.sub("", text)


def plain_key(text: str) -> str:
    """The key of a number such as `12`, `-12.50` or `1,234.50`, which has one reading; else nothing."""
    if not _PLAIN.fullmatch(text):
        return ""
    if "." in text:
        text = text.replace(",", "").rstrip("0").rstrip(".")
    return "+" + text if text[0] != "-" else "+0" if text == "-0" else text


def sole_number(amount: str, decimal_mark: str) -> dict[str, list[Span]]:
    """Nothing unless it has one reading. `($1,234.50)` is read as `($9,999.99)` is, which is remembered."""
    digits = _NO_DIGITS.sub("", amount)
    # `0.500` is no five hundred, even where `9.999` is nearly ten thousand.
    is_like_nines = "1" <= digits[0] <= "9"
    found = _remembered_numbers(amount.translate(_TO_NINES) if is_like_nines else amount, decimal_mark)
    if len(found) != 1 or not is_like_nines:
        return found if len(found) == 1 else {}
    [(nines, spans)] = found.items()
    if nines.count("9") != len(digits):
        return {}
    whole_digits = len(nines.partition(".")[0]) - 1
    return {nines[0] + _magnitude(digits[:whole_digits], digits[whole_digits:]): spans}


def numbers_in(text: str, decimal_mark: str) -> dict[str, list[Span]]:
    """Where each number stands. A spelling with two readings is listed under both."""
    if key := plain_key(text):
        return {key: [(0, len(text))]}
    found: dict[str, list[Span]] = {}
    spans = [match.span() for match in _FIGURES.finditer(text)]
    if _SPACED_HINT.search(text):
        spans = _with_spaced(text, spans)
    for start, end in spans:
        magnitudes = _magnitudes(text[start:end], decimal_mark)
        if magnitudes and end - start == len(text):
            found.update({"+" + magnitude: [(start, end)] for magnitude in magnitudes})
        elif magnitudes:
            _add_in_context(found, text, start, end, magnitudes)
        else:
            _add_listed(found, text, start, end)
    return found


_remembered_numbers = lru_cache(maxsize=CACHED_SPELLINGS)(numbers_in)


def _with_spaced(text: str, spans: list[Span]) -> list[Span]:
    """Adds numbers grouped by spaces, and keeps their pieces only where those may be numbers too."""
    spaced = [match.span() for match in _SPACED.finditer(text)]
    bound = {at for start, end in spaced if _is_one_number(text, start, end) for at in range(start, end)}
    return sorted([span for span in spans if span[0] not in bound] + spaced)


def _is_one_number(text: str, start: int, end: int) -> bool:
    """In a line of a receipt, `2 150.00` and `2 150,00 300,00` may begin with a count and a price."""
    figures = text[start:end]
    # Nobody parts two numbers with a no-break space.
    if " " not in figures or text.lstrip("-−(").rstrip(" )-€$£₽") == figures:
        return True
    if _NEXT_NUMBER.match(text, end):
        return False
    return "," in figures or bool(_CELL_START.search(text, max(start - _SIGN_REACH_CHARS, 0), start))


def _add_listed(found: dict[str, list[Span]], text: str, start: int, end: int) -> None:
    """Figures such as `3,14.5,7` are no one number, but may be several between commas."""
    for piece in text[start:end].split(","):
        if magnitudes := _magnitudes(piece, "."):
            _add_in_context(found, text, start, start + len(piece), magnitudes)
        start += len(piece) + 1


def _add_in_context(
    found: dict[str, list[Span]], text: str, start: int, end: int, magnitudes: tuple[str, ...]
) -> None:
    before = text[start - 1 : start]
    if text[start:end].isdigit():
        if _is_part_of_code(text, start, end):
            return
        if before == "." and text[max(start - 2, 0) : start - 1] in ("", " ", "$", "-", "("):
            magnitudes, start = (_magnitude("", _ascii(text[start:end])),), start - 1
    if exponent := _EXPONENT.match(text, end):
        magnitudes, end = (key_of(Decimal(magnitudes[-1] + exponent[0]))[1:],), exponent.end()
    if text[end : end + 2].lstrip(_GAPS).startswith("%"):
        magnitudes += tuple(key_of(Decimal(magnitude).scaleb(-2))[1:] for magnitude in magnitudes)
    for sign, span in _signs(text, start, end):
        for magnitude in dict.fromkeys(magnitudes):
            found.setdefault("+0" if magnitude == "0" else sign + magnitude, []).append(span)


def _is_part_of_code(text: str, start: int, end: int) -> bool:
    """`12` is not printed by `A12`, `12/03/2026`, `12:30` or `(12) 555 0180`; a date does print its year."""
    before, after = text[start - 1 : start], text[end : end + 1]
    if end - start <= len("31") and is_in_worded_date(text, start):
        return True
    if before == "(" and _REST_OF_PHONE.match(text, end):
        return True
    if _PREFIX_OF_CODE.match(before):
        return not _PREFIX_OF_NUMBER.search(text, max(start - _SIGN_REACH_CHARS, 0), start)
    if end - start <= len("31") and (before in ("-", "/", ":") or after in ("-", "/", ":")):
        nearby = _DATE_OR_TIME.finditer(text, max(start - len("2026-12-"), 0), end + len("-12-2026"))
        return any(match.start() <= start < match.end() for match in nearby)
    return False


def _signs(text: str, start: int, end: int) -> list[tuple[str, Span]]:
    positive = ("+", (start, end))
    has_marks = not text[start:end].isdigit()
    if before := _SIGN_BEFORE.search(text, max(start - _SIGN_REACH_CHARS, 0), start):
        if before["minus"]:
            negative = ("-", (before.start(), end))
            # A dash that stands apart may as well be a bullet or a separator.
            return [positive, negative] if before["gap"] else [negative]
        if closing := _BRACKET_AFTER.match(text, end):
            negative = ("-", (before.start(), closing.end()))
            return [negative] if has_marks and "%" not in closing[0] else [positive, negative]
    if has_marks and (after := _SIGN_AFTER.match(text, end)):
        negative = ("-", (start, after.end()))
        # Whether a debit or a credit counts as negative depends on whose books they are.
        return [negative] if after["minus"] else [positive, negative]
    return [positive]


@lru_cache(maxsize=CACHED_SPELLINGS)
def _magnitudes(figures: str, decimal_mark: str) -> tuple[str, ...]:
    if len(figures) > MAX_DIGITS:
        return ()
    if " " in figures or not figures.isascii():
        grouped_by_spaces = any(gap in figures for gap in _GAPS)
        figures = _ascii(figures.translate(_PLAIN_MARKS))
        if grouped_by_spaces:
            whole, _, fraction = figures.replace(",", ".").partition(".")
            return (_magnitude(whole, fraction),)
    if figures.isdigit():
        return (_magnitude(figures, ""),)
    at = max(figures.rfind("."), figures.rfind(","))
    whole, mark, fraction = figures[:at], figures[at], figures[at + 1 :]
    as_decimal = as_whole = ""
    if at > 0 and fraction.isdigit() and mark not in whole and (whole.isdigit() or _GROUPED.fullmatch(whole)):
        as_decimal = _magnitude(_bare(whole), fraction)
    if (len(fraction) == len("000") or at < 0) and _GROUPED.fullmatch(figures):
        as_whole = "" if as_decimal and not whole.isdigit() else _bare(figures)
    if as_decimal and as_whole and decimal_mark:
        return (as_decimal if mark == decimal_mark else as_whole,)
    return tuple(filter(None, (as_whole, as_decimal)))


def _magnitude(whole: str, fraction: str) -> str:
    whole, fraction = whole.lstrip("0") or "0", fraction.rstrip("0")
    return f"{whole}.{fraction}" if fraction else whole


def _bare(figures: str) -> str:
    return figures.replace(",", "").replace(".", "").replace("'", "")


def _ascii(figures: str) -> str:
    return "".join(str(int(char)) if char.isdecimal() else char for char in figures)
