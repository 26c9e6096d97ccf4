"""Which rows of a document print the records of an answer, and the citations that follow from that."""

from chunkchef.service.grounding.answer_grounding import Grounding, ground
from chunkchef.service.grounding.citations import evidence_of, merged_evidence

__all__ = ["Grounding", "evidence_of", "ground", "merged_evidence"]
