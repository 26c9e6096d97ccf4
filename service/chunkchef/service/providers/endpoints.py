"""What can be known about an endpoint without calling it."""

import re
from collections.abc import Sequence
from functools import lru_cache

from yarl import URL

from chunkchef.service.errors import InvalidInputError
from chunkchef.service.providers.profiles import PROFILES, Wire
from chunkchef.service.providers.types import Endpoint
from chunkchef.v1.options_pb2 import NEURAL_CLIENT_TYPE_LOCAL, NEURAL_CLIENT_TYPE_MISTRAL

MAX_MODEL_CHARS = 1024
MAX_KEY_CHARS = 8000
MAX_HEADERS = 32
_HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,128}")
# These say where a request goes, and how it and its reply are framed and read.
_OUR_HEADERS = re.compile(
    r"host|connection|keep-alive|upgrade|expect|te|trailer|transfer-encoding|accept-encoding"
    r"|content-.*|proxy-.*|anthropic-version"
)
_KEY_HEADERS = {Wire.OPENAI: "authorization", Wire.ANTHROPIC: "x-api-key", Wire.GEMINI: "x-goog-api-key"}
_SERVICE_TIER = re.compile(r"[\w.-]{0,64}", re.ASCII)


def has_ocr_endpoint(endpoint: Endpoint) -> bool:
    """Whether pages go to Mistral's OCR endpoint rather than to a vision model."""
    return endpoint.provider == NEURAL_CLIENT_TYPE_MISTRAL and (
        not endpoint.model or "ocr" in endpoint.model.lower()
    )


def secrets_of(endpoint: Endpoint) -> list[str]:
    values = [value for _, value in endpoint.headers]
    # A server may quote the token of "Bearer TOKEN" alone.
    return [endpoint.api_key, *values, *(value.partition(" ")[2] for value in values)]


def check_endpoint(
    endpoint: Endpoint, field: str, local_models: Sequence[str], *, needs_key: bool = True
) -> None:
    """Refuses what cannot work. `field` is "neural" or "ocr"."""
    for_ocr = field == "ocr"
    provider_field, key_field = ("provider", "providerKey") if for_ocr else ("type", "apiKey")
    profile = PROFILES.get(endpoint.provider)
    if profile is None:
        raise InvalidInputError(f"{field}.{provider_field} is required, such as NEURAL_CLIENT_TYPE_OPENAI")
    if not endpoint.model.strip() and not (for_ocr and has_ocr_endpoint(endpoint)):
        raise InvalidInputError(f"{field}.model is required")
    if len(endpoint.model) > MAX_MODEL_CHARS or not endpoint.model.isprintable():
        raise InvalidInputError(
            f"{field}.model is not a model's name: it is too long or has a control character"
        )
    if endpoint.provider == NEURAL_CLIENT_TYPE_LOCAL:
        _check_local(endpoint, field, local_models)
        return
    _check_key(endpoint.api_key, f"{field}.{key_field}")
    _check_headers(endpoint, f"{field}.headers")
    if not _SERVICE_TIER.fullmatch(endpoint.service_tier):
        raise InvalidInputError(f"{field}.serviceTier must be one word, such as flex")
    if needs_key and profile.needs_key and not endpoint.api_key:
        raise InvalidInputError(
            f"{field}.{key_field} is required: the server has no {profile.name} key to lend"
        )
    if endpoint.base_url:
        _check_base_url(endpoint.base_url, f"{field}.baseUrl")
    elif not profile.base_url:
        raise InvalidInputError(f"{field}.baseUrl is required for NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE")


def _check_local(endpoint: Endpoint, field: str, local_models: Sequence[str]) -> None:
    if field == "ocr":
        raise InvalidInputError(
            "ocr.provider: a local model cannot read pictures; leave ocr unset for the built-in engine"
        )
    if endpoint.model not in local_models:
        raise InvalidInputError(
            f"{field}.model: {endpoint.model!r} is not among this server's local models "
            f"(CHUNKCHEF_LOCAL_MODELS: {', '.join(local_models) or 'none'})"
        )
    if endpoint.base_url:
        raise InvalidInputError(
            f"{field}.baseUrl: a local model runs inside the service; "
            "for a server of your own use NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE"
        )
    if endpoint.headers or endpoint.service_tier:
        raise InvalidInputError(f"{field}: a local model takes neither headers nor serviceTier")


def _check_headers(endpoint: Endpoint, field: str) -> None:
    if len(endpoint.headers) > MAX_HEADERS:
        raise InvalidInputError(f"{field}: more than {MAX_HEADERS} headers")
    wire = PROFILES[endpoint.provider].wire
    seen: set[str] = set()
    for name, value in endpoint.headers:
        # A bad name is not quoted: it may be a whole "Name: secret" line.
        if not _HEADER_NAME.fullmatch(name):
            raise InvalidInputError(f"{field}: a name is not a header's name, such as X-Team")
        if _OUR_HEADERS.fullmatch(name.lower()):
            raise InvalidInputError(f"{field}: {name} is set by the service and cannot be replaced")
        if name.lower() == _KEY_HEADERS[wire] and endpoint.api_key:
            raise InvalidInputError(f"{field}: {name} already carries apiKey; give only one of them")
        if name.lower() in seen:
            raise InvalidInputError(f"{field}: {name} is given twice")
        seen.add(name.lower())
        _check_key(value, f"{field}: the value of {name}")


def _check_key(key: str, field: str) -> None:
    if len(key) > MAX_KEY_CHARS:
        raise InvalidInputError(f"{field} is longer than {MAX_KEY_CHARS:,} characters")
    if not (key.isascii() and key.isprintable()) or key != key.strip():
        raise InvalidInputError(
            f"{field} cannot go in a header: it has a line break, a space at either end "
            "or a character that is not printable ASCII"
        )


def _check_base_url(base_url: str, field: str) -> None:
    try:
        url = URL(base_url)
        usable = url.scheme in ("http", "https") and url.port and (url.raw_host or "").encode("idna")
    except ValueError:
        usable = False
    if not usable or not base_url.isprintable() or " " in base_url:
        raise InvalidInputError(f"{field} must be an http(s) URL, such as https://example.com/v1")
    if url.user is not None or url.password is not None:
        raise InvalidInputError(
            f"{field} must not hold a user name or password; give the key in its own field"
        )


def request_url(endpoint: Endpoint, path: str) -> URL:
    """`path`, which is already quoted, under the endpoint's base address."""
    base_url = endpoint.base_url or PROFILES[endpoint.provider].base_url
    # A query may be a secret, and so must not outlive its job in the cache.
    join = _joined.__wrapped__ if "?" in base_url else _joined
    return join(base_url, path)


@lru_cache(maxsize=256)
def _joined(base_url: str, path: str) -> URL:
    base = URL(base_url)
    # People paste the whole address from a provider's examples. Gemini's show the path that does not stream.
    prefix = base.raw_path.rstrip("/").removesuffix(path).removesuffix(path.replace(":streamG", ":g"))
    return base.with_path(prefix + path, encoded=True, keep_query=True)
