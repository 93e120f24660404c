"""What a user's newest events say of them, at several lengths of memory."""

from typing import NamedTuple

import numpy as np

from recommender.dataset.events import Events
from recommender.kernels.arrays import Floats32, Indices, Offsets, Rows
from recommender.kernels.fading import blend_lanes, distinct_items, faded_weights

LAST, SHORT, LONG, ALL, DISLIKED = range(N_PROFILES := 5)
MOST_EVENTS = 200
_KEPT_PER_STEP = np.array([0, 0.7, 0.95, 1], np.float32)
_NEGLIGIBLE = 1e-3
# Blends of the lanes.
BALANCED = np.array([0.1, 0.5, 0.3, 0.1, -0.5], np.float32)
EVEN = np.array([0, 0, 0, 1, 0], np.float32)


class Profiles(NamedTuple):
    """For each of some users, their newest items and a weight for each in each lane.

    The first four lanes hold what they liked, fading by 0, 0.7, 0.95 and 1 a step. The fifth holds what they disliked.
    """

    indptr: Offsets
    items: Indices
    weights: Floats32

    def weights_in(self, shares: Floats32) -> Floats32:
        """Each item's weight in that blend of the lanes."""
        return blend_lanes(self.weights, shares)

    def blended(self, shares: Floats32) -> Rows:
        """One weight for each item, without those that have next to none."""
        weights = self.weights_in(shares)
        kept = np.abs(weights) > _NEGLIGIBLE
        return Rows(np.append(0, kept.cumsum())[self.indptr], self.items[kept], weights[kept])


def newest_events(events: Events, users: Indices, most: int) -> tuple[Offsets, Indices, Indices]:
    """(indptr, rows of `events`, steps back from the user's newest) of their `most` newest events, oldest first."""
    histories = events.chronicle.of(users)
    ends = histories.indptr[users + 1]
    lengths = np.minimum(ends - histories.indptr[users], most)
    indptr = np.append(0, lengths.cumsum())
    places = np.arange(indptr[-1]) + np.repeat(ends - indptr[1:], lengths)
    newest = np.repeat(histories.steps[ends[lengths > 0] - 1], lengths[lengths > 0])
    return indptr, histories.order[places], newest - histories.steps[places]


def profiles_of(events: Events, users: Indices) -> Profiles:
    return _profiles(events, *newest_events(events, users, MOST_EVENTS))


def liked_profiles(events: Events, users: Indices, most: int) -> Profiles:
    """`profiles_of`, with each liked item once and no other."""
    indptr, rows, ages = newest_events(events, users, most)
    return Profiles(*distinct_items(*_profiles(events, indptr, rows, ages), events.is_liked[rows], events.n_items))


def _profiles(events: Events, indptr: Offsets, rows: Indices, ages: Indices) -> Profiles:
    fading = _KEPT_PER_STEP ** np.arange(ages.max(initial=0) + 1, dtype=np.float32)[:, None]
    fading[fading < _NEGLIGIBLE**2] = 0  # tiny floats are slow
    return Profiles(indptr, events.item_index[rows], faded_weights(indptr, ages, events.affinity(rows), fading))
