"""Sparse links between items, which the signals and the similar items share."""

import numpy as np
from scipy import sparse

from recommender.dataset.events import Events
from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Rows
from recommender.kernels.sorting import group
from recommender.kernels.spreading import spread_everywhere
from recommender.kernels.succession import amounts_by_gap, count_successions
from recommender.kernels.threads import over_rows

MOST_LINKS = 20_000_000
_MOST_HOLDERS = 100


def as_rows(matrix: sparse.csr_array) -> Rows:
    return Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), matrix.data.astype(np.float32))


def rows_of(rows: Rows, chosen: Indices | None, n_columns: int) -> sparse.csr_array:
    """All the rows, or a run of them, as a SciPy matrix."""
    indptr = rows.indptr if chosen is None else rows.indptr[chosen[0] : chosen[-1] + 2]
    span = slice(indptr[0], indptr[-1])
    return sparse.csr_array((rows.values[span], rows.indices[span], indptr - indptr[0]), (len(indptr) - 1, n_columns))


def reached(sources: Rows, links: Rows, n_targets: int) -> Rows:
    """sources · links. Each row has only the columns that it reaches, in no order."""
    n_links = links.indptr[sources.indices + 1] - links.indptr[sources.indices]
    per_row = np.diff(np.append(0, n_links.cumsum())[sources.indptr])
    return Rows(*spread_everywhere(sources, links, n_targets, int(np.minimum(per_row, n_targets).sum())))


def most_taken_holders(vectors: sparse.csr_array, counts: Offsets) -> Rows:
    """For each feature, the 100 most taken items that have it."""
    most_taken = np.argsort(-counts, kind="stable").astype(np.int32)
    indptr, places, amounts = as_rows(vectors[most_taken].T.tocsr().sorted_indices())
    kept = np.arange(len(places)) - np.repeat(indptr[:-1], np.diff(indptr)) < _MOST_HOLDERS
    return Rows(np.append(0, kept.cumsum())[indptr], most_taken[places[kept]], amounts[kept])


def successions(
    events: Events, weights: Floats32, decays: Floats, most: int, rarity: float, only: int | None = None
) -> tuple[Offsets, Indices, Floats32]:
    """(indptr, neighbours, counts) of the links of every item, or of `only` one. `weights` follow `events.histories`.

    An item keeps the `most` links, or fewer where there would be too many, with the highest count ÷ n^`rarity`.
    """
    _, items, steps, _ = events.histories
    places = group(items, events.n_items)
    possible = np.minimum(2 * (len(decays) - 1) * events.item_counts, events.n_items)
    if only is not None:
        possible *= np.arange(events.n_items) == only
    while np.minimum(possible, most).sum() > MOST_LINKS and most > 1:
        most = most * 3 // 4
    room = np.append(0, np.minimum(possible, most).cumsum())
    out = room, np.empty(room[-1], np.int32), np.empty((room[-1], 3), np.float32), np.zeros_like(possible)
    preference = (np.maximum(events.item_counts, 1) ** -rarity).astype(np.float32)
    arguments = (events.user_index, items, steps, weights), places, amounts_by_gap(decays), preference
    if only is None:
        over_rows(lambda start, stop: count_successions(*arguments, start, stop, out), places[0] * len(decays))
    else:
        count_successions(*arguments, only, only + 1, out)
    _, neighbors, sums, sizes = out
    indptr = np.append(0, sizes.cumsum())
    filled = np.arange(indptr[-1]) + np.repeat(room[:-1] - indptr[:-1], sizes)
    return indptr, neighbors[filled], sums[filled]
