"""Makes PDFs with layouts that nobody has seen, each with its right reading as an entry of a manifest.

`make(seed)` picks a kind of document, then its face, size, spacing, rules, alignment and content by chance.
An entry asks only for what the page makes plain: where spacing leaves it open which record a line belongs
to, the line must not join the wrong one, but need not join the right one.
"""

import io
import random
from collections import defaultdict
from itertools import pairwise

from reportlab.lib.utils import simpleSplit
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

WIDTH, HEIGHT, MARGIN = 842, 700, 40
FACES = [("Helvetica", "Helvetica-Bold"), ("Times-Roman", "Times-Bold"), ("Courier", "Courier-Bold")]
SYLLABLES = [
    "ba",
    "ker",
    "mon",
    "ti",
    "lu",
    "ra",
    "den",
    "vo",
    "sil",
    "ph",
    "an",
    "gre",
    "wi",
    "tor",
    "el",
    "ny",
]
SMALL_WORDS = ["the", "of", "and", "for", "with", "in", "a", "to", "was", "by"]


class Content:
    """Made-up names and figures, in one document's spelling, and the right reading of that document."""

    def __init__(self, chance):
        self.chance = chance
        self.capitals = chance.random() < 0.3
        self.amount_format = chance.choice(["{:,.2f}", "${:,.2f}", "{:.2f} EUR", "european"])
        self.date_format = chance.choice(
            ["{:02}/{:02}/2026", "{:02}.{:02}.26", "{:02} Mar 26", "2026-03-{:02}"]
        )
        self.entry = defaultdict(list)
        self._used = set()

    def _fresh(self, make):
        """No text is part of another, so that each expectation is about one place."""
        text = make()
        while any(text in used or used in text for used in self._used):
            text = make()
        self._used.add(text)
        return text

    def name(self, words=1):
        def word():
            return "".join(self.chance.choices(SYLLABLES, k=4)).title()

        text = " ".join(self._fresh(word) for _ in range(words))
        return text.upper() if self.capitals else text

    def sentence(self, words):
        rest = [
            self.chance.choice([self.name().lower(), *self.chance.sample(SMALL_WORDS, 1)])
            for _ in range(words - 1)
        ]
        text = " ".join([self.name(), *rest])
        return text.upper() if self.capitals else text

    def amount(self):
        value = (
            int(self._fresh(lambda: str(self.chance.randint(10_000, 10 ** self.chance.randint(5, 7))))) / 100
        )
        if self.amount_format == "european":
            return f"{value:,.2f}".translate(str.maketrans(",.", ".,"))
        return self.amount_format.format(value)

    def code(self):
        prefix = self.chance.choice("ABKZ") + self.chance.choice(["", "-", "X"])
        return self._fresh(lambda: f"{prefix}{self.chance.randint(10_000, 99_999)}")

    def date(self):
        return self.date_format.format(self.chance.randint(1, 28), self.chance.randint(1, 12))


class Sheet(Content):
    """A canvas measured from the top, with the style of one document."""

    def __init__(self, seed):
        chance = random.Random(seed)
        self.file = io.BytesIO()
        self.canvas = Canvas(self.file, pagesize=(WIDTH, HEIGHT), invariant=True)
        self.plain, self.bold = chance.choices(FACES, [3, 2, 1])[0]
        self.em = chance.choice([7, 8, 9, 10])
        self.pitch = self.em * chance.uniform(1.12, 1.4)
        self.y = MARGIN
        super().__init__(chance)

    def width(self, text, bold=False):
        return stringWidth(text, self.bold if bold else self.plain, self.em)

    def wrap(self, text, width):
        return simpleSplit(text, self.plain, self.em, width)

    def put(self, x, y, text, align="left", bold=False, size=1.0):
        self.canvas.setFont(self.bold if bold else self.plain, self.em * size)
        shift = self.width(text, bold) * size * {"left": 0, "centre": 0.5, "right": 1}[align]
        self.canvas.drawString(x - shift, HEIGHT - y - 0.8 * self.em * size, text)

    def rule(self, left, top, right, bottom):
        self.canvas.setLineWidth(0.4)
        self.canvas.line(left, HEIGHT - top, right, HEIGHT - bottom)

    def box(self, left, top, right, bottom):
        self.canvas.rect(left, HEIGHT - bottom, right - left, bottom - top)

    def paragraph(self, x, y, width, words):
        text = self.sentence(words)
        for line in self.wrap(text, width):
            self.put(x, y, line)
            y += self.pitch
        self.entry["must_contain"].append(text)
        return y

    def opening(self):
        if self.chance.random() < 0.7:
            self.put(MARGIN, self.y, self.name(2), bold=True, size=self.chance.uniform(1.2, 1.9))
            self.y += 3 * self.pitch
        if self.chance.random() < 0.5:
            self.y = self.paragraph(MARGIN, self.y, 500, self.chance.randint(6, 40)) + self.pitch

    def closing(self):
        if self.chance.random() < 0.5 and self.y < HEIGHT - 120:
            self.paragraph(MARGIN, self.y + 1.5 * self.pitch, 500, self.chance.randint(6, 30))

    def turn_page(self):
        self.put(MARGIN, HEIGHT - 25, "Printed for the customer", size=0.8)
        self.put(WIDTH - MARGIN, HEIGHT - 25, f"Page {self.canvas.getPageNumber()}", "right", size=0.8)
        self.canvas.showPage()
        self.y = MARGIN


class Columns:
    """The columns of a table, each as wide as its cells and its head, and how its rows are set."""

    def __init__(self, sheet, kinds, rules=None):
        self.sheet, self.kinds, chance = sheet, kinds, sheet.chance
        self.rules = rules or chance.choice(["none", "none", "header", "rows", "grid", "shading", "typed"])
        self.heads = [sheet.name(chance.choice([1, 1, 2])) for _ in kinds]
        self.bold_header = chance.random() < 0.7
        self.head_align = chance.choice(["own", "own", "centre", "left"])
        samples = {
            "amount": "$99,999.99 EUR"[: len(sheet.amount()) + 3],
            "date": "2026-03-28",
            "code": "ZX99999",
            "count": "999",
        }
        gutter, x = sheet.em * chance.uniform(0.9, 3), MARGIN
        self.edges = []
        for kind, head in zip(kinds, self.heads, strict=True):
            own = sheet.width(samples[kind]) + 2 if kind in samples else sheet.em * chance.uniform(14, 22)
            width = max(own, *(sheet.width(word, True) for word in head.split()))
            self.edges.append((x, x + width))
            x += width + gutter
        self.walls = [left - gutter / 2 for left, _ in self.edges] + [x - gutter / 2]

    def room(self, column):
        return self.edges[column][1] - self.edges[column][0]

    def put(self, column, y, text, align="own", bold=False):
        if align == "own":
            align = "right" if self.kinds[column] in ("amount", "count") else "left"
        left, right = self.edges[column]
        self.sheet.put(
            {"left": left, "centre": (left + right) / 2, "right": right}[align], y, text, align, bold
        )

    def header(self):
        sheet = self.sheet
        cells = [
            [head] if sheet.width(head, True) <= self.room(at) else head.split()
            for at, head in enumerate(self.heads)
        ]
        self.row(
            cells,
            sheet.chance.choice([0, 0.5, 1]),
            sheet.em * 0.5,
            align=self.head_align,
            bold=self.bold_header,
            is_header=True,
        )

    def row(self, cells, level, padding, *, align="own", bold=False, is_header=False, is_shaded=False):
        """`cells` are lists of lines. `level` is where a short cell stands: 0 at the top, 1 at the bottom."""
        sheet, lines = self.sheet, max(map(len, cells))
        top, left, right = sheet.y, self.walls[0], self.walls[-1]
        bottom = sheet.y = top + lines * sheet.pitch + padding
        if is_shaded:
            sheet.canvas.setFillGray(0.9)
            sheet.canvas.rect(left, HEIGHT - bottom, right - left, bottom - top, stroke=0, fill=1)
            sheet.canvas.setFillGray(0)
        for column, cell in enumerate(cells):
            first = top + (padding + sheet.pitch - sheet.em) / 2 + level * (lines - len(cell)) * sheet.pitch
            for number, text in enumerate(cell):
                self.put(column, first + number * sheet.pitch, text, align, bold)
        if self.rules in ("rows", "grid") or (is_header and self.rules == "header"):
            sheet.rule(left, bottom, right, bottom)
        if self.rules == "grid":
            sheet.rule(left, top, right, top)
            for x in self.walls:
                sheet.rule(x, top, x, bottom)
        if self.rules == "typed" and is_header:
            mark = sheet.chance.choice("-=._")
            sheet.put(left, bottom, mark * int((right - left) / sheet.width(mark)))
            sheet.entry["must_not_contain"].append(mark * 6)
            sheet.y += sheet.pitch

    def make_room(self, lines, repeats_header):
        if self.sheet.y + lines * self.sheet.pitch > HEIGHT - 60:
            self.sheet.turn_page()
            if repeats_header:
                self.header()

    def expect(self, cells):
        """The cells, each a list of lines, share a row, and its amounts stand under their heads."""
        self.sheet.entry["same_row"].append([" ".join(cell) for cell in cells if cell])
        for head, kind, cell in zip(self.heads, self.kinds, cells, strict=True):
            if cell and kind == "amount":
                self.sheet.entry["under"].append([head, cell[0]])


def items(sheet):
    """A list with wrapped cells, parted by rules, shading or space, with groups and totals, over pages."""
    chance = sheet.chance
    kinds = [
        *chance.sample(["date", "code"], chance.randint(0, 2)),
        "text",
        *chance.sample(["count", "code"], chance.randint(0, 1)),
    ]
    table = Columns(sheet, kinds + ["amount"] * chance.randint(1, 3))
    level, padding = chance.choice([0, 0, 0.5, 1]), sheet.em * chance.uniform(0.3, 1.2)
    repeats_header, has_groups, wraps = (
        chance.random() < 0.6,
        chance.random() < 0.25,
        chance.choice([0, 0.3, 0.8]),
    )
    table.header()
    before = None
    for number in range(chance.choice([2, 4, 9, 45])):
        table.make_room(6, repeats_header)
        if has_groups and number % 4 == 0:
            label = sheet.name()
            table.row([[label]], 0, padding, bold=True)
        text = sheet.sentence(chance.randint(7, 14) if chance.random() < wraps else 2)
        makers = {
            "date": sheet.date,
            "code": sheet.code,
            "count": lambda: str(chance.randint(1, 300)),
            "amount": sheet.amount,
        }
        cells = [
            sheet.wrap(text, table.room(at)) if kind == "text" else [makers[kind]()]
            for at, kind in enumerate(table.kinds)
        ]
        if table.kinds[-2] == "amount" and chance.random() < 0.3:
            cells[-2] = []
        table.row(cells, level, padding, is_shaded=table.rules == "shading" and number % 2 == 0)
        table.expect(cells)
        if before:
            sheet.entry["apart"].append([before, text.split()[0]])
        before = cells[-1][0]
    if chance.random() < 0.5:
        cells = [[] for _ in table.kinds]
        cells[-1], cells[kinds.index("text")] = [sheet.amount()], [sheet.name()]
        table.row(cells, 0, padding, bold=chance.random() < 0.5)
        table.expect(cells)


def statement(sheet):
    """Evenly spaced lines; the amount stands on a transaction's first line or on its last."""
    chance = sheet.chance
    table = Columns(
        sheet, ["date", "text", "amount", "amount", "amount"], chance.choice(["none", "header", "typed"])
    )
    level, repeats_header, dated = chance.choice([0, 1]), chance.random() < 0.7, chance.choice([0.3, 1])
    table.header()
    before = None
    for number in range(chance.choice([4, 12, 50])):
        table.make_room(4, repeats_header)
        lines = [
            sheet.name(),
            *[f"{sheet.name()} {sheet.code()}" for _ in range(chance.choice([0, 1, 1, 2]))],
        ]
        amounts = [[], [], [sheet.amount()] if chance.random() < dated else []]
        amounts[chance.random() < 0.3] = [amount := sheet.amount()]
        if number == 0 or chance.random() < dated:
            table.put(0, sheet.y + (sheet.pitch - sheet.em) / 2, sheet.date())
        table.row([[], lines, *amounts], level, 0)
        table.expect([[], [lines[-level]], *amounts])
        if before:
            sheet.entry["apart"] += [[before[0], lines[0]], [before[1], amount]]
        before = amount, lines[-1]


def notes_under_records(sheet):
    """Each record has lines of detail under it, which run across the columns or do not."""
    chance = sheet.chance
    table = Columns(
        sheet, ["date", "code", "text", "date", "amount", "amount"], chance.choice(["none", "header"])
    )
    size, indent, after = (
        chance.choice([0.85, 1]),
        chance.choice([0, sheet.em]),
        sheet.em * chance.uniform(-0.1, 0.8),
    )
    table.header()
    notes = []
    for _ in range(chance.choice([3, 8, 30])):
        table.make_room(4, True)
        cells = [
            [sheet.date()],
            [sheet.code()],
            [sheet.name()],
            [sheet.date()],
            [sheet.amount()],
            [sheet.amount()],
        ]
        table.row(cells, 0, 0.2 * sheet.em)
        table.expect(cells)
        sheet.entry["apart"] += [[note, cells[1][0]] for note in notes]
        notes = [sheet.sentence(chance.randint(3, 12)) for _ in range(chance.choice([0, 1, 1, 2]))]
        for note in notes:
            sheet.put(MARGIN + indent, sheet.y, note, size=size)
            sheet.y += sheet.pitch * size
        sheet.y += after
        sheet.entry["must_contain"] += notes


def accounts(sheet):
    """Figures by period, under heads that span pairs or triples of columns, with a note and group labels."""
    chance = sheet.chance
    years = ["2026", "2025", "2024"][: chance.choice([2, 2, 3])]
    groups = [sheet.name(2), sheet.name(2)]
    table = Columns(sheet, ["text", *["amount"] * 2 * len(years)], "none")
    bold, is_underlined = chance.random() < 0.7, chance.random() < 0.6
    for number, group in enumerate(groups):
        left, right = table.edges[1 + number * len(years)][0], table.edges[(number + 1) * len(years)][1]
        sheet.put((left + right) / 2, sheet.y, group, "centre", bold)
        if is_underlined:
            sheet.rule(left, sheet.y + sheet.pitch, right, sheet.y + sheet.pitch)
    sheet.y += sheet.pitch + 0.3 * sheet.em
    table.row(
        [[], *[[year] for year in years * 2]],
        0,
        0.3 * sheet.em,
        align=chance.choice(["own", "centre"]),
        bold=bold,
    )
    if chance.random() < 0.4:
        sheet.put((table.edges[1][0] + table.edges[-1][1]) / 2, sheet.y, "(in thousands)", "centre")
        sheet.y += sheet.pitch
    leaders, before = chance.random() < 0.3, None
    for number in range(chance.randint(4, 14)):
        if number % 4 == 0 and chance.random() < 0.6:
            sheet.y += chance.choice([0, sheet.pitch])
            table.row([[label := sheet.name() + chance.choice(["", ":"])]], 0, 0, bold=chance.random() < 0.5)
            sheet.entry["apart"] += [[label, before]] if before else []
        label, figures = sheet.name(), [sheet.amount() for _ in table.kinds[1:]]
        dots = "." * int((table.room(0) - sheet.width(label)) / sheet.width(".")) if leaders else ""
        table.row([[label + dots], *[[figure] for figure in figures]], 0, 0)
        sheet.entry["same_row"].append([label, *figures])
        for at, figure in enumerate(figures):
            sheet.entry["under"] += [[years[at % len(years)], figure], [groups[at // len(years)], figure]]
        before = figures[0]


def _fields(sheet, x, y, labels, style):
    """Labels and their values, one under the other. Gives the values."""
    column = x + max(sheet.width(label, True) for label in labels) + 2 * sheet.em
    values = [sheet.chance.choice([sheet.code, sheet.amount, sheet.name])() for _ in labels]
    for number, (label, value) in enumerate(zip(labels, values, strict=True)):
        top = y + number * sheet.pitch
        if style == "inline":
            sheet.put(x, top, f"{label}: {value}")
        else:
            sheet.put(x, top, label + ":" * (style == "colon"), bold=style == "bold")
            sheet.put(column + 2 * sheet.em, top, value)
        if style == "colons apart":
            sheet.put(column, top, ":")
        sheet.entry["same_row"].append([label, value])
    sheet.entry["apart"] += [[one, other] for one, other in pairwise(values)]
    return values


def form(sheet):
    """Lists of fields, alone or beside another or an address, and a small table under them."""
    chance = sheet.chance
    style, count = chance.choice(["inline", "colon", "bold", "plain", "colons apart"]), chance.randint(3, 10)
    beside = chance.choice(["nothing", "fields", "address"])
    if beside == "address":
        lines = [
            sheet.name(2),
            f"{chance.randint(1, 99)} {sheet.name(2)}",
            f"{chance.randint(10_000, 99_999)} {sheet.name()}",
        ]
        offset = chance.choice([0, chance.uniform(0, sheet.pitch)])
        for number, line in enumerate(lines):
            sheet.put(MARGIN, sheet.y + offset + number * sheet.pitch, line)
        sheet.entry["must_contain"].append(" ".join(lines))
    elif beside == "fields":
        _fields(
            sheet,
            MARGIN,
            sheet.y,
            [sheet.name(chance.randint(1, 2)) for _ in range(chance.randint(2, count))],
            style,
        )
    _fields(sheet, 430, sheet.y, [sheet.name(chance.randint(1, 2)) for _ in range(count)], style)
    sheet.y += (count + chance.uniform(1.2, 3)) * sheet.pitch
    items(sheet)


def cards(sheet):
    """Records in two columns, each with the same labels and a few lines of text."""
    chance = sheet.chance
    labels, style = (
        [sheet.name() for _ in range(chance.randint(3, 6))],
        chance.choice(["inline", "colon", "bold"]),
    )
    is_boxed, has_text = chance.random() < 0.6, chance.random() < 0.6
    for _ in range(chance.randint(1, 3)):
        top, firsts, bottom = sheet.y, [], 0
        for x in (MARGIN, 430):
            firsts.append(_fields(sheet, x + 6, top + 6, labels, style)[0])
            end = top + 6 + len(labels) * sheet.pitch
            bottom = max(
                bottom, sheet.paragraph(x + 6, end + 4, 340, chance.randint(12, 24)) if has_text else end
            )
        for x in (MARGIN, 430) if is_boxed else ():
            sheet.box(x, top, x + 365, bottom + 6)
        sheet.entry["apart"].append(firsts)
        sheet.y = bottom + 3 * sheet.pitch


def typewritten(sheet):
    """Lines of a typewriter face, whose spaces fall into columns by chance."""
    chance = sheet.chance
    sheet.plain, spread = "Courier", chance.choice([0, 0.05, 0.12]) * sheet.em

    def type_line(line):
        text = sheet.canvas.beginText(MARGIN, HEIGHT - sheet.y - sheet.em)
        text.setFont("Courier", sheet.em)
        text.setCharSpace(spread)
        text.textOut(line)
        text.setCharSpace(0)
        sheet.canvas.drawText(text)
        sheet.y += sheet.pitch

    for _ in range(3):
        kind = chance.choice(["list", "priced", "coded"])
        type_line(sheet.sentence(4).upper() + ":")
        before = None
        for _ in range(chance.randint(3, 8)):
            text = sheet.sentence(chance.randint(2, 6)).upper()
            parts = {"list": [text], "priced": [text, sheet.amount()], "coded": [sheet.code(), text]}[kind]
            type_line({"list": "  {}", "priced": "{:<80}{:>14}", "coded": "{:<9}{}"}[kind].format(*parts))
            sheet.entry["same_row"].append(parts)
            sheet.entry["apart"] += [[before, text]] if before else []
            before = text
        type_line("")


def article(sheet):
    """Prose in two or three columns."""
    count = sheet.chance.choice([2, 3])
    sheet.capitals, width = False, (WIDTH - 2 * MARGIN) / count
    gutter = sheet.em * sheet.chance.uniform(1.2, 3)
    starts = [MARGIN + number * width for number in range(count)]
    sheet.y = max(sheet.paragraph(x, sheet.y, width - gutter, sheet.chance.randint(70, 110)) for x in starts)


KINDS = [items, items, statement, notes_under_records, accounts, form, cards, typewritten, article]


def make(seed):
    """The name of the document's kind, its PDF, and its entry."""
    sheet, kind = Sheet(seed), KINDS[seed % len(KINDS)]
    sheet.opening()
    kind(sheet)
    sheet.closing()
    sheet.turn_page()
    sheet.canvas.save()
    return kind.__name__, sheet.file.getvalue(), dict(sheet.entry)
