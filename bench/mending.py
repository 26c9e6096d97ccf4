"""Measures verifying and mending, through a real service.

    python -m bench.mending [DIR] [--only PART] [--rows N]

DIR holds longlists/: PDFs, each with its records as JSON. The parts are `slips`, `choices`, `sweep`, `alarms`
and `speed`, whose models are simulated, and `real`, which runs only if named and downloads a 3.4 GB model.
"""

import argparse
import json
import re
import sys
from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench import mending_cases, mending_matching
from bench.mending_cases import Case, Records
from chunkchef.v1 import options_pb2
from chunkchef.v1.answer_pb2 import ANSWER_STATE_READY
from tests.support import ledgers
from tests.support.careless import Careless
from tests.support.jobs import asking
from tests.support.server import Server
from tests.support.simulator import Simulator

OUTPUT_PRICE = 5
MIN_EXACT_SHARE = 0.999
MAX_COST_RATIO = 1.5
MAX_CALLS_RATIO = 2
REAL_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

CARELESS = {"skips": 0.03, "misreads": 0.01, "stops_after": 120}
# The first five can be mended. The others must not be READY.
SLIPS: dict[str, dict[str, Any]] = {
    "careless": CARELESS,
    "repeats a row": {"repeats": 0.02},
    "swaps two columns": {"swaps": 0.02},
    "drops a sign": {"drops_sign": 0.1},
    "skips a chunk": {},
    "invents a row": {"invents": 0.01},
    "always skips the same rows": {"skips": 0.01, "is_stubborn": True},
    "always misreads the same digits": {"misreads": 0.01, "is_stubborn": True},
    "always swaps two columns": {"swaps": 1, "is_stubborn": True},
    "always drops the sign": {"drops_sign": 1, "is_stubborn": True},
    "always skips a chunk": {"is_stubborn": True},
}


@dataclass
class Run:
    job_id: str
    records: Records
    is_ready: bool
    is_mended: bool
    calls: int
    follow_ups: int
    cost: int
    content: str
    findings: list[str]


class Bench:
    def __init__(self, server: Server, simulator: Simulator) -> None:
        self._server, self._simulator = server, simulator
        self.misses: list[str] = []

    def require(self, is_met: bool, goal: str) -> None:
        if not is_met:
            self.misses.append(goal)

    def run(self, case: Case, model: Any, mode: str = "MEND", **fields: Any) -> Run:
        self._simulator.answer = model
        server = self._server
        request = asking(self._simulator, "DEEPSEEK") | {"verify": {"mode": f"VERIFY_MODE_{mode}"}} | fields
        job = server.wait(
            server.create(source_urls=[server.upload(case.name, case.data)], **request).id, 3_600
        )
        [answer] = server.answers_of(job.id, allow_large=True)
        return Run(
            job_id=job.id,
            records=json.loads(answer.content).get("rows", []) if answer.is_json else [],
            is_ready=answer.state == ANSWER_STATE_READY,
            is_mended=bool(answer.mended.ByteSize()),
            calls=job.usage.model_calls,
            follow_ups=job.usage.follow_ups,
            cost=job.usage.input_tokens + OUTPUT_PRICE * job.usage.output_tokens,
            content=answer.content,
            findings=[finding.message for finding in answer.findings],
        )

    def slips(self, cases: list[Case], seeds: int) -> None:
        print(f"{'simulated model':<35}exact, off  exact, on      of  wrong but READY   cost  worst")
        faultless = {case.name: self.run(case, Careless(case.read)) for case in cases}
        for case in cases:
            run = faultless[case.name]
            is_unchanged = run.content == self.run(case, Careless(case.read), "OFF").content
            is_met = run.records == case.records and is_unchanged and run.is_ready and not run.follow_ups
            self.require(is_met, f"faultless, {case.name}: {run.follow_ups} follow-ups, {run.findings[:2]}")
        for name, slips in SLIPS.items():
            exact = before = total = wrongly_ready = 0
            ratios = {}
            for case in cases:
                middle = max(map(str, case.records[len(case.records) // 2].values()), key=_digits)
                chunk = {"skips_chunk_with": middle} if "chunk" in name else {}
                costs = []
                for seed in range(seeds if slips is CARELESS else 1):
                    model = Careless(case.read, seed=seed, **slips, **chunk)
                    run = self.run(case, model)
                    exact += _in_order(run.records, case.records)
                    unmended = self.run(case, model, "OFF") if run.is_mended else run
                    before += _in_order(unmended.records, case.records)
                    total += len(case.records)
                    is_wrong = run.is_ready and run.records != case.records
                    wrongly_ready += is_wrong
                    self.require(not is_wrong, f"{name}, {case.name}, seed {seed}: wrong but READY")
                    costs.append(run.cost / faultless[case.name].cost)
                ratios[case.name] = sum(costs) / len(costs)
            worst = max(ratios, key=ratios.__getitem__)
            print(
                f"{name:<34}{before / total:>11.2%}{exact / total:>11.2%}{total:>8,}{wrongly_ready:>17}"
                f"{sum(ratios.values()) / len(ratios):>7.2f}{ratios[worst]:>7.2f} ({worst})"
            )
            if slips is CARELESS:
                self.require(exact >= total * MIN_EXACT_SHARE, f"careless: {MIN_EXACT_SHARE:.1%} exact")
                over = {name: round(ratio, 2) for name, ratio in ratios.items() if ratio > MAX_COST_RATIO}
                self.require(not over, f"careless: cost at most {MAX_COST_RATIO} times, but {over}")

    def choices(self, cases: list[Case]) -> None:
        for prompt, choose in ledgers.CHOICES.items():
            good, most = 0, 0.0
            for case in cases:
                model = Careless(case.read, choose=choose)
                run, plain = (self.run(case, model, mode, prompts=[prompt]) for mode in ("MEND", "OFF"))
                most = max(most, run.calls / plain.calls)
                is_met = (
                    run.is_ready
                    and run.content == plain.content
                    and run.calls <= MAX_CALLS_RATIO * plain.calls
                )
                good += is_met
                self.require(is_met, f"{prompt} {case.name}: {run.calls} calls, {run.findings[:2]}")
            print(f"{prompt:<40}unchanged and READY: {good} of {len(cases)}; calls at most {most:.2f} times")

    def real(self) -> None:
        neural = {
            "type": options_pb2.NEURAL_CLIENT_TYPE_LOCAL,
            "model": REAL_MODEL,
            "max_output_tokens": 2000,
        }
        for case, prompt, schema in mending_cases.short_tables():
            fields = {"neural": neural, "prompts": [prompt], "response_schema": json.dumps(schema)}
            plain = self.run(case, None, "OFF", **fields)
            run = self.run(case, None, reuse_job_id=plain.job_id, **fields)
            counts = [_in_order(it.records, case.records) for it in (plain, run)]
            print(
                f"{case.name:<16}of {len(case.records)}: off {counts[0]} exact in {len(plain.records)}, on "
                f"{counts[1]} in {len(run.records)}; {run.follow_ups} follow-ups; "
                f"{'READY' if run.is_ready else f'{len(run.findings)} findings'}",
                flush=True,
            )


def _digits(text: str) -> int:
    return len(re.findall(r"\d", text)) * (not re.search(r"\d{3}\.|-\d\d-|/", text) or text[0].isalpha())


def _in_order(given: Records, right: Records) -> int:
    """How many of the right records are given exactly, and in order."""
    first, second = ([tuple(sorted(it.items())) for it in records] for records in (given, right))
    return sum(
        block.size for block in SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, nargs="?", metavar="DIR")
    parser.add_argument("--only", choices=("slips", "choices", "sweep", "alarms", "speed", "real"))
    parser.add_argument("--rows", type=int, default=1_000, help="of each ledger")
    parser.add_argument("--seeds", type=int, default=3, help="runs of the careless model on each file")
    arguments = parser.parse_args()
    parts = [arguments.only] if arguments.only else ["slips", "choices", "sweep", "alarms", "speed"]
    lists = sorted((arguments.folder / "longlists").glob("*.pdf")) if arguments.folder else []
    own = mending_cases.own_ledgers(arguments.rows)
    with (
        TemporaryDirectory() as folder,
        Simulator(record=False) as simulator,
        Server(folder, "service", local_models=REAL_MODEL, provider_timeout_seconds=1_800) as server,
    ):
        bench = Bench(server, simulator)
        if "slips" in parts:
            bench.slips(own + mending_cases.long_lists(lists), arguments.seeds)
        if "choices" in parts:
            bench.choices(own)
        if "real" in parts:
            bench.real()
    if "sweep" in parts:
        bench.misses += mending_matching.single_slips()
    if "alarms" in parts:
        bench.misses += mending_matching.alarms(lists)
    if "speed" in parts:
        bench.misses += mending_matching.speed()
    for miss in bench.misses:
        print(f"MISSED: {miss}")
    return bool(bench.misses)


if __name__ == "__main__":
    sys.exit(main())
