"""Cuts a document into excerpts that fit a model's budget and share no row. Pure functions."""

from chunkchef.service.chunking.cutting import Budget, Chunk, cut, cut_excerpt, halve
from chunkchef.service.chunking.tokens import estimate_tokens

__all__ = ["Budget", "Chunk", "cut", "cut_excerpt", "estimate_tokens", "halve"]
