"""Events or ratings grouped by user or by item."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from recommender.kernels.arrays import Array, Floats, Indices, Offsets
from recommender.kernels.sorting import gather, row_sums

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False)
class Sparse:
    """A compressed sparse matrix: row r holds the columns `indices[indptr[r]:indptr[r + 1]]`, ascending."""

    indptr: Offsets
    indices: Indices
    source: Floats
    order: Indices | None = None

    def arrange(self, per_rating: Array) -> Array:
        """Anything that has one entry per rating, in this matrix's order."""
        return per_rating if self.order is None else gather(per_rating, self.order)

    @cached_property
    def values(self) -> Floats:
        return self.arrange(self.source)

    @cached_property
    def counts(self) -> Offsets:
        return np.diff(self.indptr)

    def pattern(self, n_columns: int) -> "csr_array":
        """A SciPy matrix with a 1 for each rating."""
        from scipy.sparse import csr_array  # slow to import, and few commands need it

        cells = np.ones(len(self.indices), np.float32), self.indices, self.indptr.astype(np.int32)
        return csr_array(cells, shape=(len(self.counts), n_columns))

    def sums(self, values: Array) -> Floats:
        """Each row's total of `values`, which are in this matrix's order."""
        return row_sums(self.indptr, values)
