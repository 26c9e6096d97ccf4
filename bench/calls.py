"""Times the calls on an ended job through each interface, with an instant simulated model.

python -m bench.calls      prints a Markdown table of wall times
"""

import json
import urllib.request
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

from bench.model import running_model
from bench.speed import fields
from bench.sweep import INTERFACES, ROW_COUNTS, Sweep, heading, line, seconds
from chunkchef.models.chunkchef import v1
from chunkchef.v1 import answer_service_pb2 as answers_pb
from chunkchef.v1 import job_service_pb2 as pb
from tests.support import jobs
from tests.support.backends import Deployment

FIELD = "rows[0].amount"
# In the order of INTERFACES; None where an interface lacks the call.
Ways = tuple[Callable[[], object] | None, ...]


class EndedJob:
    def __init__(self, sweep: Sweep, rows: int) -> None:
        self.sweep, self.server, self.client = sweep, sweep.server, sweep.client
        self.file = self.server.upload("table.csv", jobs.table(rows))
        self.id = self.server.run(source_urls=[self.file], **fields(sweep.model)).job.id
        [answer] = self.server.answers_of(self.id, allow_large=True)
        self.answer_id, self.etag = answer.id, answer.etag

    def bytes_of(self, path: str) -> bytes:
        headers = {"Authorization": f"Bearer {self.server.key}"}
        with urllib.request.urlopen(
            urllib.request.Request(self.server.http_url + path, None, headers)
        ) as reply:
            return reply.read()

    def listing(self) -> Ways:
        return (
            lambda: self.server.answers_of(self.id, allow_large=True),
            lambda: self.sweep.http(f"/v1/jobs/{self.id}/answers?allowLarge=true"),
            lambda: self.client.list_answers(self.id),
            lambda: self.sweep.command("answers", "list", self.id),
        )

    def getting(self) -> Ways:
        return (
            lambda: self.server.answers.GetAnswer(
                answers_pb.GetAnswerRequest(id=self.answer_id, allow_large=True)
            ),
            lambda: self.sweep.http(f"/v1/answers/{self.answer_id}?allowLarge=true"),
            lambda: self.client.get_answer(self.answer_id),
            lambda: self.sweep.command("answers", "get", self.answer_id),
        )

    def correcting(self) -> Ways:
        """Each call sets the value to the etag, so that it changes something."""

        def request() -> dict[str, Any]:
            changes = [{"field": FIELD, "value": json.dumps(self.etag)}]
            return {"etag": self.etag, "changes": changes, "allow_large": True, "omit_citations": True}

        def grpc() -> None:
            correction = answers_pb.CorrectAnswerRequest(id=self.answer_id, **request())
            self.etag = self.server.answers.Correct(correction).etag

        def http() -> None:
            body = json.dumps(request()).encode()
            self.etag = self.sweep.http(f"/v1/answers/{self.answer_id}/correct", body)["etag"]

        def sdk() -> None:
            answer = v1.Answer(id=self.answer_id, etag=self.etag)
            self.etag = self.client.correct(answer, {FIELD: self.etag}).etag

        def cli() -> None:
            change = ("set", FIELD, json.dumps(self.etag))
            self.sweep.command("answers", "correct", self.answer_id, "--etag", self.etag, *change)
            self.etag = self.server.answers_of(self.id, omit_content=True)[0].etag

        return grpc, http, sdk, cli

    def exporting(self, suffix: str) -> Ways:
        output = self.sweep.deployment.folder / f"export.{suffix}"
        return (
            lambda: self.server.export(self.id, suffix.upper()),
            lambda: self.bytes_of(f"/v1/jobs/{self.id}/export?format=EXPORT_FORMAT_{suffix.upper()}"),
            lambda: self.client.export(self.id, suffix),
            lambda: self.sweep.command("jobs", "result", self.id, "-o", output),
        )

    def blocks(self) -> Ways:
        return (
            lambda: self.server.jobs.ListBlocks(pb.ListBlocksRequest(id=self.id)),
            lambda: self.sweep.http(f"/v1/jobs/{self.id}/blocks"),
            lambda: self.client.list_blocks(v1.ListBlocksRequest(id=self.id)),
            None,
        )

    def downloading(self) -> Ways:
        return (
            lambda: list(self.server.jobs.Download(pb.DownloadRequest(id=self.id))),
            lambda: self.bytes_of(f"/v1/jobs/{self.id}/file"),
            lambda: self.client.download(self.id, self.file),
            None,
        )

    def retrying(self) -> Ways:
        def grpc() -> None:
            job = self.server.jobs.Retry(pb.RetryJobRequest(id=self.id, api_key="key"))
            self.server.result(self.server.wait(job.id).id)

        def http() -> None:
            job = self.sweep.http(f"/v1/jobs/{self.id}/retry", b'{"apiKey": "key"}')
            self.sweep.http(f"/v1/jobs/{job['id']}?waitSeconds=60")
            self.sweep.http(f"/v1/jobs/{job['id']}/result")

        return (
            grpc,
            http,
            lambda: self.client.collect(self.client.retry(self.id, provider_key="key").id),
            lambda: self.sweep.command("jobs", "retry", self.id, "--provider-key=key"),
        )


CALLS: dict[str, Callable[[EndedJob], Ways]] = {
    "`ListAnswers`": EndedJob.listing,
    "`GetAnswer`, with citations": EndedJob.getting,
    "`Correct`": EndedJob.correcting,
    "`Export`, CSV": lambda job: job.exporting("csv"),
    "`Export`, xlsx": lambda job: job.exporting("xlsx"),
    "`Export`, JSON Lines": lambda job: job.exporting("jsonl"),
    "`ListBlocks`": EndedJob.blocks,
    "`Download`": EndedJob.downloading,
    "`Retry`, to its result": EndedJob.retrying,
}


def cell(ways: Ways) -> str:
    return " / ".join(f"{seconds(way, 3) * 1000:,.0f}" if way else "-" for way in ways)


def main() -> None:
    with TemporaryDirectory() as folder, Deployment(folder) as deployment, running_model(0) as model:
        sweep = Sweep(deployment, model)
        ended = [EndedJob(sweep, rows) for rows in ROW_COUNTS]
        heading(f"ms: {' / '.join(INTERFACES)}", *(f"{count:,} rows" for count in ROW_COUNTS))
        for title, ways_of in CALLS.items():
            line(title, *(cell(ways_of(job)) for job in ended))


if __name__ == "__main__":
    main()
