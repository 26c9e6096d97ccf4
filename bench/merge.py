"""CPU time of merge and consensus on long lists: `python bench/merge.py`. Exits with 1 if a merge is slow."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from chunkchef.service.answers import ChunkAnswer, judge, merge, vote
from chunkchef.service.documents import Page, RowsById, TextFormat
from chunkchef.service.reading import outline, plain_blocks
from chunkchef.v1.options_pb2 import MergeOptions

RECORDS = 100_000
VOTED_RECORDS = 10_000
ROWS_PER_CHUNK = 200
ROWS_PER_ACCOUNT = 450
MAX_MERGE_SECONDS = 2

ROW_SCHEMA = {
    "type": "object",
    "properties": {"ref": {"type": "string"}, "qty": {"type": "integer"}, "amount": {"type": "number"}},
    "required": ["ref", "date", "text", "qty", "amount"],
}
SCHEMA = json.dumps({"type": "object", "properties": {"items": {"type": "array", "items": ROW_SCHEMA}}})


def record(number: int) -> dict[str, Any]:
    return {
        "ref": f"R{number:06}",
        "date": f"2026-03-{number % 28 + 1:02}",
        "text": f"Spare part {number % 977}",
        "qty": number % 9 + 1,
        "amount": number % 5000 + 0.25,
    }


def as_items(numbers: list[int]) -> dict[str, Any]:
    return {"items": [record(number) for number in numbers]}


def as_accounts(numbers: list[int]) -> dict[str, Any]:
    accounts: dict[int, list[dict[str, Any]]] = {}
    for number in numbers:
        accounts.setdefault(number // ROWS_PER_ACCOUNT, []).append(record(number))
    return {"accounts": [{"account": f"A{account}", "rows": rows} for account, rows in accounts.items()]}


def answers_of(
    numbers: list[int], model: Callable[[list[int]], Any], size: int = ROWS_PER_CHUNK
) -> list[ChunkAnswer]:
    table = plain_blocks.table(
        list(record(0)), ([str(cell) for cell in record(number).values()] for number in numbers)
    )
    index = RowsById(outline.document_of([Page(number=1, blocks=table)], TextFormat.MARKDOWN).blocks)
    answers = []
    for at, start in enumerate(range(0, len(numbers), size)):
        seen = numbers[start : start + size]
        excerpt = index.excerpt(range(start + 1, start + 1 + len(seen)))
        answers.append(
            ChunkAnswer(
                file="list", chunk_index=at, content=json.dumps(model(seen)), packed_excerpt=excerpt.pack()
            )
        )
    return answers


def timed(name: str, work: Callable[[], str], expected: Any, repeats: int = 1) -> float:
    started = time.process_time()
    for _ in range(repeats):
        content = work()
    seconds = (time.process_time() - started) / repeats
    if json.loads(content) != expected:
        sys.exit(f"{name}: the result is wrong")
    print(f"{name:<62}{seconds * 1000:10.2f} ms")
    return seconds


def merged(answers: list[ChunkAnswer], *dedupe_by: str) -> str:
    # Fresh copies, which have parsed nothing yet.
    return merge([replace(answer) for answer in answers], MergeOptions(dedupe_by=dedupe_by), SCHEMA).content


def voted(runs: list[str]) -> str:
    return vote(runs, SCHEMA).content


def misread(every: int, key: str) -> str:
    rows = [record(number) | ({} if number % every else {key: "?"}) for number in range(VOTED_RECORDS)]
    return json.dumps({"items": rows})


def main() -> None:
    distinct, identical = list(range(RECORDS)), [7] * RECORDS
    merges: list[tuple[str, list[int], Any, dict[str, Any], tuple[str, ...]]] = [
        ("", distinct, as_items, {}, ()),
        (", 10 to a chunk", distinct, as_items, {"size": 10}, ()),
        (", dedupeBy", distinct, as_items, {}, ("ref",)),
        (", all identical", identical, as_items, {}, ()),
        (" in accounts", distinct, as_accounts, {}, ()),
        (" in accounts, dedupeBy", distinct, as_accounts, {}, ("account",)),
    ]
    slowest = 0.0
    for name, numbers, model, layout, dedupe_by in merges:
        work = partial(merged, answers_of(numbers, model, **layout), *dedupe_by)
        slowest = max(slowest, timed(f"merge {RECORDS:,} records{name}", work, model(numbers)))

    invoice = answers_of(distinct[:20], as_items)
    answer, expected = invoice[0].content or "", as_items(distinct[:20])
    timed("merge one answer of 20 records", partial(merged, invoice), expected, 1000)
    timed("judge one answer of 20 records", lambda: judge(answer, SCHEMA, True).content, expected, 1000)

    table = as_items(distinct[:VOTED_RECORDS])
    for name, runs in [
        ("3 equal runs", [json.dumps(table)] * 3),
        ("3 runs, 1 row in 100 misread", [misread(100, key) for key in ("ref", "qty", "amount")]),
        ("5 runs, every row misread", [misread(1, key) for key in record(0)]),
    ]:
        timed(f"vote on {VOTED_RECORDS:,} records, {name}", partial(voted, runs), table)
    sys.exit(slowest > MAX_MERGE_SECONDS)


if __name__ == "__main__":
    main()
