"""Small e-invoices, written from the formats' specifications."""

import io
import re

import pikepdf
from reportlab.pdfgen.canvas import Canvas

IBAN, OTHER_IBAN = "DE89370400440532013000", "DE02120300000000202051"


def tag(path, *inside, **attributes):
    """`tag("A/B", 1)` is `<A><B>1</B></A>`. The attributes are the innermost element's."""
    *outer, name = path.split("/")
    written = "".join(f' {key}="{value}"' for key, value in attributes.items())
    xml = f"<{name}{written}>{''.join(map(str, inside))}</{name}>\n"
    return tag("/".join(outer), xml) if outer else xml


def cii_line(number, name, qty, price, amount, *, more="", base_qty="", settlement=""):
    return tag(
        "IncludedSupplyChainTradeLineItem",
        tag("AssociatedDocumentLineDocument", tag("LineID", number), more),
        tag("SpecifiedTradeProduct/Name", name),
        tag(
            "SpecifiedLineTradeAgreement/NetPriceProductTradePrice",
            tag("ChargeAmount", price),
            base_qty and tag("BasisQuantity", base_qty),
        ),
        tag("SpecifiedLineTradeDelivery/BilledQuantity", qty, unitCode="H87"),
        tag(
            "SpecifiedLineTradeSettlement",
            tag("ApplicableTradeTax/RateApplicablePercent", 19),
            settlement,
            tag("SpecifiedTradeSettlementLineMonetarySummation/LineTotalAmount", amount),
        ),
    )


def cii_adjustment(is_charge, amount, reason):
    indicator = tag("ChargeIndicator/Indicator", is_charge)
    return tag("SpecifiedTradeAllowanceCharge", indicator, tag("ActualAmount", amount), tag("Reason", reason))


CII_LINES = cii_line(1, "Bolts &amp; nuts", 500, "12.00", "60.00", base_qty=100) + cii_line(
    2, "Drill", 1, "50.00", "45.00", settlement=cii_adjustment("false", "5.00", "Display model")
)


def cii(number="R-77", code=380, lines=CII_LINES, supplier="Lenz GmbH"):
    """Without lines it has the MINIMUM profile."""
    details = (
        tag("SpecifiedTradeSettlementPaymentMeans/PayeePartyCreditorFinancialAccount/IBANID", IBAN),
        tag(
            "ApplicableTradeTax",
            tag("CalculatedAmount", "19.00"),
            tag("BasisAmount", "100.00"),
            tag("RateApplicablePercent", 19),
        ),
        cii_adjustment("false", "10.00", "Loyalty"),
        cii_adjustment("true", "5.00", "Freight"),
        tag("SpecifiedTradePaymentTerms/DueDateDateTime/DateTimeString", 20260228, format=102),
    )
    sums = (
        tag("TaxBasisTotalAmount", "100.00"),
        tag("TaxTotalAmount", "18.10", currencyID="CHF"),
        tag("TaxTotalAmount", "19.00", currencyID="EUR"),
        tag("GrandTotalAmount", "119.00"),
        lines and tag("LineTotalAmount", "105.00") + tag("TotalPrepaidAmount", "20.00"),
        tag("DuePayableAmount", "99.00"),
    )
    registrations = (("FC", f"201/{len(supplier)}"), ("VA", f"DE81122334{len(supplier) % 10}"))
    return '<?xml version="1.0" encoding="UTF-8"?>\n<!-- <ID>no element</ID> -->\n' + tag(
        "CrossIndustryInvoice",
        tag(
            "ExchangedDocument",
            tag("ID", number),
            tag("TypeCode", code),
            tag("IssueDateTime/DateTimeString", 20260131, format=102),
        ),
        tag(
            "SupplyChainTradeTransaction",
            lines,
            tag(
                "ApplicableHeaderTradeAgreement",
                tag(
                    "SellerTradeParty",
                    tag("Name", supplier),
                    *(tag("SpecifiedTaxRegistration/ID", id_, schemeID=kind) for kind, id_ in registrations),
                ),
                tag("BuyerTradeParty/Name", "Möbel Adler KG"),
                tag("BuyerOrderReferencedDocument/IssuerAssignedID", "B-1"),
            ),
            "<ApplicableHeaderTradeDelivery/>",
            tag(
                "ApplicableHeaderTradeSettlement",
                tag("InvoiceCurrencyCode", "EUR"),
                *(details if lines else ()),
                tag("SpecifiedTradeSettlementHeaderMonetarySummation", *sums),
            ),
        ),
        xmlns="urn:un:unece:uncefact:data:standard:CrossIndustryInvoice:100",
    )


def zugferd_1():
    older = {
        "CrossIndustryInvoice": "CrossIndustryDocument",
        "ExchangedDocument": "HeaderExchangedDocument",
        "SupplyChainTradeTransaction": "SpecifiedSupplyChainTradeTransaction",
        "ApplicableHeaderTrade": "ApplicableSupplyChainTrade",
        "SpecifiedLineTrade": "SpecifiedSupplyChainTrade",
        "(Header|Line)MonetarySummation": "MonetarySummation",
        "RateApplicablePercent": "ApplicablePercent",
        "IssuerAssignedID": "ID",
    }
    note = tag(
        "IncludedSupplyChainTradeLineItem/AssociatedDocumentLineDocument/IncludedNote/Content", "Thanks"
    )
    xml = cii(lines=note + CII_LINES)
    for new, old in older.items():
        xml = re.sub(new, old, xml)
    return xml


def ubl(root="Invoice"):
    """The same invoice as `cii()`."""

    def adjustment(is_charge, amount, reason):
        inside = (
            tag("ChargeIndicator", is_charge),
            tag("AllowanceChargeReason", reason),
            tag("Amount", amount),
        )
        return tag("AllowanceCharge", *inside)

    def line(name, qty, amount, price, more="", kind=f"{root}Line"):
        return tag(
            kind,
            tag("InvoicedQuantity" if root == "Invoice" else "CreditedQuantity", qty, unitCode="H87"),
            tag("LineExtensionAmount", amount),
            more,
            tag("Item", tag("Name", name), tag("ClassifiedTaxCategory/Percent", 19)),
            tag("Price", price),
        )

    part = line("Bit", 1, "9.00", tag("PriceAmount", "9.00"), kind=f"Sub{root}Line")
    sums = {"TaxExclusive": "100.00", "TaxInclusive": "119.00", "Prepaid": "20.00", "Payable": "99.00"}
    return tag(
        root,
        tag("ID", "R-77"),
        tag("IssueDate", "2026-01-31+01:00"),
        tag("DocumentCurrencyCode", "EUR"),
        tag("OrderReference/ID", "B-1"),
        tag(
            "AccountingSupplierParty/Party",
            tag("PartyName/Name", "Lenz Tools"),
            tag("PartyTaxScheme", tag("CompanyID", "201/9"), tag("TaxScheme/ID", "FC")),
            tag("PartyTaxScheme", tag("CompanyID", "DE811223349"), tag("TaxScheme/ID", "VAT")),
            tag("PartyLegalEntity/RegistrationName", "Lenz GmbH"),
        ),
        tag("AccountingCustomerParty/Party/PartyName/Name", "Möbel Adler KG"),
        tag("PaymentMeans/PayeeFinancialAccount/ID", "5050-1055"),
        tag("PaymentMeans", tag("PaymentDueDate", "2026-02-28"), tag("PayeeFinancialAccount/ID", IBAN)),
        adjustment("false", "10.00", "Loyalty"),
        adjustment("1", "5.00", "Freight"),
        tag("TaxTotal/TaxAmount", "18.10", currencyID="CHF"),
        tag(
            "TaxTotal",
            tag("TaxAmount", "19.00", currencyID="EUR"),
            tag(
                "TaxSubtotal",
                tag("TaxableAmount", "100.00"),
                tag("TaxAmount", "19.00"),
                tag("TaxCategory/Percent", 19),
            ),
        ),
        tag("LegalMonetaryTotal", *(tag(f"{name}Amount", amount) for name, amount in sums.items())),
        line("Bolts &amp; nuts", 500, "60.00", tag("PriceAmount", "12.00") + tag("BaseQuantity", 100)),
        line("Drill", 1, "45.00", tag("PriceAmount", "50.00"), adjustment("false", "5.00", "Display") + part),
        xmlns=f"urn:oasis:names:specification:ubl:schema:xsd:{root}-2",
    )


def fattura_body(number, code="TD01", general="", discounts="", price="50.00", tax="22.00", due="122.00"):
    line = {
        "Descrizione": "Consulenza",
        "Quantita": "2.00",
        "PrezzoUnitario": price,
        "PrezzoTotale": "100.00",
    }
    summary = {"AliquotaIVA": "22.00", "ImponibileImporto": f"{float(tax) / 0.22:.2f}", "Imposta": tax}
    head = {"TipoDocumento": code, "Divisa": "EUR", "Data": "2026-01-31", "Numero": number}
    return tag(
        "FatturaElettronicaBody",
        tag("DatiGenerali/DatiGeneraliDocumento", *(tag(*each) for each in head.items()), general),
        tag(
            "DatiBeniServizi",
            tag("DettaglioLinee", *(tag(*each) for each in line.items()), discounts),
            tag("DatiRiepilogo", *(tag(*each) for each in summary.items())),
        ),
        tag("DatiPagamento/DettaglioPagamento/ImportoPagamento", due),
    )


def fattura(*bodies, root="FatturaElettronica"):
    supplier = (
        tag("IdFiscaleIVA", tag("IdPaese", "IT"), tag("IdCodice", "01234567897")),
        tag("Anagrafica", tag("Nome", "Studio"), tag("Cognome", "Alba")),
    )
    buyer = tag("CodiceFiscale", "09876543210"), tag("Anagrafica/Denominazione", "Beta SpA")
    header = (
        tag("CedentePrestatore/DatiAnagrafici", *supplier),
        tag("CessionarioCommittente/DatiAnagrafici", *buyer),
    )
    namespace = {"xmlns:p": "http://ivaservizi.agenziaentrate.gov.it/docs/xsd/fatture/v1.2"}
    return tag(f"p:{root}", tag("FatturaElettronicaHeader", *header), *bodies, **namespace)


PAGE = """Lenz GmbH
Rechnungsnummer: R-77
Datum: 31.01.2026
Bolts & nuts 500 12,00 60,00
Drill 1 50,00 45,00
Loyalty -10,00
Freight 5,00
Netto 100,00
USt 19,00
Gesamtbetrag 119,00
Offen 99,00
IBAN DE89 3704 0044 0532 0130 00 BIC COBADEFF"""


def hybrid(page, *xmls):
    """A PDF with the lines of `page`, in which the XML files are embedded."""
    drawn = io.BytesIO()
    canvas = Canvas(drawn, pagesize=(1400, 850))
    for number, line in enumerate(page.split("\n")):
        canvas.drawString(72, 800 - 30 * number, line)
    canvas.save()
    return embedded(drawn.getvalue(), *xmls)


def embedded(pages, *xmls):
    saved = io.BytesIO()
    with pikepdf.open(io.BytesIO(pages)) as pdf:
        for number, xml in enumerate(xmls):
            pdf.attachments[f"invoice{number}.xml"] = pikepdf.AttachedFileSpec(pdf, xml.encode())
        pdf.save(saved)
    return saved.getvalue()
