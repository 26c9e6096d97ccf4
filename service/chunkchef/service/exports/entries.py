"""An answer as every format shows it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime

from msgspec import Struct

from chunkchef.service.answers import INCOMPLETE_KINDS
from chunkchef.v1.answer_pb2 import (
    ANSWER_STATE_FAILED,
    FINDING_KIND_DUPLICATE,
    FINDING_KIND_NO_RECIPE,
    Answer,
    AnswerState,
)

NO_RECIPE = "no recipe"
# For an export that has no job.
NO_TIME = datetime(1980, 1, 1, tzinfo=UTC)
# Documents that must be left out of a sum.
_MARKS = {FINDING_KIND_DUPLICATE: "duplicate", FINDING_KIND_NO_RECIPE: NO_RECIPE}


class Entry(Struct, frozen=True, kw_only=True):
    name: str
    # Both from 1, as in messages. No prompt: the model was not asked. No chunk: the answer is merged.
    prompt: int | None = None
    chunk: int | None = None
    recipe: str = ""
    first_page: int | None = None
    last_page: int | None = None
    state: AnswerState.ValueType = ANSWER_STATE_FAILED
    mark: str = ""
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
        recipe=answer.recipe,
        first_page=answer.first_page or None,
        last_page=answer.last_page or None,
        state=answer.state,
        mark=next((_MARKS[finding.kind] for finding in to_check if finding.kind in _MARKS), ""),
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

    def __init__(self, read: Callable[[], Iterable[Entry]], made_at: datetime = NO_TIME) -> None:
        self._read = read
        # The jobs' end and not the clock's time, so that the same answers give the same bytes.
        self.made_at = made_at
        self.count = 0
        self._has_prompts = self._has_chunks = self._has_parts = False
        # In the order in which they first appear. An empty name stands for documents that fit none.
        self.recipes: dict[str, None] = {}
        for entry in self:
            self.count += 1
            self._has_prompts |= entry.prompt not in (None, 1)
            self._has_chunks |= entry.chunk is not None
            self._has_parts |= entry.first_page not in (None, 1)
            if entry.recipe or entry.mark == NO_RECIPE:
                self.recipes[entry.recipe] = None

    def __iter__(self) -> Iterator[Entry]:
        return iter(self._read())

    def labels(self, entry: Entry) -> dict[str, str | int | None]:
        """What tells the entry from the others, and its status."""
        labels: dict[str, str | int | None] = {"file": entry.name}
        if self._has_parts:
            labels |= {"first_page": entry.first_page, "last_page": entry.last_page}
        if len(self.recipes) > 1:
            labels["recipe"] = entry.recipe or None
        if self._has_prompts:
            labels["prompt"] = entry.prompt
        if self._has_chunks:
            labels["chunk"] = entry.chunk
        return labels | {"status": entry.status}
