import pytest
from rich.pretty import pretty_repr

from chunkchef.service.errors import InvalidInputError
from chunkchef.service.providers import Endpoint, check_endpoint, has_ocr_endpoint
from chunkchef.service.providers.profiles import PROFILES
from chunkchef.v1.options_pb2 import NeuralClientType
from tests.support.simulator_callers import KEY, REMOTE, provider_type

BASE_URL = "https://models.example/v1"
BAD_KEYS = [f"{KEY}\n", f"{KEY}\r\nX-Other: 1", f" {KEY}", f"{KEY}é", f"{KEY}\0", KEY * 1000]
BAD_URLS = [
    "models.example/v1",
    "ftp://models.example",
    "http://models..example",
    "http://",
    "http://a:99999",
    "http://[",
    "http://a b/",
]


def endpoint(provider="OPENAI", **fields):
    return Endpoint(provider=provider_type(provider), **{"model": "listed", "api_key": KEY} | fields)


def test_every_provider_of_the_protos_has_a_profile():
    assert PROFILES.keys() == set(NeuralClientType.values()) - {0}


@pytest.mark.parametrize(
    ("field", "usable"),
    [
        *[("neural", endpoint(name, base_url=BASE_URL)) for name in REMOTE],
        ("neural", endpoint()),
        ("neural", endpoint("OPENAI_COMPATIBLE", api_key="", base_url="http://[::1]:8000/v1?version=2")),
        ("neural", endpoint("LOCAL", api_key="")),
        ("ocr", endpoint("MISTRAL", model="")),
    ],
)
def test_a_usable_endpoint_passes(field, usable):
    assert check_endpoint(usable, field, ["listed"]) is None


@pytest.mark.parametrize(
    ("named", "unusable"),
    [
        ("neural.type", endpoint("UNSPECIFIED")),
        ("neural.type", Endpoint(provider=99)),
        ("neural.model", endpoint(model=" ")),
        ("neural.model", endpoint(model="a\nb")),
        ("neural.model", endpoint("MISTRAL", model="")),
        ("neural.model", endpoint("LOCAL", model="unlisted")),
        ("neural.apiKey", endpoint(api_key="")),
        *[("neural.apiKey", endpoint(api_key=key)) for key in BAD_KEYS],
        ("neural.baseUrl", endpoint("OPENAI_COMPATIBLE")),
        ("neural.baseUrl", endpoint("LOCAL", base_url=BASE_URL)),
        ("neural.baseUrl", endpoint(base_url=f"https://user:{KEY}@models.example")),
        *[("neural.baseUrl", endpoint(base_url=url)) for url in BAD_URLS],
        ("ocr.provider", endpoint("LOCAL")),
        ("ocr.providerKey", endpoint("MISTRAL", api_key="")),
        ("ocr.model", endpoint(model="")),
    ],
)
def test_an_unusable_one_is_refused_by_field_without_showing_the_key(named, unusable):
    with pytest.raises(InvalidInputError, match=rf"^{named}\b") as raised:
        check_endpoint(unusable, named.split(".")[0], ["listed"])
    assert KEY not in str(raised.value)


@pytest.mark.parametrize("show", [repr, str, pretty_repr])
def test_an_endpoint_prints_without_secrets(show):
    assert KEY not in show(endpoint(base_url=f"{BASE_URL}?key={KEY}"))


@pytest.mark.parametrize(
    ("provider", "model", "expected"),
    [
        ("MISTRAL", "", True),
        ("MISTRAL", "Mistral-OCR-4", True),
        ("MISTRAL", "medium", False),
        ("OPENAI", "ocr", False),
    ],
)
def test_only_mistrals_ocr_models_use_its_ocr_endpoint(provider, model, expected):
    assert has_ocr_endpoint(endpoint(provider, model=model)) is expected
