"""How well dry runs and spend limits hold, with a simulated model: `python -m bench.cost CORPUS`.

The model counts o200k tokens, thinks for a random time, and leaves out some rows. OCR is simulated too,
and gives one line for a scan.
"""

import argparse
import json
import random
import statistics
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpe_openai

from chunkchef.v1.job_service_pb2 import RetryJobRequest
from tests.support import jobs
from tests.support.server import Server
from tests.support.simulator import Simulator, table_rows

PRICES = {"input": 1, "output": 5}
FIGURES = ("model_calls", "input_tokens", "output_tokens", "cost_usd")
_SKIPPED_SHARE = 0.03
_HEADER_SCHEMA = json.dumps(
    {"type": "object", "properties": {name: {"type": "string"} for name in ("title", "second", "last")}}
)


def some_rows(call: Any) -> dict[str, Any]:
    dice = random.Random(call.message)
    return {"rows": [row for row in table_rows(call.chunk) if dice.random() > _SKIPPED_SHARE]}


def header_fields(call: Any) -> dict[str, Any]:
    lines = [line[:80] for line in call.chunk.split("\n") if line.strip()]
    return dict(zip(("title", "second", "last"), (lines[0], lines[:2][-1], lines[-1]), strict=True))


def thinking(most: int) -> Callable[[Any], int]:
    return lambda call: random.Random(call.chunk).randint(most // 10, most)


def missed(estimate: Any, usage: Any) -> list[str]:
    return [
        name
        for name in (*FIGURES, "ocr_pages")
        if not getattr(estimate, name).low <= getattr(usage, name) <= getattr(estimate, name).high
    ]


def check_estimates(server: Server, sources: list[str], **fields: Any) -> str:
    dry_runs = [server.create(source_urls=[url], dry_run=True, **fields) for url in sources]
    real_runs = [server.create(source_urls=[url], **fields) for url in sources]
    estimates = [server.wait(job.id).estimate for job in dry_runs]
    usages = [server.wait(job.id).usage for job in real_runs]
    pairs = [
        (estimate, usage) for estimate, usage in zip(estimates, usages, strict=True) if usage.model_calls
    ]
    misses = [missed(*pair) for pair in pairs]
    low = statistics.median(estimate.cost_usd.low / usage.cost_usd for estimate, usage in pairs)
    high = statistics.median(estimate.cost_usd.high / usage.cost_usd for estimate, usage in pairs)
    return (
        f"every range holds for {misses.count([])} of {len(pairs)} files; the median cost range is "
        f"{low:.2f} to {high:.1f} times the real cost; missed: {dict(Counter(sum(misses, [])))}"  # noqa: RUF017
    )


def capped_job(server: Server, model: Simulator, rows: int, share: float, unit: str) -> dict[str, float]:
    """Caps a job at a share of its whole cost, then finishes it."""
    fields = jobs.asking(model, chunk_budget_tokens=500, prices=PRICES)
    fields["source_urls"] = [server.upload("rows.csv", jobs.table(rows))]

    def used(job: Any) -> float:
        return job.usage.cost_usd if unit == "usd" else job.usage.input_tokens + job.usage.output_tokens

    whole = server.wait(server.create(**fields).id)
    limit = used(whole) * share if unit == "usd" else int(used(whole) * share)
    model.peak = 0
    capped = server.wait(server.create(spend_limit={unit: limit}, **fields).id)
    peak = model.peak
    retry = RetryJobRequest(id=capped.id, api_key="sk-test", spend_limit={unit: limit * 100})
    rest = server.wait(server.jobs.Retry(retry).id)
    assert f"spendLimit.{unit}" in capped.error
    assert jobs.status_of(rest) == "COMPLETE"
    return {
        "share of limit": round(used(capped) / limit, 3),
        "calls at once": peak,
        "calls paid twice": capped.usage.model_calls + rest.usage.model_calls - whole.usage.model_calls,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = parser.parse_args().corpus
    manifest = json.loads((corpus / "manifest.json").read_text(encoding="utf-8"))
    paths = [corpus / each["file"] for each in manifest if not each.get("expect_error")]
    encoding = bpe_openai.get_encoding("o200k_base")
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, Simulator(record=False) as model:
        model.count_tokens = lambda text: len(encoding.encode(text, disallowed_special=()))
        sources = [server.upload(path.name, path.read_bytes()) for path in paths]
        for name, answer, schema, effort, most_thinking in [
            ("every row, no thinking", some_rows, jobs.ROWS_SCHEMA, "none", 0),
            ("three fields, thinking", header_fields, _HEADER_SCHEMA, "", 2_000),
        ]:
            model.answer, model.thinking = answer, thinking(most_thinking)
            fields = jobs.asking(model, "DEEPSEEK", prices=PRICES, reasoning_effort=effort)
            fields["ocr"] = jobs.mistral_ocr(model)
            print(f"{name}: {check_estimates(server, sources, response_schema=schema, **fields)}")
        model.answer, model.thinking = some_rows, thinking(2_000)
        model.latency = lambda call: call.thinking_tokens / 20_000
        for unit, share in [("usd", 0.1), ("usd", 0.5), ("usd", 0.9), ("tokens", 0.5)]:
            print(f"{unit} capped at {share:.0%}: {capped_job(server, model, 8_000, share, unit)}")


if __name__ == "__main__":
    main()
