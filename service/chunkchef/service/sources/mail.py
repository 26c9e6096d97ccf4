"""The attachments of MIME mail. Its headers and body are left to reading."""

import base64
import codecs
import email
import email.errors
import email.policy
import mimetypes
import re
from collections.abc import Iterator
from email.message import Message
from pathlib import Path
from typing import cast

from chunkchef.service.envelopes import tnef
from chunkchef.service.envelopes.signed import ENCRYPTED, unsigned
from chunkchef.service.errors import UnreadableError
from chunkchef.service.sources.entries import DAMAGED, ArchiveEntry, failing_as

# An attached message is written out again with its headers as they came.
_POLICY = email.policy.default.clone(refold_source="none")
_BODY_TYPES = ("text/plain", "text/html")
# Signatures, resource forks and other renderings of the body hold nothing that a reader would miss.
_LITTER_TYPES = (
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
    "application/pgp-signature",
    "application/applefile",
    "text/x-amp-html",
    "text/watch-html",
)
# An mbox file looks like its first message, after whose end the parser drops the others.
_NEXT_IN_MAILBOX = re.compile(rb"\nFrom \S+ [^\n]{,40}\d:\d\d[^\n]{,40}\n(?=[!-9;-~]+:)")
ONLY_A_LINK = "the mail holds only a link to it, or an object that only Outlook opens"
MAIL_IS_DAMAGED = "the mail is damaged or cut short, so attachments may be missing or incomplete"


def mail_entries(path: Path) -> Iterator[ArchiveEntry]:
    data = path.read_bytes().removeprefix(codecs.BOM_UTF8).lstrip()
    first, *others = _NEXT_IN_MAILBOX.split(data) if data.startswith(b"From ") else [data]
    with failing_as(MAIL_IS_DAMAGED):
        message = email.message_from_bytes(first, policy=_POLICY)
        yield from _attachments(message)
    for number, other in enumerate(others, 2):
        yield ArchiveEntry(path=f"message {number}.eml", blocks=(other,))
    if any(isinstance(defect, email.errors.CloseBoundaryNotFoundDefect) for defect in message.defects):
        raise UnreadableError(MAIL_IS_DAMAGED)


def attachment_name(given: str | None, media_type: str) -> str:
    """Slashes in a name, as in a subject with a date, do not make folders."""
    if given:
        return given.replace("/", "_").replace("\\", "_")
    return f"attachment{mimetypes.guess_extension(media_type) or ''}"


def winmail_entries(message: tnef.TnefMessage) -> Iterator[ArchiveEntry]:
    for attachment in message.attachments:
        name, content = attachment_name(tnef.name_of(attachment), ""), attachment.get(tnef.CONTENT)
        if isinstance(content, bytes):
            yield ArchiveEntry(path=name, blocks=(content,))
        else:
            yield ArchiveEntry(path=name, error=DAMAGED if message.is_damaged else ONLY_A_LINK)
    if message.is_damaged:
        yield ArchiveEntry(path="winmail.dat", error=MAIL_IS_DAMAGED)


def _attachments(part: Message) -> Iterator[ArchiveEntry]:
    part = unsigned(part, _POLICY)
    media_type = part.get_content_type()
    if media_type == "multipart/encrypted":
        yield ArchiveEntry(path="encrypted message.eml", error=ENCRYPTED)
    elif winmail := tnef.tnef_in(part):
        yield from winmail_entries(winmail)
    elif part.get_content_maintype() == "multipart" and part.is_multipart():
        for child in _children(part):
            yield from _attachments(child)
    elif media_type not in _LITTER_TYPES and not _is_body(part):
        yield ArchiveEntry(path=attachment_name(part.get_filename(), media_type), blocks=_content(part))


def _children(part: Message) -> list[Message]:
    return cast(list[Message], part.get_payload())


def _is_body(part: Message) -> bool:
    is_attached = part.get_filename() or part.get_content_disposition() == "attachment"
    return part.get_content_type() in _BODY_TYPES and not is_attached


def _content(part: Message) -> Iterator[bytes]:
    with failing_as(DAMAGED):
        if part.is_multipart():
            content = b"".join([child.as_bytes() for child in _children(part)])
            # The standard forbids encoding an attached message, so the parser does not undo it.
            is_encoded = str(part.get("Content-Transfer-Encoding", "")).strip().lower() == "base64"
            yield base64.b64decode(content) if is_encoded else content
            return
        content = cast(bytes, part.get_payload(decode=True))
    # With this defect the parser hands back the base64 text itself.
    if any(isinstance(defect, email.errors.InvalidBase64LengthDefect) for defect in part.defects):
        raise UnreadableError(DAMAGED)
    yield content
