"""An answer as every format shows it."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct

from chunkchef.service.answers import INCOMPLETE_KINDS
from chunkchef.v1.answer_pb2 import Answer


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    # Both from 1, as in messages. No prompt: the model was not asked. No chunk: the answer is merged.
    prompt: int | None = None
    chunk: int | None = None
    content: str = ""
    is_json: bool = False
    unmerged: str = ""
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    review: Sequence[str] = ()
    # For each of `review`, the field that it is about, if any.
    review_fields: Sequence[str] = ()

    @property
    def status(self) -> str:
        return "complete" if not self.errors else "partial" if self.content else "failed"


def entry_of(answer: Answer, *, was_asked: bool) -> Entry:
    findings = () if answer.HasField("approved_at") else answer.findings
    to_check = [finding for finding in findings if finding.kind not in INCOMPLETE_KINDS]
    return Entry(
        name=answer.name,
        prompt=answer.prompt_index + 1 if was_asked else None,
        chunk=answer.chunk_index + 1 if answer.HasField("chunk_index") else None,
        content=answer.content,
        is_json=answer.is_json,
        unmerged=answer.unmerged,
        errors=[finding.message for finding in answer.findings if finding.kind in INCOMPLETE_KINDS],
        warnings=list(answer.warnings),
        review=[finding.message for finding in to_check],
        review_fields=[finding.field for finding in to_check],
    )


class Entries:
    """Can be gone through again and again, as `read` starts anew each time."""

    def __init__(self, read: Callable[[], Iterable[Entry]]) -> None:
        self._read = read
        self.count = 0
        self._has_prompts = self._has_chunks = False
        for entry in self:
            self.count += 1
            self._has_prompts |= entry.prompt not in (None, 1)
            self._has_chunks |= entry.chunk is not None

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._read())

    def labels(self, entry: Entry) -> dict[str, str | int | None]:
        """What tells the entry from the others, and its status."""
        labels: dict[str, str | int | None] = {"file": entry.name}
        if self._has_prompts:
            labels["prompt"] = entry.prompt
        if self._has_chunks:
            labels["chunk"] = entry.chunk
        return labels | {"status": entry.status}
