"""UN/CEFACT's Cross Industry Invoice: ZUGFeRD 2, Factur-X and XRechnung, and ZUGFeRD 1 by its older names."""

from chunkchef.service.reading.einvoice import fields
from chunkchef.service.reading.einvoice.elements import Fields, Stated, XmlNode, amount_of, negated, sum_of

_RATE = "RateApplicablePercent|ApplicablePercent"
_LINE_SETTLEMENT = "SpecifiedLineTradeSettlement|SpecifiedSupplyChainTradeSettlement"
_LINE_TOTAL = (
    f"{_LINE_SETTLEMENT}/SpecifiedTradeSettlementLineMonetarySummation"
    "|SpecifiedTradeSettlementMonetarySummation/LineTotalAmount"
)
_LINE_ID, _PARENT_ID = "AssociatedDocumentLineDocument/LineID", "AssociatedDocumentLineDocument/ParentLineID"
_DATE = "DateTimeString|DateTime"


def invoices_in(root: XmlNode) -> list[Fields]:
    document = root.one("ExchangedDocument|HeaderExchangedDocument")
    trade = root.one("SupplyChainTradeTransaction|SpecifiedSupplyChainTradeTransaction")
    agreement = trade.one("ApplicableHeaderTradeAgreement|ApplicableSupplyChainTradeAgreement")
    settlement = trade.one("ApplicableHeaderTradeSettlement|ApplicableSupplyChainTradeSettlement")
    sums = settlement.one(
        "SpecifiedTradeSettlementHeaderMonetarySummation|SpecifiedTradeSettlementMonetarySummation"
    )
    allowances, charges = _adjustments(settlement, "SpecifiedTradeAllowanceCharge")
    for each in settlement.all("SpecifiedLogisticsServiceCharge"):
        rate = each.number(f"AppliedTradeTax/{_RATE}")
        charges += fields.adjustment(each.text("Description"), rate, each.number("AppliedAmount"))
    taxes = fields.in_currency(sums.all("TaxTotalAmount"), settlement.code("InvoiceCurrencyCode"))
    lines = _billed(trade.all("IncludedSupplyChainTradeLineItem"), sums.number("LineTotalAmount"))
    total, due = sums.number("GrandTotalAmount"), sums.number("DuePayableAmount")
    prepaid = sums.number("TotalPrepaidAmount")
    # The MINIMUM profile has no element for what was prepaid, nor for the lines' sum.
    if not (prepaid or sums.one("LineTotalAmount")) and due and amount_of(due) != amount_of(total):
        prepaid = sum_of([total, negated(due)])
    invoice = {
        "doc_type": fields.doc_type(document.one("TypeCode")),
        "number": document.text("ID"),
        "date": document.date(f"IssueDateTime/{_DATE}"),
        "due_date": settlement.date(f"SpecifiedTradePaymentTerms/DueDateDateTime/{_DATE}"),
        "order_reference": agreement.text("BuyerOrderReferencedDocument/IssuerAssignedID|ID"),
        "supplier": _party(agreement.one("SellerTradeParty")),
        "buyer": _party(agreement.one("BuyerTradeParty")),
        "items": [*map(_item, lines)],
        "allowances": fields.listed_or_total(allowances, sums.number("AllowanceTotalAmount")),
        "charges": fields.listed_or_total(charges, sums.number("ChargeTotalAmount")),
        "net": sums.number("TaxBasisTotalAmount"),
        "tax": taxes[0].number() if taxes else None,
        "tax_breakdown": [
            record
            for tax in settlement.all("ApplicableTradeTax")
            for record in fields.tax_at_rate(
                tax.number(_RATE), tax.number("BasisAmount"), tax.number("CalculatedAmount")
            )
        ],
        "total": total,
        "rounding_amount": sums.number("RoundingAmount"),
        "prepaid_amount": prepaid,
        "withheld_amount": None,
        "previous_balance": None,
        "amount_due": due,
        "currency": settlement.text("InvoiceCurrencyCode"),
        "iban": settlement.iban(
            "SpecifiedTradeSettlementPaymentMeans/PayeePartyCreditorFinancialAccount/IBANID"
        ),
    }
    return [invoice]


def _party(party: XmlNode) -> Fields:
    ids = sorted(party.all("SpecifiedTaxRegistration/ID"), key=lambda it: it.attribute("schemeID") != "VA")
    return {"name": party.text("Name"), "tax_id": next(filter(None, (each.text() for each in ids)), None)}


def _adjustments(holder: XmlNode, path: str) -> tuple[list[Fields], list[Fields]]:
    """Allowances and charges."""
    allowances: list[Fields] = []
    charges: list[Fields] = []
    for each in holder.all(path):
        is_charge = each.is_true("ChargeIndicator/Indicator|IndicatorString")
        reason, rate = (
            each.text("Reason") or each.text("ReasonCode"),
            each.number(f"CategoryTradeTax/{_RATE}"),
        )
        (charges if is_charge else allowances).extend(
            fields.adjustment(reason, rate, each.number("ActualAmount"))
        )
    return allowances, charges


def _billed(lines: list[XmlNode], line_total: Stated | None) -> list[XmlNode]:
    """Without notes, and with each amount once: a group's line repeats the sum of its sub-lines."""
    lines = [line for line in lines if line.one("SpecifiedTradeProduct") or line.one(_LINE_TOTAL)]
    parents = {line.code(_PARENT_ID) for line in lines} - {""}
    details = [
        line
        for line in lines
        if line.code("AssociatedDocumentLineDocument/LineStatusReasonCode") not in ("GROUP", "INFORMATION")
    ]
    # Before Factur-X 1.08 a line does not say whether it counts.
    leaves = [line for line in lines if line.code(_LINE_ID) not in parents]
    outermost = [line for line in lines if not line.code(_PARENT_ID)]
    for choice in (details, leaves, outermost):
        if sum(amount_of(line.number(_LINE_TOTAL)) for line in choice) == amount_of(line_total):
            return choice or details
    return details


def _item(line: XmlNode) -> Fields:
    agreement = line.one("SpecifiedLineTradeAgreement|SpecifiedSupplyChainTradeAgreement")
    quantity = line.one("SpecifiedLineTradeDelivery|SpecifiedSupplyChainTradeDelivery/BilledQuantity")
    settlement = line.one(_LINE_SETTLEMENT)
    price = agreement.one("NetPriceProductTradePrice") or agreement.one("GrossPriceProductTradePrice")
    price_discount = fields.discount_of(*_adjustments(price, "AppliedTradeAllowanceCharge"))
    is_net = agreement.one("NetPriceProductTradePrice")
    return fields.item(
        name=line.text("SpecifiedTradeProduct/Name") or line.text("SpecifiedTradeProduct/Description"),
        qty=quantity.number(),
        unit=fields.unit_of(quantity),
        price=sum_of([price.number("ChargeAmount"), None if is_net else negated(price_discount)]),
        base_qty=price.number("BasisQuantity"),
        discount_amount=fields.discount_of(*_adjustments(settlement, "SpecifiedTradeAllowanceCharge")),
        tax_rate=settlement.number(f"ApplicableTradeTax/{_RATE}"),
        amount=line.number(_LINE_TOTAL),
    )
