"""These build requests and send none."""

import datetime
import enum
import json
import os
import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal

import jsonschema
import pytest
from pydantic import BaseModel, Field

from chunkchef.client import InputError
from chunkchef.client.files import expand
from chunkchef.client.options import JobOptions, RetryOptions, options_in
from chunkchef.client.requests import create_request, retry_request
from chunkchef.client.schemas import parse_as, schema_text, strict_schema
from chunkchef.models.chunkchef import v1
from chunkchef.service.recipes import built_in
from chunkchef.v1 import job_pb2, job_service_pb2


def request(**options):
    return create_request("Who?", None, options)


def test_a_models_name_may_hold_slashes():
    assert (
        request(model="local/HuggingFaceTB/SmolLM2-360M-Instruct").neural.model
        == "HuggingFaceTB/SmolLM2-360M-Instruct"
    )


def test_a_key_stays_with_its_own_provider(monkeypatch, sim):
    assert request(model="openai-compatible/m", base_url=sim.base_url).neural.api_key == ""
    monkeypatch.setenv("MISTRAL_API_KEY", "mistral-key")
    ocr = request(model="openai/m", provider_key="own", base_url=sim.base_url, ocr_model="mistral").ocr
    assert (ocr.provider_key, ocr.base_url) == ("mistral-key", "")
    ocr = request(
        model="openai/m", provider_key="own", base_url="http://127.0.0.1:1/v1", ocr_model="openai/v"
    ).ocr
    assert (ocr.provider_key, ocr.base_url) == ("own", "http://127.0.0.1:1/v1")
    assert request(model="openai/m").neural.base_url == sim.base_url


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs a model"),
        ({"model": "a-model"}, "PROVIDER/NAME"),
        ({"model": "openai"}, "names no model"),
        ({"model": "anthropic/m"}, "Set ANTHROPIC_API_KEY"),
        ({"model": "openai-compatible/m"}, "needs a base URL"),
        ({"model": "openai/m", "base_url": "https://openrouter.ai/api/v1"}, "openrouter/NAME"),
        ({"model": "openai/m", "max_output_tokens": 2**32}, "max_output_tokens .* out of range"),
        ({"model": "openai/m", "consensus": 4}, "1, 2, 3, 5"),
        ({"model": "openai/m", "recipe": "invoice"}, "not both"),
        ({"model": "openai/m", "ocr_key": "k"}, "needs an OCR model"),
        ({"model": "openai/m", "merge": "off", "dedupe_by": "id"}, "leave the merge on"),
    ],
)
def test_a_wrong_option_is_refused_with_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        request(**options)


def test_a_misspelt_option_is_not_ignored():
    with pytest.raises(TypeError, match="evidense"):
        request(model="openai/m", evidense=True)


def test_a_folder_gives_its_documents_once_and_in_order():
    for name in ("in/b.pdf", "in/a/c.pdf", "in/.DS_Store", "in/~$open.docx", "in/Thumbs.db", "other/d.pdf"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("in/loop").symlink_to(".")
    Path("in/more").symlink_to("../other")
    assert list(map(str, expand(["in", "./in/b.pdf"]))) == ["in/a/c.pdf", "in/b.pdf", "in/more/d.pdf"]


class Kind(enum.Enum):
    GOODS = "goods"


class Section(BaseModel):
    title: str = "Untitled"
    default: bool | None = None
    sections: list["Section"] = []


class Cash(BaseModel):
    way: Literal["cash"]


class Card(BaseModel):
    way: Literal["card"]
    digits: str = "none"


class Order(BaseModel):
    kind: Kind = Field(description="What is sold")
    day: datetime.date | None
    total: Decimal = Field(alias="Total")
    tags: set[str] = set()
    outline: Section = Field(description="Headings")
    payment: Annotated[Cash | Card, Field(discriminator="way")]
    code: int | str = 0


def nodes(schema):
    yield schema
    children = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        *schema.get("anyOf", []),
    ]
    for child in children + ([schema["items"]] if "items" in schema else []):
        yield from nodes(child)


@pytest.mark.parametrize("model", [Order, Section])
def test_a_pydantic_model_becomes_a_strict_schema(model):
    schema = json.loads(schema_text(model))
    jsonschema.Draft202012Validator.check_schema(schema)
    assert schema["type"] == "object"
    for node in nodes(schema):
        assert not node.keys() & {"default", "oneOf", "const", "discriminator", "uniqueItems", "pattern"}
        assert "$ref" not in node or len(node) == 1
        if "properties" in node:
            assert (node["required"], node["additionalProperties"]) == (list(node["properties"]), False)


def test_nulls_conform_and_come_back_as_defaults():
    section = {"title": None, "default": None, "sections": []}
    answer = {"kind": None, "day": None, "Total": None, "tags": [], "code": None}
    answer |= {"outline": section | {"sections": [section]}, "payment": {"way": "card", "digits": None}}
    jsonschema.validate(answer, json.loads(schema_text(Order)))
    order = parse_as(Order, json.dumps(answer | {"kind": "goods", "Total": 19.99}))
    assert (order.outline.sections[0].title, order.payment.digits, order.code) == ("Untitled", "none", 0)
    assert order.total == Decimal("19.99")


@pytest.mark.parametrize("annotation", [dict[str, int], Any, tuple[int, str]])
def test_a_field_with_no_fixed_shape_is_refused_by_name(annotation):
    model = type("Loose", (BaseModel,), {"__annotations__": {"extras": annotation}})
    with pytest.raises(InputError, match="'extras'"):
        schema_text(model)


@pytest.mark.parametrize("name", ["invoice", "bank_statement", "contract"])
def test_a_recipes_schema_is_strict_and_nullable_and_its_prompt_names_every_field(name):
    recipe = built_in()[name]
    schema = json.loads(recipe.response_schema)
    assert strict_schema(schema) == schema
    assert all(
        re.search(rf"\b{field}[:,.]|: {field} ", recipe.prompt)
        for node in nodes(schema)
        for field in node.get("properties", ())
    )


@pytest.mark.parametrize(
    ("keywords", "message"),
    [(JobOptions, job_pb2.CreateJobRequest), (RetryOptions, job_service_pb2.RetryJobRequest)],
)
def test_each_option_names_a_field_of_its_request(keywords, message):
    for _, option in options_in(keywords).values():
        holder = message.DESCRIPTOR
        for step in filter(None, option.field.split(".")):
            assert step in holder.fields_by_name
            holder = holder.fields_by_name[step].message_type


def test_each_option_is_documented():
    docs = Path(__file__).parents[2] / "docs"
    sdk, cli = ((docs / name).read_text() for name in ("sdk.md", "cli.md"))
    for name, (_, option) in options_in(JobOptions).items():
        assert f"`{name}`" in sdk
        assert (option.flags or f"--{name.replace('_', '-')}").replace("/", " ").split()[-1] in cli


def test_a_retry_sends_the_key_in_the_environment_only_to_its_usual_address(sim):
    def key(base_url, **options):
        neural = v1.NeuralConfig(type=v1.NeuralClientType.OPENAI, base_url=base_url)
        return retry_request(v1.Job(request=v1.CreateJobRequest(neural=neural)), options).api_key

    assert key(sim.base_url) == os.environ["OPENAI_API_KEY"]
    assert key("https://other.test/v1") == key("") == ""
    assert key("https://other.test/v1", provider_key="typed") == "typed"


@pytest.mark.parametrize(
    ("provider", "variable", "value", "base_url"),
    [
        ("openai", "OPENAI_BASE_URL", "https://gateway.test/openai", "https://gateway.test/openai"),
        ("anthropic", "ANTHROPIC_BASE_URL", "https://gateway.test", "https://gateway.test/v1"),
        ("anthropic", "ANTHROPIC_BASE_URL", "https://gateway.test/v1/a/", "https://gateway.test/v1/a/v1"),
        ("anthropic", "ANTHROPIC_BASE_URL", "https://gateway.test/v1/", "https://gateway.test/v1"),
        ("anthropic", "ANTHROPIC_BASE_URL", " ", ""),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "https://gateway.test/?a=b", "https://gateway.test/v1beta?a=b"),
        ("gemini", "GOOGLE_GEMINI_BASE_URL", "https://gateway.test/v1beta", "https://gateway.test/v1beta"),
    ],
)
@pytest.mark.parametrize("key", ["", "gateway-key"])
def test_a_vendors_base_url_variable_is_read_as_its_sdk_does(
    monkeypatch, provider, variable, value, base_url, key
):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv(f"{provider.upper()}_API_KEY", "gateway-key")
    job = request(model=f"{provider}/m", provider_key=key, ocr_model=f"{provider}/v")
    assert job.neural.base_url == job.ocr.base_url == base_url
    assert request(model=f"{provider}/m", base_url="https://own.test").neural.base_url == "https://own.test"


def test_a_variable_does_not_lead_a_given_key_to_another_provider(monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", "https://openrouter.ai/api/v1")
    with pytest.raises(InputError, match="openrouter/NAME"):
        request(model="openai/m", provider_key="own")
