"""What only all chunks of a file show: tables that a chunk left out, and rows missing by mistake."""

from collections.abc import Sequence

from msgspec.structs import replace

from chunkchef.service.answers.mending import rounds
from chunkchef.service.answers.mending.selections import selections_in
from chunkchef.service.answers.mending.state import Mending, Subject
from chunkchef.service.answers.mending.wanted_tables import wanted_rows
from chunkchef.service.answers.verification import RowLeftOut, Verification
from chunkchef.service.documents import Excerpt
from chunkchef.service.grounding.citations import text_of
from chunkchef.service.grounding.left_out import rows_left_out
from chunkchef.service.grounding.rows import IndexedRow, rows_in


def compare_chunks(subjects: Sequence[Subject], mendings: Sequence[Mending]) -> dict[int, Mending]:
    """The chunks, by position, that have left out rows which they alone did not show to be wanted."""
    coverages = [mending.coverage for mending in mendings if mending.coverage]
    chunks = [
        _own_rows(subject) if it.coverage else [] for subject, it in zip(subjects, mendings, strict=True)
    ]
    cited = frozenset().union(*(coverage.cited for coverage in coverages))
    taken = frozenset().union(*(coverage.taken for coverage in coverages))
    looked_up = frozenset().union(*(coverage.looked_up for coverage in coverages))
    wanted = wanted_rows([row for rows in chunks for row in rows], coverages, subjects[0].schema, whole=True)
    unanswered = {row.row.id for row in wanted.unanswered}
    missing = unanswered.union(row.row.id for row in wanted.further + rows_left_out(chunks, cited, taken))
    widened = {}
    for at, (subject, mending, rows) in enumerate(zip(subjects, mendings, chunks, strict=True)):
        if new := missing.intersection(row.row.id for row in rows) - mending.left_out:
            mending = replace(mending, unanswered=frozenset(new & unanswered))
            widened[at] = rounds.widen(subject, mending, new, looked_up)
    return widened


def verifications(subjects: Sequence[Subject], mendings: Sequence[Mending]) -> list[Verification]:
    """What remains for a person, of each chunk."""
    coverages = [mending.coverage for mending in mendings if mending.coverage]
    given = {field for it in coverages for field in it.lone_values}
    given.update("" for it in coverages if it.lists or it.lone_values)
    doubts = [
        tuple(it for it in each.doubts if not (it.is_missing and it.field in given)) for each in mendings
    ]
    left_out = frozenset().union(*(mending.left_out for mending in mendings))
    if not left_out:
        return [Verification(doubts=own) for own in doubts]
    chunks = [_own_rows(subject) for subject in subjects]
    taken = frozenset().union(*(coverage.taken for coverage in coverages))
    unanswered = frozenset().union(*(mending.unanswered for mending in mendings))
    declined = frozenset().union(*(mending.declined for mending in mendings))
    meant: set[int] = set()
    rows = [row for of_chunk in chunks for row in of_chunk]
    # A list that is named `deposits` chooses a group as a prompt does.
    task = " ".join([subjects[0].prompt, *{path[-1] for it in coverages for path in it.lists}])
    for selection in selections_in(rows, taken, left_out, task) if declined else ():
        if not selection.has_taken:
            meant |= selection.left_ids
        elif not subjects[0].wants_every_row:
            meant |= selection.set_apart if selection.took_nearly_all else selection.left_ids
    mistakes = left_out - (declined & meant - unanswered)
    return [
        Verification(
            doubts=own,
            rows_left_out=tuple(RowLeftOut(text_of(it), it.spot()) for it in rows if it.row.id in mistakes),
        )
        for own, rows in zip(doubts, chunks, strict=True)
    ]


def _own_rows(subject: Subject) -> list[IndexedRow]:
    excerpt = Excerpt.unpack(subject.packed_excerpt)
    return [row for row in rows_in(excerpt) if row.row.id not in excerpt.repeated]
