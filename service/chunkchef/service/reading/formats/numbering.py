"""Word's styles and lists: which paragraphs are headings, and the numbers that Word shows before them."""

import re
from typing import NamedTuple

from chunkchef.service.reading.formats import prose
from chunkchef.service.reading.formats.package import Element, Part, whole_number

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
VALUE = f"{W}val"
_BODY_OUTLINE_LEVEL = 9
_HEADING_NAME = re.compile(r"heading (\d)|title", re.IGNORECASE)
_LETTERINGS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I"}
_PLACEHOLDER = re.compile(r"%([1-9])")


class Role(NamedTuple):
    heading: int = 0
    list_id: str = ""
    depth: int = 0


class _Level(NamedTuple):
    start: int
    style: str
    pattern: str


def setting(element: Element, name: str) -> str | None:
    child = element.find(W + name)
    return None if child is None else child.get(VALUE, "")


class Numbering:
    def __init__(self, document: Part) -> None:
        self._styles = {
            style.get(f"{W}styleId", ""): style
            for part in document.parts("styles")
            for style in part.xml().iterchildren(f"{W}style")
        }
        self._roles: dict[str, Role] = {}
        # By list: its definition's id, whose count it shares with other lists, and its levels.
        self._lists: dict[str, tuple[str, dict[int, _Level]]] = {}
        self._restarts: dict[tuple[str, int], int] = {}
        self._counts: dict[str, dict[int, int]] = {}
        for part in document.parts("numbering"):
            self._load(part.xml())

    def role(self, settings: Element, role: Role = Role()) -> Role:  # noqa: B008
        """What a paragraph with these settings (w:pPr) is."""
        for child in settings.iterchildren(f"{W}pStyle", f"{W}numPr", f"{W}outlineLvl"):
            if child.tag == f"{W}pStyle":
                role = self._style_role(child.get(VALUE, ""))
            elif child.tag == f"{W}numPr":
                depth = whole_number(setting(child, "ilvl"), role.depth)
                role = role._replace(list_id=setting(child, "numId") or role.list_id, depth=depth)
            else:
                level = whole_number(child.get(VALUE), _BODY_OUTLINE_LEVEL)
                role = role._replace(heading=level + 1 if level < _BODY_OUTLINE_LEVEL else 0)
        return role

    def next_marker(self, role: Role) -> str:
        definition, levels = self._lists.get(role.list_id, ("", {}))
        if role.depth not in levels:
            return ""
        level = levels[role.depth]
        counts = {
            depth: count for depth, count in self._counts.get(definition, {}).items() if depth <= role.depth
        }
        following = counts[role.depth] + 1 if role.depth in counts else level.start
        counts[role.depth] = self._restarts.pop((role.list_id, role.depth), following)
        self._counts[definition] = counts
        if level.style == "bullet":
            return prose.BULLET

        def number(placeholder: re.Match[str]) -> str:
            depth = int(placeholder[1]) - 1
            outer = levels.get(depth, level)
            count = counts.setdefault(depth, outer.start)
            if outer.style in ("none", "decimalZero"):
                return "" if outer.style == "none" else f"{count:02}"
            return prose.ordinal(count, _LETTERINGS.get(outer.style, "1"))

        return _PLACEHOLDER.sub(number, level.pattern).strip()

    def _style_role(self, style_id: str) -> Role:
        if style_id not in self._roles:
            role = self._roles[style_id] = Role()  # Ends a circle of styles that are based on each other.
            if (style := self._styles.get(style_id)) is not None:
                role = self._style_role(setting(style, "basedOn") or "")
                if (settings := style.find(f"{W}pPr")) is not None:
                    role = self.role(settings, role)
                if named := _HEADING_NAME.fullmatch(setting(style, "name") or ""):
                    role = role._replace(heading=int(named[1] or 1))
            self._roles[style_id] = role
        return self._roles[style_id]

    def _load(self, numbering: Element) -> None:
        definitions = {
            entry.get(f"{W}abstractNumId"): entry for entry in numbering.iterchildren(f"{W}abstractNum")
        }
        by_style = {setting(entry, "styleLink"): key for key, entry in definitions.items()}
        for entry in numbering.iterchildren(f"{W}num"):
            list_id, key = entry.get(f"{W}numId", ""), setting(entry, "abstractNumId")
            if key is None or key not in definitions:
                continue
            if style := setting(definitions[key], "numStyleLink"):
                key = by_style.get(style) or key
            self._lists[list_id] = (key, _levels(definitions[key]) | _levels(entry))
            for override in entry.iterchildren(f"{W}lvlOverride"):
                if start := setting(override, "startOverride"):
                    self._restarts[list_id, whole_number(override.get(f"{W}ilvl"))] = whole_number(start)


def _levels(definition: Element) -> dict[int, _Level]:
    return {
        whole_number(level.get(f"{W}ilvl")): _Level(
            whole_number(setting(level, "start")),
            setting(level, "numFmt") or "",
            setting(level, "lvlText") or "",
        )
        for level in definition.iter(f"{W}lvl")
    }
