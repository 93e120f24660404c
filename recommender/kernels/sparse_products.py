"""Sparse matrices times dense ones, at a cost of entries × width. Each row of a result is summed in its own order."""

from recommender.kernels.arrays import Floats32, Indices, Offsets
from recommender.kernels.compiler import inlined, kernel
from recommender.kernels.sums import dot_of_rows


@inlined
def _add_rows(indices: Indices, weights: Floats32, first: int, last: int, table: Floats32, out: Floats32) -> None:
    """Four rows at a time, which spares most of the reads and writes of `out`."""
    whole = last - (last - first) % 4
    for at in range(first, whole, 4):
        a, b, c, d = table[indices[at]], table[indices[at + 1]], table[indices[at + 2]], table[indices[at + 3]]
        of_a, of_b, of_c, of_d = weights[at], weights[at + 1], weights[at + 2], weights[at + 3]
        for k in range(len(out)):
            out[k] += of_a * a[k] + of_b * b[k] + of_c * c[k] + of_d * d[k]
    for at in range(whole, last):
        a, of_a = table[indices[at]], weights[at]
        for k in range(len(out)):
            out[k] += of_a * a[k]


@kernel
def add_product(
    indptr: Offsets, indices: Indices, weights: Floats32, table: Floats32, out: Floats32, start: int, stop: int
) -> None:
    """out += the sparse matrix × `table`, for the rows `start:stop`."""
    for row in range(start, stop):
        _add_rows(indices, weights, indptr[row], indptr[row + 1], table, out[row])


@kernel
def reconstruct(
    indptr: Offsets,
    indices: Indices,
    targets: Floats32,
    codes: Floats32,
    decoder: Floats32,
    errors: Floats32,
    slopes: Floats32,
    start: int,
    stop: int,
) -> None:
    """errors = the row's code · the column's decoder − target, and slopes += errors × `decoder`."""
    for row in range(start, stop):
        for first in range(indptr[row], indptr[row + 1], 8):  # few enough to be still in the cache when added
            last = min(first + 8, indptr[row + 1])
            for at in range(first, last):
                errors[at] = dot_of_rows(codes, row, decoder, indices[at]) - targets[at]
            _add_rows(indices, errors, first, last, decoder, slopes[row])
