"""A Gibbs pass over the weights that map a side's features to its vectors' prior means."""

import numpy as np

from recommender.kernels.arrays import CACHE_LINE, Floats32, Indices, Offsets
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
    halves: tuple[int, ...],
) -> None:
    """Draw each feature's weights in turn, and keep `mean` equal to features × weights.

    Feature f is held by the rows `holders[indptr[f]:indptr[f + 1]]`, with `values`; the rest is from `reweigh`.
    Coordinates are independent, so a call takes LANES of them, from `first` on, for each of its one or two `halves`,
    and calls can run side by side. A tuple's length is known to the compiler, where an argument's value is not.
    """
    width, is_double = len(halves) * LANES, len(halves) == 2
    memory = np.empty(len(vectors) * width + CACHE_LINE, np.float32)
    residuals = memory[-np.int64(memory.ctypes.data) // 4 % CACHE_LINE :]
    for row in range(len(vectors)):
        for lane in range(0, width, LANES):
            at = row * vectors.shape[1] + first + lane
            store(residuals, row * width + lane, load(vectors, at) - load(mean, at))
    moves = np.zeros(2 * LANES, np.float32)
    jitter = relaxation * (np.float32(2) - relaxation)
    for feature in range(len(squares)):
        start, stop = indptr[feature], indptr[feature + 1]
        rows, amounts, plain = holders[start:stop], weighted[start:stop], values[start:stop]
        a = b = c = d = splat(0)  # several sums, so that none waits for its last addition
        for slot in range(0, len(rows), 2):
            p, q = np.uint64(slot), np.uint64(min(slot + 1, len(rows) - 1))
            of_p, of_q = splat(amounts[p]), splat(amounts[q] if q > p else np.float32(0))
            a, b = a + of_p * load(residuals, rows[p] * width), b + of_q * load(residuals, rows[q] * width)
            if is_double:
                c = c + of_p * load(residuals, rows[p] * width + LANES)
                d = d + of_q * load(residuals, rows[q] * width + LANES)
        store(moves, 0, a + b)
        store(moves, LANES, c + d)
        for lane in range(width):
            k = np.uint64(first + lane)
            prior = group_precision[np.uint32(group[feature]), k]
            certainty = precision[k] * squares[feature] + prior
            pull = precision[k] * moves[lane] - prior * weights[feature, k]
            moves[lane] = relaxation * pull / certainty + noise[feature, k] * np.sqrt(jitter / certainty)
            weights[feature, k] += moves[lane]
        move, other_move = load(moves, 0), load(moves, LANES)
        for slot in range(len(rows)):
            at, amount = rows[slot] * width, splat(plain[slot])
            store(residuals, at, load(residuals, at) - amount * move)
            if is_double:
                store(residuals, at + LANES, load(residuals, at + LANES) - amount * other_move)
    for row in range(len(vectors)):
        for lane in range(0, width, LANES):
            at = row * vectors.shape[1] + first + lane
            store(mean, at, load(vectors, at) - load(residuals, row * width + lane))
