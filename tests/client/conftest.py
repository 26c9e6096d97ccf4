import sys
from dataclasses import dataclass

import pytest

from chunkchef.client import Client
from tests.support.invoices import aim_at, invoice_text, read_invoice, sign_in
from tests.support.simulator import Simulator


@pytest.fixture(autouse=True)
def sim(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name in ("CHUNKCHEF_SERVER", "CHUNKCHEF_API_KEY", "CHUNKCHEF_TLS_CA"):
        monkeypatch.delenv(name, raising=False)
    with Simulator(answer=read_invoice) as simulator:
        aim_at(monkeypatch, simulator)
        yield simulator


@pytest.fixture
def client(server, sim, monkeypatch):
    """Also points the command line at the server."""
    sign_in(monkeypatch, server)
    with Client() as connected:
        yield connected


@pytest.fixture
def invoice(tmp_path):
    (tmp_path / "invoice.md").write_text(invoice_text())
    return "invoice.md"


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capfd):
    from chunkchef.cli.main import main

    def run(*arguments):
        capfd.readouterr()
        monkeypatch.setattr(sys, "argv", ["chunkchef", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ran(ended.value.code or 0, *capfd.readouterr())

    return run
