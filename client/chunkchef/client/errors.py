"""Everything that the SDK raises."""


class ChunkChefError(Exception):
    """The root of the SDK's errors."""


class InputError(ChunkChefError):
    """An argument or a local file is wrong."""
