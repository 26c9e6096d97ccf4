"""`PROVIDER/NAME`, and where each provider's key is found."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from chunkchef.client.errors import InputError
from chunkchef.models.chunkchef.v1 import NeuralClientType


@dataclass(frozen=True)
class Provider:
    type: NeuralClientType
    key_variables: tuple[str, ...] = ()
    domain: str = ""
    """Where it is hosted. A provider that is not hosted needs no key."""
    url_variable: str = ""
    """The vendor's own SDK sends everything to the address in this variable, such as a company's gateway."""
    url_version: str = ""
    """What that SDK appends to the address. Our base URLs include it."""


PROVIDERS = {
    "openai": Provider(NeuralClientType.OPENAI, ("OPENAI_API_KEY",), "openai.com", "OPENAI_BASE_URL"),
    "anthropic": Provider(
        NeuralClientType.ANTHROPIC, ("ANTHROPIC_API_KEY",), "anthropic.com", "ANTHROPIC_BASE_URL", "/v1"
    ),
    "gemini": Provider(
        NeuralClientType.GEMINI,
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        "/v1beta",
    ),
    "mistral": Provider(NeuralClientType.MISTRAL, ("MISTRAL_API_KEY",), "mistral.ai"),
    "grok": Provider(NeuralClientType.GROK, ("XAI_API_KEY", "GROK_API_KEY"), "x.ai"),
    "deepseek": Provider(NeuralClientType.DEEPSEEK, ("DEEPSEEK_API_KEY",), "deepseek.com"),
    "xiaomi": Provider(NeuralClientType.XIAOMI, ("MIMO_API_KEY", "XIAOMI_API_KEY"), "xiaomimimo.com"),
    "openrouter": Provider(NeuralClientType.OPENROUTER, ("OPENROUTER_API_KEY",), "openrouter.ai"),
    "openai-compatible": Provider(NeuralClientType.OPENAI_COMPATIBLE, ("OPENAI_COMPATIBLE_API_KEY",)),
    "local": Provider(NeuralClientType.LOCAL),
}


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    type: NeuralClientType
    model: str
    key: str = field(repr=False)
    base_url: str


def provider_of(model: str) -> Provider:
    name = model.partition("/")[0].lower().replace("_", "-")
    if name not in PROVIDERS:
        raise InputError(
            f"'{model}' does not name a provider. Write PROVIDER/NAME, with one of {', '.join(PROVIDERS)}."
        )
    return PROVIDERS[name]


def endpoint_of(model: str, key: str, base_url: str, *, needs_key: bool) -> Endpoint:
    provider = provider_of(model)
    # With a key or an address from the environment, the user may not know that the two do not match.
    is_spelt_out = key and base_url
    base_url = base_url or _base_url_from_environment(provider)
    key = key or _key_from_environment(provider)
    if needs_key and provider.domain and not key:
        raise InputError(f"There is no key for {model}. Set {provider.key_variables[0]}.")
    if (
        provider.domain
        and not is_spelt_out
        and (owner := _owner_of(base_url))
        and PROVIDERS[owner] != provider
    ):
        raise InputError(
            f"The base URL belongs to {owner}, which must not get your {provider.key_variables[0]}. "
            f"Write the model as {owner}/NAME."
        )
    if provider.type == NeuralClientType.OPENAI_COMPATIBLE and not base_url:
        raise InputError(f"{model} needs a base URL, such as http://127.0.0.1:11434/v1.")
    return Endpoint(type=provider.type, model=model.partition("/")[2], key=key, base_url=base_url)


def key_for_retry(provider_type: NeuralClientType, base_url: str) -> str:
    """The user did not type this address, so it gets their key only if their own jobs would go there too."""
    provider = next((it for it in PROVIDERS.values() if it.type == provider_type), None)
    if provider is None:
        return ""
    # A job's request hides the query.
    is_usual = base_url.partition("?")[0] == _base_url_from_environment(provider).partition("?")[0]
    return _key_from_environment(provider) if is_usual else ""


def _key_from_environment(provider: Provider) -> str:
    return next(filter(None, (os.environ.get(name, "").strip() for name in provider.key_variables)), "")


def _base_url_from_environment(provider: Provider) -> str:
    url = os.environ.get(provider.url_variable, "").strip()
    if not (url and provider.url_version):
        return url
    address, mark, query = url.partition("?")
    address = address.rstrip("/")
    # Other tools want the version in the variable, so it may be there already.
    has_version = re.search(r"[^/]/v1(alpha|beta)?$", address)
    return address + ("" if has_version else provider.url_version) + mark + query


def _owner_of(url: str) -> str | None:
    try:
        host = f".{urlsplit(url).hostname}"
    except ValueError:
        raise InputError(f"The base URL '{url}' is not a URL. Write it as https://HOST/v1.") from None
    return next(
        (name for name, it in PROVIDERS.items() if it.domain and host.endswith(f".{it.domain}")), None
    )
