"""Writes a data folder with a finished and an unfinished job, for every later version's tests to open.

python -m scripts.keep_data_folder VERSION      (once for each new storage format; never rewrite an old one)
"""

import json
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

from google.protobuf.json_format import MessageToDict

from chunkchef.v1.options_pb2 import MERGE_SCOPE_JOB
from tests.support import jobs
from tests.support import simulator_faults as faults
from tests.support.server import Server, eventually
from tests.support.simulator import Simulator
from tests.support.web import Web

# The unfinished job remembers these. They are below the range that systems hand out by themselves.
PROVIDER_PORT, WEBHOOK_PORT = 28471, 28472
ROWS = jobs.records(60)


def main() -> None:
    with (
        TemporaryDirectory() as folder,
        Simulator(port=PROVIDER_PORT) as simulator,
        Web(port=WEBHOOK_PORT) as web,
        Server(folder, "service") as server,
    ):
        packed = jobs.zip_of(
            {"rows.csv": jobs.csv_of(ROWS), "scan.pdf": jobs.pdf_of("Text", jobs.picture_of("Scan"))}
        )
        fields = jobs.asking(simulator, chunk_budget_tokens=256) | {
            "source_urls": [server.upload("files.zip", packed)],
            "ocr": jobs.mistral_ocr(simulator),
            "response_schema": jobs.ROWS_SCHEMA,
            "evidence": {"enabled": True},
        }
        finished = server.run(**fields)

        # The last row's chunk is halved once, and the half with that row gets no answer.
        overflow = faults.first(1, faults.context_overflow())
        simulator.fault = lambda call: (
            (overflow(call) or faults.never_answer()) if "row-59" in call.chunk else None
        )
        fields["merge"] = {"enabled": True, "scope": MERGE_SCOPE_JOB}
        unfinished = server.create(webhook_url=web.url, webhook_secret="secret", **fields)
        eventually(lambda: sum(bool(call.fault) for call in simulator.calls) == 2)
        progress = server.get(unfinished.id, wait_seconds=3).progress
        assert (progress.files_done, progress.calls_total - progress.calls_done) == (1, 1)
        server.kill()
        (server.data_dir / "chunkchef.db.reserve").unlink()

        facts = {
            "key": server.key,
            "provider_port": PROVIDER_PORT,
            "webhook_port": WEBHOOK_PORT,
            "finished": MessageToDict(finished),
            "unfinished": unfinished.id,
            "unanswered": [call.chunk for call in simulator.calls if call.fault][-1],
            "rows": ROWS,
        }
        Path(folder, "facts.json").write_text(json.dumps(facts))
        with tarfile.open(f"tests/service/data_folders/{sys.argv[1]}.tar.xz", "x:xz") as archive:
            for name in ("facts.json", "data"):
                archive.add(Path(folder, name), name)


if __name__ == "__main__":
    main()
