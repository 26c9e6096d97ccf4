"""Spots a text layer whose character map is broken: the page looks right, but its text is nonsense."""

import re

SAMPLE_WORDS = 120
MIN_CHARACTERS = 40
# In any language written in Latin letters, these make up well over half; in shuffled letters, two fifths.
_COMMON_LETTERS = "aeiounrstl"
MIN_COMMON_SHARE = 0.47
MIN_LETTERS = 80

# Private-use characters stand alone as icons; only several together are a word.
is_unmapped = re.compile(
    r"[\ufffd\ue000-\uf8ff]{2}|\w\S?\ufffd|\ufffd\S?\w|\d[\ue000-\uf8ff]|\(cid:\d"
).search
_has_odd_characters = re.compile("[\ufffd\ue000-\uf8ff]").search
_LATIN_WORD = re.compile(r" ([A-Za-z]{4,}+)(?![^\s.,:;])")
# Codes counted up from 33, as in a font's subset, read as signs.
_SIGN = re.compile(r"[!\"#$%&*+<>?@\\^`{}~;]")
_SIGN_SOUP = re.compile(
    _SIGN.pattern + r"[!\"#$%&'()*+<=>?@\[\\\]^`{}~;]|[A-Za-z][!\"#$%*<>?\\^`{}~;][A-Za-z]"
)
# Another alphabet read as Western European.
_ACCENT_SOUP = re.compile("[\xc0-\xff]{4,}")


def count_unmapped(words: list[str]) -> int:
    text = " ".join(words)
    if "(cid:" not in text and (text.isascii() or not _has_odd_characters(text)):
        return 0
    return sum(1 for word in words if is_unmapped(word))


def is_garbled(words: list[str]) -> bool:
    words = words[:: len(words) // SAMPLE_WORDS + 1]
    text = " ".join(words)
    if len(text) < MIN_CHARACTERS:
        return False
    if 10 * len(_SIGN.findall(text)) > len(text):
        soup = [signs for signs in _SIGN_SOUP.findall(text) if signs[0] != signs[1]]
        if len(set(soup)) > 8 and 10 * len(soup) > len(text):
            return True
    if not text.isascii() and 4 * sum(map(len, _ACCENT_SOUP.findall(text))) > len(text):
        return True
    latin = _LATIN_WORD.findall(" " + text)
    # Each word counts once, so that a column of one code word does not decide.
    letters = "".join(set(latin)).lower()
    if len(letters) < MIN_LETTERS or 4 * len(latin) < len(words):
        return False
    return sum(map(letters.count, _COMMON_LETTERS)) < MIN_COMMON_SHARE * len(letters)
