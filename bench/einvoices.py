"""Sends a folder's e-invoices to a server with no model, and holds each answer against its XML.

    python -m bench.einvoices ../shared/einvoices

The expected values are taken from the XML by patterns of this file's own, not by the service's mapping.
"""

import json
import re
import sys
import tempfile
from decimal import Decimal
from html import unescape
from pathlib import Path
from typing import Any

import pikepdf

from chunkchef.v1.answer_pb2 import Answer
from chunkchef.v1.answer_service_pb2 import GetAnswerRequest
from tests.support.jobs import verdict_of
from tests.support.server import Server

# Each is the text of the last element of a chain, in which each comes somewhere after the one before.
CII = {
    "number": "(?:Header)?ExchangedDocument ID",
    "date": "IssueDateTime DateTimeString",
    "supplier": "SellerTradeParty Name",
    "buyer": "BuyerTradeParty Name",
    "net": "TaxBasisTotalAmount",
    "total": "GrandTotalAmount",
    "amount_due": "DuePayableAmount",
    "names": "SpecifiedTradeProduct Name",
    "amounts": "IncludedSupplyChainTradeLineItem LineTotalAmount",
}
UBL = {
    "number": "ID",
    "date": "IssueDate",
    "supplier": "AccountingSupplierParty RegistrationName",
    "buyer": "AccountingCustomerParty RegistrationName",
    "net": "TaxExclusiveAmount",
    "total": "TaxInclusiveAmount",
    "amount_due": "PayableAmount",
    "names": "Item Name",
    "amounts": "(?:Invoice|CreditNote)Line LineExtensionAmount",
}
FATTURA_PA = {
    "number": "Numero",
    "date": "Data",
    "supplier": "CedentePrestatore Denominazione",
    "buyer": "CessionarioCommittente Denominazione",
    "net": "ImponibileImporto",
    "amount_due": "ImportoPagamento",
    "names": "Descrizione",
    "amounts": "PrezzoTotale",
}


def xml_of(path: Path) -> str:
    if path.suffix == ".xml":
        return path.read_text("utf-8")
    with pikepdf.open(path) as pdf:
        files = [
            each.get_file().read_bytes() for name, each in pdf.attachments.items() if name.endswith(".xml")
        ]
    return files[0].decode() if files else ""


def stated(xml: str) -> list[dict[str, list[str]]]:
    xml = re.sub(r"<!--.*?-->|\r", "", xml, flags=re.DOTALL)
    head, *bodies = xml.split("<FatturaElettronicaBody>")
    chains = FATTURA_PA if bodies else CII if "CrossIndustry" in xml else UBL

    def texts(chain: str, within: str) -> list[str]:
        pattern = ".*?".join(rf"<(?:\w+:)?{name}(?:\s[^>]*)?>" for name in chain.split()) + "([^<]*)"
        return [unescape(text).strip() for text in re.findall(pattern, within, re.DOTALL)]

    return [{name: texts(chain, head + body) for name, chain in chains.items()} for body in bodies or [""]]


def mistakes(answer: Answer, expected: dict[str, list[str]]) -> list[str]:
    got: dict[str, Any] = json.loads(answer.content, parse_float=Decimal)
    sign = -1 if got["doc_type"] == "credit_note" else 1
    pairs = {
        "number": (got["number"], expected["number"][0]),
        "date": (got["date"].replace("-", ""), expected["date"][0].replace("-", "")),
        "names": ([item["name"] for item in got["items"]], expected["names"]),
        "amounts": (
            [sign * item["amount"] for item in got["items"] if item["amount"] is not None],
            [*map(Decimal, expected["amounts"])],
        ),
    }
    pairs |= {
        name: (got[name]["name"], expected[name][0]) for name in ("supplier", "buyer") if expected[name]
    }
    for name in expected.keys() & {"net", "total", "amount_due"}:
        pairs[name] = (sign * got[name], Decimal(expected[name][0]))
    return [f"{name} is {ours}, not {theirs}" for name, (ours, theirs) in pairs.items() if ours != theirs]


def main(paths: list[Path]) -> int:
    invoices = wrong = on_pages = of_pdfs = 0
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder)) as server:
        for path in paths:
            if not (xml := xml_of(path)):
                continue
            job = server.create(
                source_urls=[server.upload(path.name, path.read_bytes())], recipes=["invoice"]
            )
            server.wait(job.id)
            for answer, expected in zip(server.answers_of(job.id), stated(xml), strict=True):
                # Only a model could give the lines of a profile that has none.
                verdict = ("READY",) if expected["names"] else ("INCOMPLETE", "PART_FAILED")
                faults = mistakes(answer, expected) if answer.content else []
                faults += [each.message for each in answer.findings] if verdict_of(answer) != verdict else []
                invoices, wrong = invoices + 1, wrong + bool(faults)
                if path.suffix == ".pdf":
                    cited = server.answers.GetAnswer(GetAnswerRequest(id=answer.id)).citations
                    on_pages, of_pdfs = (
                        on_pages + sum(it.HasField("box") for it in cited),
                        of_pdfs + len(cited),
                    )
                print(
                    path.name,
                    verdict_of(answer)[0],
                    *faults,
                    *(f"({it})" for it in answer.warnings),
                    sep="  ",
                )
    print(f"{invoices - wrong} of {invoices} invoices are exact and in the expected state")
    print(f"{on_pages} of the PDFs' {of_pdfs} citations are to a printed page, the rest to the XML")
    return int(bool(wrong) or not invoices)


if __name__ == "__main__":
    found = [path for name in sys.argv[1:] for path in sorted(Path(name).iterdir())]
    sys.exit(main([path for path in found if path.suffix in (".pdf", ".xml")]))
