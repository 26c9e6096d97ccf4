"""Word documents, as they read with all tracked changes accepted."""

import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from functools import cached_property

from chunkchef.service.documents import Block
from chunkchef.service.limits import MIB
from chunkchef.service.reading import notation
from chunkchef.service.reading.cells.grid import CellGrid
from chunkchef.service.reading.office import active_x, drawingml, looks
from chunkchef.service.reading.office.drawingml import R
from chunkchef.service.reading.office.equations import OFFICE_MATH, office_math
from chunkchef.service.reading.office.looks import Look
from chunkchef.service.reading.office.package import Element, Package, PackagePart, local_name, whole_number
from chunkchef.service.reading.open_file import OpenFile
from chunkchef.service.reading.plain_blocks import joined, paragraphs
from chunkchef.service.reading.symbol_fonts import field_symbol, symbols
from chunkchef.service.reading.word.docx_styles import OFF, PLAIN_STYLE, VALUE, DocxStyles, W, setting

_P, _R, _T, _TABLE, _ROW, _CELL = (W + name for name in ("p", "r", "t", "tbl", "tr", "tc"))
_PARAGRAPH_SETTINGS, _RUN_SETTINGS, _CELL_SETTINGS = W + "pPr", W + "rPr", W + "tcPr"
_ALTERNATIVES = "{http://schemas.openxmlformats.org/markup-compatibility/2006}AlternateContent"
_EQUATIONS = (f"{OFFICE_MATH}oMath", f"{OFFICE_MATH}oMathPara")
# A shape behind the text, in DrawingML or VML, or a page colour.
_BEHIND_TEXT = re.compile(rb"""behindDoc=["'](?:1|true)|z-index:-|:background\b""")
_NOT_SHOWN = frozenset(W + name for name in ("del", "moveFrom", "sdtPr", "sectPr", "rt"))
_CHARACTERS = {W + "tab": "\t", W + "ptab": "\t", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_NOTE_REFERENCES = {W + "footnoteReference": "footnote", W + "endnoteReference": "endnote"}
_BODY, _ROW_SETTINGS, _SPAN, _MERGE_DOWN = (W + name for name in ("body", "trPr", "gridSpan", "vMerge"))
_SECTION = W + "sectPr"

# Its column, how many it spans, whether it belongs to the cell above, and its blocks.
_Cell = tuple[int, int, bool, list[Block]]


def read(opened: OpenFile) -> None:
    with Package(opened) as package:
        document = package.main_part()
        styles = DocxStyles(document)
        labels: dict[tuple[str, str], int] = {}

        def stories(*kinds: str) -> Iterator[tuple[_PartReader, Element]]:
            return ((_PartReader(part, styles, labels), part.xml()) for part in document.parts(*kinds))

        main = _PartReader(document, styles, labels)
        body = [main.body()]
        unused = _unused_margins(document, main.sections)

        def margins(kind: str) -> list[list[Block]]:
            parts = (part for part in document.parts(kind) if part.name not in unused)
            return [_PartReader(part, styles, labels).blocks(part.xml()) for part in parts]

        headers = margins("header")
        for story, root in stories("footnotes", "endnotes"):
            for note in root:
                # Notes that nothing refers to are separators, or belong to deleted text.
                if label := labels.get((local_name(note), note.get(f"{W}id", ""))):
                    body.append(notation.note(label, story.blocks(note)))
        body += [
            notation.comment(story.blocks(comment)) for story, root in stories("comments") for comment in root
        ]
        opened.add_page(notation.between_margins(headers, joined(body), margins("footer")))


def _unused_margins(document: PackagePart, sections: list[Element]) -> set[str]:
    """Word keeps the headers and footers of first and even pages when they are switched off."""
    settings = [part.xml() for part in document.parts("settings")]
    is_on = {
        kind: any(setting(element, switch) not in (None, *OFF) for element in elements)
        for kind, switch, elements in (
            ("first", "titlePg", sections),
            ("even", "evenAndOddHeaders", settings),
        )
    }
    used, unused = set[str](), set[str]()
    for entry in (entry for section in sections for entry in section):
        (used if is_on.get(entry.get(f"{W}type", ""), True) else unused).add(
            document.target(entry.get(f"{R}id"))
        )
    return unused - used


class _PartReader:
    """The text of one part: the body, a header, the footnotes."""

    def __init__(self, part: PackagePart, styles: DocxStyles, labels: dict[tuple[str, str], int]) -> None:
        # The settings of the body's sections, once it is read.
        self.sections: list[Element] = []
        self._part = part
        self._styles = styles
        self._labels = labels
        self._open_rows = 0
        # Of the paragraph being read.
        self._look = Look()
        self._links: list[str] = []
        # What is anchored in the paragraph being read: text boxes, pictures, charts.
        self._anchored: list[Block] = []

    def body(self) -> list[Block]:
        """The main part, streamed: as a tree, a long table would take fifteen times its size in memory."""
        blocks: list[Block] = []
        rows: list[list[_Cell]] = []
        for element in self._part.package.elements(self._part.name, _ROW, _TABLE, _BODY, _SECTION):
            table = element.getparent() if element.tag == _ROW else element
            if element.tag == _SECTION:
                self.sections.append(deepcopy(element))
            elif element.tag == _BODY:
                blocks += self.blocks(element)
            elif table is not None and (body := table.getparent()) is not None and body.tag == _BODY:
                while body[0] is not table:
                    blocks += self.blocks(body[:1])
                    del body[0]
                # The parser may be ahead of its events, so only what has ended is taken.
                ended = table[: table.index(element) + 1] if element is not table else list(table)
                rows += map(self._cells, _members(ended, _ROW))
                # lxml walks through all that is removed, unless it is emptied first.
                for done in ended:
                    done.clear()
                del table[: len(ended)]
                if element is table:
                    blocks += self._table(rows)
                    rows = []
        return blocks

    def blocks(self, container: Iterable[Element]) -> list[Block]:
        blocks: list[Block] = []
        for child in container:
            tag = child.tag
            if tag == _P:
                blocks += self._paragraph(child)
            elif tag == _CELL_SETTINGS or tag in _NOT_SHOWN:
                continue
            elif tag == _TABLE:
                blocks += self._table(map(self._cells, _members(child, _ROW)))
            elif tag in _EQUATIONS:
                blocks += paragraphs(office_math(child))
            elif tag == f"{W}altChunk":
                blocks += drawingml.embedded(child, self._part)
            else:
                blocks += self.blocks(child[0] if tag == _ALTERNATIVES else child)
        return blocks

    def _paragraph(self, paragraph: Element) -> list[Block]:
        outer = self._links, self._anchored, self._look
        self._links, self._anchored, self._look = [], [], {}
        style, text = PLAIN_STYLE, ""
        for child in paragraph:
            tag = child.tag
            if tag == _R:
                text += self._run(child)
            elif tag == _PARAGRAPH_SETTINGS:
                style, self._look = self._styles.paragraph_style(child), self._styles.paragraph_look(child)
            else:
                text += self._inline(child)
        if not text and style.list_id and self._is_gone(paragraph):
            style = PLAIN_STYLE
        blocks = self._styles.lists.paragraph(text, style, self._links, in_cell=self._open_rows > 0)
        blocks += self._anchored
        self._links, self._anchored, self._look = outer
        return blocks

    def _is_gone(self, paragraph: Element) -> bool:
        """A paragraph whose end is deleted or hidden takes no number of its list."""
        end = paragraph.find(f"{W}pPr/{W}rPr")
        look = self._look if end is None else self._look | self._styles.run_look(end)
        return look.get("hidden", False) or (end is not None and end.find(f"{W}del") is not None)

    def _inline(self, element: Element) -> str:
        tag = str(element.tag)
        if tag == _R:
            return self._run(element)
        if tag == _T:
            return element.text or ""
        if tag in _EQUATIONS:
            return office_math(element)
        if tag in _NOT_SHOWN:
            return ""
        if tag == f"{W}hyperlink":
            self._links.append(self._part.address(element.get(f"{R}id")))
        return "".join(map(self._inline, element[:1] if tag == _ALTERNATIVES else element))

    def _run(self, run: Element) -> str:
        text, look, settings = "", self._look, None
        for child in run:
            tag = child.tag
            if tag == _T:
                text += child.text or ""
            elif tag == _RUN_SETTINGS:
                settings, look = child, look | self._styles.run_look(child)
            elif not look.get("hidden"):
                text += self._special(child)
        if (
            settings is not None
            and (len(text.strip()) == 1 or not text.isprintable())
            and (fonts := settings.find(f"{W}rFonts")) is not None
        ):
            text = symbols(text, fonts.get(f"{W}ascii", ""))
        if look.get("white") and self._may_have_backdrop(run):
            look = look | Look(backdrop=True)
        return looks.shown(text, look) if look else text

    def _may_have_backdrop(self, run: Element) -> bool:
        is_in_text_box = next(run.iterancestors(f"{W}txbxContent"), None) is not None
        return (
            is_in_text_box
            or any(map(self._styles.may_shade, run.iterancestors(_CELL)))
            or self._has_shape_behind
        )

    @cached_property
    def _has_shape_behind(self) -> bool:
        """A shape of the body may lie under a header's text, and the other way round."""
        package = self._part.package
        document = package.main_part()
        for name in (document.name, *document.targets("header", "footer")):
            with package.open(name) as stream:
                last = b""
                while block := stream.read(MIB):
                    if _BEHIND_TEXT.search(last + block):
                        return True
                    last = block
        return False

    def _special(self, element: Element) -> str:
        tag = str(element.tag)
        if tag in _CHARACTERS:
            return _CHARACTERS[tag]
        if tag in _NOTE_REFERENCES:
            key = (_NOTE_REFERENCES[tag], element.get(f"{W}id", ""))
            return notation.note_mark(self._labels.setdefault(key, len(self._labels) + 1))
        match local_name(element):
            case "instrText":
                self._links += notation.field_links(element.text or "")
                return field_symbol(element.text or "")
            case "fldChar":
                return _form_field(element)
            case "sym":
                return symbols(chr(int(element.get(f"{W}char") or "20", 16)), element.get(f"{W}font", ""))
            case "ruby":
                return self._inline(element)
            case "drawing" | "pict" | "object" | "AlternateContent":
                control = element.find(f"{W}control")
                if control is not None and (shown := active_x.shown_by(self._part, control.get(f"{R}id"))):
                    return f"{shown} "
                self._anchored += self._drawing(element)
        return ""

    def _drawing(self, element: Element) -> list[Block]:
        match local_name(element):
            case "anchor" | "inline" if element.find("{*}docPr[@hidden='1']") is not None:
                return []
            case "shape" | "rect" if "visibility:hidden" in element.get("style", ""):
                return []
            case "txbxContent":
                return self.blocks(element)
            case "textpath":
                return paragraphs(element.get("string", ""))
            case "blip" | "imagedata" | "chart" | "relIds" | "txBody" | "docPr":
                return drawingml.shape(element, self._part)
            case "AlternateContent":
                return next(filter(None, map(self._drawing, element)), [])
            case "object" if (inner := element.find("{*}OLEObject")) is not None:
                if blocks := drawingml.embedded(inner, self._part):
                    return blocks
        return joined(map(self._drawing, element))

    def _cells(self, row: Element) -> list[_Cell]:
        column, cells, members = 0, [], list(row)
        for settings in members:
            if (tag := settings.tag) == _CELL:
                break
            if tag == _ROW_SETTINGS:
                if settings.find(f"{W}del") is not None:
                    return []
                column = whole_number(setting(settings, "gridBefore"))
        self._open_rows += 1
        for cell in _members(members, _CELL):
            columns, is_covered = 1, False
            for merge in cell[0] if len(cell) else ():
                if (tag := merge.tag) == _SPAN:
                    columns = max(whole_number(merge.get(VALUE)), 1)
                elif tag == _MERGE_DOWN:
                    is_covered = merge.get(VALUE) != "restart"
            cells.append((column, columns, is_covered, self.blocks(cell)))
            column += columns
        self._open_rows -= 1
        return cells

    def _table(self, rows: Iterable[list[_Cell]]) -> list[Block]:
        grid, covered = CellGrid(self._part.package.opened), []
        for number, cells in enumerate(filter(None, rows)):
            for column, columns, is_covered, blocks in cells:
                grid.put_blocks(number, column, blocks, 1, columns)
                if is_covered:
                    covered.append((number, column))
        grid.continue_down(covered)
        return grid.as_table()


def _members(parent: Iterable[Element], tag: str) -> Iterator[Element]:
    """Rows or cells, also those that a content control wraps."""
    for child in parent:
        if child.tag == tag:
            yield child
        elif child.tag in (f"{W}sdt", f"{W}sdtContent", f"{W}customXml"):
            yield from _members(child, tag)


def _form_field(field: Element) -> str:
    if (box := field.find(f"{W}ffData/{W}checkBox")) is not None:
        state = setting(box, "checked")
        return notation.checkbox((setting(box, "default") or "0" if state is None else state) not in OFF)
    if (choice := field.find(f"{W}ffData/{W}ddList")) is not None:
        entries = [entry.get(VALUE, "") for entry in choice.iterchildren(f"{W}listEntry")]
        chosen = whole_number(setting(choice, "result") or setting(choice, "default"))
        return "".join(entries[chosen : chosen + 1])
    return ""
