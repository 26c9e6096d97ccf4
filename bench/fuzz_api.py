"""A seeded Schemathesis run against a server of its own on loopback: no 5xx, no reply that breaks OpenAPI.

Schemathesis holds other libraries back, so it lives in an environment of its own:

    python -m venv /tmp/fuzz && /tmp/fuzz/bin/pip install schemathesis
    python -m bench.fuzz_api /tmp/fuzz/bin/schemathesis
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from chunkchef.v1.account_service_pb2 import ListKeysRequest
from tests.support.server import Server
from tests.support.simulator import Simulator

HOOKS = Path(__file__).resolve().with_name("fuzz_hooks.py")
INVOICE = HOOKS.parents[1] / "examples" / "invoice.pdf"
CHECKS = "not_a_server_error,content_type_conformance,response_schema_conformance,unsupported_method"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("schemathesis", help="the Schemathesis program")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--max-examples", default="50")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Simulator() as simulator, Server(Path(folder)) as server:
        finished = server.run(
            source_urls=[server.upload(INVOICE.name, INVOICE.read_bytes())],
            prompts=["List the rows."],
            neural={
                "type": "NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE",
                "model": "m",
                "base_url": simulator.base_url,
            },
            merge={"enabled": True},
            evidence={"enabled": True},
        )
        environment = os.environ | {
            "SCHEMATHESIS_HOOKS": str(HOOKS),
            "FUZZ_SERVER_URL": server.http_url,
            "FUZZ_SIMULATOR_URL": simulator.base_url,
            "FUZZ_KEY": server.key,
            "FUZZ_KEY_ID": server.accounts.ListKeys(ListKeysRequest()).keys[0].id,
            "FUZZ_JOB_ID": finished.job.id,
            "FUZZ_FILE": str(INVOICE),
            "NO_PROXY": "*",
        }
        command = [
            *(arguments.schemathesis, "run", f"{server.http_url}/openapi.json"),
            *("--header", f"Authorization: Bearer {server.key}", "--checks", CHECKS),
            *("--seed", arguments.seed, "--max-examples", arguments.max_examples),
        ]
        status = subprocess.run(command, env=environment, cwd=folder, check=False).returncode
        print(f"The simulated provider answered {simulator.count} calls.")
        faults = [line for line in server.log.splitlines() if '"level": "error"' in line]
        print(f"The server logged {len(faults)} errors.", *faults, sep="\n")
        return status or bool(faults)


if __name__ == "__main__":
    sys.exit(main())
