"""A task that crashes, hangs or eats memory fails alone, and accounts take turns."""

import asyncio
import os
import signal
import time
from contextlib import closing
from functools import partial

import pytest

from chunkchef.service.chunking import Budget
from chunkchef.service.fair_semaphore import FairSemaphore, Owner
from chunkchef.service.jobs.conclusion import Asked, read_file
from chunkchef.service.jobs.conclusion_workers import conclude_in_worker
from chunkchef.service.jobs.pieces import File
from chunkchef.service.jobs.result_options import ResultOptions
from chunkchef.service.jobs.worker_steps import plan_document
from chunkchef.service.pools import WorkerError, WorkerPool
from chunkchef.v1.options_pb2 import MergeOptions
from chunkchef.v1.result_pb2 import JOB_LLM_STATUS_COMPLETE, JobResult, LlmResult
from tests.support import jobs
from tests.support.server import Server
from tests.support.slow_evidence import conclude_with_endless_evidence
from tests.support.texts import document_of

OWNER = Owner("account")


@pytest.fixture
async def pool():
    made = WorkerPool(name="reader", workers=2, timeout_seconds=3, memory_bytes=1 << 30)
    yield made
    made.close()


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ((os.abort,), "crashed"),
        ((time.sleep, 60), "took over 3 s"),
        ((bytearray, 2 << 30), "MEMORY_BYTES"),
        ((int, "words"), "failed with ValueError"),
    ],
)
async def test_a_bad_task_fails_alone_with_its_cause(pool, task, cause):
    bad, *good = await asyncio.gather(
        pool.run(OWNER, *task),
        *(pool.run(OWNER, abs, -number) for number in range(20)),
        return_exceptions=True,
    )
    assert isinstance(bad, WorkerError)
    assert cause in str(bad)
    assert [*good, await pool.run(OWNER, abs, -20)] == list(range(21))


@pytest.mark.parametrize(
    ("has_spares", "mebibytes", "is_kept"), [(True, 7, True), (True, 9, False), (False, 9, True)]
)
async def test_a_light_worker_is_replaced_after_a_large_task(has_spares, mebibytes, is_kept):
    limits = {"timeout_seconds": 60, "memory_bytes": 1 << 30}
    with closing(WorkerPool(name="reader", workers=1, has_spares=has_spares, **limits)) as pool:
        before = await pool.run(OWNER, os.getpid)
        assert await pool.run(OWNER, bytes, mebibytes << 20) == bytes(mebibytes << 20)
        assert (await pool.run(OWNER, os.getpid) == before) is is_kept


async def test_a_task_gets_several_cores_only_while_no_other_wants_them(pool):
    assert [pool.cores_for_one_of(tasks) for tasks in (1, 2, 50)] == [2, 1, 1]
    other = asyncio.create_task(pool.run(OWNER, int, "words"))
    await asyncio.sleep(0)
    assert pool.cores_for_one_of(1) == 1
    with pytest.raises(WorkerError):
        await other
    assert pool.cores_for_one_of(1) == 2


async def test_an_idle_worker_that_is_killed_costs_nothing(pool):
    for _ in range(3):
        os.kill(await pool.run(OWNER, os.getpid), signal.SIGKILL)
        await asyncio.sleep(0.3)
        assert await asyncio.gather(*(pool.run(OWNER, abs, -1) for _ in range(6))) == [1] * 6


async def test_workers_killed_in_the_middle_of_large_messages_leave_no_task_waiting(pool):
    data = bytes(4 << 20)
    work = asyncio.gather(*(pool.run(OWNER, bytes, data) for _ in range(40)), return_exceptions=True)
    for _ in range(5):
        pid = await pool.run(Owner("another"), os.getpid)
        await asyncio.sleep(0.002)
        os.kill(pid, signal.SIGKILL)
    outcomes = await work
    assert all(each == data or isinstance(each, WorkerError) for each in outcomes)
    assert outcomes.count(data) >= 38


def test_a_reader_that_hangs_fails_its_file_alone(tmp_path):
    with Server(tmp_path, "service", worker_timeout_seconds=3) as server:
        sources = [
            server.upload("hangs.pdf", jobs.pdf_of("one")),
            server.upload("fine.pdf", jobs.pdf_of("two")),
        ]
        # Opening a pipe that nobody writes to never returns.
        stored = server.data_dir / "files/uploads" / sources[0].split("/")[2]
        stored.unlink()
        os.mkfifo(stored)
        result = server.run(source_urls=sources)
    assert (jobs.status_of(result.job), result.ocr[1].content) == ("PARTIAL", "two")
    assert "the reader took over 3 s" in result.ocr[0].error


async def test_evidence_that_passes_the_workers_cap_does_not_take_the_merge_with_it():
    plan = plan_document(document_of("Total 12.50"), Budget(256, 256))
    asked = [Asked(chunk=plan.chunks[0], row=LlmResult(status=JOB_LLM_STATUS_COMPLETE, content='{"a": 1}'))]
    file = File(file="a", name="a")
    conclude = partial(conclude_with_endless_evidence, file, plan.documents[0], read_file(file, plan), asked)
    options = ResultOptions(merge=MergeOptions(enabled=True), evidence=True)
    with closing(WorkerPool(name="answer check", workers=1, timeout_seconds=3, memory_bytes=2**31)) as pool:
        concluded = await conclude_in_worker(pool, Owner("a"), conclude, options)
    assert JobResult.FromString(concluded.merged).merged[0].content == '{"a": 1}'
    assert "the evidence is missing: the answer check took over 3 s" in concluded.tally.fault


async def test_accounts_and_then_their_jobs_take_turns():
    semaphore, order = FairSemaphore(1), []

    async def use(account, job):
        async with semaphore.hold(Owner(account, job)):
            order.append(job)
            await asyncio.sleep(0)

    await asyncio.gather(*[use("a", "big") for _ in range(5)], use("a", "small"), use("b", "other"))
    assert order == ["big", "big", "other", "small", "big", "big", "big"]


class Holders:
    """Tasks that take an amount and keep it until they are cancelled."""

    def __init__(self, semaphore):
        self._semaphore, self.inside, self.tasks = semaphore, [], []

    async def _hold(self, account, amount):
        async with self._semaphore.hold(Owner(account), amount) as self.shrink:
            self.inside.append(account)
            await asyncio.Event().wait()

    async def come(self, account, amount=1, count=1):
        """How many holdings the account was given so far."""
        self.tasks += [asyncio.create_task(self._hold(account, amount)) for _ in range(count)]
        return await self.count(account)

    async def count(self, account):
        for _ in range(3):
            await asyncio.sleep(0)
        return self.inside.count(account)


async def test_accounts_that_keep_what_they_get_leave_room_for_the_next():
    holders = Holders(FairSemaphore(240))
    assert [await holders.come(account, count=240) for account in "abcde"] == [120, 60, 20, 10, 6]


async def test_no_number_of_large_holders_passes_the_capacity_or_shuts_out_a_small_one():
    holders = Holders(FairSemaphore(1024))
    held = sum([16 * await holders.come(str(account), 16, count=80) for account in range(50)])
    assert 1024 - 2 * 16 <= held < 1024
    assert await holders.come("invoice") == 1


async def test_the_largest_amount_fits_beside_an_account_that_holds_all_it_may():
    holders = Holders(FairSemaphore(100))
    assert (await holders.come("a", 1000, count=3), await holders.come("b", 1000, count=3)) == (2, 1)


async def test_a_large_waiter_is_passed_by_first_holdings_only_and_then_gets_its_turn():
    holders = Holders(FairSemaphore(100))
    assert (await holders.come("a", 25, count=2), await holders.come("b", 10)) == (2, 1)
    assert (await holders.come("large", 25), await holders.come("small", count=2)) == (0, 1)
    holders.tasks[0].cancel()
    assert (await holders.count("large"), await holders.count("small")) == (1, 2)


async def test_a_cancelled_waiter_holds_nothing_and_a_shrunk_holding_makes_room():
    holders = Holders(FairSemaphore(100))
    assert await holders.come("a", 25, count=4) == 2
    holders.tasks[2].cancel()
    holders.shrink(99)
    assert await holders.count("a") == 2
    holders.shrink(0)
    assert await holders.count("a") == 3
    for task in holders.tasks:
        task.cancel()
    await holders.count("a")
    assert await holders.come("b", count=100) == 50


async def test_an_account_that_keeps_its_workers_busy_does_not_hold_up_another():
    pool = WorkerPool(name="check", workers=2, timeout_seconds=300, memory_bytes=1 << 30, has_spares=True)
    long_tasks = [asyncio.create_task(pool.run(Owner(account), time.sleep, 300)) for account in "aaaaabbbbb"]
    await asyncio.sleep(0)
    assert await pool.run(Owner("another"), abs, -1) == 1
    assert not any(task.done() for task in long_tasks)
    for task in long_tasks:
        task.cancel()
    await asyncio.wait(long_tasks)
    pool.close()
