"""The row solver of `implicit_als`: conjugate gradients (Takács, Pilászy and Tikk 2011).

With the other side's vectors y turned so that YᵀY + penalty × I is the identity, a row's equations are

    (I + Σ (c − 1) y yᵀ) x = Σ c y,    over the row's own entries and their confidences c.

That turn is also a good preconditioner, and spares each step a product with a factors × factors matrix.
"""

from functools import partial

import numpy as np

from recommender.kernels.arrays import CACHE_LINE, Floats32, Indices, Offsets, Rows
from recommender.kernels.compiler import inlined, kernel
from recommender.kernels.simd import LANES, load, prefetch, splat, store, total
from recommender.kernels.sums import dot
from recommender.kernels.threads import over_rows

_SOLVED = np.float32(1e-12)  # a squared residual, as a share of the first
_ROW_OVERHEAD = 8  # in entries
_AHEAD = 8


def improve(rows: Rows, own: Floats32, other: Floats32, steps: int) -> None:
    """Move each row of `own` toward its solution. `rows.values` are c − 1, and vectors a multiple of LANES wide."""
    over_rows(
        partial(_improve_rows, *rows, own, other, steps), 4 * (rows.indptr + _ROW_OVERHEAD * np.arange(len(own) + 1))
    )


@kernel
def _improve_rows(
    indptr: Offsets,
    indices: Indices,
    extra: Floats32,
    own: Floats32,
    other: Floats32,
    steps: int,
    start: int,
    stop: int,
) -> None:
    width = own.shape[1]
    residual, direction, image = np.empty(width, np.float32), np.empty(width, np.float32), np.empty(width, np.float32)
    for row in range(start, stop):
        vector, first, last = own[row], indptr[row], indptr[row + 1]
        _apply(indices, extra, first, last, other, vector, np.float32(1), residual)
        for k in range(width):
            direction[k] = residual[k] = -residual[k]
        size = dot(residual, residual)
        enough = size * _SOLVED
        for _ in range(steps):
            if size <= enough or size < 1e-30:
                break
            _apply(indices, extra, first, last, other, direction, np.float32(0), image)
            stride, before = size / dot(direction, image), size
            for k in range(width):
                vector[k] += stride * direction[k]
                residual[k] -= stride * image[k]
            size = dot(residual, residual)
            for k in range(width):
                direction[k] = residual[k] + size / before * direction[k]


@inlined
def _apply(
    indices: Indices,
    extra: Floats32,
    first: int,
    last: int,
    other: Floats32,
    x: Floats32,
    target: np.float32,
    out: Floats32,
) -> None:
    """out ← x + Σ ((c − 1) × y · x − c × target) × y. Four entries at a time share the loads of x and out."""
    width = len(x)
    for lane in range(0, width, LANES):
        store(out, lane, load(x, lane))
    entry = first
    while entry + 4 <= last:
        if target and entry + _AHEAD + 4 <= len(indices):
            for ahead in range(entry + _AHEAD, entry + _AHEAD + 4):
                for line in range(0, width, CACHE_LINE):
                    prefetch(other, indices[ahead] * width + line)
        a, b, c, d = (
            indices[entry] * width,
            indices[entry + 1] * width,
            indices[entry + 2] * width,
            indices[entry + 3] * width,
        )
        p = q = r = s = splat(0)
        for lane in range(0, width, LANES):
            part = load(x, lane)
            p, q = p + part * load(other, a + lane), q + part * load(other, b + lane)
            r, s = r + part * load(other, c + lane), s + part * load(other, d + lane)
        p = splat(extra[entry] * (total(p) - target) - target)
        q = splat(extra[entry + 1] * (total(q) - target) - target)
        r = splat(extra[entry + 2] * (total(r) - target) - target)
        s = splat(extra[entry + 3] * (total(s) - target) - target)
        for lane in range(0, width, LANES):
            sums = load(out, lane) + p * load(other, a + lane) + q * load(other, b + lane)
            store(out, lane, sums + r * load(other, c + lane) + s * load(other, d + lane))
        entry += 4
    for rest in range(entry, last):
        a, p = indices[rest] * width, splat(0)
        for lane in range(0, width, LANES):
            p = p + load(x, lane) * load(other, a + lane)
        p = splat(extra[rest] * (total(p) - target) - target)
        for lane in range(0, width, LANES):
            store(out, lane, load(out, lane) + p * load(other, a + lane))
