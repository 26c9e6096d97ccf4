"""The OpenAPI document and the reference."""

from openapi_spec_validator import validate

from chunkchef.gateway.openapi import build_document
from scripts import reference


def test_the_openapi_document_is_valid():
    validate(build_document())


def test_the_openapi_document_has_every_route_of_the_contract():
    paths = build_document()["paths"]
    assert {path: sorted(operations) for path, operations in paths.items()} == {
        "/v1/jobs": ["get", "post"],
        "/v1/jobs/upload": ["post"],
        "/v1/jobs/{id}": ["delete", "get"],
        "/v1/jobs/{id}/result": ["get"],
        "/v1/jobs/{id}/watch": ["get"],
        "/v1/jobs/{id}/cancel": ["post"],
        "/v1/jobs/{id}/page": ["get"],
        "/v1/jobs/{id}/file": ["get"],
        "/v1/jobs/{id}/retry": ["post"],
        "/v1/jobs/{job_id}/answers": ["get"],
        "/v1/jobs/{job_id}/export": ["get"],
        "/v1/answers": ["get"],
        "/v1/answers/{id}": ["get"],
        "/v1/answers/{id}/correct": ["post"],
        "/v1/answers/{id}/approve": ["post"],
        "/v1/jobs/{id}/blocks": ["get"],
        "/v1/recipes": ["get"],
        "/v1/recipes/{name}": ["delete", "get", "put"],
        "/v1/account": ["get", "patch"],
        "/v1/account/keys": ["get", "post"],
        "/v1/account/keys/{id}": ["delete"],
        "/healthz": ["get"],
    }
    _, wait = paths["/v1/jobs/{id}"]["get"]["parameters"]
    assert (wait["name"], wait["in"]) == ("waitSeconds", "query")
    assert wait["description"].startswith("Up to 60.")


def test_the_reference_is_up_to_date():
    committed = reference.REFERENCE.read_text(encoding="utf-8")
    assert committed == reference.render(), "run `python scripts/reference.py`"
