"""The simulated provider's side of each wire protocol: requests become a `Call`, outcomes become replies."""

import base64
from dataclasses import dataclass, field

FOLLOW_UP_SEPARATOR = "\n--- follow-up ---\n"
SEPARATOR = "\n---\n"
CHARS_PER_TOKEN = 4


def tokens(text):
    return -(-len(text) // CHARS_PER_TOKEN)


@dataclass
class Call:
    """One request. `protocol` is openai, anthropic, gemini or ocr; `time` is by `time.monotonic`."""

    number: int
    protocol: str
    path: str
    headers: dict
    body: dict
    time: float
    key: str = ""
    model: str = ""
    system: str = ""
    # The first user message, and its two parts.
    message: str = ""
    prompt: str = ""
    chunk: str = ""
    follow_up: str = ""
    # The turns after it: in a repair call, the broken answer and the complaint.
    later_turns: list = field(default_factory=list)
    # The schema, if it was sent natively.
    schema: dict | None = None
    # The picture or document of a vision or OCR request.
    data: bytes = b""
    media_type: str = ""
    fault: object = None
    count_tokens: object = tokens
    thinking_tokens: int = 0

    @property
    def is_repair(self):
        return bool(self.later_turns)

    @property
    def streams(self):
        return self.body.get("stream", False) or (
            "streamGenerateContent" in self.path and "alt=sse" in self.path
        )

    @property
    def input_tokens(self):
        return sum(map(self.count_tokens, [self.system, self.message, *self.later_turns]))

    def output_tokens(self, text):
        return self.count_tokens(text) + self.thinking_tokens

    def set_turns(self, turns):
        self.message, *self.later_turns = turns
        self.prompt, _, rest = self.message.partition(SEPARATOR)
        self.chunk, _, self.follow_up = rest.partition(FOLLOW_UP_SEPARATOR)

    def set_data(self, media_type, encoded):
        self.media_type, self.data = media_type, base64.b64decode(encoded, validate=True)

    def set_data_url(self, url):
        self.set_data(*url.removeprefix("data:").split(";base64,"))


def _pieces(text):
    """A streamed answer comes in three pieces, cut anywhere."""
    third = len(text) // 3
    return [text[:third], text[third : 2 * third], text[2 * third :]]


def _text(content):
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)


def _parts(content):
    return [] if isinstance(content, str) else content


def _bearer(call):
    return call.headers.get("authorization", "").removeprefix("Bearer ")


class OpenAI:
    @staticmethod
    def read(call):
        messages = call.body["messages"]
        call.key, call.model = _bearer(call), call.body["model"]
        call.system = "".join(_text(each["content"]) for each in messages if each["role"] == "system")
        call.set_turns([_text(each["content"]) for each in messages if each["role"] != "system"])
        call.schema = call.body.get("response_format", {}).get("json_schema", {}).get("schema")
        for part in _parts(messages[-1]["content"]):
            if part["type"] == "image_url":
                call.set_data_url(part["image_url"]["url"])

    @staticmethod
    def reply(call, text, ending):
        finish = {"done": "stop", "cut_off": "length", "refusal": "content_filter", "error_in_200": "error"}
        # OpenAI's description requires this field, and Mistral's forbids it.
        refusal = {} if call.model.startswith("mistral") else {"refusal": None}
        return {
            "id": f"chatcmpl-{call.number}",
            "object": "chat.completion",
            "created": 0,
            "model": call.model,
            "choices": [
                {
                    "index": 0,
                    "message": {"role": "assistant", "content": text, **refusal},
                    "finish_reason": finish[ending],
                    "logprobs": None,
                }
            ],
            "usage": {
                "prompt_tokens": call.input_tokens,
                "completion_tokens": call.output_tokens(text),
                "total_tokens": call.input_tokens + call.output_tokens(text),
            },
        }

    @staticmethod
    def events(call, reply):
        [choice] = reply["choices"]
        head = {name: reply[name] for name in ("id", "created", "model")} | {
            "object": "chat.completion.chunk"
        }
        deltas = [({"content": piece}, None) for piece in _pieces(choice["message"]["content"])]
        events = [
            head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}
            for delta, finish in [({"role": "assistant"}, None), *deltas, ({}, choice["finish_reason"])]
        ]
        if call.body.get("stream_options", {}).get("include_usage"):
            events.append(head | {"choices": [], "usage": reply["usage"]})
        elif "prompt_cache_key" in call.body:
            # Mistral counts unasked.
            events[-1]["usage"] = reply["usage"]
        return [*events, b"data: [DONE]\n\n"]

    @staticmethod
    def error(fault):
        kind = fault.code or "api_error"
        return {"error": {"message": fault.message, "type": kind, "param": None, "code": fault.code or None}}


class Anthropic:
    @staticmethod
    def read(call):
        messages = call.body["messages"]
        call.key, call.model = call.headers.get("x-api-key", ""), call.body["model"]
        call.system = _text(call.body.get("system", ""))
        call.set_turns([_text(each["content"]) for each in messages])
        call.schema = call.body.get("output_config", {}).get("format", {}).get("schema")
        for part in _parts(messages[0]["content"]):
            if part["type"] == "image":
                call.set_data(part["source"]["media_type"], part["source"]["data"])

    @staticmethod
    def reply(call, text, ending):
        if ending == "error_in_200":
            return {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
        return {
            "id": f"msg_{call.number}",
            "type": "message",
            "role": "assistant",
            "model": call.model,
            "content": [{"type": "text", "text": text}],
            "stop_reason": {"done": "end_turn", "cut_off": "max_tokens", "refusal": "refusal"}[ending],
            "usage": {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens(text)},
        }

    @staticmethod
    def events(call, reply):
        if "error" in reply:
            return [reply]
        usage = reply["usage"]
        start = reply | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        return [
            {"type": "message_start", "message": start},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            b'event: ping\ndata: {"type": "ping"}\n\n',
            *(
                {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": piece}}
                for piece in _pieces(reply["content"][0]["text"])
            ),
            {"type": "content_block_stop", "index": 0},
            {
                "type": "message_delta",
                "delta": {"stop_reason": reply["stop_reason"]},
                "usage": {"output_tokens": usage["output_tokens"]},
            },
            {"type": "message_stop"},
        ]

    @staticmethod
    def error(fault):
        error = {"type": fault.code or "api_error", "message": fault.message}
        if fault.code == "context_length_exceeded":
            error = {"type": "invalid_request_error", "message": "prompt is too long: 210000 tokens > 200000"}
        elif fault.code == "insufficient_quota":
            details = {"error_code": "enforced_spend_limit_reached"}
            error = {"type": "rate_limit_error", "message": "Spend limit reached.", "details": details}
        return {"type": "error", "error": error, "request_id": "req_0"}


class Gemini:
    @staticmethod
    def read(call):
        contents = call.body["contents"]
        call.key = call.headers.get("x-goog-api-key", "")
        call.system = _text(call.body.get("systemInstruction", {}).get("parts", ""))
        call.set_turns([_text(each["parts"]) for each in contents])
        call.schema = call.body.get("generationConfig", {}).get("responseJsonSchema")
        for part in contents[0]["parts"]:
            if "inlineData" in part:
                call.set_data(part["inlineData"]["mimeType"], part["inlineData"]["data"])

    @staticmethod
    def reply(call, text, ending):
        if ending == "error_in_200":
            return {"error": {"code": 503, "message": "The model is overloaded.", "status": "UNAVAILABLE"}}
        finish = {"done": "STOP", "cut_off": "MAX_TOKENS", "refusal": "SAFETY"}[ending]
        return {
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": finish}],
            "usageMetadata": {
                "promptTokenCount": call.input_tokens,
                "candidatesTokenCount": call.output_tokens(text),
            },
            "modelVersion": call.model,
        }

    @staticmethod
    def events(call, reply):
        if "error" in reply:
            return [reply]
        [candidate] = reply["candidates"]
        *early, last = [
            {"parts": [{"text": piece}]} for piece in _pieces(_text(candidate["content"]["parts"]))
        ]
        so_far = {"promptTokenCount": call.input_tokens}
        return [
            *({"candidates": [{"content": content}], "usageMetadata": so_far} for content in early),
            reply | {"candidates": [candidate | {"content": last}]},
        ]

    @staticmethod
    def error(fault):
        error = {"code": fault.status, "message": fault.message, "status": "UNKNOWN"}
        if fault.code == "context_length_exceeded":
            error["message"] = "The input token count exceeds the maximum number of tokens allowed."
        elif fault.code == "insufficient_quota":
            error["details"] = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel"}]}]
        return {"error": error}


class Ocr:
    @staticmethod
    def read(call):
        document = call.body["document"]
        call.key, call.model = _bearer(call), call.body["model"]
        call.set_data_url(document[document["type"]])

    @staticmethod
    def reply(call, pages):
        """A page is its Markdown, a dict of the reply's own fields, or None to leave it out."""
        blank = {"images": [], "dimensions": {"dpi": 200, "height": 2339, "width": 1654}}
        return {
            "pages": [
                {"index": index, **blank, **(page if isinstance(page, dict) else {"markdown": page})}
                for index, page in enumerate(pages)
                if page is not None
            ],
            "model": call.model,
            "usage_info": {"pages_processed": len(pages), "doc_size_bytes": len(call.data)},
        }

    @staticmethod
    def error(fault):
        kind = fault.code or "api_error"
        return {"object": "error", "message": fault.message, "type": kind, "param": None, "code": None}


PROTOCOLS = {"openai": OpenAI, "anthropic": Anthropic, "gemini": Gemini, "ocr": Ocr}
