"""Ends a command: writes the answers, says what failed or needs a look, and gives the exit status."""

from collections.abc import Iterator, Sequence

from chunkchef.cli.costs import cost_line, estimate_line
from chunkchef.cli.output import Destination
from chunkchef.cli.runs import Outcome
from chunkchef.cli.terminal import INTERRUPTED, counted, say, write_out
from chunkchef.models.chunkchef import v1

NEEDS_REVIEW = 3
MOST_NOTES = 10
MOST_NAMES = 3
NOTE_CHARACTERS = 200


def deliver(
    outcome: Outcome, destination: Destination, *, is_one_file: bool, quiet: bool, strict: bool
) -> int:
    jobs = [extraction.job for extraction in outcome.extractions]
    if outcome.is_dry_run:
        return _deliver_estimate(outcome, jobs)
    written = destination.write(outcome, is_one_file=is_one_file)
    if not quiet:
        _say_some("Warning", [_about(it.name, warning) for it in outcome.answers for warning in it.warnings])
        _say_mended(outcome)
    _say_some("Review", [_about(it.place, note) for it in outcome.answers for note in it.review])
    if to_review := sum(answer.state == v1.AnswerState.NEEDS_REVIEW for answer in outcome.answers):
        say(f"{counted(to_review, 'answer')} {'needs' if to_review == 1 else 'need'} review.")
    problems = failures(outcome)
    for problem in problems:
        say(f"Failed: {problem}")
    if problems and outcome.is_kept:
        for job in jobs:
            if job.status == v1.JobStatus.PARTIAL:
                say(f"To pay only for what failed, run: chunkchef jobs retry {job.id}")
    if not quiet:
        say(" ".join(_summary(outcome, destination if written else None)))
        if cost := cost_line(jobs):
            say(cost)
    if outcome.interrupted:
        return INTERRUPTED
    if problems or not written:
        return 1
    return NEEDS_REVIEW if strict and to_review else 0


def _deliver_estimate(outcome: Outcome, jobs: Sequence[v1.Job]) -> int:
    """The output file is for answers, and stays as it is."""
    problems = failures(outcome)
    for problem in problems:
        say(f"Failed: {problem}")
    if estimates := [job.estimate for job in jobs if job.estimate is not None]:
        write_out(estimate_line(estimates) + "\n")
    return INTERRUPTED if outcome.interrupted else int(bool(problems))


def failures(outcome: Outcome) -> list[str]:
    """Files that failed for one cause, such as a refused key, share a line."""
    names_of_cause: dict[str, dict[str, None]] = {}
    for answer in outcome.answers:
        for problem in answer.problems:
            names_of_cause.setdefault(problem, {})[answer.place] = None
    # If some succeeded, the user needs every name to know which are missing.
    most = MOST_NAMES if all(answer.problems for answer in outcome.answers) else len(outcome.answers)
    found = [_about(_some_of(list(names), most), cause) for cause, names in names_of_cause.items()]
    # A job's status counts even if none of its answers shows why.
    unexplained = (it for it in outcome.extractions if not any(answer.problems for answer in it.answers))
    return found + [problem for extraction in unexplained for problem in extraction.problems]


def _some_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def _about(name: str, text: str) -> str:
    return f"{name}: {text}" if name else text


def _say_some(label: str, notes: Sequence[str]) -> None:
    notes = list(dict.fromkeys(notes))
    for note in notes[:MOST_NOTES]:
        say(f"{label}: {note[:NOTE_CHARACTERS]}{'...' * (len(note) > NOTE_CHARACTERS)}")
    if len(notes) > MOST_NOTES:
        say(f"{label}: and {len(notes) - MOST_NOTES:,} more; --format jsonl lists all.")


def _say_mended(outcome: Outcome) -> None:
    mended = [answer.mended for answer in outcome.answers]
    changes = [
        (sum(it.rows_added for it in mended), "row", "added"),
        (sum(it.values_replaced for it in mended), "value", "replaced"),
        (sum(it.records_removed for it in mended), "repeated record", "removed"),
    ]
    if told := [f"{counted(count, noun)} {verb}" for count, noun, verb in changes if count]:
        say(f"Mended: {', '.join(told)}.")


def _summary(outcome: Outcome, destination: Destination | None) -> Iterator[str]:
    failed = sum(bool(answer.problems) for answer in outcome.answers)
    skipped = sum(len(extraction.skipped) for extraction in outcome.extractions)
    yield f"{len(outcome.answers) - failed:,} of {counted(len(outcome.answers), 'answer')} complete."
    if skipped:
        yield f"{counted(skipped, 'file')} skipped."
    if outcome.is_kept:
        yield from (f"Job {extraction.job.id}." for extraction in outcome.extractions)
    if destination and destination.path:
        yield f"Wrote {destination.path}."
