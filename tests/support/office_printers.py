"""Sets a paper's parts as people do in an office program: on a sheet, in tables, with tabs or fixed pitch.

Each printer takes lines of text and rows of cells, and saves a file for LibreOffice to print.
"""

import textwrap
from itertools import accumulate, zip_longest
from typing import NamedTuple

import docx
import xlsxwriter
from docx.enum.text import WD_ALIGN_PARAGRAPH, WD_TAB_ALIGNMENT
from docx.shared import Mm, Pt

FACES = ["Liberation Sans", "Liberation Serif", "Carlito"]


class Place(NamedTuple):
    """Where a cell stands in its row. The width is in letters."""

    width: int
    align: str = "left"
    wraps: bool = False


class SheetPrinter:
    """The sheet has a column for each letter, so that every cell is a merged one."""

    suffix = ".xlsx"

    def __init__(self, chance, path):
        self._book = xlsxwriter.Workbook(path)
        self._sheet, self._row = self._book.add_worksheet(), 0
        self._sheet.set_column_pixels(0, 200, 8)
        self._sheet.set_landscape()
        self._sheet.fit_to_pages(1, 0)
        self._look = {
            "font_name": chance.choice(FACES),
            "font_size": 10,
            "valign": chance.choice(["bottom", "bottom", "top", "vcenter"]),
        }
        self._padding = chance.choice([1, 2, 3, 6])
        self._record = chance.choice([{}, {}, {"border": 1}, {"bottom": 7}])
        self._head = chance.choice([{"bottom": 1}, {"bg_color": "#DDDDDD"}, {"border": 1}, {}])
        self._head_align = chance.choice([{}, {}, {"align": "center"}])

    def row(self, places, cells, role):
        look = self._look | {"bold": role in ("head", "sum")}
        look |= {"record": self._record, "sum": self._record or {"top": 1}}.get(role, {})
        start, lines = 0, 1
        for place, text in zip(places, cells, strict=True):
            own = look | {"align": place.align, "text_wrap": place.wraps or role == "head"}
            if role == "head":
                own |= self._record | self._head | self._head_align
            end = start + place.width
            self._sheet.merge_range(self._row, start, self._row, end - 1, text, self._book.add_format(own))
            start, lines = end, max(lines, len(textwrap.wrap(text, place.width)))
        self._sheet.set_row(self._row, 12 * lines + self._padding)
        self._row += 1

    def skip(self):
        self._row += 1

    def save(self):
        self._book.close()


class TextPrinter:
    """What the printers of text documents share."""

    suffix = ".docx"

    def __init__(self, chance, path, face=None):
        self._path, self._document = path, docx.Document()
        size = chance.choice([8, 9, 10])
        self._letter = Pt(0.62 * size)
        section, style = self._document.sections[0], self._document.styles["Normal"]
        section.page_width, section.left_margin, section.right_margin = Mm(297), Mm(12), Mm(12)
        style.font.name, style.font.size = face or chance.choice(FACES), Pt(size)
        style.paragraph_format.line_spacing = 1 if face else chance.choice([1, 1.08, 1.15])
        style.paragraph_format.space_after = Pt(0 if face else chance.choice([0, 2, 6]))

    def skip(self):
        self._document.add_paragraph()

    def save(self):
        self._document.save(self._path)


class TablePrinter(TextPrinter):
    def __init__(self, chance, path):
        super().__init__(chance, path)
        self._style = chance.choice([None, "Table Grid", "Light List", "Light Shading", "Medium List 1"])
        self._is_justified = chance.random() < 0.3
        self._table, self._places = None, None

    def row(self, places, cells, role):
        if role == "head" or self._table is None:
            self._table, self._places = self._document.add_table(0, len(places)), places
            self._table.autofit, self._table.style = False, self._style if role == "head" else None
            for column, place in zip(self._table.columns, places, strict=True):
                column.width = place.width * self._letter
        boxes, edges = self._table.add_row().cells, list(accumulate(each.width for each in self._places))
        first = 0
        for place, end, text in zip(places, accumulate(each.width for each in places), cells, strict=True):
            last = edges.index(end)
            paragraph = boxes[first].merge(boxes[last]).paragraphs[0]
            paragraph.add_run(text).bold = role in ("head", "sum")
            is_justified = place.wraps and self._is_justified
            paragraph.alignment = WD_ALIGN_PARAGRAPH["JUSTIFY" if is_justified else place.align.upper()]
            first = last + 1

    def skip(self):
        self._table = None
        super().skip()


def wrapped(places, cells, *, at_foot):
    """A row's lines. `at_foot`: what follows the text that wraps stands on its last line."""
    columns = [textwrap.wrap(text, place.width - 1) for place, text in zip(places, cells, strict=True)]
    height = max(map(len, columns))
    for at, place in enumerate(places):
        if at_foot and place.align == "right":
            columns[at] = [""] * (height - len(columns[at])) + columns[at]
    return zip_longest(*columns, fillvalue="")


class TabPrinter(TextPrinter):
    def __init__(self, chance, path):
        super().__init__(chance, path)
        self._at_foot, self._underlines = chance.random() < 0.4, chance.random() < 0.5

    def row(self, places, cells, role):
        paragraph, start = self._document.add_paragraph(), 1
        for place in places:
            stop = start + {"left": 0, "center": place.width / 2, "right": place.width - 1}[place.align]
            kind = WD_TAB_ALIGNMENT[place.align.upper()]
            paragraph.paragraph_format.tab_stops.add_tab_stop(int(stop * self._letter), kind)
            start += place.width
        lines = wrapped(places, cells, at_foot=self._at_foot)
        run = paragraph.add_run("\n".join("\t" + "\t".join(line) for line in lines))
        run.underline = role == "head" and self._underlines
        run.bold = role in ("head", "sum") and not run.underline


class PitchPrinter(TextPrinter):
    def __init__(self, chance, path):
        super().__init__(chance, path, "Liberation Mono")
        self._at_foot, self._mark = chance.random() < 0.3, chance.choice(["-", "=", "-", ""])

    def row(self, places, cells, role):
        rule = [self._mark * (place.width - 1) for place in places]
        lines = list(wrapped(places, cells, at_foot=self._at_foot))
        if self._mark and role == "head":
            lines.append(rule)
        if self._mark and role == "sum":
            lines.insert(0, [own * (each.align == "right") for own, each in zip(rule, places, strict=True)])
        signs = {"left": "<", "center": "^", "right": ">"}
        for line in filter(any, lines):
            texts = [f"{text:{signs[at.align]}{at.width - 1}}" for at, text in zip(places, line, strict=True)]
            self._document.add_paragraph(" ".join(texts).rstrip())
