"""XML, which stays as it is: no entity is expanded and nothing is fetched."""

import html
import re
import sys
from xml.parsers import expat

from chunkchef.service.documents import Block, TextFormat
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.text.trees import MAX_DEPTH, NamedValue, Node, Syntax, tree_blocks

_REFERENCE = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|&#(\d{1,7});|&#x([0-9a-fA-F]{1,6});", re.DOTALL)
_FIRST_LETTER_PAST_ASCII, _LAST_CHARACTER = 0xA1, 0x10FFFF
# Two taxes or discounts are still part of the record that holds them.
MIN_LIST_RECORDS = 3

# An element that holds only text is one token.
_TOKEN = re.compile(
    r"""\s*+(?P<token><(?P<name>[^\W\d][^\s<>/]*+)(?P<attributes>(?:[^<>"']++|"[^<"]*+"|'[^<']*+')*+)>"""
    r"(?:(?<!/>)\s*+(?P<value>[^<]*+)</(?P=name)\s*+>)?"
    r"|</(?P<closing>[^\s<>]++)\s*+>|<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)"
    r"|<!--.*?(?:-->|\Z)|<[!?][^<>]*+>|(?P<text>.[^<]*+)|\Z)",
    re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s([^\s=]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_NAMESPACE = re.compile(r"""(?<!\s)\s++(?:xmlns(?::[\w.-]+)?|xsi:schemaLocation)=(?:"[^"]*+"|'[^']*+')""")
_ENTITY = re.compile(r"&#?\w{1,10};")


def read(opened: OpenFile) -> None:
    text = opened.decode(opened.path.read_bytes()).strip().strip("\ufeff\0\x1a")
    if _ends_early(text):
        raise UnreadableError("the XML file is truncated: it ends before its last element is closed")
    opened.format = TextFormat.XML
    opened.add_page(xml_blocks(_REFERENCE.sub(_letter, text) if "&#" in text else text))


def xml_blocks(text: str) -> list[Block]:
    syntax = Syntax(unescape=_unescape, shorten=_without_namespaces, min_list_records=MIN_LIST_RECORDS)
    return tree_blocks(text, _scan(text), syntax)


def _scan(text: str) -> list[Node]:
    """Parsers give no offsets in characters, and stop at a bare ampersand."""
    outermost: list[Node] = []
    siblings = outermost
    # Each open element, with the list that it is in.
    opened: list[tuple[Node, list[Node]]] = []
    for token in _TOKEN.finditer(text):
        _, name, attributes, value, closing, data, bare = token.groups()
        start, end = token.span(1)
        if name:
            node = Node(sys.intern(name), start, end, end, end)
            if "=" in attributes:
                node.attributes = _attributes(text, *token.span(3))
            if value:
                _set_value(node, value, token.start(4))
            elif value is not None or attributes.endswith("/"):
                # <row id="1" name="Ann"/> has fields, as an element with children has.
                node.children = [] if node.attributes else None
            elif len(opened) < MAX_DEPTH:
                node.end = node.inside_end = len(text)
                opened.append((node, siblings))
                siblings.append(node)
                siblings = node.children = []
                continue
            siblings.append(node)
        elif closing:
            # It also ends the elements in it that were left open. One that ends nothing is left over.
            depth = len(opened) - 1
            while depth >= 0 and opened[depth][0].name != closing:
                depth -= 1
            while 0 <= depth < len(opened):
                node, siblings = opened.pop()
                _close(node, start, end if depth == len(opened) else start)
        elif data:
            siblings.append(Node("", start, end, *token.span(6), data))
        elif bare:
            siblings.append(Node("", start, start + len(bare.rstrip()), start, start))
            _set_value(siblings[-1], bare, start)
    for node, _ in opened:
        node.is_flat = False
    return outermost


def _set_value(node: Node, text: str, start: int) -> None:
    text = text.rstrip()
    node.inside_start, node.inside_end = start, start + len(text)
    node.value = _unescape(text) if "&" in text else text


def _close(node: Node, inside_end: int, end: int) -> None:
    node.inside_end, node.end = inside_end, end
    children = node.children or []
    if len(children) == 1 and not (only := children[0]).name:
        # <Note><![CDATA[text]]></Note> is a leaf.
        node.children, node.value = None, only.value
        node.inside_start, node.inside_end = only.inside_start, only.inside_end
    else:
        node.is_flat = all([child.children is None for child in children])  # noqa: C419 (twice as fast)


def _attributes(text: str, start: int, end: int) -> list[NamedValue]:
    found = []
    for attribute in _ATTRIBUTE.finditer(text, start, end):
        name, quoted = attribute[1], attribute.lastindex or 0
        if not name.startswith(("xmlns", "xsi:")):
            found.append(NamedValue(sys.intern(name), _unescape(attribute[quoted]), *attribute.span(quoted)))
    return found


def _unescape(text: str) -> str:
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text) if "&" in text else text


def _without_namespaces(opening: str) -> str:
    return _NAMESPACE.sub("", opening)


def _ends_early(text: str) -> bool:
    """Other faults, such as a bare ampersand, cost no data and do not trouble a model."""
    parser = expat.ParserCreate()
    if "<!ENTITY" in text:
        # With a default handler, expat leaves entities unexpanded.
        parser.DefaultHandler = len
    try:
        parser.Parse(text, False)
    except expat.ExpatError:
        return False
    try:
        parser.Parse("", True)
    except expat.ExpatError:
        return True
    return False


def _letter(reference: re.Match[str]) -> str:
    """Writes M&#252;ller as Müller, as it will stand in an answer."""
    code = int(reference[1] or 0) or int(reference[2] or "0", 16)
    is_letter = _FIRST_LETTER_PAST_ASCII <= code <= _LAST_CHARACTER and chr(code).isprintable()
    return chr(code) if is_letter else reference[0]
