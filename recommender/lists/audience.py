"""The users most likely to take an item next."""

import numpy as np

from recommender.dataset.events import Events
from recommender.dataset.tidy_rows import NO_TIME
from recommender.kernels.arrays import Floats, Indices, Mask
from recommender.kernels.sorting import row_sums
from recommender.models.baselines.popular import days_before, present_moment
from recommender.models.features import item_vectors

_HALF_LIFE, _TASTE_HALF_LIFE = 30.0, 180.0  # in days
_IMAGINARY_USERS = 1
_IMAGINARY_EVENTS = 3
_ACTIVITY_POWER, _TASTE_POWER = 0.5, 2.0
_OWN_WEIGHT = 2.0


def audience(events: Events, item: int, n: int, barred: Mask | None = None) -> tuple[Indices, Floats]:
    """The `n` users with the highest √activity × taste², and those scores.

    Activity is a user's events, halved in 30 days where there are times. Taste is how like the item theirs are, over
    the average user's: by who takes both and, the fewer users the item has, by the attributes. Dislikes count against.
    """
    rows, everything = events.by_user, np.arange(len(events), dtype=np.int32)
    lately = taste_weights = np.ones(len(events), np.float32)
    if events.times is not None:
        ages = days_before(present_moment(events), events.times)
        dated = ages[events.times != NO_TIME]
        span = max(
            1.0, float(np.median(dated[:: len(dated) // 100_000 + 1])) / _TASTE_HALF_LIFE
        )  # for data of many years
        lately, taste_weights = (
            np.exp2(-np.minimum(ages / np.float32(life * span), 60)) for life in (_HALF_LIFE, _TASTE_HALF_LIFE)
        )
    affinity = events.affinity(everything) * taste_weights
    alike = row_sums(rows.indptr, affinity * _lifts(events, item)[events.item_index])
    weight = row_sums(rows.indptr, np.abs(affinity))
    taste = np.maximum(alike + _IMAGINARY_EVENTS, 0) / (weight + _IMAGINARY_EVENTS)
    scores = row_sums(rows.indptr, lately) ** _ACTIVITY_POWER * taste**_TASTE_POWER
    own = np.flatnonzero(events.item_index == item)
    is_open = rows.counts > 0 if barred is None else (rows.counts > 0) & ~barred
    if events.repeats and len(own):
        again = np.bincount(events.user_index[own], affinity[own] * np.sqrt(lately[own]), events.n_users)
        scores = scores / scores[events.user_index[own]].mean() + _OWN_WEIGHT * again
    else:
        is_open[events.user_index[own]] = False
    users = np.flatnonzero(is_open)
    best = users[np.argsort(-scores[users], kind="stable")[:n]].astype(np.int32)
    return best, scores[best]


def _lifts(events: Events, item: int) -> Floats:
    """How much more than on average each item's presence in a history speaks for `item`."""
    pairs, counts = events.pairs, events.pairs.item_counts
    lifts, n_takers = np.ones(events.n_items), counts[item]
    if (vectors := item_vectors(events)).nnz and vectors[[item]].nnz:
        alike = np.square(vectors @ vectors[[item]].toarray()[0])
        alike[item] = 0
        lifts = (alike + (floor := 0.01)) / (np.average(alike, weights=counts) + floor)
    if n_takers:
        takes = np.zeros(events.n_users, np.float32)
        takes[events.user_index[(events.item_index == item) & events.is_liked]] = 1
        shared = np.bincount(pairs.item_index, takes[pairs.user_index], events.n_items)
        shared[item] = 0
        expected = counts * shared.sum() / len(pairs)
        # Counts of a few say little, so each leans on what the attributes say.
        lifts = (shared + _IMAGINARY_USERS * lifts) / (expected + _IMAGINARY_USERS)
    return lifts
