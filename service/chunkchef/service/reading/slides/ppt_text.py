"""The letters of a text in a PowerPoint 97-2003 file, as their fonts and positions show them."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from chunkchef.service.reading import notation
from chunkchef.service.reading.symbol_fonts import symbols

# The settings that a paragraph or run may have, in their order: the flags that announce each, and its bytes.
_BEFORE_TABS = (
    (0xF, 2), (0x80, 2), (0x10, 2), (0x40, 2), (0x20, 4), (0x800, 2), (0x1000, 2), (0x2000, 2), (0x4000, 2),
    (0x100, 2), (0x400, 2), (0x8000, 2),
)  # fmt: skip
_TABS, _TAB_BYTES = 0x100000, 4
_AFTER_TABS = ((0x10000, 2), (0xE0000, 2), (0x200000, 2))
_FONT, _SYMBOL_FONT, _HEIGHT = 0x10000, 0x800000, 0x80000
_RUN_SETTINGS = (
    (0xFFFF, "2x"), (_FONT, "h"), (0x200000, "2x"), (0x400000, "2x"), (_SYMBOL_FONT, "h"), (0x20000, "2x"),
    (0x40000, "4x"), (_HEIGHT, "h"),
)  # fmt: skip
# Each starts with its length and flags.
_PARAGRAPH, _RUN = struct.Struct("<I2xI"), struct.Struct("<II")


def styled(text: str, styles: memoryview, symbol_fonts: Mapping[int, str]) -> str:
    """`styles` has the settings of the text's paragraphs, and then those of its runs."""
    wide, pieces, done = text.encode("utf-16-le"), [], 0
    # Some programs cut the styles short.
    with suppress(struct.error):
        for start, end, settings in _runs(styles, len(wide) // 2):
            is_raised = settings.get(_HEIGHT, 0) > 0
            font = symbol_fonts.get(settings.get(_FONT, -1), "")
            private_font = symbol_fonts.get(settings.get(_SYMBOL_FONT, -1), "")
            if is_raised or font or private_font:
                piece = wide[2 * start : 2 * end].decode("utf-16-le", "replace")
                piece = symbols(piece, font if piece.strip().isprintable() else private_font or font)
                pieces.append(wide[2 * done : 2 * start].decode("utf-16-le", "replace"))
                pieces.append(notation.raised(piece) if is_raised else piece)
                done = end
    return "".join(pieces) + wide[2 * done :].decode("utf-16-le", "replace")


def _runs(styles: memoryview, letters: int) -> Iterator[tuple[int, int, dict[int, int]]]:
    """The last paragraph and the last run also cover the end of the text."""
    position = end = 0
    while end <= letters:
        length, flags = _PARAGRAPH.unpack_from(styles, position)
        before, after = _paragraph_bytes(flags)
        position += _PARAGRAPH.size + before
        if flags & _TABS:
            position += 2 + _TAB_BYTES * struct.unpack_from("<H", styles, position)[0]
        position, end = position + after, end + length
    end = 0
    while end < letters:
        length, flags = _RUN.unpack_from(styles, position)
        keys, layout = _run_layout(flags)
        if keys:
            yield (
                end,
                end + length,
                dict(zip(keys, layout.unpack_from(styles, position + _RUN.size), strict=True)),
            )
        position, end = position + _RUN.size + layout.size, end + length


@lru_cache(maxsize=256)
def _paragraph_bytes(flags: int) -> tuple[int, ...]:
    return tuple(sum(size for flag, size in known if flags & flag) for known in (_BEFORE_TABS, _AFTER_TABS))


@lru_cache(maxsize=256)
def _run_layout(flags: int) -> tuple[list[int], struct.Struct]:
    given = {flag: code for flag, code in _RUN_SETTINGS if flags & flag}
    return [flag for flag, code in given.items() if code == "h"], struct.Struct("<" + "".join(given.values()))
