"""What a page's CSS hides or strikes out. Where a rule is not plain, the text counts as shown."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from operator import not_

from chunkchef.service.reading.symbol_fonts import symbol_font

Declarations = Mapping[str, str]

_STYLE_SHEET = re.compile(r"<style\b([^<>]*)>([^<]*+(?:<(?!/style)[^<]*+)*+)", re.IGNORECASE)
_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_BRACE = re.compile(r"([^{}]*+)([{}]|\Z)")
_DECLARATION = re.compile(
    r"(?<![\w-])(display|visibility|opacity|font-size|font-family|color|text-decoration)(?:-line)?"
    r"\s*:\s*([^;!]*)"
)
# "left: -9999px" is the custom. A carousel moves its slides by less, and some of them show.
_OFF_SCREEN = re.compile(r"(?:left|top|text-indent)\s*:\s*-(?:9\d{3}|\d{5,})px")
_STYLING_ATTRIBUTES = frozenset({"style", "hidden", "color", "face"})
_PLAIN_SELECTOR = re.compile(r"([a-zA-Z]\w*)?([.#][\w-]+)")
_COMBINATOR = re.compile(r"[\s>+~]+")
_NAME = re.compile(r"[.#][\w-]+")
_WHITE = r"(?:white|#fff|#ffffff|rgb\(\s*255\s*,\s*255\s*,\s*255\s*\))"
_IS_WHITE = re.compile(_WHITE)
_ZERO = re.compile(r"0(?:\.0*)?(?:[a-z]*|%)")
# Any background that is not white, or a style sheet that we do not see.
_BACKDROP = re.compile(
    rf"""(?:background[\w-]*|bgcolor)\s*[:=][\s"']*+(?!{_WHITE}\s*[;"'}}>])|stylesheet|@import""",
    re.IGNORECASE,
)


class PageStyles:
    def __init__(self, html: str) -> None:
        self._html = html
        self._has_backdrop: bool | None = None
        # By a selector such as ".old", "td.old" or "#note": what its last rules declare.
        self._rules: defaultdict[str, dict[str, str]] = defaultdict(dict)
        # By ".class" or "#id": the properties that a rule which we cannot follow may set otherwise.
        self._doubtful: defaultdict[str, set[str]] = defaultdict(set)
        self._known: dict[tuple[str, str, str], Declarations] = {}
        for attributes, sheet in _STYLE_SHEET.findall(html):
            for condition, selector, declared in _rules(sheet):
                self._learn(
                    f"{attributes} {condition}" if "media" in attributes else condition, selector, declared
                )
        # Whether an element with these attributes is surely unstyled. Each is asked, so this is no method.
        self.skips: Callable[[Mapping[str, str]], bool] = (
            not_ if self._rules else _STYLING_ATTRIBUTES.isdisjoint
        )

    def _learn(self, condition: str, selector: str, declared: Declarations) -> None:
        # We read the page as a wide screen shows it.
        if "max-width" in condition or "max-device-width" in condition:
            return
        if not condition and (plain := _PLAIN_SELECTOR.fullmatch(selector)):
            self._rules[(plain[1] or "").lower() + plain[2]].update(declared)
            return
        for name in _NAME.findall(_COMBINATOR.split(selector)[-1]):
            self._doubtful[name].update(key for key, value in declared.items() if value != "none")

    def of(self, tag: str, attributes: Mapping[str, str]) -> Declarations:
        """What is declared for an element itself."""
        own = _declarations(style) if (style := attributes.get("style")) else {}
        if tag == "font" and "color" in attributes:
            own = {"color": attributes["color"].lower(), **own}
        if tag == "font" and "face" in attributes:
            own = {"font-family": attributes["face"], **own}
        if not self._rules:
            return own
        key = (tag, attributes.get("class", ""), attributes.get("id", ""))
        if key not in self._known:
            self._known[key] = self._by_rules(*key)
        return {**self._known[key], **own}

    def _by_rules(self, tag: str, classes: str, element_id: str) -> Declarations:
        """Only what all of its rules agree on."""
        names = [*(f".{name}" for name in classes.split()), f"#{element_id}"]
        doubtful = {key for name in names for key in self._doubtful.get(name, ())}
        found: dict[str, str] = {}
        for selector in (*names, *(tag + name for name in names)):
            declared = self._rules.get(selector, {})
            doubtful.update(key for key, value in declared.items() if found.setdefault(key, value) != value)
        return {key: value for key, value in found.items() if key not in doubtful}

    def has_no_ink(self, declared: Declarations) -> bool:
        """Whether its own text is too small or too pale to see."""
        colour = declared.get("color", "")
        if _ZERO.fullmatch(declared.get("font-size", "")) or _ZERO.fullmatch(declared.get("opacity", "")):
            return True
        if not _IS_WHITE.fullmatch(colour) and colour != "transparent":
            return False
        if self._has_backdrop is None:
            self._has_backdrop = bool(_BACKDROP.search(self._html))
        return not self._has_backdrop


def is_removed(declared: Declarations, attributes: Mapping[str, str]) -> bool:
    """It is not shown, and takes no room."""
    return declared.get("display", "none" if "hidden" in attributes else "") == "none"


def is_invisible(declared: Declarations) -> bool:
    """It is not shown, but keeps its room."""
    return declared.get("visibility") in ("hidden", "collapse")


def symbol_font_of(declared: Declarations) -> str:
    return symbol_font(declared.get("font-family", ""))


def is_struck(declared: Declarations) -> bool:
    return "line-through" in declared.get("text-decoration", "")


@lru_cache(maxsize=1024)
def _declarations(css: str) -> Declarations:
    declared = {key: value.strip() for key, value in _DECLARATION.findall(css.lower())}
    return declared | {"visibility": "hidden"} if _OFF_SCREEN.search(css) else declared


def _rules(sheet: str) -> Iterator[tuple[str, str, Declarations]]:
    """Each rule's outermost condition, such as "@media print", its selector and its declarations."""
    opened: list[str] = []
    for text, brace in _BRACE.findall(_COMMENT.sub("", sheet)):
        if brace == "{":
            opened.append(text.rpartition(";")[2].strip())
        elif opened:
            selectors = opened.pop()
            if declared := _declarations(text):
                for selector in selectors.split(","):
                    yield opened[0] if opened else "", selector.strip(), declared
