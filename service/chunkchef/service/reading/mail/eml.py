"""MIME mail, and web pages saved as one file (MHTML)."""

import codecs
import email
import email.policy
import re
from collections.abc import Iterator
from email.headerregistry import HeaderRegistry
from email.message import Message
from typing import cast

from chunkchef.service.documents import Block
from chunkchef.service.envelopes import tnef
from chunkchef.service.envelopes.signed import unsigned
from chunkchef.service.reading.decoding import unix_lines
from chunkchef.service.reading.mail.mail_page import SHOWN_HEADERS, fullest, mail_blocks
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import joined, paragraphs
from chunkchef.service.reading.web import html

_BODY_TYPES = ("text/plain", "text/html")
# Mail programs use these names for the wider sets that grew from them.
_SUPERSETS = {"iso8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc_kr": "cp949"}
_SOFT_BREAK = re.compile(r"(?<!^--) \n(?=[^\n>])", re.MULTILINE)
# Reads every header as plain text: the parser of addresses drops what it finds malformed.
_HEADERS = HeaderRegistry(use_default_map=False)


def read(opened: OpenFile) -> None:
    message = email.message_from_bytes(opened.path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip())
    raw = [(name.lower(), value) for name, value in message.raw_items()]
    headers = {
        shown: ", ".join(_header(value, opened) for name, value in raw if name == shown.lower())
        for shown in SHOWN_HEADERS
    }
    content = unsigned(message, email.policy.compat32)
    body = _winmail_body(content, opened) or _body(content, opened)
    opened.add_page(mail_blocks(headers, _attachments(content, opened), body))


def _header(raw: str, opened: OpenFile) -> str:
    return str(_HEADERS("subject", _unfolded(raw, opened))).encode(errors="replace").decode()


def _unfolded(raw: str, opened: OpenFile) -> str:
    text = raw if raw.isascii() else opened.decode(raw.encode("utf-8", "surrogateescape"))
    return " ".join(text.split())


def _parts(part: Message) -> list[Message]:
    is_container = part.get_content_maintype() == "multipart" and part.is_multipart()
    children = cast(list[Message], part.get_payload()) if is_container else []
    return [unsigned(child, email.policy.compat32) for child in children]


def _attachments(part: Message, opened: OpenFile) -> Iterator[str]:
    if winmail := tnef.tnef_in(part):
        yield from filter(None, map(tnef.name_of, winmail.attachments))
        return
    # The parser would spoil a name that is sent as plain 8-bit text.
    named = Message()
    for field, value in part.raw_items():
        if field.lower() in ("content-type", "content-disposition"):
            named[field] = _unfolded(value, opened)
    if name := named.get_filename():
        yield _header(name, opened)
    for child in _parts(part):
        yield from _attachments(child, opened)


def _body(part: Message, opened: OpenFile) -> list[Block]:
    if children := _parts(part):
        bodies = [_body(child, opened) for child in children]
        if part.get_content_subtype() != "alternative":
            rich = joined([_winmail_body(child, opened) for child in children])
            # Beside a winmail.dat, the text is usually just the plain form of the body in it.
            return fullest(rich, joined(bodies)) if rich else joined(bodies)
        # The richest alternative comes last.
        bodies = list(filter(None, bodies)) or [[]]
        if children[0].get_content_type() == "text/html":
            bodies.reverse()
        return fullest(bodies[-1], bodies[0])
    is_attached = part.get_filename() or part.get_content_disposition() == "attachment"
    # A multipart whose boundary never comes is one text.
    is_text = part.get_content_type() in _BODY_TYPES or part.get_content_maintype() == "multipart"
    if is_attached or not is_text:
        return []
    text = _text(part, opened)
    if part.get_content_subtype() == "html":
        return html.blocks_of(text, opened)
    if str(part.get_param("format")).lower() == "flowed":
        text = _SOFT_BREAK.sub("" if str(part.get_param("delsp")).lower() == "yes" else " ", text)
    return paragraphs(text.rstrip())


def _winmail_body(part: Message, opened: OpenFile) -> list[Block]:
    if not (winmail := tnef.tnef_in(part)):
        return []
    from chunkchef.service.reading.mail.winmail import body_of

    return body_of(winmail, opened)


def _text(part: Message, opened: OpenFile) -> str:
    data = cast(bytes, part.get_payload(decode=True))
    try:
        encoding = codecs.lookup(part.get_content_charset("")).name
        return unix_lines(data.decode(_SUPERSETS.get(encoding, encoding)))
    except (LookupError, ValueError):
        return opened.decode(data)
