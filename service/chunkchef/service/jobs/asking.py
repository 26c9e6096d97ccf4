"""Asks one prompt of one file's chunks: the runs, the repair, the vote, and halving what is too long."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from msgspec import structs

from chunkchef.service import answers, chunking
from chunkchef.service.answers import BREAKS_THE_SCHEMA, Verdict
from chunkchef.service.chunking import Chunk
from chunkchef.service.counts import add_to, total_of
from chunkchef.service.errors import LimitError
from chunkchef.service.jobs.calls import Call, ProviderAccess
from chunkchef.service.jobs.conclusion import Asked
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import Halving, Reply, fingerprint
from chunkchef.service.jobs.running_job import FilePieces
from chunkchef.service.pools import WorkerError
from chunkchef.service.providers import Question, Repair, TooLongError
from chunkchef.v1 import options_pb2
from chunkchef.v1.job_pb2 import CreateJobRequest, Usage
from chunkchef.v1.result_pb2 import JOB_LLM_STATUS_COMPLETE, JOB_LLM_STATUS_FAILED, Consensus, LlmResult

MAX_HALVINGS = 6
KEY_MARK_BYTES = 8
_RUNS = {
    options_pb2.CONSENSUS_MODE_TWO_RUNS: 2,
    options_pb2.CONSENSUS_MODE_THREE_RUNS: 3,
    options_pb2.CONSENSUS_MODE_FIVE_RUNS: 5,
}


def runs_of(request: CreateJobRequest) -> int:
    return _RUNS.get(request.consensus.mode, 1)


@dataclass(frozen=True, kw_only=True)
class _Task:
    prompt_index: int
    prompt: str
    # "3.1.0" is the first half of the second half of chunk 3.
    path: str
    chunk: Chunk
    whole: bool


@dataclass(frozen=True, kw_only=True)
class _Judged:
    """One run's last word, with the usage of its repair too."""

    reply: Reply
    errors: tuple[str, ...] = ()


def _tasks(prompt_index: int, prompt: str, chunks: Sequence[Chunk], step: str = "") -> list[_Task]:
    return [
        _Task(
            prompt_index=prompt_index, prompt=prompt, path=f"{step}{at}", chunk=chunk, whole=len(chunks) == 1
        )
        for at, chunk in enumerate(chunks)
    ]


class Asking:
    def __init__(self, file_pieces: FilePieces, line: ProviderAccess) -> None:
        self.calls = 0
        self._file_pieces = file_pieces
        self._running = file_pieces.running
        self._request = file_pieces.running.request
        self._schema = self._request.response_schema
        self._runs = runs_of(self._request)
        self._line = line

    async def ask_all(self, chunks: Sequence[Chunk]) -> list[Asked]:
        """In the order of prompts, then chunks."""
        prompts = enumerate(self._request.prompts)
        return await self._ask_each([task for at, prompt in prompts for task in _tasks(at, prompt, chunks)])

    async def ask_further(
        self, prompt_index: int, prompt: str, chunks: Sequence[Chunk], step: str
    ) -> list[Asked]:
        """Asks another prompt in the course of one of the job's. Its replies are stored under `step`."""
        return await self._ask_each(_tasks(prompt_index, prompt, chunks, f"{step}-"))

    async def _ask_each(self, tasks: Sequence[_Task]) -> list[Asked]:
        try:
            self._plan_calls(len(tasks) * self._runs)
        except LimitError as error:
            return [self._failed(task, str(error)) for task in tasks]
        # Enough to keep the throttle full; a waiting call takes memory.
        at_once = 2 * self._running.resources.settings.provider_concurrency // self._runs + 1
        return [asked for group in await for_each(tasks, self._ask, at_once=at_once) for asked in group]

    def _plan_calls(self, count: int) -> None:
        self._running.plan_calls(count)
        self.calls += count

    async def _ask(self, task: _Task) -> list[Asked]:
        key = f"halves/{task.prompt_index}/{task.path}"
        halving = self._file_pieces.take(key, Halving) or await self._borrowed_halving(task, key)
        if halving:
            self._running.count_calls_done(self._runs)
        else:
            runs = await for_each(range(self._runs), lambda run: self._ask_run(task, run))
            usage = total_of(Usage, [run.reply.usage for run in runs])
            try:
                halves = await self._halves(task) if any(run.reply.too_long for run in runs) else None
                if halves is None:
                    return [await self._answered(task, runs, usage)]
            except Exception as error:
                return [self._failed(task, cause_of(error), usage)]
            halving = Halving(halves=halves, usage=usage.SerializeToString())
            self._file_pieces.put(key, halving, self._halving_fingerprint(task))
        asked = await self._ask_each(
            [
                replace(task, path=f"{task.path}.{side}", chunk=half, whole=False)
                for side, half in enumerate(halving.halves)
            ]
        )
        # The rows must add up to the job, so the first half bears the cost of the uncut chunk.
        add_to(asked[0].row.usage, Usage.FromString(halving.usage))
        return asked

    async def _halves(self, task: _Task) -> tuple[Chunk, Chunk] | None:
        if task.path.count(".") >= MAX_HALVINGS:
            return None
        async with self._running.unless_halted():
            return await self._running.resources.checkers.run(self._running.owner, chunking.halve, task.chunk)

    def _fingerprint(self, task: _Task, *what: object) -> bytes:
        model = self._request.neural
        return fingerprint(model.type, model.model, task.prompt, self._schema, task.chunk.text, *what)

    def _halving_fingerprint(self, task: _Task) -> bytes:
        # Halves hold row ids and places, so they fit only the same text at the same place.
        return self._fingerprint(task, "halves", task.chunk.excerpt)

    async def _borrowed_halving(self, task: _Task, key: str) -> Halving | None:
        if not self._request.reuse_job_id:
            return None
        mark = self._halving_fingerprint(task)
        borrowed = await self._file_pieces.borrow(mark, Halving)
        if borrowed:
            borrowed = Halving(halves=borrowed.halves)
            self._file_pieces.put(key, borrowed, mark)
        return borrowed

    async def _ask_run(self, task: _Task, run: int) -> _Judged:
        reply = await self._reply(task, run, None)
        self._running.count_calls_done(1)
        first = await self._judged(task, reply)
        if not (first.errors and reply.emulated):
            return first
        try:
            self._plan_calls(1)
        except LimitError as error:
            second = Reply(error=str(error))
        else:
            second = await self._reply(task, run, Repair(answer=reply.content, errors=first.errors))
            self._running.count_calls_done(1)
        usage = total_of(Usage, [reply.usage, second.usage]).SerializeToString()
        if second.error and self._running.spending and second.error == self._running.spending.refusal:
            # The retry then pays for the repair alone.
            key = f"call/{task.prompt_index}/{task.path}/{run}/unrepaired"
            self._file_pieces.put(key, reply, self._fingerprint(task, run, "unrepaired"))
        if second.error:
            warnings = (*reply.warnings, f"the repair call failed: {second.error}")
            return _Judged(reply=structs.replace(reply, usage=usage, warnings=warnings), errors=first.errors)
        return await self._judged(task, structs.replace(second, usage=usage))

    async def _reply(self, task: _Task, run: int, repair: Repair | None) -> Reply:
        kind = "repair" if repair else "first"
        mark = self._fingerprint(task, run, kind)
        # With the mark in its key, a reply is never taken for a chunk that an upgrade has cut otherwise.
        key = f"call/{task.prompt_index}/{task.path}/{run}/{kind}/{mark[:KEY_MARK_BYTES].hex()}"
        if stored := self._file_pieces.take(key, Reply):
            return stored
        reply = None if repair else await self._borrowed_reply(task, run)
        reply = reply or await self._call(task, repair)
        self._file_pieces.put(key, reply, None if reply.error else mark)
        return reply

    async def _borrowed_reply(self, task: _Task, run: int) -> Reply | None:
        for kind in ("first", "repair", "unrepaired") if self._request.reuse_job_id else ():
            reply = await self._file_pieces.borrow(self._fingerprint(task, run, kind), Reply)
            if reply and (kind == "unrepaired" or not (await self._judged(task, reply)).errors):
                return structs.replace(reply, reused=True, usage=b"")
        return None

    async def _call(self, task: _Task, repair: Repair | None) -> Reply:
        question = Question(
            prompt=task.prompt,
            chunk=task.chunk.text,
            schema=self._schema,
            whole=task.whole,
            reasoning_effort=self._request.neural.reasoning_effort,
            max_output_tokens=self._request.neural.max_output_tokens,
            repair=repair,
        )
        call = Call(self._line)
        try:
            answer = await call.make(
                lambda to, caller: self._running.resources.providers.ask(to, question, caller)
            )
        except Exception as error:
            too_long = isinstance(error, TooLongError)
            return Reply(error=cause_of(error), too_long=too_long, usage=call.usage.SerializeToString())
        return Reply(
            content=answer.content,
            model=answer.model,
            emulated=answer.repairable,
            warnings=answer.warnings,
            usage=call.usage.SerializeToString(),
        )

    async def _judged(self, task: _Task, reply: Reply) -> _Judged:
        if reply.error:
            return _Judged(reply=reply)
        verdict = await self._verdict(task, reply.content)
        return _Judged(reply=structs.replace(reply, content=verdict.content), errors=verdict.errors)

    async def _verdict(self, task: _Task, content: str) -> Verdict:
        if not self._schema:
            return Verdict(content=content, errors=())
        if answers.is_quick(self._schema, len(content)):
            return answers.judge(content, self._schema, task.whole)
        try:
            return await self._running.resources.checkers.run(
                self._running.owner, answers.judge, content, self._schema, task.whole
            )
        except WorkerError as error:
            return Verdict(content=content, errors=(str(error),))

    async def _answered(self, task: _Task, runs: Sequence[_Judged], usage: Usage) -> Asked:
        good = [run for run in runs if not run.reply.error]
        if not good:
            return self._failed(task, runs[0].reply.error, usage)
        content, errors = good[0].reply.content, good[0].errors
        warnings = [warning for run in good for warning in run.reply.warnings]
        consensus = None
        if len(runs) > 1:
            contents = [None if run.reply.error else run.reply.content for run in runs]
            vote = await self._running.resources.checkers.run(
                self._running.owner, answers.vote, contents, self._schema
            )
            verdict = await self._verdict(task, vote.content)
            content, errors, consensus = verdict.content, verdict.errors, vote.consensus
            warnings += [
                f"a run failed and did not vote: {run.reply.error}" for run in runs if run.reply.error
            ]
            warnings += vote.warnings
        if not task.whole:
            warnings += [f"{BREAKS_THE_SCHEMA}: {error}" for error in errors]
        row = LlmResult(
            prompt_index=task.prompt_index,
            status=JOB_LLM_STATUS_COMPLETE,
            content=content,
            warnings=dict.fromkeys(warnings),
            model=good[0].reply.model,
            usage=usage,
            reused=all(run.reply.reused for run in runs),
            schema_valid=not errors if self._schema and task.whole else None,
            schema_errors=errors if task.whole else (),
            consensus=consensus,
        )
        return Asked(
            chunk=task.chunk, row=row, fault=f"an answer breaks the schema: {errors[0]}" if errors else ""
        )

    def _failed(self, task: _Task, error: str, usage: Usage | None = None) -> Asked:
        row = LlmResult(
            prompt_index=task.prompt_index,
            status=JOB_LLM_STATUS_FAILED,
            error=error,
            model=self._request.neural.model,
            usage=usage or Usage(),
            consensus=Consensus(runs=self._runs) if self._runs > 1 else None,
        )
        return Asked(chunk=task.chunk, row=row, fault=error)
