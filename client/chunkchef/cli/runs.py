"""Runs a command's sources through as many jobs as they need, keeping whatever succeeds."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from chunkchef.cli import servers
from chunkchef.cli.progress import Display, showing_progress
from chunkchef.cli.terminal import say
from chunkchef.client import (
    Answer,
    ChunkChefError,
    Client,
    Extraction,
    File,
    InputError,
    JobOptions,
    LimitError,
)
from chunkchef.client.requests import create_request
from chunkchef.models.chunkchef import v1

# The server names these settings when a job has too many files or bytes, before any model is asked.
JOB_LIMITS = ("CHUNKCHEF_MAX_JOB_FILES", "CHUNKCHEF_MAX_JOB_BYTES")
CANCELLED_JOB_SECONDS = 10
WEBHOOK_SECONDS = 30
WEBHOOK_PAUSE_SECONDS = 0.05


@dataclass(frozen=True, kw_only=True)
class Task:
    sources: Sequence[str | Path | File]
    prompts: Sequence[str] = ()
    schema: str | None = None
    options: JobOptions
    server: str | None
    api_key: str | None
    quiet: bool = False


@dataclass(kw_only=True)
class Outcome:
    client: Client
    extractions: list[Extraction[Any]] = field(default_factory=list)
    unsent: list[v1.UnsentFile] = field(default_factory=list)
    """Sources that no job has answers for."""
    interrupted: bool = False
    is_dry_run: bool = False
    is_kept: bool = True
    """Whether the jobs outlive the command."""

    @cached_property
    def answers(self) -> list[Answer[Any]]:
        answers = [answer for extraction in self.extractions for answer in extraction.answers]
        for file in self.unsent:
            finding = v1.Finding(kind=v1.FindingKind.PART_UNREAD, message=file.error)
            answers.append(Answer(name=file.name, state=v1.AnswerState.FAILED, findings=(finding,)))
        return answers

    def export(self, format_name: Any) -> bytes:
        job_ids = [extraction.job.id for extraction in self.extractions]
        return self.client.export(job_ids, format_name, unsent_files=self.unsent)


@contextmanager
def running(task: Task) -> Iterator[Outcome]:
    """Yields as soon as the jobs end, so that paid answers are saved before any further wait."""
    request = create_request(task.prompts, task.schema, task.options)
    if not task.quiet:
        say_what_to_expect(request, task.options)
    with stopping_as_on_ctrl_c(), client_for(task.server, task.api_key, request, task.sources) as client:
        with showing_progress(task.quiet) as display:
            outcome = _Run(client, task, display).outcome()
        yield outcome
        if request.webhook_url and not task.server:
            for extraction in outcome.extractions:
                _await_webhook(client, extraction.job.id)


def say_what_to_expect(request: v1.CreateJobRequest, options: JobOptions) -> None:
    if not request.neural:
        if "model" in options:
            say("Warning: the model is not asked, and the answer is the text. Add --prompt or --recipe.")
    elif request.dry_run:
        return
    elif request.neural.type == v1.NeuralClientType.LOCAL and not request.neural.model.endswith(".gguf"):
        say(
            f"On its first use {request.neural.model} is downloaded from Hugging Face: "
            "hundreds of megabytes or more, which can take minutes."
        )


@contextmanager
def stopping_as_on_ctrl_c() -> Iterator[None]:
    """Otherwise SIGTERM would leave the job running, or the embedded server's files on disk."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def client_for(
    server: str | None,
    api_key: str | None,
    request: v1.CreateJobRequest | None = None,
    sources: Sequence[object] = (),
) -> Iterator[Client]:
    with connection_for(server, api_key, request, sources) as connection, Client(**connection) as client:
        yield client


@contextmanager
def connection_for(
    server: str | None,
    api_key: str | None,
    request: v1.CreateJobRequest | None = None,
    sources: Sequence[object] = (),
) -> Iterator[dict[str, Any]]:
    """A client's arguments: for the server, or an embedded one that may do what request and sources need."""
    if server:
        yield {"server": server, "api_key": api_key}
        return
    request = request or v1.CreateJobRequest()
    if api_key:
        raise InputError(
            "--api-key is for a ChunkChef server. Add --server, or use --provider-key for a model."
        )
    if request.reuse_job_id or request.idempotency_key:
        option = "--reuse-job-id" if request.reuse_job_id else "--idempotency-key"
        raise InputError(f"{option} needs a server that keeps its jobs. Add --server.")
    neural, ocr = request.neural or v1.NeuralConfig(), request.ocr or v1.OcrConfig()
    typed = [*sources, neural.base_url, ocr.base_url, request.webhook_url]
    with servers.embedded_server(
        trusted_urls=[url for url in typed if isinstance(url, str) and url],
        local_model=neural.model if neural.type == v1.NeuralClientType.LOCAL else None,
    ) as (address, key):
        yield {"server": f"grpc://{address}", "api_key": key, "retry_seconds": 0}


def _await_webhook(client: Client, job_id: str) -> None:
    """The embedded server stops with the command, so it stays for the first attempt."""
    deadline = time.monotonic() + WEBHOOK_SECONDS
    while (webhook := client.get(job_id).webhook) and not webhook.attempts and time.monotonic() < deadline:
        time.sleep(WEBHOOK_PAUSE_SECONDS)
    if webhook and webhook.state != v1.WebhookState.DELIVERED:
        say(
            f"Warning: the webhook was not delivered ({webhook.last_error}). Use --server to have it retried."
        )


class _Run:
    def __init__(self, client: Client, task: Task, display: Display) -> None:
        self._client = client
        self._task = task
        self._display = display
        self._outcome = Outcome(
            client=client, is_kept=bool(task.server), is_dry_run="dry_run" in task.options
        )
        self._running_job_id = ""
        self._batch: list[str] = []
        self._waiting: dict[str, object] = {}

    def outcome(self) -> Outcome:
        files = [source for source in self._task.sources if not isinstance(source, str)]
        uploads = iter(self._client.upload_many(files, lambda done: self._display.uploaded(done, len(files))))
        for source in self._task.sources:
            if isinstance(source, str):
                self._waiting[source] = source
            elif isinstance(upload := next(uploads), ChunkChefError):
                self._add_unsent(source, str(upload))
            else:
                self._waiting[upload.url] = source
        cause = self._run_all()
        for waiting in self._waiting.values():
            self._add_unsent(waiting, cause)
        return self._outcome

    def _add_unsent(self, source: object, cause: str) -> None:
        name, error = (text.encode(errors="replace").decode() for text in (str(source), cause))
        self._outcome.unsent.append(v1.UnsentFile(name=name, error=error))

    def _run_all(self) -> str:
        """Returns why the sources that are still waiting have no answer."""
        try:
            if self._waiting:
                self._run_batch(list(self._waiting), "")
        except KeyboardInterrupt:
            self._outcome.interrupted = True
            if self._running_job_id:
                job_id = self._running_job_id
                self._keep(self._client.collect(job_id, allow_partial=True, timeout=CANCELLED_JOB_SECONDS))
            return "cancelled"
        except ChunkChefError as error:
            if not self._outcome.extractions:
                raise
            return str(error)
        return ""

    def _run_batch(self, urls: list[str], place: str) -> None:
        """Halving finds the server's limits, whatever they are set to and whatever archives hold."""
        options = self._within_limits()
        if "idempotency_key" in options:
            options["idempotency_key"] += place
        can_halve = len(urls) > 1 and options.get("merge") != "job"
        self._batch, self._running_job_id = urls, ""
        try:
            extraction = self._client.extract(
                urls,
                self._task.prompts,
                schema=self._task.schema,
                allow_partial=True,
                on_progress=self._see,
                **options,
            )
        except InputError as error:
            if not (can_halve and _names_a_job_limit(str(error))):
                raise
        else:
            if not (can_halve and _names_a_job_limit(extraction.job.error)):
                self._keep(extraction)
                return
        middle = len(urls) // 2
        self._run_batch(urls[:middle], f"{place}.0")
        self._run_batch(urls[middle:], f"{place}.1")

    def _within_limits(self) -> JobOptions:
        """A limit is the whole command's, so each job gets what the earlier ones have left."""
        options = self._task.options.copy()
        spent = [spend for extraction in self._outcome.extractions if (spend := extraction.job.spend)]
        if "spend_limit" in options:
            options["spend_limit"] -= sum(spend.usd or 0 for spend in spent)
        if "token_limit" in options:
            options["token_limit"] -= sum(spend.tokens or 0 for spend in spent)
        if spent and min(options.get("spend_limit", 1), options.get("token_limit", 1)) <= 0:
            raise LimitError("earlier files have used up the spend limit")
        return options

    def _see(self, job: v1.Job) -> None:
        self._running_job_id = job.id
        self._display.job(job)

    def _keep(self, extraction: Extraction[Any]) -> None:
        self._outcome.extractions.append(extraction)
        self._running_job_id = ""
        for url in self._batch:
            del self._waiting[url]


def _names_a_job_limit(message: str) -> bool:
    return any(limit in message for limit in JOB_LIMITS)
