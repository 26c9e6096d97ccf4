"""OASIS UBL's Invoice and CreditNote: Peppol BIS, XRechnung and others."""

from chunkchef.service.reading.einvoice import fields
from chunkchef.service.reading.einvoice.elements import (
    Fields,
    XmlNode,
    amount_of,
    local_name,
    negated,
    sum_of,
)


def invoices_in(root: XmlNode) -> list[Fields]:
    sums = root.one("LegalMonetaryTotal")
    allowances, charges = _adjustments(root)
    stated = fields.in_currency(root.all("TaxTotal/TaxAmount"), root.code("DocumentCurrencyCode"))
    taxes = [XmlNode(amount.element.getparent()) for amount in stated]
    taxes = [each for each in taxes if each.one("TaxSubtotal")] or taxes[:1]
    due, prepaid = sums.number("PayableAmount"), sums.number("PrepaidAmount")
    rounding = sums.number("PayableRoundingAmount")
    # Outside EN 16931 only the payable amount is required.
    total = sums.number("TaxInclusiveAmount") or sum_of([due, prepaid, negated(rounding)])
    withheld = sum_of(each.number() for each in root.all("WithholdingTaxTotal/TaxAmount"))
    is_paid_in_full = amount_of(sum_of([total, rounding, negated(prepaid)])) == amount_of(due)
    is_credit_note = local_name(root.element) == "CreditNote"
    invoice = {
        "doc_type": fields.doc_type(
            root.one("InvoiceTypeCode|CreditNoteTypeCode"), is_credit_note=is_credit_note
        ),
        "number": root.text("ID"),
        "date": root.date("IssueDate"),
        "due_date": root.date("DueDate") or root.date("PaymentMeans|PaymentTerms/PaymentDueDate"),
        "order_reference": root.text("OrderReference/ID"),
        "supplier": _party(root.one("AccountingSupplierParty/Party")),
        "buyer": _party(root.one("AccountingCustomerParty/Party")),
        # A line's amount includes those of its sub-lines.
        "items": [*map(_item, root.all("InvoiceLine|CreditNoteLine"))],
        "allowances": fields.listed_or_total(allowances, sums.number("AllowanceTotalAmount")),
        "charges": fields.listed_or_total(charges, sums.number("ChargeTotalAmount")),
        "net": sums.number("TaxExclusiveAmount"),
        "tax": sum_of(each.number("TaxAmount") for each in taxes),
        "tax_breakdown": [
            record
            for tax in taxes
            for part in tax.all("TaxSubtotal")
            for record in fields.tax_at_rate(
                part.number("TaxCategory/Percent") or part.number("Percent"),
                part.number("TaxableAmount"),
                part.number("TaxAmount"),
            )
        ],
        "total": total,
        "rounding_amount": rounding,
        "prepaid_amount": prepaid,
        "withheld_amount": None if is_paid_in_full else withheld,
        "previous_balance": None,
        "amount_due": due,
        "currency": root.text("DocumentCurrencyCode"),
        "iban": root.iban("PaymentMeans/PayeeFinancialAccount/ID"),
    }
    return [invoice]


def _party(party: XmlNode) -> Fields:
    schemes = sorted(party.all("PartyTaxScheme"), key=lambda scheme: scheme.code("TaxScheme/ID") != "VAT")
    return {
        "name": party.text("PartyLegalEntity/RegistrationName") or party.text("PartyName/Name"),
        "tax_id": next(filter(None, (scheme.text("CompanyID") for scheme in schemes)), None),
    }


def _adjustments(holder: XmlNode) -> tuple[list[Fields], list[Fields]]:
    """Allowances and charges."""
    allowances: list[Fields] = []
    charges: list[Fields] = []
    for each in holder.all("AllowanceCharge"):
        reason = each.text("AllowanceChargeReason") or each.text("AllowanceChargeReasonCode")
        (charges if each.is_true("ChargeIndicator") else allowances).extend(
            fields.adjustment(reason, each.number("TaxCategory/Percent"), each.number("Amount"))
        )
    return allowances, charges


def _item(line: XmlNode) -> Fields:
    quantity = line.one("InvoicedQuantity|CreditedQuantity")
    return fields.item(
        name=line.text("Item/Name") or line.text("Item/Description"),
        qty=quantity.number(),
        unit=fields.unit_of(quantity),
        price=line.number("Price/PriceAmount"),
        base_qty=line.number("Price/BaseQuantity"),
        discount_amount=fields.discount_of(*_adjustments(line)),
        tax_rate=line.number("Item/ClassifiedTaxCategory/Percent")
        or line.number("TaxTotal/TaxSubtotal/TaxCategory/Percent"),
        amount=line.number("LineExtensionAmount"),
    )
