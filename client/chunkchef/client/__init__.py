"""The Python SDK.

invoice = Client().extract("invoice.pdf", recipe="invoice", model="openai/MODEL").data
"""

from importlib import import_module
from typing import TYPE_CHECKING

from chunkchef.client.errors import (
    AuthenticationError,
    ChunkChefError,
    InputError,
    LimitError,
    NotFoundError,
    ServerError,
    StaleError,
    UnavailableError,
    WaitTimeoutError,
    WebhookError,
)

if TYPE_CHECKING:
    from chunkchef.client.async_client import AsyncClient
    from chunkchef.client.extraction import Answer, Extraction, IncompleteError
    from chunkchef.client.files import File
    from chunkchef.client.options import JobOptions
    from chunkchef.client.sync_client import Client
    from chunkchef.client.webhooks import WebhookEvent, verify_webhook

__all__ = [
    "Answer",
    "AsyncClient",
    "AuthenticationError",
    "ChunkChefError",
    "Client",
    "Extraction",
    "File",
    "IncompleteError",
    "InputError",
    "JobOptions",
    "LimitError",
    "NotFoundError",
    "ServerError",
    "StaleError",
    "UnavailableError",
    "WaitTimeoutError",
    "WebhookError",
    "WebhookEvent",
    "verify_webhook",
]

# Loaded on first use: `--help` and a webhook receiver need neither gRPC nor the models.
_MODULE_OF_NAME = {
    "Answer": "extraction",
    "AsyncClient": "async_client",
    "Client": "sync_client",
    "Extraction": "extraction",
    "IncompleteError": "extraction",
    "File": "files",
    "JobOptions": "options",
    "WebhookEvent": "webhooks",
    "verify_webhook": "webhooks",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF_NAME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULE_OF_NAME[name]}"), name)
