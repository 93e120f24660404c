"""For each listed item, the liked item that does most to put it there."""

from itertools import pairwise
from typing import Any

import numpy as np

from recommender.dataset.ids import UNKNOWN
from recommender.kernels.arrays import Indices
from recommender.kernels.pairings import strongest
from recommender.kernels.threads import in_parallel, serial_blas
from recommender.models.base import Model
from recommender.models.pairings import Pairings

_MOST_EVENTS = 500
_PAIRINGS_AT_ONCE = 1_500_000


def reasons(ranker: Model[Any], users: Indices, items: Indices) -> Indices:
    """An item for each pair, or UNKNOWN where the ranker names none. A user's pairs are together."""
    found, events = np.full(len(users), UNKNOWN, np.int32), ranker.history_events
    known = np.flatnonzero(users != UNKNOWN).astype(np.int32)
    work = np.minimum(events.by_user.counts[users[known]], _MOST_EVENTS).cumsum()
    cuts = np.flatnonzero(np.diff(work // _PAIRINGS_AT_ONCE, prepend=-1))

    def explain(rows: Indices) -> None:
        pairings = Pairings.of(events, users[rows], items[rows], _MOST_EVENTS)
        if len(pairings) and (influence := ranker.influence(pairings)) is not None:
            best = strongest(pairings.starts, np.ascontiguousarray(influence, np.float32))
            entries = (best + pairings.firsts - pairings.starts[:-1])[best >= 0]
            found[rows[best >= 0]] = pairings.liked.items[entries]

    if ranker.names_reasons:
        with serial_blas():
            in_parallel(explain, [known[start:stop] for start, stop in pairwise([*cuts, len(known)])])
    return found
