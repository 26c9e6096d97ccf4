"""What dividing a stack of invoices costs, with a simulated model: `python -m bench.splitting`."""

import argparse
import json
import tempfile
from pathlib import Path

import bpe_openai

from tests.support import inbox, jobs
from tests.support.server import Server
from tests.support.simulator import Simulator

# The pages of the invoices in turn, and the lines on a page.
STACKS = [([1], 3), ([1], 20), ([3, 1, 7, 2], 3), ([3, 1, 7, 2], 20)]


def measure(server: Server, simulator: Simulator, count: int, lengths: list[int], lines: int) -> str:
    pages, expected = inbox.stack(count, lengths, lines)
    simulator.calls.clear()
    url, neural = server.upload("stack.pdf", inbox.pdf_of(pages)), jobs.asking(simulator, "OPENAI")["neural"]
    job = server.wait(server.create(source_urls=[url], recipes=["invoice"], neural=neural).id, 600)
    found = {(it.first_page, it.last_page) for it in server.answers_of(job.id)}
    calls = list(filter(inbox.is_dividing, simulator.calls))
    spent = sum(call.input_tokens + call.output_tokens(json.dumps(inbox.clerk(call))) for call in calls)
    share = spent / (job.usage.input_tokens + job.usage.output_tokens - spent)
    whole = sum(it[:2] in found for it in expected)
    return f"| {lengths} | {lines} | {whole} of {len(expected)} | {len(calls)} | {share:.1%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=500)
    count = parser.parse_args().pages
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(Path(folder)) as server,
        Simulator(answer=inbox.clerk) as simulator,
    ):
        encoding = bpe_openai.get_encoding("o200k_base")
        simulator.count_tokens = lambda text: len(encoding.encode(text))
        print("| Pages of an invoice | Lines a page | Whole | Dividing calls | Tokens, of extracting's |")
        for lengths, lines in STACKS:
            print(measure(server, simulator, count, lengths, lines), flush=True)


if __name__ == "__main__":
    main()
