"""Runs the similarity kernel over threads, and hands on its results in batches of bounded size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from threading import Lock
from typing import NamedTuple

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Rows
from recommender.kernels.shortlists import Shortlists, offer_pairs
from recommender.kernels.simd import LANES
from recommender.kernels.similarity import MOST_AT_ONCE, Measure, coefficients, compare_rows, unpack
from recommender.kernels.sorting import transposed
from recommender.kernels.sweep import blank_vectors
from recommender.kernels.threads import over_range, over_rows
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
    limits: Indices | None = None  # how many of the other rows each own row is compared with: by default, all

    def each(self, targets: Indices, consume: Callable[[Iterator[Batch]], None], floor: float = 0.0) -> None:
        """Give each thread's `consume` its batches, of the weights above `floor`.

        A target with too few values to have a neighbour is in no batch.
        """
        counts = self.own.indptr[targets + 1] - self.own.indptr[targets]
        # Long rows share the most columns, so comparing them side by side saves the most visits.
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= self.measure.min_overlap)]
        if len(order):
            column_length = 1 + len(self.columns.indices) // (len(self.columns.indptr) - 1)
            work = np.append(0, counts[order].cumsum() * column_length)
            over_rows(lambda a, b: consume(self._batches(targets[order[a:b]], floor)), work)

    def strongest(self, n: int) -> Neighbors:
        """Every row's `n` most similar rows, among those with a positive similarity.

        Similarity is symmetric, so each row is compared only with the shorter ones, which halves the work.
        """
        n_rows = len(self.sizes)
        row_at = np.argsort(np.diff(self.own.indptr), kind="stable").astype(np.int32)
        columns = transposed(self.own, row_at, len(self.columns.indptr) - 1)
        places = np.argsort(row_at).astype(np.int32)
        one_way = replace(self, columns=columns, sizes=self.sizes[row_at], same_rows=False, limits=places)
        lists, lock = Shortlists.empty(n_rows, min(n, n_rows)), Lock()

        def keep(batches: Iterator[Batch]) -> None:
            for batch in batches:
                with lock:
                    offer_pairs(*batch, row_at, lists)

        one_way.each(row_at[::-1].copy(), keep)

        def best_first(start: int, stop: int) -> tuple[Indices, Floats32, Indices]:
            order = np.argsort(-lists.keys[start:stop], axis=1)[:, : min(n, n_rows)]
            neighbors, similarity = unpack(np.take_along_axis(lists.keys[start:stop], order, axis=1))
            common = np.take_along_axis(lists.extras[start:stop], order, axis=1)
            neighbors[similarity == 0] = UNKNOWN
            return neighbors, np.minimum(similarity, 1), common.astype(np.int32)

        return Neighbors(*map(np.concatenate, zip(*over_range(best_first, n_rows, n), strict=True)))

    def matrix(self, rows: Indices | None = None) -> Floats:
        """Every similarity of all rows or of some, ascending, negative ones too; NaN where there is none."""
        asked = np.arange(len(self.own_sizes), dtype=np.int32) if rows is None else rows
        dense = np.full((len(asked), len(self.sizes)), np.nan)

        def keep(batches: Iterator[Batch]) -> None:
            for targets, indptr, keys, lost in batches:
                neighbors, weights = unpack(keys)
                dense[np.repeat(np.searchsorted(asked, targets), np.diff(indptr)), neighbors] = np.clip(
                    weights + lost.astype(float), -1, 1
                )

        precisely = replace(self, measure=self.measure._replace(precise=True))
        precisely.each(asked, keep, floor=-np.inf)
        return dense

    def _batches(self, targets: Indices, floor: float) -> Iterator[Batch]:
        n_rows = len(self.sizes)
        scratch = blank_vectors(n_rows + 1, LANES - 1), np.zeros(n_rows, np.bool_), np.empty(n_rows + 1, np.uint32)
        room = _BATCH_ENTRIES + MOST_AT_ONCE * n_rows
        out = np.zeros(_BATCH_TARGETS + 1, np.int64), np.empty(room, np.int64), np.empty(room, np.float32)
        limits = np.full(len(self.own_sizes), n_rows, np.int32) if self.limits is None else self.limits
        matrices = self.own, self.own_sizes, self.columns, self.sizes, limits, self.same_rows
        table, width = coefficients(self.measure.kind)
        while len(targets):
            done = compare_rows(targets, *matrices, self.measure, table, width, floor, scratch, out)
            indptr = out[0][: done + 1]
            yield Batch(targets[:done], indptr, out[1][: indptr[-1]], out[2][: indptr[-1]])
            targets = targets[done:]
