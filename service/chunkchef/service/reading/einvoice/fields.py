"""The parts of the `invoice` recipe's answer that the formats have in common."""

from collections.abc import Sequence

from chunkchef.service.reading.einvoice.elements import Fields, Stated, XmlNode, amount_of, negated, sum_of

# The document types of UNTDID 1001 that EN 16931 reads as credit notes.
_CREDIT_NOTES = frozenset(
    {"81", "83", "261", "262", "296", "308", "381", "396", "420", "458", "502", "503", "532"}
)
# An order and a pro forma invoice, which are not booked.
_NO_INVOICES = {"105": "purchase_order", "220": "purchase_order", "325": "unknown"}


def doc_type(code: XmlNode, *, is_credit_note: bool = False) -> Stated:
    is_credit_note = is_credit_note or code.code() in _CREDIT_NOTES
    return Stated("credit_note" if is_credit_note else _NO_INVOICES.get(code.code(), "invoice"), code.element)


def item(
    *,
    name: Stated | None,
    amount: Stated | None,
    tax_rate: Stated | None,
    qty: Stated | None = None,
    unit: Stated | None = None,
    price: Stated | None = None,
    base_qty: Stated | None = None,
    discount_percent: Stated | None = None,
    discount_amount: Stated | None = None,
) -> Fields:
    return {
        "name": name,
        "qty": qty,
        "unit": unit,
        "price": price,
        "base_qty": None if amount_of(base_qty) in (0, 1) else base_qty,
        "discount_percent": discount_percent,
        "discount_amount": discount_amount,
        "tax_rate": tax_rate,
        "amount": amount,
    }


def unit_of(quantity: XmlNode) -> Stated | None:
    return Stated(code) if (code := quantity.attribute("unitCode")) else None


def adjustment(reason: Stated | None, tax_rate: Stated | None, amount: Stated | None) -> list[Fields]:
    """An allowance or a charge, if it has an amount."""
    return [{"reason": reason, "tax_rate": tax_rate, "amount": amount}] if amount else []


def listed_or_total(listed: list[Fields], total: Stated | None) -> list[Fields]:
    """A small profile states only the sum of its allowances or charges."""
    return listed or adjustment(None, None, total if amount_of(total) else None)


def discount_of(allowances: Sequence[Fields], charges: Sequence[Fields]) -> Stated | None:
    return sum_of([*(each["amount"] for each in allowances), *(negated(each["amount"]) for each in charges)])


def tax_at_rate(rate: Stated | None, taxable: Stated | None, tax: Stated | None) -> list[Fields]:
    return [{"rate": rate, "taxable_amount": taxable, "tax_amount": tax}] if tax else []


def in_currency(amounts: Sequence[XmlNode], currency: str) -> list[XmlNode]:
    """The tax may be stated once more, in the currency that it is accounted in."""
    return [each for each in amounts if each.attribute("currencyID").upper() in (currency, "")]
