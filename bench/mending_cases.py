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
    "ifta_return_schedule": {
        "jurisdiction": ("Juris.",),
        "surcharge": ("Surch.",),
        "distance_miles": ("Distance",),
        "taxable_distance_miles": ("Taxable distance",),
        "taxable_volume": ("Taxable volume",),
        "tax_paid_volume": ("Tax-paid volume",),
        "net_taxable_volume": ("Net volume",),
        "tax_rate": ("Rate",),
        "tax_due_credit": ("Due / credit",),
        "interest_due": ("Interest",),
        "total_due": ("Total due",),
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
_UNIT_TOTAL = re.compile(r"Unit \d+ total|Total|TOTAL")
# The fields that name a record's group, and how the text names it.
_GROUPS = {
    "vehicle": re.compile(r"Unit (\d+) (?:Quarterly|Continued)"),
    "schedule": re.compile(r"(Quarterly Return \d+)"),
}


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
        # The labels have sums in doubles, such as 11179.849999999999.
        records = json.loads(
            path.with_suffix(".json").read_text(), parse_float=lambda it: round(float(it), 6)
        )
        for family, titles in _TITLES.items():
            if path.name.startswith(family):
                read = partial(_read_rows, titles, records[0])
                cases.append(Case(path.name, path.read_bytes(), read, records))
    return cases


def _read_rows(titles: dict[str, tuple[str, ...]], example: dict[str, Any], text: str) -> Records:
    """`example` shows which fields are strings."""
    records, header, group = [], [], {}
    lines = text.split("\n")
    for line, below in zip(lines, [*lines[1:], ""], strict=True):
        group |= {
            name: match[1] for name, it in _GROUPS.items() if name in example and (match := it.search(line))
        }
        cells = [cell.strip() for cell in line.split("|")[1:-1]]
        if below.startswith("|--"):
            header = cells
        elif line.startswith("| ") and len(cells) == len(header):
            row = dict(zip(header, cells, strict=True))
            record = {name: row[title] for name, own in titles.items() for title in own if title in row}
            if len(record) == len(titles) and any(cells[1:]) and not _UNIT_TOTAL.match(cells[0]):
                record = {
                    name: it if type(example[name]) is str else typed(it or None)
                    for name, it in record.items()
                }
                # A return's totals are a record of their own.
                own_name = {"schedule": cells[0]} if cells[0].startswith("Return Totals") else {}
                records.append(group | own_name | record)
    return records


def short_tables() -> Iterator[tuple[Case, str, dict[str, Any]]]:
    """For a small real model: each with its prompt and schema."""
    kinds = {"id": "string", "payee": "string", "qty": "integer", "amount": "number"}
    tables = [
        (24, ("id", "qty")),
        (20, ("payee", "amount")),
        (30, ("id", "amount")),
        (16, ("id", "payee", "qty", "amount")),
    ]
    for seed, (count, names) in enumerate(tables):
        ledger = ledgers.ledger(count, seed)
        records = [{name: row[name] for name in names} for row in ledger]
        item = _object({name: {"type": kinds[name]} for name in names})
        yield (
            Case(f"table{seed + 1}.csv", ledgers.as_csv(ledger), table_records, records),
            f"Extract the {' and '.join(names)} of each row.",
            _object({"rows": {"type": "array", "items": item}}),
        )


def _object(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }
