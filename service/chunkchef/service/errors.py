"""Errors whose message is written for users and may be shown to them as it is."""


class ChunkChefError(Exception):
    """The root of every error that we raise on purpose."""


class InvalidInputError(ChunkChefError):
    """The request is wrong. The message names the field."""


class NotFoundError(ChunkChefError):
    """The account has no such job, file, page or key."""


class LimitError(ChunkChefError):
    """A limit was passed. The message names it and its setting."""


class UnreadableError(ChunkChefError):
    """A file or page cannot be read. The message names the cause."""


class UnavailableError(ChunkChefError):
    """The database or the file store is out of reach or full. Trying again may work."""
