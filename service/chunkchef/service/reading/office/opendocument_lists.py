"""The bullets and numbers that OpenDocument shows before list items and headings."""

from chunkchef.service.reading import notation
from chunkchef.service.reading.office.opendocument_styles import STYLE, TEXT
from chunkchef.service.reading.office.package import Element, local_name, whole_number

# Stands for the list style that numbers the headings.
OUTLINE = f"{TEXT}outline-style"


class OpenDocumentLists:
    def __init__(self) -> None:
        # By a list style's name: its levels, and the last number of each.
        self._levels: dict[str | None, list[Element]] = {}
        self._counts: dict[str | None, list[int]] = {}

    def learn_styles(self, root: Element) -> None:
        for style in root.iter(f"{TEXT}list-style", OUTLINE):
            self._levels[OUTLINE if style.tag == OUTLINE else style.get(f"{STYLE}name")] = list(style)

    def start(self, items: Element) -> str | None:
        """Returns the list's style."""
        style = items.get(f"{TEXT}style-name")
        if items.get(f"{TEXT}continue-numbering") != "true" and not items.get(f"{TEXT}continue-list"):
            self._counts.pop(style, None)
        return style

    def next_marker(self, style: str | None, depth: int, start: str | None = None) -> str:
        levels = self._levels.get(style, [])
        if depth >= len(levels) or local_name(levels[depth]).endswith(("bullet", "image")):
            return notation.BULLET
        level, counts = levels[depth], self._counts.setdefault(style, [])
        following = (
            counts[depth] + 1 if depth < len(counts) else whole_number(level.get(f"{TEXT}start-value"), 1)
        )
        counts[depth:] = [*[1] * (depth - len(counts)), whole_number(start, following)]
        if not level.get(f"{STYLE}num-format"):
            return ""
        shown = range(max(depth + 1 - whole_number(level.get(f"{TEXT}display-levels"), 1), 0), depth + 1)
        number = ".".join(
            notation.ordinal(counts[at], levels[at].get(f"{STYLE}num-format", "")) for at in shown
        )
        return f"{level.get(f'{STYLE}num-prefix', '')}{number}{level.get(f'{STYLE}num-suffix', '')}".strip()
