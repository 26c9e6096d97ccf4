"""Puts any failure into words for the row or job that it belongs to."""

import structlog

from chunkchef.service.errors import ChunkChefError

log = structlog.get_logger()


def cause_of(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, ChunkChefError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    log.error("unexpected error", exc_info=error)
    return f"internal error ({type(error).__name__}); the service's log has the details"
