"""For each listed item, the liked item that does most to put it there."""

from itertools import pairwise
from typing import Any

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Indices
from recommender.kernels.threads import in_parallel, serial_blas
from recommender.models.base import Model
from recommender.models.profiles import Pairings, liked_profiles

_MOST_EVENTS = 500
_PAIRINGS_AT_ONCE = 500_000


def reasons(ranker: Model[Any], users: Indices, items: Indices) -> Indices:
    """An item for each pair, or UNKNOWN where the ranker names none. A user's pairs are together."""
    found, events = np.full(len(users), UNKNOWN, np.int32), ranker.history_events
    known = np.flatnonzero(users != UNKNOWN).astype(np.int32)
    work = np.minimum(events.by_user.counts[users[known]], _MOST_EVENTS).cumsum()
    cuts = np.flatnonzero(np.diff(work // _PAIRINGS_AT_ONCE, prepend=-1))

    def explain(rows: Indices) -> None:
        pairings = _pairings(ranker, users[rows], items[rows])
        if not len(pairings.sources) or (influence := ranker.influence(pairings)) is None:
            return
        has_liked = np.diff(pairings.starts) > 0
        best = np.flatnonzero(influence == pairings.highest(influence))
        best = best[np.searchsorted(best, pairings.starts[:-1][has_liked])]
        found[rows[has_liked]] = np.where(influence[best] > 0, pairings.sources[best], UNKNOWN)

    if ranker.names_reasons:
        with serial_blas():
            in_parallel(explain, [known[start:stop] for start, stop in pairwise([*cuts, len(known)])])
    return found


def _pairings(ranker: Model[Any], users: Indices, items: Indices) -> Pairings:
    asked, rows = np.unique(users, return_inverse=True)
    indptr, liked, weights = liked_profiles(ranker.history_events, asked, _MOST_EVENTS)
    sizes = np.diff(indptr)[rows]
    starts = np.append(0, sizes.cumsum())
    entries = (np.arange(starts[-1]) + np.repeat(indptr[rows] - starts[:-1], sizes)).astype(np.int32)
    return Pairings(starts, liked[entries], np.repeat(items, sizes), np.repeat(users, sizes), entries, weights)
