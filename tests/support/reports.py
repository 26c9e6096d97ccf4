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


def figure(r, sign=""):
    """In thousands, as a filing has it."""
    text = r.dollars()[1:]
    return sign + r.chance.choice([text, text, text, f"({text})", "—" if not sign else text])


def income_statement(r):
    rows = []
    for group in ("Revenues:", "Costs and expenses:", "Other income (expense):"):
        rows.append(group)
        rows += [[r.text(2, 8), *(figure(r, "$\t" * (not at)) for _ in range(4))] for at in r.some(1, 5)]
    rows.append(("Net income", *(figure(r, "$\t") for _ in range(4))))
    r.prose()
    r.table("~|>2026|>2025|>2026|>2025", rows, over=[("Three Months", 1, 2), ("Nine Months", 3, 4)], drop=1)
    r.prose()


def share_buybacks(r):
    r.caption("Issuer purchases of equity securities")
    rows = [[f"{month} 1 to 28, 2026", *(figure(r) for _ in range(3))] for month in ("April", "May", "June")]
    heads = "//Period|>Total Number/of Shares/(1)|>/Average Price/per Share|>Value Left/under the Plan/(2)"
    r.table(heads, rows)
    r.prose()
    r.table("Year|>Amount", [[str(2027 + at), figure(r, "$\t" * (not at))] for at in r.some(3, 5)])


def current_account(r):
    r.strip("Account number|Sort code|Statement", r.code)
    rows = [["", "", "Balance brought forward", "", "", r.amount()]]
    for _ in r.some(3, 14):
        day = [["", r.one_of("DD|VIS|BP|CR"), payee(r), *either(r), ""] for _ in r.some(1, 3)]
        day[0][0], day[-1][-1] = r.date(), r.amount()
        rows += day
    r.table("Date|Type|~Details|>Paid out|>Paid in|>Balance", rows)


def card_holders(r):
    rows = []
    for _ in r.some(1, 3):
        rows.append(f"{r.name(2)}    Card ending {r.number(4)}")
        for _ in r.some(2, 9):
            rows.append([r.date(), r.name(2), r.name(), r.one_of("NY|CA|GB"), r.amount()])
            rows += [Note(f"{r.amount()} at 1.{r.number(4)} {r.name()}")] * (r.chance.random() < 0.2)
    r.table("Date|Description|City|St|>Amount", rows)
    r.table(
        "Type of Balance|>APR|>Balance Subject to Rate|>Interest Charge",
        [[name, f"{r.number(2)}.99% (v)", *amounts(r, 2)] for name in ("Purchases", "Cash advances")],
    )


def claim_cards(r):
    for _ in r.some(1, 3):
        r.beside(
            lambda: r.pairs("Claim number|Policy|Examiner code", r.code),
            lambda: r.pairs("Claimant|Cause|Location", lambda: r.name(2)),
        )
        r.line(f"Description: {r.text(5, 12)}")
        r.table("|>Paid|>Outstanding|>Incurred", named(r, "Medical|Indemnity|Expense", 3))


def charge_roll(r):
    rows = []
    for _ in r.some(3, 12):
        first, *others = named(r, "rent|parking|petrent|trash", 1, 1)
        rows.append([r.code(), r.number(3), r.name(2), r.amount(), *first, r.date(), r.amount()])
        rows += [["", "", "", "", *charge, "", ""] for charge in others]
        rows.append(("", "", "", "", "Total", r.amount(), "", ""))
    r.table("Unit|>Unit Sq Ft|Name|>Market Rent|Charge Code|>Amount|Lease Expiration|>Balance", rows)


def service_invoice(r):
    r.strip("Invoice number|Customer ID|Purchase order|Project", r.code)
    r.beside(r.address, r.address)
    rows = [
        [r.text(2, 12), r.number(1), r.amount(), r.one_of("20%|0%|Exempt"), r.amount()] for _ in r.some(1, 8)
    ]
    totals = [("", "", label, "", r.amount()) for label in ("Subtotal", "VAT", "Total due")]
    r.table("~Item|^Qty|>Unit price|>Tax|>Amount", rows + totals, drop=r.chance.choice([0, 0.5]))
    r.prose()


def brokerage(r):
    rows = []
    for group in ("Equities", "Fixed income"):
        rows.append(group)
        for _ in r.some(1, 8):
            gain = r.chance.choice([r.amount(), "-" + r.amount(), "N/A"])
            rows.append([r.text(2, 7), r.name()[:4].upper(), f"{r.number(3)}.000", *amounts(r, 2), gain])
    rows.append(("Total holdings", "", "", *amounts(r, 3)))
    heads = "~Security|Symbol|>Quantity|>Cost Basis|>Market Value|>Gain or Loss"
    r.table(heads, rows, over=[("At period end", 4, 5)])


def auto_declarations(r):
    r.beside(r.address, lambda: r.pairs("Policy number|Agent code", r.code))
    cars = [[str(at + 1), f"20{r.number(2)} {r.name(2)}", r.code(), r.name()] for at in r.some(1, 3)]
    r.table("Veh|Year and Model|VIN|Lienholder", cars, caption="Vehicles")
    limits = [f"{r.dollars()} each person", f"{r.dollars()} deductible", "Rejected", "Actual cash value"]
    rows = [
        [r.text(2, 6), limit, *(r.chance.choice([r.amount(), r.amount(), "Included"]) for _ in range(2))]
        for limit in r.chance.sample(limits, 4)
    ]
    r.table("~Coverage|Limits|>Vehicle 1|>Vehicle 2", [*rows, ("Premium", "", *amounts(r, 2))])


def payroll_register(r):
    rows = []
    for _ in r.some(2, 6):
        rows.append(f"{r.name(2)}   ID {r.number(4)}")
        pay, taxes = named(r, "Regular|Overtime|PTO", 2, 3), named(r, "FIT|FICA|MEDI", 1, 3)
        rows += [[*one, *other] for one, other in zip(pay, taxes, strict=True)]
        rows.append(("Totals", *amounts(r, 2), "", r.amount()))
    r.table("Pay Type|>Hours|>Earnings|Tax|>Withheld", rows)


def business_checking(r):
    r.running_head = r.name(2), f"Account {r.number(9)}"
    counts = [[name, r.number(2), r.amount()] for name in ("Deposits and additions", "Checks paid", "Fees")]
    rows = [("Beginning balance", "", r.amount()), *counts, ("Ending balance", r.number(2), r.amount())]
    r.table("|>INSTANCES|>AMOUNT", rows, caption="CHECKING SUMMARY")
    rows = [[r.date(), payee(r), r.maybe(0.6, "-") + r.amount(), r.amount()] for _ in r.some(10, 50)]
    r.table("DATE|~DESCRIPTION|>AMOUNT|>BALANCE", [("", "Opening balance", "", r.amount()), *rows])


def receivables_aging(r):
    rows = [
        [r.name(2), r.code(), *r.chance.sample([r.amount(), r.amount(), "", "", ""], 5), r.amount()]
        for _ in r.some(3, 25)
    ]
    heads = "Customer|Account|>Current|>1-30 Days|>31-60 Days|>61-90 Days|>Over 90|>Total"
    r.table(heads, [*rows, ("TOTAL", "", *amounts(r, 6))])


def rate_confirmation(r):
    r.beside(lambda: r.pairs("Load|Order|Trailer", r.code), lambda: r.pairs("Carrier|Driver", r.name))
    rows = [
        [
            kind,
            f"{r.name(2)}\n{r.number(3)} {r.name()} Rd",
            f"{r.date()}\n08:00 - 14:00",
            f"{r.number(5)} lbs",
        ]
        for kind in ("Pickup", "Stop", "Delivery")
    ]
    r.table("Stop|Name/Address|Date/Window|>Weight", rows)
    r.table(
        "Charge|>Rate|>Units|>Total", [[*row[:2], "1", row[2]] for row in named(r, "Line haul|Fuel|Tarp", 2)]
    )
    r.prose()


def benefits_explanation(r):
    rows = []
    for _ in r.some(1, 4):
        rows.append(f"Patient: {r.name(2)}    Claim: {r.code()}")
        rows += [
            [r.date(), r.number(5), "1", *amounts(r, 2), "0.00", r.maybe(0.6, "CO-45"), r.amount()]
            for _ in r.some(1, 3)
        ]
        rows.append(("Claim totals", "", "", *amounts(r, 2), "0.00", "", r.amount()))
    r.table("Service Date|Code|^Units|>Billed|>Allowed|>Copay|Remark|>Paid", rows)


def policy_summary(r):
    def term(year):
        return [f"01/01/202{year} - 01/01/202{year + 1}", r.code()]

    rows = [
        [*term(year), r.number(1), r.number(1), r.dollars(), r.dollars(), f"{r.number(2)}.5%"]
        if r.chance.random() < 0.7
        else [*term(year), "0", "0", "No losses", "", ""]
        for year in r.some(2, 6)
    ]
    rows.append(("Grand total", "", r.number(2), r.number(2), r.dollars(), r.dollars(), "41.0%"))
    r.table("Policy Period|Policy|>Open|>Closed|>Paid|>Incurred|>Loss Ratio", rows, over=[("Losses", 4, 5)])


def monthly_budget(r):
    rows = []
    for group, names in (
        ("Income", "Rent|Late fees|Laundry"),
        ("Expenses", "Repairs|Utilities|Taxes|Insurance"),
    ):
        rows += [group, *([f"{r.number(4)} {name}", *rest] for name, *rest in named(r, names, 5))]
        rows.append((f"Total {group}", *amounts(r, 5)))
    r.table("Account|>Jan 2026|>Feb 2026|>Mar 2026|>Q1 2026|>Budget", rows)


def subscription_invoice(r):
    r.pairs("Invoice number|Receipt number", r.code)
    r.beside(r.address, r.address)
    rows = []
    for _ in r.some(1, 6):
        rows.append([r.number(1), r.name(2), r.number(2), r.amount(), r.amount()])
        rows.append(Note(f"Mar 1 to Mar 31, 2026 {r.name()}"))
    totals = [["", "", "", label, r.amount()] for label in ("Subtotal", "Tax (8%)", "Amount paid")]
    r.table("#|~Description|>Qty|>Unit price|>Amount", rows + totals)


def leave_and_deposits(r):
    r.strip("Pay date|Period start|Period end", r.date)
    r.table("Time Off|>Accrued|>Used|>Available", named(r, "Vacation|Sick|Personal", 3))
    rows = [
        [r.name(2), r.one_of("Checking|Savings"), f"******{r.number(4)}", r.amount()] for _ in r.some(1, 3)
    ]
    r.table("Bank|Type|Account|>Deposit", rows)
    r.table("Tax|Filing Status|>Allowances", [["Federal", "Single", "0"], ["State", "Married", "2"]])


def mortgage_statement(r):
    r.beside(r.address, lambda: r.pairs("Loan number|Property ID", r.code))
    r.beside(
        lambda: r.pairs("Principal|Interest|Escrow|Regular payment", r.amount),
        lambda: r.table(
            "Past Payments|>Last Month|>This Year", named(r, "Principal paid|Interest paid|Fees", 2)
        ),
    )
    rows = [[r.date(), r.text(2, 5), *either(r), r.maybe(0.3, r.amount())] for _ in r.some(2, 8)]
    r.table("Date|~Activity|>Charges|>Payments|>Unapplied", rows, caption="Transaction activity")
    r.prose()


def savings_passbook(r):
    r.running_head = "Statement of account", f"Member {r.number(7)}"
    for _ in r.some(1, 3):
        rows = [
            [r.date(), r.date(), payee(r), r.amount() + r.maybe(0.5, "-"), r.amount()] for _ in r.some(2, 20)
        ]
        rows = [["", "", "Previous balance", "", r.amount()], *rows]
        r.table("Posted|Effective|~Transaction|>Amount|>New Balance", rows, caption=f"Share {r.name()}")
        r.line(f"Dividends paid this year {r.amount()}")
        r.skip()


def injury_claims(r):
    r.strip("Insured|Carrier|Broker", lambda: r.name(2))
    rows = []
    for _ in r.some(2, 8):
        rows.append([r.code(), r.name(2), r.date(), r.text(3, 9), "Paid", r.dollars(), r.dollars()])
        rows += [["", "", "", "", label, r.dollars(), r.dollars()] for label in ("Reserve", "Incurred")]
    r.table("Claim|Employee|Injury Date|~Nature of Injury|Kind|>Medical|>Indemnity", rows)


def commercial_leases(r):
    rows = []
    for _ in r.some(1, 3):
        rows.append(f"Building {r.name()}")
        rows += [
            [r.number(3), r.text(2, 6), r.date(), r.date(), f"{r.number(1)},{r.number(3)}", *amounts(r, 3)]
            for _ in r.some(2, 9)
        ]
    rows.append(("", "Portfolio", "", "", "48,200", *amounts(r, 3)))
    heads = "Suite|~Tenant|From|To|>Area|>Monthly Rent|>Annual Rent|>Deposit Held"
    r.table(heads, rows, over=[("Base rent", 5, 6)])


def segment_results(r):
    def line(name, sign=""):
        return [name, figure(r, sign), figure(r, sign), f"{r.number(2)} %", figure(r, sign)]

    for name in ("Americas", "Europe"):
        r.prose()
        rows = [
            line("Net sales", "$\t"),
            line("Operating income"),
            line(r.text(3, 8)),
            tuple(line("Total", "$\t")),
        ]
        r.table("~(in millions)|>Fiscal 2026|>Fiscal 2025|>Change|>Fiscal 2024", rows, caption=name, drop=1)


def contractor_stub(r):
    r.beside(r.address, r.address)
    r.strip("Check number|Employee no|Batch", r.code)
    r.table("Earnings|>Units|>Current|>Year to Date", named(r, "Salary|Per diem|Mileage", 3))
    r.beside(
        lambda: r.table("Statutory|>Current|>Year to Date", named(r, "CPP|EI|Income tax", 2)),
        lambda: r.table("Voluntary|>Current|>Year to Date", named(r, "RRSP|Dental|Social club|Parking", 2)),
    )
    r.pairs("Gross pay|Deductions|Deposited", r.amount, leader=".")


def freight_invoice(r):
    r.table("Pro Number|Bill of Lading|Ship Date|Terms", [[r.code(), r.code(), r.date(), "Prepaid"]])
    r.beside(r.address, r.address, r.address)
    rows = [
        [r.number(1), r.maybe(0.2, "X"), r.text(2, 9), r.number(2), r.number(4), *amounts(r, 2)]
        for _ in r.some(1, 5)
    ]
    rows += [["", "", name, "", "", "", r.amount()] for name in ("Fuel surcharge", "Liftgate")]
    r.table(">Pcs|^HM|~Description of Articles|^Class|>Weight|>Rate|>Charges", rows)
    r.pairs("Total charges|Balance due", r.amount)


def merchant_statement(r):
    cards = [
        [name, r.number(3), one, r.number(1), *rest] for name, one, *rest in named(r, "Visa|Amex|Debit", 3)
    ]
    heads = "Card Type|>Items|>Amount|>Items|>Amount|>Net Sales"
    r.table(heads, cards, caption="Summary by card type")
    rows = [[r.date(), r.number(8), r.number(2), *amounts(r, 2)] for _ in r.some(5, 28)]
    r.table("Day|Batch Number|>Count|>Submitted|>Funded", rows, caption="Deposits by batch")
    fees = [[r.text(2, 8), f"0.{r.number(4)}", "-" + r.amount()] for _ in r.some(2, 9)]
    r.table("~Fee|>Rate|>Total", fees, caption="Fees charged")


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
    income_statement,
    share_buybacks,
    current_account,
    card_holders,
    claim_cards,
    charge_roll,
    service_invoice,
    brokerage,
    auto_declarations,
    payroll_register,
    business_checking,
    receivables_aging,
    rate_confirmation,
    benefits_explanation,
    policy_summary,
    monthly_budget,
    subscription_invoice,
    leave_and_deposits,
    mortgage_statement,
    savings_passbook,
    injury_claims,
    commercial_leases,
    segment_results,
    contractor_stub,
    freight_invoice,
    merchant_statement,
]


def make(seed, kinds=KINDS):
    """The name of the report's kind, its PDF and its entry."""
    report, kind = Report(random.Random(seed)), kinds[seed % len(kinds)]
    report.line(report.name(2), bold=True, scale=1.6)
    report.skip()
    kind(report)
    return kind.__name__, report.saved(), dict(report.entry)
