"""Asks the follow-ups that `answers.mending` decides on: for each chunk, then for the whole file."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from chunkchef.service.answers import Verification, mending
from chunkchef.service.answers.mending import Mending, Subject
from chunkchef.service.counts import add_to
from chunkchef.service.errors import LimitError
from chunkchef.service.grounding.paths import field_path, field_steps
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import Reply
from chunkchef.service.jobs.replies import ChunkTask, Replies
from chunkchef.v1.job_pb2 import Mended, Usage
from chunkchef.v1.options_pb2 import MERGE_SCOPE_CHUNK, VERIFY_MODE_REPORT
from chunkchef.v1.result_pb2 import LlmResult

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(kw_only=True, eq=False)
class Draft:
    """A chunk's answer while it may still change."""

    task: ChunkTask
    row: LlmResult
    # How the row's content breaks the schema.
    errors: tuple[str, ...] = ()
    # None if it is not being verified.
    mending: Mending | None = None
    verification: Verification = field(default_factory=Verification)


class Verifying:
    """A step that fails, as on a worker's cap, leaves the answer as it was and says that it is unverified."""

    def __init__(self, replies: Replies, at_once: int) -> None:
        self._replies = replies
        self._running = replies.running
        self._may_mend = self._running.request.verify.mode != VERIFY_MODE_REPORT
        self._at_once = at_once

    async def chunk(self, draft: Draft, asked_rows: frozenset[int] | None = None) -> None:
        """`asked_rows` is as in `mending.begin`."""
        task, content = draft.task, draft.row.content
        # An answer that breaks the schema is returned as it came.
        if task.beginning is None or draft.errors or ("{" not in content and "[" not in content):
            return
        watched = [field_steps(each.field) for each in draft.row.consensus.disagreements]
        try:
            draft.mending = await self._in_worker(
                mending.begin, self._subject(task), content, watched, asked_rows
            )
        except Exception as error:
            draft.verification = Verification(fault=cause_of(error))
        else:
            await self._rounds(draft)

    async def file(self, drafts: Sequence[Draft]) -> None:
        """`drafts` are all chunks of one file for one prompt. Their rows get what was mended."""
        drafts = [draft for draft in drafts if draft.mending and draft.mending.coverage]
        subjects = [self._subject(draft.task) for draft in drafts]
        try:
            if drafts and not drafts[0].task.whole:
                await self._compare(drafts, subjects)
                await self._settle_conflicts(drafts, subjects)
            states = _states(drafts)
            if any(state.left_out for state in states):
                verified = await self._in_worker(mending.verifications, subjects, states)
            else:
                verified = mending.verifications(subjects, states)
        except Exception as error:
            verified = [Verification(doubts=it.doubts, fault=cause_of(error)) for it in _states(drafts)]
        for draft, verification in zip(drafts, verified, strict=True):
            if not draft.verification.fault:
                draft.verification = verification
            _write_row(draft)

    async def samples(self, drafts: Sequence[Draft]) -> None:
        """Samples are compared as chunks are. What stays open is found again in the answers made of them."""
        drafts = [draft for draft in drafts if draft.mending and draft.mending.coverage]
        await self._compare(drafts, [self._subject(draft.task) for draft in drafts])
        for draft in drafts:
            _write_row(draft)

    async def _rounds(self, draft: Draft) -> None:
        subject = self._subject(draft.task)
        while (state := draft.mending) and state.follow_up:
            reply = await self._follow_up(draft, state.rounds, "follow-up", state.follow_up.text)
            draft.mending = mending.give_up(state)
            try:
                if reply.too_long:
                    draft.mending = await self._in_worker(mending.ask_less, subject, state)
                elif not reply.error:
                    draft.mending = await self._in_worker(mending.take_reply, subject, state, reply.content)
            except Exception as error:
                draft.row.warnings.append(f"a follow-up's reply could not be used: {cause_of(error)}")
            if reply.error and not draft.mending.follow_up:
                draft.row.warnings.append(f"a follow-up failed: {reply.error}")

    async def _compare(self, drafts: Sequence[Draft], subjects: Sequence[Subject]) -> None:
        states = _states(drafts)
        if any(state.coverage and state.coverage.has_uncited for state in states):
            widened = await self._in_worker(mending.compare_chunks, subjects, states)
            for at, state in widened.items():
                drafts[at].mending = state
            await for_each([drafts[at] for at in widened], self._rounds, at_once=self._at_once)

    async def _settle_conflicts(self, drafts: Sequence[Draft], subjects: Sequence[Subject]) -> None:
        states = _states(drafts)
        are_merged = self._running.request.merge.scope != MERGE_SCOPE_CHUNK
        if not (self._may_mend and are_merged and mending.have_conflicts(states)):
            return
        rivals, texts = await self._in_worker(mending.conflict_follow_ups, subjects, states)
        replies = await for_each(
            list(texts), lambda at: self._follow_up(drafts[at], 0, "conflict", texts[at])
        )
        contents = {at: reply.content for at, reply in zip(texts, replies, strict=True)}
        for at, reply in zip(texts, replies, strict=True):
            if reply.error:
                drafts[at].row.warnings.append(f"a follow-up failed: {reply.error}")
        for at, state in (await self._in_worker(mending.settle_conflicts, states, rivals, contents)).items():
            drafts[at].mending = state

    async def _follow_up(self, draft: Draft, number: int, kind: str, text: str) -> Reply:
        replies, task = self._replies, draft.task
        try:
            replies.plan_calls(1)
        except LimitError as error:
            return Reply(error=str(error))
        if (reply := replies.stored(task, number, kind, text)) is None:
            reply = await replies.borrowed(task, number, kind, text) or await replies.call(
                task, follow_up=text
            )
            replies.store(task, number, kind, reply, text)
        self._running.count_calls_done(1)
        add_to(draft.row.usage, Usage.FromString(reply.usage))
        return reply

    def _subject(self, task: ChunkTask) -> Subject:
        return Subject(
            prompt=task.prompt,
            schema=task.schema,
            packed_excerpt=task.chunk.excerpt,
            beginning=task.beginning or "",
            whole=task.whole,
            may_mend=self._may_mend,
            wants_every_row=self._replies.request.copy_rows,
        )

    async def _in_worker(self, step: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        return await self._running.resources.checkers.run(self._running.owner, step, *args, **kwargs)


def _states(drafts: Sequence[Draft]) -> list[Mending]:
    return [draft.mending for draft in drafts if draft.mending]


def _write_row(draft: Draft) -> None:
    state, row = draft.mending, draft.row
    if state is None or state.content == row.content:
        return
    row.content = state.content
    row.mended.CopyFrom(
        Mended(
            rows_added=state.rows_added,
            values_replaced=state.values_replaced,
            records_removed=state.records_removed,
        )
    )
    for disagreement, path in zip(row.consensus.disagreements, state.watched, strict=True):
        disagreement.field = field_path(path)
