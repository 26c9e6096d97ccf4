"""Loaded by Schemathesis for fuzz_api.py: every address in a job becomes one of our own on loopback."""

import itertools
import json
import os
from pathlib import Path
from typing import Any

import requests
import schemathesis

SERVER_URL = os.environ["FUZZ_SERVER_URL"]
SIMULATOR_URL = os.environ["FUZZ_SIMULATOR_URL"]
PROVIDER = "NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE"
INVOICE = Path(os.environ["FUZZ_FILE"]).read_bytes()

# Random requests are nearly all refused at the door, so every other one is helped through it.
_is_helped = itertools.cycle([True, False])


def new_upload() -> str:
    # An upload goes with the last job that used it, and the fuzzer deletes jobs.
    headers = {"Authorization": f"Bearer {os.environ['FUZZ_KEY']}"}
    reply = requests.post(f"{SERVER_URL}/v1/jobs/upload", headers=headers, files={"file": ("a.pdf", INVOICE)})
    return reply.json()["url"]


def without(fields: dict[str, Any], *names: str) -> dict[str, Any]:
    """The gateway takes snake_case too."""
    dropped = {name.lower() for name in names}
    return {key: value for key, value in fields.items() if str(key).replace("_", "").lower() not in dropped}


def pinned(body: Any) -> Any:
    if not isinstance(body, dict):
        # Raw text could spell a job of its own.
        return "{" if isinstance(body, str | bytes) and "{" in str(body) else body
    job = without(body, "sourceUrls", "webhookUrl", "responseSchema") | {"sourceUrls": [new_upload()]}
    if body.get("webhookUrl"):
        job["webhookUrl"] = f"{SIMULATOR_URL}/webhook"
    if "responseSchema" in body:
        # Only keywords that start with a dollar sign can name an address.
        may_refer = any(sign in str(body["responseSchema"]) for sign in "$\\")
        job["responseSchema"] = "{}" if may_refer else body["responseSchema"]
    for config, kind in (("neural", "type"), ("ocr", "provider")):
        if isinstance(job.get(config), dict):
            job[config] = without(job[config], kind, "baseUrl") | {kind: PROVIDER, "baseUrl": SIMULATOR_URL}
    return job


@schemathesis.hook
def before_call(context: Any, case: Any, kwargs: dict[str, Any]) -> None:
    is_helped = next(_is_helped)
    if is_helped and case.operation.path.startswith("/v1/jobs/{id}") and case.method.upper() != "DELETE":
        case.path_parameters = {"id": os.environ["FUZZ_JOB_ID"]}
    if is_helped and "{job_id}" in case.operation.path:
        case.path_parameters = {"job_id": os.environ["FUZZ_JOB_ID"]}
    if case.operation.path == "/v1/jobs":
        if is_helped and isinstance(case.body, dict):
            asking = {"prompts": ["List the rows."], "neural": {"model": "simulated"}}
            case.body = asking | without(case.body, "reuseJobId", "include") | {"responseSchema": "{}"}
        case.body = pinned(case.body)
    if case.operation.path in ("/v1/jobs/{id}/retry", "/v1/recipes/{name}"):
        job = pinned(case.body)
        # A retry then has the first job's sources, and a recipe takes none.
        case.body = without(job, "sourceUrls") if isinstance(job, dict) else job
    # Without its own key and job, the rest of the run would see little but 401 and 404.
    kept = (os.environ["FUZZ_KEY_ID"], os.environ["FUZZ_JOB_ID"])
    if case.method.upper() == "DELETE" and (case.path_parameters or {}).get("id") in kept:
        case.path_parameters["id"] = "kept"


@schemathesis.deserializer("application/x-ndjson")
def last_line(context: Any, response: Any) -> Any:
    # An export of no answers has no line.
    return [None, *map(json.loads, response.content.splitlines())][-1]
