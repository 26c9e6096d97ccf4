"""Whatever a follow-up returns, no right value is lost and no unprinted value is added."""

import random

import pytest

from tests.support import ledgers
from tests.support.careless import Careless
from tests.support.mendings import mended
from tests.support.texts import read_text

JUNK = [
    None,
    True,
    0,
    -1,
    12.34,
    "",
    "T1",
    "2031-01-01",
    "word " * 20,
    [],
    {},
    [[]],
    [1, "a"],
    {"id": {"a": [7]}},
]


def any_record(rows, chance):
    record = dict(chance.choice(rows))
    for _ in range(chance.choice([0, 0, 1, 1, 2, 6])):
        key, other = chance.choice(ledgers.FIELDS), chance.choice(rows)
        match chance.randrange(6):
            case 0:
                record.pop(key, None)
            case 1:
                record[key] = other[key]
            case 2:
                record[key] = record.get(chance.choice(ledgers.FIELDS))
            case 3:
                record["extra"] = "made up"
            case _:
                record[key] = chance.choice(JUNK)
    return record


def any_reply(rows, chance):
    records = [any_record(rows, chance) for _ in range(chance.choice([0, 1, 5, 40]))]
    if chance.random() < 0.3:
        key, junk = chance.choice(ledgers.FIELDS), chance.choice(JUNK)
        records = [row | {key: junk} for row in rows]
    if chance.random() < 0.2:
        records.insert(0, chance.choice(JUNK))
    forms = [{"rows": records}] * 5 + [
        records,
        {"other": records},
        {"rows": [{"group": "A", "rows": records}]},
    ]
    return chance.choice([*forms, {"rows": chance.choice(JUNK)}, {"rows": dict(enumerate(records))}, "{"])


@pytest.mark.parametrize("name", ["ledger.csv", "ledger.xml", "ledger.txt"])
@pytest.mark.parametrize("seed", range(60))
def test_no_reply_makes_an_answer_worse(name, seed):
    chance = random.Random(seed)
    write, read = ledgers.FORMATS[name]
    rows = ledgers.ledger(chance.choice([6, 12, 30]), seed)
    document = read_text(name, write(rows))
    slips = {slip: chance.choice([0, 0.1]) for slip in ("misreads", "repeats", "invents", "drops_sign")}
    first = Careless(read, skips=0.2, stops_after=chance.choice([None, 5]), seed=seed, **slips).answer(
        document.text
    )
    before = first["rows"]
    [(key, after)] = mended(document, first, lambda _: any_reply(rows, chance)).value.items()
    assert key == "rows"

    right = [row for row in rows if row in before]
    kept = [record for record in after if record in right]
    assert [record for at, record in enumerate(kept) if record not in kept[:at]] == right
    for record in (record for record in after if record not in before):
        # It is a row's right record, or an old one with some of that row's values in place of wrong ones.
        assert record in rows or any(
            all(
                record[name] in (old[name], row[name])
                and (old[name] != row[name] or record[name] == row[name])
                for name in row
            )
            for old in before
            for row in rows
            if record.keys() == row.keys()
        )
        assert after.count(record) == 1
