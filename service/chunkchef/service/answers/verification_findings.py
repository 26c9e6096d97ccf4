"""Findings for what verifying left open in the chunks, with paths into the merged answer."""

from collections.abc import Iterator, Sequence

from chunkchef.service.answers.chunk_answers import ChunkAnswer, Version
from chunkchef.service.answers.verification import Spot
from chunkchef.service.grounding.citations import box_from
from chunkchef.service.grounding.paths import Path, field_path, field_steps
from chunkchef.v1 import answer_pb2 as pb
from chunkchef.v1.answer_pb2 import Finding
from chunkchef.v1.result_pb2 import TextSpan


def mismatches(answers: Sequence[ChunkAnswer], origins: Sequence[tuple[Path, Version]]) -> Iterator[Finding]:
    """`origins` are the paths of the merged answer that were taken whole from one chunk's."""
    doubted = {answer for answer in answers if answer.verification.doubts}
    moves = {(version.answer, version.path): path for path, version in origins if version.answer in doubted}
    for answer in answers:
        if fault := answer.verification.fault:
            message = f"the answer could not be matched against the document: {fault}"
            yield Finding(kind=pb.FINDING_KIND_NOT_VERIFIED, message=message, file=answer.file)
        for doubt in answer.verification.doubts:
            steps = field_steps(doubt.field)
            # A value that lost to another chunk's is not in the merged answer.
            sizes = (size for size in range(len(steps) + 1) if (answer, steps[:size]) in moves)
            paths = [(*moves[answer, steps[:size]], *steps[size:]) for size in sizes]
            for field in map(field_path, [steps] if doubt.is_missing else paths):
                message = f"{field}: {doubt.reason}" if field else doubt.reason
                yield _finding(pb.FINDING_KIND_VALUE_NOT_FOUND, message, answer, doubt.spot, field)
    for answer in answers:
        for row in answer.verification.rows_left_out:
            message = f"page {row.spot.page}: no record for the row {row.text}"
            yield _finding(pb.FINDING_KIND_ROW_LEFT_OUT, message, answer, row.spot, quote=row.text)


def mismatches_alone(answer: ChunkAnswer) -> Iterator[Finding]:
    """Of a chunk's answer that is not merged."""
    return mismatches([answer], [((), Version(None, answer))])


def _finding(
    kind: pb.FindingKind.ValueType,
    message: str,
    answer: ChunkAnswer,
    spot: Spot,
    field: str = "",
    quote: str = "",
) -> Finding:
    box = box_from(spot.box) if spot.box else None
    span = TextSpan(start=spot.span[0], end=spot.span[1]) if spot.span else None
    return Finding(
        kind=kind,
        field=field,
        message=message,
        file=answer.file,
        page=spot.page,
        box=box,
        cell=spot.cell,
        span=span,
        quote=quote,
    )
