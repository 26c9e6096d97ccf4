"""Runs a command's sources through as many jobs as they need, keeping whatever succeeds."""

import signal
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from chunkchef.cli import servers
from chunkchef.cli.progress import Display, showing_progress
from chunkchef.cli.terminal import say
from chunkchef.client import Answer, ChunkChefError, Client, Extraction, File, InputError, JobOptions
from chunkchef.client.options import plan_job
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
    answers: list[Answer[Any]] = field(default_factory=list)
    extractions: list[Extraction[Any]] = field(default_factory=list)
    interrupted: bool = False
    is_kept: bool = True
    """Whether the jobs outlive the command."""


@contextmanager
def running(task: Task) -> Iterator[Outcome]:
    """Yields as soon as the jobs end, so that paid answers are saved before any further wait."""
    request = plan_job(task.prompts, task.schema, task.options).request
    if not task.quiet:
        _say_what_to_expect(task, request)
    with _stopping_as_on_ctrl_c(), _client_for(task, request) as client:
        with showing_progress(task.quiet) as display:
            outcome = _Run(client, task, display).outcome()
        yield outcome
        if request.webhook_url and not task.server:
            for extraction in outcome.extractions:
                _await_webhook(client, extraction.job.id)


def _say_what_to_expect(task: Task, request: v1.CreateJobRequest) -> None:
    if not request.neural:
        if "model" in task.options:
            say("Warning: the model is not asked, and the answer is the text. Add --prompt or --recipe.")
    elif request.neural.type == v1.NeuralClientType.LOCAL and not request.neural.model.endswith(".gguf"):
        say(
            f"On its first use {request.neural.model} is downloaded from Hugging Face: "
            "hundreds of megabytes or more, which can take minutes."
        )


@contextmanager
def _stopping_as_on_ctrl_c() -> Iterator[None]:
    """Otherwise SIGTERM would leave the job running, or the embedded server's files on disk."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _client_for(task: Task, request: v1.CreateJobRequest) -> Iterator[Client]:
    if task.server:
        with Client(task.server, task.api_key) as client:
            yield client
        return
    if task.api_key:
        raise InputError(
            "--api-key is for a ChunkChef server. Add --server, or use --provider-key for a model."
        )
    if request.reuse_job_id or request.idempotency_key:
        option = "--reuse-job-id" if request.reuse_job_id else "--idempotency-key"
        raise InputError(f"{option} needs a server that keeps its jobs. Add --server.")
    neural, ocr = request.neural or v1.NeuralConfig(), request.ocr or v1.OcrConfig()
    typed = [*task.sources, neural.base_url, ocr.base_url, request.webhook_url]
    with (
        servers.embedded_server(
            trusted_urls=[url for url in typed if isinstance(url, str) and url],
            local_model=neural.model if neural.type == v1.NeuralClientType.LOCAL else None,
        ) as (address, key),
        Client(f"grpc://{address}", key, retry_seconds=0) as client,
    ):
        yield client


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
        self._outcome = Outcome(is_kept=bool(task.server))
        self._running_job_id = ""
        self._batch: list[str] = []
        self._waiting: dict[str, None] = {}

    def outcome(self) -> Outcome:
        sources = self._task.sources
        uploads = iter(self._upload([source for source in sources if not isinstance(source, str)]))
        urls = [source if isinstance(source, str) else next(uploads) for source in sources]
        self._waiting = dict.fromkeys(url for url in urls if isinstance(url, str))
        places = set(self._waiting)
        cause = self._run_all()
        answers: dict[str, list[Answer[Any]]] = {
            url: [Answer(name="", problems=(cause,))] for url in self._waiting
        }
        for extraction in self._outcome.extractions:
            for answer in extraction.answers:
                answers.setdefault(_source_of(answer.file, places), []).append(answer)
        self._outcome.answers = answers.pop("", [])
        for source, url in zip(sources, urls, strict=True):
            if isinstance(url, str):
                found = answers.get(url, [])
                self._outcome.answers += [replace(it, name=f"{source}{it.file[len(url) :]}") for it in found]
            else:
                self._outcome.answers.append(Answer(name=str(source), problems=(str(url),)))
        return self._outcome

    def _upload(self, files: list[Path | File]) -> list[str | ChunkChefError]:
        outcomes = self._client.upload_many(files, lambda done: self._display.uploaded(done, len(files)))
        return [it if isinstance(it, ChunkChefError) else it.url for it in outcomes]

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
        options = self._task.options.copy()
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

    def _see(self, job: v1.Job) -> None:
        self._running_job_id = self._running_job_id or job.id  # A later one only combines this one's answers.
        self._display.job(job)

    def _keep(self, extraction: Extraction[Any]) -> None:
        if not extraction.answers and not extraction.skipped:
            failed = (
                Answer[Any](name=url, file=url, problems=(extraction.job.error,)) for url in self._batch
            )
            extraction = replace(extraction, answers=tuple(failed))
        self._outcome.extractions.append(extraction)
        self._running_job_id = ""
        for url in self._batch:
            del self._waiting[url]


def _names_a_job_limit(message: str) -> bool:
    return any(limit in message for limit in JOB_LIMITS)


def _source_of(file: str, urls: set[str]) -> str:
    """A member's `file` is URL#path, and either of the two may hold a # of its own."""
    while file and file not in urls:
        file = file.rpartition("#")[0]
    return file
