"""What callers hand to the providers, and what they get back."""

from typing import Protocol

from msgspec import Struct

from chunkchef.v1.job_pb2 import Usage
from chunkchef.v1.options_pb2 import NeuralClientType


class Endpoint(Struct, frozen=True, kw_only=True):
    provider: "NeuralClientType.ValueType"
    model: str = ""
    api_key: str = ""
    # Empty: the provider's own address.
    base_url: str = ""

    def __repr__(self) -> str:
        # The address is left out too: its query may be a secret.
        return f"Endpoint(provider={self.provider}, model={self.model!r})"

    def __rich_repr__(self) -> list[tuple[str, object]]:
        return [("provider", self.provider), ("model", self.model)]


class Repair(Struct, frozen=True, kw_only=True):
    """An earlier answer to the same question, and how it broke the schema."""

    answer: str
    errors: tuple[str, ...]


class Question(Struct, frozen=True, kw_only=True):
    prompt: str
    chunk: str
    schema: str = ""
    # False for a chunk of a split file, which need not hold every field.
    whole: bool = True
    reasoning_effort: str = ""
    max_output_tokens: int = 0
    repair: Repair | None = None


class Answer(Struct, frozen=True, kw_only=True):
    content: str
    model: str
    # A repair call is due if the answer breaks the schema. Not so in OpenAI's and Grok's strict mode.
    repairable: bool = False
    warnings: tuple[str, ...] = ()


class Caller(Protocol):
    @property
    def job_id(self) -> str:
        """The throttle takes turns between jobs."""

    def before_attempt(self) -> None:
        """Called right before every request. Whatever it raises passes through untouched."""

    def spent(self, usage: Usage) -> None:
        """Called after every request that was sent, failed ones too."""
