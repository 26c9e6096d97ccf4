"""A task that crashes, hangs or eats memory fails alone, and accounts take turns."""

import asyncio
import os
import signal
import time

import pytest

from chunkchef.service.fair_semaphore import FairSemaphore, Owner
from chunkchef.service.pools import WorkerError, WorkerPool
from tests.support import jobs
from tests.support.server import Server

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


async def test_accounts_and_then_their_jobs_take_turns():
    turns, order = FairSemaphore(1), []

    async def use(account, job):
        async with turns.hold(Owner(account, job)):
            order.append(job)
            await asyncio.sleep(0)

    await asyncio.gather(*[use("a", "big") for _ in range(5)], use("a", "small"), use("b", "other"))
    assert order == ["big", "big", "other", "small", "big", "big", "big"]


async def test_one_account_never_holds_all_and_a_cancelled_waiter_holds_nothing():
    turns, inside = FairSemaphore(4, account_share=0.75), []

    async def use(account, amount):
        async with turns.hold(Owner(account), amount):
            inside.append(account)
            await asyncio.Event().wait()

    tasks = [
        asyncio.create_task(use(*each))
        for each in [("a", 100), ("a", 1), ("a", 1), ("a", 1), ("b", 9), ("c", 1), ("d", 1)]
    ]
    await asyncio.sleep(0.01)
    assert inside == ["a", "a", "a", "b"]
    for task in (tasks[3], tasks[5], tasks[0]):
        task.cancel()
    await asyncio.sleep(0.01)
    assert inside[4:] == ["d"]
    for task in tasks:
        task.cancel()
