"""What the SDK raises. `IncompleteError` stands beside the `Extraction` that it holds."""


class ChunkChefError(Exception):
    """The root of the SDK's errors."""


class InputError(ChunkChefError):
    """An argument or a local file is wrong, or the server refused the request as invalid."""


class AuthenticationError(ChunkChefError):
    """The ChunkChef API key is missing, wrong or revoked."""


class NotFoundError(ChunkChefError):
    """The account has no such job, answer, recipe, file, page or key."""


class StaleError(ChunkChefError):
    """Someone else changed the answer since it was read. Get it again."""


class LimitError(ChunkChefError):
    """A file is too large, or the account has too many unfinished jobs."""


class UnavailableError(ChunkChefError):
    """The server stayed out of reach through all retries."""


class ServerError(ChunkChefError):
    """The server failed in a way that trying again will not mend."""


class WaitTimeoutError(ChunkChefError, TimeoutError):
    """The job did not end in time. It is still running."""


class WebhookError(ChunkChefError):
    """A webhook request is not to be trusted."""
