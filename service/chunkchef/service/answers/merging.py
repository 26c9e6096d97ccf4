"""Makes one answer of the answers that the chunks gave to one prompt."""

from collections.abc import Sequence
from typing import NamedTuple

from chunkchef.service.answers.chunk_answers import ChunkAnswer, Moves, Version
from chunkchef.service.answers.schemas import schema_errors
from chunkchef.service.answers.text_answers import join_texts
from chunkchef.service.answers.uniting import UnitedAnswers, misfits
from chunkchef.service.answers.unwrapping import Parsed
from chunkchef.service.answers.values import dump, storable
from chunkchef.service.answers.verification_findings import mismatches
from chunkchef.service.grounding import merged_evidence
from chunkchef.service.grounding.paths import CONTAINERS, field_path, field_steps
from chunkchef.v1 import options_pb2, result_pb2
from chunkchef.v1.answer_pb2 import Finding

# Placing a value means matching its whole chunk, and a field may differ in every chunk.
MAX_PLACED_RIVALS = 6


class MergedAnswer(NamedTuple):
    """A merged answer, and the places that its findings point to."""

    result: result_pb2.MergedResult
    # What verifying left open.
    mismatches: Sequence[Finding] = ()
    # Where the values stand on which chunks or runs differ.
    differing: Sequence[result_pb2.Citation] = ()
    # For each conflict, where its different values stand.
    rivals: Sequence[Sequence[result_pb2.Citation]] = ()


def merge(
    answers: Sequence[ChunkAnswer], options: options_pb2.MergeOptions, schema: str, *, evidence: bool = False
) -> result_pb2.MergedResult:
    """`answers` are in the order of files and chunks. `schema` may be empty."""
    return _merge(answers, options, schema, evidence)[0]


def merge_for_review(
    answers: Sequence[ChunkAnswer], options: options_pb2.MergeOptions, schema: str, *, evidence: bool
) -> MergedAnswer:
    result, moves, rivals = _merge(answers, options, schema, evidence)
    fields = [each.field for each in result.conflicts] + [each.field for each in result.disagreements]
    around = {steps[:size] for steps in map(field_steps, fields) for size in range(len(steps) + 1)}
    differing = [(path, version) for path, version in moves if path in around] if fields else []
    cited = result.evidence if evidence else _evidence(differing)
    return MergedAnswer(result, list(mismatches(answers, moves)), cited.citations, _places(rivals))


def _places(conflicts: Sequence[Sequence[Version]]) -> list[list[result_pb2.Citation]]:
    """The rivals are cited all at once, as if they were one answer: a list for each conflict."""
    moves: Moves = []
    places = []
    for at, rivals in enumerate(conflicts):
        firsts: dict[str, Version] = {}
        for version in rivals:
            firsts.setdefault(dump(version.value), version)
        placed = [*firsts.values()][:MAX_PLACED_RIVALS]
        moves += [((at, rank, *version.path), version) for rank, version in enumerate(placed)]
        places.append([result_pb2.Citation()] * len(placed))
    for citation in reversed([each for each in _evidence(moves).citations if each.page]):
        conflict, rank, *steps = field_steps(citation.field)
        citation.field = field_path(steps)
        places[int(conflict)][int(rank)] = citation
    return places


def _evidence(moves: Moves, answers: Sequence[ChunkAnswer] = ()) -> result_pb2.Evidence:
    """Rows left out are looked for in `answers`, and in those that the values came from."""
    places = {it: at for at, it in enumerate(dict.fromkeys([*answers, *(it.answer for _, it in moves)]))}
    paths = ((path, places[version.answer], version.path) for path, version in moves)
    return merged_evidence([(it.file, it.grounding) for it in places], paths)


def _merge(
    answers: Sequence[ChunkAnswer], options: options_pb2.MergeOptions, schema: str, evidence: bool
) -> tuple[result_pb2.MergedResult, Moves, list[Sequence[Version]]]:
    result = result_pb2.MergedResult()
    moves: Moves = []
    rivals: list[Sequence[Version]] = []
    parsed = _json_answers(answers, schema)
    unfit = set(misfits([Version(json.value, answer) for answer, json in parsed.items()]))
    parsed = {answer: json for answer, json in parsed.items() if answer not in unfit}
    if parsed:
        union = UnitedAnswers(
            [Version(json.value, answer) for answer, json in parsed.items()], options, result
        )
        is_untouched = len(parsed) == 1 and not options.dedupe_by
        result.merged_json = next(iter(parsed.values())).text if is_untouched else dump(union.value)
        missing = [answer for answer in answers if answer not in parsed]
        raw = [storable(answer.content) for answer in missing if answer.content]
        result.content = "\n\n".join([result.merged_json, *raw])
        if schema:
            result.schema_errors.extend(schema_errors(union.value, schema, whole=True))
            result.schema_valid = not result.schema_errors
        moves, rivals = union.moves, union.rivals
        if evidence:
            result.evidence.CopyFrom(_evidence(moves, answers))
    else:
        answered = [answer for answer in answers if answer.content is not None]
        result.content = storable(join_texts(answered))
        missing = [answer for answer in answers if answer.content is None or schema or unfit]
        if schema and answered:
            result.schema_valid = False
            result.schema_errors.append("no answer is JSON that could be merged")
        if evidence:
            result.evidence.SetInParent()
    result.merge_incomplete = bool(missing)
    for answer in missing:
        result.incomplete_chunks.add(file=answer.file, chunk_index=answer.chunk_index)
    return result, moves, rivals


def _json_answers(answers: Sequence[ChunkAnswer], schema: str) -> dict[ChunkAnswer, Parsed]:
    parsed = {answer: json for answer in answers if (json := answer.parsed) and (schema or not json.is_aside)}
    has_text = any(answer.content is not None and answer not in parsed for answer in answers)
    # Among texts, an answer such as 2024 is one more text.
    if has_text and not schema and all(type(json.value) not in CONTAINERS for json in parsed.values()):
        return {}
    return parsed
