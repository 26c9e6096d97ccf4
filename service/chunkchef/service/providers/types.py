"""What callers hand to the providers, and what they get back."""

from typing import Protocol

from msgspec import Struct, field

from chunkchef.service.fair_semaphore import Owner
from chunkchef.v1.cost_pb2 import Prices
from chunkchef.v1.job_pb2 import Usage
from chunkchef.v1.options_pb2 import NeuralClientType


class Endpoint(Struct, frozen=True, kw_only=True):
    provider: "NeuralClientType.ValueType"
    model: str = ""
    api_key: str = ""
    # Empty: the provider's own address.
    base_url: str = ""
    service_tier: str = ""
    # The user's own, as secret as the key.
    headers: tuple[tuple[str, str], ...] = ()
    prices: Prices | None = None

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
    # A further question about the same chunk. It hits the provider's cache if all else is unchanged.
    follow_up: str = ""
    schema: str = ""
    # False for a chunk of a split file, which need not hold every field.
    whole: bool = True
    reasoning_effort: str = ""
    max_output_tokens: int = 0
    repair: Repair | None = None


class ModelAnswer(Struct, frozen=True, kw_only=True):
    content: str
    model: str
    # A repair call is due if the answer breaks the schema. Not so in OpenAI's and Grok's strict mode.
    repairable: bool = False
    warnings: tuple[str, ...] = ()


class Load(Struct, frozen=True, kw_only=True):
    """What a request is about to send, from which its cost can be foreseen."""

    # The prompt, the schema and all else around the chunk.
    instructions: str = ""
    chunk: str = ""
    is_follow_up: bool = False
    # Pages or pictures to be read.
    pages: int = 0
    # 0 if the answer has no cap.
    cap_tokens: int = 0


class Receipt(Struct, kw_only=True):
    """What one request used. It is filled in as the reply comes."""

    # Its `cost_usd` is set only if the provider gave one.
    usage: Usage = field(default_factory=Usage)
    # The tier that served it, which may not be the one asked for. Empty if the provider does not say.
    service_tier: str = ""
    has_final_counts: bool = False
    # It failed before any work was done, as with a 429.
    is_free: bool = False


class Caller(Protocol):
    @property
    def owner(self) -> Owner:
        """The throttle takes turns between accounts, and between an account's jobs."""

    async def before_attempt(self, load: Load) -> None:
        """Called right before every request. Whatever it raises passes through untouched."""

    def spent(self, receipt: Receipt) -> None:
        """Called once after each `before_attempt` that returned, however the request ended."""

    def will_retry(self, cause: str) -> None:
        """Called before the wait that follows a failed request."""
