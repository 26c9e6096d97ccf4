"""What XML and JSON have in common: a tree of nodes, which becomes rows that are written back as it came."""

from collections import Counter
from collections.abc import Callable, Sequence

from msgspec import Struct

from chunkchef.service.documents import Block, Markup, Role, Row, Verbatim
from chunkchef.service.reading.long_lines import is_long, short_lines

# A node with no list in it is one row, and so never cut, up to this size.
MAX_RECORD_CHARS = 4_000
# Less, if it is one of a kind and nests others.
MAX_LONE_NODE_CHARS = 400
# Two notes in a row are not yet a list.
MIN_LISTED_LEAVES = 3
# The first short fields of a node, such as a number and a name, label everything in it.
MAX_LABEL_FIELDS = 4
MAX_LABEL_FIELD_CHARS = 120
# What lies deeper counts as the content of the node at this depth.
MAX_DEPTH = 24
# The name of a node that has none of its own: an item of a JSON array, or an entry of a map.
ITEM = "*"

_BETWEEN_NODES = " \t\n\r,"


class NamedValue(Struct, gc=False):
    name: str
    value: str
    start: int
    end: int


class Node(Struct, gc=False):
    # Empty for text between elements.
    name: str
    start: int
    end: int
    # Between its tags, brackets or quotes.
    inside_start: int
    inside_end: int
    # Of a leaf: its inside, with escapes undone.
    value: str = ""
    # None for a leaf.
    children: "list[Node] | None" = None
    # The values in its opening: attributes, or a key that is data.
    attributes: Sequence[NamedValue] = ()
    # Whether all its children are leaves.
    is_flat: bool = True


class Syntax(Struct, frozen=True, kw_only=True):
    unescape: Callable[[str], str]
    # An opening as excerpts repeat it.
    shorten: Callable[[str], str] = str
    # With this many like nodes in it, a node is no longer a record but holds a list of them.
    min_list_records: int


def tree_blocks(text: str, nodes: list[Node], syntax: Syntax) -> list[Block]:
    """`nodes` are the outermost. Text that is in no node, such as a comment, gets rows too."""
    rows = _TreeRows(text, nodes, syntax).rows
    return [Markup(rows)] if rows else []


class _TreeRows:
    def __init__(self, text: str, nodes: list[Node], syntax: Syntax) -> None:
        self.rows: list[Row] = []
        self._text = text
        self._syntax = syntax
        # Where the last row ends.
        self._at = 0
        # An invoice's only line is a record too, if another invoice has several.
        self._list_paths: set[str] = set()
        self._record_starts: set[int] = set()
        self._find_lists(nodes, "")
        self._add_nodes(nodes, "", "")
        self._add_leftover(len(text))
        self._add_margins()

    def _find_lists(self, nodes: list[Node], parent: str) -> None:
        counts = Counter([node.name for node in nodes])
        for node in nodes:
            count = counts[node.name]
            if node.children is None:
                is_listed = bool(node.name) and count >= MIN_LISTED_LEAVES
            else:
                is_listed = count > 1 or (node.name == ITEM and bool(parent))
            if is_listed:
                self._list_paths.add(parent + node.name)
            if is_listed and self._fits_a_record(node):
                self._record_starts.add(node.start)
            elif node.children:
                self._find_lists(node.children, f"{parent}{node.name}/")

    def _fits_a_record(self, node: Node) -> bool:
        return node.end - node.start <= MAX_RECORD_CHARS and (
            node.is_flat or not _holds_records(node, self._syntax.min_list_records)
        )

    def _fits_a_lone_row(self, node: Node, path: str) -> bool:
        if node.children is None:
            return not is_long(self._text[node.start : node.end])
        limit = MAX_RECORD_CHARS if node.is_flat else MAX_LONE_NODE_CHARS
        return node.end - node.start <= limit and not self._holds_a_list(node, path)

    def _holds_a_list(self, node: Node, path: str) -> bool:
        inner = ((child, f"{path}/{child.name}") for child in node.children or ())
        return any(path in self._list_paths or self._holds_a_list(child, path) for child, path in inner)

    def _add_nodes(self, nodes: list[Node], parent: str, parent_name: str) -> None:
        labels = min(MAX_LABEL_FIELDS, len(nodes) - 1) if parent else 0
        for at, node in enumerate(nodes):
            self._add_leftover(node.start)
            path = parent + node.name
            is_listed = path in self._list_paths
            if at < labels and (is_listed or not _is_short_field(node)):
                labels = 0
            if node.start in self._record_starts or (is_listed and self._fits_a_record(node)):
                self._add_whole(node, Role.RECORD, path, parent_name)
            elif self._fits_a_lone_row(node, path) and not is_listed:
                self._add_whole(node, Role.LABEL if at < labels else Role.TEXT, path, parent_name)
            else:
                self._add_opened(node, path, parent_name)

    def _add_whole(self, node: Node, role: Role, path: str, parent_name: str) -> None:
        row, verbatim = self._add(node.start, node.end, role, path)
        _collect([node], parent_name, node.start, row.cells, verbatim)

    def _add_opened(self, node: Node, path: str, parent_name: str) -> None:
        name = parent_name if node.name in ("", ITEM) else node.name
        # Bare text has nothing around it to repeat.
        is_enclosed = node.start < node.inside_start
        if is_enclosed:
            row, opening = self._add(node.start, node.inside_start, Role.OPENING, path)
            _collect_attributes(node, node.start, row.cells, opening)
            opening.closing = self._text[node.inside_end : node.end].strip()
            if (short := self._syntax.shorten(opening.text)) != opening.text:
                opening.repeat = short
        if node.children is None:
            has_escapes = len(node.value) != node.inside_end - node.inside_start
            self._add_lines(
                node.inside_start, node.inside_end, name, self._syntax.unescape if has_escapes else str
            )
        else:
            self._add_nodes(node.children, path + "/", name)
            self._add_leftover(node.inside_end)
        if is_enclosed:
            self._add(node.inside_end, node.end, Role.CLOSING, path)

    def _add_leftover(self, end: int) -> None:
        between = self._text[self._at : end]
        if leftover := between.strip(_BETWEEN_NODES):
            start = self._at + between.index(leftover)
            self._add_lines(start, start + len(leftover), "", str)

    def _add_lines(self, start: int, end: int, name: str, unescape: Callable[[str], str]) -> None:
        for first, last in short_lines(self._text, start, end):
            row, verbatim = self._add(first, last, Role.TEXT, "")
            row.cells, verbatim.names, verbatim.spans = [unescape(verbatim.text)], [name], [(0, last - first)]

    def _add(self, start: int, end: int, role: Role, path: str) -> tuple[Row, Verbatim]:
        verbatim = Verbatim(self._text[start:end], [], [], path)
        row = Row([], role, gap=self._text[self._at : start], verbatim=verbatim)
        self.rows.append(row)
        self._at = end
        return row, verbatim

    def _add_margins(self) -> None:
        """No gap is written before the first row or after the last, so what stands there gets a row."""
        if self._text[self._at :] and (self.rows or self._text.strip()):
            self._add(self._at, len(self._text), Role.TEXT, "")
        if self.rows and self.rows[0].gap:
            self.rows.insert(0, Row([], verbatim=Verbatim("")))
        elif self.rows:
            self.rows[0].gap = None


def _is_short_field(node: Node) -> bool:
    return node.children is None and bool(node.name) and node.end - node.start <= MAX_LABEL_FIELD_CHARS


def _holds_records(node: Node, least: int) -> bool:
    branches = [child for child in node.children or () if child.children is not None]
    if len(branches) >= least and max(Counter([child.name for child in branches]).values()) >= least:
        return True
    return any(_holds_records(child, least) for child in branches if not child.is_flat)


def _collect(nodes: list[Node], parent_name: str, offset: int, cells: list[str], verbatim: Verbatim) -> None:
    """Adds all values in the nodes to a row that starts at `offset`."""
    for node in nodes:
        name = node.name if node.name and node.name != ITEM else parent_name
        if node.attributes:
            _collect_attributes(node, offset, cells, verbatim)
        if node.children is None:
            cells.append(node.value)
            verbatim.names.append(name)
            verbatim.spans.append((node.inside_start - offset, node.inside_end - offset))
        else:
            _collect(node.children, name, offset, cells, verbatim)


def _collect_attributes(node: Node, offset: int, cells: list[str], verbatim: Verbatim) -> None:
    for attribute in node.attributes:
        cells.append(attribute.value)
        verbatim.names.append(attribute.name)
        verbatim.spans.append((attribute.start - offset, attribute.end - offset))
