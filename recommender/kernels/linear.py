"""Linear algebra on a 0/1 sparse matrix and one large dense one, with the same result on any number of threads."""

from functools import partial

import numpy as np

from recommender.kernels.arrays import Floats32, Indices, Offsets, aligned_zeros
from recommender.kernels.compiler import kernel
from recommender.kernels.simd import LANES, load, splat, store
from recommender.kernels.threads import in_parallel, over_rows

PANEL = 4 * LANES
_TILE = 256


def shared_counts(rows: tuple[Offsets, Indices], columns: tuple[Offsets, Indices]) -> Floats32:
    """The upper triangle of X · Xᵀ, from X as (indptr, indices) by row and by column."""
    size = len(rows[0]) - 1
    gram = np.zeros((size, size), np.float32)
    over_rows(partial(_count_pairs, *rows, *columns, gram), rows[0] * 100)
    return gram


def invert_in_place(matrix: Floats32) -> None:
    """Turn the upper triangle of a positive definite matrix into its whole inverse, by the sweep operator in tiles.

    LAPACK does this in as many operations, but its rounding varies with the number of threads.
    """
    tiles = [slice(start, start + _TILE) for start in range(0, len(matrix), _TILE)]
    for pivot in tiles:
        corner = np.triu(matrix[pivot, pivot])
        corner += np.triu(corner, 1).T
        inverse = np.linalg.inv(corner.astype(np.float64)).astype(np.float32)
        column = np.vstack([matrix[: pivot.start, pivot], corner, matrix[pivot, pivot.stop :].T])
        in_parallel(partial(_eliminate, matrix, pivot, column, inverse), [one for one in tiles if one != pivot])
        matrix[pivot, pivot.stop :] = inverse @ column[pivot.stop :].T
        matrix[pivot, pivot] = -inverse
    for tile in tiles:
        matrix[tile, tile.start :] *= -1
        matrix[tile.stop :, tile] = matrix[tile, tile.stop :].T


def summed_rows(indptr: Offsets, indices: Indices, rows: Indices, panel: Floats32) -> Floats32:
    """X[rows] · panel, for a panel of at most PANEL columns."""
    packed = aligned_zeros(len(panel), PANEL)
    packed[:, : panel.shape[1]] = panel
    out = np.empty((len(rows), PANEL), np.float32)
    _sum_rows(indptr, indices, rows, packed, out)
    return out[:, : panel.shape[1]]


def quadratic_forms(indptr: Offsets, indices: Indices, matrix: Floats32) -> Floats32:
    """xᵀ · matrix · x for each row x of X."""
    out = np.empty(len(indptr) - 1, np.float32)
    over_rows(partial(_sum_submatrices, indptr, indices, matrix, out), indptr * 100)
    return out


def _eliminate(matrix: Floats32, pivot: slice, column: Floats32, inverse: Floats32, tile: slice) -> None:
    scaled = column[tile] @ inverse
    matrix[tile, tile.start :] -= scaled @ column[tile.start :].T
    if tile.start < pivot.start:
        matrix[tile, pivot] = scaled


@kernel
def _count_pairs(
    indptr: Offsets,
    indices: Indices,
    column_indptr: Offsets,
    column_rows: Indices,
    gram: Floats32,
    start: int,
    stop: int,
) -> None:
    for row in range(start, stop):
        counts = gram[row]
        for column in indices[indptr[row] : indptr[row + 1]]:
            slot = column_indptr[column + 1] - 1
            while column_rows[np.uint64(slot)] != row:
                counts[np.uint32(column_rows[np.uint64(slot)])] += np.float32(1)
                slot -= 1
        counts[row] = indptr[row + 1] - indptr[row]


@kernel
def _sum_rows(indptr: Offsets, indices: Indices, rows: Indices, panel: Floats32, out: Floats32) -> None:
    for place in range(len(rows)):
        a = b = c = d = splat(0)
        for index in indices[indptr[rows[place]] : indptr[rows[place] + 1]]:
            at = index * PANEL
            a, b = a + load(panel, at), b + load(panel, at + LANES)
            c, d = c + load(panel, at + 2 * LANES), d + load(panel, at + 3 * LANES)
        for quarter, sums in enumerate((a, b, c, d)):
            store(out, place * PANEL + quarter * LANES, sums)


@kernel
def _sum_submatrices(indptr: Offsets, indices: Indices, matrix: Floats32, out: Floats32, start: int, stop: int) -> None:
    for row in range(start, stop):
        members, total = indices[indptr[row] : indptr[row + 1]], 0.0
        for first in members:
            for second in members:
                total += matrix[first, second]
        out[row] = total
