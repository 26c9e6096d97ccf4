import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.request import urlopen

import pytest

from chunkchef.service.providers import TooLongError
from tests.support import simulator_faults as faults
from tests.support.simulator import table_rows
from tests.support.simulator_callers import TABLE, TABLE_ANSWER, endpoint_at, question


def test_rows_are_read_under_their_own_tables_header():
    text = "# Title\n\n| a | b |\n|---|---|\n| 1 \\| 2 |  |\n\nWords\n\n|  | c |\n|---|---|\n| 3 | - |"
    assert table_rows(text) == [{"a": "1 | 2", "b": None}, {"column_1": "3", "c": "-"}]


async def test_it_cuts_off_only_past_the_given_rows(sim, ask):
    sim.fault = faults.always(faults.cut_off(rows=2))
    assert (await ask()).content == TABLE_ANSWER
    with pytest.raises(TooLongError):
        await ask(chunk=f"{TABLE}\n| washer | 9 |")


async def test_it_runs_as_a_process_and_counts_calls(providers, ledger):
    command = [sys.executable, "-m", "tests.support.simulator"]
    with subprocess.Popen(
        command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            running = SimpleNamespace(base_url=process.stdout.readline().strip())
            assert (await providers.ask(endpoint_at(running), question(), ledger)).content == TABLE_ANSWER
            with urlopen(running.base_url.replace("/v1", "/stats")) as stats:
                assert json.load(stats)["calls"] == 1
        finally:
            process.terminate()
    assert process.returncode == 0
