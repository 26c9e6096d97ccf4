"""What can go wrong at the simulated provider. `Simulator.fault` maps a call to one of these, or to None."""

import itertools
import random
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Fault:
    kind: str
    status: int = 200
    message: str = ""
    code: str = ""
    headers: dict = field(default_factory=dict)
    rows: int = 0
    body: object = None


def http_error(status, message="The simulated provider failed.", *, code="", retry_after=None):
    """An error in the shape of the protocol that was called."""
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return Fault("error", status, message, code, headers)


def rate_limited(retry_after=None):
    return http_error(429, "Rate limit reached.", code="rate_limit_exceeded", retry_after=retry_after)


def unavailable():
    return http_error(503, "The server is overloaded.")


def out_of_credit():
    return http_error(429, "You exceeded your current quota.", code="insufficient_quota")


def bad_key(key=""):
    return http_error(401, f"Incorrect API key provided: {key}.", code="invalid_api_key")


def context_overflow():
    return http_error(400, "This model's maximum context length was passed.", code="context_length_exceeded")


def cut_off(rows=0):
    """Stops at the output limit if the chunk has more than `rows` table rows. 0 always does."""
    return Fault("cut_off", rows=rows)


def refusal():
    return Fault("refusal")


def empty_answer():
    return Fault("empty")


def error_in_200():
    return Fault("error_in_200", message="The upstream provider failed.")


def never_answer():
    return Fault("never_answer")


def dropped_connection():
    return Fault("dropped")


def broken_stream(events_left_out):
    """The connection breaks this many events before the end of the stream."""
    return Fault("broken_stream", rows=events_left_out)


def stalled_stream():
    return Fault("stalled_stream")


def events(*bodies):
    """Exactly this stream. A body that is not bytes is sent as the data of an event."""
    return Fault("events", body=bodies)


def unknown_model():
    return http_error(404, "The model `retired` does not exist.", code="model_not_found")


def raw(status, body, headers=None):
    """Exactly this reply. A body that is not bytes is sent as JSON."""
    return Fault("raw", status, headers=headers or {}, body=body)


def always(fault):
    return lambda call: fault


def first(count, fault):
    """A script under which the next `count` calls fail."""
    numbers = itertools.count()
    return lambda call: fault if next(numbers) < count else None


def share(fraction, seed=0, faults=None):
    """A script under which a seeded share of the calls fail, by default with 429 or 503."""
    dice = random.Random(seed)
    faults = faults or [rate_limited(), unavailable()]
    return lambda call: dice.choice(faults) if dice.random() < fraction else None
