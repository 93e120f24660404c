"""How many columns two rows of a sparse matrix share."""

import numpy as np

from recommender.kernels.arrays import Indices, Offsets
from recommender.kernels.compiler import kernel

_LOPSIDED = 32  # past this ratio of lengths, searching the long row beats scanning it


@kernel
def count_shared(
    indptr: Offsets, columns: Indices, n_columns: int, start: int, stop: int, neighbors: Indices, out: Indices
) -> None:
    """For each row from `start` to `stop` and each of its neighbours. A negative neighbour is skipped."""
    in_row = np.zeros(n_columns, np.uint8)
    for row in range(start, stop):
        own = columns[indptr[row] : indptr[row + 1]]
        for column in own:
            in_row[column] = 1
        for place in range(neighbors.shape[1]):
            if neighbors[row, place] < 0:
                break
            other = columns[indptr[neighbors[row, place]] : indptr[neighbors[row, place] + 1]]
            shared = 0
            if len(other) > _LOPSIDED * len(own):
                for column in own:
                    low, high = 0, len(other) - 1
                    while low < high:
                        middle = (low + high) >> 1
                        low, high = (middle + 1, high) if other[middle] < column else (low, middle)
                    shared += other[low] == column
            else:
                for slot in range(len(other)):
                    shared += in_row[np.uint32(other[slot])]
            out[row, place] = shared
        for column in own:
            in_row[column] = 0
