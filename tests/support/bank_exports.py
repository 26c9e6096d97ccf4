"""Made-up bank exports in the styles that banks use, and how a model reads each from the text it is sent."""

import csv
import io
import random
import re
from datetime import date, timedelta
from functools import partial

from tests.support.careless import Careless
from tests.support.ledgers import PAYEES
from tests.support.simulator import table_rows

_SLASHED = re.compile(r"(\d\d)/(\d\d)/(\d{4})")
_PURPOSES = ("Invoice", "Order", "Contract", "Delivery")


def transactions(count, seed=0):
    """In the order of their dates, from the 1st of a month, so that the first dates are ambiguous."""
    chance = random.Random(seed)
    return [
        {
            "date": str(date(2026, 3, 1) + timedelta(days=at * 90 // count)),
            "text": f"{chance.choice(PAYEES)} {chance.choice(_PURPOSES)} {chance.randint(10_000, 99_999)}",
            "amount": chance.randint(100, 400_000) / chance.choice((100, -100, -100)),
        }
        for at in range(count)
    ]


def day_first(record):
    return "/".join(reversed(record["date"].split("-")))


def english(amount):
    return f"{abs(amount):,.2f}"


def german(amount):
    return english(amount).translate(str.maketrans(",.", ".,"))


def debit_and_credit(record, _share):
    amount = english(record["amount"])
    sides = {"Debit": amount, "Credit": ""} if record["amount"] < 0 else {"Debit": "", "Credit": amount}
    return {"Date": day_first(record), "Text": record["text"], **sides}


def trailing_minus(record, _share):
    amount = german(record["amount"]) + "-" * (record["amount"] < 0)
    return {"Date": day_first(record), "Text": record["text"], "Amount": amount}


def side_in_a_column(record, _share):
    side = "DR" if record["amount"] < 0 else "CR"
    return {"Date": record["date"], "Text": record["text"], "Amount": english(record["amount"]), "Side": side}


def style_changes_halfway(record, share):
    amount = "-" * (record["amount"] < 0) + (english if share < 0.5 else german)(record["amount"])
    return {"Date": record["date"], "Text": record["text"], "Amount": amount}


STYLES = (debit_and_credit, trailing_minus, side_in_a_column, style_changes_halfway)


def rows_of(records, style):
    return [style(record, at / len(records)) for at, record in enumerate(records)]


def as_csv(rows):
    writer = csv.DictWriter(written := io.StringIO(), rows[0])
    writer.writeheader()
    writer.writerows(rows)
    return written.getvalue()


def amount_of(cell):
    return int(re.sub(r"\D", "", cell)) / (-100 if "-" in cell else 100)


def read(text, seen_before=""):
    """It takes 03/04/2026 for the 4th of March unless the text has a date that shows otherwise."""
    is_day_first = any(int(first) > 12 for first, _, _ in _SLASHED.findall(seen_before + text))
    layout = r"\3-\2-\1" if is_day_first else r"\3-\1-\2"
    records = []
    for row in table_rows(text):
        cell = row.get("Amount") or row.get("Debit") or row.get("Credit")
        if row.get("Date") and cell:
            sign = -1 if row.get("Debit") or row.get("Side") == "DR" else 1
            when = _SLASHED.sub(layout, row["Date"])
            records.append({"date": when, "text": row["Text"], "amount": sign * amount_of(cell)})
    return records


def model(**slips):
    """Asked again about a few rows, it still sees the dates of their chunk."""
    return lambda call: Careless(partial(read, seen_before=call.chunk), **slips)(call)
