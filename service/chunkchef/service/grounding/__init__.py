"""Which rows of a document print the records of an answer, and the citations that follow from that."""

from chunkchef.service.grounding.citations import evidence_of, merged_evidence
from chunkchef.service.grounding.steps import Grounding, ground

__all__ = ["Grounding", "evidence_of", "ground", "merged_evidence"]
