"""Builds the wheels, and runs the small one with nothing but what it declares."""

import json
import os
import subprocess
import sys
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement

from tests.support.invoices import aim_at, invoice_text, read_invoice, sign_in
from tests.support.simulator import Simulator

ROOT = Path(__file__).parents[2]
MOST_BYTES = 50_000_000


def unpacked_wheel(project, folder):
    [wheel] = WheelBuilder(str(project)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


def needed_by(distribution, found):
    for requirement in map(Requirement, distribution.requires or ()):
        applies = not requirement.marker or requirement.marker.evaluate({"extra": ""})
        if applies and (needed := metadata.distribution(requirement.name)).name not in found:
            found[needed.name] = needed
            needed_by(needed, found)
    return found


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A folder with the client's wheel, and links to the files of the installed packages that it needs."""
    site = unpacked_wheel(ROOT / "client", tmp_path_factory.mktemp("small"))
    [own] = metadata.distributions(path=[str(site)])
    for distribution in needed_by(own, {}).values():
        for file in distribution.files:
            if file.parts[0] != ".." and not (site / file).exists():
                (site / file).parent.mkdir(parents=True, exist_ok=True)
                (site / file).symlink_to(file.locate())
    return site


def run(site, *arguments):
    command = [sys.executable, "-S", "-m", "chunkchef.cli", *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.run(command, cwd=site.parent, env=environment, capture_output=True, text=True)


def test_the_client_is_small(small):
    files = [path for path in small.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    # Bytecode is about as large as its source.
    size = sum(path.stat().st_size * (2 if path.suffix == ".py" else 1) for path in files)
    assert (small / "grpc/__init__.py").exists()
    assert size < MOST_BYTES


def test_the_client_extracts_against_a_server(small, server, monkeypatch, tmp_path):
    (tmp_path / "a.md").write_text(invoice_text())
    sign_in(monkeypatch, server)
    with Simulator(answer=read_invoice) as simulator:
        aim_at(monkeypatch, simulator)
        done = run(small, "extract", tmp_path / "a.md", "--recipe", "invoice", "--model", "openai/simulated")
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["number"] == "0042"
    assert metadata.version("chunkchef") in run(small, "--version").stdout


@pytest.mark.parametrize(
    "arguments",
    [
        ("extract", ROOT / "examples/invoice.pdf"),
        ("inspect", ROOT / "examples/invoice.pdf", "-o", "page.png"),
        ("serve",),
        ("keys", "create", "--account", "a"),
    ],
    ids=lambda arguments: arguments[0],
)
def test_without_a_server_the_client_says_what_to_do(small, monkeypatch, arguments):
    monkeypatch.delenv("CHUNKCHEF_SERVER", raising=False)
    done = run(small, *arguments)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: This is chunkchef-client")


def test_the_whole_wheel_holds_every_file_of_the_four_folders(tmp_path):
    def files(folder):
        found = (path for path in (folder / "chunkchef").rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(folder) for path in found if path.is_file()}

    site = unpacked_wheel(ROOT, tmp_path)
    assert files(site) == set().union(*(files(ROOT / it) for it in ("gen", "service", "gateway", "client")))
    assert not (site / "pyproject.toml").exists()


def test_the_two_distributions_agree_on_versions():
    whole, small = (
        tomllib.loads((it / "pyproject.toml").read_text())["project"] for it in (ROOT, ROOT / "client")
    )
    assert set(small["dependencies"]) < set(whole["dependencies"])
    assert small["version"] == whole["version"]
