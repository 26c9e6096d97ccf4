"""Writing for a person. Documents, answers and file names must not be able to drive the terminal."""

import re
import signal
import sys
from collections.abc import Sequence
from datetime import datetime

INTERRUPTED = 128 + signal.SIGINT
# Control characters, and those that reverse the direction of text.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return harmless(re.sub(r"[\t\n]+", " ", text))


def say(message: str) -> None:
    sys.stderr.write(one_line(message) + "\n")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def local_time(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}" if time else ""


def write_out(text: str) -> None:
    """Always UTF-8, and unchanged unless it goes to a terminal."""
    sys.stdout.buffer.write((harmless(text) if sys.stdout.isatty() else text).encode(errors="replace"))
    sys.stdout.buffer.flush()


def write_columns(rows: Sequence[Sequence[str]]) -> None:
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    write_out("".join("  ".join(map(str.ljust, row, widths)).rstrip() + "\n" for row in cells))
