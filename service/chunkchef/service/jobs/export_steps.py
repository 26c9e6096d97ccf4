"""The part of an export that runs in a worker: from a file of stored rows to the user's file."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from chunkchef.service.exports import Entries, Entry, entry_of
from chunkchef.service.storage.blobs import disk_faults
from chunkchef.v1.answer_pb2 import Answer, AnswerState


class SpooledAnswer(Struct, frozen=True):
    head: bytes
    body: bytes
    was_asked: bool
    state: AnswerState.ValueType

    def entries(self) -> Iterator[Entry]:
        answer = Answer.FromString(self.head + self.body)
        answer.state = self.state
        # A file that never reached the model has the same to say for each prompt, and says it once.
        if self.was_asked or not answer.prompt_index:
            yield entry_of(answer, was_asked=self.was_asked)


class SpooledFailure(Struct, frozen=True):
    name: str
    error: str

    def entries(self) -> Iterator[Entry]:
        yield Entry(name=self.name, errors=[self.error])


Spooled = SpooledAnswer | SpooledFailure


def add_to_spool(spool: Path, rows: Sequence[Spooled]) -> None:
    with disk_faults(), spool.open("ab") as file:
        pickle.dump(rows, file)


def write_export(
    write: Callable[[Entries, Path], None], spool: Path, target: Path, made_at: datetime
) -> None:
    def read() -> Iterator[Entry]:
        with spool.open("rb") as file:
            while file.peek(1):
                for row in pickle.load(file):
                    yield from row.entries()

    with disk_faults():
        write(Entries(read, made_at), target)
