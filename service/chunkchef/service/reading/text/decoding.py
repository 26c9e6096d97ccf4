"""Bytes to text."""

import chardet

from chunkchef.service.errors import UnreadableError

# Below this the detector had too few letters past ASCII to go by.
MIN_CONFIDENCE = 0.1
# What programs save and what pages declare. In a file with few letters past ASCII, one of the detector's
# dozens of museum pieces would often win by chance.
ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be",
    *(f"cp{page}" for page in (850, 866, 874, 932, 949, *range(1250, 1259))),
    *(f"iso8859-{part}" for part in (1, 2, 5, 6, 7, 8, 9, 13, 15)),
    "mac-roman", "koi8-r", "koi8-u", "gb18030", "big5hkscs", "euc_kr", "euc_jis_2004", "shift_jis_2004",
    "iso2022_jp_2", "tis-620",
)  # fmt: skip


def decode(data: bytes, warnings: list[str] | None = None) -> str:
    return unix_lines(data.decode(encoding_of_text(data, warnings), "replace"))


def encoding_of_text(data: bytes, warnings: list[str] | None = None) -> str:
    """Goes by the byte order mark, by a declaration in HTML or XML, or else by the look of the bytes."""
    found = chardet.detect(data, max_bytes=len(data) or 1, prefer_superset=True, include_encodings=ENCODINGS)
    if (encoding := found["encoding"]) is None:
        raise UnreadableError("the file is of an unknown type: it starts as text, but holds binary data")
    if found["confidence"] < MIN_CONFIDENCE and warnings is not None:
        warnings.append(
            f"the file does not show its encoding clearly and was read as {encoding}; "
            "if accents or currency signs are wrong, save it as UTF-8"
        )
    return encoding


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
