"""What becomes of the models' answers: schema checks, consensus, merge and evidence. All pure functions."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chunkchef.service.answers.consensus import Vote, vote
from chunkchef.service.answers.merging import merge
from chunkchef.service.answers.parts import Part
from chunkchef.service.answers.schemas import Verdict, check_schema, is_quick, judge

if TYPE_CHECKING:
    from chunkchef.service.answers.evidence import Source, cite

__all__ = ["Part", "Source", "Verdict", "Vote", "check_schema", "cite", "is_quick", "judge", "merge", "vote"]


def __getattr__(name: str) -> Any:
    """Loads the evidence code only for the jobs that ask for it."""
    if name in ("Source", "cite"):
        return getattr(import_module(f"{__name__}.evidence"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
