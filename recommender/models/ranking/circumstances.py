"""Signals that are about the item alone, or the user alone."""

import numpy as np

from recommender.dataset.events import Events
from recommender.dataset.tidy_rows import NO_TIME
from recommender.kernels.arrays import Floats32, Indices
from recommender.models.baselines.popular import days_before, decayed_counts, first_seen

_HALF_LIVES = [1.0, 7.0, 45.0]
_IMAGINARY_EVENTS = 5
_KEPT_PER_STEP = 0.7


def item_signals(events: Events, now: int | None) -> Floats32:
    """A row for each signal. They are shares, so that they mean the same in a refit on more events."""
    histories, counts = events.histories, events.item_counts
    affinity = events.affinity(histories.order)
    newest = np.repeat(np.append(0, histories.steps)[histories.indptr[1:]], events.by_user.counts)
    at_the_end = np.bincount(
        histories.items, _KEPT_PER_STEP ** np.arange(64)[np.minimum(newest - histories.steps, 63)], events.n_items
    )
    totals = np.bincount(histories.items, affinity, events.n_items)
    signals = [
        events.pairs.item_counts / len(events.pairs),
        (totals + _IMAGINARY_EVENTS * affinity.mean()) / (counts + _IMAGINARY_EVENTS),
        at_the_end / at_the_end.sum(),
        (at_the_end + _IMAGINARY_EVENTS * at_the_end.sum() / len(events)) / (counts + _IMAGINARY_EVENTS),
    ]
    if now is not None:
        lately = decayed_counts(events, now, _HALF_LIVES, liked_only=False)
        shares = (lately + 0.1) / (lately + 0.1).sum(axis=1, keepdims=True)
        signals += [
            *shares,
            *(shares[:-1] / shares[1:]),
            shares[-1] / (signals[0] + 1 / len(events)),
            days_before(now, first_seen(events, now)),
        ]
    return np.array(signals, np.float32)


def user_signals(events: Events, users: Indices, now: int | None) -> Floats32:
    """How long the history is and, with a `now`, how long ago it ended. Events with no time have just happened."""
    histories, counts = events.chronicle.of(users), events.by_user.counts[users]
    newest = histories.indptr[users + 1][counts > 0] - 1
    n_steps, idle = np.zeros((2, len(users)), np.float32)
    n_steps[counts > 0] = histories.steps[newest] + 1
    if now is not None and events.times is not None:
        times = events.times[histories.order[newest]]
        idle[counts > 0] = days_before(now, np.where(times == NO_TIME, now, times))
    return np.array([counts, n_steps, idle], np.float32)
