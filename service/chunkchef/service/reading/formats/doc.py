"""Word 97-2003 documents, through office-oxide's document model."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
import office_oxide

from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.formats import compound, prose
from chunkchef.service.reading.formats.draft import Draft
from chunkchef.service.reading.formats.grid import Grid
from chunkchef.service.reading.markdown import join_blocks
from chunkchef.service.reading.types import PASSWORD_PROTECTED

Node = dict[str, Any]

_FLAGS_BYTE, _ENCRYPTED = 11, 0x01


def read(draft: Draft) -> None:
    with compound.opened(draft.path) as container:
        if container.stream("WordDocument")[_FLAGS_BYTE] & _ENCRYPTED:
            raise UnreadableError(PASSWORD_PROTECTED)
        for table in ("0Table", "1Table"):
            # The library reads on, with less text, where one of these is cut short.
            container.stream(table)
    with office_oxide.Document.from_bytes(draft.path.read_bytes(), "doc") as document:
        model = msgspec.json.decode(document.to_ir_json())
    draft.warnings += model["metadata"].get("warnings") or ()
    sections: list[Node] = model["sections"]

    def margins(kind: str) -> list[str]:
        found = (margin for section in sections for key, margin in section.items() if key.endswith(kind))
        return [_blocks(margin["content"], draft) for margin in found if isinstance(margin, dict)]

    body = [_blocks(section["elements"], draft) for section in sections]
    draft.add_page(prose.framed(margins("header"), body, margins("footer")))


def _blocks(nodes: Iterable[Node], draft: Draft) -> str:
    return join_blocks(_block(node, draft) for node in nodes)


def _block(node: Node, draft: Draft) -> str:
    content = node.get("content") or ()
    match node["type"]:
        case "paragraph" | "heading":
            links = [piece["hyperlink"] for piece in content if piece.get("hyperlink")]
            return prose.paragraph("".join(map(_inline, content)), level=node.get("level") or 0, links=links)
        case "list":
            return join_blocks(_items(node, 0, draft))
        case "table":
            grid = Grid(draft)
            for row in node["rows"]:
                grid.start_row()
                for cell in row["cells"]:
                    grid.append(_blocks(cell["content"], draft), cell["row_span"], cell["col_span"])
            return grid.as_table()
        case "image":
            return draft.picture(base64.b64decode(node.get("data") or ""))
        case "footnote" | "endnote":
            text = _blocks(content, draft)
            return prose.comment(text) if node.get("marker") == "comment" else text and f"Note: {text}"
        case "code_block":
            return str(content)
    return _blocks(content, draft)


def _inline(piece: Node) -> str:
    if piece["type"] == "line_break":
        return "\n"
    text: str = piece.get("text") or ""
    if str(piece.get("vertical_align")).lower() == "superscript":
        text = prose.raised(text)
    return prose.struck(text) if piece.get("strikethrough") else text


def _items(items: Node, depth: int, draft: Draft) -> Iterator[str]:
    for number, item in enumerate(items["items"], items.get("start_number") or 1):
        marker = f"{number}." if items.get("ordered") else prose.BULLET
        yield prose.paragraph(_blocks(item["content"], draft), marker=marker, depth=depth)
        if item.get("nested"):
            yield from _items(item["nested"], depth + 1, draft)
