"""What becomes of the models' answers: schema checks, consensus, merge and findings. All pure functions."""

from chunkchef.service.answers.chunk_answers import ChunkAnswer
from chunkchef.service.answers.consensus import Vote, vote
from chunkchef.service.answers.credit_notes import sign_credit_note
from chunkchef.service.answers.deferred_citations import citations_from, pack_origins
from chunkchef.service.answers.final_answer import answer_of, failed_answer, unmerged_result
from chunkchef.service.answers.findings import (
    BREAKS_THE_SCHEMA,
    INCOMPLETE_KINDS,
    AnswerParts,
    PageDoubt,
    ReadFile,
)
from chunkchef.service.answers.merging import MergedAnswer, merge, merge_for_review
from chunkchef.service.answers.rules import check_rules
from chunkchef.service.answers.schema_graph import without_derived_marks
from chunkchef.service.answers.schemas import Verdict, check_schema, is_quick, judge
from chunkchef.service.answers.stored_answer import PackedAnswer, pack
from chunkchef.service.answers.text_answers import unwrapped
from chunkchef.service.answers.verification import Verification
from chunkchef.service.answers.verification_findings import mismatches_of_chunk

__all__ = [
    "BREAKS_THE_SCHEMA",
    "INCOMPLETE_KINDS",
    "AnswerParts",
    "ChunkAnswer",
    "MergedAnswer",
    "PackedAnswer",
    "PageDoubt",
    "ReadFile",
    "Verdict",
    "Verification",
    "Vote",
    "answer_of",
    "check_rules",
    "check_schema",
    "citations_from",
    "failed_answer",
    "is_quick",
    "judge",
    "merge",
    "merge_for_review",
    "mismatches_of_chunk",
    "pack",
    "pack_origins",
    "sign_credit_note",
    "unmerged_result",
    "unwrapped",
    "vote",
    "without_derived_marks",
]
