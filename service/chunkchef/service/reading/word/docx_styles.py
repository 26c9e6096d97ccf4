"""The styles and list definitions of a docx file: headings, list items and the look of text."""

import re

from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.office.package import Element, PackagePart, local_name, whole_number
from chunkchef.service.reading.word.list_numbers import ListLevel, ParagraphStyle, WordLists, heading_of

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
VALUE = f"{W}val"
PLAIN_STYLE = ParagraphStyle()
OFF = ("0", "false", "off")
_STYLE, _SHADING, _LIST, _OUTLINE_LEVEL = (W + name for name in ("pStyle", "shd", "numPr", "outlineLvl"))
_LOOK_SETTINGS = frozenset(
    W + name for name in ("rStyle", "vanish", "strike", "dstrike", "vertAlign", "color", "shd", "highlight")
)
_HEADING_NAME = re.compile(r"heading (\d)|title", re.IGNORECASE)


def setting(element: Element, name: str) -> str | None:
    child = element.find(W + name)
    return None if child is None else child.get(VALUE, "")


class DocxStyles:
    def __init__(self, document: PackagePart) -> None:
        self._styles = {
            element.get(f"{W}styleId", ""): element
            for part in document.parts("styles")
            for element in part.xml().iterchildren(f"{W}style")
        }
        self._known: dict[str, ParagraphStyle] = {}
        self._looks: dict[str, Look] = {}
        self.lists = WordLists()
        for part in document.parts("numbering"):
            self._load(part.xml())

    def paragraph_style(self, settings: Element, style: ParagraphStyle = PLAIN_STYLE) -> ParagraphStyle:
        """What a paragraph with these settings (w:pPr) is."""
        for child in settings:
            if (tag := child.tag) == _STYLE:
                style = self._named_style(child.get(VALUE, ""))
            elif tag == _LIST:
                depth = whole_number(setting(child, "ilvl"), style.depth)
                style = style._replace(list_id=setting(child, "numId") or style.list_id, depth=depth)
            elif tag == _OUTLINE_LEVEL:
                style = style._replace(heading=heading_of(whole_number(child.get(VALUE), -1)))
        return style

    def paragraph_look(self, settings: Element) -> Look:
        """What a paragraph's settings (w:pPr) give to all of its runs."""
        look = Look()
        for child in settings:
            if (tag := child.tag) == _STYLE:
                look |= self._named_look(child.get(VALUE, ""))
            elif tag == _SHADING:
                look |= _shading(child)
        return look

    def run_look(self, settings: Element) -> Look:
        """What a run's settings (w:rPr) say."""
        look = Look()
        for child in settings:
            if child.tag not in _LOOK_SETTINGS:
                continue
            value = child.get(VALUE, "")
            match local_name(child):
                case "rStyle":
                    look = self._named_look(value) | look
                case "vanish":
                    look["hidden"] = value not in OFF
                # Word turns one of the two off when it turns the other on.
                case "strike" | "dstrike" if value not in OFF or child.tag == f"{W}strike":
                    look["struck"] = value not in OFF
                case "vertAlign":
                    look["raised"] = value == "superscript"
                case "color":
                    look["white"] = value.upper() == "FFFFFF"
                case "shd":
                    look |= _shading(child)
                case "highlight" if value not in ("none", "white"):
                    look["backdrop"] = True
        return look

    def may_shade(self, cell: Element) -> bool:
        """Whether a cell is shaded, or its row or table, or any part of its table's style."""
        shadings: list[Element] = []
        for holder in (cell, *cell.iterancestors(f"{W}tr", f"{W}tbl")):
            # Settings come first, and a search would go through all of a table's rows.
            for settings in holder[:1]:
                shadings += settings.iterchildren(_SHADING)
                style_id, seen = setting(settings, "tblStyle"), set()
                while style_id and style_id not in seen and (style := self._styles.get(style_id)) is not None:
                    seen.add(style_id)
                    shadings += style.iter(_SHADING)
                    style_id = setting(style, "basedOn")
        return any(map(_shading, shadings))

    def _named_look(self, style_id: str) -> Look:
        if style_id not in self._looks:
            look = self._looks[style_id] = Look()
            if (element := self._styles.get(style_id)) is not None:
                look |= self._named_look(setting(element, "basedOn") or "")
                for settings in element.iterchildren(f"{W}pPr", f"{W}rPr"):
                    look |= self.run_look(settings)
        return self._looks[style_id]

    def _named_style(self, style_id: str) -> ParagraphStyle:
        if style_id not in self._known:
            # Ends a circle of styles that are based on each other.
            style = self._known[style_id] = PLAIN_STYLE
            if (element := self._styles.get(style_id)) is not None:
                style = self._named_style(setting(element, "basedOn") or "")
                if (settings := element.find(f"{W}pPr")) is not None:
                    style = self.paragraph_style(settings, style)
                if named := _HEADING_NAME.fullmatch(setting(element, "name") or ""):
                    style = style._replace(heading=int(named[1] or 1))
            self._known[style_id] = style
        return self._known[style_id]

    def _load(self, numbering: Element) -> None:
        definitions = {
            entry.get(f"{W}abstractNumId"): entry for entry in numbering.iterchildren(f"{W}abstractNum")
        }
        by_style = {setting(entry, "styleLink"): key for key, entry in definitions.items()}
        for entry in numbering.iterchildren(f"{W}num"):
            list_id, key = entry.get(f"{W}numId", ""), setting(entry, "abstractNumId")
            if key is None or key not in definitions:
                continue
            if link := setting(definitions[key], "numStyleLink"):
                key = by_style.get(link) or key
            self.lists.lists[list_id] = (key, _levels(definitions[key]) | _levels(entry))
            for override in entry.iterchildren(f"{W}lvlOverride"):
                if start := setting(override, "startOverride"):
                    self.lists.restarts[list_id, whole_number(override.get(f"{W}ilvl"))] = whole_number(start)


def _shading(shading: Element) -> Look:
    is_blank = shading.get(VALUE) in ("clear", "nil") and shading.get(f"{W}fill", "auto").upper() in (
        "AUTO",
        "FFFFFF",
    )
    return Look() if is_blank else Look(backdrop=True)


def _levels(definition: Element) -> dict[int, ListLevel]:
    return {
        whole_number(level.get(f"{W}ilvl")): ListLevel(
            whole_number(setting(level, "start")),
            setting(level, "numFmt") or "",
            setting(level, "lvlText") or "",
        )
        for level in definition.iter(f"{W}lvl")
    }
