"""Finds where an answer's values stand in the documents, and which rows it left out."""

from chunkchef.service.answers.evidence.citations import cite
from chunkchef.service.answers.evidence.sheets import Source

__all__ = ["Source", "cite"]
