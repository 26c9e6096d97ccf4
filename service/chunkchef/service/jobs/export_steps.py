"""The part of an export that runs in a worker: from a file of stored rows to the user's file."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from chunkchef.service import answers
from chunkchef.service.answers import Parts, ReadFile
from chunkchef.service.exports import Entries, Entry, entry_of
from chunkchef.service.storage.blobs import disk_faults
from chunkchef.v1.answer_pb2 import Answer
from chunkchef.v1.result_pb2 import JOB_OCR_STATUS_SKIPPED, JobResult, MergedResult, OcrResult


class SpooledAnswer(Struct, frozen=True):
    head: bytes
    body: bytes
    was_asked: bool

    def entries(self) -> Iterator[Entry]:
        answer = Answer.FromString(self.head + self.body)
        # A file that never reached the model has the same to say for each prompt, and says it once.
        if self.was_asked or not answer.prompt_index:
            yield entry_of(answer, was_asked=self.was_asked)


class SpooledResult(Struct, frozen=True):
    """A file's rows, for an export by chunk."""

    ocr: bytes
    llm: bytes

    def entries(self) -> Iterator[Entry]:
        row, chunks = OcrResult.FromString(self.ocr), JobResult.FromString(self.llm).llm
        files = [ReadFile(row)]
        for chunk in chunks:
            at, merged = chunk.prompt_index, answers.alone(chunk)
            parts = Parts(file=row.file, files=files, prompt_index=at, chunks=[chunk], merged=merged)
            yield entry_of(answers.answer_of(parts), was_asked=True, chunk_index=chunk.chunk_index)
        if not chunks and row.status != JOB_OCR_STATUS_SKIPPED:
            unread = answers.answer_of(Parts(file=row.file, files=files, merged=MergedResult()))
            yield entry_of(unread, was_asked=False)


class SpooledFailure(Struct, frozen=True):
    name: str
    error: str

    def entries(self) -> Iterator[Entry]:
        yield Entry(name=self.name, errors=[self.error])


Spooled = SpooledAnswer | SpooledResult | SpooledFailure


def add_to_spool(spool: Path, rows: Sequence[Spooled]) -> None:
    with disk_faults(), spool.open("ab") as file:
        pickle.dump(rows, file)


def write_export(write: Callable[[Entries, Path], None], spool: Path, target: Path) -> None:
    def read() -> Iterator[Entry]:
        with spool.open("rb") as file:
            while file.peek(1):
                for row in pickle.load(file):
                    yield from row.entries()

    with disk_faults():
        write(Entries(read), target)
