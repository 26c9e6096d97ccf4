"""The parts of the mending benchmark that need no service: single slips, false alarms, and CPU time."""

import json
import random
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from bench.evidence import cpu_seconds, read
from bench.mending_cases import Records
from chunkchef.service.answers import mending
from chunkchef.service.chunking import Chunk, cut
from chunkchef.service.documents import Document, Excerpt
from chunkchef.service.grounding.paths import field_steps
from chunkchef.service.jobs.pieces import BEGINNING_CHARS
from chunkchef.service.jobs.planning import HOSTED_BUDGET
from tests.support import ledgers, sweep
from tests.support.careless import Careless, one_digit_changed
from tests.support.invoices import EIGHT_LINES, EIGHT_LINES_ANSWER, INVOICE_SCHEMA
from tests.support.texts import document_of, read_text

MAX_FLAGGED_SHARE = 0.005
MIN_CAUGHT_SHARE = 0.98
CHANGED_SHARE = 0.05
SEEDS = range(4)
MAX_INVOICE_MS = 1
MAX_THOUSAND_MS = 60


def _subject(document: Document, chunk: Chunk | None = None, schema: str = "") -> mending.Subject:
    return mending.Subject(
        prompt="List the records.",
        schema=schema,
        packed_excerpt=chunk.excerpt if chunk else Excerpt(document.blocks).pack(),
        beginning=document.text[:BEGINNING_CHARS],
        whole=chunk is None,
    )


def single_slips() -> list[str]:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    misses = []
    for slip, case, outcome in sweep.sweep():
        counts[slip][outcome] += 1
        if outcome in sweep.FAULTS:
            misses.append(f"{slip}, {case}: {outcome}")
    for slip, outcomes in counts.items():
        print(f"{slip:<36}{dict(sorted(outcomes.items()))}")
    print(f"{'all':<36}{dict(sum(counts.values(), Counter()))}")
    print("Records that are not one row each (no target):")
    for layout in sweep.LAYOUTS:
        outcomes = list(sweep.sweep([layout]))
        faults = Counter(slip for slip, _, outcome in outcomes if outcome in sweep.FAULTS)
        print(f"{layout:<16}{faults.total():>4} faults in {len(outcomes)}: {dict(faults.most_common())}")
    return misses


def alarms(paths: list[Path]) -> list[str]:
    """Gives each whole document its right answer, then answers with one number in twenty records changed."""
    misses = []
    print(f"{'right answers':<32}{'records flagged':>18}{'rows asked':>12}{'changed numbers flagged':>26}")
    for path in paths:
        records: Records = json.loads(path.with_suffix(".json").read_text())
        subject = _subject(read(path, ocr=False))
        state = mending.begin(subject, json.dumps(records))
        flagged = len({field_steps(doubt.field)[0] for doubt in state.doubts})
        caught = changed = 0
        for chance in map(random.Random, SEEDS):
            wrong, places = _with_changes(records, chance)
            doubted = {field_steps(it.field) for it in mending.begin(subject, json.dumps(wrong)).doubts}
            caught, changed = caught + len(places & doubted), changed + len(places)
        shares = f"{flagged} of {len(records)}", f"{caught} of {changed}"
        print(f"{path.stem:<32}{shares[0]:>18}{len(state.left_out):>12}{shares[1]:>26}")
        if flagged > len(records) * MAX_FLAGGED_SHARE or state.left_out:
            misses.append(f"{path.stem}: false alarms, such as {state.doubts[:2]}")
        if caught < changed * MIN_CAUGHT_SHARE:
            misses.append(f"{path.stem}: {MIN_CAUGHT_SHARE:.0%} of changed numbers flagged")
    return misses


def _with_changes(records: Records, chance: random.Random) -> tuple[Records, set[tuple[int, str]]]:
    wrong, places = [dict(record) for record in records], set()
    for at in chance.sample(range(len(records)), round(len(records) * CHANGED_SHARE)):
        if names := [name for name, value in records[at].items() if _is_number(value)]:
            name = chance.choice(names)
            wrong[at][name] = one_digit_changed(wrong[at][name], chance)
            places.add((at, name))
    return wrong, places


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) or (
        type(value) is str and value.lstrip("$").replace(",", "").isdigit()
    )


def speed() -> list[str]:
    subject, content = (
        _subject(document_of(EIGHT_LINES), schema=INVOICE_SCHEMA),
        json.dumps(EIGHT_LINES_ANSWER),
    )
    assert not mending.begin(subject, content).follow_up
    figures = {
        "an invoice of eight lines": (
            cpu_seconds(lambda: [mending.begin(subject, content) for _ in range(100)]) * 10,
            MAX_INVOICE_MS,
        )
    }
    for name in ("ledger.csv", "ledger.xml", "ledger.txt"):
        write, read_records = ledgers.FORMATS[name]
        document = read_text(name, write(ledgers.ledger(5_000)))
        asked = [
            (_subject(document, chunk), json.dumps(Careless(read_records).answer(chunk.text)))
            for chunk in cut(document, HOSTED_BUDGET)
        ]
        seconds = cpu_seconds(lambda asked=asked: [mending.begin(*each) for each in asked])
        figures[f"1,000 records of {name}"] = seconds * 1_000 / 5, MAX_THOUSAND_MS
    for what, (milliseconds, _) in figures.items():
        print(f"verifying {what}: {milliseconds:.1f} ms of CPU")
    return [f"{what}: at most {most} ms" for what, (took, most) in figures.items() if took > most]
