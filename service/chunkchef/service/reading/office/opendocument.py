"""What the OpenDocument formats share: paragraphs, lists, tables, frames and notes."""

import base64
import re
from collections.abc import Iterable, Iterator

from chunkchef.service.documents import Block
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading import notation
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office import looks
from chunkchef.service.reading.office.equations import mathml
from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.office.opendocument_forms import controls_in, word_form_field
from chunkchef.service.reading.office.opendocument_lists import OUTLINE, OpenDocumentLists
from chunkchef.service.reading.office.opendocument_styles import (
    DRAW,
    OFFICE,
    PRESENTATION,
    STYLE,
    TABLE,
    TEXT,
    OpenDocumentStyles,
    has_backdrop,
    is_hidden,
)
from chunkchef.service.reading.office.package import Element, Package, local_name, whole_number
from chunkchef.service.reading.plain_blocks import joined, paragraphs, plain_text
from chunkchef.service.reading.types import PASSWORD_PROTECTED

CONTENT = "content.xml"
ROW = f"{TABLE}table-row"
_LINK = "{http://www.w3.org/1999/xlink}href"
_P, _H = f"{TEXT}p", f"{TEXT}h"
_REPEATED, _TALL, _WIDE = (
    f"{TABLE}number-{name}" for name in ("columns-repeated", "rows-spanned", "columns-spanned")
)
_CONTROL = f"{DRAW}control"
_HIDING_FIELD = f"{TEXT}hidden-paragraph"
_FORMULA = f"{TABLE}formula"
_REFERENCE = re.compile(r"\[\.?([^\[\]]*)\]")
_CELL_STYLE = f"{TABLE}style-name"
_TEXT_STYLE = f"{TEXT}style-name"
_ROWS_REPEATED = f"{TABLE}number-rows-repeated"
_VALUES = tuple(f"{OFFICE}{kind}value" for kind in ("string-", "date-", "time-", "boolean-", ""))
_CONTENT_KEYS = frozenset({*_VALUES, _FORMULA})
_CHARACTERS = {f"{TEXT}s": " ", f"{TEXT}tab": "\t", f"{TEXT}line-break": "\n"}
_MANIFEST = "META-INF/manifest.xml"


class OpenDocumentReader:
    def __init__(self, package: Package, *, in_sheet: bool = False) -> None:
        if _MANIFEST in package and b"encryption-data" in package.read(_MANIFEST):
            raise UnreadableError(PASSWORD_PROTECTED)
        self._package = package
        self._in_sheet = in_sheet
        # Something may lie behind any of the text.
        self._has_backdrop = in_sheet
        # Pictures, charts and text boxes that lie over a sheet's cells.
        self.floating: list[Block] = []
        # The columns of a sheet whose cells are struck out unless they have a style of their own.
        self.struck_columns: set[int] = set()
        self.has_uncalculated_formula = False
        self.notes: list[Block] = []
        self.comments: list[list[Block]] = []
        self.styles = OpenDocumentStyles()
        # What holds for the text that is being read, from its cell, paragraph and spans.
        self._look = Look()
        self._lists = OpenDocumentLists()
        self._anchored: list[Block] = []
        self._links: list[str] = []
        self._controls: dict[str | None, str] = {}
        self._masters: list[Element] = []
        if "styles.xml" in package:
            styles = package.xml("styles.xml")
            self.learn_styles(styles)
            self._masters = list(styles.iter(f"{STYLE}master-page"))

    def learn_styles(self, root: Element) -> None:
        parts = [part for part in root if part.tag != f"{OFFICE}body"]
        self.styles.learn(style for part in parts for style in part.iter(f"{STYLE}style"))
        for part in parts:
            self._lists.learn_styles(part)
        self._has_backdrop = self._has_backdrop or has_backdrop(root)

    def margins(self, kind: str, master: str | None = None) -> list[list[Block]]:
        """The blocks of each "header" or "footer", of one master page or of all."""
        return [
            self.blocks(margin)
            for page in self._masters
            if master in (None, page.get(f"{STYLE}name"))
            for margin in page
            if local_name(margin).startswith(kind) and margin.get(f"{STYLE}display") != "false"
        ]

    def master_shapes(self, master: str) -> list[Element]:
        """What a master prints on its slides. Its placeholders only prompt the author."""
        pages = (page for page in self._masters if page.get(f"{STYLE}name") == master)
        shapes = (shape for page in pages for shape in page.iterchildren(f"{DRAW}*"))
        return [shape for shape in shapes if not shape.get(f"{PRESENTATION}class")]

    def remarks(self) -> list[Block]:
        """The notes and comments that were met since the last call."""
        remarks = self.notes + joined(map(notation.comment, self.comments))
        self.notes, self.comments = [], []
        return remarks

    def blocks(self, elements: Iterable[Element]) -> list[Block]:
        return joined(map(self._block, elements))

    def add_row(self, grid: CellGrid, row: Element, number: int) -> int:
        """Puts a row in the grid from `number` on, and returns how often it is repeated."""
        column = 1
        for cell in row:
            keys = cell.keys()
            repeats = max(whole_number(cell.get(_REPEATED)), 1) if _REPEATED in keys else 1
            rows = whole_number(cell.get(_TALL)) if _TALL in keys else 1
            columns = whole_number(cell.get(_WIDE)) if _WIDE in keys else 1
            is_struck = column in self.struck_columns
            if self.styles.struck and _CELL_STYLE in keys:
                is_struck = cell.get(_CELL_STYLE) in self.styles.struck
            if not len(cell) and _CONTENT_KEYS.isdisjoint(keys):
                pass
            elif repeats > 1:
                if repeated := plain_text(self._cell(cell, is_struck)).strip():
                    grid.repeat_across(number, range(column, column + repeats), repeated)
            elif not is_struck and (text := self._plain_text(cell)) is not None:
                grid.put(number, column, text, rows, columns)
            else:
                grid.put_blocks(number, column, self._cell(cell, is_struck), rows, columns)
            column += repeats
        if (repeats := whole_number(row.get(_ROWS_REPEATED))) <= 1:
            return 1
        grid.repeat_down(number, repeats)
        return repeats

    def _plain_text(self, cell: Element) -> str | None:
        """None unless all that the cell holds is one paragraph of unmarked text, as most do."""
        if len(cell) != 1 or (only := cell[0]).tag != _P or len(only):
            return None
        if self.styles.marked and not self.styles.marked.isdisjoint(only.values()):
            return None
        return (only.text or "") if self._in_sheet else _collapsed(only.text)

    def _cell(self, cell: Element, is_struck: bool) -> list[Block]:
        floating = [child for child in cell if self._in_sheet and str(child.tag).startswith(DRAW)]
        self.floating += self.blocks(child for child in floating if child.tag != _CONTROL)
        outer, self._look = self._look, Look(struck=is_struck, backdrop=self._look.get("backdrop", False))
        blocks = self.blocks(child for child in cell if child not in floating)
        self._look = outer
        # A control is anchored in the cell that it stands over.
        if controls := self.blocks(child for child in floating if child.tag == _CONTROL):
            return paragraphs(" ".join(plain_text(blocks + controls).split()))
        # A result that is the empty text has a paragraph, if an empty one.
        if (
            (formula := cell.get(_FORMULA))
            and not len(cell)
            and all(cell.get(key) is None for key in _VALUES)
        ):
            self.has_uncalculated_formula = True
            return paragraphs("=" + _REFERENCE.sub(_plain_reference, formula.partition("=")[2]))
        return blocks or paragraphs(next(filter(None, map(cell.get, _VALUES)), ""))

    def _block(self, element: Element) -> list[Block]:
        tag = element.tag
        if tag in (_P, _H):
            return self._paragraph(element)
        if tag == f"{OFFICE}forms":
            self._controls |= controls_in(element)
            return []
        if is_hidden(element):
            return []
        match local_name(element):
            case "list":
                return joined(self._items(element, self._lists.start(element), 0))
            case "table":
                return self._table(element)
            case "annotation":
                self.comments.append(self.blocks(element))
                return []
            case "control":
                return paragraphs(self._controls.get(element.get(f"{DRAW}control"), ""))
            case "frame":
                # A frame's children are the same thing in several forms, the best first.
                return next(filter(None, map(self._block, element)), [])
            case "image":
                return paragraphs(self._picture(element)) + self.blocks(element)
            case "object" | "object-ole":
                return self._object(self._package.resolve("", element.get(_LINK, "")))
        return self.blocks(element)

    def _paragraph(self, paragraph: Element, marker: str = "", depth: int = 0) -> list[Block]:
        if len(paragraph) and any(child.tag == _HIDING_FIELD and is_hidden(child) for child in paragraph):
            return []
        outer = self._links, self._anchored
        self._links, self._anchored = [], []
        text, links, anchored = self._inline(paragraph), self._links, self._anchored
        self._links, self._anchored = outer
        level = max(whole_number(paragraph.get(f"{TEXT}outline-level")), 1) if paragraph.tag == _H else 0
        if level and not marker and paragraph.get(f"{TEXT}is-list-header") != "true":
            marker = self._lists.next_marker(OUTLINE, level - 1)
        return notation.paragraph(text, level=level, marker=marker, depth=depth, links=links) + anchored

    def _inline(self, element: Element) -> str:
        outer = self._look
        look = outer | self.styles.looks.get(element.get(_TEXT_STYLE), {})
        if look.get("white") and (self._has_backdrop or self.styles.may_shade_cell_of(element)):
            look["backdrop"] = True
        self._look = look
        pieces = [looks.shown(_collapsed(element.text), look)]
        for child in element:
            tag = str(child.tag)
            if look.get("hidden") and tag != f"{TEXT}span":
                pass
            elif tag in _CHARACTERS:
                pieces.append(_CHARACTERS[tag])
            elif tag == f"{TEXT}note":
                label = child.findtext(f"{TEXT}note-citation") or "*"
                self.notes += notation.note(label, self._apart(child))
                pieces.append(notation.note_mark(label))
            elif tag.endswith("}fieldmark"):
                pieces.append(word_form_field(child))
            elif tag == _CONTROL:
                pieces.append(plain_text(self._block(child)))
            elif tag.startswith((DRAW, OFFICE)):
                self._anchored += self._apart(child)
            elif not is_hidden(child):
                if tag == f"{TEXT}a":
                    self._links.append(child.get(_LINK, ""))
                pieces.append(self._inline(child))
            pieces.append(looks.shown(_collapsed(child.tail), look))
        self._look = outer
        return "".join(pieces)

    def _apart(self, element: Element) -> list[Block]:
        """A note or shape does not take the look of the text that it is anchored in."""
        outer, self._look = self._look, Look(backdrop=True)
        blocks = self._block(element)
        self._look = outer
        return blocks

    def _items(self, items: Element, style: str | None, depth: int) -> Iterator[list[Block]]:
        for item in items:
            is_marked = item.tag == f"{TEXT}list-item"
            for child in item:
                if child.tag == f"{TEXT}list":
                    yield from self._items(child, style, depth + 1)
                elif is_marked and child.tag in (_P, _H):
                    marker = self._lists.next_marker(style, depth, item.get(f"{TEXT}start-value"))
                    yield self._paragraph(child, marker, depth)
                    is_marked = False
                else:
                    yield self._block(child)

    def _table(self, table: Element) -> list[Block]:
        grid, number = CellGrid(self._package.opened), 0
        for row in _rows(table):
            number += self.add_row(grid, row, number)
        return grid.as_table()

    def _picture(self, image: Element) -> str:
        if encoded := image.findtext(f"{OFFICE}binary-data"):
            return self._package.opened.picture(base64.b64decode(encoded))
        return self._package.picture(self._package.resolve("", image.get(_LINK, "")))

    def _object(self, name: str) -> list[Block]:
        """A chart, sheet or equation inside the document, or a file of another program."""
        if name and f"{name}/{CONTENT}" in self._package:
            root = self._package.xml(f"{name}/{CONTENT}")
            if local_name(root) == "math":
                return paragraphs(mathml(root))
            return self.blocks(root.iterchildren(f"{OFFICE}body"))
        return self._package.opened.embedded(self._package.read(name), name) if name in self._package else []


def _plain_reference(reference: re.Match[str]) -> str:
    """[.A1:.A9] as A1:A9."""
    return reference[1].replace(":.", ":")


def _rows(parent: Element) -> Iterator[Element]:
    for child in parent:
        if child.tag == ROW:
            yield child
        elif "row" in local_name(child):
            yield from _rows(child)


def _collapsed(text: str | None) -> str:
    """Line breaks in the XML are not breaks in the text."""
    return text.replace("\n", " ") if text else ""
