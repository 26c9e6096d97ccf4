"""What becomes of the models' answers: schema checks, consensus, merge and findings. All pure functions."""

from chunkchef.service.answers.assembly import alone, answer_of, failed_answer
from chunkchef.service.answers.chunk_answers import ChunkAnswer
from chunkchef.service.answers.consensus import Vote, vote
from chunkchef.service.answers.findings import BREAKS_THE_SCHEMA, INCOMPLETE_KINDS, Parts, ReadFile
from chunkchef.service.answers.merging import merge
from chunkchef.service.answers.packing import PackedAnswer, pack
from chunkchef.service.answers.rules import check_rules
from chunkchef.service.answers.schemas import Verdict, check_schema, is_quick, judge
from chunkchef.service.answers.texts import unwrapped

__all__ = [
    "BREAKS_THE_SCHEMA",
    "INCOMPLETE_KINDS",
    "ChunkAnswer",
    "PackedAnswer",
    "Parts",
    "ReadFile",
    "Verdict",
    "Vote",
    "alone",
    "answer_of",
    "check_rules",
    "check_schema",
    "failed_answer",
    "is_quick",
    "judge",
    "merge",
    "pack",
    "unwrapped",
    "vote",
]
