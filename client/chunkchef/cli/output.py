"""Where the answers go, and in which format."""

import contextlib
import json
import os
import stat
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from chunkchef.cli.runs import Outcome
from chunkchef.cli.spreadsheets import csv_text, xlsx_bytes
from chunkchef.cli.tables import identity, status_of, table_of, unmerged_text
from chunkchef.cli.terminal import say, write_out
from chunkchef.client import Answer, File, InputError
from chunkchef.client.files import Source, expand

FORMAT_OF_SUFFIX = {
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".xlsx": "xlsx",
    ".txt": "text",
    ".md": "text",
}
# Without it Excel reads a CSV file in the system's legacy encoding.
BYTE_ORDER_MARK = "\ufeff"


class Destination:
    """Making one proves that it can be written, before anything is paid for."""

    def __init__(self, path: Path | None, format_name: str | None) -> None:
        self.path = None if path == Path("-") else path
        self._format = format_name
        if self.path:
            self._format = format_name or FORMAT_OF_SUFFIX.get(self.path.suffix.lower())
            _check_writable(self.path)
            if not self._format:
                raise InputError(f"Name {path} with one of {', '.join(FORMAT_OF_SUFFIX)}, or add --format.")
        elif format_name == "xlsx" and sys.stdout.isatty():
            raise InputError("A workbook cannot be shown on a terminal. Add -o FILE.xlsx.")

    def apart_from(self, sources: Sequence[Source]) -> list[str | Path | File]:
        """The sources' files, without an earlier run's output that lies in their folder."""
        found = expand(sources)
        if not (self.path and self.path.is_file()):
            return found
        own = [it for it in found if isinstance(it, Path) and it.exists() and it.samefile(self.path)]
        if own and (len(found) == 1 or any(isinstance(it, str) and Path(it) in own for it in sources)):
            raise InputError(f"{self.path} is both a source and the output. Give -o another name.")
        return [it for it in found if it not in own]

    def write(self, outcome: Outcome, *, is_one_file: bool) -> bool:
        """Returns whether the destination now holds the answers."""
        answers = outcome.answers
        if self.path and self.path.is_file() and not any(answer.text for answer in answers):
            say(f"There is no answer, so {self.path} is left as it was.")
            return False
        format_name = self._format or ("json" if any(answer.json for answer in answers) else "text")
        try:
            self._put(self._content(outcome, format_name, is_bare=is_one_file and len(answers) == 1))
        except BrokenPipeError:
            # The reader has left, as `head` does. What failed is still to be said.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return False
        except (OSError, InputError) as error:
            if not self.path:
                raise
            say(f"Error: Cannot write {self.path} ({error}). The answers follow on stdout as JSON Lines.")
            write_out(_json_lines(answers))
            return False
        return True

    def _content(self, outcome: Outcome, format_name: str, *, is_bare: bool) -> str | bytes:
        answers = outcome.answers
        match format_name:
            case "xlsx":
                return xlsx_bytes(answers)
            case "csv":
                is_file = self.path or stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
                return BYTE_ORDER_MARK * bool(is_file) + csv_text(table_of(answers))
            case "jsonl":
                return _json_lines(answers)
            case "json" if is_bare:
                if unmerged := unmerged_text(answers[0]):
                    say(f"Left out of the JSON, as it could not be merged: {unmerged}")
                return _indented(_value(answers[0])) if answers[0].text else ""
            case "json":
                return _indented(f"[{','.join(_records(answers))}]")
            case "raw":
                return "".join(api_json(extraction.message) for extraction in outcome.extractions)
        return _ended(answers[0].text) if is_bare else _headed_texts(answers)

    def _put(self, content: str | bytes) -> None:
        if self.path:
            self.path.write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))
        elif isinstance(content, bytes):
            sys.stdout.buffer.write(content)
        else:
            write_out(content)


def _check_writable(path: Path) -> None:
    try:
        existed = path.exists()
        if not path.is_fifo():  # Closing a pipe would end its reader.
            path.open("ab").close()
        if not existed:
            path.resolve().unlink()
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Give -o a file in a folder that you can write."
        ) from None


def _ended(text: str) -> str:
    return text if not text or text.endswith("\n") else text + "\n"


def _headed_texts(answers: Sequence[Answer[Any]]) -> str:
    sections = []
    for answer, labels in zip(answers, identity(answers), strict=True):
        heading = ", ".join(
            str(value) if key == "file" else f"{key} {value}" for key, value in labels.items()
        )
        if answer.text:
            sections.append(f"==> {heading} <==\n{_ended(answer.text)}")
    return "\n".join(sections)


def _encoded(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _value(answer: Answer[Any]) -> str:
    """The answer's own JSON is spliced in, so its numbers keep their digits."""
    return answer.json or _encoded(answer.text or None)


def _records(answers: Sequence[Answer[Any]]) -> list[str]:
    records = []
    for answer, labels in zip(answers, identity(answers), strict=True):
        fields = {key: _encoded(value) for key, value in (labels | {"status": status_of(answer)}).items()}
        fields["answer"] = _value(answer)
        notes = {
            "unmerged": unmerged_text(answer),
            "errors": answer.problems,
            "warnings": answer.warnings,
            "review": answer.review,
        }
        fields |= {key: _encoded(value) for key, value in notes.items() if value}
        records.append("{" + ", ".join(f'"{key}": {value}' for key, value in fields.items()) + "}")
    return records


def _json_lines(answers: Sequence[Answer[Any]]) -> str:
    # In JSON a raw line break can only be white space.
    return "".join(record.replace("\n", "").replace("\r", "") + "\n" for record in _records(answers))


def _indented(json_text: str) -> str:
    with contextlib.suppress(
        msgspec.DecodeError, RecursionError
    ):  # Such as an escaped half of a surrogate pair.
        json_text = msgspec.json.format(json_text.encode(errors="replace"), indent=2).decode()
    return json_text + "\n"


def api_json(message: Message, indent: int | None = None) -> str:
    """A message as the HTTP API shows it."""
    fields = MessageToDict(message, always_print_fields_with_no_presence=True)
    return json.dumps(fields, indent=indent, ensure_ascii=False) + "\n"
