"""The one object through which a node calls every provider."""

from collections.abc import Sequence
from pathlib import Path

import aiohttp
from msgspec.structs import replace

from chunkchef.service.documents import Picture
from chunkchef.service.providers import instructions, ollama
from chunkchef.service.providers.chat import ChatCall, QuestionCall, TranscriptionCall
from chunkchef.service.providers.endpoints import has_ocr_endpoint
from chunkchef.service.providers.errors import ProviderError, TimedOutError
from chunkchef.service.providers.local.runtime import LocalModels
from chunkchef.service.providers.mistral_ocr import MistralOcrCall
from chunkchef.service.providers.prompt_cache import PromptCache
from chunkchef.service.providers.recent_counts import RecentCounts
from chunkchef.service.providers.transport import Transport
from chunkchef.service.providers.types import Caller, Endpoint, ModelAnswer, Question
from chunkchef.service.providers.wire.common import ChatReply
from chunkchef.v1.options_pb2 import NEURAL_CLIENT_TYPE_LOCAL

_REFUSAL_LIFETIME_SECONDS = 3600
# A shorter chunk did not time out for its length, so halving it would only multiply the calls.
_SHORTEST_SLOW_CHUNK_CHARS = 500


class Providers:
    """Each method retries passing faults, and raises a `ProviderError` when it has no answer."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        *,
        concurrency: int,
        local_models: Sequence[str],
        models_dir: Path,
        timeout_seconds: float,
        retry_base_seconds: float,
    ) -> None:
        self._session = session
        self._local = LocalModels(local_models, models_dir)
        self._refusals = RecentCounts(_REFUSAL_LIFETIME_SECONDS)
        self._cache = PromptCache()
        self._transport = Transport(
            self._route,
            concurrency=concurrency,
            timeout_seconds=timeout_seconds,
            retry_base_seconds=retry_base_seconds,
        )

    async def ask(self, endpoint: Endpoint, question: Question, caller: Caller) -> ModelAnswer:
        if endpoint.provider == NEURAL_CLIENT_TYPE_LOCAL:
            # Whatever key users give, they share the one machine and so its one slot.
            endpoint = replace(endpoint, api_key="")
        call = QuestionCall(endpoint, question, self._refusals, self._cache)
        try:
            return call.answer(await self._chat(call, caller))
        except TimedOutError as error:
            if len(question.chunk) < _SHORTEST_SLOW_CHUNK_CHARS:
                raise ProviderError(str(error)) from None
            raise

    async def read_picture(self, endpoint: Endpoint, picture: Picture, caller: Caller) -> str:
        """The picture's text by Mistral's OCR endpoint or a vision model. Empty if it has none."""
        if not has_ocr_endpoint(endpoint):
            reply = await self._chat(TranscriptionCall(endpoint, picture, self._refusals), caller)
            return instructions.transcribed(reply.text)
        pages = await self.read_pages(endpoint, picture.data, picture.media_type, caller)
        if 0 not in pages:
            raise ProviderError("Mistral's reply lacks the page or a table on it")
        return pages[0]

    async def read_pages(
        self, endpoint: Endpoint, data: bytes, media_type: str, caller: Caller, *, likely_pages: int = 1
    ) -> dict[int, str]:
        """Mistral OCR of a document, by page index from 0. A page that did not come whole is left out."""
        return await self._transport.call(endpoint, MistralOcrCall(data, media_type, likely_pages), caller)

    async def close(self) -> None:
        """Stops the local models. The session stays open: it is the caller's."""
        await self._local.close()

    async def _chat(self, call: ChatCall, caller: Caller) -> ChatReply:
        try:
            reply = await self._transport.call(call.endpoint, call, caller)
        except ProviderError:
            # A model that has lost its instructions often gives an empty answer. Halving mends that.
            await ollama.check_nothing_was_cut(call, self._transport, caller)
            raise
        await ollama.check_nothing_was_cut(call, self._transport, caller)
        return reply

    async def _route(self, endpoint: Endpoint) -> tuple[aiohttp.ClientSession, Endpoint]:
        if endpoint.provider == NEURAL_CLIENT_TYPE_LOCAL:
            return await self._local.route(endpoint)
        return self._session, endpoint
