"""The message in a winmail.dat."""

from compressed_rtf.compressed_rtf import decompress

from chunkchef.service.documents import Block
from chunkchef.service.envelopes import tnef
from chunkchef.service.reading.decoding import unix_lines
from chunkchef.service.reading.mail.mail_page import fullest, mail_blocks
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import paragraphs
from chunkchef.service.reading.web import html
from chunkchef.service.reading.word import rtf
from chunkchef.service.reading.word.rtf_tokens import encoding_of


def read(opened: OpenFile) -> None:
    message = tnef.parse(opened.path.read_bytes())
    sender = " ".join(_text(message, key, opened) for key in (tnef.SENDER_NAME, tnef.SENDER_ADDRESS))
    headers = {"From": sender, "Subject": _text(message, tnef.SUBJECT, opened)}
    names = filter(None, map(tnef.name_of, message.attachments))
    opened.add_page(mail_blocks(headers, names, body_of(message, opened)))


def body_of(message: tnef.TnefMessage, opened: OpenFile) -> list[Block]:
    rich: list[Block] = []
    if page := _text(message, tnef.HTML_BODY, opened):
        rich = html.blocks_of(page, opened)
    elif packed := message.properties.get(tnef.RTF_BODY):
        rich = rtf.blocks_of(decompress(packed), opened)  # type: ignore[no-untyped-call]
    return fullest(rich, paragraphs(_text(message, tnef.BODY, opened).strip()))


def _text(message: tnef.TnefMessage, key: int, opened: OpenFile) -> str:
    value, code_page = message.properties.get(key, ""), message.properties.get(tnef.BODY_CODE_PAGE)
    if isinstance(value, str):
        return unix_lines(value)
    if isinstance(code_page, bytes):
        return unix_lines(value.decode(encoding_of(int.from_bytes(code_page, "little")), "replace"))
    return opened.decode(value.rstrip(b"\0"))
