"""The service's settings, read from CHUNKCHEF_* variables. docs/settings.md describes each."""

import dataclasses
import os
from functools import cached_property
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import platformdirs
from pydantic import (
    BeforeValidator,
    Field,
    FilePath,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    create_model,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from chunkchef.service.limits import GIB, MIB, Limits
from chunkchef.service.outbound import Network

_MIN_SECRET_KEY_CHARS = 16


def _split(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _networks(value: Any) -> list[Network]:
    return [ip_network(network, strict=False) for network in _split(value)]


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Environment(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CHUNKCHEF_", env_ignore_empty=True, frozen=True)


_LIMIT_FIELDS: dict[str, Any] = {
    each.name: (PositiveInt, each.default) for each in dataclasses.fields(Limits)
}
_LimitSettings = create_model("_LimitSettings", __base__=_Environment, **_LIMIT_FIELDS)


class LogSettings(_Environment):
    """Not part of `Settings`, because a gateway on its own has a log but no database."""

    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"


class Settings(_Environment):
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("chunkchef"))
    database_url: SecretStr | None = None
    storage_url: str = ""
    secret_key: SecretStr | None = Field(default=None, min_length=_MIN_SECRET_KEY_CHARS)

    grpc_addr: str = "127.0.0.1:50051"
    metrics_addr: str = Field(default="", pattern=r"^(.*:[0-9]{1,5})?$")
    tls_cert: FilePath | None = None
    tls_key: FilePath | None = None
    max_recv_msg_bytes: PositiveInt = 20 * MIB
    allowed_networks: Annotated[tuple[Network, ...], NoDecode, BeforeValidator(_networks)] = ()
    proxy_trusted_hosts: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()

    local_models: Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)] = ()
    models_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("chunkchef") / "models")
    provider_concurrency: PositiveInt = 32
    provider_timeout_seconds: PositiveFloat = 600
    provider_retry_seconds: PositiveFloat = 0.5
    download_timeout_seconds: PositiveFloat = 30
    webhook_timeout_seconds: PositiveFloat = 15
    webhook_retry_seconds: Annotated[tuple[NonNegativeFloat, ...], NoDecode, BeforeValidator(_split)] = (
        10,
        60,
        300,
        1800,
        7200,
    )

    reader_workers: PositiveInt = Field(default_factory=_cores)
    ocr_workers: PositiveInt = Field(default_factory=lambda: min(_cores(), 4))
    worker_timeout_seconds: PositiveFloat = 300
    worker_memory_bytes: PositiveInt = 4 * GIB
    memory_budget_bytes: PositiveInt = GIB
    max_running_jobs: PositiveInt = 2_000

    node_timeout_seconds: PositiveFloat = 30
    stop_grace_seconds: NonNegativeFloat = 25
    housekeeping_seconds: PositiveFloat = 600

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.database_url and not self.is_cluster and not self.plain_database_url.startswith("sqlite:///"):
            raise ValueError("CHUNKCHEF_DATABASE_URL must start with postgresql:// or sqlite:///")
        if self.is_cluster and not self.secret_key:
            raise ValueError("CHUNKCHEF_SECRET_KEY must be given with PostgreSQL, the same on every node")
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("CHUNKCHEF_TLS_CERT and CHUNKCHEF_TLS_KEY must be given together")
        return self

    @property
    def plain_database_url(self) -> str:
        return self.database_url.get_secret_value() if self.database_url else ""

    @property
    def is_cluster(self) -> bool:
        return self.plain_database_url.startswith(("postgresql://", "postgres://"))

    @property
    def sqlite_path(self) -> Path:
        return Path(self.plain_database_url.removeprefix("sqlite:///") or self.data_dir / "chunkchef.db")

    @cached_property
    def limits(self) -> Limits:
        return Limits(**_LimitSettings().model_dump())
