import pytest

from tests.support.invoices import aim_at, read_invoice, sign_in
from tests.support.simulator import Simulator


@pytest.fixture(autouse=True)
def sim(server, monkeypatch):
    sign_in(monkeypatch, server)
    monkeypatch.setenv("CHUNKCHEF_URL", server.http_url)
    with Simulator(answer=read_invoice) as simulator:
        aim_at(monkeypatch, simulator)
        yield simulator
