"""The files of the mending benchmark, and how a simulated model reads each from the text that it is sent."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tests.support import ledgers
from tests.support.careless import table_records, typed

Records = list[dict[str, Any]]

# For each family of LongListBench whose records are rows: the titles that each field's column may have.
_TITLES = {
    "driver_schedule": {
        "name": ("Driver name", "Driver"),
        "state_licensed": ("State licensed", "State", "Lic. state"),
        "driver_license_number": ("Driver license number", "License no.", "License number"),
        "date_of_birth": ("Date of birth", "DOB"),
    },
    "ifta_mileage": {
        "state": ("Jurisdiction",),
        "identified_miles": ("Identified miles",),
        "unidentified_miles": ("Unidentified miles",),
        "total_miles": ("Total miles",),
    },
    "ifta_tax_summary": {
        "jurisdiction": ("Juris.",),
        "fuel_type": ("Fuel",),
        "total_miles": ("Total mi.",),
        "taxable_miles": ("Taxable mi.",),
        "taxable_gallons": ("Taxable gal.",),
        "gallons_purchased": ("Tax-paid gal.",),
        "net_taxable_gallons": ("Net gal.",),
        "tax_rate": ("Rate",),
        "tax_due_refund": ("Tax due / refund",),
        "surtax_due": ("Surtax",),
        "interest_due": ("Interest",),
        "total_due_refund": ("Total",),
    },
    "vehicle_schedule": {
        "veh_number": ("Veh. no.",),
        "company_vehicle_number": ("Company unit",),
        "plate_number": ("Plate no.",),
        "year": ("Year",),
        "make": ("Make",),
        "model": ("Model",),
        "body_type": ("Body type",),
    },
}
_UNIT = re.compile(r"Unit (\d+) (?:Quarterly|Continued)")
_CLAIM = re.compile(r"\b\d{8}-\d{5}\b")


@dataclass
class Case:
    name: str
    data: str | bytes
    read: Callable[[str], Records]
    records: Records


def own_ledgers(rows: int) -> list[Case]:
    return [
        Case(name, write(records := ledgers.ledger(rows, seed)), read, records)
        for seed, (name, (write, read)) in enumerate(ledgers.FORMATS.items())
    ]


def long_lists(paths: list[Path]) -> list[Case]:
    """Those that a few lines of code can read as a model would."""
    cases = []
    for path in paths:
        records = json.loads(path.with_suffix(".json").read_text())
        for family, titles in _TITLES.items():
            if path.name.startswith(family):
                read = partial(_read_rows, titles, records[0])
                cases.append(Case(path.name, path.read_bytes(), read, records))
        if path.name.startswith("loss_run"):
            read = partial(_recall_claims, {record["claim_number"]: record for record in records})
            cases.append(Case(path.name, path.read_bytes(), read, records))
    return cases


def _read_rows(titles: dict[str, tuple[str, ...]], example: dict[str, Any], text: str) -> Records:
    """`example` shows which fields are strings."""
    records, header, unit = [], [], ""
    lines = text.split("\n")
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        unit = match[1] if (match := _UNIT.search(line)) else unit
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if below.startswith("|--"):
            header = cells
        elif line.startswith("| ") and len(cells) == len(header):
            row = dict(zip(header, cells, strict=True))
            record = {name: row[title] for name, own in titles.items() for title in own if title in row}
            if len(record) == len(titles) and any(cells[1:]) and "total" not in cells[0].lower():
                record = {
                    name: it if type(example[name]) is str else typed(it) for name, it in record.items()
                }
                records.append({"vehicle": unit} | record if "vehicle" in example else record)
    return records


def _recall_claims(claims: dict[str, dict[str, Any]], text: str) -> Records:
    """A claim spans several rows and lines. This model knows each one whose number it is shown."""
    return [claims[number] for number in dict.fromkeys(_CLAIM.findall(text)) if number in claims]


def short_tables() -> Iterator[tuple[Case, str, dict[str, Any]]]:
    """For a small real model: each with its prompt and schema."""
    kinds = {"id": "string", "payee": "string", "qty": "integer", "amount": "number", "date": "string"}
    for seed, (count, names) in enumerate(
        [
            (24, ("id", "amount")),
            (30, ("id", "qty")),
            (16, ("payee", "qty", "amount")),
            (20, ("date", "amount")),
        ]
    ):
        rows = [
            {name: it[name] for name in ("id", "date", "payee", "qty", "amount")}
            for it in ledgers.ledger(count, seed)
        ]
        item = _object({name: {"type": kinds[name]} for name in names})
        records = [{name: row[name] for name in names} for row in rows]
        yield (
            Case(f"table{seed + 1}.csv", ledgers.as_csv(rows), table_records, records),
            f"Extract the {' and '.join(names)} of each entry.",
            _object({"rows": {"type": "array", "items": item}}),
        )


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
