"""The numbers that Word shows before list items and headings. Files hold only the rules for them."""

import re
from typing import NamedTuple

from chunkchef.service.documents import Block
from chunkchef.service.reading import notation

BODY_OUTLINE_LEVEL = 9
_LETTERINGS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_PLACEHOLDER = re.compile(r"%([1-9])")


class ParagraphStyle(NamedTuple):
    heading: int = 0
    list_id: str = ""
    depth: int = 0


class ListLevel(NamedTuple):
    start: int
    # As docx names it, such as "lowerRoman".
    style: str
    # Such as "%1.%2)".
    pattern: str


def heading_of(outline_level: int) -> int:
    return outline_level + 1 if 0 <= outline_level < BODY_OUTLINE_LEVEL else 0


class WordLists:
    def __init__(self) -> None:
        # By list: its definition's id, whose count it shares with other lists, and its levels.
        self.lists: dict[str, tuple[str, dict[int, ListLevel]]] = {}
        # By list and depth: the number at which it starts again.
        self.restarts: dict[tuple[str, int], int] = {}
        self._counts: dict[str, dict[int, int]] = {}

    def paragraph(self, text: str, style: ParagraphStyle, links: list[str], *, in_cell: bool) -> list[Block]:
        marker = style.list_id and self._next_marker(style)
        # A table's rows are often numbered by a list of empty paragraphs.
        if in_cell and marker and marker != notation.BULLET and not text.strip():
            return notation.paragraph(marker)
        return notation.paragraph(text, level=style.heading, marker=marker, depth=style.depth, links=links)

    def _next_marker(self, style: ParagraphStyle) -> str:
        definition, levels = self.lists.get(style.list_id, ("", {}))
        if style.depth not in levels:
            return ""
        level = levels[style.depth]
        counts = {at: count for at, count in self._counts.get(definition, {}).items() if at <= style.depth}
        following = counts[style.depth] + 1 if style.depth in counts else level.start
        counts[style.depth] = self.restarts.pop((style.list_id, style.depth), following)
        self._counts[definition] = counts
        if level.style == "bullet":
            return notation.BULLET

        def number(placeholder: re.Match[str]) -> str:
            depth = int(placeholder[1]) - 1
            outer = levels.get(depth, level)
            count = counts.setdefault(depth, outer.start)
            if outer.style in ("none", "decimalZero"):
                return "" if outer.style == "none" else f"{count:02}"
            return notation.ordinal(count, _LETTERINGS.get(outer.style, "1"))

        return _PLACEHOLDER.sub(number, level.pattern).strip()
