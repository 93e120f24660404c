"""The loops behind `models.profiles`."""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Mask, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.simd import LANES, load, store


@kernel
def faded_weights(indptr: Offsets, ages: Indices, affinity: Floats32, fading: Floats32) -> Floats32:
    """Lane k of a liked event is its affinity × `fading[age, k]`, as a share of its user's events.

    One more lane has the same for a disliked event, by the last of `fading`.
    """
    n_lanes = fading.shape[1]
    weights, totals = np.zeros((len(ages), LANES), np.float32), np.empty(n_lanes)
    for row in range(len(indptr) - 1):
        totals[:] = 0
        for event in range(indptr[row], indptr[row + 1]):
            for lane in range(n_lanes):
                totals[lane] += fading[ages[event], lane] * max(abs(affinity[event]), np.float32(1))
        for lane in range(n_lanes):
            totals[lane] = 1 / totals[lane]
        for event in range(indptr[row], indptr[row + 1]):
            liking = max(affinity[event], np.float32(0))
            for lane in range(n_lanes):
                weights[event, lane] = fading[ages[event], lane] * totals[lane] * liking
            weights[event, n_lanes] = fading[ages[event], -1] * totals[-1] * (liking - affinity[event])
    return weights


@kernel
def distinct_items(
    indptr: Offsets, items: Indices, weights: Floats32, kept: Mask, n_items: int
) -> tuple[Offsets, Indices, Floats32]:
    """The `kept` entries, with those of one row and item added up."""
    out_indptr, out_items = np.zeros(len(indptr), np.int64), np.empty(len(items), np.int32)
    out_weights, place_of = np.zeros(weights.shape, np.float32), np.full(n_items, -1, np.int32)
    n = 0
    for row in range(len(indptr) - 1):
        for entry in range(indptr[row], indptr[row + 1]):
            if kept[entry]:
                if place_of[items[entry]] < out_indptr[row]:
                    place_of[items[entry]], out_items[n] = n, items[entry]
                    n += 1
                at = place_of[items[entry]] * LANES
                store(out_weights, at, load(out_weights, at) + load(weights, entry * LANES))
        out_indptr[row + 1] = n
    return out_indptr, out_items[:n], out_weights[:n]


@kernel
def blend_lanes(lanes: Floats32, shares: Floats32) -> Floats32:
    """Each row's sum of its first lanes, times their `shares`."""
    out = np.zeros(len(lanes), np.float32)
    for row in range(len(lanes)):
        for lane in range(len(shares)):
            out[row] += lanes[row, lane] * shares[lane]
    return out
