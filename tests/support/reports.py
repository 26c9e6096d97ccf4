"""Makes the reports of banks, payrolls, insurers and landlords by chance, each with its right reading."""

import random

from tests.support.report_writer import Note, Report


def payee(r):
    kind = r.one_of("POS PURCHASE|ACH DEBIT|Online transfer to|Zelle payment from|CHECKCARD 0412|ATM")
    return f"{kind} {r.maybe(0.5, '#' + r.number(4) + ' ')}{r.name(r.chance.randint(1, 3))}"


def either(r):
    return r.chance.sample([r.amount(), ""], 2)


def amounts(r, count):
    return [r.amount() for _ in range(count)]


def named(r, names, count, least=2):
    """Some of the names, each with its amounts."""
    names = names.split("|")
    return [[name, *amounts(r, count)] for name in names[: r.chance.randint(least, len(names))]]


def letterhead(r, labels):
    r.beside(r.address, lambda: r.pairs(labels, r.code))


def pay_stub(r):
    letterhead(r, "Employee ID|Advice number|Pay group")
    pay = named(r, "Regular|Overtime|Holiday|Sick pay|Bonus", 2)
    pay = [[name, f"{r.number(2)}.50", f"{r.number(2)}.00", *rest] for name, *rest in pay]
    taxes = named(r, "Federal income tax|Social Security|Medicare|State tax|SDI|City tax", 2)
    r.beside(
        lambda: r.table("Earnings|>Rate|>Hours|>Current|>YTD", [*pay, ("Gross", "", "", *amounts(r, 2))]),
        lambda: r.table("Taxes|>Current|>YTD", [*taxes, ("Total", *amounts(r, 2))]),
    )
    r.pairs("Total deductions|Net pay", r.amount)


def pay_advice(r):
    def part(caption, names):
        return lambda: r.table("Description|>Amount|>Year to Date", named(r, names, 2), caption=caption)

    r.beside(
        part("Before-tax deductions", "Medical|Dental|Vision|401(k)|HSA"),
        part("After-tax deductions", "Union dues|Life|Parking"),
        part("Employer paid", "Pension|Basic life|Disability|Health plan"),
    )
    r.table(">Total Gross|>Taxable Gross|>Total Taxes|>Net Pay", [amounts(r, 4)])


def checking_account(r):
    letterhead(r, "Account number|Statement no|Branch code")
    summary = "Beginning balance|Deposits and credits|Withdrawals|Ending balance"
    r.beside(lambda: r.pairs(summary, r.amount), lambda: r.pairs("Average balance|Interest paid", r.amount))
    for caption in ("Deposits", "Withdrawals"):
        rows = [[r.date(), payee(r), r.amount()] for _ in r.some(2, 16)]
        r.table("Date|~Description|>Amount", [*rows, ("", "Total", r.amount())], caption=caption)


def cleared_checks(r):
    def part():
        return r.table("Check|Date|>Amount", [[r.number(4), r.date(), r.amount()] for _ in range(count)])

    count = len(r.some(2, 8))
    r.caption("Checks paid")
    r.beside(part, part, part)
    rows = [[r.date(), payee(r), *either(r), r.maybe(0.5, r.amount())] for _ in r.some(4, 30)]
    r.table("Date|~Description|>Credits|>Debits|>Daily Balance", rows, caption="Activity")


def trial_balance(r):
    rows = [[r.number(4), r.one_of("A|L|E"), r.name(2), *either(r), r.amount()] for _ in r.some(8, 60)]
    r.table("ACCT|T|ACCOUNT NAME|>DEBIT|>CREDIT|>BALANCE", [*rows, ("", "", "TOTALS", *amounts(r, 3))])


def stacked_loss_run(r):
    r.pairs("Policy number|Producer code", r.code)
    rows = [
        [
            f"{r.code()}\n{r.name(2)}",
            f"{r.date()}\n{r.date()}",
            r.one_of("Open|Closed") + "\n" + r.one_of("Collision|Cargo|Slip and fall"),
            *["\n".join([r.dollars(), r.dollars()]) for _ in range(3)],
        ]
        for _ in r.some(2, 12)
    ]
    heads = "Claim No/Claimant|Loss Date/Reported|Status/Cause"
    r.table(heads + "|>Ind Paid/Ind Reserve|>Med Paid/Med Reserve|>Exp Paid/Exp Reserve", rows)


def loss_listing(r):
    rows = []
    for year in r.some(1, 3):
        rows.append(f"Policy {r.code()} Term 202{year}")
        for _ in r.some(1, 7):
            state = [r.one_of("O|C"), r.one_of("TX|CA|NM")]
            rows.append([r.code(), r.date(), *state, r.name(2), r.dollars(), "$0", r.dollars()])
            rows += [Note(r.text(4, 8))] * (r.chance.random() < 0.7)
        rows.append(("Subtotal", "", "", "", "", r.dollars(), "$0", r.dollars()))
    r.table("Claim|Loss Date|^Sts|^St|Driver Name|>Total Paid|>Reserve|>Net Incurred", rows)


def tenant_roll(r):
    rows = []
    for _ in r.some(5, 40):
        unit = [r.number(3), r.one_of("1x1|2x2 A|Studio"), r.number(3)]
        let = [r.name(2), r.amount(), r.amount(), r.date(), r.date(), r.maybe(0.3, f"({r.amount()})")]
        rows.append(unit + (let if r.chance.random() < 0.8 else ["VACANT", r.amount(), "", "", "", ""]))
    r.table("Unit|Type|>Sq Ft|Resident|>Market Rent|>Actual Rent|Move In|Lease End|>Balance", rows)
    r.beside(
        lambda: r.table("Charge code|>Scheduled", named(r, "Rent|Parking|Pet fee|Storage", 1, 3)),
        lambda: r.table("Credit code|>Granted", named(r, "Concession|Employee|Model unit", 1, 3)),
    )


def card_bill(r):
    summary = "Previous balance|Payments|Purchases|Fees charged|New balance"
    r.beside(lambda: r.pairs(summary, r.amount, leader=r.one_of(".| .")), lambda: r.prose(44))
    rows = [
        [r.date(), r.date(), r.number(9), payee(r), r.amount() + r.maybe(0.2, r.one_of(" CR|-"))]
        for _ in r.some(5, 45)
    ]
    r.table("Trans Date|Post Date|Reference|~Merchant|>Amount", rows)


def parts_invoice(r):
    r.beside(r.address, r.address, lambda: r.pairs("Invoice no|Order no|Customer", r.code))
    r.table("Ship Via|Terms|Sales Rep|Ship Date", [["UPS Ground", "Net 30", r.name(), r.date()]])
    rows = [
        [str(at + 1), r.number(2), r.one_of("EA|BX|CS"), r.code(), r.text(2, 7), *amounts(r, 2)]
        for at in r.some(1, 12)
    ]
    r.table(">Ln|>Qty|UM|Item No|~Description|>Unit Price|>Extended", rows)
    r.beside(lambda: r.prose(50), lambda: r.pairs("Subtotal|Freight|Sales tax|Amount due", r.amount))


def balance_sheet(r):
    def side(head, names):
        rows = [*named(r, names, 2, 3), (f"Total {head.lower()}", *amounts(r, 2))]
        return lambda: r.table(f"{head}|>2026|>2025", rows)

    r.beside(
        side("Assets", "Cash|Receivables, net|Inventories|Prepaid expenses|Goodwill"),
        side("Liabilities", "Accounts payable|Accrued wages|Notes due 2031|Leases"),
    )
    r.pairs("Net sales|Cost of sales|Selling and administrative|Net income", r.dollars, leader=".")


def earnings_statement(r):
    pay = named(r, "Regular|Overtime|Vacation|Commission|Shift premium|Bonus", 2, 4)
    r.beside(
        lambda: r.table("Earnings|>this period|>year to date", pay),
        lambda: r.block(["Important notes", r.text(3, 4), r.text(3, 4)]),
    )
    deductions = named(r, "Federal tax|Medicare|State tax|Dental|Loan", 2, 3)
    r.beside(
        lambda: r.table("Deductions|>this period|>year to date", deductions),
        lambda: r.pairs("Group term life|Taxable wages|Match", r.amount),
    )


KINDS = [
    pay_stub,
    pay_advice,
    checking_account,
    cleared_checks,
    trial_balance,
    stacked_loss_run,
    loss_listing,
    tenant_roll,
    card_bill,
    parts_invoice,
    balance_sheet,
    earnings_statement,
]


def make(seed, kinds=KINDS):
    """The name of the report's kind, its PDF and its entry."""
    report, kind = Report(random.Random(seed)), kinds[seed % len(kinds)]
    report.line(report.name(2), bold=True, scale=1.6)
    report.skip()
    kind(report)
    return kind.__name__, report.saved(), dict(report.entry)
