"""E-invoices, mapped to the `invoice` recipe's answer."""

import json
from decimal import Decimal

import pytest

from chunkchef.service.answers.rules import failed_checks
from chunkchef.service.errors import UnreadableError
from chunkchef.service.reading.einvoice import may_be_e_invoice, read_e_invoices
from chunkchef.service.recipes import built_in
from tests.support import books
from tests.support import e_invoices as made
from tests.support.e_invoices import tag

EXPECTED = books.invoice("""{"doc_type": "invoice", "number": "R-77", "date": "2026-01-31",
    "due_date": "2026-02-28", "order_reference": "B-1",
    "supplier": {"name": "Lenz GmbH", "tax_id": "DE811223349"},
    "buyer": {"name": "Möbel Adler KG"}, "items": [
    {"name": "Bolts & nuts", "qty": 500, "unit": "H87", "price": 12.00, "base_qty": 100, "tax_rate": 19,
     "amount": 60.00},
    {"name": "Drill", "qty": 1, "unit": "H87", "price": 50.00, "discount_amount": 5.00, "tax_rate": 19,
     "amount": 45.00}],
    "allowances": [{"reason": "Loyalty", "amount": 10.00}],
    "charges": [{"reason": "Freight", "amount": 5.00}],
    "net": 100.00, "tax": 19.00,
    "tax_breakdown": [{"rate": 19, "taxable_amount": 100.00, "tax_amount": 19.00}],
    "total": 119.00, "prepaid_amount": 20.00, "amount_due": 99.00, "currency": "EUR",
    "iban": "DE89370400440532013000"}""")


def mapped(xml):
    """Each of which has the recipe's fields and passes its checks."""
    assert may_be_e_invoice(xml)
    found = []
    for invoice in read_e_invoices(xml.encode()):
        assert not list(failed_checks(built_in()["invoice"].checks, invoice.content))
        found.append(json.loads(invoice.content, parse_float=Decimal))
        assert found[-1] == books.invoice(invoice.content)
    return found


@pytest.mark.parametrize(
    "xml",
    [made.cii(), made.zugferd_1(), made.ubl(), tag("StandardBusinessDocument", tag("Header"), made.ubl())],
    ids=["CII", "ZUGFeRD 1", "UBL", "Peppol envelope"],
)
def test_each_format_gives_the_same_answer_with_its_digits(xml):
    assert books.encode(mapped(xml)) == books.encode([EXPECTED])


@pytest.mark.parametrize(
    ("xml", "kind"),
    [
        (made.cii(code=381), "credit_note"),
        (made.cii(code=389), "invoice"),
        (made.cii(code=325), "unknown"),
        (made.cii(code=220), "purchase_order"),
        (made.ubl("CreditNote"), "credit_note"),
    ],
    ids=["381", "389", "325", "220", "CreditNote"],
)
def test_the_type_code_tells_a_credit_note(xml, kind):
    assert mapped(xml) == [EXPECTED | {"doc_type": kind}]


@pytest.mark.parametrize(
    ("codes", "group_amount", "names"),
    [
        (("GROUP", "DETAIL"), "105.00", ["Bolts", "Drill"]),
        (("DETAIL", "INFORMATION"), "105.00", ["Kit"]),
        (("", ""), "105.00", ["Bolts", "Drill"]),
        (("", ""), "0.00", ["Kit", "Bolts", "Drill"]),
    ],
)
def test_sub_lines_and_their_group_are_counted_once(codes, group_amount, names):
    outer, inner = (tag("LineStatusReasonCode", code) for code in codes)
    lines = made.cii_line(1, "Kit", 1, group_amount, group_amount, more=outer)
    for number, name, amount in ((2, "Bolts", "60.00"), (3, "Drill", "45.00")):
        lines += made.cii_line(number, name, 1, amount, amount, more=tag("ParentLineID", 1) + inner)
    assert [item["name"] for item in mapped(made.cii(lines=lines))[0]["items"]] == names


def test_the_minimum_profile_has_no_lines_and_implies_what_was_prepaid():
    (invoice,) = mapped(made.cii(lines=""))
    assert (invoice["items"], invoice["total"], invoice["prepaid_amount"]) == ([], 119, 20)


def test_a_fattura_pa_gives_each_of_its_invoices():
    def discount(kind, size):
        return tag("ScontoMaggiorazione", tag("Tipo", "SC"), tag(kind, size))

    fund = tag("DatiCassaPrevidenziale", tag("TipoCassa", "TC22"), tag("ImportoContributoCassa", "4.00"))
    withholding = tag("DatiRitenuta/ImportoRitenuta", "20.00")
    stamp_duty = tag("DatiBollo/ImportoBollo", "2.00")
    bodies = [
        made.fattura_body("1", price="62.50", discounts=discount("Percentuale", "20.00"), general=stamp_duty),
        made.fattura_body("2", price="110", discounts=discount("Percentuale", 50) + discount("Importo", 5)),
        made.fattura_body("3", general=fund + withholding, tax="22.88", due="106.88"),
        made.fattura_body("4", general=stamp_duty + tag("ImportoTotaleDocumento", "124.00"), due="124.00"),
        made.fattura_body("5", general=discount("Importo", 22) + tag("ImportoTotaleDocumento", 100), due=100),
        made.fattura_body("6", code="TD04"),
    ]
    percent, chained, fees, stamped, reduced, credit = mapped(made.fattura(*bodies))
    assert percent["supplier"] == {"name": "Studio Alba", "tax_id": "IT01234567897"}
    assert percent["buyer"] == {"name": "Beta SpA", "tax_id": "09876543210"}
    assert (percent["items"][0]["discount_percent"], percent["total"], percent["charges"]) == (20, 122, [])
    assert chained["items"][0]["discount_amount"] == 120
    assert (fees["charges"][0]["amount"], fees["total"], fees["withheld_amount"]) == (
        4,
        Decimal("126.88"),
        20,
    )
    assert (stamped["charges"][0]["amount"], reduced["allowances"][0]["amount"]) == (2, 22)
    assert (credit["number"], credit["doc_type"]) == ("6", "credit_note")


@pytest.mark.parametrize(
    "plans", [[[122], [122]], [[122, 122]], [[122], [61, 61]], [[22], [100]], [[61, 61]]]
)
def test_ways_to_pay_a_fattura_count_once_and_instalments_add_up(plans):
    paid = [
        tag("DatiPagamento", *(tag("DettaglioPagamento/ImportoPagamento", it) for it in plan))
        for plan in plans
    ]
    body = made.fattura_body("1").replace(
        tag("DatiPagamento/DettaglioPagamento/ImportoPagamento", "122.00"), "".join(paid)
    )
    assert body != made.fattura_body("1")
    assert mapped(made.fattura(body))[0]["amount_due"] == 122


def test_what_a_fattura_takes_off_is_positive_though_written_with_a_minus():
    general = tag("DatiRitenuta/ImportoRitenuta", -20) + tag("ImportoTotaleDocumento", 100)
    general += tag("ScontoMaggiorazione", tag("Tipo", "SC"), tag("Importo", -22))
    (invoice,) = mapped(made.fattura(made.fattura_body("1", general=general, due=80)))
    assert (invoice["withheld_amount"], invoice["allowances"][0]["amount"]) == (20, 22)


def test_a_simplified_fattura_has_lines_with_their_tax():
    head = tag("DatiGenerali/DatiGeneraliDocumento", tag("TipoDocumento", "TD07"), tag("Numero", 9))
    line = tag(
        "DatiBeniServizi", tag("Descrizione", "Pranzo"), tag("Importo", "22.00"), tag("DatiIVA/Imposta", 2)
    )
    xml = made.fattura(tag("FatturaElettronicaBody", head, line, line), root="FatturaElettronicaSemplificata")
    (invoice,) = mapped(xml)
    assert (len(invoice["items"]), invoice["tax"], invoice["total"]) == (2, 4, 44)


def test_each_quote_is_at_its_own_element():
    xml = made.cii()
    (invoice,) = read_e_invoices(xml.encode(), xml)
    for field, before in [
        ("net", "<TaxBasisTotalAmount>"),
        ("tax_breakdown[0].taxable_amount", "<BasisAmount>"),
    ]:
        start, end = invoice.quotes[field].span
        assert (xml[:start].endswith(before), xml[start:end]) == (True, "100.00")


def test_utf_16_is_read():
    (invoice,) = read_e_invoices(made.cii().replace("UTF-8", "UTF-16").encode("utf-16"))
    assert "Möbel" in invoice.content


def test_other_xml_is_no_e_invoice():
    assert read_e_invoices(tag("Invoice/ID", 1).encode()) == []
    assert not may_be_e_invoice("<p>About FatturaElettronica and CrossIndustryInvoice</p>")


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (made.cii()[:-200], "not well-formed"),
        (made.cii().replace("119.00", "119,00"), "GrandTotalAmount in line .* is not a number: '119,00'"),
        (made.cii().replace("20260131", "20260231"), "is not a date"),
        (made.cii(number=""), "has no number"),
        (made.fattura(), "has no number"),
    ],
    ids=range(5),
)
def test_a_broken_e_invoice_says_why(xml, cause):
    with pytest.raises(UnreadableError, match=cause):
        read_e_invoices(xml.encode())


def test_an_entity_is_never_expanded(tmp_path):
    (tmp_path / "own.txt").write_text("R-1")
    for declared in (f'SYSTEM "{(tmp_path / "own.txt").as_uri()}"', '"R-1"'):
        xml = f"<!DOCTYPE Invoice [<!ENTITY own {declared}>]>" + made.ubl().replace("R-77", "&own;")
        with pytest.raises(UnreadableError, match="entities"):
            read_e_invoices(xml.encode())
