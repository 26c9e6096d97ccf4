"""The content of a signed container (CMS, PKCS #7), as in .p7m files and S/MIME. No signature is verified."""

import base64
import email
import re
from contextlib import suppress
from email.message import Message
from email.policy import Policy

from chunkchef.service.errors import UnreadableError

ENCRYPTED = "it is encrypted for its recipient's key; decrypt it with that key and send the result"
_DAMAGED = "the signed file is damaged or cut short"
_DETACHED = "it is only a signature, and does not hold the file that was signed"
_ARMOUR = re.compile(rb"-----[A-Z0-9 ]++-----")
_SEQUENCE = b"\x30"
_MEDIA_TYPES = ("application/pkcs7-mime", "application/x-pkcs7-mime")
# A mail is signed once or twice. Signatures within more than these are opened as attachments.
_MAX_SIGNATURES = 4


def signed_content(data: bytes) -> bytes:
    """`data` is binary, or base64 with or without the lines of PEM around it."""
    from asn1crypto import cms

    try:
        if not data.startswith(_SEQUENCE):
            data = base64.b64decode(_ARMOUR.sub(b"", data) + b"==")
        container = cms.ContentInfo.load(data)
        if container["content_type"].native != "signed_data":
            raise UnreadableError(ENCRYPTED)
        content = container["content"]["encap_content_info"]["content"].native
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise UnreadableError(_DAMAGED) from error
    if not isinstance(content, bytes):
        raise UnreadableError(_DETACHED)
    return content


def unsigned(part: Message, policy: Policy) -> Message:
    """The part that S/MIME has packed into this one. Any other part, or an encrypted one, stays as it is."""
    with suppress(UnreadableError):
        for _ in range(_MAX_SIGNATURES):
            if not _is_packed_mail(part) or not isinstance(data := part.get_payload(decode=True), bytes):
                break
            inner = email.message_from_bytes(signed_content(data), policy=policy)
            if "content-type" not in inner:
                break
            part = inner
    return part


def _is_packed_mail(part: Message) -> bool:
    """An attached invoice.xml.p7m may have the same media type."""
    name = part.get_filename("").lower()
    return name == "smime.p7m" or (not name and part.get_content_type() in _MEDIA_TYPES)
