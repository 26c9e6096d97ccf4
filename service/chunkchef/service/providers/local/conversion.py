"""Turns safetensors in the Llama layout into a GGUF file, with NumPy alone."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

from chunkchef.service.providers.errors import ProviderError

NEEDED_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")
TEMPLATE_FILE = "chat_template.jinja"

Json = dict[str, Any]
Weights = NDArray[np.float32]

_HEADER_SIZE_BYTES = 8
_STORED_TYPES = {"F32": "<f4", "F16": "<f2", "BF16": "<u2"}
# llama.cpp's name for each sequence of steps by which a tokenizer first splits the text.
_PRE_TOKENIZERS = {("Digits", "ByteLevel"): "smollm", ("ByteLevel",): "gpt-2"}
# Half the memory of 16 bits a weight, and faster on a CPU, at nearly the same quality.
_QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def convert(folder: Path, tensor_files: Iterable[Path], target: Path) -> None:
    config, tokenizer, tokenizer_config = (json.loads((folder / name).read_bytes()) for name in NEEDED_FILES)
    if config.get("model_type") != "llama" or config.get("rope_scaling"):
        raise _unsupported("its layout is not plain Llama")
    template_file = folder / TEMPLATE_FILE
    template = (
        template_file.read_text("utf-8") if template_file.exists() else tokenizer_config.get("chat_template")
    )
    if not template:
        raise ProviderError("it has no chat template; use the model's Instruct version")
    writer = gguf.GGUFWriter(target, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, tokenizer)
    writer.add_chat_template(template)
    _add_tensors(writer, config, tensor_files)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _unsupported(reason: str) -> ProviderError:
    return ProviderError(f"it cannot be converted, as {reason}; use a GGUF repository of the model")


def _key_heads(config: Json) -> int:
    return int(config.get("num_key_value_heads") or config["num_attention_heads"])


def _add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    head_size = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(_key_heads(config))
    writer.add_key_length(head_size)
    writer.add_value_length(head_size)
    writer.add_rope_dimension_count(head_size)
    writer.add_rope_freq_base(config.get("rope_parameters", config).get("rope_theta", 10_000.0))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)


def _add_tokenizer(writer: gguf.GGUFWriter, config: Json, tokenizer: Json) -> None:
    splitter = tokenizer.get("pre_tokenizer") or {}
    steps = tuple(step.get("type") for step in splitter.get("pretokenizers", [splitter]))
    if tokenizer["model"].get("type") != "BPE" or steps not in _PRE_TOKENIZERS:
        raise _unsupported("its tokenizer is not of the GPT-2 kind")
    tokens = [f"[PAD{index}]" for index in range(config["vocab_size"])]
    kinds = [gguf.TokenType.UNUSED] * len(tokens)
    for text, index in tokenizer["model"]["vocab"].items():
        tokens[index], kinds[index] = text, gguf.TokenType.NORMAL
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]], kinds[added["id"]] = added["content"], kind
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(_PRE_TOKENIZERS[steps])
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(int(np.ravel(config["eos_token_id"])[-1]))
    # The chat template writes its own opening token.
    writer.add_add_bos_token(False)


def _add_tensors(writer: gguf.GGUFWriter, config: Json, tensor_files: Iterable[Path]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    block_size = gguf.GGML_QUANT_SIZES[_QUANTIZATION][0]
    for path in tensor_files:
        for stored_name, weights in _tensors(path):
            name = names.get_name(stored_name, try_suffixes=(".weight",))
            if name is None or not name.endswith(".weight"):
                raise _unsupported(f"its tensor {stored_name} is not in the Llama layout")
            if name.endswith(".attn_q.weight"):
                weights = _interleaved(weights, config["num_attention_heads"])
            elif name.endswith(".attn_k.weight"):
                weights = _interleaved(weights, _key_heads(config))
            if weights.ndim == 1 or weights.shape[-1] % block_size:
                writer.add_tensor(name, weights)
            else:
                writer.add_tensor(name, gguf.quantize(weights, _QUANTIZATION), raw_dtype=_QUANTIZATION)


def _interleaved(weights: Weights, heads: int) -> Weights:
    """The Hub keeps the two halves of each head's rotary pairs apart; llama.cpp wants them side by side."""
    return weights.reshape(heads, 2, -1, weights.shape[-1]).swapaxes(1, 2).reshape(weights.shape)


def _tensors(path: Path) -> Iterator[tuple[str, Weights]]:
    """Read here because the safetensors package needs PyTorch for bfloat16."""
    with path.open("rb") as file:
        header_bytes = int.from_bytes(file.read(_HEADER_SIZE_BYTES), "little")
        header = json.loads(file.read(header_bytes))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            if entry["dtype"] not in _STORED_TYPES:
                raise _unsupported(f"its weights are stored as {entry['dtype']}")
            start, end = entry["data_offsets"]
            file.seek(_HEADER_SIZE_BYTES + header_bytes + start)
            stored = np.frombuffer(file.read(end - start), _STORED_TYPES[entry["dtype"]]).reshape(
                entry["shape"]
            )
            if entry["dtype"] == "BF16":
                # A bfloat16 is the upper half of a float32.
                stored = np.left_shift(stored, 16, dtype=np.uint32).view(np.float32)
            yield name, stored.astype(np.float32, copy=False)
