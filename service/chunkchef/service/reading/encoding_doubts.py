"""Whether to tell the user that text may have been read in the wrong encoding. It never changes the text."""

import codecs
import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import islice

from chunkchef.service.documents import EncodingDoubt

# chardet is unsure between encodings whose confidences are closer than this.
MIN_CONFIDENCE_LEAD = 0.035
# Of two that give equally sound words in one script, the second needs this share of the first's confidence.
MIN_TIED_SHARE = 0.8
# Text in another encoding is valid UTF-8 only here and there, by chance.
MIN_UTF8_LETTERS_PER_BAD_BYTE = 2

_SAMPLE_WORDS = 2_000
_SHOWN_CHARS = 20
_REPLACEMENT = "\ufffd"
# In the legacy encodings, no byte below "0" is part of another character.
_WORD_PAST_ASCII = re.compile(rb"(?<![@-\xff])[@-\x7f]*+[\x80-\xff][0-\xff]{0,200}+")
# In the letters of `_kind`: a symbol within a word, a capital after a small letter, or two scripts in a word.
_ODDITY = re.compile(r"[aAxX]\$+(?=[aAxX])|[ax](?=[AX])|[aA](?=[xX])|[xX](?=[aA])|!")


def doubt_about(data: bytes, ranked: Sequence[tuple[str, float]]) -> EncodingDoubt | None:
    """`ranked` are encodings and their confidences. The first is the one that was taken."""
    (taken, confidence), *others = ranked
    if data.isascii():
        return None
    if not codecs.lookup(taken).name.startswith("utf") and _is_mostly_utf8(data):
        return _difference(_sample(data), taken, "utf-8")
    words = _sample(data) if others else []
    ours = _kinds(words, taken)
    # chardet can be sure of a script from lone letters: it takes the sign in "5,00 €" for a Hebrew one.
    has_only_lone_letters = "x" in ours.lower() and "xx" not in ours.lower()
    for other, its_confidence in others:
        if confidence - its_confidence < MIN_CONFIDENCE_LEAD or has_only_lone_letters:
            is_likely = _is_likely(_kinds(words, other), ours, its_confidence >= confidence * MIN_TIED_SHARE)
            if is_likely and (doubt := _difference(words, taken, other)):
                return doubt
    return _invalid_bytes(data, taken)


def _is_mostly_utf8(data: bytes) -> bool:
    text = data.decode(errors="replace")
    bad = text.count(_REPLACEMENT)
    return len(text) - len(text.encode("ascii", "ignore")) - bad >= MIN_UTF8_LETTERS_PER_BAD_BYTE * bad


def _sample(data: bytes) -> list[bytes]:
    return list(dict.fromkeys(word[0] for word in islice(_WORD_PAST_ASCII.finditer(data), _SAMPLE_WORDS)))


def _difference(words: list[bytes], taken: str, other: str) -> EncodingDoubt | None:
    for word in words:
        ours, theirs = word.decode(taken, "replace"), word.decode(other, "replace")
        if ours != theirs:
            return EncodingDoubt(read_as=taken, other=other, word=_shown(ours), other_word=_shown(theirs))
    return None


def _invalid_bytes(data: bytes, taken: str) -> EncodingDoubt | None:
    try:
        data.decode(taken)
    except UnicodeDecodeError:
        before, _, after = data.decode(taken, "replace").partition(_REPLACEMENT)
        around = before[-_SHOWN_CHARS // 2 :].rpartition("\n")[2] + _REPLACEMENT + after[:_SHOWN_CHARS]
        return EncodingDoubt(read_as=taken, word=_shown(around.splitlines()[0]))
    return None


def _shown(word: str) -> str:
    return "".join(letter if letter.isprintable() else _REPLACEMENT for letter in word[:_SHOWN_CHARS])


def _is_likely(theirs: str, ours: str, is_tied: bool) -> bool:
    """ "Büromöbel" is not in doubt because a Mac would read it as "B¸romˆbel"."""
    more_oddities = len(_ODDITY.findall(theirs)) - len(_ODDITY.findall(ours))
    is_other_script = ("x" in ours.lower()) != ("x" in theirs.lower())
    return more_oddities < 0 or (more_oddities == 0 and (is_tied or is_other_script))


def _kinds(words: list[bytes], encoding: str) -> str:
    return "".join(map(_kind, b" ".join(words).decode(encoding, "replace")))


@cache
def _kind(character: str) -> str:
    """ "a" or "A" for a Latin letter, "x" or "X" for another, "$" for a symbol, "!" for what is no text."""
    if character.isalpha():
        kind = "a" if unicodedata.name(character, "").startswith("LATIN") else "x"
        return kind.upper() if character.isupper() else kind
    category = unicodedata.category(character)
    if character == _REPLACEMENT or category in ("Cc", "Co", "Cn"):
        return "!"
    # Dashes, apostrophes, accents and spaces do stand between letters.
    return " " if character.isascii() or category in ("Pd", "Pf", "Mn", "Zs", "Cf") else "$"
