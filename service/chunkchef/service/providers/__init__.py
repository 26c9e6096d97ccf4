"""Calls to models and OCR services: three wire protocols, a table of differences, retries, a throttle."""

from chunkchef.service.providers.client import Providers
from chunkchef.service.providers.endpoints import check_endpoint, has_ocr_endpoint
from chunkchef.service.providers.errors import ProviderError, TooLongError, UnusableEndpointError
from chunkchef.service.providers.profiles import PROVIDER_HOSTS
from chunkchef.service.providers.types import Caller, Endpoint, Load, ModelAnswer, Question, Receipt, Repair

__all__ = [
    "PROVIDER_HOSTS",
    "Caller",
    "Endpoint",
    "Load",
    "ModelAnswer",
    "ProviderError",
    "Providers",
    "Question",
    "Receipt",
    "Repair",
    "TooLongError",
    "UnusableEndpointError",
    "check_endpoint",
    "has_ocr_endpoint",
]
