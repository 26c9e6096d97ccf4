"""Where the answers go, and in which format."""

import codecs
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
from chunkchef.cli.terminal import say, write_out
from chunkchef.client import Answer, ChunkChefError, File, InputError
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
        except (OSError, ChunkChefError) as error:
            if isinstance(error, OSError) and not self.path:
                raise
            say(f"Error: Cannot write {self.path or format_name} ({error}). The answers follow on stdout.")
            try:
                write_out(outcome.export("jsonl").decode())
            except ChunkChefError:  # They are paid for, and an embedded server keeps nothing.
                write_out(_headed_texts(answers))
            return False
        return True

    def _content(self, outcome: Outcome, format_name: str, *, is_bare: bool) -> str | bytes:
        answers = outcome.answers
        match format_name:
            case "xlsx":
                return outcome.export("xlsx")
            case "csv":
                # The byte order mark is for Excel. A program at the end of a pipe would take it for text.
                is_file = self.path or stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode)
                content = outcome.export("csv")
                return content if is_file else content.removeprefix(codecs.BOM_UTF8).decode()
            case "jsonl":
                return outcome.export("jsonl").decode()
            case "json" if is_bare:
                [answer] = answers
                if answer.json and (unmerged := answer.text.removeprefix(answer.json).strip()):
                    say(f"Left out of the JSON, as it could not be merged: {unmerged}")
                return answer.text and _indented(answer.json or json.dumps(answer.text, ensure_ascii=False))
            case "json":
                return _indented(f"[{b','.join(outcome.export('jsonl').splitlines()).decode()}]")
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
    has_prompts = any(answer.prompt_index for answer in answers)
    sections = []
    for answer in answers:
        prompt = f", prompt {answer.prompt_index + 1}" if has_prompts else ""
        chunk = "" if answer.chunk_index is None else f", chunk {answer.chunk_index + 1}"
        if answer.text:
            sections.append(f"==> {answer.place}{prompt}{chunk} <==\n{_ended(answer.text)}")
    return "\n".join(sections)


def _indented(json_text: str) -> str:
    """Numbers keep their digits. JSON that msgspec refuses, as with half a surrogate pair, stays as it is."""
    with contextlib.suppress(msgspec.DecodeError, RecursionError):
        json_text = msgspec.json.format(json_text.encode(errors="replace"), indent=2).decode()
    return json_text + "\n"


def api_json(message: Message, *, is_indented: bool = False) -> str:
    """A message as the HTTP API shows it."""
    fields = MessageToDict(message, always_print_fields_with_no_presence=True)
    text = json.dumps(fields, ensure_ascii=False)
    return _indented(text) if is_indented else text + "\n"
