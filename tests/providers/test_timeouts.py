import asyncio

import pytest

from chunkchef.service.providers import ProviderError, TooLongError
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import TABLE_ANSWER, Ledger, endpoint_at, question, running_providers


async def ask_together(providers, sim, count):
    asked = (
        providers.ask(endpoint_at(sim), question(chunk=str(at).ljust(500)), Ledger()) for at in range(count)
    )
    return await asyncio.gather(*asked, return_exceptions=True)


async def test_waiting_in_a_server_that_takes_one_call_at_a_time_is_no_timeout(sim):
    sim.one_at_a_time, sim.latency, sim.answer = True, 0.06, lambda call: call.chunk.strip()
    in_server = []
    sim.fault = lambda call: in_server.append(sim.active)
    async with running_providers(concurrency=32, timeout_seconds=1) as providers:
        answers = await ask_together(providers, sim, 60)
    assert [answer.content for answer in answers] == [str(at) for at in range(60)]
    assert sim.count == 60
    # Unthrottled, 26 calls would be left at this point, all of them in the server.
    assert in_server[34] < 26


async def test_timeouts_of_a_server_that_is_at_work_lower_the_concurrency(sim):
    sim.fault = faults.first(8, faults.stalled_stream())
    async with running_providers(concurrency=8, timeout_seconds=1) as providers:
        asking = asyncio.create_task(ask_together(providers, sim, 8))
        await asyncio.to_thread(sim.wait_for_calls, 8)
        await asyncio.sleep(0.1)
        sim.latency = 0.2
        assert not any(isinstance(answer, Exception) for answer in await asking)
    retries = [call.time for call in sim.calls[8:]]
    assert sum(time < retries[0] + 0.19 for time in retries) <= 4


async def test_a_call_that_hangs_times_out_however_many_others_are_answered(sim):
    sim.fault = lambda call: faults.never_answer() if call.number == 0 else None
    async with running_providers(concurrency=4, timeout_seconds=0.5) as providers:
        hanging = asyncio.create_task(providers.ask(endpoint_at(sim), question(), Ledger()))
        await asyncio.to_thread(sim.wait_for_calls, 1)
        while not hanging.done():
            await ask_together(providers, sim, 1)
    assert hanging.result().content == TABLE_ANSWER


@pytest.mark.parametrize("fault", [faults.never_answer(), faults.stalled_stream()])
@pytest.mark.parametrize("chars", [499, 500])
async def test_a_chunk_that_times_out_twice_is_to_be_halved_unless_it_is_short(sim, ledger, fault, chars):
    sim.fault = faults.always(fault)
    async with running_providers(timeout_seconds=0.05) as providers:
        with pytest.raises(ProviderError, match="timed out") as raised:
            await providers.ask(endpoint_at(sim), question(chunk="x" * chars), ledger)
    assert (issubclass(raised.type, TooLongError), len(ledger.usages)) == (chars == 500, 2)


async def test_a_provider_that_says_nothing_at_all_gets_a_chunk_halved_only_twice(sim):
    sim.fault = faults.always(faults.never_answer())
    async with running_providers(timeout_seconds=0.3, retry_base_seconds=0.05) as providers:
        outcomes = [
            {isinstance(each, TooLongError) for each in await ask_together(providers, sim, count)}
            for count in (1, 2, 4)
        ]
    assert outcomes == [{True}, {True}, {False}]
