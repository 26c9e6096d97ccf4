"""Findings for what verifying left open in the chunks, with paths into the merged answer."""

from collections.abc import Iterator, Sequence

from chunkchef.service.answers.chunk_answers import ChunkAnswer, Moves, Version
from chunkchef.service.grounding.citations import point_at
from chunkchef.service.grounding.paths import field_path, field_steps
from chunkchef.v1 import answer_pb2 as pb
from chunkchef.v1.answer_pb2 import Finding


def mismatches(answers: Sequence[ChunkAnswer], moves: Moves) -> Iterator[Finding]:
    doubted = {answer for answer in answers if answer.verification.doubts}
    moved = {(version.answer, version.path): path for path, version in moves if version.answer in doubted}
    for answer in answers:
        if fault := answer.verification.fault:
            message = f"the answer could not be matched against the document: {fault}"
            yield Finding(kind=pb.FINDING_KIND_NOT_VERIFIED, message=message, file=answer.file)
        for doubt in answer.verification.doubts:
            steps = field_steps(doubt.field)
            # A value that lost to another chunk's is not in the merged answer.
            sizes = (size for size in range(len(steps) + 1) if (answer, steps[:size]) in moved)
            paths = [(*moved[answer, steps[:size]], *steps[size:]) for size in sizes]
            for field in map(field_path, [steps] if doubt.is_missing else paths):
                message = f"{field}: {doubt.reason}" if field else doubt.reason
                finding = Finding(kind=pb.FINDING_KIND_VALUE_NOT_FOUND, message=message, field=field)
                yield point_at(finding, answer.file, doubt.spot)
    for answer in answers:
        for row in answer.verification.rows_left_out:
            message = f"page {row.spot.page}: no record for the row {row.text}"
            finding = Finding(kind=pb.FINDING_KIND_ROW_LEFT_OUT, message=message, quote=row.text)
            yield point_at(finding, answer.file, row.spot)


def mismatches_of_chunk(answer: ChunkAnswer) -> Iterator[Finding]:
    """Of a chunk's answer that is not merged."""
    return mismatches([answer], [((), Version(None, answer))])
