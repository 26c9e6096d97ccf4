"""Random lists in every text format, cut by the real chunker and read by simulated models of many habits.

Each model sees only a chunk's text. The merged answer must hold each row of the list exactly once.
"""

import json
import random
import re
from collections import Counter

from chunkchef.service.chunking import halve
from tests.support.answers import answers_of, merged, value_of
from tests.support.texts import chunks_of, read_text

PEOPLE = ["Ann", "Bob", "Cyd", "Dee"]
ITEMS = ["Taxi", "Lunch", "Hotel", "Stamps"]
NAMES = ["Person", "Item", "Price"]
WORDINGS = ["travel", "Travel costs", "trip", "business travel"]

_ROW = re.compile(
    rf"\b({'|'.join(PEOPLE)})\b\W+(?:\w+\W+){{0,2}}?({'|'.join(ITEMS)})\b\W+(?:\w+\W+){{0,2}}?(\d+\.\d\d)"
)
_DEPOT = re.compile(r"(?i)depot\W+(D\d+)")


def _pipes(rule):
    def write(rows):
        return "\n".join([f"| {' | '.join(NAMES)} |", rule, *(f"| {' | '.join(row)} |" for row in rows)])

    return lambda depots: "\n\n".join(f"## Depot {name}\n\n{write(rows)}" for name, rows in depots)


def _csv(depots):
    blocks = ([f"Depot {name},,", *map(",".join, rows)] for name, rows in depots)
    return "\n".join([",".join(NAMES), *(line for block in blocks for line in block)])


def _html(depots):
    def row(cells, tag):
        return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"

    tables = (
        f"<h2>Depot {name}</h2><table>{row(NAMES, 'th')}{''.join(row(it, 'td') for it in rows)}</table>"
        for name, rows in depots
    )
    return f"<html><body>{''.join(tables)}</body></html>"


def _xml(gap):
    def line(row):
        fields = (f"<{name}>{cell}</{name}>" for name, cell in zip(NAMES, row, strict=True))
        return f"<line>{gap}{gap.join(fields)}{gap}</line>"

    def write(depots):
        parts = (f'<site depot="{name}">{gap.join(map(line, rows))}</site>' for name, rows in depots)
        return f'<?xml version="1.0"?><costs>{gap.join(parts)}</costs>'

    return write


def _objects(rows):
    return [dict(zip(NAMES, row, strict=True)) for row in rows]


def _flat(depots):
    return [row for _, rows in depots for row in rows]


FORMATS = {
    "tight.md": _pipes("|---|---|---|"),
    "spaced.md": _pipes("| --- | --- | --- |"),
    "list.csv": _csv,
    "list.html": _html,
    "indented.xml": _xml("\n  "),
    "one-line.xml": _xml(""),
    "list.json": lambda depots: json.dumps(
        [{"depot": name, "lines": _objects(rows)} for name, rows in depots]
    ),
    "list.jsonl": lambda depots: "\n".join(map(json.dumps, _objects(_flat(depots)))),
    "lines.txt": lambda depots: "\n".join(" ".join(row) for row in _flat(depots)),
    "paragraphs.txt": lambda depots: "\n\n".join("{} took {} at {}".format(*row) for row in _flat(depots)),
    "columns.txt": lambda depots: "\n".join(
        ["PERSON  ITEM      PRICE", "------  ------  -------"]
        + ["{:<8}{:<8}{:>7}".format(*row) for row in _flat(depots)]
    ),
}
WITHOUT_DEPOTS = {"list.jsonl", "lines.txt", "paragraphs.txt", "columns.txt"}


def _record(row, **more):
    return {"person": row[1], "item": row[2], "price": float(row[3]), **more}


def _grouped(rows, name, at):
    groups = {}
    for row in rows:
        groups.setdefault(row[at], []).append({k: v for k, v in _record(row).items() if k != name})
    return [{name: key, "lines": lines} for key, lines in groups.items()]


MODELS = {
    "copies": lambda rows, rng: {"items": [_record(row) for row in rows]},
    "sorts": lambda rows, rng: {"items": [_record(row) for row in sorted(rows, key=lambda row: row[3])]},
    "shuffles": lambda rows, rng: [_record(row) for row in rng.sample(rows, len(rows))],
    "renames its list": lambda rows, rng: {rng.choice(["items", "rows"]): [_record(row) for row in rows]},
    "words a category anew": lambda rows, rng: [_record(row, kind=rng.choice(WORDINGS)) for row in rows],
    "numbers its records": lambda rows, rng: [_record(row, no=at) for at, row in enumerate(rows, 1)],
    "fills other fields": lambda rows, rng: [
        _record(row, no=at, **{rng.choice(["note", "kind"]): "x"}) for at, row in enumerate(rows, 1)
    ],
    "adds the label": lambda rows, rng: [_record(row, depot=row[0]) for row in rows],
    "adds tags": lambda rows, rng: [_record(row, tags=["cost", row[2]]) for row in rows],
    "nests the price": lambda rows, rng: [
        {"person": row[1], "item": row[2], "lines": [{"price": float(row[3])}]} for row in rows
    ],
    "groups by person": lambda rows, rng: {"people": _grouped(rows, "person", 1)},
    "sorts its groups": lambda rows, rng: _grouped(sorted(rows, key=lambda row: row[1]), "person", 1),
    "nests under labels": lambda rows, rng: {"depots": _grouped(rows, "depot", 0)},
    "sorts its labels": lambda rows, rng: _grouped(
        sorted(rows, key=lambda row: row[0] or "")[::-1], "depot", 0
    ),
}


def rows_in(text):
    """Each row with the depot that was last named above it."""
    found = sorted([*_DEPOT.finditer(text), *_ROW.finditer(text)], key=lambda match: match.start())
    depot, rows = None, []
    for match in found:
        if match.re is _DEPOT:
            depot = match[1]
        else:
            rows.append((depot, *match.groups()))
    return rows


def _leaf_records(value, inherited=()):
    if type(value) is list:
        return [record for item in value for record in _leaf_records(item, inherited)]
    own = (*inherited, *((key, value[key]) for key in ("depot", "person", "item", "price") if key in value))
    lists = [item for key, item in value.items() if type(item) is list and key != "tags"]
    return _leaf_records(lists, own) if lists else [frozenset(own)]


def fault_of(seed):
    """What is wrong with the merge of this seed's list; nothing if it is exact."""
    rng = random.Random(seed)
    name, habit = list(FORMATS)[seed % len(FORMATS)], rng.choice(list(MODELS))
    depots = []
    for number in range(rng.randint(1, 4)):
        rows = []
        for _ in range(rng.choice([1, 5, 30])):
            row = (rng.choice(PEOPLE), rng.choice(ITEMS), rng.choice(["4.50", "12.00", "80.25"]))
            rows += [row] * rng.choice([1, 1, 1, 1, 1, 1, 2, 3, 25])
        depots.append((f"D{number + 10}", rows))
    budget = rng.choice([256, 400, 1000])
    chunks = chunks_of(read_text(name, FORMATS[name](depots)), budget)
    chunks = [half for chunk in chunks for half in (rng.random() < 0.2 and halve(chunk)) or [chunk]]
    model = MODELS[habit]
    result = merged(answers_of(chunks, lambda text: model(rows_in(text), rng)))
    truth = [(None if name in WITHOUT_DEPOTS else depot, *row) for depot, rows in depots for row in rows]
    got, right = (Counter(_leaf_records(value)) for value in (value_of(result), model(truth, rng)))
    if got != right or result.conflicts or result.merge_incomplete:
        return (
            f"seed {seed}, {name}, a model that {habit}: {(right - got).total()} lost, "
            f"{(got - right).total()} extra, {len(result.conflicts)} conflicts"
        )
    return None
