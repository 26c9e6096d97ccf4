"""The operators and functions of rules. None of them is given a null, and numbers are exact decimals."""

import operator
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

from chunkchef.service.answers.values import same
from chunkchef.service.errors import ChunkChefError
from chunkchef.service.grounding.paths import Value

CENT = Decimal("0.01")
_EXACT = Context(prec=60, Emax=999, Emin=-999)
_NUMBERS = (int, Decimal)
_IBAN = re.compile(r"[A-Z]{2}[0-9]{2}[A-Z0-9]{11,30}")
_DURATION_PART = r"([0-9]+(?:\.[0-9]+)?)([hms])"
_SECONDS = {"h": 3_600, "m": 60, "s": 1}


class RuleError(ChunkChefError):
    """A rule does not compile, or cannot be worked out for an answer."""


class Function(NamedTuple):
    """It raises TypeError, ValueError or ArithmeticError for arguments that it cannot take."""

    apply: Callable[..., Value]
    arities: tuple[int, ...]


def number(value: Value) -> Decimal:
    if type(value) not in _NUMBERS:
        raise TypeError
    return Decimal(value)


def truth(value: Value) -> bool:
    if type(value) is not bool:
        raise TypeError
    return value


def _arithmetic(
    of_numbers: Callable[[Decimal, Decimal], Decimal],
    of_others: Callable[[Value, Value], Value] | None = None,
) -> Function:
    def apply(first: Value, second: Value) -> Value:
        if of_others and type(first) in (str, list, datetime, timedelta):
            return of_others(first, second)
        return of_numbers(number(first), number(second))

    return Function(apply, (2,))


def _ordering(compare: Callable[[Value, Value], bool]) -> Function:
    def apply(first: Value, second: Value) -> bool:
        if type(first) in (str, datetime, timedelta):
            return compare(first, second)
        return compare(number(first), number(second))

    return Function(apply, (2,))


def _is_in(value: Value, among: Value) -> bool:
    if type(among) not in (list, dict):
        raise TypeError
    return any(same(value, each) for each in among)


def _running_sums(values: Value) -> list[Decimal] | None:
    if type(values) is not list:
        raise TypeError
    return None if None in values else list(accumulate(map(number, values), _EXACT.add))


def _sum(values: Value) -> Decimal | None:
    sums = _running_sums(values)
    return None if sums is None else sums[-1] if sums else Decimal(0)


def _near(first: Value, second: Value, within: Value = CENT) -> bool:
    return _EXACT.abs(_EXACT.subtract(number(first), number(second))) <= number(within)


def _double(value: Value) -> Decimal:
    result = _EXACT.create_decimal(value.strip() if type(value) is str else number(value))
    if not result.is_finite():
        raise ValueError
    return result


def _string(value: Value) -> str:
    if type(value) is bool:
        return str(value).lower()
    return value if type(value) is str else format(_EXACT.plus(number(value)), "f")


def is_iban(text: str) -> bool:
    """ISO 13616: the first four characters go to the end, letters count from 10, and 97 leaves 1."""
    iban = "".join(str.split(text)).upper()
    if not _IBAN.fullmatch(iban):
        return False
    return int("".join(str(int(each, 36)) for each in iban[4:] + iban[:4])) % 97 == 1


def compiled(pattern: str) -> Any:
    """RE2, as CEL says: its time grows with the text times the pattern's `programsize`, and no faster."""
    import re2

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(str.__str__(pattern), options)
    except re2.error:
        raise ValueError from None


def _timestamp(text: str) -> datetime:
    time = datetime.fromisoformat(text)
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def _duration(text: str) -> timedelta:
    if not re.fullmatch(f"(?:{_DURATION_PART})+", text):
        raise ValueError
    parts = re.findall(_DURATION_PART, text)
    return timedelta(seconds=sum(float(count) * _SECONDS[unit] for count, unit in parts))


def _substring(text: str, start: Value, end: Value = None) -> str:
    return str.__getitem__(text, slice(int(number(start)), None if end is None else int(number(end))))


def _extreme(pick: Callable[[Decimal, Decimal], Decimal]) -> Function:
    return Function(
        lambda values: None if None in values or not values else reduce(pick, map(number, values)), (1,)
    )


FUNCTIONS = {
    "+": _arithmetic(_EXACT.add, operator.add),
    "-": _arithmetic(_EXACT.subtract, operator.sub),
    "*": _arithmetic(_EXACT.multiply),
    "/": _arithmetic(_EXACT.divide),
    "%": _arithmetic(_EXACT.remainder),
    "negate": Function(lambda value: _EXACT.minus(number(value)), (1,)),
    "!": Function(lambda value: not truth(value), (1,)),
    "<": _ordering(operator.lt),
    "<=": _ordering(operator.le),
    ">": _ordering(operator.gt),
    ">=": _ordering(operator.ge),
    "==": Function(same, (2,)),
    "!=": Function(lambda first, second: not same(first, second), (2,)),
    "in": Function(_is_in, (2,)),
    "sum": Function(_sum, (1,)),
    "runningSums": Function(_running_sums, (1,)),
    "near": Function(_near, (2, 3)),
    "abs": Function(lambda value: _EXACT.abs(number(value)), (1,)),
    "min": _extreme(min),
    "max": _extreme(max),
    "isIban": Function(is_iban, (1,)),
    "size": Function(len, (1,)),
    "double": Function(_double, (1,)),
    "int": Function(lambda value: int(_double(value)), (1,)),
    "string": Function(_string, (1,)),
    "contains": Function(str.__contains__, (2,)),
    "startsWith": Function(str.startswith, (2,)),
    "endsWith": Function(str.endswith, (2,)),
    "matches": Function(lambda text, pattern: compiled(pattern).search(str.__str__(text)) is not None, (2,)),
    "lowerAscii": Function(lambda text: str.encode(text).lower().decode(), (1,)),
    "upperAscii": Function(lambda text: str.encode(text).upper().decode(), (1,)),
    "trim": Function(str.strip, (1,)),
    "substring": Function(_substring, (2, 3)),
    "timestamp": Function(_timestamp, (1,)),
    "duration": Function(_duration, (1,)),
}
