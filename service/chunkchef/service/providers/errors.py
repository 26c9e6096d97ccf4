"""How a call ends when it gives no answer. The messages are for users and never hold a key."""

from chunkchef.service.errors import ChunkChefError


class ProviderError(ChunkChefError):
    """Final: retries are used up, or would not help."""


class TooLongError(ProviderError):
    """The answer was cut off or the chunk does not fit the model. Half the chunk may work."""


class KeyRefusedError(ProviderError):
    """The key is wrong or out of credit, so the job's other calls would fail too."""
