"""Asks the samples that `answers.copying` decides on, and makes the chunks' answers of what it composes."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from chunkchef.service.answers.copying import ComposedChunk, CopySubject, SampleAnswer
from chunkchef.service.counts import add_to
from chunkchef.service.jobs import worker_steps
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import PlannedDocument
from chunkchef.service.jobs.planning import budget_of
from chunkchef.service.jobs.replies import ChunkTask, Replies
from chunkchef.service.jobs.verifying import Draft, Verifying
from chunkchef.service.jobs.worker_steps import CutStep
from chunkchef.v1.job_pb2 import Usage
from chunkchef.v1.result_pb2 import JOB_LLM_STATUS_COMPLETE, LlmResult

AskEach = Callable[[Sequence[ChunkTask]], Coroutine[Any, Any, list[Draft]]]


@dataclass
class Lesson:
    """The answers to one file's first sample, for the job's other files with the same tables."""

    answers: list[SampleAnswer] = field(default_factory=list)
    is_given: asyncio.Event = field(default_factory=asyncio.Event)


# By the prompt, the schema and the tables' names.
Lessons = dict[tuple[str, ...], Lesson]


class Copying:
    """One prompt, asked of one document. Where anything fails, the chunks are asked as usual."""

    def __init__(
        self,
        replies: Replies,
        verifying: Verifying,
        ask_each: AskEach,
        plan: PlannedDocument,
        tasks: Sequence[ChunkTask],
    ) -> None:
        self._replies, self._verifying, self._ask_each = replies, verifying, ask_each
        self._running = replies.running
        self._tasks = tasks
        self._subject = CopySubject(
            prompt=tasks[0].prompt,
            schema=tasks[0].schema,
            packed_excerpts=tuple(chunk.excerpt for chunk in plan.chunks),
            beginning=plan.beginning,
        )
        self._samples: list[Draft] = []
        self._lesson: list[SampleAnswer] = []
        self._rounds = 0

    async def drafts(self, lessons: Lessons, at_once: int) -> list[Draft]:
        """Those of all chunks, verified. The first bears what the samples cost."""
        warnings = []
        try:
            composed = await self._composed(lessons)
        except Exception as error:
            composed = {}
            warnings = [] if self._running.halted else [f"no row could be copied: {cause_of(error)}"]

        usual = [task for at, task in enumerate(self._tasks) if at not in composed]
        parts = (
            partial(self._ask_each, usual),
            partial(
                for_each,
                list(composed),
                lambda at: self._draft(self._tasks[at], composed[at]),
                at_once=at_once,
            ),
        )
        drafts = [draft for part in await for_each(parts, lambda make: make()) for draft in part]
        positions = {task.path: at for at, task in enumerate(self._tasks)}
        drafts.sort(key=lambda draft: positions[draft.task.path.partition(".")[0]])
        await self._verifying.file(drafts)
        first = drafts[0].row
        first.warnings.extend(warnings)
        for sample in self._samples:
            add_to(first.usage, sample.row.usage)
            if composed and sample.row.HasField("mended"):
                add_to(first.mended, sample.row.mended)
        return drafts

    async def _composed(self, lessons: Lessons) -> dict[int, ComposedChunk]:
        step = await self._next_step()
        if not step.samples:
            return {}
        key = (self._subject.prompt, self._subject.schema, *step.tables)
        own = None if key in lessons else lessons.setdefault(key, Lesson())
        try:
            self._lesson = await self._settled_lesson(None if own else lessons[key])
            await self._ask(await self._next_step() if self._lesson else step)
        finally:
            if own:
                own.answers = self._lesson or [it for it in self._answers() if it.content]
                own.is_given.set()
        while (step := await self._next_step()).samples:
            await self._ask(step)
        return dict(step.composed)

    async def _settled_lesson(self, offered: Lesson | None) -> list[SampleAnswer]:
        """Which file comes first is chance. It is stored, so that a resumed job or a retry asks the same."""
        file_pieces, task = self._replies.file_pieces, self._tasks[0]
        key, mark = (
            f"lesson/{task.prompt_index}/{task.path}",
            self._replies.fingerprint(task, "lesson", len(self._tasks)),
        )
        if (lesson := file_pieces.take(key, list[SampleAnswer])) is not None:
            return lesson
        lesson = await file_pieces.borrow(mark, list[SampleAnswer])
        if lesson is None and offered:
            await offered.is_given.wait()
            lesson = offered.answers
        file_pieces.put(key, lesson or [], mark)
        return lesson or []

    async def _next_step(self) -> CutStep:
        running, budget = self._running, budget_of(self._replies.request)
        assert budget
        async with running.unless_halted():
            return await running.resources.checkers.run(
                running.owner,
                worker_steps.copy_step,
                self._subject,
                budget,
                self._answers(),
                self._rounds,
                self._lesson,
            )

    async def _ask(self, step: CutStep) -> None:
        tasks = [
            replace(
                self._tasks[0],
                path=f"{self._tasks[0].path}-sample{self._rounds}-{at}",
                chunk=chunk,
                whole=False,
            )
            for at, chunk in enumerate(step.samples)
        ]
        self._samples += await self._ask_each(tasks) if tasks else []
        self._rounds += 1
        await self._verifying.samples(self._samples)

    def _answers(self) -> list[SampleAnswer]:
        return [
            SampleAnswer(
                packed_excerpt=draft.task.chunk.excerpt,
                content=None if draft.row.error or draft.errors else draft.row.content,
                followed_up=draft.mending.asked_rows if draft.mending else frozenset(),
                disputed=tuple(each.field for each in draft.row.consensus.disagreements),
            )
            for draft in self._samples
        ]

    async def _draft(self, task: ChunkTask, composed: ComposedChunk) -> Draft:
        """A composed answer is held to the schema and to its text like any other."""
        verdict = await self._replies.verdict(task, composed.content)
        answered = [sample.row for sample in self._samples if not sample.row.error]
        row = LlmResult(
            prompt_index=task.prompt_index,
            status=JOB_LLM_STATUS_COMPLETE,
            content=verdict.content,
            model=answered[0].model,
            warnings=dict.fromkeys(warning for each in answered for warning in each.warnings),
            usage=Usage(rows_copied=composed.rows_copied, cost_usd=0),
            reused=all(each.reused for each in answered),
        )
        if answered[0].HasField("consensus"):
            row.consensus.CopyFrom(min((it.consensus for it in answered), key=lambda it: it.min_agreement))
            del row.consensus.disagreements[:]
        for at, sample in enumerate(self._samples):
            for disagreement in sample.row.consensus.disagreements:
                if (moved := composed.disputed.get((at, disagreement.field))) is not None:
                    row.consensus.disagreements.append(disagreement)
                    row.consensus.disagreements[-1].field = moved
        draft = Draft(task=task, row=row, errors=verdict.errors)
        asked_rows = frozenset().union(*(it.mending.asked_rows for it in self._samples if it.mending))
        await self._verifying.chunk(draft, asked_rows)
        return draft
