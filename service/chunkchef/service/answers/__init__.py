"""What becomes of the models' answers: schema checks, consensus and merge. All pure functions."""

from chunkchef.service.answers.chunk_answers import ChunkAnswer
from chunkchef.service.answers.consensus import Vote, vote
from chunkchef.service.answers.merging import merge
from chunkchef.service.answers.schemas import Verdict, check_schema, is_quick, judge

__all__ = ["ChunkAnswer", "Verdict", "Vote", "check_schema", "is_quick", "judge", "merge", "vote"]
