"""Asks a file's windows side by side. Replies are stored and reused like any others."""

from chunkchef.service.chunking import Chunk
from chunkchef.service.counts import add_to
from chunkchef.service.errors import LimitError
from chunkchef.service.jobs.dividing.boundaries import WindowVerdict, documents_of
from chunkchef.service.jobs.dividing.windows import Inquiry, UnsoundReplyError, Window
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import PlannedDocument, Reply
from chunkchef.service.jobs.replies import ChunkTask, Replies
from chunkchef.service.providers import Repair
from chunkchef.v1.job_pb2 import Usage


class Divider:
    def __init__(self, replies: Replies, inquiry: Inquiry) -> None:
        self.usage = Usage()
        self._replies = replies
        self._inquiry = inquiry

    async def documents(self) -> list[PlannedDocument]:
        return documents_of(self._inquiry, await self._ask_each(self._inquiry.windows()))

    async def _ask_each(self, windows: list[Window]) -> list[WindowVerdict]:
        return [verdict for verdicts in await for_each(windows, self._ask) for verdict in verdicts]

    async def _ask(self, window: Window) -> list[WindowVerdict]:
        """A reply that is not sound is asked for once more, with what is wrong."""
        repair, error = None, ""
        for _ in range(2):
            reply = await self._reply(window, repair)
            if reply.too_long and len(window.own) > 1 and self._inquiry.divides:
                return await self._ask_each(window.halves())
            if reply.error:
                return [WindowVerdict(window, error=reply.error, has_failed=True)]
            verdict = self._verdict(window, reply, is_second=bool(repair))
            if not (error := verdict.error):
                return [verdict]
            repair = Repair(answer=reply.content, errors=(error,))
        return [WindowVerdict(window, error=error)]

    def _verdict(self, window: Window, reply: Reply, *, is_second: bool) -> WindowVerdict:
        try:
            return WindowVerdict(window, self._inquiry.starts_in(window, reply.content, is_second=is_second))
        except UnsoundReplyError as error:
            return WindowVerdict(window, error=str(error))

    async def _reply(self, window: Window, repair: Repair | None) -> Reply:
        replies, kind = self._replies, "repair" if repair else "first"
        task = ChunkTask(
            prompt_index=0,
            prompt=self._inquiry.prompt,
            schema=self._inquiry.schema,
            path=f"divide{window.own[0].page}",
            chunk=Chunk(window.text, b""),
            whole=True,
        )
        try:
            replies.plan_calls(1)
        except LimitError as error:
            return Reply(error=str(error))
        if (reply := replies.stored(task, 0, kind)) is None:
            reply = await replies.borrowed(task, 0, kind)
            # Another job's unsound reply is worth only the repair that it leads to.
            if reply is None or (repair and self._verdict(window, reply, is_second=True).error):
                reply = await replies.call(task, repair=repair)
            replies.store(task, 0, kind, reply)
        replies.running.count_calls_done(1)
        add_to(self.usage, Usage.FromString(reply.usage))
        return reply
