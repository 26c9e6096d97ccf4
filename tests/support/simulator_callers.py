"""What the tests of the providers package need to call the simulator directly."""

from contextlib import asynccontextmanager
from ipaddress import ip_network
from pathlib import Path

from chunkchef.service.fair_semaphore import Owner
from chunkchef.service.outbound import guarded_session
from chunkchef.service.providers import Endpoint, Providers, Question
from chunkchef.v1.options_pb2 import NeuralClientType

KEY = "sk-test-0123456789abcdef"
REMOTE = [
    "OPENAI",
    "GROK",
    "DEEPSEEK",
    "XIAOMI",
    "OPENROUTER",
    "MISTRAL",
    "ANTHROPIC",
    "GEMINI",
    "OPENAI_COMPATIBLE",
]
ONE_PER_PROTOCOL = ["OPENAI", "ANTHROPIC", "GEMINI"]
PROMPT = "List the rows."
TABLE = "| item | qty |\n|---|---|\n| bolt | 4 |\n| nut |  |"
TABLE_ANSWER = '{"rows":[{"item":"bolt","qty":"4"},{"item":"nut","qty":null}]}'


def provider_type(name):
    return NeuralClientType.Value(f"NEURAL_CLIENT_TYPE_{name}")


class Ledger:
    """A caller that writes down what it is told."""

    def __init__(self, job_id="job", account_id="account"):
        self.owner, self.attempts, self.usages = Owner(account_id, job_id), 0, []
        self.receipts = []

    async def before_attempt(self, load):
        self.attempts += 1

    def will_retry(self, cause):
        pass

    def spent(self, receipt):
        self.receipts.append(receipt)
        self.usages.append(receipt.usage)


@asynccontextmanager
async def running_providers(allowed=("127.0.0.0/8",), **settings):
    defaults = {
        "concurrency": 8,
        "local_models": [],
        "models_dir": Path("unused"),
        "timeout_seconds": 120,
        "retry_base_seconds": 0.0001,
    }
    async with guarded_session([ip_network(each) for each in allowed]) as session:
        providers = Providers(session, **defaults | settings)
        try:
            yield providers
        finally:
            await providers.close()


def endpoint_at(simulator, provider="OPENAI", model="test-model", key=KEY):
    return Endpoint(provider=provider_type(provider), model=model, api_key=key, base_url=simulator.base_url)


def question(**fields):
    return Question(**{"prompt": PROMPT, "chunk": TABLE} | fields)


def strict_object(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": [*properties],
        "additionalProperties": False,
    }


_CELL = {"type": ["string", "null"]}
STRICT = strict_object(rows={"type": "array", "items": strict_object(item=_CELL, qty=_CELL)})


def completion(content="answer", finish="stop", **fields):
    """An OpenAI-style reply, for `simulator_faults.raw`."""
    return {"choices": [{"message": {"content": content}, "finish_reason": finish}], **fields}
