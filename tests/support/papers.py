"""Makes business papers as HTML for a browser to print, each with its right reading.

Unlike in `layouts`, nothing here is placed by us: the browser sizes the columns, wraps the cells and breaks
the pages, as it does for the many real documents that are printed from HTML.
"""

import random
from itertools import pairwise

from tests.support.layouts import Content

FACES = ["DejaVu Sans", "DejaVu Serif", "Noto Sans CJK JP", "Noto Serif CJK JP"]
RULES = {
    "none": "",
    "header": "thead tr:last-child th {border-bottom: 1px solid}",
    "band": "th {background: #246; color: white}",
    "rows": ".list tr:not(.detail) td {border-top: 1px solid #999}",
    "under first lines": ".list tr:not(.detail) td {border-bottom: 1px solid #999}",
    "zebra": ".odd {background: #eee}",
    "grid": ".list td, th {border: 1px solid #666}",
    "walls": ".list {border: 1px solid} .list td {border-left: 1px solid} th {border: 1px solid}",
}


class Paper(Content):
    """The parts that papers are made of. Each gives its HTML, and adds what it shows to the entry."""

    def __init__(self, seed):
        super().__init__(chance := random.Random(seed))
        self.rules = chance.choice(list(RULES))
        self.style = f"""
            body, table {{font: {chance.uniform(7, 9):.1f}pt/{chance.uniform(1.2, 1.45):.2f}
                "{chance.choice(FACES)}"}}
            table {{border-collapse: collapse; margin-bottom: {chance.uniform(1, 2.2):.1f}em}}
            td, th {{padding: {chance.uniform(0.15, 0.5):.2f}em {chance.uniform(0.45, 1):.2f}em;
                text-align: left}}
            td {{vertical-align: {chance.choice(["top", "top", "middle"])}; white-space: nowrap}}
            th {{vertical-align: bottom; font-weight: {chance.choice(["bold", "bold", "normal"])}}}
            h3 {{font-size: {chance.choice([1, 1.15, 1.4])}em; margin: 0.6em 0 0.3em}}
            tr {{break-inside: avoid}} .list {{width: 100%}} .right {{text-align: right}}
            .wraps {{white-space: normal; min-width: 12em}} .sum {{font-weight: bold}}
            .detail td {{padding-top: 0; white-space: normal; font-size: {chance.choice([0.85, 1])}em}}
            .beside {{display: flex; gap: {chance.uniform(2, 4):.1f}em; align-items: start}}
            .beside > * {{flex: 1}}
            {RULES[self.rules]}"""

    def maybe(self, share, text):
        return text if self.chance.random() < share else ""

    def some(self, least, most):
        return range(self.chance.randint(least, most))

    def count(self):
        return str(self.chance.randint(1, 240))

    def text(self, least, most):
        return self.sentence(self.chance.randint(least, most))

    def prose(self, least=12, most=40):
        self.entry["must_contain"].append(text := self.text(least, most))
        return f"<p>{text}.</p>"

    def address(self, caption=""):
        lines = [self.name(2), f"{self.count()} {self.name()} Road", f"{self.name()}, TX 7{self.count():0>4}"]
        self.entry["must_contain"].append(" ".join(lines))
        return f"<p>{caption and f'<b>{caption}</b><br>'}{'<br>'.join(lines)}</p>"

    def value(self, label):
        if any(word in label for word in ("Date", "From", "Until")):
            return self.date()
        return self.code() if any(word in label for word in ("No", "ID", "#")) else self.name(2)

    def fields(self, *labels, across=1, value=None):
        """Labels with their values beside them, `across` pairs to a line."""
        colon, bold = self.maybe(0.6, ":"), self.maybe(0.5, "sum")
        align = "right" if value else self.maybe(0.2 * (across == 1), "right")
        pairs = [(label, value() if value else self.value(label)) for label in labels]
        self.entry["same_row"] += map(list, pairs)
        cells = [f'<td class="{bold}">{label}{colon}<td class="{align}">{text}' for label, text in pairs]
        rows = ["<tr>" + "".join(cells[at : at + across]) for at in range(0, len(cells), across)]
        return f'<table style="{self.maybe(0.5, "width: 100%")}">{"".join(rows)}</table>'

    def sums(self, *labels):
        return self.fields(*labels, value=self.amount)

    def strip(self, *labels):
        """Labels with their values under them."""
        return self.table("|".join(labels), [[self.value(label) for label in labels]])

    def table(self, heads, rows, *, total=None, details=None):
        """A head that starts with `>` is of figures, and one with `~` of text that wraps.

        A row is its cells, or a group's label. `details` makes a line to stand under a row, or none.
        """
        kinds = [{">": "right", "~": "wraps"}.get(head[0], "") for head in heads.split("|")]
        names = [head.lstrip(">~") for head in heads.split("|")]
        start = self.chance.choice([0, kinds.index("wraps") if "wraps" in kinds else 1])
        html, marks, detail = [], [], ""
        for number, row in enumerate([*rows, total] if total else rows):
            if isinstance(row, str):
                html.append(f'<tr class="sum"><td colspan="{len(names)}">{row}')
                self.entry["must_contain"].append(row)
                self.entry["apart"] += [[row, marks[-1]]] if marks else []
                continue
            look = "sum" if row is total else "odd" * (number % 2)
            cells = "".join(f'<td class="{kind}">{cell}' for kind, cell in zip(kinds, row, strict=True))
            html.append(f'<tr class="{look}">{cells}')
            self._expect(names, kinds, row)
            marks.append(self._mark(row))
            self.entry["apart"] += [[detail, marks[-1]]] if detail else []
            if detail := details() if details and row is not total else "":
                span = len(names) - start
                html.append(f'<tr class="detail {look}">{"<td>" * start}<td colspan="{span}">{detail}')
                self.entry["must_contain"].append(detail)
        self.entry["apart"] += [[one, other] for one, other in pairwise(marks)]
        header = "".join(f'<th class="{kind}">{name}' for kind, name in zip(kinds, names, strict=True))
        return f'<table class="list"><thead><tr>{header}<tbody>{"".join(html)}</table>'

    def _mark(self, row):
        """A text that no other row has: a made-up word or code, or else the row's last amount."""
        made_up = {text.upper() for text in self._used if not text.isdigit()}
        words = [word for cell in row for word in cell.split() if word.upper() in made_up]
        return words[0] if words else next(filter(None, reversed(row)))

    def _expect(self, names, kinds, row):
        self.entry["same_row"].append([cell for cell in row if cell])
        self.entry["under"] += [
            [name, cell]
            for name, kind, cell in zip(names, kinds, row, strict=True)
            if kind == "right" and len(cell) > 4
        ]


def beside(*parts):
    return '<div class="beside">' + "".join(f"<div>{part}</div>" for part in parts) + "</div>"


def typed(lines):
    return "<pre style=\"font-family: 'DejaVu Sans Mono'\">" + "\n".join(lines) + "</pre>"


def bank_statement(p):
    def transaction():
        amounts = p.chance.sample([p.amount(), ""], 2)
        return [p.date(), p.text(2, 12), *amounts, p.maybe(0.7, p.amount())]

    yield beside(p.address(), p.fields("Account No", "Statement Date", "Branch"))
    yield beside(p.sums("Opening balance", "Paid in", "Paid out", "Closing balance"), p.prose())
    yield "<h3>Transactions</h3>"
    rows = [["", "Brought forward", "", "", p.amount()], *(transaction() for _ in p.some(3, 40))]
    total = ["", "Totals", p.amount(), p.amount(), ""]
    yield p.table("Date|~Description|>Withdrawals|>Deposits|>Balance", rows, total=total)
    yield "<h3>Checks paid</h3>"
    checks = [[make() for make in (p.code, p.date, p.amount) * 2] for _ in p.some(2, 5)]
    yield p.table("Check|Date|>Amount|Check|Date|>Amount", checks)


def remittance(p):
    yield beside(p.address("Payer"), p.address("Payee"), p.fields("Check No", "Check Date"))
    for _ in p.some(1, 4):
        yield p.fields("Patient", "Claim No", "Provider", "Member ID", across=2)
        rows = [
            [
                p.date(),
                p.code(),
                p.count(),
                p.amount(),
                p.maybe(0.5, p.amount()),
                p.maybe(0.5, "CO-45"),
                p.amount(),
            ]
            for _ in p.some(1, 4)
        ]
        total = ["Claim total", "", "", p.amount(), p.amount(), "", p.amount()]
        heads = "Date of Service|Procedure|>Units|>Billed Amount|>Adjusted Amount|Reason|>Paid to Provider"
        yield p.table(heads, rows, total=total)


def payslip(p):
    def lines(figures):
        return [[p.name(), *(make() for make in figures)] for _ in p.some(2, 7)]

    yield p.fields("Employee", "Employee ID", "Department", "Pay Date", "Grade", "Tax No", across=2)
    earnings = lines([lambda: p.maybe(0.6, p.count() + ".00"), p.amount, p.amount])
    yield beside(
        p.table("Earnings|>Hours|>Current|>YTD", earnings, total=["Gross pay", "", p.amount(), p.amount()]),
        p.table("Deductions|>Current|>YTD", lines([p.amount] * 2), total=["Total", p.amount(), p.amount()]),
    )
    yield beside(p.prose(6, 20), p.sums("Taxable pay", "Net pay"))


def packing_list(p):
    yield beside(p.address("Sold to"), p.address("Ship to"))
    yield p.strip("Order No", "Ship Date", "Carrier", "Tracking #")
    rows = [
        [str(number + 1), p.code(), p.text(2, 9), p.count(), p.count(), p.chance.choice(["EA", "BOX", "KG"])]
        for number in p.some(2, 25)
    ]
    yield p.table(
        "Line|Item|~Description|>Qty Ordered|>Qty Shipped|Unit",
        rows,
        details=lambda: p.maybe(0.5, p.chance.choice([f"Lot {p.code()}", f"Serial: {p.code()}, {p.code()}"])),
    )


def rent_roll(p):
    rows = []
    for _ in p.some(1, 3):
        rows.append(f"Building {p.name()}")
        for _ in p.some(2, 12):
            lease = [p.name(), p.date(), p.date(), p.amount(), p.maybe(0.3, p.amount())]
            rows.append([p.code(), p.count(), *(lease if p.chance.random() < 0.8 else ["Vacant", *[""] * 4])])
    yield p.fields("Property", "Report Date")
    total = ["Total", "", "", "", "", p.amount(), p.amount()]
    yield p.table("Unit|>Sq Ft|Tenant|Lease Start|Lease End|>Monthly Rent|>Past Due", rows, total=total)


def utility_bill(p):
    yield beside(p.address("Service address"), p.fields("Account No", "Bill Date", "Due Date"))
    charges = "".join(
        f"<h3>{caption}</h3>" + p.sums(*(p.name(2) for _ in p.some(2, 5)))
        for caption in ("Supply", "Delivery")
    )
    yield beside(*p.chance.sample([charges, "<h3>Messages</h3>" + p.prose() + p.prose()], 2))
    meters = [[p.code(), p.date(), p.count(), "Actual", p.count(), f"{p.count()} kWh"] for _ in p.some(1, 3)]
    yield p.table("Meter|Read on|>Previous|Type|>Present|Usage", meters)


def lab_report(p):
    def test():
        if p.chance.random() < 0.25:
            return [p.name(2), p.chance.choice(["Negative", "Not detected"]), "", "", "Negative"]
        unit = p.chance.choice(["mg/dL", "mmol/L", "%", "x10E3/uL"])
        limits = p.chance.choice([f"{p.count()} - {p.count()}", f"≤{p.count()}.0"])
        return [p.name(), f"{p.count()}.4", p.maybe(0.2, "High"), unit, limits]

    yield beside(p.fields("Patient", "Birth Date", "Patient ID"), p.fields("Specimen No", "Physician"))
    rows = [row for _ in p.some(1, 3) for row in (f"{p.name()} panel", *(test() for _ in p.some(2, 8)))]
    yield p.table(
        "Test|>Result|Flag|Units|Reference Range", rows, details=lambda: p.maybe(0.15, p.text(5, 25))
    )


def aged_debts(p):
    """A report in fixed pitch, as accounting systems print them."""
    width, gap = len(p.amount_format.format(99_999.99)) + 1, " " * p.chance.choice([1, 2, 3])
    heads, mark = ["CURRENT", "31-60", "OVER 60", "BALANCE"], p.chance.choice("-=")

    def line(first, second, figures):
        return gap.join([f"{first:<10}", f"{second:<10}", *(f"{text:>{width}}" for text in figures)])

    def record(first, second, figures):
        p.entry["same_row"].append([text for text in (first, second, *figures) if text])
        p.entry["under"] += [[head, text] for head, text in zip(heads, figures, strict=True) if text]
        return line(first, second, figures)

    dashes = [mark * width] * 4
    lines = [f"RUN {p.date()}        AGED TRIAL BALANCE        PAGE 1", ""]
    lines += [line("INVOICE", "DUE", heads), line(mark * 10, mark * 10, dashes)]
    for _ in p.some(2, 5):
        lines.append(f"{p.code()} {(customer := p.name(2).upper())}")
        p.entry["must_contain"].append(customer)
        for _ in p.some(1, 5):
            amount = p.amount()
            lines.append(record(p.code(), p.date(), [*p.chance.sample([amount, "", ""], 3), p.amount()]))
            p.entry["apart"].append([customer, amount])
        lines += [line("", "", dashes), record("", "TOTAL", [p.amount() for _ in heads]), ""]
    yield typed(lines)


def loss_run(p):
    yield p.fields("Insured", "Policy No", "Valuation Date", "Agent", across=2)
    for _ in p.some(1, 2):
        yield f"<h3>Policy year {p.date()}</h3>"
        rows = [
            [p.code(), p.date(), p.name(), p.chance.choice(["Open", "Closed"]), p.amount(), p.amount()]
            for _ in p.some(1, 9)
        ]
        yield p.table(
            "Claim Number|Loss Date|Claimant|Status|>Total Paid|>Total Incurred",
            rows,
            total=["Total", "", "", "", p.amount(), p.amount()],
            details=lambda: p.maybe(0.3, "Description: ") + p.text(3, 24),
        )


def invoice(p):
    yield beside(p.address("Bill to"), p.address("Ship to"), p.fields("Invoice No", "Invoice Date", "PO #"))
    rows = [[p.count(), p.text(2, 16), p.amount(), p.maybe(0.3, "10%"), p.amount()] for _ in p.some(1, 12)]
    yield p.table(">Qty|~Description|>Unit Price|>Discount|>Amount", rows)
    yield beside(
        p.prose() if p.chance.random() < 0.7 else "", p.sums("Subtotal", "Freight", "Sales tax", "Amount due")
    )
    yield beside(p.address(), p.fields("Bank", "Account No"))


def holdings(p):
    """Heads in two tiers, losses in brackets, and currency signs at the left of their cells."""
    p.amount_format, groups, heads = "{:,.2f}", ["This period", "Year to date"], ["Income", "Gain or loss"]
    yield p.fields("Portfolio No", "Adviser")
    upper = "".join(f'<th colspan="2" style="text-align: center">{group}' for group in groups)
    lower = "".join(f'<th class="right">{head}' for head in heads * 2)
    yield f'<table class="list"><thead><tr><th rowspan="2">Security{upper}<tr>{lower}<tbody>'
    for number in p.some(3, 14):
        name, figures = (
            p.name(2),
            [p.chance.choice(["{}", "{}", "({})"]).format(p.amount()) for _ in range(4)],
        )
        sign = '<span style="float: left">$</span>' * (number == 0)
        yield f'<tr class="{"odd" * (number % 2)}"><td>{name}{p.maybe(0.4, f"<br>CUSIP {p.code()}")}'
        yield "".join(f'<td class="right">{sign}{figure}' for figure in figures)
        p.entry["same_row"].append([name, *figures])
        for at, figure in enumerate(figures):
            p.entry["under"] += [[groups[at // 2], figure], [heads[at % 2], figure]]
    yield "</table>"


def claims_register(p):
    """Each head, and so each record, has two lines."""
    heads = [("Claim No", "Claimant"), ("Loss Date", "Reported"), ("Cause", "Status"), ("Paid", "Reserve")]
    kinds, before = ["", "", "", "right"], None
    yield p.fields("Insured", "Policy No")
    yield '<table class="list"><thead><tr>'
    yield "".join(f'<th class="{kind}">{one}<br>{two}' for kind, (one, two) in zip(kinds, heads, strict=True))
    yield "<tbody>"
    for number in p.some(2, 12):
        lines = [[p.code(), p.date(), p.name(), p.amount()], [p.name(2), p.date(), "Open", p.amount()]]
        yield f'<tr class="{"odd" * (number % 2)}">'
        yield "".join(
            f'<td class="{kind}">{one}<br>{two}' for kind, one, two in zip(kinds, *lines, strict=True)
        )
        p.entry["same_row"] += lines
        p.entry["under"] += [["Paid", lines[0][3]], ["Reserve", lines[1][3]]]
        p.entry["apart"] += [[before, lines[0][0]]] if before else []
        before = lines[1][0]
    yield "</table>"


def policy_declarations(p):
    def cover():
        limit = p.chance.choice([p.amount(), f"{p.amount()} each person", "Actual cash value"])
        return [p.text(2, 6), limit, *(p.chance.choice([p.amount(), p.amount(), "Included"]) for _ in "12")]

    yield beside(p.address("Named insured"), p.address("Your agent"))
    yield p.fields("Policy No", "From", "Until", across=3)
    cars = [[str(number), f"20{number}4 {p.name(2)}", p.code(), p.name()] for number in (1, 2)]
    yield p.table("Car|Year, make and model|Chassis|Lienholder", cars)
    total = ["Total premium", "", p.amount(), p.amount()]
    yield p.table("~Coverage|Limits|>Car 1|>Car 2", [cover() for _ in p.some(3, 9)], total=total)
    yield "<h3>Discounts</h3>" + beside(*(p.sums(*(p.name(2) for _ in p.some(2, 3))) for _ in "12"))


def timesheet(p):
    days = "|".join(f">{day}" for day in ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"))
    rows = [
        [
            p.name(2),
            p.code(),
            *(p.maybe(0.6, f"{p.chance.uniform(10, 13):.2f}") for _ in range(7)),
            p.amount(),
        ]
        for _ in p.some(2, 14)
    ]
    yield p.strip("Client", "Week End Date", "Approver")
    yield p.table(f"Worker|Job|{days}|>Charge", rows)


def phone_bill(p):
    """Several short tables, one close under the other."""
    yield beside(p.address(), p.sums("Last bill", "Payments", "New charges", "Total due"))
    for _ in p.some(2, 4):
        yield f"<h3>Line {p.code()}</h3>"
        if p.chance.random() < 0.5:
            rows = [[p.text(2, 5), f"{p.date()} - {p.date()}", p.amount()] for _ in p.some(1, 4)]
            yield p.table("~Service|Period|>Charge", rows, total=["Subtotal", "", p.amount()])
        else:
            rows = [[p.date(), "9:41 AM", p.name(), p.count(), p.amount()] for _ in p.some(1, 6)]
            yield p.table("Date|Time|Called|>Minutes|>Cost", rows, details=lambda: p.maybe(0.3, p.text(2, 4)))


def purchase_order(p):
    """In fixed pitch: an address beside dotted labels, and items with lines of text under them."""
    address = [p.name(2), f"{p.count()} {p.name()} Road", f"{p.name()}, TX 75001", ""]
    fields = [[label, p.value(label)] for label in ("Order No", "Order Date", "Buyer", "Vendor ID")]
    p.entry["must_contain"].append(" ".join(address))
    p.entry["same_row"] += fields
    lines = [f"{text:<44}{label:.<12}: {value}" for text, (label, value) in zip(address, fields, strict=True)]
    form, rule, note = "{:>3} {:<9} {:<30} {:>5} {:<3} {:>13} {:>13}", p.chance.choice("-=") * 82, ""
    lines += ["", rule, form.format("LN", "PART", "DESCRIPTION", "QTY", "UM", "PRICE", "EXTENSION"), rule]
    for number in p.some(1, 12):
        cells = [str(number + 1), p.code(), p.name(2), p.count(), "EA", p.amount(), p.amount()]
        p.entry["same_row"].append(cells)
        p.entry["under"] += [["PRICE", cells[-2]], ["EXTENSION", cells[-1]]]
        p.entry["apart"] += [[note, cells[1]]] if note else []
        lines.append(form.format(*cells))
        if note := p.maybe(0.5, p.text(2, 4)):
            p.entry["must_contain"].append(note)
            lines.append(" " * 14 + note)
    p.entry["same_row"].append(total := ["ORDER TOTAL", p.amount()])
    yield typed([*lines, rule, "{:>68} {:>13}".format(*total)])


KINDS = [
    bank_statement,
    remittance,
    payslip,
    packing_list,
    rent_roll,
    utility_bill,
    lab_report,
    aged_debts,
    loss_run,
    invoice,
    holdings,
    claims_register,
    policy_declarations,
    timesheet,
    phone_bill,
    purchase_order,
]


def make(seed, tab):
    """The name of the paper's kind, its PDF as the browser's tab prints it, and its entry."""
    paper, kind = Paper(seed), KINDS[seed % len(KINDS)]
    body = f"<h2>{paper.name(2)}</h2>{''.join(kind(paper))}{paper.prose()}"
    tab.set_content(f"<!doctype html><style>{paper.style}</style>{body}")
    data = tab.pdf(
        width="240mm",
        height="297mm",
        margin=dict.fromkeys(("top", "bottom", "left", "right"), "12mm"),
        print_background=True,
    )
    return kind.__name__, data, dict(paper.entry)
