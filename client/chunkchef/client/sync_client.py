"""The blocking client: the async one's methods, each run to its end."""

import asyncio
import functools
import os
import threading
from collections.abc import Callable, Coroutine
from typing import Any, Concatenate, ParamSpec, Self, TypeVar, Unpack, overload

from chunkchef.client.async_client import AsyncClient, Model
from chunkchef.client.calls import RETRY_SECONDS, OnProgress
from chunkchef.client.extraction import Extraction
from chunkchef.client.files import Sources
from chunkchef.client.options import JobOptions
from chunkchef.client.requests import Prompts
from chunkchef.client.schemas import JsonSchema

P = ParamSpec("P")
T = TypeVar("T")


def _run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Uses a thread, as the caller's may be running a loop of its own, as in a notebook."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    finished = threading.Event()

    def work() -> None:
        try:
            while pending := asyncio.all_tasks(loop):
                loop.run_until_complete(asyncio.wait(pending))
        finally:
            finished.set()

    threading.Thread(target=work, daemon=True).start()
    try:
        finished.wait()
    finally:
        if not finished.is_set():  # Ctrl-C: the call gets to clean up.
            loop.call_soon_threadsafe(task.cancel)
            finished.wait()
        loop.close()
    return task.result()


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> "Callable[Concatenate[Client, P], T]":
    @functools.wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _run(method(self._client, *args, **kwargs))

    return call


class Client:
    """A ChunkChef server. One client may be shared between threads."""

    def __init__(
        self,
        server: str | None = None,
        api_key: str | None = None,
        *,
        tls_ca: str | os.PathLike[str] | None = None,
        retry_seconds: float = RETRY_SECONDS,
    ) -> None:
        """Unset arguments come from CHUNKCHEF_SERVER, CHUNKCHEF_API_KEY and CHUNKCHEF_TLS_CA."""
        self._client = AsyncClient(server, api_key, tls_ca=tls_ca, retry_seconds=retry_seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Overloads do not pass through a ParamSpec, so they are declared again.
    @overload
    def extract(
        self,
        sources: Sources,
        prompt: Prompts = None,
        *,
        schema: type[Model],
        allow_partial: bool = False,
        on_progress: OnProgress | None = None,
        **options: Unpack[JobOptions],
    ) -> Extraction[Model]: ...

    @overload
    def extract(
        self,
        sources: Sources,
        prompt: Prompts = None,
        *,
        schema: JsonSchema | None = None,
        allow_partial: bool = False,
        on_progress: OnProgress | None = None,
        **options: Unpack[JobOptions],
    ) -> Extraction[Any]: ...

    def extract(self, sources: Sources, prompt: Prompts = None, **options: Any) -> Extraction[Any]:
        """Uploads, runs a job, waits and parses. See `AsyncClient.extract`."""
        return _run(self._client.extract(sources, prompt, **options))

    submit = _blocking(AsyncClient.submit)
    collect = _blocking(AsyncClient.collect)
    upload = _blocking(AsyncClient.upload)
    upload_many = _blocking(AsyncClient.upload_many)
    create = _blocking(AsyncClient.create)
    get = _blocking(AsyncClient.get)
    wait = _blocking(AsyncClient.wait)
    result = _blocking(AsyncClient.result)
    list_jobs = _blocking(AsyncClient.list_jobs)
    cancel = _blocking(AsyncClient.cancel)
    delete = _blocking(AsyncClient.delete)
    render_page = _blocking(AsyncClient.render_page)
    download = _blocking(AsyncClient.download)
    retry = _blocking(AsyncClient.retry)
    list_answers = _blocking(AsyncClient.list_answers)
    get_answer = _blocking(AsyncClient.get_answer)
    get_answer_message = _blocking(AsyncClient.get_answer_message)
    correct = _blocking(AsyncClient.correct)
    approve = _blocking(AsyncClient.approve)
    list_blocks = _blocking(AsyncClient.list_blocks)
    export = _blocking(AsyncClient.export)
    list_recipes = _blocking(AsyncClient.list_recipes)
    get_recipe = _blocking(AsyncClient.get_recipe)
    find_recipe = _blocking(AsyncClient.find_recipe)
    save_recipe = _blocking(AsyncClient.save_recipe)
    delete_recipe = _blocking(AsyncClient.delete_recipe)
    get_account = _blocking(AsyncClient.get_account)
    update_account = _blocking(AsyncClient.update_account)
    list_keys = _blocking(AsyncClient.list_keys)
    create_key = _blocking(AsyncClient.create_key)
    revoke_key = _blocking(AsyncClient.revoke_key)
    close = _blocking(AsyncClient.close)
