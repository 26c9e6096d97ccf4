"""Measures copying rows, through a real service.

    python -m bench.copying [DIR] [--only PART] [--speed-up N]

DIR holds longlists/: PDFs, each with its records as JSON. The parts are `tables`, `files` and `scale`.

The model is simulated. It reads only what it is sent, counts o200k tokens, and writes 80 of them a second
after half a second's wait. Its waits are not sat out in full. Each job runs twice, with waits N times
shorter and with none, and its time is the second run's plus N times the longest chain of waits in the first.
"""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpe_openai

from bench import mending_cases
from bench.mending import CARELESS
from bench.mending_cases import Case
from chunkchef.v1.answer_pb2 import ANSWER_STATE_READY
from tests.support import bank_exports
from tests.support.careless import Careless
from tests.support.jobs import asking
from tests.support.server import Server
from tests.support.simulator import Simulator

TOKENS_A_SECOND = 80
FIRST_TOKEN_SECONDS = 0.5
# Dollars a million tokens.
PRICES = {"input": 1, "output": 5}
PROMPT = "Extract every row of the table as a JSON record, in order. Leave out totals."
MAX_SHARE = 0.1
BANK_ROWS = 2_000
SCALED_ROWS = 100_000
MAX_SCALED_COST = 2


@dataclass
class Run:
    exact: int
    is_exact: bool
    is_ready: bool
    calls: int
    copied: int
    dollars: float
    own_seconds: float
    model_seconds: float

    @property
    def seconds(self) -> float:
        return self.own_seconds + self.model_seconds


class Bench:
    def __init__(self, server: Server, simulator: Simulator, speed_up: float) -> None:
        self._server, self._simulator, self._speed_up = server, simulator, speed_up
        encoding = bpe_openai.get_encoding("o200k_base")
        simulator.count_tokens = lambda text: len(encoding.encode_ordinary(text))
        self.misses: list[str] = []

    def run(self, cases: Sequence[Case], model: Any, *, copies: bool, is_timed: bool = True) -> Run:
        # For each call: when it really ended, and the longest chain of simulated waits that it ends.
        chains: list[tuple[float, float]] = []

        def wait(call: Any) -> float:
            seconds = FIRST_TOKEN_SECONDS + call.count_tokens(json.dumps(model(call))) / TOKENS_A_SECOND
            before = max((chain for end, chain in chains if end <= call.time), default=0)
            chains.append((time.monotonic() + seconds / self._speed_up, before + seconds))
            return float(seconds / self._speed_up)

        server, simulator = self._server, self._simulator
        simulator.answer = model
        request = asking(simulator, "DEEPSEEK", prices=PRICES) | {"prompts": [PROMPT], "copy_rows": copies}
        urls = [server.upload(case.name, case.data) for case in cases]
        for simulator.latency in (wait, 0) if is_timed else (0,):
            start = time.monotonic()
            job = server.wait(server.create(source_urls=urls, **request).id, 900)
            own_seconds = time.monotonic() - start
        answers = server.answers_of(job.id, allow_large=True)
        pairs = [
            (json.loads(it.content)["rows"], case.records) for it, case in zip(answers, cases, strict=True)
        ]
        return Run(
            exact=sum(
                one == other for given, right in pairs for one, other in zip(given, right, strict=False)
            ),
            is_exact=all(given == right for given, right in pairs),
            is_ready=all(answer.state == ANSWER_STATE_READY for answer in answers),
            calls=job.usage.model_calls,
            copied=job.usage.rows_copied,
            dollars=job.usage.cost_usd,
            own_seconds=own_seconds,
            model_seconds=max((chain for _, chain in chains), default=0),
        )

    def tables(self, cases: Sequence[Case]) -> None:
        print("| Table | Simulated model | Exact | Copied | Calls | Dollars | Share | Seconds | Share |")
        for case in cases:
            for name, slips in (("faultless", {}), ("careless", CARELESS)):
                model = (
                    bank_exports.model(**slips)
                    if case.read is bank_exports.read
                    else Careless(case.read, **slips)
                )
                off, on = (self.run([case], model, copies=copies) for copies in (False, True))
                cost, seconds = on.dollars / off.dollars, on.seconds / off.seconds
                print(
                    f"| {case.name} | {name} | {on.exact:,} of {len(case.records):,} | {on.copied:,} "
                    f"| {off.calls} → {on.calls} | {off.dollars:.3f} → {on.dollars:.3f} | {cost:.1%} "
                    f"| {off.seconds:.0f} → {on.seconds:.1f} ({on.own_seconds:.1f} ours) | {seconds:.1%} |",
                    flush=True,
                )
                self._require(on.is_exact and on.is_ready, f"{case.name}, {name}: exact and READY")
                self._require(cost <= MAX_SHARE, f"{case.name}, {name}: a tenth of the cost")
                self._require(seconds <= MAX_SHARE, f"{case.name}, {name}: a tenth of the time")

    def files(self) -> None:
        cases = [bank_export(bank_exports.debit_and_credit, 500, seed) for seed in range(12)]
        run = partial(self.run, model=Careless(bank_exports.read), copies=True, is_timed=False)
        together, alone = run(cases), sum(run([case]).dollars for case in cases)
        print(
            f"{len(cases)} files of 500 rows: ${together.dollars:.3f} in one job, ${alone:.3f} in a job each"
        )
        self._require(together.is_exact and together.dollars < alone, "files of one job: exact, and cheaper")

    def scale(self) -> None:
        runs = []
        for rows in (BANK_ROWS, SCALED_ROWS):
            case = bank_export(bank_exports.debit_and_credit, rows)
            runs.append(run := self.run([case], Careless(case.read), copies=True, is_timed=False))
            print(
                f"{rows:,} rows: {run.exact:,} exact, {run.calls} calls, "
                f"${run.dollars:.4f}, {run.own_seconds:.1f} s ours"
            )
            self._require(run.is_exact and run.is_ready, f"{rows:,} rows: exact and READY")
        self._require(runs[1].dollars < MAX_SCALED_COST * runs[0].dollars, "many rows: under twice the cost")

    def _require(self, is_met: bool, goal: str) -> None:
        if not is_met:
            self.misses.append(goal)


def bank_export(style: Any, rows: int, seed: int = 0) -> Case:
    records = bank_exports.transactions(rows, seed)
    data = bank_exports.as_csv(bank_exports.rows_of(records, style))
    return Case(f"{style.__name__}{seed or ''}.csv", data, bank_exports.read, records)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?", metavar="DIR")
    parser.add_argument("--only", choices=("tables", "files", "scale"))
    parser.add_argument("--speed-up", type=float, default=20, metavar="N", help="1 waits in full")
    arguments = parser.parse_args()
    lists = sorted((arguments.folder / "longlists").glob("*.pdf")) if arguments.folder else []
    with (
        TemporaryDirectory() as folder,
        Simulator(record=False) as simulator,
        Server(folder, "service") as server,
    ):
        bench = Bench(server, simulator, arguments.speed_up)
        if arguments.only in (None, "tables"):
            bench.tables(
                mending_cases.long_lists(lists)
                + [bank_export(style, BANK_ROWS) for style in bank_exports.STYLES]
            )
        if arguments.only in (None, "files"):
            bench.files()
        if arguments.only in (None, "scale"):
            bench.scale()
    for miss in bench.misses:
        print(f"MISSED: {miss}")
    return bool(bench.misses)


if __name__ == "__main__":
    sys.exit(main())
