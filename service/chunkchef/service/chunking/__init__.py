"""Cuts a document into excerpts that fit a model's budget and share no row. Pure functions."""

from chunkchef.service.chunking.packer import Budget, Chunk, cut, halve

__all__ = ["Budget", "Chunk", "cut", "halve"]
