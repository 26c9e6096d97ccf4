"""Messages as grpc-gateway's JSON, by converters built once from the descriptors.

protobuf's own `json_format` inspects every field of every message anew, and does it in one piece.
"""

import math
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import msgspec
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from chunkchef.gateway.routes import TIMESTAMP, is_map, is_optional

ITEMS_PER_PIECE = 200
CHARS_PER_PIECE = 64 * 1024

Converter = Callable[[Any], Any]
_dump = msgspec.json.Encoder().encode


def encode(message: Message) -> bytes:
    return _dump(_message_converter(message.DESCRIPTOR)(message))


def encode_in_pieces(message: Any) -> Iterator[bytes]:
    """The bytes of `encode`, with little work between one piece and the next."""
    if not _holds_lists(message.DESCRIPTOR):
        yield encode(message)
        return
    yield b"{"
    separator = b""
    for field in message.DESCRIPTOR.fields:
        is_unset = field.has_presence and not message.HasField(field.name)
        if is_unset and is_optional(field):
            continue
        yield b'%b"%b":' % (separator, field.json_name.encode())
        separator = b","
        value = getattr(message, field.name)
        if is_unset:
            yield b"null"
        elif is_map(field):
            yield _dump(dict(value))
        elif field.is_repeated:
            yield from _list_in_pieces(field, value)
        elif field.message_type:
            yield from encode_in_pieces(value)
        elif isinstance(value, str) and len(value) > CHARS_PER_PIECE:
            yield from _text_in_pieces(value)
        else:
            convert = _value_converter(field)
            yield _dump(convert(value) if convert else value)
    yield b"}"


def _text_in_pieces(text: str) -> Iterator[bytes]:
    yield b'"'
    for start in range(0, len(text), CHARS_PER_PIECE):
        yield _dump(text[start : start + CHARS_PER_PIECE])[1:-1]
    yield b'"'


def _list_in_pieces(field: FieldDescriptor, items: Any) -> Iterator[bytes]:
    yield b"["
    if field.message_type and _holds_lists(field.message_type):
        for index, item in enumerate(items):
            if index:
                yield b","
            yield from encode_in_pieces(item)
    else:
        convert = _list_converter(field)
        for start in range(0, len(items), ITEMS_PER_PIECE):
            if start:
                yield b","
            yield _dump(convert(items[start : start + ITEMS_PER_PIECE]))[1:-1]
    yield b"]"


@cache
def _holds_lists(descriptor: Descriptor) -> bool:
    return any(
        field.is_repeated or (field.message_type and _holds_lists(field.message_type))
        for field in descriptor.fields
    )


@cache
def _message_converter(descriptor: Descriptor) -> Converter:
    if descriptor.full_name == TIMESTAMP:
        return lambda timestamp: timestamp.ToJsonString()
    plan = [
        (
            field.name,
            field.json_name,
            _list_converter(field) if field.is_repeated else _value_converter(field),
            field.has_presence,
            is_optional(field),
        )
        for field in descriptor.fields
    ]

    def convert_message(message: Message) -> dict[str, Any]:
        converted = {}
        for name, json_name, convert, has_presence, optional in plan:
            if not has_presence or message.HasField(name):
                value = getattr(message, name)
                converted[json_name] = convert(value) if convert else value
            elif not optional:
                converted[json_name] = None
        return converted

    return convert_message


def _list_converter(field: FieldDescriptor) -> Converter:
    if is_map(field):
        return dict
    convert = _value_converter(field)
    return (lambda items: list(map(convert, items))) if convert else list


@cache
def _value_converter(field: FieldDescriptor) -> Converter | None:
    """None where the Python value is the JSON value already."""
    if field.message_type:
        return _message_converter(field.message_type)
    if field.enum_type:
        names = {value.number: value.name for value in field.enum_type.values}
        # A newer service may send a value that this gateway has no name for.
        return lambda number: names.get(number, number)
    return _SCALAR_CONVERTERS[field.type]


def _convert_double(number: float) -> float | str:
    if math.isfinite(number):
        return number
    return "NaN" if math.isnan(number) else "Infinity" if number > 0 else "-Infinity"


_SCALAR_CONVERTERS: dict[int, Converter | None] = {
    FieldDescriptor.TYPE_STRING: None,
    FieldDescriptor.TYPE_BOOL: None,
    FieldDescriptor.TYPE_INT32: None,
    FieldDescriptor.TYPE_INT64: str,
    FieldDescriptor.TYPE_DOUBLE: _convert_double,
}
