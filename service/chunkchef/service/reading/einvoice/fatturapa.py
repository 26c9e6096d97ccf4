"""Italy's FatturaPA, ordinary and simplified. One file may hold a batch of invoices between two parties."""

from decimal import ROUND_HALF_UP, Decimal

from chunkchef.service.reading.einvoice import fields
from chunkchef.service.reading.einvoice.elements import Fields, Stated, XmlNode, amount_of, negated, sum_of

_CREDIT_NOTES = ("TD04", "TD08")
_CENT = Decimal("0.01")
_DISCOUNT = "SC"
# The buyer pays this VAT to the state, not to the supplier.
_SPLIT_PAYMENT = "S"


def invoices_in(root: XmlNode) -> list[Fields]:
    header = root.one("FatturaElettronicaHeader")
    return [_invoice(header, body) for body in root.all("FatturaElettronicaBody")]


def _invoice(header: XmlNode, body: XmlNode) -> Fields:
    general = body.one("DatiGenerali/DatiGeneraliDocumento")
    summaries = body.all("DatiBeniServizi/DatiRiepilogo")
    # A simplified invoice has no summary, and its lines include their tax.
    simplified = [] if summaries else [each for each in body.all("DatiBeniServizi") if each.one("Importo")]
    items = [*map(_item, body.all("DatiBeniServizi/DettaglioLinee")), *map(_simplified_item, simplified)]
    net = sum_of(each.number("ImponibileImporto") for each in summaries)
    taxes = [each.number("Imposta") for each in summaries] or [
        it.number("DatiIVA/Imposta") for it in simplified
    ]
    tax, rounding = sum_of(taxes) if all(taxes) else None, general.number("Arrotondamento")
    added_up = sum_of([net, tax, rounding] if summaries else [each["amount"] for each in items])
    total = general.number("ImportoTotaleDocumento") or added_up
    allowances, charges = _after_tax(general, amount_of(total) - amount_of(added_up), amount_of(added_up))
    for fund in general.all("DatiCassaPrevidenziale"):
        rate, amount = fund.number("AliquotaIVA"), fund.number("ImportoContributoCassa")
        charges += fields.adjustment(fund.text("TipoCassa"), rate, amount)
    withheld = [
        _signed_as(amount_of(total), it.number()) for it in general.all("DatiRitenuta/ImportoRitenuta")
    ]
    withheld += [
        each.number("Imposta") for each in summaries if each.code("EsigibilitaIVA") == _SPLIT_PAYMENT
    ]
    code = general.one("TipoDocumento")
    return {
        "doc_type": fields.doc_type(code, is_credit_note=code.code() in _CREDIT_NOTES),
        "number": general.text("Numero"),
        "date": general.date("Data"),
        "due_date": body.date("DatiPagamento/DettaglioPagamento/DataScadenzaPagamento"),
        "order_reference": body.text("DatiGenerali/DatiOrdineAcquisto/IdDocumento"),
        "supplier": _party(header.one("CedentePrestatore")),
        "buyer": _party(header.one("CessionarioCommittente")),
        "items": items,
        "allowances": allowances,
        "charges": charges,
        "net": net,
        "tax": tax,
        "tax_breakdown": [
            record
            for each in summaries
            for record in fields.tax_at_rate(
                each.number("AliquotaIVA"), each.number("ImponibileImporto"), each.number("Imposta")
            )
        ],
        "total": total,
        "rounding_amount": rounding,
        "prepaid_amount": None,
        "withheld_amount": sum_of(withheld),
        "previous_balance": None,
        "amount_due": _due(body, amount_of(total) - amount_of(sum_of(withheld))),
        "currency": general.text("Divisa"),
        "iban": body.iban("DatiPagamento/DettaglioPagamento/IBAN"),
    }


def _due(body: XmlNode, payable: Decimal) -> Stated | None:
    """Several payments are instalments, or else ways to pay of which the buyer picks one."""
    plans = [
        [each.number() for each in plan.all("DettaglioPagamento/ImportoPagamento")]
        for plan in body.all("DatiPagamento")
    ]
    payments = [payment for plan in plans for payment in plan]
    readings = [sum_of(payments), *map(sum_of, plans), *payments]
    return next((each for each in readings if each and amount_of(each) == payable), readings[0])


def _signed_as(whole: Decimal, part: Stated | None) -> Stated | None:
    """Its element says that it is taken off or added, and some programs write a minus as well."""
    return negated(part) if whole * amount_of(part) < 0 else part


def _party(party: XmlNode) -> Fields:
    ids = party.one("DatiAnagrafici|IdentificativiFiscali") or party
    names = party.one("DatiAnagrafici/Anagrafica") or party.one("AltriDatiIdentificativi") or party
    return {
        "name": names.text("Denominazione") or _joined(" ", names.text("Nome"), names.text("Cognome")),
        "tax_id": _joined("", ids.text("IdFiscaleIVA/IdPaese"), ids.text("IdFiscaleIVA/IdCodice"))
        or ids.text("CodiceFiscale"),
    }


def _joined(between: str, *parts: Stated | None) -> Stated | None:
    given = [part for part in parts if part]
    return Stated(between.join(str(part.value) for part in given), given[-1].element) if given else None


def _after_tax(general: XmlNode, difference: Decimal, base: Decimal) -> tuple[list[Fields], list[Fields]]:
    """Allowances and charges. They are often only for information: then the total does not differ."""
    allowances: list[Fields] = []
    charges: list[Fields] = []
    for each in general.all("ScontoMaggiorazione") if difference else ():
        share = Stated(_in_cents(base * amount_of(each.number("Percentuale")) / 100))
        amount = _signed_as(base, each.number("Importo") or share)
        (allowances if each.code("Tipo") == _DISCOUNT else charges).extend(
            fields.adjustment(None, None, amount)
        )
    difference += amount_of(fields.discount_of(allowances, charges))
    if difference and difference == amount_of(stamp_duty := general.number("DatiBollo/ImportoBollo")):
        charges += fields.adjustment(Stated("Bollo"), None, stamp_duty)
    return allowances, charges


def _item(line: XmlNode) -> Fields:
    qty, price, amount = line.number("Quantita"), line.number("PrezzoUnitario"), line.number("PrezzoTotale")
    discounts = line.all("ScontoMaggiorazione")
    percent = discount = None
    if len(discounts) == 1 and not discounts[0].one("Importo"):
        percent = discounts[0].number("Percentuale")
        percent = percent if discounts[0].code("Tipo") == _DISCOUNT else negated(percent)
    elif discounts:
        # They are for one unit, and each applies to what the one before has left.
        discount = Stated(_in_cents((amount_of(qty) if qty else 1) * amount_of(price) - amount_of(amount)))
    return fields.item(
        name=line.text("Descrizione"),
        qty=qty,
        unit=line.text("UnitaMisura"),
        price=price,
        discount_percent=percent,
        discount_amount=discount,
        tax_rate=line.number("AliquotaIVA"),
        amount=amount,
    )


def _simplified_item(line: XmlNode) -> Fields:
    rate = line.number("DatiIVA/Aliquota")
    return fields.item(name=line.text("Descrizione"), tax_rate=rate, amount=line.number("Importo"))


def _in_cents(amount: Decimal) -> Decimal:
    return amount.quantize(_CENT, ROUND_HALF_UP)
