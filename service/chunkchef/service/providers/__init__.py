"""Calls to models and OCR services: three wire protocols, a table of differences, retries, a throttle."""

from chunkchef.service.providers.client import Providers
from chunkchef.service.providers.endpoints import check_endpoint, has_ocr_endpoint
from chunkchef.service.providers.errors import KeyRefusedError, ProviderError, TooLongError
from chunkchef.service.providers.types import Answer, Caller, Endpoint, Question, Repair

__all__ = [
    "Answer",
    "Caller",
    "Endpoint",
    "KeyRefusedError",
    "ProviderError",
    "Providers",
    "Question",
    "Repair",
    "TooLongError",
    "check_endpoint",
    "has_ocr_endpoint",
]
