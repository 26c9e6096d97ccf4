"""Gets a model's reply to one question: from this job's pieces, from the job to reuse, or by a call."""

from dataclasses import dataclass

from msgspec import structs

from chunkchef.service import answers
from chunkchef.service.answers import Verdict
from chunkchef.service.chunking import Chunk
from chunkchef.service.jobs.calls import Call, ProviderAccess
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.pieces import Reply, fingerprint
from chunkchef.service.jobs.running_job import FilePieces
from chunkchef.service.pools import WorkerError
from chunkchef.service.providers import Question, Repair, TooLongError
from chunkchef.v1.job_pb2 import CreateJobRequest

KEY_MARK_BYTES = 8


@dataclass(frozen=True, kw_only=True)
class ChunkTask:
    """One prompt, to be asked of one chunk."""

    prompt_index: int
    prompt: str
    schema: str
    # "3.1.0" is the first half of the second half of chunk 3.
    path: str
    chunk: Chunk
    whole: bool
    # The document's beginning, if the answer is to be verified.
    beginning: str | None = None


class Replies:
    def __init__(self, file_pieces: FilePieces, model: ProviderAccess, request: CreateJobRequest) -> None:
        """`request` has the parts of the document's recipe."""
        self.request = request
        self.calls = 0
        self.file_pieces = file_pieces
        self.running = file_pieces.running
        self._neural = self.running.request.neural
        self._model = model

    def plan_calls(self, count: int) -> None:
        """Raises `LimitError` if they would pass the job's limit."""
        self.running.plan_calls(count)
        self.calls += count

    def fingerprint(self, task: ChunkTask, *what: object) -> bytes:
        schema = answers.without_derived_marks(task.schema)
        return fingerprint(self._neural.type, self._neural.model, task.prompt, schema, task.chunk.text, *what)

    def stored(self, task: ChunkTask, number: int, kind: str, follow_up: str = "") -> Reply | None:
        """`number` is the consensus run's, or the follow-up's."""
        if not self.running.is_resumed:
            return None
        mark = self._mark(task, number, kind, follow_up)
        return self.file_pieces.take(_key(task, number, kind, mark), Reply)

    def store(self, task: ChunkTask, number: int, kind: str, reply: Reply, follow_up: str = "") -> None:
        mark = self._mark(task, number, kind, follow_up)
        self.file_pieces.put(_key(task, number, kind, mark), reply, None if reply.error else mark)

    async def borrowed(self, task: ChunkTask, number: int, kind: str, follow_up: str = "") -> Reply | None:
        if not self.file_pieces.lenders:
            return None
        reply = await self.file_pieces.borrow(self._mark(task, number, kind, follow_up), Reply)
        return structs.replace(reply, reused=True, usage=b"") if reply else None

    async def call(self, task: ChunkTask, *, repair: Repair | None = None, follow_up: str = "") -> Reply:
        """The caller must store the reply before it next waits."""
        question = Question(
            prompt=task.prompt,
            chunk=task.chunk.text,
            follow_up=follow_up,
            schema=answers.without_derived_marks(task.schema),
            whole=task.whole,
            reasoning_effort=self._neural.reasoning_effort,
            max_output_tokens=self._neural.max_output_tokens,
            repair=repair,
        )
        call = Call(self._model)
        try:
            answer = await call.make(
                lambda to, caller: self.running.resources.providers.ask(to, question, caller)
            )
        except Exception as error:
            reply = Reply(error=cause_of(error), too_long=isinstance(error, TooLongError))
        else:
            reply = Reply(
                content=answer.content,
                model=answer.model,
                emulated=answer.repairable,
                warnings=answer.warnings,
            )
        if follow_up and call.usage.model_calls:
            call.usage.follow_ups = 1
            self.running.job.usage.follow_ups += 1
        return structs.replace(reply, usage=call.usage.SerializeToString())

    async def verdict(self, task: ChunkTask, content: str) -> Verdict:
        if not task.schema:
            return Verdict(content=content, errors=())
        if answers.is_quick(task.schema, len(content)):
            return answers.judge(content, task.schema, task.whole)
        try:
            return await self.running.resources.checkers.run(
                self.running.owner, answers.judge, content, task.schema, task.whole
            )
        except WorkerError as error:
            return Verdict(content=content, errors=(str(error),))

    def _mark(self, task: ChunkTask, number: int, kind: str, follow_up: str) -> bytes:
        return self.fingerprint(task, number, kind, *filter(None, [follow_up]))


def _key(task: ChunkTask, number: int, kind: str, mark: bytes) -> str:
    # With the mark in its key, a reply is never taken for a chunk that an upgrade has cut otherwise.
    return f"call/{task.prompt_index}/{task.path}/{number}/{kind}/{mark[:KEY_MARK_BYTES].hex()}"
