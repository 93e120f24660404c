"""Vectors that are weighted sums of a table's rows, dropout, and Adam (Kingma and Ba 2015) on just the rows in use."""

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Mask, Offsets
from recommender.kernels.compiler import kernel
from recommender.kernels.hashing import mix
from recommender.kernels.recurrence import blend
from recommender.kernels.simd import LANES, load, store

MOMENTUM, SMOOTHING = np.float32(0.9), np.float32(0.98)
_EPSILON = np.float32(1e-8)
_TINY = np.float32(1e-15)  # keeps an idle weight's moments from sinking to denormals, which are slow
_ONE = np.float32(1)


@kernel
def embed(indptr: Offsets, parts: Indices, shares: Floats32, table: Floats32, items: Indices) -> Floats32:
    """The rows `items` of the sparse matrix (indptr, parts, shares), times `table`."""
    width = table.shape[1]
    out = np.zeros((len(items), width), np.float32)
    for row in range(len(items)):
        for entry in range(indptr[items[row]], indptr[items[row] + 1]):
            blend(out, row * width, 1, table, parts[entry] * width, shares[entry], width)
    return out


@kernel
def gather_gradient(
    indptr: Offsets,
    parts: Indices,
    shares: Floats32,
    items: Indices,
    slopes: Floats32,
    gradient: Floats32,
    touched: Mask,
    start: int,
    stop: int,
) -> None:
    """Add what `slopes`, the gradient of `embed`'s output, means for the table's rows `start:stop`, and mark them."""
    width = slopes.shape[1]
    for row in range(len(items)):
        for entry in range(indptr[items[row]], indptr[items[row] + 1]):
            part = parts[entry]
            if start <= part < stop:
                blend(gradient, part * width, 1, slopes, row * width, shares[entry], width)
                touched[part] = True


@kernel
def drop_out(vectors: Floats32, pool: Floats32, seed: int) -> None:
    """Multiply each row by a random stretch of `pool`, which costs far less than a random number for each entry."""
    width, stream = vectors.shape[1], mix(np.uint64(seed))
    for row in range(len(vectors)):
        start = np.int64(mix(stream + np.uint64(row)) % np.uint64(len(pool) - width))
        for lane in range(0, width, LANES):
            store(vectors, row * width + lane, load(vectors, row * width + lane) * load(pool, start + lane))


def adam_correction(step: int) -> float:
    """What to multiply the rate by at that step, from 1, as the moments start at zero."""
    return float((1 - float(SMOOTHING) ** step) ** 0.5 / (1 - float(MOMENTUM) ** step))


@kernel
def adam_rows(
    table: Floats32, gradient: Floats32, mean: Floats32, square: Floats32, rows: Offsets, rate: float
) -> None:
    """One step for those rows. It zeroes their gradient."""
    step = np.float32(rate)
    for row in rows:
        weights, slopes, means, squares = table[row], gradient[row], mean[row], square[row]
        for column in range(len(weights)):
            slope = slopes[column] + _TINY
            means[column] = MOMENTUM * means[column] + (_ONE - MOMENTUM) * slope
            squares[column] = SMOOTHING * squares[column] + (_ONE - SMOOTHING) * slope * slope
            weights[column] -= step * means[column] / (np.sqrt(squares[column]) + _EPSILON)
            slopes[column] = 0
