"""Learns from a model's answers to a sample how a long table's cells become records, and copies the rest.

Nothing here calls a model. `next_step` gets the answers so far, and returns further excerpts to ask about
or each chunk's finished answer.
"""

from chunkchef.service.answers.copying.state import ComposedChunk, CopyStep, CopySubject, SampleAnswer
from chunkchef.service.answers.copying.steps import next_step

__all__ = ["ComposedChunk", "CopyStep", "CopySubject", "SampleAnswer", "next_step"]
