"""The same list for everyone."""

from abc import abstractmethod

import numpy as np
from pydantic import Field

from recommender.dataset.events import Events, Shape
from recommender.dataset.tidy_rows import NO_TIME
from recommender.kernels.arrays import Floats32, Offsets
from recommender.kernels.sorting import count, nth_largest
from recommender.models.base import FitContext, Model, S
from recommender.models.terms import Terms
from recommender.settings import ModelSettings

DAY = 86_400 * 10**6  # in microseconds
_USUAL_HALF_LIFE = 7.0
_ENOUGH_PAIRS, _ENOUGH_USERS = 1_000, 50
_STRAYS = 0.001
_MOST_HALVINGS = 125
_PIECE = 1 << 16  # events at a time, which stay in the cache


class _SameForAll(Model[S]):
    @property
    @abstractmethod
    def scores(self) -> Floats32: ...

    def terms(self) -> Terms:
        """The last user is the unknown one."""
        n_users = self.history.n_users + 1
        no_factors = (np.empty((n, 0), np.float32) for n in (n_users, len(self.scores)))
        return Terms(0.0, np.zeros(n_users), self.scores.astype(float), *no_factors)

    def fold_in(self) -> None:
        """Nothing here depends on the user."""


class Popular(_SameForAll[ModelSettings]):
    """Ranks items by how many users liked them. It predicts no rating. Memory: items."""

    name = "popular"
    likes: Floats32

    def fit(self, context: FitContext) -> None:
        events = self.train_events
        keys = events.item_index + 1
        keys *= events.is_liked & events.ends_pair  # 0 where it does not count
        self.likes = count(keys, events.n_items + 1)[1:].astype(np.float32)

    @property
    def scores(self) -> Floats32:
        return self.likes


class TrendingSettings(ModelSettings):
    half_life: float | None = Field(
        None, ge=0.001, description="Days in which an event loses half its weight. Default: 7, or more if few happen."
    )


class Trending(_SameForAll[TrendingSettings]):
    """Ranks items by Σ ½^(age ÷ half_life) over the users who liked them, each by their latest event and its weight.

    Ages are counted from the newest event, never from the clock. By default the half-life is 7 days, or as long as
    it took for the newest 1,000 of those events, by 50 users, to happen. It predicts no rating. Memory: items.
    """

    name = "trending"
    Settings = TrendingSettings
    half_life: float
    lately: Floats32

    @classmethod
    def lacks(cls, shape: Shape) -> str | None:
        return None if shape.has_times else "times"

    def fit(self, context: FitContext) -> None:
        now = present_moment(self.train_events)
        self.half_life = self.settings.half_life or _settled_half_life(self.train_events, now)
        self.lately = decayed_counts(self.train_events, now, [self.half_life])[0]

    @property
    def scores(self) -> Floats32:
        return self.lately


def present_moment(events: Events) -> int:
    """The newest time, but for a thousandth of them: one mistyped year must not make all else old."""
    assert events.times is not None
    n_timed = np.count_nonzero(events.times != NO_TIME)
    return nth_largest(events.times, int(_STRAYS * n_timed)) if n_timed else 0


def first_seen(events: Events, now: int) -> Offsets:
    """The time of each item's oldest event, or `now`. An event with no time is older than any other."""
    assert events.times is not None
    first = np.full(events.n_items, now)
    np.minimum.at(first, events.item_index, events.times)
    return first


def days_before(moment: int | Offsets, times: Offsets) -> Floats32:
    days = np.subtract(moment, times, dtype=np.float64)
    days /= DAY
    return np.maximum(days, 0, out=days).astype(np.float32)


def decayed_counts(events: Events, now: int, half_lives: list[float], liked_only: bool = True) -> Floats32:
    """A row for each half-life. A user counts once for an item, by the heaviest kind of their events."""
    assert events.times is not None
    totals, counted = np.zeros((len(half_lives), events.n_items)), events.ends_pair
    counted, weights = counted & events.is_liked if liked_only else counted, None
    if events.kinds is not None:
        weights = events.of_pairs(np.maximum.reduceat(events.weights, np.flatnonzero(np.roll(events.ends_pair, 1))))
    size = max(_PIECE, events.n_items)
    for some in (slice(start, start + size) for start in range(0, len(events), size)):
        ages, amounts = days_before(now, events.times[some]), counted[some] * (1 if weights is None else weights[some])
        for total, life in zip(totals, half_lives, strict=True):
            total += np.bincount(events.item_index[some], amounts * _halved(ages / life), events.n_items)
    return totals.astype(np.float32)


def _halved(times: Floats32) -> Floats32:
    """½ to that power. Smaller floats than these are slow."""
    halved: Floats32 = np.exp2(-np.minimum(times, _MOST_HALVINGS)) * (times < _MOST_HALVINGS)
    return halved


def _settled_half_life(events: Events, now: int) -> float:
    assert events.times is not None
    counted = events.ends_pair & events.is_liked & (events.times != NO_TIME)
    lately = events.user_index[counted & (events.times >= now - _USUAL_HALF_LIFE * DAY)]
    if len(lately) > _ENOUGH_PAIRS and len(np.unique(lately)) > _ENOUGH_USERS:
        return _USUAL_HALF_LIFE
    ages = days_before(now, events.times[counted])
    idle = np.full(events.n_users, np.inf, np.float32)
    np.minimum.at(idle, events.user_index[counted], ages)
    spans = (
        np.partition(days, place := min(enough, len(days) // 2))[place]
        for days, enough in ((ages, _ENOUGH_PAIRS), (idle[np.isfinite(idle)], _ENOUGH_USERS))
        if len(days)
    )
    return max([_USUAL_HALF_LIFE, *map(float, spans)])
