"""Text compared without regard to case, accents, spacing and punctuation."""

import re
import unicodedata

Span = tuple[int, int]

# Scripts that put no space between words, and Korean, which joins particles to them.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
_UNSPACED_CHAR = re.compile(f"[{UNSPACED}]")
_UNSPACED_PAIR = re.compile(f"(?=([{UNSPACED}]{{2}}))")
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+")
_WORD = re.compile(rf"[^\W\d_{UNSPACED}]+|\d+")
_SIGNIFICANT_MARK = re.compile(r"(?<=\d)[.,]\d{1,2}(?!\d)|(?<!\S)[-−](?=\d)")
_LAST_ACCENT = "\u036f"


class _Folding(dict[int, str]):
    """A table for `str.translate` that works out each character when first met."""

    def __init__(self, separator: str) -> None:
        self._separator = separator

    def __missing__(self, code: int) -> str:
        self[code] = folded = "".join(map(self._fold, unicodedata.normalize("NFKC", chr(code)).casefold()))
        return folded

    def _fold(self, char: str) -> str:
        category = unicodedata.category(char)
        if category == "Nd":
            return str(int(char))
        if category == "Cf" or char == "\0":
            return ""
        if (category[0] in "ZPC" and char != "%") or char in "|`−":
            return self._separator
        if char > "\u1fff" or "\u0500" < char < "\u1e00":
            return char
        return "".join(
            part for part in unicodedata.normalize("NFD", char) if not "\u0300" <= part <= _LAST_ACCENT
        )


_SQUEEZING = _Folding("")
_SPACING = _Folding(" ")


def squeeze(text: str) -> str:
    """The letters, digits and symbols of `text`, in lower case and without accents."""
    return text.translate(_SQUEEZING)


def unsqueezed_offsets(text: str) -> list[int]:
    """For each character of `squeeze(text)`, its offset in `text`."""
    return [offset for offset, char in enumerate(text) for _ in _SQUEEZING[ord(char)]]


def words_of(text: str) -> list[str]:
    """Folded runs of letters or of digits; in scripts without spaces, each pair of characters."""
    if text.isascii():
        return _ASCII_WORD.findall(text.lower())
    folded = text.translate(_SPACING)
    return _WORD.findall(folded) + _UNSPACED_PAIR.findall(folded)


def stands_alone(text: str, start: int, end: int) -> bool:
    """Whether `text[start:end]` is not just a part of a longer word or number."""
    before, after = text[start - 1 : start], text[end : end + 1]
    if before == after == " ":
        return True
    return not (
        _joins(text[start], before, text[max(start - 2, 0) : max(start - 1, 0)])
        or _joins(text[end - 1], after, text[end + 1 : end + 2])
    )


def _joins(edge: str, neighbour: str, beyond: str) -> bool:
    if neighbour in (".", ","):
        return edge.isdigit() and beyond.isdigit()
    return edge.isalnum() and neighbour.isalnum() and not _UNSPACED_CHAR.search(edge + neighbour)


def same_figures(first: str, second: str) -> bool:
    """Whether texts that squeeze alike also agree in decimals and minus signs: `1.5 l` is not `15 l`."""
    return _figure_marks(first) == _figure_marks(second)


def _figure_marks(text: str) -> list[str]:
    return [mark[1:] for mark in _SIGNIFICANT_MARK.findall(text)]
