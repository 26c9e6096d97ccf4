"""Errors whose message is written for users and may be shown to them as it is."""

import traceback
from dataclasses import dataclass
from typing import Self


class ChunkChefError(Exception):
    """The root of every error that we raise on purpose."""


class InvalidInputError(ChunkChefError):
    """The request is wrong. The message names the field."""


class NotFoundError(ChunkChefError):
    """The account has no such job, file, page or key."""


class StaleError(ChunkChefError):
    """The caller meant to change something that has changed since it was read."""


class LimitError(ChunkChefError):
    """A limit was passed. The message names it and its setting."""


class UnreadableError(ChunkChefError):
    """A file or page cannot be read. The message names the cause."""


class UnavailableError(ChunkChefError):
    """The database or the file store is out of reach or full. Trying again may work."""


@dataclass(frozen=True, kw_only=True)
class Bug:
    """An exception that we did not raise on purpose, without its message, which may quote a document."""

    kind: str
    places: list[str]

    @classmethod
    def of(cls, error: BaseException) -> Self:
        frames = traceback.extract_tb(error.__traceback__)
        return cls(
            kind=type(error).__name__, places=[f"{at.filename}:{at.lineno} {at.name}" for at in frames]
        )
