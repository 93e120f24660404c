"""The highest scores of each row, in bounded memory."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.dataset.sparse import Sparse
from recommender.kernels.arrays import Floats32, Indices, Mask, Offsets, Rows, Span, as_span
from recommender.kernels.threads import in_parallel, serial_blas
from recommender.kernels.top import BARRED, EMPTY, keep_best, keep_best_of_rows, strike_out, unpack
from recommender.lists.pruning import PromisingFirst

# Block shapes never depend on the number of threads, as they can change a matrix product's rounding.
_BLOCK_CELLS = 1 << 21
_BLOCK_CELLS_BY_ITEM = 1 << 24
_MOST_BLOCK_ROWS, _SPARSE_BLOCK_ROWS = 256, 128
_PRUNED_BLOCK_ROWS, _FIRST_PRUNED_WIDTH = 1_024, 256


class Lists(NamedTuple):
    """A row for each list, best first. `items` ends in UNKNOWN where fewer than N remained."""

    items: Indices
    scores: Floats32


class Barred(NamedTuple):
    """Cells that cannot be chosen: list k may not hold the columns of the matrix's row `rows[k]`."""

    matrix: Sparse
    rows: Indices


class Leaders:
    """Finds the `n` highest scores of each row. Ties go to the more popular column, and then to the lower index."""

    def __init__(
        self, n_rows: int, n: int, popularity: Offsets, allowed: Mask | None = None, barred: Sequence[Barred] = ()
    ) -> None:
        self._worst_first = np.argsort(-popularity, kind="stable")[::-1].astype(np.int32)
        self._priority = np.empty(len(popularity), np.int32)
        self._priority[self._worst_first] = np.arange(len(popularity))
        if allowed is not None:
            self._priority[~allowed] = BARRED
        self._barred = barred
        self._heaps = np.full((n_rows, min(n, len(popularity))), EMPTY)
        self._floors = np.full(n_rows, -np.inf, np.float32)

    @property
    def candidates(self) -> Indices:
        """The allowed columns, in the order that breaks ties."""
        return np.compress(self._priority[self._worst_first] != BARRED, self._worst_first)[::-1]

    def among_all(
        self,
        score: Callable[[Indices, Span], Floats32],
        rows: Indices,
        by_column: bool = False,
        columns: Indices | None = None,
    ) -> Lists:
        """Score every cell of the ascending `columns`, in blocks of few rows or, `by_column`, of few columns."""
        scored = np.arange(len(self._priority), dtype=np.int32) if columns is None else columns
        place_of, most = self._places(scored), max(len(scored), 1)
        height = max(len(rows), 1) if by_column else int(np.clip(_BLOCK_CELLS // most, 16, _MOST_BLOCK_ROWS))
        width = max(8, _BLOCK_CELLS_BY_ITEM // height) if by_column else most

        def fill(lists: Indices) -> None:
            for first in range(0, len(scored), width):
                span = as_span(scored[first : first + width])
                self._offer(score(rows[lists], span), lists, first, place_of, self._priority[span])

        return self._filled(fill, height)

    def among_promising(self, scores: PromisingFirst, rows: Indices) -> Lists:
        """Score each row only until its list is sure to be final."""
        priority, place_of = self._priority[scores.order], self._places(scores.order)

        def fill(lists: Indices) -> None:
            first = 0
            while len(lists) and first < len(priority):
                width = min(max(first // 2, _FIRST_PRUNED_WIDTH), _BLOCK_CELLS // len(lists))
                places = slice(first, first + width)
                self._offer(scores.score(rows[lists], places), lists, first, place_of, priority[places])
                if (first := places.stop) < len(priority):
                    lists = lists[scores.can_improve(rows[lists], self._floors[lists], first)]

        return self._filled(fill, _PRUNED_BLOCK_ROWS)

    def among_rows(self, score: Callable[[Indices], Rows], fill: bool) -> Lists:
        """`score` gives some lists their own columns and scores. With `fill`, all other columns score 0."""
        fillers = self.candidates.copy() if fill else np.empty(0, np.int32)
        nothing = np.zeros(2, np.int64), np.empty(0, np.int32), np.zeros(len(self._heaps), np.int32)
        first, second, *_ = [
            *((matrix.indptr, matrix.indices, rows) for matrix, rows in self._barred),
            nothing,
            nothing,
        ]

        def offer(lists: Indices) -> None:
            indptr, columns, scores = score(lists)
            rows = indptr, columns, scores.view(np.int32)
            keep_best_of_rows(rows, (first, second), self._priority, fillers, lists, self._heaps)

        return self._filled(offer, _SPARSE_BLOCK_ROWS)

    def _places(self, order: Indices) -> Indices:
        place_of = np.full(len(self._priority), UNKNOWN, np.int32)
        place_of[order] = np.arange(len(order))
        return place_of

    def _offer(self, scores: Floats32, lists: Indices, first: int, place_of: Indices, priority: Indices) -> None:
        scores = np.ascontiguousarray(scores, np.float32)
        for matrix, matrix_rows in self._barred:
            strike_out(scores, matrix_rows[lists], first, place_of, matrix.indptr, matrix.indices)
        keep_best(scores, scores.view(np.int32), priority, lists, self._heaps, self._floors)

    def _filled(self, fill: Callable[[Indices], None], height: int) -> Lists:
        lists = np.arange(len(self._heaps), dtype=np.int32)
        with serial_blas():
            in_parallel(fill, (lists[first : first + height] for first in range(0, len(lists), height)))
        priorities, scores = unpack(self._heaps)
        return Lists(np.append(self._worst_first, np.int32(UNKNOWN))[priorities], scores)
