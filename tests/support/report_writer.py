"""Sets a report as banking, payroll and claims systems do, field by field, and notes its right reading.

Its columns are as wide as their texts and may be only a space apart. Tables may stand side by side.
"""

import io
import textwrap
from itertools import pairwise
from typing import NamedTuple

from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

from tests.support.layouts import FACES, Content

WIDTH, HEIGHT, MARGIN = 1300, 640, 36
ALIGNS = {">": 1, "^": 0.5}
WRAP_LETTERS = 30


class Column(NamedTuple):
    left: float
    width: float
    # 0 is left and 1 right.
    align: float
    lower: float = 0


class Note(str):
    """A line under a record, which starts in the second column and runs across the others."""


class Report(Content):
    """Each part is drawn at `x` and `y`, and adds what it shows to the entry."""

    def __init__(self, chance):
        super().__init__(chance)
        self.amount_format = chance.choice(["{:,.2f}", "{:,.2f}", "${:,.2f}", "$ {:,.2f}", "european"])
        self.date_format = chance.choice(
            ["{1:02}/{0:02}/2026", "{1:02}/{0:02}", "{1}/{0}/26", "Mar {0}", "{0:02} Mar", "{0:02}-MAR-26"]
        )
        self._file = io.BytesIO()
        self._canvas = Canvas(self._file, (WIDTH, HEIGHT))
        self._faces, self._size = chance.choice(FACES), chance.choice([7, 8, 9])
        is_typed = self._faces[0] == "Courier"
        self._gap = self._size * (chance.choice([0.6, 1.2, 1.8]) if is_typed else chance.uniform(0.5, 3))
        self._pitch = self._size * chance.uniform(1.12, 1.35)
        self._padding = 0 if is_typed else self._size * chance.choice([0, 0.2, 0.5])
        self._rules = self.one_of("none|header|header|heads|band|rows|zebra|walls|grid")
        self._head_align = None if is_typed else chance.choice([None, None, None, 0.5, 0])
        self._are_heads_bold, self._do_heads_wrap = chance.random() < 0.7, chance.random() < 0.5
        self._repeats_heads = chance.random() < 0.7
        # Fields that are placed by hand are wider than their texts, and not quite level.
        self._slack = 0 if is_typed else chance.choice([0, 0, 2, 5]) * self._size
        self._jitter = 0 if is_typed else chance.choice([0, 0, 0.15]) * self._size
        self._padding *= chance.choice([1, 1, 3])
        self._note_scale = 1 if is_typed else chance.choice([1, 0.8])
        self.running_head = ()
        self.x, self.y, self._right = MARGIN, MARGIN, 0

    def one_of(self, texts):
        return self.chance.choice(texts.split("|"))

    def maybe(self, share, text):
        return text if self.chance.random() < share else ""

    def some(self, least, most):
        return range(self.chance.randint(least, most))

    def number(self, digits):
        return str(self.chance.randrange(10 ** (digits - 1), 10**digits))

    def dollars(self):
        return self._fresh(lambda: f"${self.chance.randint(1_000, 900_000):,}")

    def text(self, least, most):
        """It ends in a made-up word, so that its last line is known wherever it stands."""
        text = f"{self.sentence(self.chance.randint(least, most) - 1)} {self.name().lower()}"
        return text.upper() if self.capitals else text

    def _width(self, text, *, bold=False):
        return stringWidth(text, self._faces[bold], self._size)

    def _put(self, text, column, *, bold=False, scale=1):
        left = column.left + (column.width - self._width(text, bold=bold)) * column.align
        self._canvas.setFont(self._faces[bold], self._size * scale)
        self._canvas.drawString(left, HEIGHT - self.y - self._size - column.lower, text)
        self._right = max(self._right, left + scale * self._width(text, bold=bold))

    def _rule(self, left, top, right, bottom):
        self._canvas.setLineWidth(0.4)
        self._canvas.line(left, HEIGHT - top, right, HEIGHT - bottom)

    def _shade(self, left, right, height):
        self._canvas.setFillGray(0.88)
        self._canvas.rect(left, HEIGHT - self.y - height, right - left, height, stroke=0, fill=1)
        self._canvas.setFillGray(0)

    def _turn_page(self):
        self.y = HEIGHT - MARGIN
        self._put("Confidential", Column(MARGIN, 0, 0))
        self._put(f"Page {self._canvas.getPageNumber()}", Column(self._right, 0, 1))
        self._canvas.showPage()
        self.y = MARGIN
        if self.running_head:
            self._put(self.running_head[0], Column(MARGIN, 0, 0), bold=True)
            self._put(self.running_head[1], Column(self._right, 0, 1))
            self.y += 2.5 * self._pitch

    def skip(self):
        self.y += self._pitch * 1.3

    def line(self, text, *, bold=False, scale=1):
        self.entry["same_row"].append(text.split("  "))
        self._put(text, Column(self.x, 0, 0), bold=bold, scale=scale)
        self.y += self._pitch * scale + self._padding * bold

    def caption(self, text):
        self.line(text, bold=True, scale=1 if self._faces[0] == "Courier" else 1.15)

    def block(self, lines):
        """Lines that are read one after the other. Like every part, it gives a text from each of its rows."""
        for text in lines:
            self._put(text, Column(self.x, 0, 0))
            self.y += self._pitch
        self.entry["must_contain"].append(" ".join(lines))
        self.skip()
        return []

    def prose(self, letters=110):
        return self.block(textwrap.wrap(self.text(14, 30) + ".", letters))

    def address(self):
        street = f"{self.number(3)} {self.name()} Ave"
        return self.block([self.name(2), street, f"{self.name()}, IL {self.number(5)}"])

    def pairs(self, labels, value, *, leader=""):
        """Labels with their values, which are set right if they are amounts."""
        colon = "" if leader else self.maybe(0.5, ":")
        rows = [[label, value()] for label in labels.split("|")]
        names, values = (max(self._width(row[at]) for row in rows) for at in (0, 1))
        are_amounts = value in (self.amount, self.dollars)
        names += self._size * 3 + self._gap
        for label, text in rows:
            room = names - self._size / 2 - self._width(label)
            dots = leader and leader * int(room / self._width(leader))
            self._put(label + colon + dots, Column(self.x, 0, 0))
            self._put(text, Column(self.x + names, values, are_amounts))
            self.y += self._pitch + self._padding
        self.entry["same_row"] += rows
        self.entry["must_not_contain"] += [label + leader * 2 for label, _ in rows if leader]
        self.skip()
        # Other labels and values may share their lines.
        return [text for _, text in rows if are_amounts]

    def beside(self, *parts):
        """Each part is a function that draws it. No row may hold the texts of two."""
        left, top, bottom, marks = self.x, self.y, 0, []
        gutter = self._gap + self._size * self.chance.uniform(1.2, 4)
        for part in parts:
            self.y, self._right = top, 0
            marks.append(part())
            self.x, bottom = self._right + gutter, max(bottom, self.y)
        self.entry["apart"] += [
            list(pair) for one, other in pairwise(marks) for pair in zip(one, other, strict=False)
        ]
        self.x, self.y = left, bottom

    def strip(self, labels, value):
        """Labels in small type, each with its value under it."""
        left, pairs = self.x, [[label, value()] for label in labels.split("|")]
        for label, text in pairs:
            self._put(label, Column(left, 0, 0), scale=0.85)
            self.y += self._pitch
            self._put(text, Column(left, 0, 0), bold=self._are_heads_bold)
            self.y -= self._pitch
            left += max(self._width(label), self._width(text, bold=True)) + self._gap + 2 * self._size
        self.entry["under"] += pairs
        self.y += 2 * self._pitch
        self.skip()

    def table(self, heads, rows, *, caption="", over=(), drop=0):
        """A head that starts with `>` is set right, with `^` centred, and with `~` over text that wraps.

        A row is its cells, a `Note` or a group's label; a tuple is a row of totals. `/` in a head and a line
        break in a cell part fields that stand under each other. `over` has heads with their first and last
        column. `drop` sets cells at the top (0), middle or foot (1) of a row whose text wraps.
        """
        marked = heads.split("|")
        names = [head.lstrip(">^~").split("/") for head in marked]
        if self._do_heads_wrap and max(map(len, names)) == 1:
            names = [name.rsplit(" ", 1) for [name] in names]
            names = [[""] * (max(map(len, names)) - len(name)) + name for name in names]
        cells = [row if isinstance(row, str) else self._cell_lines(marked, row) for row in rows]
        columns = self._columns(marked, names, [each for each in cells if not isinstance(each, str)])
        if self.y > HEIGHT - MARGIN - 8 * self._pitch and self.x == MARGIN:
            self._turn_page()
        if caption:
            self.caption(caption)
        for name, first, last in over:
            left, right = columns[first].left, columns[last].left + columns[last].width
            self._put(name, Column(left, right - left, 0.5), bold=self._are_heads_bold)
            self._rule(left, self.y + self._pitch, right, self.y + self._pitch)
            self.entry["under"] += [[name, cell] for cell in rows[-1][first : last + 1]]
        self.y += (self._pitch + self._padding) * bool(over)
        self._row(columns, names, "head")
        marks = []
        for number, (row, lines) in enumerate(zip(rows, cells, strict=True)):
            if self.y > HEIGHT - MARGIN - 5 * self._pitch and not isinstance(row, Note):
                self._turn_page()
                if self._repeats_heads:
                    self._row(columns, names, "head")
            if isinstance(row, Note):
                self._put(row, Column(columns[1].left, 0, 0), scale=self._note_scale)
                self.y += self._pitch + self._padding
                self.entry["must_contain"].append(row)
                marks[-1].append(row.split()[-1])
            elif isinstance(row, str):
                self.line(row, bold=True)
                marks.append([row])
            else:
                role = "sum" if isinstance(row, tuple) else ("even", "odd")[number % 2]
                self._row(columns, lines, role, drop)
                marks.append(self._expect(marked, row, lines, is_first=not number))
        for upper, lower in pairwise(filter(None, marks)):
            self.entry["apart"] += [[upper[-1], lower[0]]]
        self._right = max(self._right, columns[-1].left + columns[-1].width)
        self.skip()
        return [own[0] for own in marks if own]

    def _cell_lines(self, heads, row):
        return [
            textwrap.wrap(cell, WRAP_LETTERS) or [""] if head[:1] == "~" else cell.split("\n")
            for head, cell in zip(heads, row, strict=True)
        ]

    def _columns(self, heads, names, rows):
        columns, left = [], self.x
        for head, *cells in zip(heads, names, *rows, strict=True):
            width = max(self._width(text.expandtabs(4), bold=True) for cell in cells for text in cell)
            width += self.chance.uniform(0, self._slack)
            columns.append(Column(left, width, ALIGNS.get(head[:1], 0), self.chance.uniform(0, self._jitter)))
            left += width + self._gap
        return columns

    def _row(self, columns, cells, role, drop=0):
        edges = [each.left - self._gap / 2 for each in columns]
        edges.append(edges[-1] + columns[-1].width + self._gap)
        is_head, lines = role == "head", max(map(len, cells))
        top, height = self.y, lines * self._pitch + self._padding
        if (self._rules, role) in (("band", "head"), ("zebra", "odd")):
            self._shade(edges[0], edges[-1], height)
        if self._rules == "rows":
            self._rule(edges[0], top, edges[-1], top)
        for y in (top, top + height) if self._rules == "grid" else ():
            self._rule(edges[0], y, edges[-1], y)
        if is_head and self._rules in ("header", "walls", "rows"):
            self._rule(edges[0], top + height, edges[-1], top + height)
        for column in columns if is_head and self._rules == "heads" else ():
            self._rule(column.left, top + height, column.left + column.width, top + height)
        for edge in edges if self._rules in ("walls", "grid") else ():
            self._rule(edge, top, edge, top + height)
        for cell, column in zip(cells, columns, strict=True):
            is_moved = is_head and self._head_align is not None
            place = column._replace(align=self._head_align) if is_moved else column
            self.y = top + self._padding / 2 + drop * (lines - len(cell)) * self._pitch
            for text in cell:
                # "$\t12.00" has its sign at the column's left edge.
                sign, _, rest = text.rpartition("\t")
                self._put(sign, place._replace(align=0))
                self._put(rest, place, bold=role == "sum" or (is_head and self._are_heads_bold))
                self.y += self._pitch
        self.y = top + height

    def _expect(self, heads, row, lines, *, is_first):
        """Gives the texts that no other row has: its amounts, then the end of a text that wraps."""
        self.entry["same_row"].append([cell[0] for cell in lines if cell[0]])
        amounts, ends = [], []
        for head, cell, own in zip(heads, row, lines, strict=True):
            names = head.lstrip(">^~").split("/")
            if head[:1] == "~":
                self.entry["must_contain"] += [cell] if len(own) > 1 else []
                ends += own[-1].split()[-1:] if len(own) > 1 else []
            elif is_first and cell and len(own) == len(names) == 1:
                self.entry["must_contain"].append(f"| {cell} |")
            if head[:1] == ">":
                under = [[name, text] for name, text in zip(names, own, strict=False) if len(text) > 5]
                self.entry["under"] += under
                amounts += [text for _, text in under if text[-2].isdigit() and text[-1] != "%"]
        return amounts[-1:] + ends

    def saved(self):
        self.running_head = ()
        self._turn_page()
        self._canvas.save()
        return self._file.getvalue()
