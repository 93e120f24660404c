"""Top-N lists from any model's scores, in bounded memory."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from recommender.ids import UNKNOWN
from recommender.kernels.arrays import Floats32, Indices, Mask, Offsets
from recommender.kernels.threads import in_parallel, serial_blas
from recommender.kernels.top import BARRED, EMPTY, keep_best, strike_out, unpack
from recommender.models.base import Model
from recommender.ratings import Sparse

_BLOCK_CELLS = 1 << 21
_BLOCK_CELLS_BY_ITEM = 1 << 24
_MOST_BLOCK_ROWS = 256


class Lists(NamedTuple):
    """A row for each list, best first. `items` ends in UNKNOWN where fewer than N remained."""

    items: Indices
    scores: Floats32


class Barred(NamedTuple):
    """Cells that cannot be chosen: list k may not hold the columns of the matrix's row `rows[k]`."""

    matrix: Sparse
    rows: Indices


def top_lists(
    model: Model[Any], asked: Indices, places: Indices, n: int, allowed: Mask | None, excluded: Sparse | None
) -> Lists:
    """The best `n` `allowed` items for each of `asked[places]`, without those rated or `excluded` at that place."""
    users = asked[places]
    barred = [] if excluded is None else [Barred(excluded, places)]
    if users[0] != UNKNOWN:
        barred.append(Barred(model.history.by_user, users))
    return best_columns(model.score, users, n, model.train.item_counts, allowed, barred, model.scores_by_item)


def best_columns(
    score: Callable[[Indices, slice], Floats32],
    rows: Indices,
    n: int,
    popularity: Offsets,
    allowed: Mask | None = None,
    barred: Sequence[Barred] = (),
    by_column: bool = False,
) -> Lists:
    """The `n` highest scores of each row. Ties go to the more popular column, and then to the lower index."""
    n_columns = len(popularity)
    worst_first = np.argsort(-popularity, kind="stable")[::-1].astype(np.int32)
    priority = np.empty(n_columns, np.int32)
    priority[worst_first] = np.arange(n_columns)
    if allowed is not None:
        priority[~allowed] = BARRED
    heaps = np.full((len(rows), min(n, n_columns)), EMPTY)
    floors = np.full(len(rows), -np.inf, np.float32)
    # Block shapes never depend on the number of threads, as they can change a matrix product's rounding.
    height = max(len(rows), 1) if by_column else int(np.clip(_BLOCK_CELLS // n_columns, 16, _MOST_BLOCK_ROWS))
    width = max(8, _BLOCK_CELLS_BY_ITEM // height) if by_column else n_columns

    def fill(first_row: int) -> None:
        block = slice(first_row, first_row + height)
        for first in range(0, n_columns, width):
            columns = slice(first, min(first + width, n_columns))
            scores = np.ascontiguousarray(score(rows[block], columns), np.float32)
            for matrix, matrix_rows in barred:
                strike_out(scores, matrix_rows[block], first, matrix.indptr, matrix.indices)
            keep_best(scores, scores.view(np.int32), priority[columns], heaps[block], floors[block])

    with serial_blas():
        in_parallel(fill, range(0, len(rows), height))
    priorities, scores = unpack(heaps)
    return Lists(np.append(worst_first, np.int32(UNKNOWN))[priorities], scores)
