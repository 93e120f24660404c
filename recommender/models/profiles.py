"""What a user's newest events say of them, at several lengths of memory."""

from typing import NamedTuple

import numpy as np

from recommender.dataset.events import Events
from recommender.dataset.ratings import Ratings
from recommender.kernels.arrays import Floats, Floats32, Indices, Offsets, Rows
from recommender.kernels.lookups import cosines, find_links
from recommender.kernels.simd import LANES
from recommender.kernels.sorting import row_sums

LAST, SHORT, LONG, ALL, DISLIKED = range(N_PROFILES := 5)
MOST_EVENTS = 200
_LEAST_COSINE = 0.25  # of two items' factors, for one to be a reason for the other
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


def profiles_of(events: Events, users: Indices, most: int = MOST_EVENTS) -> Profiles:
    indptr, places, ages = newest_events(events, users, most)
    affinity, owners = (
        events.affinity(events.histories.order[places]),
        np.repeat(np.arange(len(users)), np.diff(indptr)),
    )
    fading = (_KEPT_PER_STEP ** np.arange(most, dtype=np.float32)[:, None])[ages]
    fading[fading < _NEGLIGIBLE**2] = 0  # tiny floats are slow
    sizes = np.maximum(np.abs(affinity), 1)
    totals = np.column_stack([np.bincount(owners, lane * sizes, len(users)) for lane in fading.T]).astype(np.float32)
    shares = fading / totals[owners]
    weights = np.zeros((len(places), LANES), np.float32)
    weights[:, :DISLIKED] = shares * np.maximum(affinity, 0)[:, None]
    weights[:, DISLIKED] = shares[:, ALL] * np.maximum(-affinity, 0)
    return Profiles(indptr, events.histories.items[places], weights)


class Pairings(NamedTuple):
    """Listed items, each beside every item that its user liked. Those of listed item k run from `starts[k]`."""

    starts: Offsets
    sources: Indices  # the liked item
    targets: Indices  # the listed item
    users: Indices
    entries: Indices  # the source's row of `weights`
    weights: Floats32  # as in `Profiles`

    def weighted(self, shares: Floats32) -> Floats32:
        """Each source's weight in its user's blended profile."""
        blend: Floats32 = (self.weights[:, :N_PROFILES] * shares).sum(axis=1)[self.entries]
        return blend

    def highest(self, amounts: Floats32) -> Floats32:
        """For each amount, the highest of its listed item's."""
        sizes = np.diff(self.starts)
        return np.repeat(np.maximum.reduceat(amounts, self.starts[:-1][sizes > 0]), sizes[sizes > 0])

    def shares(self, amounts: Floats32) -> Floats32:
        """Each positive amount as a share of its listed item's."""
        amounts = np.maximum(amounts, 0)
        totals = row_sums(self.starts, amounts).astype(np.float32)
        shares: Floats32 = amounts / np.repeat(np.maximum(totals, 1e-20), np.diff(self.starts))
        return shares


def by_factors(factors: Floats32, pairings: Pairings, blend: Floats32) -> Floats32:
    """An influence. Unrelated items' factors still have small cosines. Cubed, those no longer outweigh a near item."""
    alike = cosines(factors, pairings.sources, pairings.targets)
    influence: Floats32 = pairings.weighted(blend) * (alike > _LEAST_COSINE) * alike * alike * alike
    return influence


def ratings_of(history: Ratings, pairings: Pairings) -> Floats:
    """What each source's user gave it, or NaN."""
    rows = history.by_user
    places = find_links(rows.indptr, rows.indices, pairings.users, pairings.sources)
    return np.where(places < 0, np.nan, history.values[places] if len(history) else np.nan)


def liked_profiles(events: Events, users: Indices, most: int) -> Profiles:
    """`profiles_of`, with each liked item once and no other."""
    profiles = profiles_of(events, users, most)
    is_liked = events.is_liked[events.histories.order[newest_events(events, users, most)[1]]]
    keys = (np.repeat(np.arange(len(users)), np.diff(profiles.indptr)) << 32 | profiles.items)[is_liked]
    order = np.argsort(keys, kind="stable")
    keys, firsts = np.unique(keys[order], return_index=True)
    weights = profiles.weights[is_liked][order]
    return Profiles(
        np.searchsorted(keys, np.arange(len(users) + 1) << 32),
        keys.astype(np.int32),
        np.add.reduceat(weights, firsts) if len(keys) < len(weights) else weights,
    )
