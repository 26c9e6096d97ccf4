from itertools import product

import numpy as np
import onnx
import onnxruntime
from PIL import ImageFilter

from chunkchef.service.reading.ocr.models import RECOGNIZER, path_of, run
from chunkchef.service.reading.ocr.quantizing import quantized
from chunkchef.service.reading.ocr.script_check import features_of
from tests.support.scans import drawn


def test_nearly_all_of_the_recognizers_weights_become_bytes():
    tensors = onnx.load_from_string(quantized(path_of(RECOGNIZER))).graph.initializer
    weights = [onnx.numpy_helper.to_array(tensor) for tensor in tensors]
    in_bytes = sum(values.size for values in weights if values.dtype == np.uint8)
    assert in_bytes > 0.85 * sum(values.size for values in weights)


def test_it_scores_worn_lines_as_the_original_does():
    original = onnxruntime.InferenceSession(path_of(RECOGNIZER))
    gaps, drifts = [], []
    texts = ["Total 1,100.08 EUR", "IBAN DE89 3704 0044", "Size: 56 x 0,75 m", "due 30/11/2031 (net)"]
    for text, blur in product(texts, [0.5, 1, 1.5, 2]):
        line = drawn([(4, 4, text)], (320, 48), type_px=30, ink="grey").filter(ImageFilter.GaussianBlur(blur))
        pixels = np.asarray(line)
        [[exact]] = original.run(None, {"x": np.float32([pixels.transpose(2, 0, 1)]) / 127.5 - 1})
        ours = run(RECOGNIZER, pixels)
        gaps.append(np.abs(ours - exact).max(axis=1).mean())
        drifts.append(np.abs(features_of(ours) - features_of(exact)).mean())
    assert np.mean(gaps) < 0.02
    # The script check was trained on the original's scores.
    assert np.mean(drifts) < 0.15
