"""Progress on stderr: bars on a terminal, a few plain lines elsewhere."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from chunkchef.cli.terminal import say
from chunkchef.models.chunkchef import v1

PLAIN_LINE_SECONDS = 5.0


class Display:
    def __init__(self, show: Callable[[str, int, int], None]) -> None:
        self._show = show

    def uploaded(self, done: int, total: int) -> None:
        self._show("Uploads", done, total)

    def job(self, job: v1.Job) -> None:
        progress = job.progress or v1.Progress()
        if progress.files_total:
            self._show("Files", progress.files_done, progress.files_total)
        if progress.calls_total:
            self._show("Model calls", progress.calls_done, progress.calls_total)


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Display]:
    if quiet:
        yield Display(lambda *_: None)
    elif sys.stderr.isatty() and find_spec("rich"):  # It would be a third of chunkchef-client.
        with _bars() as show:
            yield Display(show)
    else:
        with _plain_lines() as show:
            yield Display(show)


@contextmanager
def _plain_lines() -> Iterator[Callable[[str, int, int], None]]:
    said: dict[str, tuple[float, str]] = {}
    latest: dict[str, str] = {}

    def show(label: str, done: int, total: int) -> None:
        line = latest[label] = f"{label}: {done:,}/{total:,}"
        said_at, last_line = said.get(label, (-PLAIN_LINE_SECONDS, ""))
        if line != last_line and time.monotonic() - said_at >= PLAIN_LINE_SECONDS:
            said[label] = time.monotonic(), line
            say(line)

    yield show
    for label, line in latest.items():
        if line != said[label][1]:
            say(line)


@contextmanager
def _bars() -> Iterator[Callable[[str, int, int], None]]:
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    tasks: dict[str, progress.TaskID] = {}

    def show(label: str, done: int, total: int) -> None:
        if label not in tasks:
            tasks[label] = bars.add_task(label)
        bars.update(tasks[label], completed=done, total=total)

    with bars:
        yield show
