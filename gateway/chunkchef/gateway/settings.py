"""The gateway's settings, read from `CHUNKCHEF_*` environment variables."""

from pathlib import Path
from typing import Self

from pydantic import Field, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

DEFAULT_MAX_RECV_MSG_BYTES = 20 * 1024 * 1024
DEFAULT_MAX_FILE_BYTES = 200 * 1024 * 1024
HIGHEST_PORT = 65535


def split_address(address: str) -> tuple[str, int]:
    """`[::1]:80` gives `::1` and 80. An empty host means every interface."""
    host, colon, port = address.rpartition(":")
    if not (colon and port.isdecimal() and int(port) <= HIGHEST_PORT):
        raise ValueError(f"{address!r} is not HOST:PORT")
    return host.strip("[]"), int(port)


class GatewaySettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="CHUNKCHEF_", env_ignore_empty=True, frozen=True)

    http_addr: str = "127.0.0.1:8080"
    grpc_addr: str = "127.0.0.1:50051"
    max_recv_msg_bytes: int = Field(default=DEFAULT_MAX_RECV_MSG_BYTES, gt=0)
    # The service's own limit, so that an upload with `allowLarge` is refused before it is sent.
    max_file_bytes: int = Field(default=DEFAULT_MAX_FILE_BYTES, gt=0)
    # With these two the gateway serves HTTPS, and dials the service over TLS.
    tls_cert: Path | None = None
    tls_key: Path | None = None
    # What that dial trusts. Unset: the gateway's own certificate.
    tls_ca: Path | None = None

    @field_validator("http_addr", "grpc_addr")
    @classmethod
    def _check_address(cls, address: str) -> str:
        split_address(address)
        return address

    @model_validator(mode="after")
    def _check_tls_pair(self) -> Self:
        if (self.tls_cert is None) != (self.tls_key is None):
            raise ValueError("set both CHUNKCHEF_TLS_CERT and CHUNKCHEF_TLS_KEY, or neither")
        return self
