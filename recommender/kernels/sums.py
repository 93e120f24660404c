"""Sums that vectorize. They only read, which is what makes it safe to reorder them: see `compiler.reordered`."""

import numpy as np

from recommender.kernels.arrays import Floats32
from recommender.kernels.compiler import reordered


@reordered
def dot(left: Floats32, right: Floats32) -> np.float32:
    total = np.float32(0)
    for k in range(len(left)):
        total += left[k] * right[k]
    return total


@reordered
def dot_of_rows(left: Floats32, row: int, right: Floats32, other_row: int) -> np.float32:
    total = np.float32(0)
    for k in range(left.shape[1]):
        total += left[np.uint64(row), k] * right[np.uint64(other_row), k]
    return total
