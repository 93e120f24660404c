"""The row sweep that `als`, `nmf` and `bayes` share: with one side's vectors held still, improve the other's.

A vector is its owner's bias followed by its factors, padded with zeros to a multiple of LANES. For each row, the
vectors that it rated are copied side by side into a buffer, and each coordinate in turn moves to its best value given
the rest (or, with noise, to a Gibbs draw around it). That costs ratings × factors, where a Gram matrix costs
ratings × factors².
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from recommender.kernels.arrays import CACHE_LINE, Floats32, Indices, Offsets, Rows, aligned_zeros
from recommender.kernels.compiler import inlined, kernel
from recommender.kernels.simd import LANES, load, prefetch, splat, store, total, transpose
from recommender.kernels.threads import over_rows

NONE = np.empty((0, 0), np.float32)
_STEP = 2 * LANES
_LEAST_CERTAINTY = np.float32(1e-20)  # with no ratings and no penalty, a coordinate stays where it is
_NO_FLOOR = np.float32(np.inf)
_ROW_OVERHEAD = 24  # what a row costs before its first rating, in ratings


class Penalty(NamedTuple):
    """Row r minimizes  trust[r] × Σ weight × error²  +  Σ_k precision[k] × stiffness[r] × (x[k] − mean[r, k])².

    `precision` has an entry for the bias and for each factor in use. `stiffness` spares the bias unless `stiff_bias`.
    `per_rating`, if given, adds to a coordinate's penalty once for each of the row's ratings.
    """

    precision: Floats32
    stiffness: Floats32
    trust: Floats32
    mean: Floats32 = NONE  # zero
    stiff_bias: bool = False
    per_rating: Floats32 = np.empty(0, np.float32)


def blank_vectors(n: int, factors: int) -> Floats32:
    return aligned_zeros(n, -(-(factors + 1) // LANES) * LANES)


def sweep(
    rows: Rows,
    own: Floats32,
    other: Floats32,
    penalty: Penalty,
    *,
    other_weight: Floats32 | None = None,
    noise: Floats32 = NONE,
    non_negative: bool = False,
    passes: int = 1,
    relaxation: float = 1.0,
) -> Floats32:
    """Update `own` in place, so that own bias + other bias + own factors · other factors fits the targets.

    `noise` holds a standard normal for each entry of `own`. A `relaxation` between 1 and 2 overshoots each
    move (Adler 1981). Returns each row's weighted squared error.
    """
    roots = np.ones(len(other), np.float32) if other_weight is None else np.sqrt(other_weight)
    errors = np.empty(len(own), np.float32)
    floor = np.float32(0 if non_negative else -_NO_FLOOR)
    work = rows.indptr + _ROW_OVERHEAD * np.arange(len(rows.indptr))
    arguments = *rows, own, other, roots, *penalty, noise, floor, passes, np.float32(relaxation), errors
    over_rows(partial(_sweep_rows, *arguments), work)
    return errors


@kernel
def _sweep_rows(
    indptr: Offsets,
    indices: Indices,
    targets: Floats32,
    own: Floats32,
    other: Floats32,
    roots: Floats32,
    precision: Floats32,
    stiffness: Floats32,
    trust: Floats32,
    mean: Floats32,
    stiff_bias: bool,
    per_rating: Floats32,
    noise: Floats32,
    floor: np.float32,
    passes: int,
    relaxation: np.float32,
    errors: Floats32,
    start: int,
    stop: int,
) -> None:
    width, used, zero = own.shape[1], len(precision), np.float32(0)
    jitter = np.sqrt(relaxation * (np.float32(2) - relaxation))  # keeps an overshooting draw true to its distribution
    longest = 0
    for row in range(start, stop):
        longest = max(longest, indptr[row + 1] - indptr[row])
    # Line 0 holds the residuals, and line k + 1 the rated vectors' coordinate k.
    memory = np.empty((width + 1) * (longest + 2 * _STEP) + CACHE_LINE, np.float32)
    lines = memory[-np.int64(memory.ctypes.data) // 4 % CACHE_LINE :]
    offsets = np.empty(longest + 3 * _STEP, np.int64)
    priors, pulls, kicks = np.empty(used, np.float32), np.empty(used, np.float32), np.zeros(used, np.float32)
    for row in range(start, stop):
        count, vector, weight = indptr[row + 1] - indptr[row], own[row], trust[row]
        length = (count + _STEP - 1) // _STEP * _STEP
        stride = length | _STEP  # an odd number of cache lines, so that the lines do not evict each other
        _gather(indices, targets, indptr[row], count, length, stride, other, roots, vector, lines, offsets)
        for k in range(used):
            priors[k] = precision[k] * stiffness[row]
        if not stiff_bias:
            priors[0] = precision[0]
        for k in range(len(per_rating)):
            priors[k] += np.float32(count) * per_rating[k]
        for k in range(used):
            pulls[k] = priors[k] * mean[row, k] if len(mean) else zero
        for k in range(used if len(noise) else 0):
            kicks[k] = jitter * noise[row, k]
        moved, moved_line = zero, stride
        for _ in range(passes):
            for k in range(used):
                pull, curvature = _step(lines, length, moved, moved_line, (k + 1) * stride)
                variance = np.float32(1) / max(weight * curvature + priors[k], _LEAST_CERTAINTY)
                drift = relaxation * variance * (pulls[k] - priors[k] * vector[k]) + kicks[k] * np.sqrt(variance)
                moved = max(relaxation * weight * variance * pull + drift, floor - vector[k] if k else -_NO_FLOOR)
                vector[k] += moved
                moved_line = (k + 1) * stride
        errors[row] = _step(lines, length, moved, moved_line, 0)[0]


@inlined
def _gather(
    indices: Indices,
    targets: Floats32,
    first: int,
    count: int,
    length: int,
    stride: int,
    other: Floats32,
    roots: Floats32,
    vector: Floats32,
    lines: Floats32,
    offsets: Offsets,
) -> None:
    """Fill `lines` for one row, with everything scaled by the root of its rating's weight and padded with zeros."""
    width = other.shape[1]
    store(lines, max(length - _STEP, 0), splat(0))
    store(lines, max(length - LANES, 0), splat(0))
    store(lines, stride + max(length - _STEP, 0), splat(0))
    store(lines, stride + max(length - LANES, 0), splat(0))
    for slot in range(count):
        lines[np.uint64(slot)] = targets[np.uint64(first + slot)]
        lines[np.uint64(stride + slot)] = roots[np.uint32(indices[np.uint64(first + slot)])]
    # Past the row's end these are the next row's vectors: worth prefetching, and wiped out here by their zero root.
    known = min(length + _STEP, len(indices) - first)
    for slot in range(known):
        offsets[slot] = indices[np.uint64(first + slot)] * width
    for slot in range(known, length + _STEP):
        offsets[np.uint64(slot)] = 0
    for slot in range(0, length, LANES):
        at = offsets[slot : slot + _STEP + LANES]
        for offset in range(0, width, CACHE_LINE):
            for lane in range(_STEP, _STEP + LANES):
                prefetch(other, at[lane] + offset)
        root = load(lines, stride + slot)
        residual = root * load(lines, slot)
        for k in range(0, width, LANES):
            low = load(other, at[0] + k), load(other, at[1] + k), load(other, at[2] + k), load(other, at[3] + k)
            high = load(other, at[4] + k), load(other, at[5] + k), load(other, at[6] + k), load(other, at[7] + k)
            columns = transpose(low + high)
            leading = root * columns[0]
            if k == 0:  # their bias is a known offset, and this row's own bias multiplies a one
                residual, leading = residual - leading, root
            store(lines, (k + 1) * stride + slot, leading)
            fitted = leading * splat(vector[np.uint64(k)])
            for lane in range(1, LANES):
                column = root * columns[lane]
                store(lines, (k + lane + 1) * stride + slot, column)
                fitted = fitted + column * splat(vector[np.uint64(k + lane)])
            residual = residual - fitted
        store(lines, slot, residual)


@inlined
def _step(lines: Floats32, length: int, moved: np.float32, moved_line: int, line: int) -> tuple[float, float]:
    """Take the last coordinate's move out of the residuals; return the next line's (line · residuals, line · line)."""
    change = splat(moved)
    pull = more_pull = curvature = more_curvature = splat(0)
    for slot in range(0, length, _STEP):
        residual = load(lines, slot) - change * load(lines, moved_line + slot)
        more_residual = load(lines, slot + LANES) - change * load(lines, moved_line + slot + LANES)
        store(lines, slot, residual)
        store(lines, slot + LANES, more_residual)
        column, more_column = load(lines, line + slot), load(lines, line + slot + LANES)
        pull, more_pull = pull + column * residual, more_pull + more_column * more_residual
        curvature, more_curvature = curvature + column * column, more_curvature + more_column * more_column
    return total(pull + more_pull), total(curvature + more_curvature)
