"""Bytes to text."""

import chardet

from chunkchef.service.errors import UnreadableError

# Below this the detector had too few letters past ASCII to go by.
MIN_CONFIDENCE = 0.1


def decode(data: bytes, warnings: list[str] | None = None) -> str:
    """Goes by the byte order mark, by a declaration in HTML or XML, or else by the look of the bytes."""
    found = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True)
    if (encoding := found["encoding"]) is None:
        raise UnreadableError("the file is of an unknown type: it starts as text, but holds binary data")
    if found["confidence"] < MIN_CONFIDENCE and warnings is not None:
        warnings.append(
            f"the file does not show its encoding clearly and was read as {encoding}; "
            "if accents or currency signs are wrong, save it as UTF-8"
        )
    return unix_lines(data.decode(encoding, "replace"))


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
