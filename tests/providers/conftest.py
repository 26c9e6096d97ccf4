import pytest

from tests.support.simulator import Simulator
from tests.support.simulator_callers import Ledger, endpoint_at, question, running_providers


@pytest.fixture
def sim():
    with Simulator() as running:
        yield running


@pytest.fixture
async def providers():
    async with running_providers() as running:
        yield running


@pytest.fixture
def ledger():
    return Ledger()


@pytest.fixture
def ask(sim, providers, ledger):
    def asking(provider="OPENAI", model="test-model", **fields):
        return providers.ask(endpoint_at(sim, provider, model), question(**fields), ledger)

    return asking
