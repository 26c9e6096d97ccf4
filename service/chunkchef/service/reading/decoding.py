"""Bytes to text: as the job says, or else as chardet does."""

import codecs
import re

import chardet

from chunkchef.service.documents import EncodingDoubt
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.encoding_doubts import doubt_about

_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
# What a terminal obeys and does not show: colours, cursor moves, links, window titles, modes and the bell.
_TERMINAL_CODES = (
    r"\x1b\[[0-?]*+[ -/]*+[@-~]|\x1b\][^\x07\x1b\n]*+(?:\x07|\x1b\\)"
    r"|\x1b(?:[()][0AB]|[78=>cDEM])|[\x07\x0e\x0f]"
)
_TERMINAL_CODE = re.compile(_TERMINAL_CODES)
# Printers make a bold 1 as 1, backspace, 1.
_TYPED_OVER = re.compile(r"[^\n\x08]\x08")
# Also backspaces, page breaks and ASCII's own separators.
_CONTROLS = b"\x07\x08\x0b\x0c\x1b\x1c\x1d\x1e\x1f"
_NOT_TEXT = re.compile(rf"{_TERMINAL_CODES}|[\x08\x0b\x0c\x1c-\x1f]".encode())
# The ISO 2022 encodings switch alphabets with such codes.
_ALPHABET_SWITCH = b"\x1b$"
# DOS ends a file with Ctrl-Z; some programs fill it up with zeros.
_PADDING = b"\0\x1a"


def decode(data: bytes, given: str = "") -> tuple[str, EncodingDoubt | None]:
    """`given` is the job's `textEncoding`, if it has one."""
    encoding, doubt = encoding_of_text(data, given)
    text = unix_lines(data.decode(encoding, "replace"))
    text = _TYPED_OVER.sub("", text) if "\b" in text else text
    return _TERMINAL_CODE.sub("", text) if "\x1b" in text else text, doubt


def encoding_of_text(data: bytes, given: str = "") -> tuple[str, EncodingDoubt | None]:
    """A byte order mark outranks `given`, which is one for all files of a job."""
    data = _without_controls(data)
    if given and not data.startswith(_BYTE_ORDER_MARKS):
        return given, doubt_about(data, [(given, 1.0)])
    guesses = chardet.detect_all(
        data, ignore_threshold=True, max_bytes=len(data) or 1, prefer_superset=True, compat_names=False
    )
    ranked = [(guess["encoding"], guess["confidence"]) for guess in guesses if guess["encoding"]]
    if not ranked:
        raise UnreadableError("the file is of an unknown type: it starts as text, but holds binary data")
    return ranked[0][0], doubt_about(data, ranked)


def _without_controls(data: bytes) -> bytes:
    """A few of them make chardet call a short file binary, or EBCDIC. In UTF-16 they are parts of letters."""
    unpadded = data.rstrip(_PADDING)
    if b"\0" in unpadded or _ALPHABET_SWITCH in unpadded or data.startswith(_BYTE_ORDER_MARKS[1:]):
        return data
    return _NOT_TEXT.sub(b"", unpadded) if any(code in unpadded for code in _CONTROLS) else unpadded


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
