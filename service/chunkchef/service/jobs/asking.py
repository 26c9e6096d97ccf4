"""Asks prompts of one document's chunks: the runs, the repair, the vote, and halving what is too long."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from msgspec import structs

from chunkchef.service import answers, chunking
from chunkchef.service.answers import BREAKS_THE_SCHEMA
from chunkchef.service.chunking import Chunk
from chunkchef.service.counts import add_to, total_of
from chunkchef.service.errors import LimitError
from chunkchef.service.jobs.calls import ProviderAccess
from chunkchef.service.jobs.conclusion import Asked
from chunkchef.service.jobs.copying import Copying, Lessons
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import Halving, PlannedDocument, Reply
from chunkchef.service.jobs.replies import ChunkTask, Replies
from chunkchef.service.jobs.running_job import FilePieces
from chunkchef.service.jobs.verifying import Draft, Verifying
from chunkchef.service.providers import Repair
from chunkchef.v1 import options_pb2
from chunkchef.v1.job_pb2 import CreateJobRequest, Usage
from chunkchef.v1.result_pb2 import JOB_LLM_STATUS_COMPLETE, JOB_LLM_STATUS_FAILED, Consensus, LlmResult

MAX_HALVINGS = 6
_RUNS = {
    options_pb2.CONSENSUS_MODE_TWO_RUNS: 2,
    options_pb2.CONSENSUS_MODE_THREE_RUNS: 3,
    options_pb2.CONSENSUS_MODE_FIVE_RUNS: 5,
}


def runs_of(request: CreateJobRequest) -> int:
    return _RUNS.get(request.consensus.mode, 1)


@dataclass(frozen=True, kw_only=True)
class _Judged:
    """One run's last word, with the usage of its repair too."""

    reply: Reply
    errors: tuple[str, ...] = ()


class Asking:
    def __init__(
        self, file_pieces: FilePieces, model: ProviderAccess, request: CreateJobRequest, first_page: int = 0
    ) -> None:
        """`request` has the parts of the document's recipe. `first_page` tells its pieces from others."""
        self._place = f"page{first_page}-" if first_page > 1 else ""
        self._file_pieces = file_pieces
        self._running = file_pieces.running
        self._request = request
        self._runs = runs_of(self._request)
        # Enough to keep the throttle full; a waiting call takes memory.
        self._at_once = 2 * self._running.resources.settings.provider_concurrency // self._runs + 1
        self._replies = Replies(file_pieces, model, request)
        self._verifying = Verifying(self._replies, self._at_once)

    @property
    def calls(self) -> int:
        return self._replies.calls

    @property
    def combine_prompt(self) -> str:
        return self._request.combine_prompt

    async def ask_all(self, document: PlannedDocument, lessons: Lessons) -> list[Asked]:
        """The job's prompts, verified. In the order of prompts, then chunks."""
        beginning = None if self._request.verify.mode == options_pb2.VERIFY_MODE_OFF else document.beginning
        prompts = enumerate(self._request.prompts)
        by_prompt = [self._tasks(at, text, document.chunks, "", beginning) for at, text in prompts]
        if not (self._request.copy_rows and document.chunks):
            return await self.ask([task for tasks in by_prompt for task in tasks])
        copyings = [Copying(self._replies, self._verifying, self._ask_each, document, it) for it in by_prompt]
        groups = await for_each(copyings, lambda copying: copying.drafts(lessons, self._at_once))
        return [_finished(draft) for drafts in groups for draft in drafts]

    async def ask_further(
        self, prompt_index: int, prompt: str, chunks: Sequence[Chunk], step: str
    ) -> list[Asked]:
        """Asks another prompt in the course of one of the job's. Its replies are stored under `step`."""
        return await self.ask(self._tasks(prompt_index, prompt, chunks, f"{step}-", None))

    async def ask(self, tasks: Sequence[ChunkTask]) -> list[Asked]:
        """Tasks in a row with one `prompt_index` are verified together, as the chunks of a document."""
        drafts = await self._ask_each(tasks)
        by_prompt = [list(group) for _, group in groupby(drafts, lambda draft: draft.task.prompt_index)]
        await for_each(by_prompt, self._verifying.file)
        return [_finished(draft) for draft in drafts]

    def _tasks(
        self, prompt_index: int, prompt: str, chunks: Sequence[Chunk], step: str, beginning: str | None
    ) -> list[ChunkTask]:
        return [
            ChunkTask(
                prompt_index=prompt_index,
                prompt=prompt,
                schema=self._request.response_schema,
                path=f"{self._place}{step}{at}",
                chunk=chunk,
                whole=len(chunks) == 1,
                beginning=beginning,
            )
            for at, chunk in enumerate(chunks)
        ]

    async def _ask_each(self, tasks: Sequence[ChunkTask]) -> list[Draft]:
        try:
            self._replies.plan_calls(len(tasks) * self._runs)
        except LimitError as error:
            return [self._failed(task, str(error)) for task in tasks]
        return [draft for group in await for_each(tasks, self._ask, at_once=self._at_once) for draft in group]

    async def _ask(self, task: ChunkTask) -> list[Draft]:
        key = f"halves/{task.prompt_index}/{task.path}"
        halving = self._file_pieces.take(key, Halving) or await self._borrowed_halving(task, key)
        if halving:
            self._running.count_calls_done(self._runs)
        else:
            runs = await for_each(range(self._runs), lambda run: self._ask_run(task, run))
            usage = total_of(Usage, [run.reply.usage for run in runs])
            try:
                halves = await self._halves(task) if any(run.reply.too_long for run in runs) else None
                outcome = halves or await self._answered(task, runs, usage)
            except Exception as error:
                return [self._failed(task, cause_of(error), usage)]
            if isinstance(outcome, Draft):
                await self._verifying.chunk(outcome)
                return [outcome]
            halving = Halving(halves=outcome, usage=usage.SerializeToString())
            self._file_pieces.put(key, halving, self._halving_fingerprint(task))
        drafts = await self._ask_each(
            [
                replace(task, path=f"{task.path}.{side}", chunk=half, whole=False)
                for side, half in enumerate(halving.halves)
            ]
        )
        # The rows must add up to the job, so the first half bears the cost of the uncut chunk.
        add_to(drafts[0].row.usage, Usage.FromString(halving.usage))
        return drafts

    async def _halves(self, task: ChunkTask) -> tuple[Chunk, Chunk] | None:
        if task.path.count(".") >= MAX_HALVINGS:
            return None
        async with self._running.unless_halted():
            return await self._running.resources.checkers.run(self._running.owner, chunking.halve, task.chunk)

    def _halving_fingerprint(self, task: ChunkTask) -> bytes:
        # Halves hold row ids and places, so they fit only the same text at the same place.
        return self._replies.fingerprint(task, "halves", task.chunk.excerpt)

    async def _borrowed_halving(self, task: ChunkTask, key: str) -> Halving | None:
        if not self._file_pieces.lenders:
            return None
        mark = self._halving_fingerprint(task)
        borrowed = await self._file_pieces.borrow(mark, Halving)
        if borrowed:
            borrowed = Halving(halves=borrowed.halves)
            self._file_pieces.put(key, borrowed, mark)
        return borrowed

    async def _ask_run(self, task: ChunkTask, run: int) -> _Judged:
        reply = await self._reply(task, run, None)
        self._running.count_calls_done(1)
        first = await self._judged(task, reply)
        if not (first.errors and reply.emulated):
            return first
        try:
            self._replies.plan_calls(1)
        except LimitError as error:
            second = Reply(error=str(error))
        else:
            second = await self._reply(task, run, Repair(answer=reply.content, errors=first.errors))
            self._running.count_calls_done(1)
        usage = total_of(Usage, [reply.usage, second.usage]).SerializeToString()
        if second.error and self._running.spending and second.error == self._running.spending.refusal:
            # The retry then pays for the repair alone.
            self._replies.store(task, run, "unrepaired", reply)
        if second.error:
            warnings = (*reply.warnings, f"the repair call failed: {second.error}")
            return _Judged(reply=structs.replace(reply, usage=usage, warnings=warnings), errors=first.errors)
        return await self._judged(task, structs.replace(second, usage=usage))

    async def _reply(self, task: ChunkTask, run: int, repair: Repair | None) -> Reply:
        kind = "repair" if repair else "first"
        if stored := self._replies.stored(task, run, kind):
            return stored
        reply = None if repair else await self._borrowed_reply(task, run)
        reply = reply or await self._replies.call(task, repair=repair)
        self._replies.store(task, run, kind, reply)
        return reply

    async def _borrowed_reply(self, task: ChunkTask, run: int) -> Reply | None:
        for kind in ("first", "repair", "unrepaired"):
            reply = await self._replies.borrowed(task, run, kind)
            if reply and (kind == "unrepaired" or not (await self._judged(task, reply)).errors):
                return reply
        return None

    async def _judged(self, task: ChunkTask, reply: Reply) -> _Judged:
        if reply.error:
            return _Judged(reply=reply)
        verdict = await self._replies.verdict(task, reply.content)
        return _Judged(reply=structs.replace(reply, content=verdict.content), errors=verdict.errors)

    async def _answered(self, task: ChunkTask, runs: Sequence[_Judged], usage: Usage) -> Draft:
        good = [run for run in runs if not run.reply.error]
        if not good:
            return self._failed(task, runs[0].reply.error, usage)
        content, errors = good[0].reply.content, good[0].errors
        warnings = [warning for run in good for warning in run.reply.warnings]
        consensus = None
        if len(runs) > 1:
            contents = [None if run.reply.error else run.reply.content for run in runs]
            vote = await self._running.resources.checkers.run(
                self._running.owner, answers.vote, contents, task.schema
            )
            verdict = await self._replies.verdict(task, vote.content)
            content, errors, consensus = verdict.content, verdict.errors, vote.consensus
            warnings += [
                f"a run failed and did not vote: {run.reply.error}" for run in runs if run.reply.error
            ]
            warnings += vote.warnings
        row = LlmResult(
            prompt_index=task.prompt_index,
            status=JOB_LLM_STATUS_COMPLETE,
            content=content,
            warnings=dict.fromkeys(warnings),
            model=good[0].reply.model,
            usage=usage,
            reused=all(run.reply.reused for run in runs),
            consensus=consensus,
        )
        return Draft(task=task, row=row, errors=errors)

    def _failed(self, task: ChunkTask, error: str, usage: Usage | None = None) -> Draft:
        row = LlmResult(
            prompt_index=task.prompt_index,
            status=JOB_LLM_STATUS_FAILED,
            error=error,
            model=self._request.neural.model,
            usage=usage or Usage(),
            consensus=Consensus(runs=self._runs) if self._runs > 1 else None,
        )
        return Draft(task=task, row=row)


def _finished(draft: Draft) -> Asked:
    task, row, errors = draft.task, draft.row, draft.errors
    if not task.whole:
        row.warnings.extend(dict.fromkeys(f"{BREAKS_THE_SCHEMA}: {error}" for error in errors))
    elif task.schema and not row.error:
        row.schema_valid = not errors
        row.schema_errors.extend(errors)
    fault = f"an answer breaks the schema: {errors[0]}" if errors else row.error
    return Asked(chunk=task.chunk, row=row, fault=fault, verification=draft.verification)
