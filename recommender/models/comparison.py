"""Runs the similarity kernel over threads, and hands on its results in batches of bounded size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from recommender.ids import UNKNOWN
from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets
from recommender.kernels.simd import LANES
from recommender.kernels.similarity import MOST_AT_ONCE, Measure, Rows, coefficients, compare_rows, unpack
from recommender.kernels.sweep import blank_vectors
from recommender.kernels.threads import over_rows
from recommender.models.base import Neighbors

ALL = np.iinfo(np.int32).max
_BATCH_TARGETS = 256
_BATCH_ENTRIES = 1 << 17


class Batch(NamedTuple):
    """Target k's neighbours are `keys[indptr[k]:indptr[k + 1]]`. The arrays are reused for the next batch."""

    targets: Indices
    indptr: Offsets
    keys: Offsets
    extras: Floats32

    def sort(self) -> None:
        """Put each target's strongest neighbours first."""
        for place in np.flatnonzero(np.diff(self.indptr) > 1):
            span = slice(self.indptr[place], self.indptr[place + 1])
            order = np.argsort(self.keys[span])[::-1]
            self.keys[span], self.extras[span] = self.keys[span][order], self.extras[span][order]


@dataclass(frozen=True)
class Comparison:
    """The rows of `own` against those of the matrix that `columns` holds by column.

    A size is what the measure needs of a whole row: for a cosine, 1 ÷ its length; for Jaccard, its count.
    """

    measure: Measure
    own: Rows
    own_sizes: Floats
    columns: Rows
    sizes: Floats
    same_rows: bool  # then a row is not its own neighbour

    def each(
        self, targets: Indices, consume: Callable[[Iterator[Batch]], None], most: int = ALL, floor: float = 0.0
    ) -> None:
        """Give each thread's `consume` its batches, of the `most` strongest weights above `floor`.

        A target with too few values to have a neighbour is in no batch.
        """
        counts = self.own.indptr[targets + 1] - self.own.indptr[targets]
        # Long rows share the most columns, so comparing them side by side saves the most visits.
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= self.measure.min_overlap)]
        if len(order):
            column_length = 1 + len(self.columns.indices) // (len(self.columns.indptr) - 1)
            work = np.append(0, counts[order].cumsum() * column_length)
            over_rows(lambda a, b: consume(self._batches(targets[order[a:b]], most, floor)), work)

    def strongest(self, n: int) -> Neighbors:
        """Every row's `n` most similar rows, among those with a positive similarity."""
        shape = len(self.own_sizes), min(n, len(self.sizes))
        keys, common = np.zeros(shape, np.int64), np.zeros(shape, np.int32)

        def keep(batches: Iterator[Batch]) -> None:
            for batch in batches:
                lengths = np.diff(batch.indptr)
                places = np.arange(len(batch.keys)) - np.repeat(batch.indptr[:-1], lengths)
                cells = np.repeat(batch.targets, lengths), places
                keys[cells], common[cells] = batch.keys, batch.extras

        self.each(np.arange(shape[0], dtype=np.int32), keep, most=n)
        order = np.argsort(-keys, axis=1)
        neighbors, similarity = unpack(np.take_along_axis(keys, order, axis=1))
        neighbors[similarity == 0] = UNKNOWN
        return Neighbors(neighbors, np.minimum(similarity, 1), np.take_along_axis(common, order, axis=1))

    def matrix(self) -> Floats:
        """Every similarity, negative ones too; NaN where there is none. It takes 8 bytes for each pair of rows."""
        dense = np.full((len(self.own_sizes), len(self.sizes)), np.nan)

        def keep(batches: Iterator[Batch]) -> None:
            for targets, indptr, keys, lost in batches:
                neighbors, weights = unpack(keys)
                dense[np.repeat(targets, np.diff(indptr)), neighbors] = np.clip(weights + lost.astype(float), -1, 1)

        precisely = replace(self, measure=self.measure._replace(precise=True))
        precisely.each(np.arange(len(dense), dtype=np.int32), keep, floor=-np.inf)
        return dense

    def _batches(self, targets: Indices, most: int, floor: float) -> Iterator[Batch]:
        n_rows = len(self.sizes)
        scratch = blank_vectors(n_rows + 1, LANES - 1), np.zeros(n_rows, np.bool_), np.empty(n_rows + 1, np.uint32)
        room = _BATCH_ENTRIES + MOST_AT_ONCE * n_rows
        out = np.zeros(_BATCH_TARGETS + 1, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
        matrices = self.own, self.own_sizes, self.columns, self.sizes, self.same_rows
        table, width = coefficients(self.measure.kind)
        while len(targets):
            done = compare_rows(targets, *matrices, self.measure, table, width, floor, most, scratch, out)
            indptr = out[0][: done + 1]
            yield Batch(targets[:done], indptr, out[1][: indptr[-1]], out[2][: indptr[-1]])
            targets = targets[done:]
