"""Our requests and the simulator's replies, against the vendors' own OpenAPI descriptions."""

import json
import re
from functools import cache

import aiohttp
import pytest
import yaml
from jsonschema import Draft202012Validator

from chunkchef.service.documents import Picture
from chunkchef.service.providers import Repair
from tests.support import simulator_faults as faults
from tests.support.simulator_callers import STRICT, endpoint_at
from tests.support.simulator_wire import OpenAI

pytestmark = pytest.mark.shared_data

PICTURE = Picture(data=b"pixels", media_type="image/png")
DOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
CHAT_SCHEMAS = {
    "OPENAI": ("openai.yaml", "CreateChatCompletionRequest", "CreateChatCompletionResponse"),
    "MISTRAL": ("mistral.yaml", "ChatCompletionRequest", "ChatCompletionResponse"),
}


@cache
def schema_texts(path):
    """Each schema's YAML by name. Parsing a whole file takes seconds, and a test needs a fiftieth of it."""
    section = path.read_text("utf-8").split("\ncomponents:\n  schemas:\n")[1]
    _, *pieces = re.split(r"^    ([\w.-]+):\n", re.split(r"^  \w+:$", section, flags=re.M)[0], flags=re.M)
    return dict(zip(pieces[::2], pieces[1::2], strict=True))


def with_nulls(node):
    """OpenAI's file still says `nullable`, which JSON Schema lacks."""
    if isinstance(node, list):
        return [with_nulls(child) for child in node]
    if not isinstance(node, dict):
        return node
    node = {name: with_nulls(child) for name, child in node.items()}
    return {"anyOf": [node, {"type": "null"}]} if node.get("nullable") is True else node


@cache
def validator(path, root):
    texts, schemas, wanted = schema_texts(path), {}, [root]
    for name in wanted:
        if name not in schemas:
            schemas[name] = with_nulls(yaml.load(texts[name], yaml.CSafeLoader))
            wanted += re.findall(r"#/components/schemas/([\w.-]+)", texts[name])
    if root == "ChatCompletionResponse":
        # A slip in Mistral's file: it requires a field that it never defines.
        schemas[root]["allOf"][1]["required"].remove("data")
    closed = {"unevaluatedProperties": False} if root.endswith("Request") else {}
    return Draft202012Validator(
        {"$ref": f"#/components/schemas/{root}", "components": {"schemas": schemas}} | closed
    )


async def reply_to(sim, call):
    async with (
        aiohttp.ClientSession() as session,
        session.post(
            sim.base_url + call.path.removeprefix("/v1"), json=call.body | {"stream": False}
        ) as response,
    ):
        return await response.json()


@pytest.mark.parametrize("provider", CHAT_SCHEMAS)
async def test_chat_requests_and_replies_conform(shared, sim, ask, providers, ledger, provider):
    file, request, response = CHAT_SCHEMAS[provider]
    requests, responses = (validator(shared / "provider-specs" / file, name) for name in (request, response))
    model = f"{provider.lower()}-model"
    await ask(provider, model)
    for effort in ("none", "minimal", "low", "medium", "high", "xhigh", "max"):
        await ask(provider, model, schema=json.dumps(STRICT), reasoning_effort=effort, max_output_tokens=500)
    await ask(
        provider,
        model,
        schema='{"type": "object"}',
        whole=False,
        repair=Repair(answer="[]", errors=("wrong",)),
    )
    await providers.read_picture(endpoint_at(sim, provider, model), PICTURE, ledger)
    for call in list(sim.calls):
        requests.validate(call.body)
        responses.validate(await reply_to(sim, call))
    sim.fault = faults.always(faults.cut_off())
    responses.validate(await reply_to(sim, sim.calls[0]))
    assert not requests.is_valid(sim.calls[0].body | {"thinking": {"type": "enabled"}})


async def test_cache_breakpoints_and_streamed_replies_conform(shared, sim, ask):
    path = shared / "provider-specs" / "openai.yaml"
    for _ in range(2):
        await ask(model="gpt-6-luna", prompt="List the rows. " * 200, follow_up="And the last?")
    call = sim.calls[-1]
    assert "prompt_cache_breakpoint" in call.body["messages"][0]["content"][0]
    validator(path, "CreateChatCompletionRequest").validate(call.body)
    *events, _ = OpenAI.events(call, OpenAI.reply(call, "answer", "done"))
    for event in events[-2:]:
        validator(path, "CreateChatCompletionStreamResponse").validate(event)


async def test_simulated_errors_conform(shared, sim, ask):
    await ask()
    errors = validator(shared / "provider-specs" / "openai.yaml", "ErrorResponse")
    for fault in (
        faults.rate_limited(),
        faults.unavailable(),
        faults.out_of_credit(),
        faults.context_overflow(),
    ):
        sim.fault = faults.always(fault)
        errors.validate(await reply_to(sim, sim.calls[0]))


@pytest.mark.parametrize("media_type", ["application/pdf", "image/jpeg", DOCX])
async def test_ocr_requests_and_replies_conform(shared, sim, providers, ledger, media_type):
    path = shared / "provider-specs" / "mistral.yaml"
    sim.ocr = lambda call: ["text"]
    await providers.read_pages(endpoint_at(sim, "MISTRAL", ""), b"content", media_type, ledger)
    validator(path, "OCRRequest").validate(sim.calls[0].body)
    validator(path, "OCRResponse").validate(await reply_to(sim, sim.calls[0]))
