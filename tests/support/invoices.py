"""Small invoices as Markdown, and a simulated model that follows the recipes on them."""

import re
from decimal import Decimal

import msgspec

from chunkchef.client.providers import PROVIDERS
from tests.support.simulator import table_rows


def invoice_text(
    number="0042", supplier="Northwind Ltd", items=(("Bolts", "10.50"), ("Nuts", "20.00")), total="30.50"
):
    rows = "".join(f"| {name} | {amount} |\n" for name, amount in items)
    return (
        f"Invoice: {number}\n\nSupplier: {supplier}\n\n| Item | Amount |\n|---|---|\n{rows}\nTotal: {total}\n"
    )


def long_invoice_text(rows):
    return invoice_text(items=[(f"Part {number}", f"{number}.25") for number in range(rows)])


def read_invoice(call):
    """Reads only the chunk that it is sent, and gives only the fields that the schema has."""

    def printed(label):
        found = re.search(rf"^{label}: (.*)$", call.chunk, re.MULTILINE)
        return found and found[1]

    items = [
        {"name": row.get("Item"), "qty": None, "price": None, "amount": Decimal(row.get("Amount") or 0)}
        for row in table_rows(call.chunk)
    ]
    answer = {
        "doc_type": printed("Invoice") and "invoice",
        "number": printed("Invoice"),
        "date": None,
        "supplier": {"name": printed("Supplier"), "tax_id": None},
        "items": items,
        "total": printed("Total") and Decimal(printed("Total")),
        "currency": None,
    }
    if call.schema:
        answer = {key: answer[key] for key in call.schema["properties"]}
        if item := call.schema.get("$defs", {}).get("Item"):
            answer["items"] = [{key: it[key] for key in item["properties"]} for it in items]
    return msgspec.json.Encoder(decimal_format="number").encode(answer).decode()


def aim_at(monkeypatch, simulator):
    """Leaves the simulator as the only provider that this process and its children have a key for."""
    for provider in PROVIDERS.values():
        for name in provider.key_variables:
            monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", f"key-{simulator.port}")
    monkeypatch.setenv("OPENAI_MODEL", "simulated")
    monkeypatch.setenv("OPENAI_BASE_URL", simulator.base_url)


def sign_in(monkeypatch, server):
    monkeypatch.delenv("CHUNKCHEF_TLS_CA", raising=False)
    monkeypatch.setenv("CHUNKCHEF_SERVER", server.grpc_address)
    monkeypatch.setenv("CHUNKCHEF_API_KEY", server.key)
