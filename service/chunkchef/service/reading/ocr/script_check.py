"""Tells which script a line is in, and whether it is upside down.

The recognizer drops the letters that it lacks, or writes look-alikes, and is confident of both. But
its scores still show what it saw: a small network, made by scripts/train_script_probe.py, reads
that from them at no further cost.
"""

from enum import IntEnum
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

WEIGHTS = Path(__file__).with_name("script_probe.npz")
# The scores of this many characters are enough to pin down the recognizer's inner state.
_PROBED_CHARACTERS = 384
_CONTEXT_STEPS = 7
_SMALLEST_PROBABILITY = 1e-37

Scores = NDArray[np.float32]


class Script(IntEnum):
    # Latin, Chinese and Japanese; also digits, signs and whatever is not writing.
    KNOWN = 0
    UPSIDE_DOWN = 1
    CYRILLIC = 2
    GREEK = 3
    ARABIC = 4
    HEBREW = 5
    KOREAN = 6
    THAI = 7
    DEVANAGARI = 8
    # Latin, but with many accented letters that the recognizer lacks.
    VIETNAMESE = 9
    OTHER = 10


def features_of(probabilities: Scores) -> Scores:
    """A row for each step along the line."""
    probed = np.linspace(0, 1, _PROBED_CHARACTERS) ** 3 * (probabilities.shape[1] - _PROBED_CHARACTERS)
    columns = probed.astype(int) + np.arange(_PROBED_CHARACTERS)
    logs = np.log(probabilities[:, columns] + np.float32(_SMALLEST_PROBABILITY))
    return np.asarray(logs - logs.mean(axis=1, keepdims=True))


def with_context(state: Scores) -> Scores:
    return np.hstack([state, np.asarray(cv2.blur(state, (1, _CONTEXT_STEPS)), np.float32)])


def script_probabilities(probabilities: Scores) -> Scores:
    """For each step along the line, the probability of each `Script`."""
    weights = _weights()
    state = (features_of(probabilities) - weights["mean"]) @ weights["projection"]
    hidden = np.maximum(with_context(state) @ weights["hidden"] + weights["hidden_bias"], 0)
    return softmax(hidden @ weights["output"] + weights["output_bias"])


def softmax(logits: Scores) -> Scores:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


@cache
def _weights() -> dict[str, Scores]:
    with np.load(WEIGHTS) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}
