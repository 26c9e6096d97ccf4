"""How a call ends when it gives no answer. The messages are for users and never hold a key."""

from chunkchef.service.errors import ChunkChefError


class ProviderError(ChunkChefError):
    """Final: retries are used up, or would not help."""


class TooLongError(ProviderError):
    """The answer was cut off or the chunk does not fit the model. Half the chunk may work."""


class TimedOutError(TooLongError):
    """The answer took too long, perhaps because the chunk is long."""


class UnusableEndpointError(ProviderError):
    """A wrong key, model or address, or empty credit. The job's other calls would fail too."""
