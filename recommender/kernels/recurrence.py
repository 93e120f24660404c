"""Running averages of a history's vectors at several rates, and their gradient.

For each step, with x the mean of its m vectors × √min(m, 32), and each rate r:  s ← r × s + x  and  w ← r × w + 1.
A target sees s ÷ √w as it was before its own step. Vectors are a multiple of LANES wide.
"""

import math

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.compiler import inlined, kernel
from recommender.kernels.simd import LANES, load, splat, store
from recommender.kernels.windows import NEW_WINDOW, SAME_STEP

_FULL_STEP = 32  # training sees only a sample of a larger step, which must look like the whole


@inlined
def _share(size: int) -> float:
    return math.sqrt(min(size, _FULL_STEP)) / size


@inlined
def blend(out: Floats32, at: int, keep: float, source: Floats32, start: int, share: float, width: int) -> None:
    """out ← keep × out + share × source, for `width` floats from those flat offsets."""
    kept, added = splat(keep), splat(share)
    for lane in range(0, width, LANES):
        store(out, at + lane, kept * load(out, at + lane) + added * load(source, start + lane))


@kernel
def running_averages(vectors: Floats32, marks: Indices, targets: Offsets, rates: Floats32) -> tuple[Floats32, Floats32]:
    """The averages before each of the ascending rows `targets`, side by side, and their scales 1 ÷ √w."""
    width, n_rates = vectors.shape[1], len(rates)
    out, scales = np.zeros((len(targets), n_rates * width), np.float32), np.zeros((len(targets), n_rates), np.float32)
    state, weight = np.zeros((n_rates, width), np.float32), np.zeros(n_rates, np.float32)
    first = target = 0
    while first < len(marks):
        stop = first + 1
        while stop < len(marks) and marks[stop] == SAME_STEP:
            stop += 1
        goes_on = marks[first] != NEW_WINDOW
        while target < len(targets) and targets[target] < stop:
            for rate in range(n_rates * goes_on):
                scales[target, rate] = scale = 1 / np.sqrt(weight[rate])
                blend(out, (target * n_rates + rate) * width, 0, state, rate * width, scale, width)
            target += 1
        share = _share(stop - first)
        for rate in range(n_rates):
            keep = rates[rate] * goes_on
            weight[rate] = keep * weight[rate] + 1
            for row in range(first, stop):
                blend(state, rate * width, keep if row == first else 1, vectors, row * width, share, width)
        first = stop
    return out, scales


@kernel
def averages_gradient(
    slopes: Floats32, scales: Floats32, marks: Indices, targets: Offsets, rates: Floats32
) -> Floats32:
    """The gradient of the vectors, from that of `running_averages`' output."""
    n_rates = len(rates)
    width = slopes.shape[1] // n_rates
    out, state = np.zeros((len(marks), width), np.float32), np.zeros((n_rates, width), np.float32)
    stop, target = len(marks), len(targets) - 1
    while stop:
        first = stop - 1
        while marks[first] == SAME_STEP:
            first -= 1
        share, goes_on = _share(stop - first), marks[first] != NEW_WINDOW
        for rate in range(n_rates):
            blend(out, first * width, 1, state, rate * width, share, width)
            blend(state, rate * width, rates[rate] * goes_on, state, rate * width, 0, width)
        for row in range(first + 1, stop):
            blend(out, row * width, 0, out, first * width, 1, width)
        while target >= 0 and targets[target] >= first:
            for rate in range(n_rates):
                blend(state, rate * width, 1, slopes, (target * n_rates + rate) * width, scales[target, rate], width)
            target -= 1
        stop = first
    return out
