"""Finds out whether Ollama's model saw the whole prompt.

Ollama drops the start of a prompt that outgrows its context window, before or during the answer, and says
nothing. Its OpenAI-style API can neither forbid that nor tell the window's size, but it counts the tokens
that it kept. So the prompt is sent again with one filler token for each token of the answer. If the count
grows by as much, prompt and answer fitted together. This holds for any window, tokenizer and language.
"""

from contextlib import suppress

from msgspec.structs import replace
from yarl import URL

from chunkchef.service.providers.chat import ChatCall
from chunkchef.service.providers.errors import ProviderError, TooLongError
from chunkchef.service.providers.faults import CutOff, Fault
from chunkchef.service.providers.profiles import PROFILES
from chunkchef.service.providers.transport import Transport
from chunkchef.service.providers.types import Caller, Endpoint, Load, Receipt
from chunkchef.service.providers.wire import openai
from chunkchef.service.providers.wire.common import ChatRequest, HttpRequest, ReplyEvents
from chunkchef.v1.options_pb2 import NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE

_FILLER_TOKEN = " the"
# The first filler may merge with the end of the prompt, so a few more are sent than must be counted.
_SLACK_TOKENS = 4
# Whichever provider the job named, Ollama obeys only this one's field for the output cap.
_PROFILE = PROFILES[NEURAL_CLIENT_TYPE_OPENAI_COMPATIBLE]


class _TokenCountCall:
    model_calls = 1

    def __init__(self, chat: ChatRequest, filler_tokens: int) -> None:
        # The filler joins the first message, as Ollama may have dropped that one whole to keep later turns.
        filled = chat.follow_up + _FILLER_TOKEN * filler_tokens
        self._chat = replace(chat, follow_up=filled, cap_tokens=1, streams=False)

    def load(self) -> Load:
        return Load(instructions=self._chat.system + self._chat.message, cap_tokens=1)

    def request(self, endpoint: Endpoint) -> HttpRequest:
        return openai.request(endpoint, _PROFILE, self._chat)

    async def result(self, events: ReplyEvents, receipt: Receipt) -> int:
        with suppress(CutOff):
            await openai.reply(events, _PROFILE, receipt)
        return receipt.usage.input_tokens

    def fall_back(self, fault: Fault) -> bool:
        return False


async def check_nothing_was_cut(call: ChatCall, transport: Transport, caller: Caller) -> None:
    """Raises `TooLongError` if the answer that the call just got was made from a part of its prompt."""
    if not call.is_ollama or _is_cloud(call.endpoint):
        return

    async def count(filler_tokens: int) -> int:
        counting = _TokenCountCall(call.chat, filler_tokens)
        return await transport.call(call.endpoint, counting, caller, goes_first=True)

    growth = call.usage.output_tokens + _SLACK_TOKENS
    filled = await count(growth + _SLACK_TOKENS)
    if call.usage.input_tokens and filled >= call.usage.input_tokens + growth:
        return
    # With a schema, some versions count the model's thinking as prompt. So the bare prompt is counted too.
    bare = await count(0)
    if not bare:
        raise ProviderError("Ollama gave no token counts, so it may have cut the input unseen; update it")
    if filled < bare + growth:
        raise TooLongError("Ollama cut the input to fit its context window; raise OLLAMA_CONTEXT_LENGTH")


def _is_cloud(endpoint: Endpoint) -> bool:
    """Ollama's hosted models refuse a prompt that is too long, and would charge for counting it."""
    return endpoint.model.endswith((":cloud", "-cloud")) or URL(endpoint.base_url).host == "ollama.com"
