"""The ticks, boxes and signs that symbol fonts show in place of letters: in Wingdings, "þ" is ☑."""

import re
from functools import lru_cache

# Files store a font's code either as that letter, or from here on.
_PRIVATE_START = 0xF000
_SHOWN = {
    # Before "wingdings", which its name starts with.
    "wingdings 2": dict(zip("OPQRST£*", "✗✓☒☑☒☒☐☐", strict=True)),
    "wingdings": dict(zip("ûüýþx¨opqr", "✗✓☒☑☒☐☐☐☐☐", strict=True)),
    "webdings": dict(zip("arc", "✓✗☐", strict=True)),
    "marlett": dict(zip("abr", "✓✓✗", strict=True)),
    "symbol": {
        **{chr(code): chr(code) for code in range(0x20, 0x40)},
        **dict(zip("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ", strict=True)),
        **dict(zip("abcdefghijklmnopqrstuvwxyz", "αβχδεφγηιϕκλµνοπθρστυϖωξψζ", strict=True)),
        **dict(zip("\"$'£®°±³´·¹»Ö", "∀∃∋≤→°±≥×•≠≈√", strict=True)),
        **dict(zip("«¬\xad¯ÛÜÞ¥¸º@å¶×ÒÓÔâãä", "↔←↑↓⇔⇐⇒∞÷≡≅∑∂⋅®©™®©™", strict=True)),
    },
}
_BY_PRIVATE_CODE = {
    font: {_PRIVATE_START + ord(letter): sign for letter, sign in (shown | {" ": " "}).items()}
    for font, shown in _SHOWN.items()
}
# OpenDocument numbers the fonts of one name, and CSS lists others to fall back on.
_NAME = re.compile(rf"""["']?({"|".join(_SHOWN)})\d?["']?\s*(?:,|\Z)""")
_FIELD = re.compile(r'\s*SYMBOL\s+(\d{1,3})\s+\\f\s*"?([^"\\]+)')


@lru_cache(maxsize=256)
def symbol_font(name: str) -> str:
    """The symbol font that a file means by this name; "" for any other font."""
    known = _NAME.match(name.strip().lower())
    return known[1] if known else ""


def symbols(text: str, font_name: str) -> str:
    """`text` as its font shows it. Of plain letters only a lone one counts: a word is meant as a word."""
    font = symbol_font(font_name)
    if font and len(letter := text.strip()) == 1 and letter in _SHOWN[font]:
        return text.replace(letter, _SHOWN[font][letter])
    return text if text.isprintable() else text.translate(_BY_PRIVATE_CODE[font or "wingdings"])


def field_symbol(instruction: str) -> str:
    """What Word's field `SYMBOL 254 \\f "Wingdings"` shows. It has no result stored."""
    field = _FIELD.match(instruction)
    return symbols(chr(int(field[1])), field[2]) if field else ""
