"""A model's score: its answers, each compared with the label of its document."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from chunkchef.cli.accuracy.comparing import Comparison, Mistake, compare, parsed
from chunkchef.cli.accuracy.folders import Label
from chunkchef.cli.runs import Outcome
from chunkchef.client import Answer
from chunkchef.models.chunkchef import v1


@dataclass(frozen=True)
class WrongDocument:
    name: str
    label: str | None
    """None for a document that the model made of a labelled one's pages."""
    state: str
    mistakes: list[Mistake]


@dataclass(frozen=True)
class FieldScore:
    right: int
    compared: int


@dataclass(frozen=True, kw_only=True)
class Score:
    model: str
    documents: int
    exact: int
    ready: int
    wrong_but_ready: int
    records: int
    records_missed: int
    records_invented: int
    cost_usd: float | None
    seconds: float
    job_ids: list[str]
    fields: dict[str, FieldScore]
    wrong: list[WrongDocument]


def score_of(model: str, labels: Mapping[Path, Sequence[Label]], outcome: Outcome) -> Score:
    answers = defaultdict(list)
    for found in outcome.answers:
        inside = found.file.partition("#")[2]
        answers[found.name.removesuffix(f"#{inside}") if inside else found.name].append(found)
    compared: Counter[str] = Counter()
    right: Counter[str] = Counter()
    exact = ready = records = 0
    wrong = []
    for file, its_labels in labels.items():
        name = str(file).encode(errors="replace").decode()
        for label, answer, comparison in _paired(its_labels, answers[name]):
            compared.update(comparison.compared)
            right.update(comparison.right)
            records += comparison.records
            ready += bool(answer and answer.state == v1.AnswerState.READY)
            if label and answer and answer.json and not comparison.mistakes:
                exact += 1
                continue
            place, state = (answer.place, answer.state.name) if answer else (name, "NO_ANSWER")
            label_name = str(label.path).encode(errors="replace").decode() if label else None
            wrong.append(WrongDocument(place, label_name, state, comparison.mistakes))
    kinds = Counter(mistake.kind for document in wrong for mistake in document.mistakes)
    jobs = [extraction.job for extraction in outcome.extractions]
    costs = [
        job.usage.cost_usd for job in jobs if job.usage and (job.usage.model_calls or job.usage.ocr_pages)
    ]
    return Score(
        model=model,
        documents=sum(map(len, labels.values())),
        exact=exact,
        ready=ready,
        wrong_but_ready=sum(document.state == v1.AnswerState.READY.name for document in wrong),
        records=records,
        records_missed=kinds["missed"],
        records_invented=kinds["invented"],
        cost_usd=None if None in costs else sum(filter(None, costs)),
        seconds=sum(
            (it.finished_at - it.created_at).total_seconds()
            for it in jobs
            if it.finished_at and it.created_at
        ),
        job_ids=[job.id for job in jobs if outcome.is_kept],
        fields={name: FieldScore(right[name], count) for name, count in compared.items()},
        wrong=wrong,
    )


def _paired(
    labels: Sequence[Label], answers: Sequence[Answer[Any]]
) -> Iterator[tuple[Label | None, Answer[Any] | None, Comparison]]:
    """Each label with the answer on its pages that is most like it, then the other answers on such pages."""
    own = [it for it in answers if "#" not in it.file]
    # The label of an archive, or of a mail that only covers its attachment, is for what it holds.
    answers = own if any(it.json for it in own) else answers
    given = [parsed(it.json) if it.json else None for it in answers]
    comparisons = {
        (at, other): compare(label.expected, given[other])
        for at, label in enumerate(labels)
        for other, answer in enumerate(answers)
        if label.pages is None
        or (label.pages.start <= answer.last_page and answer.first_page < label.pages.stop)
    }
    partners: dict[int, int] = {}
    for at, other in sorted(comparisons, key=lambda pair: _unlikeness(comparisons[pair])):
        if at not in partners and other not in partners.values():
            partners[at] = other
    for at, label in enumerate(labels):
        if at in partners:
            yield label, answers[partners[at]], comparisons[at, partners[at]]
        else:
            yield label, None, compare(label.expected, None)
    for other in sorted({other for _, other in comparisons} - set(partners.values())):
        if given[other] is not None:
            yield None, answers[other], compare(None, given[other])


def _unlikeness(comparison: Comparison) -> tuple[bool, int, int]:
    return bool(comparison.mistakes), -comparison.right.total(), len(comparison.mistakes)
