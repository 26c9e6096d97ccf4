"""Right answers of many shapes, about lists with many equal rows. Verifying and merging must change none."""

import json
import random
import re
from collections import Counter
from typing import NamedTuple

from chunkchef.service.answers import mending
from tests.support.answers import answers_of, merged, value_of
from tests.support.texts import chunks_of, pipe_table, read_text

NAMES = ["Item", "Colour", "Size", "Price"]
_ROW = re.compile(
    r"(Shirt|Cap|Sock)\W+(?:\w+\W+){0,2}?(red|blue)\W+(?:\w+\W+){0,2}?(small|large)\D+(\d+\.\d\d)"
)


def _objects(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


def _xml(rows):
    lines = ("".join(f"<{name}>{cell}</{name}>" for name, cell in it.items()) for it in _objects(rows))
    return "<?xml version='1.0'?><stock>\n" + "".join(f"<line>{line}</line>\n" for line in lines) + "</stock>"


FORMATS = {
    "list.md": lambda rows: pipe_table(NAMES, rows),
    "list.xml": _xml,
    "list.jsonl": lambda rows: "\n".join(map(json.dumps, _objects(rows))),
    "list.txt": lambda rows: "\n".join(map(" ".join, rows)),
}


class Stock(NamedTuple):
    item: str
    colour: str
    size: str
    price: float


def _priced(row, **more):
    return {"item": row.item, "price": row.price, **more}


def _named(row):
    return [{"name": "Colour", "value": row.colour}, {"name": "Size", "value": row.size}]


# The records that one row gives.
RECORDS = {
    "flat": lambda it: [it._asdict()],
    "two fields": lambda it: [_priced(it)],
    "an array": lambda it: [list(it)],
    "a name": lambda it: [it.item],
    "a price": lambda it: [it.price],
    "an inner object": lambda it: [{"item": it.item, "look": {"colour": it.colour, "size": it.size}}],
    "options": lambda it: [{"item": it.item, "options": [it.colour, it.size]}],
    "a price and options": lambda it: [_priced(it, options=[it.colour, it.size])],
    "a made-up tag": lambda it: [_priced(it, tags=["wear", it.colour])],
    "tags on some": lambda it: [_priced(it, tags=[it.colour, it.size] * (it.colour == "red"))],
    "two lists": lambda it: [_priced(it, colours=[it.colour], sizes=[it.size])],
    "a nested price": lambda it: [{"item": it.item, "prices": [{"size": it.size, "price": it.price}]}],
    "named values": lambda it: [{"item": it.item, "values": _named(it)}],
    "a price and named values": lambda it: [_priced(it, values=_named(it))],
    "a record for each cell": lambda it: [{"item": it.item} | cell for cell in _named(it)],
    "a record for some cells": lambda it: [
        {"item": it.item} | cell for cell in _named(it) if cell["value"] != "large"
    ],
    "only the red": lambda it: [_priced(it)] * (it.colour == "red"),
}
# What one row gives, in a list for each item.
MEMBERS = {
    "prices by item": lambda colour, size, price: price,
    "colours by item": lambda colour, size, price: colour,
    "records by item": lambda colour, size, price: {"price": price, "options": [colour, size]},
}
SHAPES = [*RECORDS, *MEMBERS]


def answer_of(shape, text):
    rows = [Stock(*row[:-1], float(row[-1])) for row in _ROW.findall(text)]
    if shape in RECORDS:
        return {"rows": [record for row in rows for record in RECORDS[shape](row)]}
    groups = {}
    for item, *rest in rows:
        groups.setdefault(item, []).append(MEMBERS[shape](*rest))
    return {"rows": [{"item": item, "members": members} for item, members in groups.items()]}


def _counted(shape, answer):
    records = answer["rows"]
    if shape in MEMBERS:
        records = [[group["item"], member] for group in records for member in group["members"]]
    return Counter(json.dumps(record, default=float) for record in records)


def outcome_of(shape, name, seed):
    """One of "changed" by verifying, "merged wrongly", "flagged" and "right"."""
    chance = random.Random(seed)
    kinds = chance.randint(1, 3)
    columns = (
        ["Shirt", "Cap", "Sock"][:kinds],
        ["red", "blue"],
        ["small", "large"],
        ["4.50", "12.25", "80.75"][:kinds],
    )
    text = FORMATS[name]([[*map(chance.choice, columns)] for _ in range(chance.choice([4, 8, 20, 70]))])
    chunks, is_flagged = chunks_of(read_text(name, text), 256), False
    prompt = "List the red ones." if shape == "only the red" else "List the rows."
    for chunk in chunks:
        subject = mending.Subject(
            prompt=prompt, schema="", packed_excerpt=chunk.excerpt, whole=len(chunks) == 1
        )
        state = mending.begin(subject, json.dumps(right := answer_of(shape, chunk.text)))
        while state.follow_up:
            state = mending.take_reply(subject, state, json.dumps(answer_of(shape, state.follow_up.text)))
        if json.loads(state.content) != right:
            return "changed"
        [verification] = mending.verifications([subject], [state])
        is_flagged |= bool(verification.doubts or verification.rows_left_out)
    whole = value_of(merged(answers_of(chunks, lambda text: answer_of(shape, text))))
    if _counted(shape, whole) != _counted(shape, answer_of(shape, text)):
        return "merged wrongly"
    return "flagged" if is_flagged else "right"
