"""The PP-OCR models that come in RapidOCR's wheel. They are run directly, so nothing is ever downloaded."""

import os
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from chunkchef.service.reading.ocr.quantizing import quantized

# Rows, columns, then blue, green and red, which is the models' order.
Pixels = NDArray[Any]

DETECTOR = "PP-OCRv6_det_small.onnx"
RECOGNIZER = "PP-OCRv6_rec_small.onnx"
LINE_HEIGHT_PX = 48
_ERRORS_ONLY = 3


def path_of(model: str) -> Path:
    package = find_spec("rapidocr")
    assert package is not None
    return Path(str(package.origin)).parent / "models" / model


@cache
def session(model: str, cores: int) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = import_module("onnxruntime")

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = cores
    # Threads that wait by spinning would take the cores from other work.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # The arena would keep the largest page's memory for good.
    options.enable_cpu_mem_arena = False
    options.log_severity_level = _ERRORS_ONLY
    # The detector would gain little, and the edges of its lines would move.
    source = quantized(path_of(model)) if model == RECOGNIZER else path_of(model)
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def run(model: str, pixels: Pixels, cores: int = 1) -> NDArray[np.float32]:
    scaled = pixels.transpose(2, 0, 1)[np.newaxis].astype(np.float32, order="C") / 127.5 - 1
    output: NDArray[np.float32] = session(model, cores).run(None, {"x": scaled})[0][0]
    return output


@cache
def alphabet() -> tuple[str, ...]:
    """What each of the recognizer's outputs stands for. The first means that no character starts here."""
    return ("", *session(RECOGNIZER, 1).get_modelmeta().custom_metadata_map["character"].splitlines(), " ")
