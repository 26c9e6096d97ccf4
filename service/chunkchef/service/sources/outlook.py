"""The attachments of Outlook's .msg files."""

from collections.abc import Iterator
from dataclasses import replace
from email.message import EmailMessage
from pathlib import Path

from olefile import OleFileIO
from oxmsg import Message
from oxmsg.attachment import Attachment
from oxmsg.storage import Storage

from chunkchef.service.errors import UnreadableError
from chunkchef.service.sources.entries import DAMAGED, ArchiveEntry, failing_as
from chunkchef.service.sources.mail import MAIL_IS_DAMAGED, ONLY_A_LINK, attachment_name

_SHORT_NAME_PROPERTY, _DISPLAY_NAME_PROPERTY = 0x3704, 0x3001
_RTF_BODY_STREAM = "__substg1.0_10090102"
_PROPERTIES_STREAM = "__properties_version1.0"
_EMBEDDED_STORAGE = "__substg1.0_3701000D"
_OBJECT_STREAM = "CONTENTS"
_EMBEDDED_HEADER_BYTES = 24
_HEADER_PADDING = bytes(8)


def outlook_entries(path: Path) -> Iterator[ArchiveEntry]:
    with failing_as(MAIL_IS_DAMAGED):
        with OleFileIO(str(path)) as compound_file:  # type: ignore[no-untyped-call]
            root = Storage.from_ole(compound_file)
        for storage in root.iter_attachment_storages():
            yield ArchiveEntry(path=_name(storage), blocks=_content(storage))


def _embedded(attachment: Storage, holding: str) -> Storage | None:
    """The message or object inside an attachment, if it has the stream named `holding`."""
    for storage in attachment.storages:
        if storage.name == _EMBEDDED_STORAGE and any(stream.name == holding for stream in storage.streams):
            return storage
    return None


def _name(storage: Storage) -> str:
    attachment = Attachment(storage)
    text_of = attachment.properties.str_prop_value
    given = attachment.file_name or text_of(_SHORT_NAME_PROPERTY) or text_of(_DISPLAY_NAME_PROPERTY)
    name = attachment_name(given, attachment.mime_type or "")
    return f"{name.removesuffix('.msg')}.eml" if _embedded(storage, _PROPERTIES_STREAM) else name


def _content(storage: Storage) -> Iterator[bytes]:
    with failing_as(DAMAGED):
        if message := _embedded(storage, _PROPERTIES_STREAM):
            yield _as_mime(message).as_bytes()
        elif pasted := _embedded(storage, _OBJECT_STREAM):
            yield next(stream.bytes_ for stream in pasted.streams if stream.name == _OBJECT_STREAM)
        elif (content := Attachment(storage).file_bytes) is not None:
            yield content
        else:
            raise UnreadableError(ONLY_A_LINK)


def _as_mime(storage: Storage) -> EmailMessage:
    """An embedded message is no file of its own, so it is made into one."""
    source = Message(_with_full_header(storage))
    recipients = ", ".join(f"{person.name} <{person.email_address}>" for person in source.recipients)
    mail = EmailMessage()
    for header, value in (("From", source.sender), ("To", recipients), ("Subject", source.subject)):
        mail[header] = " ".join(str(value or "").split())
    if source.sent_date:
        mail["Date"] = source.sent_date
    if source.html_body:
        mail.set_content(source.html_body, subtype="html")
    elif source.body or all(stream.name != _RTF_BODY_STREAM for stream in storage.streams):
        mail.set_content(source.body or "")
    else:
        raise UnreadableError("its body is in Outlook's rich text alone; save it as a file and send that")
    for attachment in storage.iter_attachment_storages():
        content = b"".join(_content(attachment))
        mail.add_attachment(content, "application", "octet-stream", filename=_name(attachment))
    return mail


def _with_full_header(storage: Storage) -> Storage:
    """The library expects the properties' header of a top-level message, which is longer."""
    properties = storage.properties_stream_bytes
    padded = properties[:_EMBEDDED_HEADER_BYTES] + _HEADER_PADDING + properties[_EMBEDDED_HEADER_BYTES:]
    streams = [
        replace(stream, bytes_=padded) if stream.name == _PROPERTIES_STREAM else stream
        for stream in storage.streams
    ]
    return replace(storage, streams=tuple(streams))
