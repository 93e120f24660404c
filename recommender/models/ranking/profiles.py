"""What a user's newest events say of them, at several lengths of memory."""

from typing import NamedTuple

import numpy as np

from recommender.dataset.events import Events
from recommender.kernels.arrays import Floats32, Indices, Offsets, Rows
from recommender.kernels.simd import LANES

LAST, SHORT, LONG, ALL, DISLIKED = range(N_PROFILES := 5)
MOST_EVENTS = 200
_KEPT_PER_STEP = np.array([0, 0.7, 0.95, 1], np.float32)
_NEGLIGIBLE = 1e-3


class Profiles(NamedTuple):
    """For each of some users, their newest items and a weight for each in each lane.

    The first four lanes hold what they liked, fading by 0, 0.7, 0.95 and 1 a step. The fifth holds what they disliked.
    """

    indptr: Offsets
    items: Indices
    weights: Floats32

    def blended(self, shares: Floats32) -> Rows:
        """One weight for each item, without those that have next to none."""
        weights = (self.weights[:, :N_PROFILES] * shares).sum(axis=1)
        kept = np.abs(weights) > _NEGLIGIBLE
        return Rows(np.append(0, kept.cumsum())[self.indptr], self.items[kept], weights[kept])


def newest_events(events: Events, users: Indices, most: int) -> tuple[Offsets, Offsets, Indices]:
    """(indptr, places in `events.histories`, steps back from the user's newest) of their `most` newest events."""
    histories = events.histories
    ends = histories.indptr[users + 1]
    lengths = np.minimum(ends - histories.indptr[users], most)
    indptr = np.append(0, lengths.cumsum())
    places = np.arange(indptr[-1]) + np.repeat(ends - indptr[1:], lengths)
    return indptr, places, histories.steps[np.repeat(ends - 1, lengths)] - histories.steps[places]


def profiles_of(events: Events, users: Indices) -> Profiles:
    indptr, places, ages = newest_events(events, users, MOST_EVENTS)
    affinity, owners = (
        events.affinity(events.histories.order[places]),
        np.repeat(np.arange(len(users)), np.diff(indptr)),
    )
    fading = (_KEPT_PER_STEP ** np.arange(MOST_EVENTS, dtype=np.float32)[:, None])[ages]
    fading[fading < _NEGLIGIBLE**2] = 0  # tiny floats are slow
    sizes = np.maximum(np.abs(affinity), 1)
    totals = np.column_stack([np.bincount(owners, lane * sizes, len(users)) for lane in fading.T]).astype(np.float32)
    shares = fading / totals[owners]
    weights = np.zeros((len(places), LANES), np.float32)
    weights[:, :DISLIKED] = shares * np.maximum(affinity, 0)[:, None]
    weights[:, DISLIKED] = shares[:, ALL] * np.maximum(-affinity, 0)
    return Profiles(indptr, events.histories.items[places], weights)
