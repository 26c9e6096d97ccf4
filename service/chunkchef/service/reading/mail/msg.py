"""Outlook messages (MS-OXMSG)."""

import struct
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

from compressed_rtf.compressed_rtf import decompress

from chunkchef.service.documents import Block
from chunkchef.service.reading.decoding import unix_lines
from chunkchef.service.reading.mail.mail_page import MEETING_HEADERS, fullest, mail_blocks
from chunkchef.service.reading.office import compound_file
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import paragraphs
from chunkchef.service.reading.web import html
from chunkchef.service.reading.word import rtf
from chunkchef.service.reading.word.rtf_tokens import encoding_of

_SUBJECT, _BODY, _RTF_BODY, _HTML_BODY = 0x0037, 0x1000, 0x1009, 0x1013
_SENT, _RECEIVED = 0x0039, 0x0E06
_SENDER_NAMES, _SENDER_ADDRESSES = (0x0042, 0x0C1A), (0x5D02, 0x0065, 0x5D01, 0x0C1F)
_NAME, _ADDRESSES, _RECIPIENT_KIND = 0x3001, (0x39FE, 0x3003), 0x0C15
_RECIPIENT_HEADERS = {1: "To", 2: "Cc", 3: "Bcc"}
_DISPLAYED_RECIPIENTS = {"To": 0x0E04, "Cc": 0x0E03, "Bcc": 0x0E02}
_FILE_NAMES = (0x3707, 0x3704, _NAME)
_CODE_PAGE, _BODY_CODE_PAGE = 0x3FFD, 0x3FDE
# A meeting's start, end and place. Each file lists the keys that it gives to such properties.
_MEETING_IDS = (0x820D, 0x820E, 0x8208)
_NAMED_KEYS, _FIRST_NAMED_KEY = "__nameid_version1.0/__substg1.0_00030102", 0x8000
_MESSAGE_HEADER_BYTES, _CHILD_HEADER_BYTES = 32, 8
_TICKS_START = datetime(1601, 1, 1, tzinfo=UTC)


class _MsgProperties:
    def __init__(
        self, container: compound_file.CompoundFile, opened: OpenFile, folder: str = "", encoding: str = ""
    ) -> None:
        self._container = container
        self._opened = opened
        self._prefix = f"{folder}/" if folder else ""
        table = container.stream(f"{self._prefix}__properties_version1.0")
        table = table[_CHILD_HEADER_BYTES if folder else _MESSAGE_HEADER_BYTES :]
        self.numbers: dict[int, int] = dict(struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16]))
        self.encoding = encoding or self._own_encoding()

    def _own_encoding(self) -> str:
        """Of the texts that are not Unicode. A name alone is too short to tell it from."""
        if code_page := self.number(_CODE_PAGE):
            return encoding_of(code_page)
        keys = (_SUBJECT, *_SENDER_NAMES, *_DISPLAYED_RECIPIENTS.values(), _BODY)
        texts = b"\n".join(self.data(key, "001E").rstrip(b"\0") for key in keys)
        return "" if texts.isascii() else self._opened.encoding_of(texts)

    def number(self, key: int) -> int:
        return self.numbers.get(key, 0) & 0xFFFFFFFF

    def data(self, key: int, kind: str = "0102") -> bytes:
        return self._container.stream(f"{self._prefix}__substg1.0_{key:04X}{kind}")

    def text(self, *keys: int) -> str:
        """The first of these properties that is not empty."""
        for key in keys:
            wide = self.data(key, "001F").decode("utf-16-le", "replace")
            if text := (wide or _decoded(self.data(key, "001E"), self.encoding, self._opened)).rstrip("\0"):
                return unix_lines(text)
        return ""

    def moment(self, *keys: int) -> str:
        ticks = next(filter(None, map(self.numbers.get, keys)), 0)
        return format_datetime(_TICKS_START + timedelta(microseconds=ticks // 10)) if ticks else ""

    def meeting(self) -> dict[str, str]:
        listing = self._container.stream(_NAMED_KEYS)
        entries = struct.iter_unpack("<IHH", listing[: len(listing) // 8 * 8])
        keys = {name: _FIRST_NAMED_KEY + place for name, kind, place in entries if not kind & 1}
        start, end, location = (keys.get(name, -1) for name in _MEETING_IDS)
        return dict(
            zip(MEETING_HEADERS, (self.moment(start), self.moment(end), self.text(location)), strict=True)
        )

    def mailbox(self, names: tuple[int, ...], addresses: tuple[int, ...]) -> str:
        # Exchange has addresses of its own, which say nothing to anyone else.
        address = next((text for text in map(self.text, addresses) if "@" in text), "")
        name = self.text(*names)
        return f"{name} <{address}>" if name and address and address not in name else name or address


def read(opened: OpenFile) -> None:
    with compound_file.opened(opened.path) as container:
        message = _MsgProperties(container, opened)

        def children(prefix: str) -> list[_MsgProperties]:
            return [
                _MsgProperties(container, opened, folder, message.encoding)
                for folder in container.folders(prefix)
            ]

        recipients = defaultdict(list)
        for recipient in children("__recip_"):
            header = _RECIPIENT_HEADERS.get(recipient.number(_RECIPIENT_KIND) & 0xF, "To")
            recipients[header].append(recipient.mailbox((_NAME,), _ADDRESSES))
        headers = {
            name: ", ".join(recipients[name]) or message.text(key)
            for name, key in _DISPLAYED_RECIPIENTS.items()
        }
        headers |= {
            "From": message.mailbox(_SENDER_NAMES, _SENDER_ADDRESSES),
            "Date": message.moment(_SENT, _RECEIVED),
            "Subject": message.text(_SUBJECT),
            **message.meeting(),
        }
        names = [attachment.text(*_FILE_NAMES) for attachment in children("__attach_")]
        body = fullest(_rich_body(message, opened), paragraphs(message.text(_BODY).strip()))
        opened.add_page(mail_blocks(headers, filter(None, names), body))


def _rich_body(message: _MsgProperties, opened: OpenFile) -> list[Block]:
    encoding = encoding_of(code_page) if (code_page := message.number(_BODY_CODE_PAGE)) else ""
    if page := _decoded(message.data(_HTML_BODY), encoding, opened) or message.text(_HTML_BODY):
        return html.blocks_of(page, opened)
    packed = message.data(_RTF_BODY)
    return rtf.blocks_of(decompress(packed), opened) if packed else []  # type: ignore[no-untyped-call]


def _decoded(data: bytes, encoding: str, opened: OpenFile) -> str:
    if not data:
        return ""
    return data.decode(encoding, "replace") if encoding else opened.decode(data.rstrip(b"\0"))
