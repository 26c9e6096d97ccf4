import asyncio
import json
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import aiohttp
import psutil
import pytest
from platformdirs import user_cache_path

from chunkchef.service.providers import Endpoint, ProviderError, TooLongError
from chunkchef.service.providers.local.weights import chosen_gguf
from tests.support.programs import need_openmp
from tests.support.simulator_callers import Ledger, provider_type, question, running_providers, strict_object

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MODELS_DIR = user_cache_path("chunkchef") / "models"


def local(model):
    return Endpoint(provider=provider_type("LOCAL"), model=model)


def model_processes(parent=None):
    children = psutil.Process(parent).children()
    return [
        each for each in children if is_alive(each) and "providers.local.host" in " ".join(each.cmdline())
    ]


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def load_error(model, models_dir):
    async with running_providers(local_models=[model], models_dir=models_dir) as providers:
        with pytest.raises(ProviderError) as raised:
            await providers.ask(local(model), question(), Ledger())
    return str(raised.value)


@pytest.mark.timeout(900)
async def test_the_real_model_answers_privately_and_survives_a_crash(capfd):
    need_openmp()
    invoice = question(
        prompt="Extract the invoice number.",
        chunk="Invoice number: INV-731\nTotal: 15.00",
        schema=json.dumps(strict_object(invoice_number={"type": "string"})),
    )
    async with running_providers(allowed=(), local_models=[MODEL], models_dir=MODELS_DIR) as providers:
        ledger = Ledger()
        answer = await providers.ask(local(MODEL), invoice, ledger)
        assert (json.loads(answer.content), answer.model) == ({"invoice_number": "INV-731"}, MODEL)
        assert ledger.usages[0].output_tokens > 0

        for too_long in (question(max_output_tokens=1), question(chunk="1234567890" * 1000)):
            with pytest.raises(TooLongError):
                await providers.ask(local(MODEL), too_long, ledger)

        (process,) = model_processes()
        (address,) = [each.laddr for each in process.net_connections() if each.status == psutil.CONN_LISTEN]
        assert address.ip == "127.0.0.1"
        base_url = f"http://127.0.0.1:{address.port}/v1"
        async with (
            aiohttp.ClientSession() as session,
            session.post(f"{base_url}/chat/completions", json={}) as keyless,
        ):
            assert keyless.status == 401
        as_a_url = Endpoint(provider=provider_type("OPENAI_COMPATIBLE"), model=MODEL, base_url=base_url)
        with pytest.raises(ProviderError, match="not a public address"):
            await providers.ask(as_a_url, invoice, ledger)

        process.kill()
        while psutil.pid_exists(process.pid):
            await asyncio.sleep(0.01)
        assert (await providers.ask(local(MODEL), invoice, ledger)).content == answer.content
    assert not model_processes()
    assert capfd.readouterr() == ("", "")


SERVICE = f"""
import time, uvloop
from pathlib import Path
from chunkchef.service.providers import Endpoint
from chunkchef.service.providers.local.runtime import LocalModels

async def main():
    await LocalModels([{MODEL!r}], Path({str(MODELS_DIR)!r})).route(Endpoint(provider=10, model={MODEL!r}))
    print("loaded", flush=True)
    time.sleep(600)

uvloop.run(main())
"""


@pytest.mark.timeout(900)
async def test_the_model_does_not_outlive_a_killed_service():
    need_openmp()
    with subprocess.Popen([sys.executable, "-c", SERVICE], stdout=subprocess.PIPE, text=True) as service:
        try:
            assert service.stdout.readline() == "loaded\n"
            (process,) = model_processes(service.pid)
        finally:
            service.kill()
    async with asyncio.timeout(60):
        while is_alive(process):
            await asyncio.sleep(0.01)


async def test_an_unlisted_model_is_never_loaded(providers, ledger):
    with pytest.raises(ProviderError, match="CHUNKCHEF_LOCAL_MODELS"):
        await providers.ask(local(MODEL), question(), ledger)
    assert not model_processes()


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "neither a GGUF file"),
        (b"<html>", "not in the GGUF format"),
        (b"GGUF llama.context_length\x04\0\0\0\0\1\0\0", "damaged"),
    ],
)
async def test_a_bad_model_file_is_named_for_what_it_is(tmp_path, content, words):
    need_openmp()
    path = tmp_path / "model.gguf"
    if content:
        path.write_bytes(content)
    assert words in await load_error(str(path), tmp_path)


@pytest.mark.parametrize(
    ("failure", "words"),
    [
        ("raise ModuleNotFoundError(name='xllamacpp')", "chunkchef[local]"),
        ("raise ImportError('libgomp.so.1: cannot open shared object file')", "install libgomp1"),
        ("import os; os._exit(7)", "ended with status 7"),
    ],
)
async def test_a_runtime_that_cannot_start_says_what_to_do(tmp_path, monkeypatch, failure, words):
    (tmp_path / "xllamacpp.py").write_text(failure)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert words in await load_error("model.gguf", tmp_path)


class Hub(SimpleHTTPRequestHandler):
    """Serves a folder as the one repository of a model hub."""

    def end_headers(self):
        self.send_header("ETag", '"1"')
        self.send_header("X-Repo-Commit", "0" * 40)
        super().end_headers()

    def translate_path(self, path):
        return f"{self.directory}/{'listing' if '/tree/' in path else path.rsplit('/', 1)[1]}"

    def log_request(self, code):
        self.server.paths.append(self.path)


@contextmanager
def hub_with(files, folder, monkeypatch):
    folder.mkdir()
    listing = [{"type": "file", "path": name, "size": len(data), "oid": "1"} for name, data in files.items()]
    for name, data in {**files, "listing": json.dumps(listing)}.items():
        (folder / name).write_text(data)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Hub, directory=folder)) as server:
        server.paths = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HF_HOME", str(folder / "home"))
        try:
            yield server.paths
        finally:
            server.shutdown()


async def test_a_gguf_repository_is_fetched_once(tmp_path, monkeypatch):
    files = {"tiny-Q4_K_M.gguf": "GGUF four bits", "tiny-Q8_0.gguf": "GGUF eight bits"}
    with hub_with(files, tmp_path / "hub", monkeypatch) as requests:
        assert "not a language model" in await load_error("maker/tiny:q8_0", tmp_path / "models")
        requests.clear()
        assert "not a language model" in await load_error("maker/tiny:q8_0", tmp_path / "models")
    assert not requests
    assert [path.read_text() for path in tmp_path.glob("models/**/*.gguf")] == ["GGUF eight bits"]


async def test_another_layout_is_refused_before_its_weights_are_fetched(tmp_path, monkeypatch):
    files = dict.fromkeys(["tokenizer.json", "tokenizer_config.json", "model.safetensors"], "{}")
    with hub_with(
        files | {"config.json": '{"model_type": "bert"}'}, tmp_path / "hub", monkeypatch
    ) as requests:
        assert "use a GGUF repository" in await load_error("maker/other", tmp_path / "models")
    assert not any("safetensors" in path for path in requests)
    assert not list(tmp_path.glob("models/*.gguf"))


@pytest.mark.parametrize(
    ("names", "variant", "chosen"),
    [
        (["README.md", "model.safetensors"], None, None),
        (["m-f16.gguf", "mmproj-f16.gguf"], None, "m-f16.gguf"),
        (["m-Q8_0.gguf", "m.q4_k_m.gguf"], None, "m.q4_k_m.gguf"),
        (["m-BF16.gguf", "m-F16.gguf"], "f16", "m-F16.gguf"),
        (["a.gguf", "b.gguf"], "b.gguf", "b.gguf"),
    ],
)
def test_a_repositorys_file_is_chosen_by_variant(names, variant, chosen):
    assert chosen_gguf(names, variant) == chosen


def test_an_unclear_choice_lists_the_files():
    with pytest.raises(ProviderError, match=r"a\.gguf, b\.gguf"):
        chosen_gguf(["a.gguf", "b.gguf"], None)
