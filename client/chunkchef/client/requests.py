"""From options to the request that they stand for. What the server can check is left to it."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from google.protobuf.json_format import ParseDict, ParseError
from google.protobuf.message import Message

from chunkchef.client.errors import InputError
from chunkchef.client.options import JobOptions, RetryOptions, choices_of, listed, options_in
from chunkchef.client.providers import PROVIDERS, endpoint_of, key_for_retry, provider_of
from chunkchef.client.schemas import JsonSchema, schema_text
from chunkchef.models.chunkchef import v1
from chunkchef.v1 import job_pb2, job_service_pb2

if TYPE_CHECKING:
    from pydantic import BaseModel

Request = TypeVar("Request", bound=Message)
Prompts = str | Sequence[str] | None


def create_request(
    prompt: Prompts, schema: "JsonSchema | type[BaseModel] | None", options: JobOptions
) -> v1.CreateJobRequest:
    """Still without its sources and recipes. It needs no server, so a mistake is known before any upload."""
    built = _filled(job_pb2.CreateJobRequest(), JobOptions, {"merge": "file", **options})
    request = v1.CreateJobRequest.parse(built.SerializeToString())
    request.prompts, request.response_schema = listed(prompt), "" if schema is None else schema_text(schema)
    recipes = listed(options.get("recipe"))
    if recipes and request.prompts:
        raise InputError("A recipe brings its own prompt. Give a recipe or a prompt, not both.")
    if built.merge.dedupe_by and not built.merge.enabled:
        raise InputError("Records are deduplicated while merging. Give a schema and leave the merge on.")
    asks = recipes or request.prompts or request.response_schema
    # The server reads e-invoices itself.
    if "invoice" in recipes and not options.get("model"):
        asks = ""
    request.neural = _with_model(request.neural or v1.NeuralConfig(), options) if asks else None
    request.ocr = _ocr(options)
    request.webhook_secret = request.webhook_secret or _usual_webhook_secret(request)
    return request


def retry_request(job: v1.Job, options: RetryOptions) -> v1.RetryJobRequest:
    built = _filled(job_service_pb2.RetryJobRequest(id=job.id), RetryOptions, options)
    first = job.request or v1.CreateJobRequest()
    neural, ocr = first.neural or v1.NeuralConfig(), first.ocr or v1.OcrConfig()
    built.api_key = built.api_key or key_for_retry(neural.type, neural.base_url)
    shares_key = (ocr.provider, ocr.base_url) == (neural.type, neural.base_url)
    if not built.ocr_provider_key:
        built.ocr_provider_key = built.api_key if shares_key else key_for_retry(ocr.provider, ocr.base_url)
    built.webhook_secret = built.webhook_secret or _usual_webhook_secret(first)
    return v1.RetryJobRequest.parse(built.SerializeToString())


def _usual_webhook_secret(request: v1.CreateJobRequest) -> str:
    return os.environ.get("CHUNKCHEF_WEBHOOK_SECRET", "") if request.webhook_url else ""


def _filled(request: Request, keywords: type, values: Mapping[str, Any]) -> Request:
    known = options_in(keywords)
    for name, value in values.items():
        if name not in known:
            raise TypeError(f"unknown option {name!r}; the options are {', '.join(known)}")
        kind, option = known[name]
        if value is None or not option.field:
            continue
        if (choices := choices_of(kind)) and value not in choices:
            raise InputError(f"{name} is one of {', '.join(map(repr, choices))}, not {value!r}.")
        try:
            fields: Any = option.sent_as(value)
            for step in reversed(option.field.split(".")):
                fields = {step: fields}
            ParseDict(fields, request)
        except (ParseError, AttributeError, TypeError, ValueError):
            # Not the error's own text, which may quote a secret.
            raise InputError(f"{name} has the wrong form, or is out of range. {option.help}") from None
    return request


def _with_model(neural: v1.NeuralConfig, options: JobOptions) -> v1.NeuralConfig:
    if not (model := options.get("model")):
        raise InputError(
            f"A prompt needs a model. Name one as PROVIDER/NAME, with one of {', '.join(PROVIDERS)}."
        )
    key, base_url = options.get("provider_key", ""), options.get("base_url", "")
    endpoint = endpoint_of(model, key, base_url, needs_key=not options.get("dry_run"))
    if not endpoint.model:
        raise InputError(f"'{model}' names no model. Write {model.rstrip('/')}/NAME.")
    neural.type, neural.model = endpoint.type, endpoint.model
    neural.api_key, neural.base_url = endpoint.key, endpoint.base_url
    return neural


def _ocr(options: JobOptions) -> v1.OcrConfig | None:
    key, base_url = options.get("ocr_key", ""), options.get("ocr_base_url", "")
    if not (ocr_model := options.get("ocr_model")):
        if key or base_url:
            raise InputError("An OCR key or base URL needs an OCR model. Name one as PROVIDER/NAME.")
        return None
    model = options.get("model")
    if not (key or base_url) and (not model or provider_of(model) == provider_of(ocr_model)):
        # A key belongs with its address, so the two are shared together or not at all.
        key, base_url = options.get("provider_key", ""), options.get("base_url", "")
    endpoint = endpoint_of(ocr_model, key, base_url, needs_key=not options.get("dry_run"))
    return v1.OcrConfig(
        provider=endpoint.type, model=endpoint.model, provider_key=endpoint.key, base_url=endpoint.base_url
    )
