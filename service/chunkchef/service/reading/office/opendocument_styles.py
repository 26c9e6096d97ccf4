"""OpenDocument's namespaces, and what its styles and settings hide, strike out or raise."""

from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.office.package import Element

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


def own_look(style: Element) -> Look:
    look = Look()
    for settings in style.iterchildren(f"{STYLE}text-properties", f"{STYLE}paragraph-properties"):
        if line := settings.get(f"{STYLE}text-line-through-style") or settings.get(
            f"{STYLE}text-line-through-type"
        ):
            look["struck"] = line != "none"
        if position := settings.get(f"{STYLE}text-position"):
            look["raised"] = position.startswith(("super", *"123456789"))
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
        or any(
            fill.get(f"{_FO}background-color", "transparent").lower() not in _BLANK
            or fill.get(f"{DRAW}fill", "none") != "none"
            for fill in fills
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
