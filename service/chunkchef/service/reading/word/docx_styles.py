"""The styles and list definitions of a docx file: which paragraphs are headings and list items."""

import re

from chunkchef.service.reading.office.package import Element, Part, whole_number
from chunkchef.service.reading.word.list_numbers import Level, Role, WordLists, heading_of

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
VALUE = f"{W}val"
NO_ROLE = Role()
_HEADING_NAME = re.compile(r"heading (\d)|title", re.IGNORECASE)


def setting(element: Element, name: str) -> str | None:
    child = element.find(W + name)
    return None if child is None else child.get(VALUE, "")


class Styles:
    def __init__(self, document: Part) -> None:
        self._styles = {
            style.get(f"{W}styleId", ""): style
            for part in document.parts("styles")
            for style in part.xml().iterchildren(f"{W}style")
        }
        self._roles: dict[str, Role] = {}
        self.lists = WordLists()
        for part in document.parts("numbering"):
            self._load(part.xml())

    def role(self, settings: Element, role: Role = NO_ROLE) -> Role:
        """What a paragraph with these settings (w:pPr) is."""
        for child in settings.iterchildren(f"{W}pStyle", f"{W}numPr", f"{W}outlineLvl"):
            if child.tag == f"{W}pStyle":
                role = self._style_role(child.get(VALUE, ""))
            elif child.tag == f"{W}numPr":
                depth = whole_number(setting(child, "ilvl"), role.depth)
                role = role._replace(list_id=setting(child, "numId") or role.list_id, depth=depth)
            else:
                role = role._replace(heading=heading_of(whole_number(child.get(VALUE), -1)))
        return role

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
            self.lists.lists[list_id] = (key, _levels(definitions[key]) | _levels(entry))
            for override in entry.iterchildren(f"{W}lvlOverride"):
                if start := setting(override, "startOverride"):
                    self.lists.restarts[list_id, whole_number(override.get(f"{W}ilvl"))] = whole_number(start)


def _levels(definition: Element) -> dict[int, Level]:
    return {
        whole_number(level.get(f"{W}ilvl")): Level(
            whole_number(setting(level, "start")),
            setting(level, "numFmt") or "",
            setting(level, "lvlText") or "",
        )
        for level in definition.iter(f"{W}lvl")
    }
