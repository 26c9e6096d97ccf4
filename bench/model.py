"""The simulated model of the speed benchmarks, as a process of its own: one record per table row.

It gives ChunkChef and LangExtract the same records, each in the form that it asks for.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tests.support import bank_exports, inbox
from tests.support.simulator import Simulator, table_rows

PEER_MODEL = "langextract"
# It reads a bank export into ISO dates and signed numbers, which take longer to verify than copied cells.
BANK_MODEL = "bank"
# It divides a stack of invoices, and reads each.
CLERK_MODEL = "clerk"


def answer(call: Any) -> dict[str, Any]:
    if call.model == CLERK_MODEL:
        return inbox.clerk(call)
    if call.model == BANK_MODEL:
        # It takes the day to come first, also where a chunk has no date that shows it.
        return {"rows": bank_exports.read(call.chunk, seen_before="31/12/2025")}
    if call.model != PEER_MODEL:
        return {"rows": table_rows(call.chunk)}
    # A record's text is one short cell, which is the cheapest for LangExtract to find again.
    rows = [row for row in table_rows(call.message.rpartition("\nQ: ")[2]) if any(row.values())]
    return {"extractions": [{"row": next(filter(None, row.values())), "row_attributes": row} for row in rows]}


@contextmanager
def running_model(latency_seconds: float) -> Iterator[str]:
    """Yields its base URL."""
    command = [sys.executable, "-m", "bench.model", str(latency_seconds)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


if __name__ == "__main__":
    with Simulator(answer=answer, latency=float(sys.argv[1]), record=False) as simulator:
        print(simulator.base_url, flush=True)
        sys.stdin.read()
