"""Shows a spreadsheet's day number as a date or time under a format code such as `d mmm yyyy h:mm`."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

DATE_TOKEN = r"y+|m+|d+|h+|s+|am/pm|a/p|\[(?:h+|m+|s+)\]"
# Of Asian calendars: an era, its year, the Buddhist year, a switch of calendar, and the day of the week.
CALENDAR_TOKEN = r"g+|e+|bb+|b[12]|aaa+"
SECONDS_A_DAY = 86_400
_LAST_DAY = 2_957_003
# Spreadsheets count a 29 February 1900 that never was.
_FALSE_LEAP_DAY = 60
_MONTHS = (
    "January", "February", "March", "April", "May", "June",
    "July", "August", "September", "October", "November", "December",
)  # fmt: skip
_DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_ELAPSED_SECONDS = {"h": 3600, "m": 60, "s": 1}
# Such dates are given in the common calendar, since a year such as 113 would be misread.
_COMMON_CODES = {
    **dict.fromkeys(("g", "gg", "ggg", "b1", "b2"), '""'), **dict.fromkeys(("e", "ee", "bb", "bbbb"), "yyyy"),
    "aaa": "ddd", "aaaa": "dddd",
}  # fmt: skip
# A half is rounded up, also where in binary it is a little less.
_NUDGE_SECONDS = 1e-5
_IS_FIELD = re.compile(DATE_TOKEN)

# Takes the moment, and the seconds since day zero.
Field = Callable[[datetime, float], str]


class _DayZero(datetime):
    """What a formula shows for an empty cell. As 31 December 1899 it would pass for a date."""

    year, month, day = 1900, 1, 0


def date_formatter(
    tokens: Sequence[str], literal: Callable[[str], str], from_1904: bool
) -> Callable[[float], str]:
    """The function gives "" for a number that is no date."""
    tokens = [_COMMON_CODES.get(token.lower(), token) for token in tokens]
    codes = [token.lower() for token in tokens]
    letters = [(place, code.lstrip("[")[0]) for place, code in enumerate(codes) if _IS_FIELD.fullmatch(code)]
    around = [(0, ""), *letters, (0, "")]
    minutes = {
        place
        for (_, before), (place, letter), (_, after) in zip(around, letters, around[2:], strict=False)
        if letter == "m" and (before == "h" or after == "s")
    }
    twelve_hours = "am/pm" in codes or "a/p" in codes
    fields: list[Field | str] = []
    places = 0
    for place, code in enumerate(codes):
        if _IS_FIELD.fullmatch(code):
            fields.append(_field(code, place in minutes, twelve_hours))
        elif code == "0" and codes[place - 1] in (".", "0") and places < 3:
            fields.append(_second_digit(places))
            places += 1
        else:
            fields.append(literal(tokens[place]))
    day_zero = datetime(1904, 1, 1) if from_1904 else datetime(1899, 12, 30)

    def show(days: float) -> str:
        if days > _LAST_DAY:
            return ""
        seconds = round(days * SECONDS_A_DAY + _NUDGE_SECONDS, places)
        moment = day_zero + timedelta(days < _FALSE_LEAP_DAY and not from_1904, seconds)
        if moment.year < _DayZero.year:
            moment = _DayZero.combine(moment, moment.time())
        return "".join(
            [field if isinstance(field, str) else field(moment, seconds) for field in fields]
        ).strip()

    return show


def _second_digit(place: int) -> Field:
    return lambda moment, _: f"{moment.microsecond:06}"[place]


def _field(code: str, is_minute: bool, twelve_hours: bool) -> Field:
    length = len(code.strip("[]"))
    width = min(length, 2)
    shortened = slice(3 if length == 3 else None)
    match code[0]:
        case "[":
            return lambda _, seconds: str(int(seconds // _ELAPSED_SECONDS[code[1]])).zfill(length)
        case "a":
            return lambda moment, _: ("AM" if moment.hour < 12 else "PM")[: 2 if length > 3 else 1]
        case "y":
            return lambda moment, _: str(moment.year)[2 if length <= 2 else 0 :]
        case "m" if length > 2:
            return lambda moment, _: _MONTHS[moment.month - 1][shortened]
        case "m":
            return lambda moment, _: str(moment.minute if is_minute else moment.month).zfill(width)
        case "d" if length > 2:
            return lambda moment, _: _DAYS[moment.weekday()][shortened]
        case "d":
            return lambda moment, _: str(moment.day).zfill(width)
        case "h":
            return lambda moment, _: str((moment.hour % 12 or 12) if twelve_hours else moment.hour).zfill(
                width
            )
    return lambda moment, _: str(moment.second).zfill(width)
