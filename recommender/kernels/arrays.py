"""Names for the array types that the library passes around."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Indices = NDArray[np.int32]
Offsets = NDArray[np.int64]
Hashes = NDArray[np.uint64]
Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Mask = NDArray[np.bool_]
Span = slice | Indices  # some indices, ascending
CACHE_LINE = 16  # in floats


class Rows(NamedTuple):
    """A sparse matrix: row r holds the columns `indices[indptr[r]:indptr[r + 1]]`, ascending."""

    indptr: Offsets
    indices: Indices
    values: Floats32


def as_span(ascending: Array) -> Span:
    """A slice where the indices are consecutive, since that is several times quicker to index with."""
    return slice(ascending[0], ascending[-1] + 1) if ascending[-1] - ascending[0] < len(ascending) else ascending


def aligned_zeros(n_rows: int, width: int) -> Floats32:
    """A matrix that starts on a cache line, so that a row lies on as few lines as it can."""
    memory = np.zeros(n_rows * width + CACHE_LINE, np.float32)
    skip = -memory.ctypes.data // memory.itemsize % CACHE_LINE
    return memory[skip : skip + n_rows * width].reshape(n_rows, width)
