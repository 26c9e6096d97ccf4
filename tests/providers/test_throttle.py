import asyncio
import gc
import random
import tracemalloc

import pytest

from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.providers import ProviderError
from chunkchef.service.providers.throttle import KeySlots, Throttle
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import TABLE_ANSWER, Ledger, endpoint_at, question, running_providers


async def until(condition):
    while not condition():
        await asyncio.sleep(0.002)


async def cancel(tasks):
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def free_slots(key):
    tasks = [asyncio.create_task(key.acquire(Owner("probe"))) for _ in range(40)]
    await asyncio.sleep(0)
    count = sum(task.done() for task in tasks)
    await cancel(tasks)
    for _ in range(count):
        key.release()
    return count


async def test_jobs_share_a_keys_slots_and_keys_do_not(sim, providers):
    sim.fault = faults.always(faults.never_answer())
    ledgers = {(key, job): Ledger(job) for key in ("first", "second") for job in "ab"}
    tasks = [
        asyncio.create_task(providers.ask(endpoint_at(sim, key=key), question(), ledger))
        for (key, _), ledger in ledgers.items()
        for _ in range(6)
    ]
    await until(lambda: sim.count >= 16)
    assert [ledger.attempts for ledger in ledgers.values()] == [6, 2, 6, 2]
    await cancel(tasks)
    assert sum(len(ledger.usages) for ledger in ledgers.values()) == 16

    sim.fault = None
    assert (await providers.ask(endpoint_at(sim, key="first"), question(), Ledger())).content == TABLE_ANSWER


async def test_a_small_job_takes_turns_with_a_large_one(sim):
    async with running_providers(concurrency=1) as providers:
        jobs = ["large"] * 50 + ["small"] * 3
        await asyncio.gather(
            *(providers.ask(endpoint_at(sim), question(chunk=job), Ledger(job)) for job in jobs)
        )
    assert [call.number for call in sim.calls if call.chunk == "small"] == [2, 4, 6]


async def test_an_account_with_one_job_takes_turns_with_one_that_has_many(sim):
    callers = [*(Ledger(f"job {number}", "busy") for number in range(60)), *[Ledger("job", "other")] * 2]
    async with running_providers(concurrency=1) as providers:
        keyless = endpoint_at(sim, "OPENAI_COMPATIBLE", key="")
        await asyncio.gather(
            *(providers.ask(keyless, question(chunk=each.owner.account_id), each) for each in callers)
        )
    assert [call.number for call in sim.calls if call.chunk == "other"] == [2, 4]


async def test_it_settles_at_the_providers_limit(sim):
    sim.latency = 0.005
    sim.fault = lambda call: faults.rate_limited() if sim.active > 3 else None
    async with running_providers(concurrency=32, retry_base_seconds=0.002) as providers:
        await asyncio.gather(*(providers.ask(endpoint_at(sim), question(), Ledger()) for _ in range(200)))
    # One probe for every four answers, and the first burst.
    assert sim.count - 200 <= 200 / 4 + 2 * 32


async def test_a_rate_limit_does_not_use_up_the_retries_of_the_calls_behind(sim):
    sim.fault = faults.first(15, faults.rate_limited())
    async with running_providers(concurrency=1) as providers:
        await asyncio.gather(
            *(providers.ask(endpoint_at(sim), question(chunk=each), Ledger()) for each in "abc")
        )
    assert "".join(call.chunk for call in sim.calls) == "a" * 16 + "bc"


async def test_a_key_that_answers_nothing_fails_its_queue_soon_and_then_gets_a_new_chance(sim, ask):
    sim.fault = faults.always(faults.rate_limited())
    outcomes = await asyncio.gather(*(ask() for _ in range(100)), return_exceptions=True)
    assert all(isinstance(outcome, ProviderError) for outcome in outcomes)
    assert sim.count < 300
    sim.fault = faults.first(5, faults.rate_limited())
    assert (await ask()).content == TABLE_ANSWER


async def test_waiting_calls_hold_no_request_bodies(sim):
    sim.fault = faults.always(faults.never_answer())
    large = question(chunk="x" * 200_000)
    async with running_providers(concurrency=1) as providers:
        tracemalloc.start()
        tasks = [asyncio.create_task(providers.ask(endpoint_at(sim), large, Ledger())) for _ in range(200)]
        await until(lambda: sim.count)
        held_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        await cancel(tasks)
    assert held_bytes < 20 * len(large.chunk)


async def test_slots_go_under_429s_and_come_back_with_answers():
    key = KeySlots(8)
    for notes, note, slots in [
        (3, key.note_rate_limit, 5),
        (50, key.note_rate_limit, 1),
        (8, key.note_answer, 3),
        (500, key.note_answer, 8),
    ]:
        for _ in range(notes):
            note()
        assert await free_slots(key) == slots


@pytest.mark.parametrize("seed", range(10))
async def test_cancelling_at_any_moment_neither_leaks_nor_invents_a_slot(seed):
    dice, key, holders = random.Random(seed), KeySlots(3), []

    async def call(job):
        await key.acquire(Owner(dice.choice("xy"), job), first=dice.random() < 0.2)
        holders.append(job)
        try:
            assert len(holders) <= 3
            for _ in range(dice.randrange(3)):
                await asyncio.sleep(0)
        finally:
            holders.pop()
            key.release(soon=dice.random() < 0.2)

    tasks = [asyncio.create_task(call(dice.choice("abc"))) for _ in range(100)]
    while running := [task for task in tasks if not task.done()]:
        dice.choice(running).cancel()
        await asyncio.sleep(0)
    assert not any(task.exception() for task in tasks if not task.cancelled())
    await asyncio.sleep(0)
    assert await free_slots(key) == 3


async def test_twenty_thousand_waiters_are_served_in_order():
    key, served = KeySlots(1), []

    async def call(number):
        await key.acquire(Owner("account", f"job {number % 100}"))
        served.append(number)
        await asyncio.sleep(0)
        key.release()

    await asyncio.gather(*map(call, range(20_000)))
    assert served == list(range(20_000))


async def test_idle_keys_are_forgotten_and_busy_ones_kept():
    throttle = Throttle(idle_seconds=0)
    busy = throttle.slots(b"busy", 4)
    await busy.acquire(Owner("account"))
    idle = throttle.slots(b"idle", 4)
    throttle.slots(b"other", 4)
    assert throttle.slots(b"busy", 4) is busy
    assert throttle.slots(b"idle", 4) is not idle


async def test_nothing_keeps_a_key_after_its_call(sim, providers):
    sim.fault = faults.first(1, faults.http_error(400, "reasoning_effort is not enabled"))
    await providers.ask(endpoint_at(sim, key="kept-nowhere"), question(reasoning_effort="low"), Ledger())
    seen, frontier = {}, [providers]
    while frontier:
        item = frontier.pop()
        is_ours = type(item).__module__.startswith(("chunkchef", "collections"))
        if id(item) not in seen and (is_ours or isinstance(item, dict | tuple | list | str | bytes)):
            seen[id(item)] = item
            frontier += [*gc.get_referents(item), *(item if isinstance(item, dict) else ())]
    texts = [str(item) for item in seen.values() if isinstance(item, str | bytes)]
    assert "test-model" in texts
    assert not any("kept-nowhere" in text for text in texts)
