"""Reads invoices into Pydantic models.

CHUNKCHEF_API_KEY=... OPENAI_API_KEY=... OPENAI_MODEL=... python examples/extract.py examples/invoice.pdf
"""

import os
import sys
from decimal import Decimal

from pydantic import BaseModel, Field

from chunkchef.client import ChunkChefError, Client


class Item(BaseModel):
    name: str
    amount: Decimal | None


class Invoice(BaseModel):
    number: str
    items: list[Item]
    total: Decimal = Field(description="The final total with tax, never a subtotal")


model = f"openai/{os.environ['OPENAI_MODEL']}"
try:
    with Client() as client:
        extraction = client.extract(sys.argv[1:], schema=Invoice, model=model, evidence=True)
except ChunkChefError as error:
    sys.exit(str(error))

for answer in extraction.answers:
    invoice = answer.data
    print(f"{answer.name}: invoice {invoice.number}, {len(invoice.items)} items, total {invoice.total}")
    for note in answer.review:
        print(f"  check {note}")
