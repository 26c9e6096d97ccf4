"""The elements of XML, found by their tags, however they are spread over lines."""

import re

from chunkchef.service.chunking.trees import Node
from chunkchef.service.chunking.units import Frame, trimmed

_MARKUP = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|!\[CDATA\[.*?(?:\]\]>|\Z)"
    r"""|(?P<closing>/)?(?P<name>[^\s<>/!]++)(?P<attributes>(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+)>)""",
    re.DOTALL,
)
_NAMESPACE = re.compile(r"""\s(?:xmlns(?::[\w.-]+)?|xsi:schemaLocation)=(?:"[^"]*"|'[^']*')""")
# Two notes or taxes in a row are still part of a record.
MIN_LIST_ITEMS = 3


def scan_xml(text: str, start: int, end: int) -> list[Node]:
    """The elements directly in the span, and the text between them."""
    nodes: list[Node] = []
    opening: re.Match[str] | None = None
    depth = height = 0
    holds_list = False
    # The name of the last element at each depth, and how many of that name came in a row.
    runs: dict[int, tuple[str, int]] = {}
    for tag in _MARKUP.finditer(text, start, end):
        closing, name, attributes = tag.groups()
        if not name or (closing and not opening):
            continue
        if closing:
            runs.pop(depth, None)
            depth -= 1
        else:
            if opening:
                last, repeats = runs.get(depth, ("", 0))
                runs[depth] = name, (repeats := repeats + 1 if name == last else 1)
                holds_list = holds_list or repeats >= MIN_LIST_ITEMS
                height = max(height, depth)
            else:
                nodes += _text(text, start, tag.start())
                opening, height, holds_list = tag, 0, False
            depth += not attributes.endswith(("/", "?")) and not name.startswith("?")
        if opening and not depth:
            nodes.append(_element(opening, tag.start() if closing else None, tag.end(), height, holds_list))
            opening, start = None, tag.end()
    return nodes + ([_element(opening, end, end, height, holds_list)] if opening else _text(text, start, end))


def _element(opening: re.Match[str], inside_end: int | None, end: int, height: int, holds_list: bool) -> Node:
    name, attributes = opening["name"], opening["attributes"]
    return Node(
        name=name,
        start=opening.start(),
        end=end,
        inside=(opening.end(), inside_end or end),
        frame=Frame(opening=f"<{name}", words=_NAMESPACE.sub("", attributes), ending=">\n"),
        closing=f"</{name}>" if inside_end else "",
        # Attributes are fields too.
        height=height or int(not inside_end and "=" in attributes and not name.startswith("?")),
        holds_list=holds_list,
    )


def _text(text: str, start: int, end: int) -> list[Node]:
    start, end = trimmed(text, start, end)
    return [Node(name="", start=start, end=end)] if start < end else []
