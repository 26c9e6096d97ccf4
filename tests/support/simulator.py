"""A simulated provider: a real HTTP server on loopback whose answer is computed from what it is sent.

In a test: `with Simulator() as sim:`. For a benchmark: `python -m tests.support.simulator --latency S`,
which prints its base URL, serves counts at GET /stats and clears them at DELETE /stats.
"""

import argparse
import asyncio
import hashlib
import re
import signal
import threading
import time
from contextlib import nullcontext

import msgspec
import uvloop
from aiohttp import web

from tests.support import simulator_faults as faults
from tests.support.simulator_wire import PROTOCOLS, Call, Ocr, tokens

MAX_REQUEST_BYTES = 256 * 1024 * 1024
_RULE = re.compile(r"\|(?: *:?-+:? *\|)+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


def _cells(line):
    if "\\|" not in line:
        return [cell.strip() for cell in line.split("|")[1:-1]]
    return [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(line)[1:-1]]


def table_rows(text):
    """Each pipe-table row as {header: cell}. An empty cell is None; an unnamed column is `column_N`."""
    rows, header = [], []
    lines = text.split("\n")
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if not line.startswith("|"):
            header = []
        elif _RULE.fullmatch(following):
            header = [name or f"column_{number}" for number, name in enumerate(_cells(line), 1)]
        elif not _RULE.fullmatch(line):
            cells = _cells(line)
            names = header + [f"column_{number + 1}" for number in range(len(header), len(cells))]
            rows.append({name: cell or None for name, cell in zip(names, cells, strict=False)})
    return rows


def rows_answer(call):
    return {"rows": table_rows(call.chunk)}


def pages_read(call):
    """The text layer of each page of a PDF. A picture, or a page without text, is named by its digest."""
    name = f"Scan {hashlib.sha256(call.data).hexdigest()[:8]}"
    if call.media_type != "application/pdf":
        return [name]
    import pypdfium2

    with pypdfium2.PdfDocument(call.data) as pdf:
        texts = [page.get_textpage().get_text_bounded().replace("\r\n", "\n") for page in pdf]
    return [text or f"{name} page {number}" for number, text in enumerate(texts, 1)]


def _json(body, status=200, headers=None):
    data = body if isinstance(body, bytes) else msgspec.json.encode(body)
    return web.Response(body=data, status=status, headers=headers, content_type="application/json")


async def _stream(request, events, fault=None):
    lines = [
        each if isinstance(each, bytes) else b"data: %b\n\n" % msgspec.json.encode(each) for each in events
    ]
    kind = fault.kind if fault else ""
    if kind not in ("broken_stream", "stalled_stream"):
        return web.Response(body=b"".join(lines), content_type="text/event-stream")
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    await response.write(b"".join(lines[: 2 if kind == "stalled_stream" else len(lines) - fault.rows]))
    await asyncio.sleep(3600 if kind == "stalled_stream" else 0.05)
    request.transport.close()
    return response


class Simulator:
    """Each script is a function of the `Call`, and may be replaced at any time.

    answer: the model's text, or anything else to be sent as JSON.
    ocr: a list with the text of each page, for Mistral OCR and for vision requests.
    fault: one of `simulator_faults`, or None.
    latency: seconds, or a function. HTTP errors come at once.
    thinking: the tokens that the model is charged for beside its answer.
    count_tokens: the tokenizer, a function of a text.
    one_at_a_time: calls queue for the model, as in Ollama by default.
    """

    def __init__(self, *, answer=rows_answer, ocr=pages_read, fault=None, latency=0.0, port=0, record=True):
        self.answer, self.ocr, self.fault, self.latency = answer, ocr, fault, latency
        self.port, self._record = port, record
        self.calls = []
        self.count_tokens, self.thinking = tokens, lambda call: 0
        self.one_at_a_time, self._model = False, asyncio.Lock()
        self.count = self.active = self.peak = 0

    @property
    def base_url(self):
        return f"http://127.0.0.1:{self.port}/v1"

    def __enter__(self):
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        asyncio.run_coroutine_threadsafe(self._start(), self._loop).result()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._stop(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def wait_for_calls(self, count, timeout=60):
        deadline = time.monotonic() + timeout
        while self.count < count:
            assert time.monotonic() < deadline, f"only {self.count} of {count} calls came"
            time.sleep(0.005)

    async def _start(self):
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_post("/v1/chat/completions", self._handler("openai"))
        app.router.add_post("/v1/messages", self._handler("anthropic"))
        for method in ("generateContent", "streamGenerateContent"):
            app.router.add_post(f"/{{version:v1|v1beta}}/models/{{model}}:{method}", self._handler("gemini"))
        app.router.add_post("/v1/ocr", self._handler("ocr"))
        app.router.add_route("*", "/stats", self._stats)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=0.01)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port, backlog=4096).start()
        self.port = self._runner.addresses[0][1]

    async def _stop(self):
        await self._runner.cleanup()
        left = asyncio.all_tasks() - {asyncio.current_task()}
        for task in left:
            task.cancel()
        await asyncio.gather(*left, return_exceptions=True)

    async def _stats(self, request):
        stats = {"calls": self.count, "peak": self.peak, "cpu_seconds": time.process_time()}
        if request.method == "DELETE":
            self.count = self.peak = 0
        return _json(stats)

    def _handler(self, protocol):
        async def handle(request):
            body = msgspec.json.decode(await request.read())
            headers = {name.lower(): value for name, value in request.headers.items()}
            call = Call(self.count, protocol, request.raw_path, headers, body, time.monotonic())
            call.model = request.match_info.get("model", "")
            PROTOCOLS[protocol].read(call)
            call.count_tokens, call.thinking_tokens = self.count_tokens, self.thinking(call)
            if self._record:
                self.calls.append(call)
            self.count += 1
            self.active += 1
            self.peak = max(self.peak, self.active)
            try:
                async with self._model if self.one_at_a_time else nullcontext():
                    return await self._respond(request, call)
            finally:
                self.active -= 1

        return handle

    async def _respond(self, request, call):
        wire = PROTOCOLS[call.protocol]
        fault = call.fault = self.fault(call) if self.fault else None
        kind = fault.kind if fault else "done"
        if kind == "error":
            return _json(wire.error(fault), fault.status, fault.headers)
        if seconds := self.latency(call) if callable(self.latency) else self.latency:
            await asyncio.sleep(seconds)
        if kind == "raw":
            return _json(fault.body, fault.status, fault.headers)
        if kind == "events":
            return await _stream(request, fault.body)
        if kind == "never_answer":
            await asyncio.Event().wait()
        if kind == "dropped":
            request.transport.abort()
            return web.Response()
        if wire is Ocr:
            return _json(Ocr.error(fault) if fault else Ocr.reply(call, self.ocr(call)))
        text = "" if kind in ("empty", "refusal") else self._text(call)
        if kind in ("empty", "broken_stream", "stalled_stream") or (
            kind == "cut_off" and fault.rows and len(table_rows(call.chunk)) <= fault.rows
        ):
            kind = "done"
        reply = wire.reply(call, text if kind == "done" else text[: len(text) // 2], kind)
        return await _stream(request, wire.events(call, reply), fault) if call.streams else _json(reply)

    def _text(self, call):
        answer = self.ocr(call)[0] if call.data else self.answer(call)
        return answer if isinstance(answer, str) else msgspec.json.encode(answer).decode()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--latency", type=float, default=0.0, help="seconds that each answer takes")
    parser.add_argument("--fail-share", type=float, default=0.0, help="share of calls that get 429 or 503")
    parser.add_argument("--answer", help="a fixed answer, in place of the chunk's table rows")
    options = parser.parse_args()
    stop_signals = {signal.SIGINT, signal.SIGTERM}
    signal.pthread_sigmask(signal.SIG_BLOCK, stop_signals)
    with Simulator(
        answer=rows_answer if options.answer is None else lambda call: options.answer,
        fault=faults.share(options.fail_share) if options.fail_share else None,
        latency=options.latency,
        port=options.port,
        record=False,
    ) as simulator:
        print(simulator.base_url, flush=True)  # noqa: T201
        signal.sigwait(stop_signals)


if __name__ == "__main__":
    main()
