"""Makes business papers for LibreOffice to print, each with its right reading.

Any kind of paper is set by any of `office_printers`, so the same content comes in four layouts.
"""

import random
import subprocess
from itertools import pairwise

from tests.support.layouts import Content
from tests.support.office_printers import PitchPrinter, Place, SheetPrinter, TablePrinter, TabPrinter

PRINTERS = [SheetPrinter, TablePrinter, TabPrinter, PitchPrinter]
ALIGNS = {">": "right", "^": "center"}


class Detail(str):
    """A line under a record, which starts in the column of text and runs across the others."""


class OfficePaper(Content):
    """Each part goes to the printer, and adds what it shows to the entry."""

    def __init__(self, chance, printer):
        super().__init__(chance)
        self._printer = printer

    def maybe(self, share, text):
        return text if self.chance.random() < share else ""

    def some(self, least, most):
        return range(self.chance.randint(least, most))

    def one_of(self, texts):
        return self.chance.choice(texts.split("|"))

    def count(self):
        return str(self.chance.randint(1, 99))

    def hours(self):
        return f"{self.chance.uniform(0.1, 40):.2f}"

    def text(self, least, most):
        """It ends in a made-up word, so that its last line is known wherever it stands."""
        text = f"{self.sentence(self.chance.randint(least, most) - 1)} {self.name().lower()}"
        return text.upper() if self.capitals else text

    def prose(self):
        self.entry["must_contain"].append(text := self.text(5, 24))
        self._printer.row([Place(90, wraps=True)], [text + "."], "text")
        self._printer.skip()

    def letterhead(self, *labels):
        """An address, and beside it labels with their values."""
        address = [
            self.name(2),
            f"{self.count()} {self.name()} Street",
            f"{self.name()} OH 4{self.count():0>4}",
        ]
        colon, align = self.maybe(0.6, ":"), self.one_of("left|left|right")
        self.entry["must_contain"] += address
        for line, label in zip(address, labels, strict=True):
            value = self.date() if "Date" in label else self.code()
            self.entry["same_row"].append([label, value])
            self._printer.row([Place(55), Place(20, align), Place(16)], [line, label + colon, value], "text")
        self._printer.skip()

    def sums(self, *labels):
        align = self.one_of("left|right")
        for label in labels:
            self.entry["same_row"].append(pair := [label, self.amount()])
            self._printer.row([Place(50), Place(24, align), Place(16, "right")], ["", *pair], "text")
        self._printer.skip()

    def fields(self, *labels):
        """Two labels to a line, each with its value."""
        colon = self.maybe(0.6, ":")
        for line in zip(labels[::2], labels[1::2], strict=True):
            pairs = [[label, self.date() if "Date" in label else self.name(2)] for label in line]
            self.entry["same_row"] += pairs
            cells = [text for label, value in pairs for text in (label + colon, value)]
            self._printer.row([Place(18), Place(30)] * 2, cells, "text")
        self._printer.skip()

    def table(self, columns, rows, total=None):
        """A column is its head and width. `>` sets it right, `^` centres it, and `~` lets its text wrap.

        A row is its cells, a `Detail` or a group's label. A tuple is a row of totals.
        """
        heads, widths = zip(*(column.split(":") for column in columns.split("|")), strict=True)
        places = [
            Place(int(width), ALIGNS.get(head[0], "left"), head[0] == "~")
            for head, width in zip(heads, widths, strict=True)
        ]
        heads = [head.lstrip(">^~") for head in heads]
        self._printer.row(places, heads, "head")
        marks = []
        for row in [*rows, total] if total else rows:
            if isinstance(row, Detail):
                start = next(at for at, place in enumerate(places) if place.wraps)
                across = Place(sum(place.width for place in places[start:]), wraps=True)
                self._printer.row([*places[:start], across], [*[""] * start, row], "record")
                self.entry["must_contain"].append(row)
                marks[-1].append(row.split()[-1])
            elif isinstance(row, str):
                self._printer.row([Place(sum(map(int, widths)))], [row], "group")
                self.entry["must_contain"].append(row)
                marks.append([row])
            else:
                self._printer.row(places, row, "sum" if isinstance(row, tuple) else "record")
                marks.append(self._expect(heads, places, row))
        for upper, lower in pairwise(filter(None, marks)):
            self.entry["apart"] += [[one, other] for one in upper for other in lower]
        self._printer.skip()

    def _expect(self, heads, places, row):
        """Gives the texts that no other row has: its last amount, and the two ends of a text that wraps."""
        cells = [each for each in zip(heads, places, row, strict=True) if each[2]]
        self.entry["same_row"].append([cell for _, place, cell in cells if not place.wraps])
        amounts = [[head, cell] for head, place, cell in cells if place.align == "right" and len(cell) > 5]
        self.entry["under"] += amounts
        ends = [cell.split()[at] for _, place, cell in cells if place.wraps and " " in cell for at in (0, -1)]
        made_up = {text.upper() for text in self._used}
        return [cell for _, cell in amounts[-1:]] + [word for word in ends if word.upper() in made_up]


def ledger(p):
    rows = []
    for _ in p.some(2, 5):
        rows.append(f"6{p.count():0>3} {p.name(2)}")
        for _ in p.some(1, 6):
            sides = p.chance.sample([p.amount(), ""], 2)
            kind = p.one_of("Bill|Check|Journal|Deposit")
            rows.append(
                [kind, p.date(), p.maybe(0.7, p.code()), p.maybe(0.8, p.text(2, 5)), *sides, p.amount()]
            )
        rows.append(("Total", "", "", "", p.amount(), p.amount(), ""))
    p.table("Type:10|Date:13|Num:11|~Memo:34|>Debit:16|>Credit:16|>Balance:16", rows)


def expense_claim(p):
    p.letterhead("Employee No", "Claim Date", "Cost Centre")
    rows = [
        [p.date(), p.text(2, 9), *p.chance.sample([p.amount(), "", ""], 3), p.amount()] for _ in p.some(2, 16)
    ]
    total = ("Totals", "", *(p.amount() for _ in range(4)))
    p.table("Date:13|~Purpose:32|>Travel:16|>Meals:16|>Other:16|>Total Claimed:16", rows, total)
    p.sums("Less advance", "Due to employee")


def sales_invoice(p):
    p.letterhead("Invoice No", "Invoice Date", "Your Order")
    p.table("^Salesperson:20|^Ship Via:20|^Terms:20|^Due Date:20", [[p.name(), "Ground", "Net 30", p.date()]])
    rows = [
        [
            p.code(),
            p.text(2, 12),
            p.count(),
            p.one_of("pcs|box|kg|h"),
            p.amount(),
            p.one_of("S|Z"),
            p.amount(),
        ]
        for _ in p.some(1, 12)
    ]
    p.table("Item:11|~Description:36|>Qty:7|Unit:7|>Unit Price:16|^Tax:6|>Line Total:16", rows)
    p.sums("Subtotal", "Tax at 20%", "Total due")


def profit_and_loss(p):
    def figures():
        change = f"{p.chance.uniform(-9, 60):.1f}%"
        return [p.amount(), p.maybe(0.8, p.amount()) or "-", p.one_of("{}|({})").format(p.amount()), change]

    rows = []
    for group in ("Income", "Cost of sales", "Overheads"):
        rows += [group, *([p.name(2), *figures()] for _ in p.some(1, 6)), (f"Total {group}", *figures())]
    p.table("Account:32|>Mar 2026:17|>Mar 2025:17|>Variance:18|>Change:10", rows)


def fee_note(p):
    p.letterhead("Matter No", "Bill Date", "Client No")
    p.prose()
    rows = [[p.date(), p.one_of("JKL|MB|RTS"), p.text(3, 28), p.hours(), p.amount()] for _ in p.some(2, 12)]
    p.table("Date:13|Atty:7|~Services:48|>Hours:9|>Amount:16", rows, ("", "", "Fees", p.hours(), p.amount()))
    rows = [[p.date(), p.text(2, 8), p.amount()] for _ in p.some(1, 4)]
    p.table("Date:13|~Disbursements:64|>Cost:16", rows)


def account_statement(p):
    p.letterhead("Account No", "Statement Date", "Customer Ref")
    rows = [
        [
            p.date(),
            p.one_of("Invoice|Credit note|Payment"),
            p.code(),
            p.maybe(0.6, p.date()),
            p.amount() + p.maybe(0.2, " CR"),
            p.amount(),
        ]
        for _ in p.some(2, 50)
    ]
    p.table("Date:13|Activity:15|Reference:13|Due Date:13|>Amount:20|>Balance:17", rows)
    ages = ">Current:18|>1-30 Days:18|>31-60 Days:18|>Over 60 Days:18|>Amount Due:18"
    p.table(ages, [[p.amount() for _ in range(5)]])


def remittance_advice(p):
    p.letterhead("Payment No", "Payment Date", "Vendor No")
    rows = [
        [
            p.code(),
            p.date(),
            p.maybe(0.4, p.text(2, 6)),
            p.amount(),
            p.maybe(0.3, p.amount()),
            p.amount() + p.maybe(0.2, "-"),
        ]
        for _ in p.some(1, 20)
    ]
    columns = (
        "Your Invoice Number:11|Invoice Date:13|~Remarks:28|"
        ">Gross Invoice Amount:16|>Cash Discount Taken:16|>Net Amount Paid:17"
    )
    p.table(columns, rows, ("Total", "", "", p.amount(), "", p.amount()))


def pay_advice(p):
    p.letterhead("Employee No", "Pay Date", "Tax Code")
    rows = [
        [p.name(), p.maybe(0.6, p.hours()), p.maybe(0.6, p.hours()), p.amount(), p.amount()]
        for _ in p.some(1, 5)
    ]
    p.table(
        "Payments:22|>Hours:10|>Rate:10|>This Period:17|>Year to Date:17",
        rows,
        ("Gross pay", "", "", p.amount(), p.amount()),
    )
    rows = [[p.name(), p.maybe(0.8, p.amount()), p.amount()] for _ in p.some(1, 5)]
    p.table("Deductions:42|>This Period:17|>Year to Date:17", rows)
    p.sums("Net pay")


def claims_listing(p):
    p.letterhead("Policy No", "Valuation Date", "Agency No")
    rows = []
    for _ in p.some(1, 3):
        rows.append(f"Location: {p.name(2)}")
        rows += [
            [
                p.code(),
                p.date(),
                p.one_of("O|C|R"),
                p.text(3, 14),
                p.amount(),
                p.maybe(0.4, p.amount()),
                p.amount(),
            ]
            for _ in p.some(1, 6)
        ]
    columns = (
        "Claim Number:10|Date of Loss:13|^St:5|~Accident Description:34|>Paid:16|>Reserve:16|>Incurred:16"
    )
    p.table(columns, rows, ("Total", "", "", "", p.amount(), p.amount(), p.amount()))


def card_statement(p):
    p.letterhead("Card No", "Closing Date", "Member No")
    p.sums("Previous balance", "Payments and credits", "Purchases", "New balance")
    rows = []
    for group in ("Payments received", "Purchases made"):
        rows.append(group)
        rows += [
            [p.maybe(0.9, p.date()), p.date(), p.code(), p.text(2, 8), p.maybe(0.2, "-") + p.amount()]
            for _ in p.some(1, 22)
        ]
    p.table("Trans Date:13|Post Date:13|Reference:12|~Merchant:42|>Amount:17", rows)


def stock_list(p):
    """It has no amounts, and some rows have no figure at all."""
    rows = [
        [
            p.code(),
            p.text(2, 7),
            p.name(),
            p.maybe(0.8, p.count()),
            p.maybe(0.5, p.count()),
            p.one_of("Active|On hold|"),
        ]
        for _ in p.some(3, 30)
    ]
    p.table("Part No:11|~Description:34|Supplier:18|>On Hand:9|>On Order:10|Status:11", rows)


def current_account(p):
    """The date stands at a day's first entry, and the balance at its last."""
    p.letterhead("Account No", "Statement Date", "Sort Code")
    rows = [["", "", "Balance brought forward", "", "", p.amount()]]
    for day in p.some(2, 12):
        entries = [
            ["", p.one_of("DD|VIS|BP|CR"), p.text(2, 8), *p.chance.sample([p.amount(), ""], 2), ""]
            for _ in p.some(1, 3)
        ]
        entries[0][0], entries[-1][-1] = f"{day + 10} Mar", p.amount()
        rows += entries
    p.table("Date:9|Type:6|~Details:34|>Paid out:16|>Paid in:16|>Balance:16", rows)


def quotation(p):
    """Sections with their sums, and long specifications under the items."""
    p.fields("Project", "Offer Date", "Contact", "Expiry Date")
    rows = []
    for section in p.some(1, 3):
        rows.append(f"{section + 1} {p.name(2)}")
        for item in p.some(1, 4):
            rows.append(
                [
                    f"{section + 1}.{item + 1}",
                    p.text(2, 4),
                    p.hours(),
                    p.one_of("m|m2|Stk"),
                    p.amount(),
                    p.amount(),
                ]
            )
            rows += [Detail(p.text(3, 26)) for _ in p.some(0, 1)]
        rows.append(("", "Section total", "", "", "", p.amount()))
    p.table("Pos:7|~Work:40|>Quantity:11|Unit:6|>Rate:16|>Sum:16", rows)
    p.sums("Net", "VAT 19%", "Gross")


def hotel_folio(p):
    p.fields("Guest", "Arrival Date", "Company", "Departure Date", "Room Type", "Cashier")
    rows = []
    for _ in p.some(2, 18):
        is_payment = p.chance.random() < 0.15
        rows.append([p.date(), p.text(2, 3), *(["", p.amount()] if is_payment else [p.amount(), ""])])
        rows += [Detail(f"Check {p.code()}")] * (p.chance.random() < 0.3)
    p.table("Date:13|~Description:44|>Charges:17|>Credits:17", rows, ("", "Total", p.amount(), p.amount()))
    p.table(
        ">Tax Rate:13|>Net:17|>Tax:17|>Gross:17",
        [[rate, p.amount(), p.amount(), p.amount()] for rate in ("7%", "19%")],
    )


def loss_summary(p):
    """Whole dollars, and periods for heads and for the names of rows."""

    def dollars():
        return p.maybe(0.8, f"${p.chance.randint(1000, 999_999):,}") or "$0"

    p.fields("Insured", "Valuation Date")
    rows = [
        [
            f"01/01/{year} - 01/01/{year + 1}",
            p.name(),
            p.count(),
            p.one_of("0|1|2"),
            dollars(),
            dollars(),
            dollars(),
        ]
        for year in range(2020, 2021 + len(p.some(0, 4)))
    ]
    p.table("Policy Period:26|Carrier:18|^Claims:8|^Open:7|>Paid:12|>Reserved:12|>Total Incurred:12", rows)
    rows = [[p.name(2), dollars(), dollars(), dollars()] for _ in p.some(2, 6)]
    p.table("Cause:36|>2023:14|>2024:14|>2025:14", rows, ("All causes", dollars(), dollars(), dollars()))


def cheque_register(p):
    """Two lists side by side, under like heads."""
    p.fields("Bank", "Run Date")
    rows = [[make() for make in (p.code, p.date, p.amount) * 2] for _ in p.some(2, 15)]
    rows[-1][3:] = p.chance.choice([rows[-1][3:], [""] * 3])
    p.table("Cheque:12|Date:13|>Amount:17|^Cheque:16|Date:13|>Amount:17", rows)
    rows = [[p.code(), p.text(2, 10), p.one_of("Void|Stopped"), p.name()] for _ in p.some(2, 5)]
    p.table("Cheque:12|~Reason:40|Status:12|Approved by:20", rows)


def freight_bill(p):
    """Its amounts have a space between the thousands."""

    def amount():
        return f"{p.chance.uniform(100, 90_000):,.2f}".translate(str.maketrans(",.", " ,"))

    p.letterhead("Invoice No", "Invoice Date", "Shipper No")
    rows = []
    for _ in p.some(1, 9):
        rows.append([p.code(), p.date(), p.text(2, 6), p.count(), f"{p.hours()} kg", amount()])
        rows += [["", "", p.text(2, 3), "", "", amount()] for _ in p.some(0, 2)]
    p.table(
        "Waybill:11|Shipped:13|~Service:36|>Pcs:6|>Weight:12|>Charge:13",
        rows,
        ("Total", "", "", "", "", amount()),
    )


KINDS = [
    ledger,
    expense_claim,
    sales_invoice,
    profit_and_loss,
    fee_note,
    account_statement,
    remittance_advice,
    pay_advice,
    claims_listing,
    card_statement,
    stock_list,
    current_account,
    quotation,
    hotel_folio,
    loss_summary,
    cheque_register,
    freight_bill,
]


def make(seeds, folder):
    """Each paper's name, the path of its PDF in `folder`, and its entry."""
    made, files = [], []
    for seed in seeds:
        chance, kind, printer = random.Random(seed), KINDS[seed % len(KINDS)], PRINTERS[seed % len(PRINTERS)]
        files.append(path := folder / f"{seed}{printer.suffix}")
        paper = OfficePaper(chance, output := printer(chance, path))
        kind(paper)
        paper.prose()
        output.save()
        name = f"{kind.__name__} by {printer.__name__}, seed {seed}"
        made.append((name, path.with_suffix(".pdf"), dict(paper.entry)))
    profile = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "pdf", "--outdir", folder, *files]
    subprocess.run(command, check=True, capture_output=True)
    return made
