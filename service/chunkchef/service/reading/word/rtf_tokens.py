"""RTF's syntax: groups, control words, and text in the code page of its font."""

import codecs
import re
from collections.abc import Container, Iterator
from functools import lru_cache, partial

from chunkchef.service.reading.symbol_fonts import symbol_font, symbols

# Formatting is most of a file, and the same runs of control words come again and again.
REMEMBERED_RUNS = 1_024

_WORD = re.compile(r"\\([a-zA-Z]+|\*)((?<!\*)-?\d{1,10})?")
# \bin and \u stand alone, as they say how to read the bytes that follow.
_TOKEN = re.compile(
    rb"""((?:\\(?!bin|u[-\d])[a-zA-Z]++(?:-?\d{1,10})?+\ ?+|\\\*)++|\\[a-zA-Z]++(?:-?\d{1,10})?\ ?)
    |((?:[^\\{}]+|\\'[0-9a-fA-F]{2})++)|([{}])|\\(.)""",
    re.DOTALL | re.VERBOSE,
)
_FONT_TABLE = re.compile(rb"\\fonttbl(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+")
_FONT = re.compile(rb"\\f(\d{1,10})(?:\\[a-z]++-?\d*+|\{[^{}]*+\}|\s)*+([\w ]++)")
_HEX = re.compile(rb"\\'(..)")
_SYMBOLS = {b"~": "\xa0", b"_": "-", b"-": ""}
_CHARACTERS = {
    "tab": "\t", "line": "\n", "emdash": "—", "endash": "–", "bullet": "•", "lquote": "‘", "rquote": "’",
    "ldblquote": "“", "rdblquote": "”", "emspace": " ", "enspace": " ", "qmspace": " ",
}  # fmt: skip
_CHARSET_PAGES = {
    77: 10000, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258,
    177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850,
}  # fmt: skip
_DOCUMENT_PAGES = {"mac": 10000, "pc": 437, "pca": 850}
_PAGE_NAMES = {10000: "mac-roman", 20127: "cp1252", 20866: "koi8-r", 21866: "koi8-u", 50220: "iso2022-jp",
    50221: "iso2022-jp", 50222: "iso2022-jp", 51932: "euc-jp", 51949: "euc-kr", 54936: "gb18030"}  # fmt: skip
_ISO_PAGES = range(28591, 28607)
_PRIVATE_USE = 0xE000
# The words that say what the bytes of the text mean.
_SPELLING_WORDS = frozenset(
    {"f", "u", "uc", "fcharset", "ansicpg", "deff", "bin", *_CHARACTERS, *_DOCUMENT_PAGES}
)


# The kinds of token. An Enum would double the time that a file takes.
OPEN, CLOSE, WORD, TEXT = range(4)


def encoding_of(code_page: int) -> str:
    """Python's name for a Windows code page."""
    name = (
        f"iso8859-{code_page - 28590}"
        if code_page in _ISO_PAGES
        else _PAGE_NAMES.get(code_page, f"cp{code_page}")
    )
    try:
        return codecs.lookup(name).name
    except LookupError:
        return "cp1252"


def tokens(data: bytes, wanted: Container[str]) -> Iterator[tuple[int, str, int | None]]:
    """Up to the end of the outermost group. Binary data comes in hexadecimal, as pictures usually do.

    Of the control words, only the `wanted` are sure to come, and the one that names a group.
    """
    words_in = lru_cache(REMEMBERED_RUNS)(partial(_words_in, wanted))
    default = "cp1252"
    encodings: dict[int | None, str] = {}
    symbol_fonts = _symbol_fonts(data)
    font: int | None = None
    default_font: int | None = None
    # Each \u is followed by this many characters for readers that do not know Unicode.
    stand_ins, to_skip = 1, 0
    stack: list[tuple[int | None, int]] = []
    high_half = 0
    position = data.index(b"{")
    pending = bytearray()
    while match := _TOKEN.match(data, position):
        position = match.end()
        run, text, brace, symbol = match.groups()
        if text is not None or symbol in (b"\\", b"{", b"}"):
            # Gathered, as these three may be the second byte of a character.
            piece = symbol or text.translate(None, b"\r\n")
            if text and b"\\" in piece:
                piece = _HEX.sub(lambda code: bytes([int(code[1], 16)]), piece)
            pending += piece[to_skip:]
            to_skip = max(to_skip - len(piece), 0)
            continue
        if pending:
            if font in symbol_fonts:
                yield TEXT, symbols(pending.decode("latin-1"), symbol_fonts[font]), None
            else:
                yield TEXT, pending.decode(encodings.get(font, default), "replace"), None
            pending.clear()
        to_skip = 0
        if brace == b"{":
            stack.append((font, stand_ins))
            yield OPEN, "", None
        elif brace:
            font, stand_ins = stack.pop()
            yield CLOSE, "", None
            if not stack:
                return
        elif symbol in _SYMBOLS:
            yield TEXT, _SYMBOLS[symbol], None
        elif symbol:
            yield WORD, "par" if symbol in b"\r\n" else symbol.decode("latin-1"), None
        for word, number in words_in(run) if run else ():
            if word not in _SPELLING_WORDS:
                font = default_font if word == "plain" else font
                yield WORD, word, number
            elif word == "f":
                font = number
            elif word == "u" and number is not None:
                code, to_skip = number & 0xFFFF, stand_ins
                if 0xD800 <= code < 0xDC00:
                    high_half = code
                elif font in symbol_fonts and code >= _PRIVATE_USE:
                    yield TEXT, symbols(chr(code), symbol_fonts[font]), None
                else:
                    halves = chr(high_half) + chr(code) if high_half else chr(code)
                    high_half = 0
                    yield (
                        TEXT,
                        halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace"),
                        None,
                    )
            elif word in _CHARACTERS:
                yield TEXT, _CHARACTERS[word], None
            elif word == "uc":
                stand_ins = max(number or 0, 0)
            elif word == "fcharset" and number in _CHARSET_PAGES:
                encodings[font] = encoding_of(_CHARSET_PAGES[number])
            elif word == "fcharset" and number == 0 and default != "utf-8":
                encodings[font] = "cp1252"
            elif word == "ansicpg" or word in _DOCUMENT_PAGES:
                default = encoding_of(_DOCUMENT_PAGES.get(word) or number or 0)
            elif word == "deff":
                font = default_font = number
            elif word == "bin":
                start, position = position, position + max(number or 0, 0)
                yield TEXT, data[start:position].hex(), None
    raise ValueError("it ends before its last group is closed")


def _symbol_fonts(data: bytes) -> dict[int | None, str]:
    """By their numbers."""
    table = _FONT_TABLE.search(data)
    fonts = _FONT.findall(table[0]) if table else []
    return {int(number): font for number, name in fonts if (font := symbol_font(name.decode()))}


def _words_in(wanted: Container[str], run: bytes) -> list[tuple[str, int | None]]:
    words, may_name_group = [], True
    for word, digits in _WORD.findall(run.decode()):
        if may_name_group or word in wanted or word in _SPELLING_WORDS or word in ("*", "plain"):
            words.append((word, int(digits) if digits else None))
        may_name_group = word == "*" or (may_name_group and word in _SPELLING_WORDS)
    return words
