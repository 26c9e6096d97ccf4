"""Gives a credit note's amounts one sign, however they are printed: the opposite of an invoice's.

The model gives signs as printed, since only those can be verified and a later chunk does not show the type.
"""

from decimal import Decimal

from chunkchef.service.answers.values import dump, load
from chunkchef.service.grounding.paths import Value
from chunkchef.v1.result_pb2 import MergedResult

_Record = dict[str, Value]

# Each is turned on its own, as some credit notes print a minus only before their total.
_TOTALS = ("net", "tax", "total", "prepaid_amount", "withheld_amount", "amount_due")
# These may have either sign on an invoice, so they follow the total.
_CORRECTIONS = ("rounding_amount", "previous_balance")
_LIST_AMOUNTS = (
    ("items", "amount"),
    ("items", "discount_amount"),
    ("allowances", "amount"),
    ("charges", "amount"),
    ("tax_breakdown", "taxable_amount"),
    ("tax_breakdown", "tax_amount"),
)


def sign_credit_note(merged: MergedResult) -> None:
    """Changes `merged`, if it is the `invoice` recipe's answer for a credit note."""
    if "credit_note" not in merged.merged_json:
        return
    note = load(merged.merged_json)
    if type(note) is not dict or note.get("doc_type") != "credit_note":
        return
    if _number(note, "total") > 0:
        for name in _CORRECTIONS:
            _negate(note, name)
    for name in _TOTALS:
        _make_negative([note], name)
    for name, amount in _LIST_AMOUNTS:
        _make_negative(_records(note, name), amount)
    for item in _records(note, "items"):
        if _number(item, "qty") < 0:
            _negate(item, "qty")
        if _number(item, "price") * (_number(item, "amount") or -1) < 0:
            _negate(item, "price")
    unmerged = merged.content.removeprefix(merged.merged_json)
    merged.merged_json = dump(note)
    merged.content = merged.merged_json + unmerged


def _records(note: _Record, name: str) -> list[_Record]:
    listed = note.get(name)
    return [each for each in listed if type(each) is dict] if type(listed) is list else []


def _number(record: _Record, name: str) -> Decimal:
    return Decimal(record[name] if type(record.get(name)) in (int, Decimal) else 0)


def _make_negative(records: list[_Record], name: str) -> None:
    """Their sum, that is: a fee among refunds keeps the other sign."""
    if sum(_number(record, name) for record in records) > 0:
        for record in records:
            _negate(record, name)


def _negate(record: _Record, name: str) -> None:
    if number := _number(record, name):
        record[name] = number.copy_negate()
