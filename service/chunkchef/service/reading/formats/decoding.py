"""Bytes to text."""

import chardet

from chunkchef.service.errors import UnreadableError


def decode(data: bytes) -> str:
    """Goes by the byte order mark, by a declaration in HTML or XML, or else by the look of the bytes."""
    encoding = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)["encoding"]
    if encoding is None:
        raise UnreadableError("the file is of an unknown type: it starts as text, but holds binary data")
    return unix_lines(data.decode(encoding, "replace"))


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
