"""Rewrites the recognizer so that its large matrix products are done in 8-bit integers.

Those products are three quarters of its time. Each one's input is scaled as it arrives, so no
sample pages are needed, and the rewriting is quick enough to be done at every start.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

# Widens each pixel's channels, applies GELU (from Div to the second Mul), and narrows them again.
_CHANNEL_MIXER = ["Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add"]
# Scores every character, before the last softmax.
_CLASSIFIER = ["MatMul", "Add", "Softmax"]
_RUNTIME_OPERATORS = "com.microsoft"
# Weights are stored unsigned, around this zero: signed ones overflow on x86 processors without VNNI.
_ZERO = 128
_CHANNELS_LAST, _CHANNELS_FIRST = (0, 2, 3, 1), (0, 3, 1, 2)

Weights = NDArray[np.float32]


def quantized(path: Path) -> bytes:
    model = onnx.load(path)
    graph = model.graph
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    nodes = list(_rewritten(_without_identities(graph), constants))
    used = {name for node in nodes for name in node.input}
    tensors = [numpy_helper.from_array(values, name) for name, values in constants.items() if name in used]
    graph.CopyFrom(helper.make_graph(nodes, graph.name, graph.input, graph.output, tensors))
    model.opset_import.append(helper.make_opsetid(_RUNTIME_OPERATORS, 1))
    return bytes(model.SerializeToString())


def _without_identities(graph: onnx.GraphProto) -> list[NodeProto]:
    """The exporter left them between the steps that belong together."""
    sources: dict[str, str] = {}
    nodes = []
    for node in graph.node:
        node.input[:] = [sources.get(name, name) for name in node.input]
        if node.op_type == "Identity" and node.output[0] != graph.output[0].name:
            sources[node.output[0]] = node.input[0]
        else:
            nodes.append(node)
    return nodes


def _rewritten(nodes: Sequence[NodeProto], constants: dict[str, Any]) -> Iterator[NodeProto]:
    while nodes:
        kinds = [node.op_type for node in nodes]
        if kinds[: len(_CHANNEL_MIXER)] == _CHANNEL_MIXER:
            yield from _channel_mixer(nodes[: len(_CHANNEL_MIXER)], constants)
            nodes = nodes[len(_CHANNEL_MIXER) :]
        elif kinds[: len(_CLASSIFIER)] == _CLASSIFIER:
            product, addition, *nodes = nodes
            weights, bias = constants[product.input[1]], constants[addition.input[1]]
            yield _product(product.input[0], addition.output[0], weights, bias, constants)
        else:
            yield nodes[0]
            nodes = nodes[1:]


def _channel_mixer(nodes: Sequence[NodeProto], constants: dict[str, Any]) -> list[NodeProto]:
    """A convolution of one pixel is a matrix product, once the channels come last."""
    source, target = nodes[0].input[0], nodes[-1].output[0]
    widening, narrowing = (constants[node.input[1]].squeeze().T for node in (nodes[0], nodes[-2]))
    wide_bias, narrow_bias = (constants[node.input[1]].ravel() for node in (nodes[1], nodes[-1]))
    # The wide channels stay near what their bias alone makes them. So most of the error from rounding the
    # weights that follow is the same for every pixel, and their own bias can take it out.
    steps, scales = _rounded(narrowing)
    narrow_bias = narrow_bias + _gelu(wide_bias) @ (narrowing - steps * scales)
    pixels, wide, active, narrow = (f"{target}/{name}" for name in ("pixels", "wide", "active", "narrow"))
    return [
        helper.make_node("Transpose", [source], [pixels], perm=_CHANNELS_LAST),
        _product(pixels, wide, widening, wide_bias, constants),
        helper.make_node("FastGelu", [wide], [active], domain=_RUNTIME_OPERATORS),
        _product(active, narrow, narrowing, narrow_bias, constants),
        helper.make_node("Transpose", [narrow], [target], perm=_CHANNELS_FIRST),
    ]


def _product(
    source: str, target: str, weights: Weights, bias: Weights, constants: dict[str, Any]
) -> NodeProto:
    steps, scales = _rounded(weights)
    inputs = {
        f"{target}/weights": (steps + _ZERO).astype(np.uint8),
        f"{target}/scales": scales,
        f"{target}/zero": np.array(_ZERO, np.uint8),
        f"{target}/bias": bias,
    }
    constants.update(inputs)
    return helper.make_node("DynamicQuantizeMatMul", [source, *inputs], [target], domain=_RUNTIME_OPERATORS)


def _rounded(weights: Weights) -> tuple[Weights, Weights]:
    """The weights as whole steps, and the size of a step in each column."""
    scales = np.abs(weights).max(axis=0, initial=1e-12) / (_ZERO - 1)
    return np.round(weights / scales), scales


def _gelu(values: Weights) -> Weights:
    return np.asarray(values / 2 * (1 + np.tanh(0.79788 * (values + 0.044715 * values**3))), np.float32)
