"""How lists, links, notes, ticks and struck-out text are written, the same from every format."""

import re
from collections.abc import Iterable

from chunkchef.service.documents import Block, Paragraph, Role
from chunkchef.service.reading.plain_blocks import heading, joined, paragraphs, plain_text

BULLET = "-"
STRUCK_MARK = "~~"
MAX_LIST_DEPTH = 9
# Word's numbers for the kinds of form field, and for one that still has its default value.
FORM_CHECKBOX, FORM_DROP_DOWN, FORM_UNSET = 1, 2, 25
# Where two struck-out runs meet, as in ~~19.~~~~99~~.
_STRUCK_SEAM = 2 * STRUCK_MARK
_RAISED = str.maketrans("0123456789+-()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾")
_ROMAN = (
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"),
    (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
)  # fmt: skip
_MAX_SPELLED = 3999
_LINK_FIELD = re.compile(r'HYPERLINK\s+"([^"]+)"')


def paragraph(
    text: str, *, level: int = 0, marker: str = "", depth: int = 0, links: Iterable[str] = ()
) -> list[Block]:
    """A heading of `level`, a list item under `marker`, or a plain paragraph."""
    text = text.strip()
    if not text:
        return []
    text = text.replace(_STRUCK_SEAM, "")
    if links:
        text = with_links(text, links)
    if level:
        return heading(level, text if marker == BULLET else f"{marker} {text}")
    return paragraphs(f"{'  ' * min(depth, MAX_LIST_DEPTH)}{marker} {text}" if marker else text)


def with_links(text: str, links: Iterable[str]) -> str:
    """The addresses follow the text, so that no sentence or value is torn by one."""
    for link in dict.fromkeys(links):
        address = link.removeprefix("mailto:")
        if (
            link.startswith(("http://", "https://", "mailto:"))
            and address.rstrip("/").split("//")[-1] not in text
        ):
            text += f" <{address}>"
    return text


def field_links(instruction: str) -> list[str]:
    """The addresses in a field's instruction, as Word writes it in any format."""
    return _LINK_FIELD.findall(instruction)


def struck(text: str) -> str:
    """A price that is struck out must not pass for the price."""
    return f"{STRUCK_MARK}{text}{STRUCK_MARK}" if text.strip() else text


def joined_runs(runs: Iterable[str]) -> str:
    return "".join(runs).replace(_STRUCK_SEAM, "")


def raised(text: str) -> str:
    """Keeps 10² from becoming 102. The mark of a note stays as it is."""
    return text if "[^" in text else text.translate(_RAISED)


def checkbox(checked: bool) -> str:
    return "[x] " if checked else "[ ] "


def note_mark(label: object) -> str:
    return f"[^{label}]"


def note(label: object, blocks: list[Block]) -> list[Block]:
    return _introduced(f"{note_mark(label)}:", blocks)


def comment(blocks: list[Block], place: str = "") -> list[Block]:
    return _introduced(f"Comment on {place}:" if place else "Comment:", blocks)


def speaker_notes(blocks: list[Block]) -> list[Block]:
    return _introduced("Notes:", blocks)


def _introduced(words: str, blocks: list[Block]) -> list[Block]:
    if blocks and isinstance(blocks[0], Paragraph):
        return paragraphs(f"{words} {plain_text(blocks[:1]).strip()}") + blocks[1:]
    return blocks and paragraphs(words) + blocks


def between_margins(
    headers: Iterable[list[Block]], body: list[Block], footers: Iterable[list[Block]]
) -> list[Block]:
    """The body between its headers and footers, of which each distinct one stands once."""
    return _furniture(headers) + body + _furniture(footers)


def _furniture(margins: Iterable[list[Block]]) -> list[Block]:
    blocks = joined({plain_text(margin): margin for margin in margins}.values())
    for block in blocks:
        for row in block.rows:
            if row.role is not Role.HEADER:
                row.role = Role.FURNITURE
    return blocks


def ordinal(number: int, style: str) -> str:
    """A list item's number in the style of `1`, `a`, `A`, `i` or `I`."""
    if style not in ("a", "A", "i", "I") or not 0 < number <= _MAX_SPELLED:
        return str(number)
    if style in "aA":
        return chr(ord(style) + (number - 1) % 26) * ((number - 1) // 26 + 1)
    letters = ""
    for value, numeral in _ROMAN:
        count, number = divmod(number, value)
        letters += numeral * count
    return letters.upper() if style == "I" else letters
