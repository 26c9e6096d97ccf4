"""Votes on the answers that several runs gave for one chunk."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct

from chunkchef.v1 import result_pb2


class Vote(Struct, frozen=True, kw_only=True):
    content: str
    consensus: result_pb2.Consensus
    warnings: tuple[str, ...] = ()


def vote(runs: Sequence[str | None], schema: str) -> Vote:
    answers = [run for run in runs if run is not None]
    content, count = Counter(answers).most_common(1)[0]
    consensus = result_pb2.Consensus(
        runs=len(runs), votable_runs=len(answers), min_agreement=count / len(answers)
    )
    return Vote(content=content, consensus=consensus)
