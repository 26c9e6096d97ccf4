"""Every kind of single slip, in short and long invoices and statements of every format."""

import copy
import random
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.careless import one_digit_changed
from tests.support.mendings import mended
from tests.support.sweep_files import FORMATS, LAYOUTS
from tests.support.texts import read_file

SIZES = (1, 2, 3, 8, 40)
FAULTS = ("wrong but READY", "false alarm")
GROUPS = ("North", "South")
GOODS = [
    f"{kind} {thing}"
    for kind in ("Steel", "Walnut", "Glass", "Linen", "Copper", "Bamboo", "Marble", "Cotton", "Rubber")
    for thing in ("desk", "lamp", "shelf", "chair", "stand", "cover", "frame", "tray", "stool")
]


@dataclass
class Paper:
    """Labelled values above and below, and the rows of each group. A flat one's group has no name."""

    head: dict
    titles: tuple
    groups: dict
    foot: dict


def invoice(names, chance):
    items = []
    for name in names:
        qty, price = chance.choice([1, 1, 2, 3, 12]), chance.randrange(100, 50_000) / 100
        note = chance.choice([None, "rush", "gift"])
        items.append(
            {"description": name, "note": note, "qty": qty, "price": price, "amount": round(qty * price, 2)}
        )
    net = round(sum(it["amount"] for it in items), 2)
    total = round(net * 1.2, 2)
    lone = {"number": "INV-2041", "date": "2026-03-14", "net": net, "total": total}
    head = {"Invoice no": "INV-2041", "Date": "2026-03-14"}
    foot = {"Subtotal": net, "VAT": round(total - net, 2), "Total": total}
    titles = ("Description", "Note", "Qty", "Price", "Amount")
    return lone, items, Paper(head, titles, {"": [list(it.values()) for it in items]}, foot)


def statement(names, chance):
    items, rows, balance = [], [], 50_000
    for at, name in enumerate(names):
        amount = chance.randrange(100, 50_000) / chance.choice([-100, -100, 100])
        balance, day = round(balance + amount, 2), f"2026-03-{at // 3 + 1:02}"
        items.append({"date": day, "description": name, "amount": amount, "balance": balance})
        rows.append([day, name, *((-amount, None) if amount < 0 else (None, amount)), balance])
    titles = ("Date", "Description", "Debit", "Credit", "Balance")
    return {"account": "GB-4471"}, items, Paper({"Account": "GB-4471"}, titles, {"": rows}, {})


def paper_and_answer(kind, suffix, size, is_nested, chance):
    """A nested one has two groups of `size` rows."""
    lone, items, paper = kind(chance.sample(GOODS, size * (1 + is_nested)), chance)
    answer = lone | {"items": items}
    if is_nested:
        parts = dict(zip(GROUPS, (slice(size), slice(size, None)), strict=True))
        paper.groups = {group: paper.groups[""][part] for group, part in parts.items()}
        answer = lone | {"groups": [{"region": group, "items": items[part]} for group, part in parts.items()]}
    data = (FORMATS | LAYOUTS)[suffix](paper)
    with TemporaryDirectory() as folder:
        path = Path(folder, f"paper.{suffix}")
        path.write_bytes(data.encode() if type(data) is str else data)
        return read_file(path), answer


def schema_of(value):
    """No field is required."""
    if type(value) is dict:
        return {"type": "object", "properties": {key: schema_of(it) for key, it in value.items()}}
    if type(value) is list:
        return {"type": "array", "items": schema_of(value[0])}
    return {"type": ["number" if type(value) in (int, float) else "string", "null"]}


def _lists(answer):
    return [group["items"] for group in answer.get("groups", [answer])]


def _in_record(name, new):
    """`new` gets the old value, that of the record above, and the chance."""

    def slip(answer, items, at, chance):
        if name in items[at]:
            items[at][name] = new(items[at][name], items[at - 1][name], chance)

    return slip


def _in_all_records(name, new):
    def slip(answer, *_):
        for item in (it for items in _lists(answer) for it in items if name in it):
            item[name] = new(item[name])

    return slip


def _lone(name, new):
    return lambda answer, _, __, chance: name in answer and answer.update({name: new(answer, chance)})


def _word_for_a_blank(answer, items, at, chance):
    blanks = [at for at, it in enumerate(items) if it.get("note", "") is None]
    # XML shows no column of notes unless a row has one.
    if 0 < len(blanks) < len(items):
        items[at := chance.choice(blanks)]["note"] = items[at - 1]["note"] or "rush"


def _swapped(answer, items, at, _):
    item, other = items[at], "qty" if "qty" in items[at] else "balance"
    item["amount"], item[other] = item[other], item["amount"]


def _fused(name, step):
    """Two neighbouring rows become one record: the one's, with a value of the other."""

    def slip(_, items, at, __):
        if 0 <= at + step < len(items):
            items[at][name] = items[at + step][name]
            del items[at + step]

    return slip


def _in_the_group_before(answer, items, *_):
    if "groups" in answer:
        _lists(answer)[0].append(items.pop(0))


# Each changes the answer in place. It gets the answer, its last list, a place in that, and the chance.
SLIPS = {
    "skips a row": lambda _, items, at, __: items.pop(at),
    "stops halfway": lambda _, items, *__: items.__delitem__(slice((len(items) + 1) // 2, None)),
    "leaves a list empty": lambda _, items, *__: items.clear(),
    "leaves all lists empty": lambda answer, *_: [items.clear() for items in _lists(answer)],
    "answers {}": lambda answer, *_: answer.clear(),
    "repeats a row": lambda _, items, at, __: items.insert(at, dict(items[at])),
    "invents a row": lambda _, items, at, __: items.insert(
        at, items[at] | {"description": "Widget", "amount": 41.37}
    ),
    "files a row in another group": _in_the_group_before,
    "misreads a digit": _in_record("amount", lambda old, _, chance: one_digit_changed(old, chance)),
    "makes an amount up": _in_record("amount", lambda *_: 777.77),
    "takes the amount above": _in_record("amount", lambda _, above, __: above),
    "turns a sign": _in_record("amount", lambda old, *_: -old),
    "drops all signs": _in_all_records("amount", abs),
    "miscounts": _in_record("qty", lambda old, *_: old + 1),
    "misreads a date": _in_record("date", lambda old, *_: old.replace("-03-", "-08-")),
    "swaps two columns": _swapped,
    "gives null for an amount": _in_record("amount", lambda *_: None),
    "gives null for all amounts": _in_all_records("amount", lambda _: None),
    "gives null for a text": _in_record("description", lambda *_: None),
    "gives null for all texts": _in_all_records("description", lambda _: None),
    "takes the text above": _in_record("description", lambda _, above, __: above),
    "fuses a row with the text above": _fused("description", -1),
    "fuses a row with the text below": _fused("description", 1),
    "fuses a row with the amount above": _fused("amount", -1),
    "fuses a row with the amount below": _fused("amount", 1),
    "makes a text up": _in_record("description", lambda *_: "Widget"),
    "gives a word for a blank": _word_for_a_blank,
    "misreads the total": _lone("total", lambda answer, chance: one_digit_changed(answer["total"], chance)),
    "gives the subtotal for the total": _lone("total", lambda answer, _: answer["net"]),
    "gives null for the total": _lone("total", lambda *_: None),
    "gives null for the number": _lone("number", lambda *_: None),
}
# Rows that a model declines when asked are its choice, unless it took nearly all or none.
_LIKE_A_CHOICE = ("stops halfway", "leaves a list empty", "skips a row")
_FEWEST_ROWS_TO_TELL = 8


def _careful(right):
    """It gives the records of the rows that it is shown, which it knows by their descriptions."""

    def reply(follow_up):
        answer = copy.deepcopy(right)
        for items in _lists(answer):
            items[:] = [it for it in items if it["description"] in follow_up]
        return answer

    return reply


def sweep(formats=FORMATS, sizes=SIZES, seed=0):
    """Yields each slip, its case, and the outcome: "mended", "review" or "wrong but READY".

    A slip is made once, and then also in every follow-up. The slip "none" is "right" or a "false alarm".
    """
    for kind, suffix, size, is_nested in product((invoice, statement), formats, sizes, (False, True)):
        # One record alone does not show how many lines or rows each takes.
        if suffix in LAYOUTS and size == 1:
            continue
        chance = random.Random(f"{seed} {kind.__name__} {suffix} {size} {is_nested}")
        document, right = paper_and_answer(kind, suffix, size, is_nested, chance)
        for schema in ("", schema_of(right)):
            case = f"{kind.__name__}.{suffix} of {size}{' nested' * is_nested}{' with schema' * bool(schema)}"
            ending = mended(document, right, schema=schema)
            yield "none", case, "right" if ending.is_ready and not ending.follow_ups else "false alarm"
            for name, slip in SLIPS.items():
                items = _lists(wrong := copy.deepcopy(right))[-1]
                slip(wrong, items, chance.randrange(size), chance)
                replies = {case: _careful(right), f"{case}, every time": wrong}
                if name in _LIKE_A_CHOICE and (name != "skips a row" or size < _FEWEST_ROWS_TO_TELL):
                    replies.popitem()
                for label, reply in replies.items() if wrong != right else ():
                    ending = mended(document, wrong, reply, schema=schema)
                    ready = "mended" if ending.value == right else "wrong but READY"
                    yield name, label, ready if ending.is_ready else "review"
