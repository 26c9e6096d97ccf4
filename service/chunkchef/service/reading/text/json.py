"""JSON and JSON Lines as rows. Parsers give no offsets and refuse comments, so the text is scanned."""

import json
import re
import sys
from collections import Counter
from contextlib import suppress

from chunkchef.service.documents import Block
from chunkchef.service.reading.text.trees import ITEM, MAX_DEPTH, NamedValue, Node, Syntax, tree_blocks

# With fewer entries, a map is more likely fields: "seller" and "buyer", or "net", "tax" and "gross".
MIN_LISTED_OBJECTS = 3
MIN_LISTED_VALUES = 20
# The name of a cell that holds a key.
KEY = "key"

_CHARACTERS = r'[^"\\\n]*+(?:\\.[^"\\\n]*+)*+'
_TOKEN = re.compile(
    rf'[\s,]*+(?P<token>(?:"(?P<key>{_CHARACTERS})"\s*+:\s*+)?'
    rf'(?:"(?P<string>{_CHARACTERS})"?|(?P<opening>[\[{{])|(?P<closing>[\]}}])'
    r'|(?://|```)[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)|(?P<bare>[^\s,"\[\]{}]++)|\Z))'
)
_KEY = re.compile(rf'"({_CHARACTERS})"')


def json_blocks(text: str) -> list[Block]:
    nodes = _scan(text)
    _mark_maps(text, nodes, are_records=len(nodes) > 1)
    return tree_blocks(text, nodes, Syntax(unescape=_unescape, min_list_records=2))


def _scan(text: str) -> list[Node]:
    outermost: list[Node] = []
    siblings = outermost
    # Each open node, with the list that it is in.
    opened: list[tuple[Node, list[Node]]] = []
    too_deep = 0
    for token in _TOKEN.finditer(text):
        _, key, string, opening, closing, bare = token.groups()
        start, end = token.span(1)
        name = ITEM if key is None else sys.intern(_unescape(key) if "\\" in key else key)
        if string is not None:
            value = _unescape(string) if "\\" in string else string
            siblings.append(Node(name, start, end, *token.span(3), value))
        elif bare:
            siblings.append(Node(name, start, end, end - len(bare), end, "" if bare == "null" else bare))
        elif opening and len(opened) == MAX_DEPTH:
            too_deep += 1
        elif opening:
            if opened:
                opened[-1][0].is_flat = False
            children: list[Node] = []
            siblings.append(Node(name, start, len(text), end, len(text), "", children))
            opened.append((siblings[-1], siblings))
            siblings = children
        elif closing and too_deep:
            too_deep -= 1
        elif closing and opened:
            node, siblings = opened.pop()
            node.inside_end, node.end = end - 1, end
    return outermost


def _mark_maps(text: str, nodes: list[Node], *, are_records: bool, in_record: bool = False) -> None:
    """Finds keys that are data, as in {"Alice": 3, "Bob": 4}: those whose values are all alike."""
    for node in nodes:
        is_record = are_records and node.name == ITEM
        if not node.children or (is_record and node.is_flat):
            continue
        members = [child for child in node.children if child.name != ITEM]
        if node.is_flat:
            kinds = {text[member.inside_start - 1] == '"' for member in members if member.value}
            # In a record, an object of strings is an address or the like.
            if len(members) > 1 and len(kinds) == 1 and not (in_record and True in kinds):
                _make_entries(text, members, is_list=len(members) >= MIN_LISTED_VALUES and not in_record)
            continue
        branches = [member for member in members if member.children]
        if len(branches) > 1:
            shapes = list(map(_shape, branches))
            commonest, count = Counter(shapes).most_common(1)[0]
            # Among the entries of a map, some may lack a field.
            is_all = count * 2 > len(branches)
            entries = [
                node for node, shape in zip(branches, shapes, strict=True) if is_all or shape == commonest
            ]
            if count > 1:
                is_list = count >= MIN_LISTED_OBJECTS and is_all and not (in_record or is_record)
                _make_entries(text, entries, is_list=is_list)
        _mark_maps(text, node.children, are_records=True, in_record=in_record or is_record)


def _shape(node: Node) -> str:
    """The names on the way to its first value, such as "*/date/"."""
    return f"{node.children[0].name}/{_shape(node.children[0])}" if node.children else ""


def _make_entries(text: str, members: list[Node], *, is_list: bool) -> None:
    for member in members:
        if key := _KEY.match(text, member.start):
            member.attributes = [NamedValue(KEY, member.name, *key.span(1))]
        if is_list:
            member.name = ITEM


def _unescape(characters: str) -> str:
    with suppress(ValueError):
        plain: str = json.loads(f'"{characters}"', strict=False)
        # Half a surrogate pair has no form in UTF-8.
        return plain.encode(errors="replace").decode()
    return characters
