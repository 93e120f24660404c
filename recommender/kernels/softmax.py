"""The sampled softmax's gradient."""

import numpy as np

from recommender.kernels.arrays import Floats32
from recommender.kernels.compiler import inlined, kernel
from recommender.kernels.sums import dot

_WIDEST = np.float32(24)  # a larger gap between two scores counts as this
_ONE = np.float32(1)


@inlined
def _exp(x: np.float32) -> np.float32:
    """Taylor's series for exp(x ÷ 32), squared five times. Unlike the library's, it vectorizes."""
    x = _WIDEST if x > _WIDEST else x
    x = (-_WIDEST if x < -_WIDEST else x) * np.float32(1 / 32)
    y = _ONE + x * (_ONE + x * (np.float32(1 / 2) + x * (np.float32(1 / 6) + x * np.float32(1 / 24))))
    for _ in range(5):
        y *= y
    return y


@kernel
def softmax_gradient(negatives: Floats32, positives: Floats32, draws: Floats32, weights: Floats32) -> None:
    """Replace the scores by the gradient of  Σ weight × log(1 + Σ draws × exp(negative − positive))."""
    for target in range(len(positives)):
        row, counts, positive = negatives[target], draws[target], positives[target]
        for place in range(len(row)):
            row[place] = _exp(row[place] - positive)
        total = dot(row, counts)
        scale = weights[target] / (_ONE + total)
        for place in range(len(row)):
            row[place] *= counts[place] * scale
        positives[target] = -total * scale
