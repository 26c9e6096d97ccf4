"""OpenDocument's namespaces, and what its styles and settings hide, strike out or raise."""

from collections.abc import Iterable
from itertools import takewhile

from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.office.package import Element, local_name
from chunkchef.service.reading.symbol_fonts import symbol_font

OFFICE, TEXT, TABLE, DRAW, STYLE, PRESENTATION = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}"
    for name in ("office", "text", "table", "drawing", "style", "presentation")
)
_NOT_SHOWN = frozenset(
    [f"{TEXT}{name}" for name in ("tracked-changes", "page-number", "page-count", "sheet-name", "ruby-text")]
    + [f"{PRESENTATION}notes", f"{TEXT}number"]
)
_FO = "{urn:oasis:names:tc:opendocument:xmlns:xsl-fo-compatible:1.0}"
_SHAPE_DISPLAY = "{http://openoffice.org/2010/draw}display"
_BLANK = ("transparent", "#ffffff")
_TABLE_SETTINGS = tuple(f"{STYLE}table{part}-properties" for part in ("", "-row", "-cell"))


class OpenDocumentStyles:
    def __init__(self) -> None:
        # By a style's name.
        self.looks: dict[str | None, Look] = {}
        # The names of those that change what is read, and of those that strike out.
        self.marked: set[str | None] = set()
        self.struck: set[str | None] = set()

    def learn(self, elements: Iterable[Element]) -> None:
        styles = {style.get(f"{STYLE}name"): style for style in elements}

        def learn(name: str | None) -> Look:
            if (style := styles.pop(name, None)) is not None:
                self.looks[name] = learn(style.get(f"{STYLE}parent-style-name")) | _own_look(style)
            return self.looks.get(name, Look())

        for name in list(styles):
            learn(name)
        self.marked = {name for name, look in self.looks.items() if any(look.values())}
        self.struck = {name for name, look in self.looks.items() if look.get("struck")}

    def may_shade_cell_of(self, text: Element) -> bool:
        """Whether a cell that holds the text is shaded, or its row or table, or any of the columns."""
        holders = list(text.iterancestors(f"{TABLE}*"))
        for table in text.iterancestors(f"{TABLE}table"):
            # Columns come first, and a search would go through all of a table's rows.
            for columns in takewhile(lambda child: "row" not in local_name(child), table):
                holders += columns.iter()
        return any(self.looks.get(name, {}).get("backdrop") for holder in holders for name in holder.values())


def _own_look(style: Element) -> Look:
    look = Look()
    if any(map(_is_filled, style.iterchildren(*_TABLE_SETTINGS))):
        look["backdrop"] = True
    for settings in style.iterchildren(f"{STYLE}text-properties", f"{STYLE}paragraph-properties"):
        if line := settings.get(f"{STYLE}text-line-through-style") or settings.get(
            f"{STYLE}text-line-through-type"
        ):
            look["struck"] = line != "none"
        if position := settings.get(f"{STYLE}text-position"):
            look["raised"] = position.startswith(("super", *"123456789"))
        if font := settings.get(f"{STYLE}font-name"):
            look["symbol_font"] = symbol_font(font)
        if display := settings.get(f"{TEXT}display"):
            look["hidden"] = display == "none"
        if colour := settings.get(f"{_FO}color"):
            look["white"] = colour.lower() == "#ffffff"
        if settings.get(f"{STYLE}use-window-font-color") == "true":
            look["white"] = False
        if settings.get(f"{_FO}background-color", "transparent").lower() not in _BLANK:
            look["backdrop"] = True
    if style.find(f"*[@{DRAW}fill]") is not None and style.find(f"*[@{DRAW}fill='none']") is None:
        look["backdrop"] = True
    return look


def has_backdrop(root: Element) -> bool:
    """Whether there are slides, floating shapes, or filled pages or sections for text to stand on."""
    fills = root.iter(
        f"{STYLE}page-layout-properties", f"{STYLE}section-properties", f"{STYLE}header-footer-properties"
    )
    return (
        next(root.iter(f"{DRAW}page"), None) is not None
        or any(shape.get(f"{TEXT}anchor-type", "as-char") != "as-char" for shape in root.iter(f"{DRAW}*"))
        or any(map(_is_filled, fills))
    )


def _is_filled(settings: Element) -> bool:
    return (
        settings.get(f"{_FO}background-color", "transparent").lower() not in _BLANK
        or settings.get(f"{DRAW}fill", "none") != "none"
        or any(
            len(picture) or picture.keys() for picture in settings.iterchildren(f"{STYLE}background-image")
        )
    )


def is_hidden(element: Element) -> bool:
    """Also a hidden section, field or shape."""
    return (
        element.tag in _NOT_SHOWN
        or "none"
        in (element.get(f"{TEXT}display"), element.get(f"{DRAW}display"), element.get(_SHAPE_DISPLAY))
        or element.get(f"{TEXT}is-hidden") == "true"
    )
