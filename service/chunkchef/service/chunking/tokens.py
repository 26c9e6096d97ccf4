"""An estimate of o200k tokens that errs on the high side. A real count takes 0.5 s and 150 MB to load.

Each character gets a class, and a weight that depends on its class and the one before. All of that is
done by `translate` and big integers, so no Python code runs per character.
"""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

WEIGHT_PER_TOKEN = 20
BLOCK_CHARS = 1 << 18

# v, c, r: a vowel, a common and a rare consonant. U: a capital. a: an accented letter.
# d: a digit that starts a token. e: a digit or space that does not.
# s: a space. n: a line break or tab. p: punctuation.
# y: a letter of another alphabet that o200k knows well. k: a common East Asian character or sign.
# 1, 2, 3, 4: characters that may take that many tokens.
_CLASSES = "vcrUadesnpyk1234"
_LOWER = "vcr"
_LATIN = "vcrUa"
_ALPHABETS = (
    *(("Ѐ", "џ"), ("ά", "ώ"), ("ա", "ֆ"), ("\u05d0", "\u05ea"), ("\u0621", "\u064a"), ("ა", "ჰ")),
    *(("\u0900", "\u09ff"), ("\u0a80", "\u0aff"), ("\u0b80", "\u0d7f"), ("\u0e00", "\u0e4f")),
)
_TWO_TOKENS = (
    *(("\x80", "\u07ff"), ("\u0a00", "\u0dff"), ("\u1000", "\u104f"), ("\u1780", "\u17df")),
    *(("\u2000", "\u21ff"), ("\u2500", "\u267f"), ("\u3000", "\u303f"), ("\uff00", "\uff9f")),
)


def _but(classes: str) -> str:
    return "".join(name for name in _CLASSES if name not in classes)


# Class before, class, and the weight that is added. Fitted as the least that covers every kind of text
# in the tests: random letters are told from words by their rare consonants and changes of case.
_WEIGHTS = (
    (_but(_LATIN), _LOWER + "U", 22),
    ("p", _LATIN, -2),
    ("v", "v", 12),
    ("cr", "cr", 4),
    (_CLASSES, "r", 28),
    (_LOWER + "a", "U", 16),
    ("U", "U", 12),
    ("U", _LOWER, 7),
    (_CLASSES, "a", 16),
    (_CLASSES, "d1", 20),
    ("s", "dsk1234", 20),
    (_but("pn"), "n", 20),
    ("pn", "n", 7),
    (_but("p"), "p", 21),
    ("p", "p", 7),
    (_CLASSES, "y", 10),
    (_CLASSES, "k", 19),
    (_CLASSES, "2", 40),
    (_CLASSES, "3", 60),
    (_CLASSES, "4", 80),
)


def estimate_tokens(text: str) -> float:
    return sum(_weights(text)) / WEIGHT_PER_TOKEN


def tokens_of_each(text: str, starts: Iterable[int]) -> list[float]:
    """The tokens that the text takes from each start to the next."""
    weights = _weights(text)
    return [sum(weights[start:end]) / WEIGHT_PER_TOKEN for start, end in pairwise([*starts, None])]


def _weights(text: str) -> bytes:
    return b"".join([_weigh(text[at : at + BLOCK_CHARS]) for at in range(0, len(text), BLOCK_CHARS)])


def _weigh(text: str) -> bytes:
    classes = (
        text.encode().translate(_ascii_classes()) if text.isascii() else text.translate(_CLASS_OF).encode()
    )
    # Digits go three to a token, and runs of spaces further.
    classes = classes.replace(b"ddd", b"dee").replace(b"dd", b"de").replace(b"ssss", b"sees")
    numbers = int.from_bytes((b"n" + classes).translate(_CLASS_NUMBERS))
    # Each byte gets the class before it in its upper half.
    return (numbers | numbers >> 4).to_bytes(len(classes) + 1)[1:].translate(_pair_weights())


@cache
def _pair_weights() -> bytes:
    return bytes(
        sum(weight for befores, classes, weight in _WEIGHTS if before in befores and name in classes)
        for before in _CLASSES
        for name in _CLASSES
    )


@cache
def _ascii_classes() -> bytes:
    return "".join(_class_of(chr(code)) for code in range(256)).encode()


class _Classes(dict[int, str]):
    def __missing__(self, code: int) -> str:
        self[code] = name = _class_of(chr(code))
        return name


def _class_of(char: str) -> str:
    if char.isascii():
        if char.isalpha():
            return "U" if char.isupper() else "v" if char in "aeiou" else "r" if char in "jkqvwxz" else "c"
        if char.isprintable():
            return "d" if char.isdigit() else "s" if char == " " else "p"
        return "n" if char in "\n\r\t" else "1"
    if "À" <= char <= "ſ" or "Ạ" <= char <= "ỹ":
        return "a"
    if "А" <= char <= "Я":
        return "k"
    if char in "پچژکگی" or any(first <= char <= last for first, last in _ALPHABETS):
        return "y"
    if char in "、。，：；（）「」！？–—‘’“”«»…•€£°§№\u00a0" or "\u0660" <= char <= "\u0669":
        return "1"
    # The national standards list the characters in daily use.
    if "\u4e00" <= char <= "\u9fff":
        if b"\xb0" <= char.encode("gb2312", "ignore") < b"\xd8":
            return "k"
        return "2" if char.encode("shift_jis", "ignore") or char.encode("big5", "ignore") else "3"
    if "ぁ" <= char <= "ー" or ("가" <= char <= "힣" and len(char.encode("euc_kr")) == len(b"ga")):
        return "k"
    if any(first <= char <= last for first, last in _TWO_TOKENS):
        return "2"
    return "3" if char <= "\uffff" else "4"


_CLASS_OF = _Classes()
_CLASS_NUMBERS = bytes.maketrans(_CLASSES.encode(), bytes(range(len(_CLASSES))))
