"""JSON lines on stderr. Callers pass ids and counts, never secrets, document text or URLs."""

import logging
import sys
from collections.abc import MutableMapping
from typing import Any

import structlog

from chunkchef.service.errors import Bug


def _describe_exception(
    _logger: Any, _level: str, line: MutableMapping[str, Any]
) -> MutableMapping[str, Any]:
    """Keeps an exception's type and place. Its message may quote a document or a key."""
    info = line.pop("exc_info", None)
    error = info[1] if isinstance(info, tuple) else sys.exception() if info is True else info
    if isinstance(error, BaseException):
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        bug = Bug.of(error)
        line.update(exception=bug.kind, traceback=bug.places)
    return line


def configure_logs(level: str) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso", key="time"),
        _describe_exception,
    ]
    render = structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[structlog.contextvars.merge_contextvars, *shared, render],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _Stderr(),
        cache_logger_on_first_use=True,
    )
    # Libraries log SQL parameters and URLs at the lower levels.
    handler = logging.StreamHandler()
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processor=render, foreign_pre_chain=shared))
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.raiseExceptions = False
    logging.captureWarnings(True)


class _Stderr:
    def _write(self, line: str) -> None:
        try:
            sys.stderr.write(f"{line}\n")
        except OSError:
            # A full disk under the log must not fail the job that is being logged.
            return

    debug = info = warning = error = critical = _write
