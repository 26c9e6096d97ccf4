"""Small invoices as Markdown, and a simulated model that follows the recipes on them."""

import json
import re
from decimal import Decimal

import msgspec

from chunkchef.client.providers import PROVIDERS
from chunkchef.service.recipes import built_in
from tests.support.simulator import table_rows


def invoice_text(
    number="0042", supplier="Northwind Ltd", items=(("Bolts", "10.50"), ("Nuts", "20.00")), total="30.50"
):
    rows = "".join(f"| {name} | {amount} |\n" for name, amount in items)
    return (
        f"Invoice: {number}\n\nSupplier: {supplier}\n\n| Item | Amount |\n|---|---|\n{rows}\nTotal: {total}\n"
    )


def long_invoice_text(rows):
    items = [(f"Part {number}", f"{number}.25") for number in range(rows)]
    return invoice_text(items=items, total=sum(Decimal(amount) for _, amount in items))


def filled(schema, value):
    """The value, with null or an empty list for each field of the schema that it lacks."""
    if schema["type"] == "array":
        return [filled(schema["items"], each) for each in value or ()]
    if schema["type"] == "object":
        assert (value or {}).keys() <= schema["properties"].keys()
        return {name: filled(field, (value or {}).get(name)) for name, field in schema["properties"].items()}
    return value


def invoice_answer(**fields):
    return filled(json.loads(built_in()["invoice"].response_schema), fields)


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
    answer = invoice_answer(**answer)
    if call.schema:
        answer = {key: answer.get(key) for key in call.schema["properties"]}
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


_NUMBER = {"type": ["number", "null"]}
_ITEM = {"properties": {"name": {"type": "string"}, "qty": _NUMBER, "price": _NUMBER, "amount": _NUMBER}}
INVOICE_SCHEMA = json.dumps(
    {
        "properties": {
            "doc_type": {"enum": ["invoice", "purchase_order"]},
            "items": {"type": ["array", "null"], "items": _ITEM},
            "total": _NUMBER,
        }
    }
)
_LINES = [
    ("Oak desk", 2, 340.0),
    ("Office chair", 4, 129.5),
    ("Desk lamp", 3, 24.9),
    ("Cable tray", 6, 11.25),
    ("Monitor arm", 1, 78.0),
    ("Whiteboard", 1, 152.4),
    ("Paper, A4", 12, 4.35),
    ("Assembly", 5, 46.0),
]
EIGHT_LINES = (
    "# Invoice\n\nNorthwind Office Ltd\n12 Mill Lane, Leeds\nVAT no. GB 123 4567 89\n\n"
    "Invoice no.: INV-2026-0417\nDate: 14 March 2026\n\n"
    "| Description | Qty | Unit price | Amount |\n|---|---|---|---|\n"
    + "".join(f"| {name} | {qty} | {price:,.2f} | {qty * price:,.2f} |\n" for name, qty, price in _LINES)
    + "\nSubtotal: 1,852.80\nVAT 20%: 370.56\nTotal: £2,223.36\n\nPayable within 30 days.\n"
)
EIGHT_LINES_ANSWER = {
    "doc_type": "invoice",
    "number": "INV-2026-0417",
    "date": "2026-03-14",
    "supplier": {"name": "Northwind Office Ltd", "tax_id": "GB123456789"},
    "items": [
        {"name": name, "qty": qty, "price": price, "amount": round(qty * price, 2)}
        for name, qty, price in _LINES
    ],
    "total": 2223.36,
    "currency": "GBP",
}
