"""A mail as a page. Its attachments are only named here: they become files of their own."""

import re
from collections.abc import Iterable, Mapping

from chunkchef.service.documents import Block
from chunkchef.service.reading.plain_blocks import paragraph, plain_text

SHOWN_HEADERS = ("From", "To", "Cc", "Bcc", "Reply-To", "Date", "Subject")
MEETING_HEADERS = ("Start", "End", "Location")
_WORD = re.compile(r"\w+")
_ADDRESS = re.compile(r"(?:https?://|mailto:|cid:)\S+")
# Above this share of words that the rich body lacks, the plain body is a different text.
MAX_MISSING_SHARE = 0.25


def mail_blocks(headers: Mapping[str, str], attachments: Iterable[str], body: list[Block]) -> list[Block]:
    lines = {name: headers.get(name, "") for name in (*SHOWN_HEADERS, *MEETING_HEADERS)}
    lines["Attachments"] = ", ".join(attachments)
    head = "\n".join(f"{name}: {' '.join(value.split())}" for name, value in lines.items() if value.strip())
    return paragraph(head) + body


def fullest(rich: list[Block], plain: list[Block]) -> list[Block]:
    """The rich body, which has the tables; and the plain one too if it is not just a rendering of that."""
    words = set(_WORD.findall(_ADDRESS.sub("", plain_text(plain)).lower()))
    missing = words.difference(_WORD.findall(plain_text(rich).lower()))
    return rich + plain if len(missing) > MAX_MISSING_SHARE * len(words) else rich or plain
