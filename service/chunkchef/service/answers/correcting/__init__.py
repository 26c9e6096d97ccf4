"""What a person's changes do to an answer: to its content, its findings and its citations."""

from chunkchef.service.answers.correcting.revision import Revision, moved_citations, revise

__all__ = ["Revision", "moved_citations", "revise"]
