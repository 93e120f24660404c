"""The users most likely to take an item next."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from recommender.dataset.events import Events
from recommender.dataset.tidy_rows import NO_TIME
from recommender.kernels.arrays import Floats, Floats32, Indices, Mask
from recommender.kernels.sorting import count, row_sums
from recommender.kernels.threads import in_parallel
from recommender.models.baselines.popular import days_before, present_moment
from recommender.models.features import item_vectors

_HALF_LIFE, _TASTE_HALF_LIFE = 30.0, 180.0  # in days
_IMAGINARY_USERS = 1
_IMAGINARY_EVENTS = 3
_ACTIVITY_POWER, _TASTE_POWER = 0.5, 2.0
_OWN_WEIGHT = 2.0
_EVENTS_AT_ONCE = 100_000


def audience(events: Events, item: int, n: int, barred: Mask | None = None) -> tuple[Indices, Floats]:
    """The `n` users with the highest √activity × taste², and those scores.

    Activity is a user's events, halved in 30 days where there are times. Taste is how like the item theirs are, over
    the average user's: by who takes both and, the fewer users the item has, by the attributes. Dislikes count against.
    """
    rows, lifts, fading = events.by_user, _lifts(events, item), _fading(events)
    scores = np.zeros(events.n_users)

    def score(span: tuple[int, int]) -> None:
        indptr = rows.indptr[span[0] : span[1] + 1]
        some, indptr = np.arange(indptr[0], indptr[-1], dtype=np.int32), indptr - indptr[0]
        affinity = events.affinity(some) * fading(some, _TASTE_HALF_LIFE)
        alike = row_sums(indptr, affinity * lifts.take(events.item_index.take(some)))
        taste = np.maximum(alike + _IMAGINARY_EVENTS, 0) / (row_sums(indptr, np.abs(affinity)) + _IMAGINARY_EVENTS)
        scores[slice(*span)] = row_sums(indptr, fading(some, _HALF_LIFE)) ** _ACTIVITY_POWER * taste**_TASTE_POWER

    cuts = np.searchsorted(rows.indptr, np.arange(0, len(events), _EVENTS_AT_ONCE))
    in_parallel(score, pairwise(np.unique(np.append(cuts, events.n_users)).tolist()))
    own = np.flatnonzero(events.item_index == item).astype(np.int32)
    is_open = rows.counts > 0 if barred is None else (rows.counts > 0) & ~barred
    if events.repeats and len(own):
        keenness = events.affinity(own) * fading(own, _TASTE_HALF_LIFE) * np.sqrt(fading(own, _HALF_LIFE))
        again = np.bincount(events.user_index[own], keenness, events.n_users)
        scores = scores / scores[events.user_index[own]].mean() + _OWN_WEIGHT * again
    else:
        is_open[events.user_index[own]] = False
    users = np.flatnonzero(is_open)
    best = users[np.argsort(-scores[users], kind="stable")[:n]].astype(np.int32)
    return best, scores[best]


def _fading(events: Events) -> Callable[[Indices, float], Floats32]:
    """What is left of some events after halving in so many days, or more slowly in data of many years."""
    if (times := events.times) is None:
        return lambda rows, _: np.ones(len(rows), np.float32)
    now, sample = present_moment(events), times[:: len(times) // 100_000 + 1]
    ages = days_before(now, sample[sample != NO_TIME])
    span = max(1.0, float(np.median(ages)) / _TASTE_HALF_LIFE) if len(ages) else 1.0
    return lambda rows, life: np.exp2(-np.minimum(days_before(now, times.take(rows)) / np.float32(life * span), 60))


def _lifts(events: Events, item: int) -> Floats:
    """How much more than on average each item's presence in a history speaks for `item`."""
    pairs, counts = events.pairs, events.pairs.item_counts
    lifts, n_takers = np.ones(events.n_items), counts[item]
    if (vectors := item_vectors(events)).nnz and vectors[[item]].nnz:
        alike = np.square(vectors @ vectors[[item]].toarray()[0])
        alike[item] = 0
        lifts = (alike + (floor := 0.01)) / (np.average(alike, weights=counts) + floor)
    if n_takers:
        takes = np.zeros(events.n_users, np.bool_)
        takes[events.user_index[(events.item_index == item) & events.is_liked]] = True
        shared = count(pairs.item_index[np.repeat(takes, pairs.by_user.counts)], events.n_items)
        shared[item] = 0
        expected = counts * shared.sum() / len(pairs)
        # Counts of a few say little, so each leans on what the attributes say.
        lifts = (shared + _IMAGINARY_USERS * lifts) / (expected + _IMAGINARY_USERS)
    return lifts
