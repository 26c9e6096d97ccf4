"""Whole jobs on providers that misbehave."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Server
from tests.support.simulator import table_rows
from tests.support.simulator_ollama import ollama


def test_an_unknown_model_fails_the_jobs_remaining_calls_unsent(server, simulator):
    simulator.fault = faults.always(faults.unknown_model())
    fields = jobs.asking(simulator, "OPENAI", chunk_budget_tokens=256)
    result = server.run(source_urls=[server.upload("rows.csv", jobs.table(4000))], **fields)
    assert simulator.count <= 32 < len(result.llm) / 2
    assert all("does not serve this model" in row.error for row in result.llm)


def test_a_chinese_table_comes_whole_through_a_small_ollama_window(server, simulator):
    simulator.fault = ollama(3000)
    rows = [{"编号": f"发票{number}", "品名": "不锈钢六角螺栓" * 3} for number in range(200)]
    result = server.run(source_urls=[server.upload("rows.csv", jobs.csv_of(rows))], **jobs.asking(simulator))
    assert (jobs.status_of(result.job), jobs.merged_rows(result)) == ("COMPLETE", rows)


def test_a_chunk_that_times_out_is_halved(tmp_path, simulator):
    simulator.fault = lambda call: faults.never_answer() if len(table_rows(call.chunk)) > 30 else None
    with Server(tmp_path, "service", provider_timeout_seconds=1) as server:
        result = server.run(source_urls=[server.upload("rows.csv", jobs.table(40))], **jobs.asking(simulator))
    assert (jobs.status_of(result.job), jobs.merged_rows(result)) == ("COMPLETE", jobs.records(40))


@pytest.mark.parametrize(
    ("provider", "variable", "path"),
    [
        ("anthropic", "ANTHROPIC_BASE_URL", "/v1/messages"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "/v1beta/models/m:"),
    ],
)
def test_the_command_sends_documents_to_the_companys_gateway(simulator, tmp_path, provider, variable, path):
    (tmp_path / "rows.csv").write_text(jobs.table(2))
    gateway = simulator.base_url.removesuffix("/v1")
    # Should the variable be ignored, the request ends at the simulator, which is no proxy.
    environment = {variable: gateway, f"{provider.upper()}_API_KEY": "gateway-key", "HTTPS_PROXY": gateway}
    command = [Path(sys.executable).parent / "chunkchef", "extract", "rows.csv", "--prompt", "List the rows."]
    subprocess.run([*command, "--model", f"{provider}/m"], cwd=tmp_path, env=environment, check=True)
    [call] = simulator.calls
    assert (call.path.startswith(path), call.key) == (True, "gateway-key")
