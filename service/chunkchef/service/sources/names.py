"""Members' names: cleaning them, telling litter, and matching `include`."""

import re
import unicodedata
from collections.abc import Sequence
from fnmatch import fnmatchcase

MAX_PATH_CHARACTERS = 1024
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_LITTER = re.compile(
    r"(^|/)(__MACOSX/|(\._[^/]*|~\$[^/]*|\.~lock\.[^/]*#|\.DS_Store|Thumbs\.db|desktop\.ini)$)", re.IGNORECASE
)
# The code pages in which Windows writes names into an archive.
_LEGACY_ENCODINGS = ("cp850", "cp852", "cp866", "cp932", "cp949", "gb18030", "big5")


def included(name: str, include: Sequence[str]) -> bool:
    """Whether a pattern fits the path, or what follows any of its slashes."""
    if not include:
        return True
    path = _folded(name)
    return any(
        fnmatchcase(path, pattern) or fnmatchcase(path, f"*/{pattern}") for pattern in map(_folded, include)
    )


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).lower()


def clean_path(path: str) -> str:
    """A relative path fit to show and store. It is a label only: nothing is ever written under it."""
    printable = _UNPRINTABLE.sub("_", unicodedata.normalize("NFC", path[-MAX_PATH_CHARACTERS:]))
    parts = printable.replace("\\", "/").split("/")
    return "/".join([part for part in parts if part not in ("", ".", "..")]) or "unnamed"


def is_litter(path: str) -> bool:
    """Whether this is a folder, or a file that a desktop leaves in folders unasked."""
    path = path.replace("\\", "/")
    return path.endswith("/") or _LITTER.search(path) is not None


def encoding_of(names: Sequence[bytes]) -> str:
    """The encoding of names that an archive stores without saying which it used."""
    sample = b"\n".join([name for name in names if not name.isascii()])
    try:
        sample.decode()
    except UnicodeDecodeError:
        import chardet

        return chardet.detect(sample, include_encodings=_LEGACY_ENCODINGS)["encoding"] or "cp850"
    return "utf-8"
