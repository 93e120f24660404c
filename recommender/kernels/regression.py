"""A Gibbs pass over the weights that map a side's features to its vectors' prior means."""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.simd import LANES, load, splat, store
from recommender.kernels.sums import dot


@kernel
def reweigh(
    indptr: Offsets, holders: Indices, values: Floats32, stiffness: Floats32, weighted: Floats32, squares: Floats32
) -> None:
    """Set `weighted` to each value times its row's stiffness, and `squares` to each feature's Σ value × weighted."""
    for feature in range(len(squares)):
        for slot in range(np.uint64(indptr[feature]), np.uint64(indptr[feature + 1])):
            weighted[slot] = values[slot] * stiffness[np.uint32(holders[slot])]
        own = slice(indptr[feature], indptr[feature + 1])
        squares[feature] = dot(values[own], weighted[own])


@kernel
def sample_weights(
    indptr: Offsets,
    holders: Indices,
    values: Floats32,
    weighted: Floats32,
    squares: Floats32,
    group: Indices,
    group_precision: Floats32,
    precision: Floats32,
    noise: Floats32,
    relaxation: np.float32,
    vectors: Floats32,
    mean: Floats32,
    weights: Floats32,
    first: int,
) -> None:
    """Draw each feature's weights in turn, and keep `mean` equal to features × weights.

    Feature f is held by the rows `holders[indptr[f]:indptr[f + 1]]`, with `values`; the rest is from `reweigh`.
    Coordinates are independent, so a call takes the LANES from `first` on and calls can run side by side.
    """
    residuals = np.empty((len(vectors), LANES), np.float32)
    for row in range(len(vectors)):
        at = row * vectors.shape[1] + first
        store(residuals, row * LANES, load(vectors, at) - load(mean, at))
    moves = np.empty(LANES, np.float32)
    jitter = relaxation * (np.float32(2) - relaxation)
    for feature in range(len(squares)):
        start, stop = indptr[feature], indptr[feature + 1]
        rows, amounts, plain = holders[start:stop], weighted[start:stop], values[start:stop]
        a = b = c = d = splat(0)  # four sums, so that none waits for its last addition
        whole = len(rows) & ~3
        for slot in range(0, whole, 4):
            p = np.uint64(slot)
            a = a + splat(amounts[p]) * load(residuals, rows[p] * LANES)
            b = b + splat(amounts[p + np.uint64(1)]) * load(residuals, rows[p + np.uint64(1)] * LANES)
            c = c + splat(amounts[p + np.uint64(2)]) * load(residuals, rows[p + np.uint64(2)] * LANES)
            d = d + splat(amounts[p + np.uint64(3)]) * load(residuals, rows[p + np.uint64(3)] * LANES)
        for slot in range(whole, len(rows)):
            a = a + splat(amounts[slot]) * load(residuals, rows[slot] * LANES)
        store(moves, 0, a + b + c + d)
        for lane in range(LANES):
            k = np.uint64(first + lane)
            prior = group_precision[np.uint32(group[feature]), k]
            certainty = precision[k] * squares[feature] + prior
            pull = precision[k] * moves[lane] - prior * weights[feature, k]
            moves[lane] = relaxation * pull / certainty + noise[feature, k] * np.sqrt(jitter / certainty)
        move, at = load(moves, 0), feature * weights.shape[1] + first
        store(weights, at, load(weights, at) + move)
        for slot in range(len(rows)):
            store(residuals, rows[slot] * LANES, load(residuals, rows[slot] * LANES) - splat(plain[slot]) * move)
    for row in range(len(vectors)):
        at = row * vectors.shape[1] + first
        store(mean, at, load(vectors, at) - load(residuals, row * LANES))
