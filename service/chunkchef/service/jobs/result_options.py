"""What a request says about its results."""

from msgspec import Struct, field, structs

from chunkchef.v1.job_pb2 import CreateJobRequest
from chunkchef.v1.options_pb2 import MERGE_SCOPE_CHUNK, MERGE_SCOPE_JOB, VERIFY_MODE_OFF, MergeOptions
from chunkchef.v1.recipe_pb2 import Check


class ResultOptions(Struct, frozen=True, kw_only=True):
    """The part of a request that the conclusion needs; workers never see a key."""

    prompt_count: int = 0
    recipe: str = ""
    schema: str = ""
    checks: tuple[Check, ...] = ()
    merge: MergeOptions = field(default_factory=MergeOptions)
    evidence: bool = False
    verifies: bool = False
    splits: bool = False
    # False once the merge has failed. The answers then hold their chunks' texts in a row.
    can_merge: bool = True
    # The request asked for evidence, and it has failed.
    lost_evidence: bool = False

    def without_evidence(self) -> "ResultOptions":
        return structs.replace(self, evidence=False, lost_evidence=self.evidence)

    @property
    def merges_job(self) -> bool:
        return bool(self.prompt_count) and self.merge.scope == MERGE_SCOPE_JOB

    @property
    def by_chunk(self) -> bool:
        return self.merge.scope == MERGE_SCOPE_CHUNK


def options_of(request: CreateJobRequest) -> ResultOptions:
    return ResultOptions(
        prompt_count=len(request.prompts),
        recipe=request.recipes[0] if len(set(request.recipes)) == 1 else "",
        schema=request.response_schema,
        checks=tuple(request.checks),
        merge=request.merge,
        evidence=request.evidence.enabled,
        splits=request.split,
        verifies=request.verify.mode != VERIFY_MODE_OFF,
    )
