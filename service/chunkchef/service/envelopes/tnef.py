"""Outlook's winmail.dat (TNEF, specified in MS-OXTNEF): a message's subject, body and attachments.

The one library for it, tnefparse, passes a file that is cut short as whole.
"""

import codecs
import struct
from collections.abc import Iterator
from contextlib import suppress
from email.message import Message

from msgspec import Struct

SIGNATURE = b"\x78\x9f\x3e\x22"

# MAPI properties.
SUBJECT, BODY, RTF_BODY, HTML_BODY, BODY_CODE_PAGE = 0x0037, 0x1000, 0x1009, 0x1013, 0x3FDE
SENDER_NAME, SENDER_ADDRESS = 0x0C1A, 0x0C1F
CONTENT, _SHORT_NAME, _LONG_NAME, _DISPLAY_NAME = 0x3701, 0x3704, 0x3707, 0x3001

# TNEF's own attributes. Some are older forms of a property.
_NEXT_ATTACHMENT, _CODE_PAGE = 0x9002, 0x9007
_PROPERTY_LISTS = (0x9003, 0x9005)
_ATTACHED_BYTES, _ATTACHED_NAME = 0x800F, 0x8010
_TEXT_ATTRIBUTES = {0x8004: SUBJECT, 0x800C: BODY, _ATTACHED_NAME: _SHORT_NAME}
_ATTACHMENT_LEVEL = 2

_OBJECT, _TEXT, _WIDE_TEXT, _BINARY, _MANY = 0x000D, 0x001E, 0x001F, 0x0102, 0x1000
_VALUE_BYTES = {1: 4, 2: 4, 3: 4, 4: 4, 5: 8, 6: 8, 7: 8, 0x0A: 4, 0x0B: 4, 0x14: 8, 0x40: 8, 0x48: 16}
_FIRST_NAMED_PROPERTY = 0x8000
_GUID_BYTES = 16

MapiProperties = dict[int, str | bytes]


class TnefMessage(Struct):
    properties: MapiProperties = {}
    attachments: list[MapiProperties] = []
    # If so, it has what came before the damage.
    is_damaged: bool = False


def tnef_in(part: Message) -> TnefMessage | None:
    """What a mail's part holds, if it is a winmail.dat."""
    if "ms-tnef" not in part.get_content_type() and part.get_filename("").lower() != "winmail.dat":
        return None
    data = part.get_payload(decode=True)
    return parse(data) if isinstance(data, bytes) and data.startswith(SIGNATURE) else None


def name_of(attachment: MapiProperties) -> str:
    names = (attachment.get(key) for key in (_LONG_NAME, _SHORT_NAME, _DISPLAY_NAME))
    return next((name for name in names if name and isinstance(name, str)), "")


def parse(data: bytes) -> TnefMessage:
    message, encoding = TnefMessage(), "cp1252"
    # Of the last attachment. Some writers leave out the mark that starts the next.
    seen: set[int] = set()
    try:
        for level, attribute, value in _attributes(data):
            is_next = not message.attachments or attribute in seen
            if attribute == _NEXT_ATTACHMENT or (level == _ATTACHMENT_LEVEL and is_next):
                message.attachments.append({})
                seen.clear()
            if attribute in (_ATTACHED_BYTES, _ATTACHED_NAME):
                seen.add(attribute)
            owner = message.attachments[-1] if level == _ATTACHMENT_LEVEL else message.properties
            if attribute == _CODE_PAGE:
                with suppress(LookupError):
                    encoding = codecs.lookup(f"cp{int.from_bytes(value[:4], 'little')}").name
            elif attribute == _ATTACHED_BYTES:
                owner.setdefault(CONTENT, value)
            elif attribute in _TEXT_ATTRIBUTES:
                owner.setdefault(_TEXT_ATTRIBUTES[attribute], _value(_TEXT, value, encoding))
            elif attribute in _PROPERTY_LISTS:
                try:
                    owner.update(_properties(_TnefBytes(value), encoding))
                except (EOFError, KeyError):
                    # The attributes that follow can still be found.
                    message.is_damaged = True
    except EOFError:
        message.is_damaged = True
    return message


class _TnefBytes:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    @property
    def left(self) -> int:
        return len(self._data) - self._at

    def take(self, size: int, *, is_padded: bool = False) -> bytes:
        if size > self.left:
            raise EOFError
        taken = self._data[self._at : self._at + size]
        self._at += size + (-size % 4 if is_padded else 0)
        return taken

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def number(self) -> int:
        return self.numbers("<I")[0]


def _attributes(data: bytes) -> Iterator[tuple[int, int, bytes]]:
    stream = _TnefBytes(data)
    stream.take(len(SIGNATURE) + 2)
    # Some servers add a line break.
    end = len(data) - len(data.rstrip(b"\r\n\0"))
    while stream.left > end:
        level, attribute, size = stream.numbers("<BH2xI")
        value = stream.take(size)
        # Its checksum, which some writers get wrong.
        stream.take(2)
        yield level, attribute, value


def _properties(stream: _TnefBytes, encoding: str) -> Iterator[tuple[int, str | bytes]]:
    for _ in range(stream.number()):
        kind, key = stream.numbers("<HH")
        if key >= _FIRST_NAMED_PROPERTY:
            stream.take(_GUID_BYTES)
            has_text_name, size = stream.numbers("<II")
            stream.take(size if has_text_name else 0, is_padded=True)
        has_many, kind = kind & _MANY, kind & ~_MANY
        has_size = kind in (_OBJECT, _TEXT, _WIDE_TEXT, _BINARY)
        for _ in range(stream.number() if has_many or has_size else 1):
            data = stream.take(stream.number() if has_size else _VALUE_BYTES[kind], is_padded=True)
            yield key, _value(kind, data, encoding)


def _value(kind: int, data: bytes, encoding: str) -> str | bytes:
    if kind in (_TEXT, _WIDE_TEXT):
        return data.decode(encoding if kind == _TEXT else "utf-16-le", "replace").rstrip("\0")
    # An object starts with the id of its interface. An attached message then follows as TNEF.
    return data[_GUID_BYTES:] if kind == _OBJECT else data
