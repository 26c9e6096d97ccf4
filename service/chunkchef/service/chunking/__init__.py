"""Cuts a document into chunks that fit a model's budget, along its structure. Pure functions."""

from chunkchef.service.chunking.cutting import cut, halve

__all__ = ["cut", "halve"]
