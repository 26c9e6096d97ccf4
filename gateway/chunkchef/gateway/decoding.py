"""JSON bodies and URL parameters as the fields of a request message.

protobuf's `json_format` lets unknown enum numbers through, and its errors quote values, which may be keys.
"""

import difflib
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.timestamp_pb2 import Timestamp

from chunkchef.gateway.errors import ApiError, invalid
from chunkchef.gateway.routes import TIMESTAMP, is_map

MAX_QUOTED_CHARACTERS = 80
INT32 = range(-(2**31), 2**31)
INT64 = range(-(2**63), 2**63)
_FLAGS = {"true": True, "false": False}
_WHOLE_NUMBER = re.compile(r"-?[0-9]{1,20}")
_RFC_3339 = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)", re.ASCII)


def decode_body(body: bytes, descriptor: Descriptor) -> dict[str, Any]:
    """Keyword arguments for the message's class. No body is an empty message."""
    if not body.strip():
        return {}
    try:
        # Objects stay tuples of pairs, so that a key given twice is seen.
        value = json.loads(body, object_pairs_hook=tuple)
    except RecursionError:
        raise invalid("the request body is not valid JSON: it is nested too deeply") from None
    except ValueError as error:
        raise invalid(f"the request body is not valid JSON: {error}") from None
    return _message(value, descriptor, "")


def decode_parameters(
    pairs: Iterable[tuple[str, str]], fields: tuple[FieldDescriptor, ...]
) -> dict[str, Any]:
    flags = {name for name, field in _by_either_spelling(fields).items() if field.type == field.TYPE_BOOL}
    values = ((name, _FLAGS.get(text, text) if name in flags else text) for name, text in pairs)
    # A form or a URL template sends `?status=` for a filter that was left blank.
    return _fields(
        ((name, None if value == "" else value) for name, value in values), fields, "", "query parameter"
    )


def _message(value: object, descriptor: Descriptor, path: str) -> dict[str, Any]:
    if not isinstance(value, tuple):
        raise _expected("a JSON object", path or "the request body")
    return _fields(value, _fields_of(descriptor), f"{path}." if path else "", "field")


@cache
def _fields_of(descriptor: Descriptor) -> tuple[FieldDescriptor, ...]:
    return tuple(descriptor.fields)


@cache
def _by_either_spelling(fields: tuple[FieldDescriptor, ...]) -> Mapping[str, FieldDescriptor]:
    return {name: field for field in fields for name in (field.name, field.json_name)}


def _fields(
    pairs: Iterable[tuple[str, object]], fields: tuple[FieldDescriptor, ...], prefix: str, kind: str
) -> dict[str, Any]:
    known = _by_either_spelling(fields)
    decoded: dict[str, Any] = {}
    for name, value in pairs:
        field = known.get(name)
        if field is None:
            name = name[:MAX_QUOTED_CHARACTERS]
            alike = difflib.get_close_matches(name, [field.json_name for field in fields], n=1)
            hint = f'; did you mean "{alike[0]}"?' if alike else ""
            raise invalid(f'unknown {kind} "{prefix}{name}"{hint}')
        path = prefix + field.json_name
        if field.name in decoded:
            raise invalid(f'{kind} "{path}" is given twice')
        if value is None:
            decoded[field.name] = None
        elif is_map(field):
            decoded[field.name] = _map(value, path)
        elif not field.is_repeated:
            decoded[field.name] = _value(value, field, path)
        elif isinstance(value, list):
            decoded[field.name] = [_value(item, field, f"{path}[{at}]") for at, item in enumerate(value)]
        else:
            raise _expected("a JSON array", path)
    return decoded


def _value(value: object, field: FieldDescriptor, path: str) -> object:
    if field.enum_type:
        return _enum(value, field.enum_type, path)
    if field.message_type is None:
        return _SCALAR_DECODERS[field.type](value, path)
    if field.message_type.full_name == TIMESTAMP:
        return _timestamp(value, path)
    return _message(value, field.message_type, path)


def _map(value: object, path: str) -> dict[str, str]:
    """Of strings, as all our maps are. Errors quote no name, since these are secrets too."""
    if not isinstance(value, tuple):
        raise _expected("a JSON object", path)
    decoded = {
        _string(name, f"each name in {path}"): _string(text, f"each value in {path}") for name, text in value
    }
    if len(decoded) < len(value):
        raise invalid(f"a name in {path} is given twice")
    return decoded


def _expected(what: str, path: str) -> ApiError:
    return invalid(f"{path} must be {what}")


def _string(value: object, path: str) -> str:
    if not isinstance(value, str):
        raise _expected("a string", path)
    try:
        value.encode()
    except UnicodeEncodeError:
        raise _expected("valid Unicode, without half a surrogate pair", path) from None
    return value


def _bool(value: object, path: str) -> bool:
    if not isinstance(value, bool):
        raise _expected("true or false", path)
    return value


def _whole_number(value: object) -> int | None:
    if isinstance(value, str):
        return int(value) if _WHOLE_NUMBER.fullmatch(value) else None
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    return value if type(value) is int else None


def _int32(value: object, path: str) -> int:
    number = _whole_number(value)
    if number is None or number not in INT32:
        raise _expected("a whole number of at most 32 bits", path)
    return number


def _int64(value: object, path: str) -> int:
    number = _whole_number(value)
    if number is None or number not in INT64:
        raise _expected("a whole number of at most 64 bits", path)
    return number


def _double(value: object, path: str) -> float:
    with suppress(ValueError, OverflowError):
        if (
            isinstance(value, str | int | float)
            and not isinstance(value, bool)
            and math.isfinite(float(value))
        ):
            return float(value)
    raise _expected("a number", path)


def _enum(value: object, enum: EnumDescriptor, path: str) -> int:
    number = _whole_number(value)
    for known in enum.values:
        if known.name == value or known.number == number:
            return int(known.number)
    names = ", ".join(known.name for known in enum.values)
    if not isinstance(value, str | int | float):
        raise _expected(f"one of {names}", path)
    given = json.dumps(value, ensure_ascii=False)[:MAX_QUOTED_CHARACTERS]
    raise invalid(f"unknown value {given} for {path}; use one of {names}")


def _timestamp(value: object, path: str) -> Timestamp:
    timestamp = Timestamp()
    wrong = _expected("an RFC 3339 time such as 2026-06-24T12:34:56Z (in a URL, + is %2B)", path)
    if not (isinstance(value, str) and _RFC_3339.fullmatch(value.upper())):
        raise wrong
    try:
        timestamp.FromJsonString(value.upper())
    except ValueError:
        raise wrong from None
    return timestamp


_SCALAR_DECODERS: dict[int, Callable[[object, str], object]] = {
    FieldDescriptor.TYPE_STRING: _string,
    FieldDescriptor.TYPE_BOOL: _bool,
    FieldDescriptor.TYPE_INT32: _int32,
    FieldDescriptor.TYPE_INT64: _int64,
    FieldDescriptor.TYPE_DOUBLE: _double,
}
